"""The builder's libraries as the desk finds them, and the packages that they refused."""

from collections.abc import Iterator
from typing import NamedTuple

import sqlalchemy as sa

from flows.desk.desk import Desk
from tasks.builder import intake, names
from tasks.builder.catalogue import ITEM_TYPE, PIPELINE, Catalogue
from tasks.builder.catalogue.schema import libraries
from tasks.builder.catalogue.volume import Volume
from tasks.builder.dismissing import awaiting_staff
from tasks.builder.files.inventory import read_inventory
from tasks.builder.identifiers import parse_key
from tasks.builder.library import Library, find_library
from tasks.builder.settings import BuilderSettings
from tasks.common.findings import Finding
from tasks.common.storage import Location
from tasks.items.ledger import setups
from tasks.items.model import Item


class Known(NamedTuple):
    """`root` is what --library would be, and None for the library of the settings."""

    name: str
    root: str | None
    library: Library


def known_libraries(desk: Desk) -> dict[str, Known]:
    """That of the settings, and those that a command was pointed at and that are still there."""
    roots = [None] if BuilderSettings.of(desk.settings).is_set_up else []
    roots += [setup["library"] for setup in setups.recall(desk.database, PIPELINE).values()]
    with desk.database.reading() as transaction:
        names: dict[str, str] = dict(transaction.tuples(sa.select(libraries.c.id, libraries.c.name)))
    found: dict[str, Known] = {}
    for root in roots:
        library = find_library(BuilderSettings.of(desk.settings), root, desk.locate)
        if (identity := library.identity()) and (name := names.get(identity[0])):
            found.setdefault(name, Known(name, root, library))
    return found


class Refused(NamedTuple):
    library: str
    folder: Location

    @property
    def findings(self) -> list[Finding]:
        return intake.read_refusal(self.folder).findings


def refused_packages(desk: Desk) -> Iterator[Refused]:
    for name, _, library in known_libraries(desk).values():
        for failures in dict.fromkeys(folder.failures for folder in library.folders):
            yield from (Refused(name, failures / package) for package in awaiting_staff(failures))


def volume_of(desk: Desk, item: Item) -> tuple[Known, Volume] | None:
    """The library and catalogue entry of an Item, if it has them."""
    name, _, identifier = item.id.partition("/")
    if ITEM_TYPE not in item.types or (key := parse_key(identifier)) is None:
        return None
    known = known_libraries(desk).get(name)
    volume = Catalogue(desk.ledger, known.library, known.name).find(key) if known else None
    return (known, volume) if known and volume else None


def resource_files(desk: Desk, item: Item) -> Iterator[Location]:
    """The files that the last load of a library's item left in its resource folder."""
    if found := volume_of(desk, item):
        folder = found[0].library.folder_of(found[1].key)
        listed = read_inventory(folder / names.INVENTORY).files
        yield from (folder / name for name in (found[1].key.mets_name, *listed))
