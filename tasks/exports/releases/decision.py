"""Decides whether the files of a run go out, and keeps what a person has allowed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, auto

from tasks.common.errors import UsageError
from tasks.common.storage import Location
from tasks.exports.releases.candidate import ReleaseCandidate
from tasks.exports.releases.holds import ExportHold
from tasks.exports.releases.release import ALLOWANCE_TAKEN_BACK, ALLOWED, EXPORT, item_id, products_in
from tasks.items.ledger import Ledger
from tasks.items.model import IdempotentEvent, Item, ItemUpdate, report_json
from tasks.items.shown import shown_digest

# Keys of an export Item's content. They are not in its events, which a restart supersedes.
HOLDS, TOGETHER, ALLOWANCE = "holds", "held_with", "allowance"
NOT_HELD: dict[str, object] = {HOLDS: [], TOGETHER: [], ALLOWANCE: {}}


class ReleaseDecision(Enum):
    """What becomes of all the files of a run. They go out together or not at all, so their counts match."""

    PUBLISH = auto()
    PUBLISH_BY_FORCE = auto()
    HOLD_BACK = auto()
    """A file is worse than its last release, and nobody has allowed that."""
    BLOCK = auto()
    """A strict export has failed a check, or has no record."""


def decide(
    candidates: Sequence[ReleaseCandidate], items: Mapping[str, Item], *, strict: bool, force: bool
) -> ReleaseDecision:
    """Decide on the candidates. Their `items` have the allowances."""
    if strict and (not candidates or failed_checks(candidates)):
        return ReleaseDecision.BLOCK
    for candidate in candidates:
        allowance = items[candidate.item].content.get(ALLOWANCE, {}) if candidate.item in items else {}
        if not all(hold.is_covered_by(allowance) for hold in candidate.holds):
            return ReleaseDecision.PUBLISH_BY_FORCE if force else ReleaseDecision.HOLD_BACK
    return ReleaseDecision.PUBLISH


def failed_checks(candidates: Sequence[ReleaseCandidate]) -> int:
    """Return how many checks failed in the product that has most."""
    return max((one.review.failed_checks for one in candidates if one.review), default=0)


def next_release_number(candidates: Sequence[ReleaseCandidate]) -> int:
    """Return the number to publish under. A folder's products share theirs, so one names them all."""
    taken = [candidate.last.number for candidate in candidates if candidate.last]
    for published in {one for candidate in candidates for one in candidate.published.fellow_products()}:
        taken.append(published.highest_number())
    return max(taken, default=0) + 1


@dataclass(frozen=True)
class HeldFiles:
    """The Items of one run's files that are held back. They are allowed together, as they are published."""

    items: list[Item]

    @classmethod
    def among(cls, ledger: Ledger, items: list[Item]) -> "HeldFiles":
        """Return the `items` that are held back, and the files that were made with them."""
        ids = sorted({other for item in items for other in item.content.get(TOGETHER, [])})
        found = ledger.items(ids) if ids else {}
        return cls([found[one] for one in ids if one in found and found[one].content.get(TOGETHER)])

    @classmethod
    def at(cls, ledger: Ledger, named: Location) -> "HeldFiles":
        """Return what is held back at a file, or in a folder of products. Raises UsageError if nothing is."""
        items = ledger.items([item_id(file) for file in (named, *products_in(named))])
        held = cls.among(ledger, [*items.values()])
        if not held.items:
            raise UsageError(
                f"{named} is not held back.",
                "Give the location that the export names. "
                "If it has been published since, use `export rollback`.",
            )
        return held

    @property
    def holds(self) -> list[tuple[Item, ExportHold]]:
        """Every hold, after the Item of its file."""
        return [(item, ExportHold(**hold)) for item in self.items for hold in item.content[HOLDS]]

    @property
    def is_allowed(self) -> bool:
        """Whether an allowance waits for the next run."""
        holds = self.holds
        return bool(holds) and all(hold.is_covered_by(item.content[ALLOWANCE]) for item, hold in holds)

    @property
    def digest(self) -> str:
        """The digest of the holds, which a decision about them carries."""
        return shown_digest(EXPORT, [(item.id, hold.digest, hold.size) for item, hold in self.holds])

    def allowance_updates(self, reason: str, *, take_back: bool) -> list[ItemUpdate]:
        """Return the updates that allow exactly these holds, or that take the allowance back."""
        updates = []
        for item in self.items:
            # A product with no hold of its own has nothing to allow, and waits only for the others.
            if holds := [ExportHold(**hold) for hold in item.content[HOLDS]]:
                allowance = {} if take_back else {hold.digest: hold.size for hold in holds}
                report = report_json(reason, why=reason, holds=[hold.message for hold in holds])
                event = IdempotentEvent(ALLOWANCE_TAKEN_BACK if take_back else ALLOWED, report)
                updates.append(ItemUpdate(item.id, content={ALLOWANCE: allowance}, new_events=[event]))
        return updates
