"""The newspaper flows' dealings with the ledger. A dry run reads holds, and writes nothing."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass

from flows.runtime.run import Run
from tasks.common.batches import batched
from tasks.common.storage import Location
from tasks.common.text import printable
from tasks.items import findings
from tasks.items.ledger import monitor, setups
from tasks.items.ledger.history import histories
from tasks.items.model import LONGEST_ID, Item, Update
from tasks.newspapers import unsorted
from tasks.newspapers.decisions import DECIDED, Decided, read_decisions
from tasks.newspapers.issues import ARRIVING, Issues, unit_of
from tasks.newspapers.names import Unit
from tasks.newspapers.packaging.order import PackagingOrder
from tasks.newspapers.routing import Router

PIPELINE = "newspapers"
_UPDATES_AT_ONCE = 500
_WHAT_A_REBUILD_NEEDS = {"collection", "types", "rules", "options", "unlabelled_editions", "mmsid_suffix"}


@dataclass
class History:
    run: Run

    def __post_init__(self) -> None:
        self.issues = Issues(self.run.settings.newspapers.collection)
        # Opened now, so that a ledger that cannot be reached stops the run before it touches a file.
        self._ledger = self.run.task("open the ledger", lambda: self.run.ledger)

    def items(self, units: Iterable[Unit]) -> dict[Unit, Item]:
        ids = {unit: self.issues.id(unit) for unit in units}
        found = self._ledger.items(ids.values())
        return {unit: found[item] for unit, item in ids.items() if item in found}

    def decisions(self, items: Collection[Item]) -> dict[str, Decided]:
        """By the id of each Item that has any."""
        return self._decisions([item.id for item in items if DECIDED in item.events])

    def _decisions(self, ids: Collection[str]) -> dict[str, Decided]:
        if not ids:
            return {}
        with self._ledger.database.reading() as transaction:
            return {item: read_decisions(events) for item, events in histories(transaction, ids).items()}

    def piles(self, order: PackagingOrder, router: Router) -> dict[str, unsorted.Pile]:
        """The unsorted files in review, with the decisions about them. Their Items are brought up to date."""
        start, piles = f"{self.issues.collection}/", unsorted.find_piles(order.review.root)
        pages = monitor.select_ids(self._ledger.database, monitor.Selection(prefix=start + unsorted.PREFIX))
        known = self._ledger.items([item for page in pages for item in page])
        ids = {key: printable(start + key)[:LONGEST_ID].strip() for key in piles}
        for item in known.keys() - ids.values():
            ids[key := item.removeprefix(start)] = item
            piles[key] = unsorted.Pile(known[item].content.get("folder", ""), unit_of(known[item]))
        decided = self._decisions(ids.values())
        for key, pile in piles.items():
            pile.apply(decided.get(ids[key], Decided()))
            pile.look_for_sorted(router, order.source, order.records)
        if not order.dry_run:
            self.write([pile.update(ids[key]) for key, pile in piles.items()])
        return piles

    def note_arriving(self, units: Iterable[Unit]) -> None:
        """So that nobody settles an issue whose missing pages are on their way."""
        in_review = (item for item in self.items(units).values() if item.content.get("review"))
        self.write([Update(item.id, content={ARRIVING: True}) for item in in_review])

    def remember(self, places: Mapping[str, Location | None]) -> None:
        settings = self.run.settings.newspapers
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
                self._ledger.update(some)
