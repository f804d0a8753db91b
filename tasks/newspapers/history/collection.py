"""The folders of one collection of newspapers."""

import shlex
from collections.abc import Iterable, Mapping
from datetime import date
from typing import Any

import sqlalchemy as sa

from tasks.common.dates import DateRange
from tasks.common.storage import Location
from tasks.common.storage.base import RECORDS
from tasks.items.folders import rows
from tasks.items.folders.owner import Owner, Root, Use
from tasks.items.ledger import Ledger, setups
from tasks.items.ledger.database import Transaction
from tasks.items.ledger.outbox import LogEntry, starting_with
from tasks.items.ledger.schema import folder_sets, folders, newest
from tasks.items.model import FAILURE, SUCCESS
from tasks.newspapers import layout
from tasks.newspapers.history.issue_items import INGESTED, PACKAGED, issue_of
from tasks.newspapers.history.packaging_record import PackagingRecord
from tasks.newspapers.naming.names import IssueKey, compact_date

PIPELINE = "newspapers"
ROLES = ("ftp", "sorted", "ready", "review", "filed", "records")
_RESERVED = {"ready": layout.KINDS, "filed": layout.WATCHED_KINDS}
_ISSUES_SAMPLED = 200


class CollectionFolders(Owner):
    """The known folders of one collection.

    `uses` says what the run does with each of its `places`; it does nothing with the others.
    """

    pipeline = PIPELINE
    log_roles = ("review", "records", "ready", "filed", "sorted")
    advice = " For another publisher or a trial, set a newspapers.collection of its own."

    def __init__(
        self,
        ledger: Ledger,
        name: str,
        places: Mapping[str, Location],
        uses: Mapping[str, Use],
        flagged: tuple[str, ...] = (),
    ) -> None:
        roots = [
            Root(
                role,
                place,
                uses.get(role, Use.NONE),
                is_shared=role not in ("ftp", "sorted"),
                reserved=reserved,
            )
            for role, place in places.items()
            for reserved in [_RESERVED.get(role, ())]
        ]
        super().__init__(ledger, roots)
        self.name, self.marker, self.places = name, f"{PIPELINE}.{name}", places
        self.flags = "".join(f" --{role} {shlex.quote(str(places[role]))}" for role in flagged)

    @property
    def records(self) -> PackagingRecord | None:
        """The record of what was packaged, if the run knows where it is."""
        ready = self.places.get("ready")
        root = self.places.get("records") or (ready and ready / RECORDS)
        return PackagingRecord(root) if root else None

    def _issues(self, event: str, outcome: str) -> list[str]:
        """Return a sample of the issues whose newest such event has this outcome."""
        query = sa.select(newest.c.item).where(
            starting_with(newest.c.item, self.prefix), newest.c.name == event, newest.c.outcome == outcome
        )
        with self.ledger.database.reading() as transaction:
            return [item for (item,) in transaction.tuples(query.limit(_ISSUES_SAMPLED))]

    def may_start_elsewhere(self) -> bool:
        """Allow new folders only until Rosetta has taken an issue, which they would have made again."""
        return not self._issues(INGESTED, SUCCESS)

    def lacks_content(self, root: Root) -> bool:
        if not root.location.is_empty():
            return False
        with self.ledger.database.reading() as transaction:
            if rows.has_files_under(transaction, self.prefix, root.location):
                return True
        if self._last_used().get(root.role) != str(root.location) or not (records := self.records):
            return False
        in_review = self.ledger.items(self._issues(PACKAGED, FAILURE)).values()
        if root.role == "review":
            return any(item.content.get("review") for item in in_review)
        if root.role == "sorted":
            found = (records.issue(issue) for item in in_review if (issue := issue_of(item)))
            return any(record and record.files and not record.moved for record in found)
        has_the_records = root.role == ("records" if "records" in self.places else "ready")
        return has_the_records and bool(in_review or self._issues(PACKAGED, SUCCESS))

    def is_new_to_the_ledger(self) -> bool:
        """Return whether these folders have records that this ledger never heard of.

        Packaging has always told the ledger of its folders before it wrote a record.
        """
        source, records = self.places.get("sorted"), self.records
        if not (source and records) or self._last_used():
            return False
        days = sorted(filter(None, map(compact_date, source.folders())), reverse=True)
        if any(records.issue(issue) for day in days[:_ISSUES_SAMPLED] for issue in _issues_of(source, day)):
            return True
        # After --move nothing is left in sorted, but for its logs.
        return not (days or source.is_empty() or (records.root / "issues").is_empty())

    def _last_used(self) -> dict[str, Any]:
        return setups.recall(self.ledger.database, PIPELINE).get(self.name, {})

    def log_entries(self, transaction: Transaction) -> Iterable[LogEntry]:
        return [setups.log_entry(PIPELINE, setup)] if (setup := self._last_used()) else []

    def prepare(self, root: Root, was_at: str | None, is_whole: bool) -> None:
        """Follow a moved root in the folders that the desk uses, and in the record of filed SIPs."""
        if was_at and (setup := self._last_used()).get(root.role) == was_at:
            setups.remember(
                self.ledger.database, PIPELINE, self.name, setup | {root.role: str(root.location)}
            )
        if root.role != "filed" or was_at in (None, str(root.location)) or not (records := self.records):
            return
        for issue in records.packaged_issues(DateRange()):
            for sip in records.packaged(issue):
                place = rows.relocated(sip.filed_at or "", str(was_at), root.location, is_whole)
                if sip.filed_at and place != sip.filed_at:
                    records.add(issue, sip, filed_at=root.location / place.removeprefix(f"{root.location}/"))


def _issues_of(source: Location, day: date) -> list[IssueKey]:
    return [IssueKey(day, code) for code in (source / f"{day:%Y%m%d}").folders()]


def last_used_places(ledger: Ledger, collection: str, set_id: str | None) -> dict[str, str]:
    """Return the place of each role in a set of known folders, by default the collection's newest."""
    with ledger.database.reading() as transaction:
        ours = folder_sets.c.pipeline == PIPELINE, folder_sets.c.name == collection
        folder_set = set_id or next(reversed(rows.read_sets(transaction, *ours)), "")
        known = rows.read_folders(transaction, folders.c.folder_set == folder_set, folders.c.is_current)
    return {row.role: row.place for row in known}
