"""Finds the collections, libraries and places of exports that an installation has."""

from collections.abc import Collection, Iterator, Mapping

from flows.runtime.run import Run
from tasks.builder.catalogue import PIPELINE as BUILDER
from tasks.builder.folders import LibraryFolders
from tasks.builder.library import find_library
from tasks.common.settings import Settings
from tasks.common.storage import Location
from tasks.exports import folders as exports
from tasks.exports.releases import EXPORT
from tasks.items.folders import rows
from tasks.items.folders.checking import Locate
from tasks.items.folders.owner import Owner, Use
from tasks.items.ledger import Ledger, setups
from tasks.items.ledger.schema import folders
from tasks.newspapers import folders as newspapers


def named_owners(run: Run, flags: Mapping[str, str]) -> Iterator[Owner]:
    """Those that flags name, by role. A collection's other folders come from the settings."""
    if flagged := tuple(role for role in newspapers.ROLES if role in flags):
        yield _collection(run, {role: run.locate(flags[role]) for role in flagged}, flagged)
    if root := flags.get("library"):
        yield LibraryFolders(run.ledger, find_library(run.settings.builder, root, run.locate), flag=root)
    if out := flags.get("out"):
        yield exports.ExportFolder(run.ledger, exports.folder_of(run.locate(out), out))


def set_owners(run: Run) -> Iterator[Owner]:
    """Those of the settings."""
    settings = run.settings
    if any(getattr(settings.newspapers, role) for role in newspapers.ROLES if role != "ftp"):
        yield _collection(run, {})
    if settings.builder.library or settings.builder.resources:
        yield LibraryFolders(run.ledger, find_library(settings.builder, None, run.locate))
    places = (
        exports.folder_of(run.locate(one.out), one.out, len(set(one.products)) > 1)
        for one in settings.exports.datasets.values()
    )
    yield from (exports.ExportFolder(run.ledger, place) for place in dict.fromkeys(places))


def remembered_owners(run: Run, but_for: set[str]) -> Iterator[Owner]:
    """Those that the ledger knows, less the sets with these ids."""
    database = run.ledger.database
    with database.reading() as transaction:
        sets, current = rows.read_sets(transaction), rows.read_folders(transaction, folders.c.is_current)
    libraries = setups.recall(database, BUILDER)
    for known in (one for one in sets.values() if one.id not in but_for):
        places = {row.role: run.locate(row.place) for row in current if row.folder_set == known.id}
        if not places:
            continue
        if known.pipeline == newspapers.PIPELINE:
            uses = dict.fromkeys(places, Use.KEEP)
            flagged = tuple(role for role in places if role != "records")
            yield newspapers.Collection(run.ledger, known.name, places, uses, flagged)
        elif known.pipeline == exports.PIPELINE:
            yield exports.ExportFolder(run.ledger, places[exports.ROLE])
        elif known.name in libraries:
            root = libraries[known.name]["library"]
            yield LibraryFolders(run.ledger, find_library(run.settings.builder, root, run.locate), flag=root)


def owners_of(ledger: Ledger, locate: Locate, settings: Settings, ids: Collection[str]) -> Iterator[Owner]:
    """Those of these Items, in the folders that were last used for them."""
    names = {item.partition("/")[0] for item in ids}
    for name, setup in setups.recall(ledger.database, newspapers.PIPELINE).items():
        if name in names:
            places = {role: locate(setup[role]) for role in ("ready", "review", "records") if setup.get(role)}
            yield newspapers.Collection(ledger, name, places, dict.fromkeys(places, Use.KEEP))
    for name, setup in setups.recall(ledger.database, BUILDER).items():
        if name in names:
            library = find_library(settings.builder, setup["library"], locate)
            yield LibraryFolders(ledger, library, ("resources", "web"), setup["library"])
    for item in ledger.items(ids).values():
        if stored := item.files.get(EXPORT):
            yield exports.ExportFolder(ledger, locate(stored.folder))


def _collection(run: Run, named: Mapping[str, Location], flagged: tuple[str, ...] = ()) -> Owner:
    settings = run.settings.newspapers
    places = {role: run.locate(text) for role in newspapers.ROLES if (text := getattr(settings, role))}
    places |= named
    uses = {role: Use.TAKE if role == "ftp" else Use.KEEP for role in places}
    return newspapers.Collection(run.ledger, settings.collection, places, uses, flagged)
