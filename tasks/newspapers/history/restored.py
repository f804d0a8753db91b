"""Brings a ready folder that was restored from a backup into line with the ledger, which is newer."""

from collections.abc import Iterator, Sequence

from tasks.common.storage import Location, S3Access, locate
from tasks.common.storage.base import RECORDS
from tasks.common.storage.deleting import Deletion, delete_files
from tasks.common.storage.transfer import copy
from tasks.common.text import timestamp
from tasks.items.model import Item
from tasks.newspapers import layout
from tasks.newspapers.history.packaging_record import PackagedSip, PackagingRecord, read_sip, streams_of
from tasks.newspapers.naming.names import IssueKey
from tasks.newspapers.packaging.sip.mets import SipDescription
from tasks.newspapers.packaging.sip.state_files import marker_among


def set_outdated_aside(ready: Location, paths: Sequence[str], item: Item) -> Iterator[Location]:
    """Take away an issue's SIPs that were since filed, undone or replaced. Yield where each now is."""
    for path in paths:
        files = (folder := ready / path).walk()
        stored = item.files.get(folder.name)
        is_current = stored and stored.folder == str(folder)
        if (folder / layout.DONE).exists() or (
            stored and is_current and streams_of(stored) == read_sip(folder, files).streams
        ):
            continue
        aside = ready / f"{RECORDS}/outdated/{timestamp()}/{path}"
        for file in files:
            copy(file.location, aside / file.relative)
        # The marker goes first, so that Rosetta never takes a part.
        marker = marker_among(files)
        in_order = [one for one in files if one.relative == marker]
        in_order += [one for one in files if one.relative != marker]
        delete_files([Deletion(file.location, [aside / file.relative]) for file in in_order])
        folder.delete_tree()
        yield aside


def correct_record(
    records: PackagingRecord, issue: IssueKey, item: Item, ready: Location, access: S3Access
) -> None:
    """Make the record of an issue name the SIPs that the ledger has."""
    for sip in records.packaged(issue):
        if sip.name not in item.files or streams_of(item.files[sip.name]) != sip.streams:
            records.remove(issue, sip.name)
    recorded = {(sip.name, bool(sip.filed_at)) for sip in records.packaged(issue)}
    for name, stored in item.files.items():
        is_filed = not stored.folder.startswith(f"{ready}/")
        if (name, is_filed) not in recorded and (name, True) not in recorded:
            sip = PackagedSip(name, SipDescription(), streams_of(stored))
            records.add(issue, sip, locate(stored.folder, access) if is_filed else None)
