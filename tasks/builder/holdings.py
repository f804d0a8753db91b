"""What preservation keeps of a library: each item's deposits and resource folder, and the catalogue."""

from collections.abc import Collection
from dataclasses import dataclass

import sqlalchemy as sa

from tasks.builder import events, names
from tasks.builder.catalogue import ITEM_TYPE, Catalogue, aggregations
from tasks.builder.catalogue import schema as tables
from tasks.builder.catalogue.volume import ROW_LIMITS, Volume
from tasks.builder.files.inventory import read_inventory
from tasks.builder.identifiers import WHOLE_LIBRARY, Key, parse_key
from tasks.builder.library import Library
from tasks.builder.loading.archive import MD5S, SHA256S
from tasks.builder.mets.access import PRIVATE
from tasks.builder.settings import BuilderSettings
from tasks.common.storage import Entry, Location
from tasks.items.ledger import Ledger
from tasks.items.ledger.database import Transaction
from tasks.items.model import Item
from tasks.items.preservation.records.snapshots import enter_rows, read_rows
from tasks.items.preservation.working import damage
from tasks.items.preservation.working.holdings import Holdings, KeptFolder, Places, Recorded, Rows

# The web and Solr are made again from the rest, so their state is not kept.
_OUTPUTS_DUE = {"web_due": True, "solr_due": True, "done": False}
_OUTPUTS_UNMADE = {"web_settings": "", "solr_settings": "", "marc_due": 1}
_OF_AN_ITEM = (tables.volume_values, tables.fda_reports)
_PURGED_TITLE = "Purged"


@dataclass(frozen=True)
class _Resources(KeptFolder):
    """A resource folder. Its own inventory has the checksums."""

    def recorded(self) -> dict[str, Recorded]:
        listed = (self.folder / names.INVENTORY).stat()
        if not (listed and (inventory := read_inventory(listed.location)).version):
            return {names.INVENTORY: Recorded("")}
        return {
            name: Recorded(one.md5, one.size, listed.modified, bool(one.source))
            for name, one in inventory.files.items()
        }

    def listing(self) -> dict[str, Entry]:
        # The page is a copy of the one on the web.
        page = f"{names.BACKUPS}/{self.written_last[-1].removesuffix('.mets.xml')}.html"
        return {
            name: file for name, file in super().listing().items() if name != page and not names.is_junk(name)
        }


@dataclass(frozen=True)
class _Deleted(KeptFolder):
    """The folders in which a deleted item's files are held. Their names start with its `key`."""

    key: str = ""

    def listing(self) -> dict[str, Entry]:
        held = (name for name in self.folder.folders() if name.startswith(f"{self.key}_"))
        return {f"{name}/{file.relative}": file for name in held for file in (self.folder / name).walk()}


class BuilderHoldings(Holdings):
    """A library's items."""

    types = (ITEM_TYPE,)
    tables = (tables.libraries, tables.titles, tables.aggregations, tables.fda_reports)

    def folders_of(self, item: Item, places: Places, its_rows: Rows) -> list[KeptFolder]:
        folders = [
            KeptFolder(
                label,
                places.locate(stored.folder),
                stored.md5s,
                generation=label,
                written_last=(SHA256S, MD5S),
            )
            for label, stored in item.files.items()
        ]
        roles, key = places.by_role(item.id), parse_key(item.id.partition("/")[2])
        if not (key and "resources" in roles and "title" in item.content):
            return folders
        volume = next(iter(its_rows.get("volumes", ())), {})
        if not item.content.get("withdrawn") or volume.get("title") == _PURGED_TITLE:
            folders.append(
                _Resources(
                    "resources",
                    roles["resources"] / key.folder,
                    generation=volume.get("load", ""),
                    may_be_edited=True,
                    is_changing=bool(volume.get("flags")),
                    written_last=(names.INVENTORY, key.mets_name),
                )
            )
        if "deleted" in roles and (item.content.get("withdrawn") or events.WITHDRAWN in item.events):
            folders.append(
                _Deleted("deleted", roles["deleted"], others=(), may_be_removed=True, key=str(key))
            )
        return folders

    def rows_of(self, transaction: Transaction, item: str) -> Rows:
        library, _, volume = item.partition("/")
        volumes, titles = tables.volumes, tables.titles
        its_title = titles.c.library == library, titles.c.bibid == volume.partition("_")[0]
        return {
            volumes.name: read_rows(
                transaction, volumes, volumes.c.library == library, volumes.c.id == volume, **_OUTPUTS_DUE
            ),
            titles.name: read_rows(transaction, titles, *its_title, in_marc_feed=False),
            **{
                one.name: read_rows(transaction, one, one.c.library == library, one.c.item == volume)
                for one in _OF_AN_ITEM
            },
        }

    def enter_rows(self, transaction: Transaction, item: str, its_rows: Rows) -> None:
        library, _, volume = item.partition("/")
        for table in _OF_AN_ITEM:
            transaction.execute(table.delete().where(table.c.library == library, table.c.item == volume))
        enter_rows(transaction, its_rows, (tables.volumes, *_OF_AN_ITEM), replace=True)
        enter_rows(transaction, its_rows, [tables.titles], replace=False)
        for row in its_rows[tables.volumes.name]:
            aggregations.link(transaction, library, volume, row["aggregations"])
            if row["online"]:
                aggregations.touch(transaction, library, volume)

    def shared_rows(self, transaction: Transaction) -> Rows:
        unbuilt = {"built": 0, "listed": None, "withdrawal": 0}
        return {
            tables.libraries.name: read_rows(transaction, tables.libraries, **_OUTPUTS_UNMADE),
            tables.titles.name: read_rows(transaction, tables.titles, tables.titles.c.in_marc_feed),
            tables.aggregations.name: [
                row | {"changes": min(row["changes"], 1)}
                for row in read_rows(transaction, tables.aggregations, **unbuilt)
            ],
            tables.fda_reports.name: read_rows(
                transaction, tables.fda_reports, tables.fda_reports.c.item.is_(None)
            ),
        }

    def after_restore(self, transaction: Transaction) -> None:
        for (library,) in transaction.tuples(sa.select(tables.libraries.c.name)):
            known = aggregations.read_all(transaction, library)
            aggregations.mark_changed(
                transaction, library, [code for code, one in known.items() if one.changes]
            )
            # So that the next poll writes the lists too, and does not leave them to `feeds`.
            aggregations.change(transaction, library, WHOLE_LIBRARY, listed=0)
            aggregations.note_withdrawal(transaction, library)
            for code in known:
                aggregations.count_browse_values(transaction, library, code)

    def after_repair(
        self,
        ledger: Ledger,
        places: Places,
        item: str,
        mended: Collection[Location],
        lost: Collection[Location],
    ) -> None:
        if not (found := _library_of(ledger, places, item)):
            return
        library, catalogue, key = found
        folder = library.folder_of(key)
        derived = {
            folder / name
            for name, one in read_inventory(folder / names.INVENTORY).files.items()
            if one.source
        }
        to_make = derived.intersection(lost)
        for file in (file for file in to_make if file.exists()):
            damage.set_aside(file, damage.damaged_folder(places, item) / damage.time_stamp())
        with catalogue.editing([key]) as [edit]:
            if any(file.path_within(folder) for file in mended):
                # The web may share the bad bytes. What needed attention is looked at again.
                edit.volume.flags += bool(edit.volume.attention)
                edit.volume.make_outputs_due()
            edit.volume.flags += bool(to_make)

    def close(self, ledger: Ledger, places: Places, item: str) -> None:
        if found := _library_of(ledger, places, item):
            _, catalogue, key = found
            with catalogue.editing([key]) as [edit]:
                edit.volume.visibility, edit.volume.records_due = PRIVATE, True
                edit.volume.keep_from_rows(*ROW_LIMITS)
                edit.volume.make_outputs_due()

    def take_down(self, ledger: Ledger, places: Places, item: str) -> None:
        if not (found := _library_of(ledger, places, item)):
            return
        _, catalogue, key = found
        with catalogue.editing([key]) as [edit]:
            if not edit.is_new:
                was = edit.volume
                edit.volume = Volume(
                    was.id,
                    title=_PURGED_TITLE,
                    deleted=True,
                    made_public=was.made_public,
                    revision=was.revision,
                    loads=was.loads,
                )
                edit.volume.make_outputs_due()
                edit.browse_values = {}
        with catalogue.writing() as transaction:
            log = tables.builder_log
            transaction.execute(
                log.update().where(log.c.library == catalogue.name, log.c.item == str(key)).values(detail="")
            )


def _library_of(ledger: Ledger, places: Places, item: str) -> tuple[Library, Catalogue, Key] | None:
    roles, (name, _, volume) = places.by_role(item), item.partition("/")
    if not ((key := parse_key(volume)) and "resources" in roles):
        return None
    resources = roles["resources"]
    library = Library(
        BuilderSettings.of(places.settings),
        (),
        resources,
        roles.get("deleted", resources),
        roles["web"],
        None,
        None,
        None,
    )
    return library, Catalogue(ledger, library, name), key
