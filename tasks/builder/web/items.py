"""Puts one item on the web, or takes it off. Only what is placed here is ever served."""

import io
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from functools import partial
from typing import BinaryIO, NamedTuple

from tasks.builder import names
from tasks.builder.derivatives.viewing.work_area import PENDING, WorkArea
from tasks.builder.files.resource_folder import UnusableFolderError
from tasks.builder.identifiers import Key
from tasks.builder.library import Library
from tasks.builder.web import iiif, item_page, serving
from tasks.builder.web.item_views import ItemViews
from tasks.builder.web.published import PublishedItem
from tasks.builder.web.reading import Reading, reading_of
from tasks.builder.web.rendering import render
from tasks.common.processes.batches import in_threads
from tasks.common.processes.sandbox import UnparsableError
from tasks.common.storage import Entry, LocalLocation, Location, Write
from tasks.common.storage.staging import FileWriter, Staging, write_files
from tasks.common.storage.transfer import copy, place
from tasks.common.text import to_json

_THREADS = 8
_QUICK_PAGES = 20


def _redirect(key: Key) -> str:
    return f"{key.url_path}/index.html"


def has_traces(library: Library, key: Key) -> bool:
    """Return whether anything of an item is on the web."""
    web = library.web
    return (web / key.page).exists() or (web / _redirect(key)).exists() or not (web / key.folder).is_empty()


def withdraw(library: Library, key: Key) -> None:
    """Take an item's page and files off the web."""
    web = library.web
    for page in (key.page, _redirect(key)):
        (web / page).delete()
    if (web / key.folder).is_folder():
        Staging(web).withdraw(key.folder, [names.MANIFEST])
    (library.folder_of(key) / f"{names.BACKUPS}/{key}.html").delete()
    for folder in (key.url_path, key.folder):
        (web / folder).parent.prune(up_to=web)
    WorkArea.of(library, key).clear()


def leave(library: Library, key: Key) -> None:
    """Leave an item on the web as it is. It gets no more tiles until it is next published."""
    (WorkArea.of(library, key).folder / PENDING).delete()


def present(library: Library, item: PublishedItem, collections: dict[str, str]) -> Reading:
    """Put an item on the web, and return what can be read there. `collections` has names by their codes."""
    served = _served_names(item)
    with ExitStack() as stack:
        there = _listing(library, item)
        views = ItemViews(library, item, there.reusable, stack)
        if item.volume.has_outdated_page and len(views.pages) > _QUICK_PAGES:
            # What was withdrawn or replaced goes first, and does not wait for a new PDF of the rest.
            _publish(library, item, collections, served, views, there)
            there = _listing(library, item)
            views = ItemViews(library, item, there.reusable, stack)
        views.add_what_is_ready()
        reading = _publish(library, item, collections, served, views, there)
    views.settle_work_area()
    return reading


def _served_names(item: PublishedItem) -> dict[str, str]:
    """Return the names on the web of the files that an item serves, by their own names."""
    of_pages = [
        name for page in item.pages for name in page.files if names.extension(name) not in names.TIFFS
    ]
    offered = (name for one in item_page.downloads_of(item) for name in (one.name, one.thumbnail))
    return {
        name: serving.served_name(name, item.facts[name], item.entries[name].location)
        for name in {*of_pages, *offered, item.thumbnail}
        if name and name in item.facts
    }


class _Listing(NamedTuple):
    """The files of an item on the web, and those of them that may stay if they are still wanted."""

    files: Mapping[str, Entry]
    reusable: Mapping[str, Entry]


def _listing(library: Library, item: PublishedItem) -> _Listing:
    folder = library.web / item.volume.key.folder
    files = {entry.relative: entry for entry in folder.walk()}
    # The manifest is written last. One with no type is from a release that gave none to the files either.
    are_typed = files and (folder / names.MANIFEST).is_served_as(names.MANIFEST)
    return _Listing(files, files if are_typed else {})


def _publish(
    library: Library,
    item: PublishedItem,
    collections: Mapping[str, str],
    served: Mapping[str, str],
    views: ItemViews,
    there: _Listing,
) -> Reading:
    key, settings, staging = item.volume.key, library.settings, Staging(library.web)
    reading = reading_of(item, served, views)
    manifest = iiif.manifest(item, settings, item_page.citation_of(item), reading, served)
    page = item_page.render_page(library, item, reading, collections, served)
    _place_files(staging, item, served, views, there, to_json(manifest))
    staging.put(key.page, io.BytesIO(page))
    staging.put(_redirect(key), io.BytesIO(render("redirect.html", settings, volume=item.volume)))
    Staging(library.resources).put(f"{key.folder}/{names.BACKUPS}/{key}.html", io.BytesIO(page))
    return reading


def _place_files(
    staging: Staging,
    item: PublishedItem,
    served: Mapping[str, str],
    views: ItemViews,
    there: _Listing,
    manifest: bytes,
) -> None:
    sources = {target: name for name, target in served.items()}
    if names.MARC in item.entries:
        sources[names.MARC] = names.MARC
    if not staging.can_publish_directly or there.files:
        _amend(staging, item, sources, views, there, manifest)
        return
    if views.new:
        item.must_be_current()  # their words are public as soon as they are written
    writers: dict[str, FileWriter] = {
        target: partial(_write_in_place, item, name) for target, name in sources.items()
    }
    writers |= {target: partial(_write_new, content, Write.REPLACE) for target, content in views.new.items()}
    staging.publish_directly(
        item.volume.key.folder, writers, {names.MANIFEST: manifest}, lambda _: item.must_be_current()
    )


def _write_new(content: Callable[[], BinaryIO], mode: Write, target: Location) -> None:
    target.write(content(), mode)


def _write_in_place(item: PublishedItem, name: str, target: Location) -> None:
    """Put a file on the web. It is public at once, so it must first be known for the one that was judged."""
    source = item.entries[name]
    if (data := _altered(item, name)) is not None:
        item.must_be_as_listed(name)
        target.write_bytes(data)
    elif not (source.location.is_served_as(target.name) and target.copy_from(source, Write.REPLACE)):
        with source.location.open() as file:
            item.must_be_as_listed(name)
            target.write(file)


def _amend(
    staging: Staging,
    item: PublishedItem,
    sources: Mapping[str, str],
    views: ItemViews,
    there: _Listing,
    manifest: bytes,
) -> None:
    folder, staged = item.volume.key.folder, staging.new_folder()

    def stage(target: str) -> bool:
        """Stages a file unless the web has it already, and says whether it did."""
        source, old = item.entries[sources[target]], there.reusable.get(target)
        if (data := _altered(item, sources[target])) is None:
            if is_new := not _is_same(source, old):
                _place_typed(source.location, staged / target)
        elif is_new := not (old and old.size == len(data) and old.location.read_bytes() == data):
            (staged / target).write_bytes(data, Write.STAGE)
        return is_new

    were_staged = in_threads(stage, list(sources), _THREADS)
    new = [name for name, was_staged in zip(sources, were_staged, strict=True) if was_staged]
    write_files(
        {name: partial(_write_new, content, Write.STAGE) for name, content in views.new.items()}, staged
    )
    new += views.new
    wanted = {*sources, *views.kept, *views.new, names.MANIFEST}
    drop = [name for name in there.files if name not in wanted]
    item.must_be_current()
    if there.files and not (new or drop):
        # On disk, amending links every tile anew.
        staging.put(f"{folder}/{names.MANIFEST}", io.BytesIO(manifest))
        return
    (staged / names.MANIFEST).write_bytes(manifest, Write.STAGE)
    staging.amend(staged, folder, names=[*new, names.MANIFEST], drop=drop, commit_files=[names.MANIFEST])


def _place_typed(source: Location, target: Location) -> None:
    """Stage a file with the type that its name on the web calls for, whichever its sender gave it."""
    if isinstance(target, LocalLocation) or source.is_served_as(target.name):
        place(source, target)
    else:
        copy(source, target, Write.STAGE)


def _altered(item: PublishedItem, name: str) -> bytes | None:
    try:
        return (
            serving.altered(name, item.facts[name], item.entries[name].location)
            if name in item.facts
            else None
        )
    except UnparsableError as error:
        raise UnusableFolderError(
            f"The GPS position or preview cannot be taken out of {name}: {error}."
        ) from None


def _is_same(source: Entry, old: Entry | None) -> bool:
    if old is None or source.size != old.size:
        return False
    return source.tag == old.tag if source.tag and old.tag else _share_bytes(source.location, old.location)


def _share_bytes(one: Location, other: Location) -> bool:
    return one.is_same_file(other) or one.md5() == other.md5()
