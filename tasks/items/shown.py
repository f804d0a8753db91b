"""A decision covers what was shown.

Each page or listing gives a digest of every thing that it shows, and the form or command carries them back.
The code that records the act takes the digest again under its lock, and refuses a thing that has changed.
"""

from collections.abc import Collection

from tasks.common.errors import UsageError
from tasks.common.text import digest
from tasks.items.ledger.database import Transaction
from tasks.items.ledger.history import read_items
from tasks.items.model import Item

_DIGEST_LENGTH = 16


class ChangedSinceShownError(UsageError):
    """A decision was about something that is no longer as its maker saw it."""

    def __init__(self, subject: object) -> None:
        super().__init__(
            f"{subject} has changed since it was shown, so nothing was done to it.", "Look at it again."
        )

    def __reduce__(self) -> tuple[type[UsageError], tuple[str, str]]:
        return UsageError, (self.message, self.remedy)


def shown_digest(subject: object, *facts: object) -> str:
    """The digest of what is shown about one subject. It names the subject, so it fits no other."""
    return digest(subject, *facts)[:_DIGEST_LENGTH]


def check_shown(shown: Collection[str] | None, subject: object, current: str) -> None:
    """Raises unless the `current` digest was shown. None is for a command that was given no digest."""
    if shown is not None and current not in shown:
        raise ChangedSinceShownError(subject)


def item_digest(item: Item) -> str:
    """The digest of an Item as the ledger has it. Any edit, hold or event changes it."""
    sequences = {name: event.sequence for name, event in item.events.items()}
    return shown_digest(item.id, item.revision, item.held, sequences)


def locked_digests(transaction: Transaction, ids: Collection[str]) -> dict[str, str]:
    """Locks these Items, and returns their digests. That of a deleted one is empty."""
    transaction.lock_items(ids)
    found = read_items(transaction, ids)
    return {item: item_digest(found[item]) if item in found else "" for item in ids}
