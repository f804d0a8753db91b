"""The newspaper flows' dealings with the ledger. A dry run reads holds, and writes nothing."""

import heapq
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import compress
from operator import attrgetter

from flows.runtime.run import Run
from tasks.common.processes.batches import batched, in_threads
from tasks.common.storage import Location
from tasks.common.text import printable
from tasks.items import findings
from tasks.items.ledger import Ledger, interventions, monitor, setups
from tasks.items.ledger.conditions import State
from tasks.items.ledger.editing import apply_updates
from tasks.items.ledger.history import histories
from tasks.items.model import LONGEST_ID, Event, Item, Update
from tasks.newspapers.history.collection import PIPELINE
from tasks.newspapers.history.issue_items import (
    ARRIVING,
    CLEARED_AWAY,
    NO_SIP_LEFT,
    PACKAGED,
    TYPE,
    IssueUpdates,
    has_no_sip_left,
    is_in_review,
    issue_of,
    pages_digest,
    was_cleared_away,
)
from tasks.newspapers.history.packaging_record import IssueRecord
from tasks.newspapers.naming.names import IssueKey
from tasks.newspapers.packaging.config import PackagingConfig
from tasks.newspapers.review import unsorted
from tasks.newspapers.review.decisions import DECIDED, UNDONE, DecisionHistory, read_decisions
from tasks.newspapers.review.shown import case_digest, holding, recorded_digest
from tasks.newspapers.settings import NewspaperSettings
from tasks.newspapers.sorting.routing import Router

_UPDATES_AT_ONCE, _LOOKS_AT_ONCE = 500, 16
_WHAT_A_REBUILD_NEEDS = {"collection", "types", "rules", "options", "unlabelled_editions", "mmsid_suffix"}


@dataclass
class IssueLedger:
    """The Items of one collection, by default that of the settings. Its `neighbours` share its folders."""

    run: Run
    neighbours: Collection[str] = ()
    collection: str = ""

    def __post_init__(self) -> None:
        self.issue_updates = IssueUpdates(
            self.collection or NewspaperSettings.of(self.run.settings).collection
        )
        # Opened now, so that a ledger that cannot be reached stops the run before it touches a file.
        self._ledger = self.run.task("open the ledger", lambda: self.run.ledger)

    def items(self, issues: Iterable[IssueKey]) -> dict[IssueKey, Item]:
        ids = {issue: self.issue_updates.id(issue) for issue in issues}
        found = self._ledger.items(ids.values())
        return {issue: found[item] for issue, item in ids.items() if item in found}

    def decisions(self, items: Collection[Item]) -> dict[str, DecisionHistory]:
        """By the id of each Item that has any."""
        return self._decisions([item.id for item in items if DECIDED in item.events])

    def _decisions(self, ids: Collection[str]) -> dict[str, DecisionHistory]:
        if not ids:
            return {}
        with self._ledger.database.reading() as transaction:
            return {item: read_decisions(events) for item, events in histories(transaction, ids).items()}

    def groups(self, config: PackagingConfig, router: Router) -> dict[str, unsorted.UnsortedGroup]:
        """By their ids less the collection. Their Items are brought up to date."""
        groups = self.decided_unsorted_groups(config.review.root)
        for group in groups.values():
            group.look_for_sorted(router, config.source, config.records)
        if not config.dry_run:
            self.write([group.update(self._unsorted_group_id(key)) for key, group in groups.items()])
        return groups

    def decided_unsorted_groups(self, review: Location) -> dict[str, unsorted.UnsortedGroup]:
        """The unsorted files in review, with the decisions about them and about those cleared away."""
        start, groups = f"{self.issue_updates.collection}/", unsorted.find_unsorted_groups(review)
        known = self._select(monitor.Selection(prefix=start + unsorted.PREFIX))
        others = [self._unsorted_group_id(key, name) for key in groups for name in self.neighbours]
        theirs = {item.partition("/")[2] for item in self._ledger.items(others)} if others else set()
        groups = {
            key: group
            for key, group in groups.items()
            if key not in theirs or self._unsorted_group_id(key) in known
        }
        for item in known.keys() - set(map(self._unsorted_group_id, groups)):
            folder = known[item].content.get("folder", "")
            groups[item.removeprefix(start)] = unsorted.UnsortedGroup(folder, issue_of(known[item]))
        decided = self._decisions([*map(self._unsorted_group_id, groups)])
        for key, group in groups.items():
            group.apply(decided.get(self._unsorted_group_id(key), DecisionHistory()))
        return groups

    def restore_unsorted_groups(self, review: Location) -> None:
        """Gives each pile that lacks one its Item."""
        groups = {
            self._unsorted_group_id(key): group for key, group in self.decided_unsorted_groups(review).items()
        }
        known = {item.id for item in self._ledger.items(groups).values() if item.content}
        self.write([group.update(item) for item, group in groups.items() if item not in known])
        self.run.summary.count(items=len(groups) - len(known))

    def own_unsorted_groups(self, review: Location, files: Collection[tuple[str, str]]) -> None:
        """In a shared review folder, makes the piles that have these files, by folder and name, ours."""
        groups = unsorted.find_unsorted_groups(review).items()
        ours = {
            self._unsorted_group_id(key): group
            for key, group in groups
            if any((group.folder, name) in files for name in group.files)
        }
        known = self._ledger.items(ours)
        self.write([group.update(item) for item, group in ours.items() if item not in known])

    def _unsorted_group_id(self, key: str, collection: str = "") -> str:
        return printable(f"{collection or self.issue_updates.collection}/{key}")[:LONGEST_ID].strip()

    def _select(self, selection: monitor.Selection) -> dict[str, Item]:
        pages = monitor.select_ids(self._ledger.database, selection)
        return self._ledger.items([item for page in pages for item in page])

    def in_review(self) -> Iterable[Item]:
        ours = f"{self.issue_updates.collection}/"
        return self._select(monitor.Selection(prefix=ours, state=State.FAILED, failed=[PACKAGED])).values()

    def note_cleared(self, config: PackagingConfig, items: Iterable[Item]) -> set[str]:
        """Takes the issues whose files were all deleted off the review list. Returns their ids."""
        listed = [item for item in items if is_in_review(item) and not item.held]
        is_gone = partial(was_cleared_away, config.source, config.review.root, config.records)
        answers = in_threads(is_gone, listed, _LOOKS_AT_ONCE)
        if (gone := list(compress(listed, answers))) and not self.run.summary.dry_run:
            # With no SIP it has neither failed nor succeeded, so its failure is superseded.
            unpackaged = [item.id for item in gone if not item.content.get("ready")]
            why = interventions.Intervention(self._ledger.agent, CLEARED_AWAY)
            with self._ledger.database.writing() as transaction:
                interventions.restart(transaction, unpackaged, why, PACKAGED)
                apply_updates(transaction, why.agent, [*map(self.issue_updates.cleared_away, gone)])
        self.run.summary.notes += [f"{item.id} has left review. {CLEARED_AWAY}" for item in gone]
        return {item.id for item in gone}

    def with_other_findings(
        self, results: Mapping[IssueKey, object], items: Mapping[IssueKey, Item]
    ) -> set[IssueKey]:
        """The issues in review whose findings have changed though their pages have not.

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
        with self._ledger.database.reading() as transaction:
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
        """So that nobody settles an issue whose missing pages are on their way."""
        in_review = (item for item in self.items(issues).values() if item.content.get("review"))
        self.write([Update(item.id, content={ARRIVING: True}) for item in in_review])

    def remember(self, places: Mapping[str, Location | None]) -> None:
        settings = NewspaperSettings.of(self.run.settings)
        found = settings.model_dump(include=_WHAT_A_REBUILD_NEEDS)
        found |= {name: str(place) for name, place in places.items() if place}
        setups.remember(self._ledger.database, PIPELINE, settings.collection, found)

    def is_held(self, item: Item | None) -> bool:
        if item and item.held:
            self.run.summary.findings.append(findings.ON_HOLD.about(item.id))
        return bool(item and item.held)

    def write(self, updates: Sequence[Update]) -> None:
        if not self.run.summary.dry_run:
            for some in batched(updates, _UPDATES_AT_ONCE):
                why = interventions.Intervention(self._ledger.agent, NO_SIP_LEFT)
                with self._ledger.database.writing() as transaction:
                    # With no SIP it has neither failed nor succeeded, so its last verdict is superseded.
                    if unpackaged := [update.id for update in some if has_no_sip_left(update)]:
                        interventions.restart(transaction, unpackaged, why, PACKAGED)
                    apply_updates(transaction, why.agent, some)


def whole_history(ledger: Ledger, item: Item) -> list[Event]:
    """An Item's events. An issue also has the decisions about unsorted files that it was built on."""
    own, issue = ledger.history(item.id), issue_of(item)
    if TYPE not in item.types or issue is None:
        return own
    prefix = f"{item.id.partition('/')[0]}/{unsorted.PREFIX}"
    borrowed: list[Event] = []
    for groups in monitor.select_ids(ledger.database, monitor.Selection(prefix=prefix, succeeded=[DECIDED])):
        with ledger.database.reading() as transaction:
            pasts = histories(transaction, groups)
        for past in pasts.values():
            numbers = {
                event.sequence
                for event in past
                if event.name == DECIDED and str(issue) in event.report.get("decision", {}).get("issues", [])
            }
            borrowed += [
                event
                for event in past
                if (event.report.get("undoes") if event.name == UNDONE else event.sequence) in numbers
            ]
    when = attrgetter("ended")
    return list(heapq.merge(sorted(borrowed, key=when), own, key=when))
