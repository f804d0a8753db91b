"""Makes a collection's Items again from its records and its SIPs."""

from dataclasses import dataclass, replace
from typing import NamedTuple

from tasks.common.storage import Location, S3Access
from tasks.items.model import Item, Update
from tasks.newspapers.issues import Issues, KeptSip, kept_sips
from tasks.newspapers.names import Unit
from tasks.newspapers.records import Records, UnitRecord, read_sip


@dataclass(frozen=True)
class RebuildOrder:
    """Where a collection's records and ready SIPs are."""

    records: Records
    ready: Location
    access: S3Access


class Trace(NamedTuple):
    """An issue, with the paths of its SIPs below the ready root, and its filed SIPs."""

    unit: Unit
    in_ready: list[str]
    filed: list[Location]

    def __str__(self) -> str:
        return str(self.unit)


class Found(NamedTuple):
    """What the last packaging made of an issue, and the SIPs that it has in ready and in filed."""

    record: UnitRecord | None
    sips: list[KeptSip]


def read_issue(order: RebuildOrder, trace: Trace) -> Found:
    """Also records the filed SIPs that the record lacks, so that none is made again."""
    unit, records = trace.unit, order.records
    recorded = {sip.name for sip in records.packaged(unit) if sip.filed_at}
    for folder in (folder for folder in trace.filed if folder.name not in recorded):
        records.add(unit, read_sip(folder, folder.walk()), folder)
    return Found(records.unit(unit), kept_sips(records, order.ready, order.access, (unit, trace.in_ready)))


def updates_for(issues: Issues, unit: Unit, found: Found, item: Item | None, is_behind: bool) -> list[Update]:
    """A ledger that `is_behind` may have SIPs that were since replaced or forgotten, so the record wins."""
    record, updates = found.record, []
    if item and is_behind:
        now = {sip.name: sip.files.md5s for sip in found.sips}
        same = {name: one for name, one in item.files.items() if now.get(name) == one.md5s}
        gone = [name for name in item.files if name not in now]
        updates.append(Update(item.id, files=dict.fromkeys(gone)))
        content = {key: value for key, value in item.content.items() if key != "ready"}
        item = replace(item, files=same, content=content)
    has_unaudited = any(item is None or sip.name not in item.files for sip in found.sips)
    if record and record.files and (issues.is_news(record, item) or has_unaudited):
        return [*updates, issues.packaged(unit, record, item, found.sips, record.flags)]
    return updates + [issues.filed(unit, item, sip) for sip in found.sips if sip.is_filed]
