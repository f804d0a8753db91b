"""Brings the web and Solr into line with the catalogue, for the items that are due."""

from collections.abc import Callable, Sequence
from enum import Enum
from functools import partial
from importlib.metadata import version
from typing import Any, NamedTuple

import sqlalchemy as sa

from tasks.builder import events
from tasks.builder.catalogue import Catalogue, aggregations
from tasks.builder.catalogue.listings import Listing
from tasks.builder.catalogue.schema import volumes
from tasks.builder.catalogue.volume import Volume, VolumeEdit
from tasks.builder.files.inventory import SCREENING
from tasks.builder.files.resource_folder import UnusableFolderError
from tasks.builder.identifiers import Key
from tasks.builder.library import Library
from tasks.builder.web import items
from tasks.builder.web.listing import listing_of
from tasks.builder.web.published import PublishedItem
from tasks.builder.web.rendering import STYLE
from tasks.builder.web.search.entries import PackedEntry, entry_of
from tasks.builder.web.search.index import Changes, SearchIndex
from tasks.builder.web.solr import Cores
from tasks.builder.web.theme import Theme
from tasks.common.errors import Fault
from tasks.common.storage import LocalLocation
from tasks.common.storage.staging import Staging
from tasks.common.text import digest

_LAYOUT = 2
"""Rises when items get other files on the web, so that those of existing libraries are published again."""
_SHAPE_THE_GATE = {"ssn_withholds", "ocr"}
_SHAPE_THE_SITE = {"system_name", "base_url", "institution", "marc_feed", *_SHAPE_THE_GATE}
_SHAPE_THE_INDEX = {"solr_restricted_text", *_SHAPE_THE_GATE}

MapEach = Callable[[Callable[[Any], Any], Sequence[Any]], list[Any]]


def _site_digest(library: Library) -> str:
    # A site on S3 that was made without Content-Types has another digest, so it is made again.
    storage = () if isinstance(library.web, LocalLocation) else ("Content-Type",)
    settings = library.settings.model_dump(include=_SHAPE_THE_SITE)
    return digest(settings, version("stackroom"), Theme.of(library).digest, _LAYOUT, *storage)


def _index_digest(library: Library) -> str:
    settings = library.settings
    shape = settings.model_dump(include=_SHAPE_THE_INDEX)
    return digest(Cores.of(settings).fingerprint, shape) if settings.solr_documents else ""


def settings_have_changed(library: Library, catalogue: Catalogue) -> bool:
    """Return whether the web or Solr was made with other settings, or by another release."""
    state = catalogue.state()
    return (state.web_settings, state.solr_settings) != (_site_digest(library), _index_digest(library))


def notice_changes(library: Library, catalogue: Catalogue) -> None:
    """Make every item due if the settings have changed, or the web folder is new. Needs its lock."""
    state, web, solr = catalogue.state(), _site_digest(library), _index_digest(library)
    if web != state.web_settings or not (library.web / STYLE).exists():
        with catalogue.writing() as transaction:
            known = aggregations.read_all(transaction, catalogue.name)
            aggregations.mark_changed(
                transaction, catalogue.name, [code for code in known if known[code].changes]
            )
            catalogue.add_marc_due(transaction, 1)
            catalogue.set_state(transaction, web_settings="")
            if not (library.web / STYLE).exists():
                # The others are put on the new site at once, but these must be screened first.
                unscreened = volumes.update().where(catalogue.ours, volumes.c.screened < SCREENING)
                transaction.execute(unscreened.values(online=False))
        SearchIndex(library.web, catalogue).mend()
        Theme.of(library).publish(Staging(library.web))
        catalogue.make_all_due("web_due", web_settings=web)
    if solr and solr != state.solr_settings:
        catalogue.make_all_due("solr_due", solr_settings=solr)
    elif solr != state.solr_settings:
        for page in catalogue.pages(volumes.c.done == sa.false()):
            with catalogue.editing([volume.key for volume in page]):
                pass  # Each is settled anew, now that Solr is not waited for.
        with catalogue.writing() as transaction:
            catalogue.set_state(transaction, solr_settings="")


class Action(Enum):
    """What an output does about an item that is due."""

    SHOW = "show"
    REMOVE = "remove"
    LEAVE = "leave"
    """Its last version stays until a load has checked the new one, and makes it due again."""


class DueItem(NamedTuple):
    """An item that is due, and what to do about it."""

    volume: Volume
    action: Action


def _action(volume: Volume, is_allowed: bool, is_held: bool) -> Action:
    if not is_allowed or (is_held and not volume.online):
        return Action.REMOVE
    if volume.may_be_shown:
        return Action.SHOW
    return Action.LEAVE if _may_stay(volume) else Action.REMOVE


class _Shown(NamedTuple):
    """What the lists and the search are to say of an item that is now on the web."""

    listing: Listing
    entry: PackedEntry


def _show(library: Library, names: dict[str, str], due: DueItem) -> _Shown | str:
    """Update the web. Return what was shown, or what is wrong with the resource folder."""
    volume, action = due
    try:
        if action is Action.SHOW:
            item = PublishedItem(volume, library.folder_of(volume.key))
            collections = {code: names.get(code, code) for code in volume.aggregations}
            reading = items.present(library, item, collections)
            return _Shown(listing_of(item), PackedEntry.of(entry_of(item, reading)))
        if action is Action.REMOVE:
            items.withdraw(library, volume.key)
        else:
            items.leave(library, volume.key)
    except UnusableFolderError as error:
        if not _may_stay(volume):
            items.withdraw(library, volume.key)
        return str(error)
    return ""


def _search_changes(due: Sequence[DueItem], results: Sequence[_Shown | str | Fault]) -> Changes:
    """An item that could not be shown anew stays in the search only if its last version may stay."""
    return {
        volume.id: result.entry if isinstance(result, _Shown) else None
        for (volume, action), result in zip(due, results, strict=True)
        if isinstance(result, _Shown) or action is Action.REMOVE or not _may_stay(volume)
    }


def _index(library: Library, due: DueItem) -> str:
    """Update Solr. Return what is wrong with the resource folder, if anything."""
    (volume, action), settings = due, library.settings
    cores = Cores.of(settings)
    try:
        if action is Action.SHOW:
            with_text = volume.is_public(settings) or settings.solr_restricted_text
            cores.add(PublishedItem(volume, library.folder_of(volume.key)), with_text)
        # Solr may be further behind than the web, and nothing is lost with its copy.
        elif action is Action.REMOVE or not volume.is_vetted:
            cores.remove(volume)
    except UnusableFolderError as error:
        cores.remove(volume)
        return str(error)
    return ""


def _may_stay(volume: Volume) -> bool:
    """Return whether the last version of an item may stay public while no new one can be made."""
    return volume.online and not volume.has_outdated_page


class Outputs:
    """Updates the web and Solr for some items at a time.

    The caller holds the lock on the web folder. Each method returns the faults that it met.
    """

    def __init__(self, library: Library, catalogue: Catalogue, map_each: MapEach) -> None:
        self._library, self._catalogue, self._map, self._settings = (
            library,
            catalogue,
            map_each,
            library.settings,
        )

    def _with_actions(self, some: Sequence[Volume], is_allowed: Callable[[Volume], bool]) -> list[DueItem]:
        held = self._catalogue.held_among(some)
        return [DueItem(one, _action(one, is_allowed(one), one.id in held)) for one in some]

    def update_web(self, some: Sequence[Volume]) -> dict[Key, Fault]:
        """Put these items on the web, or take them off."""
        due = self._with_actions(some, lambda volume: volume.is_public(self._settings))
        with self._catalogue.database.reading() as transaction:
            known = aggregations.read_all(transaction, self._catalogue.name)
        names = {code: known[code].name for volume in some for code in volume.aggregations}
        results = self._map(partial(_show, self._library, names), due)
        SearchIndex(self._library.web, self._catalogue).update(_search_changes(due, results))
        return self._note(due, results, self._shown)

    def _shown(self, edit: VolumeEdit, due: DueItem) -> None:
        volume, (seen, action) = edit.volume, due
        is_current = volume.revision == seen.revision
        if action is Action.SHOW and not volume.online:
            edit.record(events.PUBLISHED, f"On the web since load {seen.loads}, change {seen.revision}.")
        if action is not Action.LEAVE:
            volume.online = action is Action.SHOW
            volume.has_outdated_page &= not is_current
        volume.web_due = not is_current or _awaits_release(due, seen.is_public(self._settings))

    def update_solr(self, some: Sequence[Volume]) -> dict[Key, Fault]:
        """Send Solr these items, or take them out of it."""
        due = self._with_actions(some, lambda volume: volume.is_indexed(self._settings))
        results = self._map(partial(_index, self._library), due)
        Cores.of(self._settings).commit()
        return self._note(due, results, self._indexed)

    def _indexed(self, edit: VolumeEdit, due: DueItem) -> None:
        is_current = edit.volume.revision == due.volume.revision
        edit.volume.solr_due = not is_current or _awaits_release(due, due.volume.is_indexed(self._settings))

    def find_strays(self, offline: Sequence[Volume]) -> dict[Key, Fault]:
        """Make those of these items due of which the web has something, as a restored backup may."""
        found = self._map(partial(_has_traces, self._library), offline)
        strays = [volume.key for volume, one in zip(offline, found, strict=True) if one is True]
        with self._catalogue.editing(strays) as edits:
            for edit in edits:
                edit.volume.make_outputs_due()
        return {one.key: fault for one, fault in zip(offline, found, strict=True) if isinstance(fault, Fault)}

    def note_solr_is_behind(self, keys: Sequence[Key]) -> None:
        """Record in these items' histories that Solr lacks their latest changes."""
        with self._catalogue.editing(keys) as edits:
            for edit in (edit for edit in edits if edit.volume.solr_due and not edit.volume.deleted):
                edit.record_pending(edit.volume.pending_work(self._settings))

    def _note(
        self,
        due: Sequence[DueItem],
        results: Sequence[_Shown | str | Fault],
        succeeded: Callable[[VolumeEdit, DueItem], None],
    ) -> dict[Key, Fault]:
        faults = {}
        with self._catalogue.editing([one.volume.key for one in due]) as edits:
            for edit, one, result in zip(edits, due, results, strict=True):
                if isinstance(result, Fault):
                    faults[one.volume.key] = result
                elif isinstance(result, _Shown) or not result:
                    edit.listing = result.listing if isinstance(result, _Shown) else None
                    succeeded(edit, one)
                elif edit.volume.revision == one.volume.revision and edit.volume.is_vetted:
                    edit.volume.attention, edit.volume.online = result, _may_stay(edit.volume)
                    edit.record_pending(edit.volume.blockers())
        return faults


def _awaits_release(due: DueItem, is_allowed: bool) -> bool:
    """Whether only a hold on its Item keeps an item back. It stays due, since a release changes no volume."""
    return is_allowed and due.action is Action.REMOVE and due.volume.may_be_shown


def _has_traces(library: Library, volume: Volume) -> bool:
    return items.has_traces(library, volume.key)
