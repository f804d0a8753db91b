"""Brings the web and Solr into line with the catalogue, for the items that are due."""

import io
from collections.abc import Callable, Sequence
from functools import partial
from importlib.metadata import version

import sqlalchemy as sa

from tasks.builder import events, findings
from tasks.builder.catalogue import Catalogue, aggregations
from tasks.builder.catalogue.volume import Edit, Volume
from tasks.builder.identifiers import Key
from tasks.builder.library import Library
from tasks.builder.published import Published, UnusableFolderError
from tasks.builder.solr import Cores
from tasks.builder.web import items
from tasks.builder.web.rendering import STYLE, TEMPLATES
from tasks.common.errors import Fault
from tasks.common.storage.staging import Staging
from tasks.common.text import digest
from tasks.items.ledger.schema import volumes

_SHAPE_THE_SITE = {"system_name", "base_url", "institution", "ssn_withholds", "marc_feed"}

MapEach = Callable[[Callable[[Volume], str], Sequence[Volume]], list[str | Fault]]


def notice_changes(library: Library, catalogue: Catalogue) -> None:
    """Makes every item due if the settings have changed, or the web folder is new. Needs its lock."""
    settings, state = library.settings, catalogue.state()
    web = digest(settings.model_dump(include=_SHAPE_THE_SITE), version("stackroom"))
    if web != state.web_settings or not (library.web / STYLE).exists():
        with catalogue.writing() as transaction:
            known = aggregations.read_all(transaction, catalogue.name)
            aggregations.mark_changed(
                transaction, catalogue.name, [code for code in known if known[code].changes]
            )
            catalogue.add_marc_due(transaction, 1)
            catalogue.set_state(transaction, web_settings="")
        Staging(library.web).put(STYLE, io.BytesIO((TEMPLATES / STYLE).read_bytes()))
        catalogue.make_all_due("web_due", web_settings=web)
    solr = digest(Cores.of(settings).fingerprint, settings.ssn_withholds) if settings.solr_documents else ""
    if solr and solr != state.solr_settings:
        catalogue.make_all_due("solr_due", solr_settings=solr)
    elif solr != state.solr_settings:
        for page in catalogue.pages(volumes.c.done == sa.false()):
            with catalogue.editing([volume.key for volume in page]):
                pass  # Each is settled anew, now that Solr is not waited for.
        with catalogue.writing() as transaction:
            catalogue.set_state(transaction, solr_settings="")


def _show(library: Library, names: dict[str, str], volume: Volume) -> str:
    """Returns what is wrong with the resource folder, if anything."""
    if not volume.is_public(library.settings):
        items.withdraw(library, volume.key)
        return ""
    try:
        item = Published(volume, library.folder_of(volume.key))
    except UnusableFolderError as error:
        return str(error)
    items.present(library, item, {code: names.get(code, code) for code in volume.aggregations})
    return ""


def _index(library: Library, volume: Volume) -> str:
    cores = Cores.of(library.settings)
    try:
        if volume.is_indexed(library.settings):
            cores.add(Published(volume, library.folder_of(volume.key)))
        else:
            cores.remove(volume)
    except UnusableFolderError as error:
        return str(error)
    return ""


class Outputs:
    """The caller holds the lock on the web folder. Each method returns the faults that it met."""

    def __init__(self, library: Library, catalogue: Catalogue, map_each: MapEach) -> None:
        self._library, self._catalogue, self._map, self._settings = (
            library,
            catalogue,
            map_each,
            library.settings,
        )

    def update_web(self, due: Sequence[Volume]) -> dict[Key, Fault]:
        due = [one for one in due if one.is_vetted or not one.is_public(self._settings)]
        with self._catalogue.database.reading() as transaction:
            known = aggregations.read_all(transaction, self._catalogue.name)
        names = {code: known[code].name for volume in due for code in volume.aggregations}
        return self._note(due, self._map(partial(_show, self._library, names), due), self._shown)

    def _shown(self, edit: Edit, seen: Volume) -> None:
        if (is_public := seen.is_public(self._settings)) and not edit.volume.online:
            edit.record(events.PUBLISHED, f"On the web since load {seen.loads}, change {seen.revision}.")
        edit.volume.online, edit.volume.web_due = is_public, edit.volume.revision != seen.revision

    def update_solr(self, due: Sequence[Volume]) -> dict[Key, Fault]:
        due = [one for one in due if one.is_vetted or not one.is_indexed(self._settings)]
        results = self._map(partial(_index, self._library), due)
        Cores.of(self._settings).commit()
        return self._note(due, results, _indexed)

    def note_solr_is_owed(self, keys: Sequence[Key], why: str) -> None:
        with self._catalogue.editing(keys) as edits:
            for edit in (edit for edit in edits if edit.volume.solr_due and not edit.volume.deleted):
                owed = [*edit.volume.debts(), findings.SOLR_OWED.about(edit.volume.id, why)]
                edit.record(events.BULK_LOADED, "Work is owed.", owed, failed=True)

    def _note(
        self, due: Sequence[Volume], results: Sequence[str | Fault], succeeded: Callable[[Edit, Volume], None]
    ) -> dict[Key, Fault]:
        faults = {}
        with self._catalogue.editing([volume.key for volume in due]) as edits:
            for edit, seen, result in zip(edits, due, results, strict=True):
                if isinstance(result, Fault):
                    faults[seen.key] = result
                elif not result:
                    succeeded(edit, seen)
                elif edit.volume.revision == seen.revision and edit.volume.is_vetted:
                    edit.volume.attention = result
                    edit.record(events.BULK_LOADED, "Work is owed.", edit.volume.debts(), failed=True)
        return faults


def _indexed(edit: Edit, seen: Volume) -> None:
    edit.volume.solr_due = edit.volume.revision != seen.revision
