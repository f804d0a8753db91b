"""What a pipeline says of its folders."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import Enum

from tasks.common.storage import Location
from tasks.items.ledger import Ledger
from tasks.items.ledger.database import Transaction
from tasks.items.ledger.outbox import LogEntry


class Use(Enum):
    """What a run does with a root."""

    KEEP = "writes there, so it must be the known one, or be claimed"
    READ = "only looks there, so another folder may stand in, but not at the known one's place"
    TAKE = "takes what others put there, so it may be no folder of ours"
    NONE = "nothing, though it may still not be another role's folder"


@dataclass(frozen=True, slots=True)
class Root:
    """A folder in one role.

    Several owners may use one that `is_shared`, in the same role. An owner may have any number in a role
    that `is_one_of_many`. No other root may lie in one that `is_exclusive`, nor in its `reserved` subfolders.
    """

    role: str
    location: Location
    use: Use
    is_shared: bool = False
    is_one_of_many: bool = False
    is_exclusive: bool = False
    reserved: tuple[str, ...] = ()


class Owner:
    """One set-up of a pipeline, such as a collection, with its roots. Each pipeline has a subclass.

    `name` is empty if only the markers or the ledger can tell it. `marker` names its marker files. Its
    decision log goes to the first of `log_roles` that it has. A folder that `is_public` is served as it
    is, and is not ours alone. `flags` lead a command to these roots.
    """

    pipeline: str
    marker: str
    log_roles: tuple[str, ...]
    name = ""
    is_public = False
    flags = ""
    advice = ""

    def __init__(self, ledger: Ledger, roots: Sequence[Root]) -> None:
        self.ledger, self.roots = ledger, roots

    @property
    def prefix(self) -> str:
        """How the ids of its Items start."""
        return f"{self.name}/"

    def identify(self, known: str, marked: str) -> None:
        """Sets `name` once the roots have passed. The ledger calls them `known`, and the markers `marked`."""

    def may_nest(self, inner: Root, outer: Root) -> bool:
        """Whether one root may lie in another that is exclusive."""
        return False

    def lacks_content(self, root: Root) -> bool:
        """Whether the ledger says that a root with no marker yet should hold more than it does."""
        return False

    def is_new_to_the_ledger(self) -> bool:
        """Whether roots with no markers yet hold work that this ledger has never heard of."""
        return False

    def may_start_elsewhere(self) -> bool:
        """Whether a whole new set of roots is taken for a separate set-up, when this name already has one."""
        return True

    def log_entries(self, transaction: Transaction) -> Iterable[LogEntry]:
        """All that its decision log must hold besides events."""
        return ()

    def prepare(self, root: Root, was_at: str | None, is_whole: bool) -> None:
        """Readies a root that is adopted or has moved. One that `is_whole` has all that was at `was_at`."""
