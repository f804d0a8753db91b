"""Makes a collection's Items again from its records and its SIPs."""

from dataclasses import dataclass, replace
from typing import NamedTuple

from tasks.common.storage import Location, S3Access
from tasks.items.model import Item, ItemUpdate
from tasks.newspapers.history.issue_items import IssueUpdates, KeptSip, kept_sips
from tasks.newspapers.history.packaging_record import IssueRecord, PackagingRecord, read_sip
from tasks.newspapers.naming.names import IssueKey


@dataclass(frozen=True)
class RebuildConfig:
    """Where a collection's records and ready SIPs are."""

    records: PackagingRecord
    ready: Location
    access: S3Access


class IssueFolders(NamedTuple):
    """An issue, with the paths of its SIPs below the ready root, and its filed SIPs."""

    issue: IssueKey
    in_ready: list[str]
    filed: list[Location]

    def __str__(self) -> str:
        return str(self.issue)


class RecordedIssue(NamedTuple):
    """What the last packaging made of an issue, and the SIPs that it has in ready and in filed."""

    record: IssueRecord | None
    sips: list[KeptSip]


def read_issue(config: RebuildConfig, folders: IssueFolders) -> RecordedIssue:
    """Read an issue's record, first adding the filed SIPs that it lacks so that none is made again."""
    issue, records = folders.issue, config.records
    recorded = {sip.name for sip in records.packaged(issue) if sip.filed_at}
    for folder in (folder for folder in folders.filed if folder.name not in recorded):
        records.add(issue, read_sip(folder, folder.walk()), folder)
    return RecordedIssue(
        records.issue(issue), kept_sips(records, config.ready, config.access, (issue, folders.in_ready))
    )


def updates_for(
    issue_updates: IssueUpdates, issue: IssueKey, found: RecordedIssue, item: Item | None, is_behind: bool
) -> list[ItemUpdate]:
    """Return the updates that bring an issue's Item into line with its record.

    A ledger that `is_behind` may have SIPs that were since replaced or forgotten, so the record wins.
    """
    record, updates = found.record, []
    if item and is_behind:
        now = {sip.name: sip.files.md5s for sip in found.sips}
        same = {name: one for name, one in item.files.items() if now.get(name) == one.md5s}
        gone = [name for name in item.files if name not in now]
        updates.append(ItemUpdate(item.id, files=dict.fromkeys(gone)))
        content = {key: value for key, value in item.content.items() if key != "ready"}
        item = replace(item, files=same, content=content)
    has_unaudited = any(item is None or sip.name not in item.files for sip in found.sips)
    if record and record.files and (issue_updates.is_news(record, item) or has_unaudited):
        return [*updates, issue_updates.packaged(issue, record, item, found.sips, record.flags)]
    return updates + [issue_updates.filed(issue, item, sip) for sip in found.sips if sip.is_filed]
