"""An export as its Item and its reports describe it."""

import csv
import io
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Any

from flows.desk.desk import Desk
from tasks.common.errors import BlockedError
from tasks.common.formats.tables import unguarded
from tasks.common.storage import Location
from tasks.exports.releases.decision import HeldFiles
from tasks.exports.releases.private_folder import CHANGES, FIXES, PrivateFolder, private_root
from tasks.exports.releases.published_file import REPORT, PublishedFile
from tasks.exports.releases.release import (
    ALLOWED,
    BLOCKED,
    EXPORT,
    EXPORTED,
    HELD_BACK,
    item_id,
    read_release,
)
from tasks.items.ledger import Ledger
from tasks.items.model import FAILURE, Item

ROWS_SHOWN = 20


@dataclass
class Export:
    """What the pages show of one file."""

    ledger: Ledger
    item: Item
    published: PublishedFile

    @cached_property
    def report(self) -> dict[str, Any]:
        """The last run's, which may be about a file that was not published."""
        return self.published.read_report()

    @cached_property
    def reports(self) -> dict[str, Location]:
        """The reports that exist. The lists lie beside a file that has not been exported since an upgrade."""
        published = self.published
        places = {kind: (published.private.report(kind), published.beside(kind)) for kind in (FIXES, CHANGES)}
        found = {kind: next((one for one in both if one.exists()), None) for kind, both in places.items()}
        found[REPORT] = published.beside(REPORT) if self.report else None
        return {kind: file for kind, file in found.items() if file}

    @cached_property
    def published_records(self) -> int | None:
        """How many records the file that can be downloaded has."""
        with suppress(BlockedError):
            release = read_release(self.published.record_folder)
            return release.records if release else None
        return None

    @cached_property
    def held_back(self) -> HeldFiles:
        """It and the files that wait with it. There are none unless it is held back."""
        return HeldFiles.among(self.ledger, [self.item])

    @property
    def status(self) -> str:
        """The report's, since a run that only repeats an earlier one leaves no event."""
        events, status = self.item.events, str(self.report.get("status", "missing"))
        newest = max(events, key=lambda name: events[name].sequence, default=None)
        if newest == EXPORTED and events[EXPORTED].outcome == FAILURE and status not in (BLOCKED, HELD_BACK):
            return "failed"
        return ALLOWED if status == HELD_BACK and self.held_back.is_allowed else status

    def first_rows(self, kind: str) -> list[dict[str, str]]:
        """Return the start of the list of fixes or of changes."""
        with suppress(KeyError, FileNotFoundError, csv.Error), self.reports[kind].stream() as file:
            text = io.StringIO(file.read(1 << 18).decode("utf-8-sig", "replace"), newline="")
            rows = islice(csv.DictReader(text), ROWS_SHOWN)
            return [{name: unguarded(cell or "") for name, cell in row.items() if name} for row in rows]
        return []


def export_of(desk: Desk, item: Item) -> Export | None:
    """Return the export that an Item stands for, if it is one."""
    file = item.content.get("file")
    if EXPORT in item.types and isinstance(file, str) and item_id(location := desk.locate(file)) == item.id:
        private = PrivateFolder.of(private_root(desk.settings, desk.locate), location)
        return Export(desk.ledger, item, PublishedFile(location, private))
    return None
