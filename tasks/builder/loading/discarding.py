"""Removes a loaded package from processing, once the library is proven to have each of its files."""

from collections.abc import Mapping, Sequence
from functools import cache, partial
from typing import NamedTuple

from tasks.builder import names
from tasks.builder.files.resource_folder import ResourceFolder
from tasks.builder.identifiers import Key
from tasks.builder.intake.checksums.stated import EXCERPT
from tasks.builder.intake.package import delivered_files
from tasks.builder.intake.processing import ClaimedPackage
from tasks.builder.library import Library
from tasks.builder.loading import archive
from tasks.common.storage import Entry, Location
from tasks.common.storage.deleting import CopyDiffersError, Deletion, delete_files
from tasks.common.storage.staging import Staging
from tasks.common.storage.transfer import keep_copy


class LoadedPackage(NamedTuple):
    """A package, and the `deposits` that its load made. `md5s` are of its files as that load read them."""

    library: Library
    package: ClaimedPackage
    key: Key
    deposits: Sequence[str]
    md5s: Mapping[Location, str]
    is_a_repeat: bool = False
    """Whether it changed nothing, so that the files which we added to it are of no use."""


def plan_discarding(loaded: LoadedPackage) -> list[tuple[Deletion, str]] | None:
    """Return the deletion of each file of a loaded package, with its MD5, once the library has a copy of it.

    None if it has a file that the load did not read: the next poll then takes it.
    """
    library, package = loaded.library, loaded.package
    live, deletions = ResourceFolder(library.folder_of(loaded.key)), []
    held, records = _held(loaded, live), cache(partial(_records_of_size, live))
    for name, file in delivered_files(package.location, package.name).items():
        md5 = loaded.md5s.get(file.location) or file.location.md5()
        is_spare = loaded.is_a_repeat and name in (names.DELIVERED_ROW, EXCERPT)
        if is_spare or names.matches(library.settings.omit_from_archive, name):
            deletions.append((Deletion(file.location, is_unwanted=True), md5))
        elif copy := held.get(md5) or records(file.size).get(md5):
            deletions.append((Deletion(file.location, [copy]), md5))
        elif file.location in loaded.md5s:
            deletions.append((Deletion(file.location, [_keep(live, name, file)]), md5))
        else:
            return None
    return deletions


def discard(loaded: LoadedPackage, deletions: Sequence[Deletion]) -> None:
    """Delete a loaded package. What a kill leaves of it is never taken for a package."""
    package = loaded.package
    try:
        delete_files(deletions, lambda: Staging(package.folder.processing).withdraw(package.folder_name, []))
    except CopyDiffersError:
        # If it is the copy that is at fault, the next poll makes another.
        if loaded.md5s and all(file.md5() == md5 for file, md5 in loaded.md5s.items()):
            raise


def _held(loaded: LoadedPackage, live: ResourceFolder) -> dict[str, Location]:
    """The item's files by MD5: in the archive if they are there, or else in its resource folder."""
    held = {
        facts.md5: live.folder / name for name, facts in live.inventory.files.items() if name in live.entries
    }
    if root := loaded.library.archive:
        for name in loaded.deposits:
            held |= {md5: root / name / path for path, md5 in archive.md5s_in(root / name).items()}
    return held


def _records_of_size(live: ResourceFolder, size: int) -> dict[str, Location]:
    """The item's records of one size, by MD5. A thousand sidecars may have that size."""
    alike = (one for name, one in live.entries.items() if one.size == size and names.is_record(name))
    return {one.location.md5(): one.location for one in alike}


def _keep(live: ResourceFolder, name: str, file: Entry) -> Location:
    """Keep a copy of a file that the load changed or passed over, and that no archive takes."""
    place = live.folder / f"{names.REPLACED}/{name}"
    return keep_copy(file.location, place.parent, place.name)
