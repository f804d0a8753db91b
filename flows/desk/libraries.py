"""The builder's libraries as the desk finds them, and the packages that they refused."""

from collections.abc import Iterator
from typing import NamedTuple

import sqlalchemy as sa

from flows.builder.hooks import is_set_up
from flows.desk.desk import Desk
from tasks.builder import intake
from tasks.builder.catalogue import ITEM_TYPE, PIPELINE
from tasks.builder.dismissing import awaiting_staff
from tasks.builder.identifiers import parse_key
from tasks.builder.library import Library, find_library
from tasks.builder.staff import flag_digest
from tasks.common.findings import Finding
from tasks.common.storage import Location
from tasks.items.ledger import setups
from tasks.items.ledger.schema import libraries, volumes
from tasks.items.model import Item


class Known(NamedTuple):
    """`root` is what --library would be, and None for the library of the settings."""

    name: str
    root: str | None
    library: Library


def known_libraries(desk: Desk) -> dict[str, Known]:
    """That of the settings, and those that a command was pointed at and that are still there."""
    roots = [None] * is_set_up(desk.settings.builder)
    roots += [setup["library"] for setup in setups.recall(desk.database, PIPELINE).values()]
    with desk.database.reading() as transaction:
        names: dict[str, str] = dict(transaction.tuples(sa.select(libraries.c.id, libraries.c.name)))
    found: dict[str, Known] = {}
    for root in roots:
        library = find_library(desk.settings.builder, root, desk.locate)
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


class Flag(NamedTuple):
    """The text in which a Social Security number may stand, and the digest of the flag on its Item."""

    text: Location
    digest: str


def flag_of(desk: Desk, item: Item) -> Flag | None:
    """The Item's flag, while it has one."""
    name, _, volume = item.id.partition("/")
    if ITEM_TYPE not in item.types or (key := parse_key(volume)) is None:
        return None
    query = sa.select(volumes.c.ssn_file, volumes.c.ssn_found).where(
        volumes.c.library == name, volumes.c.id == volume, ~volumes.c.deleted
    )
    with desk.database.reading() as transaction:
        file, found = transaction.execute(query).first() or ("", [])
    known = known_libraries(desk).get(name) if file else None
    return Flag(known.library.folder_of(key) / file, flag_digest(item.id, file, found)) if known else None
