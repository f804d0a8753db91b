"""An export as its Item and the reports beside its file describe it."""

import csv
import io
import json
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

from flows.desk.desk import Desk
from flows.exports.publishing import ALLOWED, HELD_BACK
from tasks.exports.releases import EXPORT, EXPORTED, Outlet, item_id
from tasks.items.model import FAILURE, Item

FIXES, CHANGES, REPORT = REPORTS = ("fixes.csv", "changes.csv", "report.json")
ROWS_SHOWN = 20


def outlet_of(desk: Desk, item: Item) -> Outlet | None:
    file = item.content.get("file")
    if EXPORT in item.types and isinstance(file, str) and item_id(location := desk.locate(file)) == item.id:
        return Outlet(location, Path())
    return None


@dataclass
class Export:
    item: Item
    outlet: Outlet

    @cached_property
    def report(self) -> dict[str, Any]:
        with suppress(FileNotFoundError, ValueError, TypeError):
            return dict(json.loads(self.outlet.beside(REPORT).read_bytes()))
        return {}

    @property
    def status(self) -> str:
        """The report's, since a run that only repeats an earlier one leaves no event."""
        events, status = self.item.events, str(self.report.get("status", "missing"))
        newest = max(events, key=lambda name: events[name].sequence, default=None)
        if newest == EXPORTED and events[EXPORTED].outcome == FAILURE and status != "blocked":
            return "failed"
        is_allowed = {ALLOWED, HELD_BACK} <= events.keys() and events[ALLOWED].sequence > events[
            HELD_BACK
        ].sequence
        return ALLOWED if status == HELD_BACK and is_allowed else status

    def first_rows(self, table: str) -> list[dict[str, str]]:
        with suppress(FileNotFoundError, csv.Error), self.outlet.beside(table).stream() as file:
            text = io.StringIO(file.read(1 << 18).decode("utf-8-sig", "replace"), newline="")
            return list(islice(csv.DictReader(text), ROWS_SHOWN))
        return []


def export_of(desk: Desk, item: Item) -> Export | None:
    outlet = outlet_of(desk, item)
    return Export(item, outlet) if outlet else None
