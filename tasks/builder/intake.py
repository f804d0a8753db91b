"""A package's way through processing: in from inbound, and out to failures or, once loaded, to nowhere."""

import io
import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from itertools import accumulate
from typing import NamedTuple

from tasks.builder import findings, names
from tasks.builder.checksums.batches import Batch, may_state_checksums
from tasks.builder.checksums.model import EXCERPT
from tasks.builder.identifiers import Key, key_in_path, parse_key
from tasks.builder.inbound import Delivery, Readiness, find_deliveries, remove_empty_folders
from tasks.builder.library import FORMAT, InboundFolder
from tasks.builder.moving import Mover
from tasks.builder.reports import is_report
from tasks.builder.settings import BuilderSettings
from tasks.builder.web.rendering import render
from tasks.common.errors import Fault
from tasks.common.findings import Finding
from tasks.common.storage import Entry, Location
from tasks.common.storage.base import OUR_FOLDERS
from tasks.common.storage.markers import walk_source
from tasks.common.storage.staging import Staging
from tasks.common.storage.transfer import DUPLICATE
from tasks.common.text import printable, to_json
from tasks.items.shown import shown_digest

_LARGEST_REFUSAL = 16 << 20
_NUMBERED = re.compile(f"(.*?)(?:{DUPLICATE}([0-9]{{1,9}}))?", re.DOTALL)


def _parts(folder_name: str) -> tuple[str, int]:
    """The name that it was delivered under, and how many of that name came before it."""
    found = _NUMBERED.fullmatch(folder_name)
    return (found[1], int(found[2] or 0)) if found else (folder_name, 0)


def delivered_name(folder_name: str) -> str:
    return _parts(folder_name)[0]


@dataclass(frozen=True, slots=True)
class Claimed:
    """A package in processing."""

    folder: InboundFolder
    folder_name: str

    def __str__(self) -> str:
        return self.folder_name

    @property
    def name(self) -> str:
        return delivered_name(self.folder_name)

    @property
    def location(self) -> Location:
        return self.folder.processing / self.folder_name


def packages_in(root: Location) -> list[str]:
    """Those of one name are in the order in which they came."""
    found = (name for name in root.folders() if name not in OUR_FOLDERS and (root / name).is_folder())
    return sorted(found, key=_parts)


def in_processing(folder: InboundFolder) -> Iterator[Claimed]:
    for name in packages_in(folder.processing):
        (folder.processing / name).prune()
        if (folder.processing / name).is_folder():
            yield Claimed(folder, name)


def _free_name(name: str, taken: Sequence[str]) -> str:
    numbers = [number for own, number in map(_parts, taken) if own.upper() == name.upper()]
    return f"{name}{DUPLICATE}{max(numbers) + 1}" if numbers else name


@dataclass(frozen=True, slots=True)
class Survey:
    """`closed` has the folders that could not be listed. A package with one in it is in neither list."""

    ready: list[Delivery]
    waiting: list[Delivery]
    strays: list[Finding]
    closed: dict[Location, Fault]


def survey(folder: InboundFolder, settle_seconds: float, settings: BuilderSettings) -> Survey:
    closed: dict[str, PermissionError] = {}
    files = walk_source(folder.inbound, on_closed=closed.__setitem__)
    deliveries, strays = find_deliveries(files)
    batch = Batch(files, strays if deliveries and folder.rules.perform_checksum else [])
    unseen = {above for path in closed for above in accumulate(path.split("/"), "{}/{}".format)}
    readiness = Readiness(folder, settle_seconds, settings.update_settle_seconds)
    ready, waiting = list[Delivery](), list[Delivery]()
    # An update must not overtake the package that it updates.
    blocked = {str(key) for path in unseen if (key := key_in_path(path.split("/")))}
    doubts = list[Finding]()
    for delivery in (one for one in deliveries if one.path not in unseen):
        is_ready = delivery.name not in blocked and readiness.is_ready(delivery)
        if is_ready and (of_its_batch := batch.above(delivery.path)):
            # The fault is not in the package, so a retry from failures would pass over it.
            doubts += [replace(one, subject=str(folder.inbound / one.subject)) for one in of_its_batch]
            blocked.add(delivery.name)
        elif is_ready and not delivery.is_being_written:
            ready.append(replace(delivery, excerpt=batch.excerpt(delivery.path)))
        else:
            waiting.append(delivery)
            blocked.add(delivery.name)
    readiness.remember(deliveries)
    remove_empty_folders(folder.inbound, settle_seconds)
    faults = {folder.inbound / path: Fault.of(error) for path, error in closed.items()}
    return Survey(ready, waiting, [*dict.fromkeys(doubts), *map(_stray, strays)], faults)


def _stray(file: Entry) -> Finding:
    found = findings.STRAY_FILE.about(file.location)
    if not may_state_checksums(file):
        return found
    message = "It is in no package. Those below it are checked against it until it is removed."
    return replace(found, message=message, remedy="Remove it once the packages of its batch have been taken.")


def claim(folder: InboundFolder, delivery: Delivery, mover: Mover, taken: list[str]) -> None:
    """`taken` has the names in processing, and gains this one."""
    taken.append(_free_name(delivery.name, taken))
    target = folder.processing / taken[-1]
    if delivery.excerpt:
        (folder.inbound / f"{delivery.path}/{EXCERPT}").write_bytes(delivery.excerpt)
    if delivery.path:
        mover.move_folder(folder.inbound / delivery.path, target)
    else:
        mover.move_files(folder.inbound, delivery.files, target)


def tidy(folder: InboundFolder, claimed: Sequence[Delivery], settle_seconds: float) -> None:
    """The folders above a claimed package are young now, so unless nothing need settle they go later."""
    if claimed and not settle_seconds:
        remove_empty_folders(folder.inbound, 0)


def reject(
    package: Claimed, key: Key | None, found: Sequence[Finding], mover: Mover, settings: BuilderSettings
) -> Location:
    """Moves it whole to failures, with a report for people and the same as data."""
    failures = package.folder.failures
    target = failures / _free_name(package.name, packages_in(failures))
    shown = [replace(one, subject=printable(one.subject)) for one in found]
    page = render(
        "report.html", settings, name=printable(target.name), findings=shown, faults=findings.faults(shown)
    )
    data = _as_data(Refusal(key, shown))
    for ending, content in ((names.FAILURE_REPORT, page), (names.FAILURE_DATA, data)):
        path = f"{package.folder_name}/{package.name}{ending}"
        Staging(package.folder.processing).put(path, io.BytesIO(content))
    mover.move_folder(package.location, target)
    return target


class Refusal(NamedTuple):
    """Why a package is in failures. `dismissed` says why it no longer awaits staff."""

    key: Key | None
    findings: list[Finding]
    dismissed: str = ""


def _as_data(refusal: Refusal) -> bytes:
    key, found, dismissed = refusal
    data = {"format": FORMAT, "item": key and str(key), "findings": [*map(asdict, found)]}
    return to_json(data | {"dismissed": dismissed} if dismissed else data)


def write_refusal(folder: Location, refusal: Refusal) -> None:
    """Replaces the data of a package in failures."""
    (folder / f"{delivered_name(folder.name)}{names.FAILURE_DATA}").write_bytes(_as_data(refusal))


def read_refusal(folder: Location) -> Refusal:
    """Of a package in failures. Whoever mends it there may have deleted or spoilt the file."""
    name = delivered_name(folder.name)
    file = (folder / f"{name}{names.FAILURE_DATA}").stat()
    is_renamed = file is None
    with suppress(OSError, ValueError, TypeError, KeyError, AttributeError, RecursionError):
        file = file or next(
            filter(is_report, folder.walk(lambda one: one.endswith(names.FAILURE_DATA))), None
        )
        if file and file.size < _LARGEST_REFUSAL:
            data = json.loads(file.location.read_bytes())
            found = [Finding(**one) for one in data["findings"]]
            if is_renamed:
                return Refusal(parse_key(name), found)
            return Refusal(parse_key(data["item"] or ""), found, str(data.get("dismissed", "")))
    return Refusal(parse_key(name), [])


def refusal_digest(folder: Location, found: Sequence[Finding]) -> str:
    """The digest of a package in failures, with the findings that it was refused for."""
    return shown_digest(folder, [(one.code, one.subject, one.message) for one in found])


def report_name(name: str) -> str:
    return name + names.FAILURE_REPORT


def retry(folder: InboundFolder, folder_name: str, mover: Mover) -> None:
    name = delivered_name(folder_name)
    target = folder.processing / _free_name(name, packages_in(folder.processing))
    mover.move_folder(folder.failures / folder_name, target)
    for ending in names.FAILURE_FILES:
        (target / f"{name}{ending}").delete()
    for report in filter(is_report, target.walk()):
        report.location.delete()
