"""Finds the replicas that the settings name, and tells a new one from one that is away or is another's."""

import itertools
import uuid
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import sqlalchemy as sa

from tasks.common.errors import BlockedError, Fault, StackroomError, UsageError
from tasks.common.storage import Location
from tasks.common.storage.local import TEMPORARY_SUFFIX
from tasks.common.text import printable
from tasks.items.ledger.database import Database, Transaction
from tasks.items.ledger.schema import copies, replicas
from tasks.items.preservation.purging import carry_out_purges, purged_items
from tasks.items.preservation.records.snapshots import ledger_id
from tasks.items.preservation.replicas.root import DECLARATION, Replica, ReplicaMarker, read_marker

RESTORE_ALL = (
    "Run `stackroom preservation restore --all`, which catches the ledger up and overwrites no file."
)
_APART = "Give each replica a folder of its own, away from the working folders."


class OtherLedgerError(UsageError):
    """A replica was written with another ledger than this one."""

    def __init__(self, root: Location) -> None:
        super().__init__(
            f"The replica {root} belongs to another ledger, or to one that was lost.",
            "If it was lost, run `stackroom preservation restore --all`. Otherwise check the settings.",
        )


@dataclass
class FoundReplicas:
    """The replicas of the settings: those at hand, those still to be made, and why each other is away."""

    at_hand: list[Replica] = field(default_factory=list)
    new: list[Location] = field(default_factory=list)
    away: dict[Location, Fault] = field(default_factory=dict)

    @property
    def ids(self) -> list[str]:
        """The ids of those at hand."""
        return [replica.id for replica in self.at_hand]


def known_places(transaction: Transaction) -> dict[str, str]:
    """Return the id of the replica that was last seen at each place."""
    return dict(transaction.tuples(sa.select(*replicas.c["place", "id"])))


def must_lie_apart(roots: Sequence[Location], working: Iterable[tuple[str, Location]]) -> None:
    """Refuse replicas that overlap one another, or a working folder, which may be served or emptied."""
    others = [*working]
    for root, other in itertools.permutations(roots, 2):
        if root.is_same_place(other) or root.path_within(other):
            raise UsageError(f"The replica {root} is, or lies in, the replica {other}.", _APART)
    for root, (role, place) in itertools.product(roots, others):
        if root.is_same_place(place) or root.path_within(place) or place.path_within(root):
            raise UsageError(f"The replica {root} overlaps the {role} folder {place}.", _APART)


def find_replicas(
    database: Database, roots: Sequence[Location], adopt: Collection[Location] = ()
) -> FoundReplicas:
    """Say how each replica stands. It writes nothing. An empty folder that is to be adopted counts as new."""
    with database.reading() as transaction:
        known, ledger = known_places(transaction), ledger_id(transaction)
    found = FoundReplicas()
    for root in roots:
        try:
            marker = read_marker(root) or _in_place_of_a_marker(
                root, known.get(printable(root), ""), ledger, root in adopt
            )
        except (StackroomError, OSError) as error:
            found.away[root] = Fault.of(error)
            continue
        if marker is None:
            found.new.append(root)
        elif marker.ledger != ledger:
            raise OtherLedgerError(root)
        elif twin := next((one for one in found.at_hand if one.id == marker.replica), None):
            raise UsageError(
                f"The replica {root} is a second mount or a copy of {twin}.",
                "Name one of them, and a new folder.",
            )
        else:
            found.at_hand.append(Replica(root, marker))
    # Read only now, since a purge is entered before it reaches a marker.
    with database.reading() as transaction:
        purged = purged_items(transaction).keys()
    for replica in [one for one in found.at_hand if not purged >= set(one.marker.purges)]:
        found.at_hand.remove(replica)
        found.away[replica.root] = Fault(f"{replica} has had a purge that the ledger lacks.", RESTORE_ALL)
    return found


def _in_place_of_a_marker(root: Location, known: str, ledger: str, is_adopted: bool) -> ReplicaMarker | None:
    """Return the marker that a known replica has lost, or None for a new replica."""
    if known and (root / DECLARATION).exists():
        # It may be an older copy, so every purge is carried out again.
        return ReplicaMarker(known, ledger)
    is_empty = root.is_empty() or not (
        root.folders() or root.walk(lambda name: not name.endswith(TEMPORARY_SUFFIX))
    )
    if known and not is_adopted:
        raise BlockedError(
            f"The replica {root} is {'empty or not there' if is_empty else 'not the one that was there'}.",
            f"Mount it. If it is gone for good, fill it anew: `stackroom preservation copy --adopt {root}`.",
        )
    if marker := read_marker(root):  # another run has just made it, and writes that first
        return marker
    if root.exists() or not is_empty:
        raise BlockedError(f"{root} is no replica, and is not empty.", "Give a new folder.")
    return None


def prepare_replicas(database: Database, found: FoundReplicas, check_all: bool = False) -> FoundReplicas:
    """Make the new replicas, and let every purge reach them all. One that meets a fault is away.

    With `check_all`, the files at the top of each are read, and written again if they are damaged.
    """
    ready = FoundReplicas(away=dict(found.away))
    with database.reading() as transaction:
        known, purged, ledger = known_places(transaction), purged_items(transaction), ledger_id(transaction)
    new = [Replica(root, ReplicaMarker(uuid.uuid4().hex, ledger, tuple(purged))) for root in found.new]
    for replica in [*found.at_hand, *new]:
        try:
            is_ready = known.get(printable(replica.root)) == replica.id and replica.has_its_own_files()
            if check_all or not is_ready or purged.keys() - set(replica.marker.purges):
                carry_out_purges(replica, purged)
                replica = _set_up(database, replica, purged, is_new=replica in new)
            ready.at_hand.append(replica)
        except (StackroomError, OSError) as error:
            ready.away[replica.root] = Fault.of(error)
    return ready


def _set_up(database: Database, replica: Replica, purged: Mapping[str, str], is_new: bool) -> Replica:
    """Write a replica's own files and enter it, one run at a time. These purges have reached it."""
    with database.writing() as transaction:
        transaction.lock("replicas")
        marker = read_marker(replica.root)
        if not (marker or is_new or (replica.root / DECLARATION).exists()):
            replica.must_be_there()
        # What was purged and has come back since is copied again.
        erased = [item for purge, item in purged.items() if purge not in replica.marker.purges]
        transaction.execute(
            copies.delete().where(copies.c.replica == replica.id, transaction.among(copies.c.item, erased))
        )
        marker = marker or replica.marker
        replica = Replica(replica.root, replace(marker, purges=tuple(sorted({*marker.purges, *purged}))))
        replica.write_own_files()
        if known_places(transaction).get(printable(replica.root)) != replica.id:
            enter_replica(transaction, replica)
    return replica


def enter_replica(transaction: Transaction, replica: Replica) -> None:
    """Note where a replica is. One that was there before, and is known nowhere else, goes off the record."""
    place = printable(replica.root)
    transaction.execute(replicas.delete().where((replicas.c.id == replica.id) | (replicas.c.place == place)))
    transaction.insert_rows(replicas, ["place", "id"], [(place, replica.id)])
    is_unknown = (copies.c.replica != "") & copies.c.replica.not_in(sa.select(replicas.c.id))
    transaction.execute(copies.delete().where(is_unknown))
