"""Takes the packages that are ready into processing, and says in which order they are loaded."""

import time
from collections.abc import Container, Iterable
from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate

from tasks.builder import findings
from tasks.builder.identifiers import key_in_path
from tasks.builder.intake.checksums.batches import BatchChecksums, may_state_checksums
from tasks.builder.intake.checksums.stated import EXCERPT
from tasks.builder.intake.inbound import Delivery, Readiness, find_deliveries, remove_empty_folders
from tasks.builder.intake.moving import Mover
from tasks.builder.intake.processing import ClaimedPackage, free_name, in_processing, packages_in
from tasks.builder.intake.sheets.batches import Batch, checksum_files, find_batches, held_back
from tasks.builder.intake.sheets.taking import BatchTaker
from tasks.builder.library import InboundFolder
from tasks.builder.settings import BuilderSettings
from tasks.common.errors import Fault
from tasks.common.findings import Finding
from tasks.common.processes.batches import attempt
from tasks.common.storage import Entry, Location
from tasks.common.storage.base import DELIVERING
from tasks.common.storage.markers import walk_source


@dataclass(frozen=True, slots=True)
class Claims:
    """What a poll did in one inbound folder.

    `arriving` counts the packages that may still be growing, and `deferred` those past the poll's limit.
    `half_moved` has the folders whose move could not be finished.
    """

    in_processing: list[ClaimedPackage]
    arriving: int
    deferred: int
    strays: list[Finding]
    faults: list[tuple[object, Fault]]
    half_moved: dict[str, Fault]


def claim_ready(
    folder: InboundFolder,
    mover: Mover,
    settings: BuilderSettings,
    *,
    settle_seconds: float,
    room: int | None,
    half_moved: dict[str, Fault],
    taker: BatchTaker,
) -> Claims:
    """Move a folder's ready packages and rows to processing, until that holds `room` of them."""
    readiness = Readiness(folder, settle_seconds, settings.update_settle_seconds)
    found, taken = list_inbound(folder, readiness, settle_seconds), packages_in(folder.processing)
    ready = found.ready if room is None else found.ready[: max(0, room - len(taken))]
    faults: list[tuple[object, Fault]] = []
    left = {delivery.fingerprint for delivery in found.every}
    for delivery in ready:
        if delivery.path and str(folder.inbound / delivery.path) in half_moved:
            continue
        result, _ = attempt(partial(_claim, folder, mover=mover, taken=taken), delivery)
        if isinstance(result, Fault):
            faults.append((delivery.name, result))
            half_moved = mover.recover()
        else:
            left.discard(delivery.fingerprint)
    left |= {batch.delivery.fingerprint for batch in found.batches}
    taker.begin(folder, found.batches)
    for batch in found.ready_batches:
        take = partial(taker.take, folder, room=room, half_moved=half_moved)
        if isinstance(result := attempt(take, batch)[0], Fault):
            faults.append((batch.name, result))
    for batch in found.paused_batches:
        if isinstance(result := attempt(partial(taker.close_early, folder), batch)[0], Fault):
            faults.append((batch.name, result))
    if found.ready_batches:
        half_moved = mover.recover()
    readiness.remember(left)
    # The folders above a claimed package are young now, so unless nothing need settle they go later.
    if (ready or found.ready_batches) and not settle_seconds:
        remove_empty_folders(folder.inbound, 0)
    faults += found.closed.items()
    deferred = len(found.ready) - len(ready)
    return Claims(list(in_processing(folder)), len(found.waiting), deferred, found.strays, faults, half_moved)


def next_batch(
    packages: Iterable[ClaimedPackage], blocked: Container[str], size: int
) -> tuple[list[ClaimedPackage], list[ClaimedPackage]]:
    """Return the packages to load together, and those to load later. No two of a batch are for one item.

    A package for a `blocked` item is in neither list, since it may not overtake an earlier one.
    """
    batch, later = dict[str, ClaimedPackage](), []
    for package in packages:
        if package.item in blocked:
            continue
        if package.item in batch or len(batch) == size:
            later.append(package)
        else:
            batch[package.item] = package
    return list(batch.values()), later


@dataclass(frozen=True, slots=True)
class InboundListing:
    """`every` package in an inbound folder, those that are `ready`, and those still `waiting`.

    `closed` has the folders that could not be listed. A package with one in it is in neither list.
    `batches` are the folders that have a metadata sheet. One that is still arriving is among the `waiting`,
    and among the `paused_batches` too once it has been unchanged for a moment.
    """

    every: list[Delivery]
    ready: list[Delivery]
    waiting: list[Delivery]
    strays: list[Finding]
    closed: dict[Location, Fault]
    batches: list[Batch]
    ready_batches: list[Batch]
    paused_batches: list[Batch]


def list_inbound(folder: InboundFolder, readiness: Readiness, settle_seconds: float) -> InboundListing:
    """List an inbound folder, and sort its packages into those that may be taken and those that must wait."""
    closed: dict[str, PermissionError] = {}
    files = _delivered(walk_source(folder.inbound, on_closed=closed.__setitem__))
    deliveries, strays = find_deliveries(files)
    batches, strays = find_batches(files, deliveries, list(closed))
    above = checksum_files(batches, strays) if deliveries and folder.rules.perform_checksum else []
    batch = BatchChecksums(files, above)
    unseen = {above for path in closed for above in accumulate(path.split("/"), "{}/{}".format)}
    ready, waiting = list[Delivery](), list[Delivery]()
    # An update must not overtake the package that it updates.
    blocked = {str(key) for path in unseen if (key := key_in_path(path.split("/")))}
    doubts, held, growing = list[Finding](), held_back(batches), _growing(files, settle_seconds)
    for delivery in (one for one in deliveries if one.path not in unseen and one.path not in held):
        # Its sheet may be the last file of the batch to come.
        may_await_a_sheet = not delivery.is_described and delivery.path.partition("/")[0] in growing
        is_ready = delivery.name not in blocked and not may_await_a_sheet and readiness.is_ready(delivery)
        if is_ready and (of_its_batch := batch.above(delivery.path)):
            # The fault is not in the package, so a retry from failures would pass over it.
            doubts += [replace(one, subject=str(folder.inbound / one.subject)) for one in of_its_batch]
            blocked.add(delivery.name)
        elif is_ready and not delivery.is_being_written:
            ready.append(replace(delivery, excerpt=batch.excerpt(delivery.path)))
        else:
            waiting.append(delivery)
            blocked.add(delivery.name)
    ready_batches, paused_batches = list[Batch](), list[Batch]()
    for one in (one for one in batches if one.path not in held):
        if readiness.is_ready(one.delivery) and not one.delivery.is_being_written:
            ready_batches.append(one)
        else:
            waiting.append(one.delivery)
            if readiness.has_paused(one.delivery):
                paused_batches.append(one)
    remove_empty_folders(folder.inbound, settle_seconds)
    faults = {folder.inbound / path: Fault.of(error) for path, error in closed.items()}
    return InboundListing(
        deliveries,
        ready,
        waiting,
        [*dict.fromkeys(doubts), *map(stray_finding, strays)],
        faults,
        batches,
        ready_batches,
        paused_batches,
    )


def _delivered(files: list[Entry]) -> list[Entry]:
    """The files, less the folders that another pipeline has yet to finish."""
    unfinished = {file.relative.partition("/")[0] for file in files if file.name == DELIVERING}
    return [file for file in files if file.relative.partition("/")[0] not in unfinished]


def _growing(files: Iterable[Entry], settle_seconds: float) -> set[str]:
    """The folders at the top of an inbound one in which a file has changed lately."""
    since = (time.time() - settle_seconds) * 1e9
    return {file.relative.partition("/")[0] for file in files if settle_seconds and file.changed > since}


def stray_finding(file: Entry) -> Finding:
    """Return the warning about a file that is in an inbound folder, and in no package."""
    found = findings.STRAY_FILE.about(file.location)
    if not may_state_checksums(file):
        return found
    message = "It is in no package. Those below it are checked against it until it is removed."
    return replace(found, message=message, remedy="Remove it once the packages of its batch have been taken.")


def _claim(folder: InboundFolder, delivery: Delivery, mover: Mover, taken: list[str]) -> None:
    """`taken` has the names in processing, and gains this one."""
    taken.append(free_name(delivery.name, taken))
    target = folder.processing / taken[-1]
    if delivery.excerpt:
        (folder.inbound / f"{delivery.path}/{EXCERPT}").write_bytes(delivery.excerpt)
    if delivery.path:
        mover.move_folder(folder.inbound / delivery.path, target)
    else:
        mover.move_files(folder.inbound, delivery.files, target)
