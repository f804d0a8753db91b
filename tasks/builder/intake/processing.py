"""The packages in a processing or failures folder, and the names that they have there."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from tasks.builder.identifiers import FIRST_VID, Key, parse_key
from tasks.builder.library import InboundFolder
from tasks.common.findings import Finding
from tasks.common.storage import LocalLocation, Location
from tasks.common.storage.base import OUR_FOLDERS
from tasks.common.storage.transfer import DUPLICATE

_NUMBERED = re.compile(f"(.*?)(?:{DUPLICATE}([0-9]{{1,9}}))?", re.DOTALL)


def _parts(folder_name: str) -> tuple[str, int]:
    """The name that it was delivered under, and how many of that name came before it."""
    found = _NUMBERED.fullmatch(folder_name)
    return (found[1], int(found[2] or 0)) if found else (folder_name, 0)


def delivered_name(folder_name: str) -> str:
    """Return the name that a package came under, without the number that a repeat is given."""
    return _parts(folder_name)[0]


@dataclass(frozen=True, slots=True)
class ClaimedPackage:
    """A package in processing. An export with no BibID is assigned a `key`, or else `faults`."""

    folder: InboundFolder
    folder_name: str
    key: Key | None = None
    faults: tuple[Finding, ...] = ()

    def __str__(self) -> str:
        return self.folder_name

    @property
    def name(self) -> str:
        """The name under which it was delivered."""
        return delivered_name(self.folder_name)

    @property
    def item(self) -> str:
        """The item that it was assigned or that its name says it is for, or else that name."""
        return str(self.key or parse_key(self.name) or parse_key(f"{self.name}_{FIRST_VID}") or self.name)

    @property
    def location(self) -> Location:
        """Its folder in `processing`."""
        return self.folder.processing / self.folder_name


def packages_in(root: Location) -> list[str]:
    """Return the packages' folders in a root. Those of one name are in the order in which they came."""
    return sorted((name for name in root.folders_in_use() if name not in OUR_FOLDERS), key=_parts)


def in_processing(folder: InboundFolder) -> Iterator[ClaimedPackage]:
    """Yield the packages in a processing folder, and remove those that are empty."""
    for name in packages_in(folder.processing):
        (place := folder.processing / name).prune()
        if not isinstance(place, LocalLocation) or place.is_folder():
            yield ClaimedPackage(folder, name)


def free_name(name: str, taken: Sequence[str]) -> str:
    """Return a folder name for a package, numbered after those of the same name that are `taken`."""
    numbers = [number for own, number in map(_parts, taken) if own.upper() == name.upper()]
    return f"{name}{DUPLICATE}{max(numbers) + 1}" if numbers else name
