"""Reads and writes one collection's Items in the ledger. A dry run reads holds, and writes nothing."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import compress

from tasks.common.dates import DateRange
from tasks.common.processes.batches import batched, in_threads
from tasks.common.storage import Location
from tasks.common.summary import Summary
from tasks.items import findings
from tasks.items.ledger import Ledger, attention, interventions, monitor, setups
from tasks.items.ledger.conditions import State
from tasks.items.ledger.editing import apply_updates
from tasks.items.ledger.history import histories
from tasks.items.ledger.purged import purged_ids
from tasks.items.model import Item, ItemUpdate
from tasks.newspapers.history.collection import PIPELINE
from tasks.newspapers.history.issue_items import (
    ARRIVING,
    CLEARED_AWAY,
    NO_SIP_LEFT,
    PACKAGED,
    IssueUpdates,
    has_no_sip_left,
    is_in_review,
    pages_digest,
    was_cleared_away,
)
from tasks.newspapers.history.packaging_record import IssueRecord
from tasks.newspapers.naming.names import IssueKey, compact, compact_date
from tasks.newspapers.packaging.config import PackagingConfig
from tasks.newspapers.review.decisions import DECIDED, DecisionHistory, read_decisions
from tasks.newspapers.review.shown import case_digest, holding, recorded_digest
from tasks.newspapers.settings import NewspaperSettings

_UPDATES_AT_ONCE, _LOOKS_AT_ONCE = 500, 16
_WHAT_A_REBUILD_NEEDS = {"collection", "types", "rules", "options", "unlabelled_editions", "mmsid_suffix"}


def issues_in(ledger: Ledger, collection: str, days: DateRange) -> list[IssueKey]:
    """Return the issues of these days that have an Item in a collection."""
    start = f"{collection}/"
    with ledger.database.reading() as transaction:
        ids = attention.ids_between(transaction, start + compact(days.first), f"{start}{compact(days.last)}0")
    return _issues_of(ids, collection)


def _issues_of(ids: Iterable[str], collection: str) -> list[IssueKey]:
    parts = (item.removeprefix(f"{collection}/").partition("/") for item in ids)
    return [IssueKey(day, code) for digits, _, code in parts if (day := compact_date(digits))]


@dataclass(frozen=True)
class IssueLedger:
    """The Items of one collection, and the summary of the run. Its `neighbours` share its folders."""

    ledger: Ledger
    summary: Summary
    collection: str
    neighbours: Collection[str] = ()

    @cached_property
    def issue_updates(self) -> IssueUpdates:
        """What turns this collection's issues into updates of their Items."""
        return IssueUpdates(self.collection)

    def items(self, issues: Iterable[IssueKey]) -> dict[IssueKey, Item]:
        """Return the Items of those issues that have one."""
        ids = {issue: self.issue_updates.id(issue) for issue in issues}
        found = self.ledger.items(ids.values())
        return {issue: found[item] for issue, item in ids.items() if item in found}

    def issues(self, days: DateRange) -> list[IssueKey]:
        """Return the issues of these days that have an Item."""
        return issues_in(self.ledger, self.collection, days)

    def purged(self) -> list[IssueKey]:
        """Return the issues that were purged, and have not been released since."""
        with self.ledger.database.reading() as transaction:
            return _issues_of(purged_ids(transaction, f"{self.collection}/"), self.collection)

    def decisions(self, items: Collection[Item]) -> dict[str, DecisionHistory]:
        """Return the decisions of each Item that has any, by its id."""
        return self.decisions_by_id([item.id for item in items if DECIDED in item.events])

    def decisions_by_id(self, ids: Collection[str]) -> dict[str, DecisionHistory]:
        """Return the decisions of the Items with these ids."""
        if not ids:
            return {}
        with self.ledger.database.reading() as transaction:
            return {item: read_decisions(events) for item, events in histories(transaction, ids).items()}

    def select(self, selection: monitor.Selection) -> dict[str, Item]:
        """Return the Items of a selection by their ids."""
        pages = monitor.select_ids(self.ledger.database, selection)
        return self.ledger.items([item for page in pages for item in page])

    def in_review(self) -> Iterable[Item]:
        """Return the issues that packaging has held back."""
        ours = f"{self.collection}/"
        return self.select(monitor.Selection(prefix=ours, state=State.FAILED, failed=[PACKAGED])).values()

    def note_cleared(self, config: PackagingConfig, items: Iterable[Item]) -> set[str]:
        """Take the issues whose files were all deleted off the review list, and return their ids."""
        listed = [item for item in items if is_in_review(item) and not item.held]
        is_gone = partial(was_cleared_away, config.source, config.review.root, config.records)
        answers = in_threads(is_gone, listed, _LOOKS_AT_ONCE)
        if (gone := list(compress(listed, answers))) and not self.summary.dry_run:
            # With no SIP it has neither failed nor succeeded, so its failure is superseded.
            unpackaged = [item.id for item in gone if not item.content.get("ready")]
            why = interventions.Intervention(self.ledger.agent, CLEARED_AWAY)
            with self.ledger.database.writing() as transaction:
                interventions.restart(transaction, unpackaged, why, PACKAGED)
                apply_updates(transaction, why.agent, [*map(self.issue_updates.cleared_away, gone)])
        self.summary.notes += [f"{item.id} has left review. {CLEARED_AWAY}" for item in gone]
        return {item.id for item in gone}

    def _with_other_findings(
        self, results: Mapping[IssueKey, object], items: Mapping[IssueKey, Item]
    ) -> set[IssueKey]:
        """Return the issues in review whose findings have changed though their pages have not.

        A list shows the ledger's copy, and a decision from it is refused for as long as that is out of date.
        """
        listed = {
            issue: record
            for issue, record in results.items()
            if isinstance(record, IssueRecord) and holding(record.findings)
            if issue in items and is_in_review(items[issue])
        }
        if not listed:
            return set()
        with self.ledger.database.reading() as transaction:
            pasts = histories(transaction, [items[issue].id for issue in listed])
        return {
            issue
            for issue, record in listed.items()
            for item in [items[issue]]
            # A run for some types sees only their findings.
            if "types" not in record.flags
            and recorded_digest(item, pasts[item.id])
            != case_digest(item.id, record.findings, pages_digest(record))
        }

    def note_arriving(self, issues: Iterable[IssueKey]) -> None:
        """Mark issues in review as still arriving, so that nobody settles one before its pages come."""
        in_review = (item for item in self.items(issues).values() if item.content.get("review"))
        self.write([ItemUpdate(item.id, content={ARRIVING: True}) for item in in_review])

    def remember(self, settings: NewspaperSettings, places: Mapping[str, Location | None]) -> None:
        """Store the folders and settings of this run, which the desk packages by."""
        found = settings.model_dump(include=_WHAT_A_REBUILD_NEEDS)
        found |= settings.model_dump(include={"naming", "marker"}, exclude_defaults=True)
        found |= {name: str(place) for name, place in places.items() if place}
        setups.remember(self.ledger.database, PIPELINE, settings.collection, found)

    def news(
        self, results: Mapping[IssueKey, object], items: Mapping[IssueKey, Item]
    ) -> dict[IssueKey, IssueRecord]:
        """Return the results of packaging that the ledger does not have yet."""
        outdated = self._with_other_findings(results, items)
        return {
            issue: record
            for issue, record in results.items()
            if isinstance(record, IssueRecord)
            and (issue in outdated or self.issue_updates.is_news(record, items.get(issue)))
        }

    def is_held(self, item: Item | None) -> bool:
        """Return whether an Item is on hold, and if so say that in the summary."""
        if item and item.held:
            self.summary.findings.append(findings.ON_HOLD.about(item.id))
        return bool(item and item.held)

    def write(self, updates: Sequence[ItemUpdate]) -> None:
        """Apply updates, unless this is a dry run."""
        if not self.summary.dry_run:
            for some in batched(updates, _UPDATES_AT_ONCE):
                why = interventions.Intervention(self.ledger.agent, NO_SIP_LEFT)
                with self.ledger.database.writing() as transaction:
                    # With no SIP it has neither failed nor succeeded, so its last verdict is superseded.
                    if unpackaged := [update.id for update in some if has_no_sip_left(update)]:
                        interventions.restart(transaction, unpackaged, why, PACKAGED)
                    apply_updates(transaction, why.agent, some)
