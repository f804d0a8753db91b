"""What every replica is known to have. With replicas set, a pipeline deletes a source only on that."""

from collections.abc import Callable, Collection
from dataclasses import dataclass

from tasks.common.errors import BlockedError, Fault
from tasks.common.storage import Location

_LACKS_IT = Fault(
    "No Item's files include it.", "Run `stackroom preservation status` to see what is at risk."
)


@dataclass(frozen=True)
class Replicated:
    """The MD5s that all replicas have of some Items, or None if none is set. `why_not` explains a lack."""

    md5s: frozenset[str] | None = None
    why_not: Fault = _LACKS_IT

    def must_have(self, source: Location, md5: str = "") -> None:
        """Raise unless a file's bytes are in every replica. It is read if its `md5` is not given."""
        if self.md5s is not None and not (self.md5s and (md5 or source.md5()) in self.md5s):
            raise NotReplicatedError(
                f"{source} was kept, since not every replica has it. {self.why_not.message}",
                f"{self.why_not.remedy} The same command then deletes it.",
            )


class NotReplicatedError(BlockedError):
    """A source must stay until the replicas have its bytes."""


Replicate = Callable[[Collection[str]], Replicated]
"""Copies the Items with these ids to the replicas, if any are set."""
