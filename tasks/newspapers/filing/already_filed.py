"""Finds the SIPs on S3 that are already filed, from listings that they share."""

from collections.abc import Mapping, Sequence

from tasks.common.storage import Entry
from tasks.items.model import Item
from tasks.newspapers import layout
from tasks.newspapers.filing.storing import FilingConfig, SipFolder, filed_path, records_of
from tasks.newspapers.history.issue_items import FILED, INGESTED, PACKAGED
from tasks.newspapers.naming.names import IssueKey


def already_filed(
    config: FilingConfig, sips: Sequence[SipFolder], items: Mapping[IssueKey, Item]
) -> set[SipFolder]:
    """Return those whose filed copies have the same ETags, and are in the ledger and the record."""
    paths = {
        sip: path
        for sip in sips
        if (path := sip.folder.path_within(config.source))
        and _is_in_the_ledger(config, sip, items.get(sip.issue))
    }
    sources = config.source.walk_each(paths.values())
    copies = config.filed.root.walk_each({filed_path(sip) for sip in paths})
    found = set()
    for records in {records_of(config, sip) for sip in paths}:
        theirs = [sip for sip in paths if records_of(config, sip) == records]
        ids = records.sip_ids({sip.issue for sip in theirs})
        found |= {
            sip
            for sip in theirs
            if ids[sip.issue] and all(ids[sip.issue].values())
            if _is_a_whole_copy(sources[paths[sip]], copies[filed_path(sip)])
        }
    return found


def _is_in_the_ledger(config: FilingConfig, sip: SipFolder, item: Item | None) -> bool:
    if item is None or item.held or not item.events.keys() >= {PACKAGED, INGESTED, FILED}:
        return False
    stored = item.files.get(sip.folder.name)
    return stored is not None and stored.folder == str(config.filed.root / filed_path(sip))


def _is_a_whole_copy(source: Sequence[Entry], copy: Sequence[Entry]) -> bool:
    """Return whether the copy is finished, has every file of the source, and has no other content."""
    originals, copies = ({file.version for file in files} for files in (source, copy))
    added = [path for path, _, _ in copies - originals]
    is_finished = any(file.relative == layout.FILED_MARKER for file in copy)
    return is_finished and originals <= copies and not any(path.startswith("content/") for path in added)
