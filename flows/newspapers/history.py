"""The newspaper flows' dealings with the ledger. A dry run reads holds, and writes nothing."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from flows.runtime.run import Run
from tasks.common.batches import batched
from tasks.items import findings
from tasks.items.model import Item, Update
from tasks.newspapers.issues import Issues
from tasks.newspapers.names import Unit

_UPDATES_AT_ONCE = 500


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

    def is_held(self, item: Item | None) -> bool:
        if item and item.held:
            self.run.summary.findings.append(findings.ON_HOLD.about(item.id))
        return bool(item and item.held)

    def write(self, updates: Sequence[Update]) -> None:
        if not self.run.summary.dry_run:
            for some in batched(updates, _UPDATES_AT_ONCE):
                self._ledger.update(some)
