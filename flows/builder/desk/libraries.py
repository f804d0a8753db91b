"""The builder's libraries as the desk finds them, and the packages that they refused."""

from collections.abc import Iterator
from typing import NamedTuple

from flows.desk.desk import Desk
from tasks.builder import names
from tasks.builder.catalogue import ITEM_TYPE, PIPELINE, Catalogue
from tasks.builder.catalogue.queries import library_names
from tasks.builder.catalogue.volume import Volume
from tasks.builder.files.inventory import read_inventory
from tasks.builder.gate.item_view import LibraryItem, view_of
from tasks.builder.identifiers import parse_key
from tasks.builder.intake import refusals
from tasks.builder.intake.dismissing import awaiting_staff
from tasks.builder.intake.sheets.progress import LeftBehind, ProgressFile
from tasks.builder.library import Library, find_library
from tasks.builder.settings import BuilderSettings
from tasks.common.findings import Finding
from tasks.common.storage import Location
from tasks.common.text import printable
from tasks.items.ledger import setups
from tasks.items.model import Item


class KnownLibrary(NamedTuple):
    """A library that the desk can reach.

    `root` is what --library would be, and None for the library of the settings.
    """

    name: str
    root: str | None
    library: Library


def known_libraries(desk: Desk) -> dict[str, KnownLibrary]:
    """Return by name the library of the settings, and those given to a command that are still there."""
    roots = [None] if BuilderSettings.of(desk.settings).is_set_up else []
    roots += [setup["library"] for setup in setups.recall(desk.database, PIPELINE).values()]
    known_names = library_names(desk.database)
    found: dict[str, KnownLibrary] = {}
    for root in roots:
        library = find_library(BuilderSettings.of(desk.settings), root, desk.locate)
        if (identity := library.identity()) and (name := known_names.get(identity[0])):
            found.setdefault(name, KnownLibrary(name, root, library))
    return found


class RefusedPackage(NamedTuple):
    """A package in the failures folder of the library with this name."""

    library: str
    folder: Location

    @property
    def findings(self) -> list[Finding]:
        return refusals.read_refusal(self.folder).findings


def refused_packages(desk: Desk) -> Iterator[RefusedPackage]:
    """Yield the refused packages of every library that await staff."""
    for name, _, library in known_libraries(desk).values():
        for failures in dict.fromkeys(folder.failures for folder in library.folders):
            yield from (RefusedPackage(name, failures / package) for package in awaiting_staff(failures))


def sheets_left(desk: Desk) -> Iterator[tuple[str, LeftBehind]]:
    """Yield the place of each sheet that waits in an inbound folder for a person, and why it does."""
    for known in known_libraries(desk).values():
        for folder in known.library.folders:
            yield from ((printable(str(sheet)), left) for sheet, left in ProgressFile(folder).left_behind())


def volume_of(desk: Desk, item: Item) -> tuple[KnownLibrary, Volume] | None:
    """Return the library and catalogue entry of an Item, if it has them."""
    name, _, identifier = item.id.partition("/")
    if ITEM_TYPE not in item.types or (key := parse_key(identifier)) is None:
        return None
    known = known_libraries(desk).get(name)
    volume = Catalogue(desk.ledger, known.library, known.name).find(key) if known else None
    return (known, volume) if known and volume else None


def resource_files(desk: Desk, item: Item) -> Iterator[Location]:
    """Yield the files that the last load of a library's item left in its resource folder."""
    if found := volume_of(desk, item):
        folder = found[0].library.folder_of(found[1].key)
        listed = read_inventory(folder / names.INVENTORY).files
        yield from (folder / name for name in (found[1].key.mets_name, *listed))


def library_item(desk: Desk, item: Item) -> LibraryItem | None:
    """Return the view of an Item, if a library's catalogue has it."""
    if (found := volume_of(desk, item)) is None:
        return None
    known, volume = found
    return view_of(known.library, volume, item.held)


def refusals_of(desk: Desk, item: Item) -> list[str]:
    """Return a sentence for each package of this Item that lies in failures."""
    library, _, identifier = item.id.partition("/")
    folders = (one.folder for one in refused_packages(desk) if one.library == library)
    alike = (folder for folder in folders if identifier.partition("_")[0] in folder.name.upper())
    return [
        f"Its package {folder.name} was refused. Mend and retry it, or dismiss it, under Builder."
        for folder in alike
        if str(refusals.read_refusal(folder).key) == identifier
    ]
