"""Puts one item on the web, or takes it off. Only what is placed here is ever served."""

import io
from collections.abc import Mapping
from functools import partial

from tasks.builder import names
from tasks.builder.files.resource_folder import UnusableFolderError
from tasks.builder.identifiers import Key
from tasks.builder.library import Library
from tasks.builder.mets.structure import picture_sizes
from tasks.builder.web import iiif, item_page, serving
from tasks.builder.web.published import PublishedItem
from tasks.builder.web.reading import Reading, reading_of
from tasks.builder.web.rendering import render
from tasks.common.processes.batches import in_threads
from tasks.common.processes.sandbox import UnparsableError
from tasks.common.storage import Entry, LocalLocation, Location, Write
from tasks.common.storage.staging import Staging
from tasks.common.storage.transfer import copy, place
from tasks.common.text import to_json

_THREADS = 8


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


def present(library: Library, item: PublishedItem, collections: dict[str, str]) -> Reading:
    """Put an item on the web, and return what can be read there. `collections` has names by their codes."""
    key, settings, staging = item.volume.key, library.settings, Staging(library.web)
    downloads, sizes = item_page.downloads_of(item), picture_sizes(item.mets, item.names)
    of_pages = [
        name for page in item.pages for name in page.files if names.extension(name) not in names.TIFFS
    ]
    wanted = {*of_pages, *(name for one in downloads for name in (one.name, one.thumbnail))}
    served = {
        name: serving.served_name(name, item.facts[name], item.entries[name].location)
        for name in {*wanted, item.thumbnail}
        if name and name in item.facts
    }
    manifest = iiif.manifest(item, settings, item_page.citation_of(item), sizes, served)
    reading = reading_of(item, served)
    page = item_page.render_page(library, item, reading, collections, served)
    _place_files(staging, item, served, to_json(manifest))
    staging.put(key.page, io.BytesIO(page))
    staging.put(_redirect(key), io.BytesIO(render("redirect.html", settings, volume=item.volume)))
    Staging(library.resources).put(f"{key.folder}/{names.BACKUPS}/{key}.html", io.BytesIO(page))
    return reading


def _place_files(staging: Staging, item: PublishedItem, served: Mapping[str, str], manifest: bytes) -> None:
    folder = item.volume.key.folder
    there = {entry.relative: entry for entry in (staging.root / folder).walk()}
    sources = {target: name for name, target in served.items()}
    if names.MARC in item.entries:
        sources[names.MARC] = names.MARC
    if staging.can_publish_directly and not there:
        writers = {target: partial(_write_in_place, item, name) for target, name in sources.items()}
        staging.publish_directly(
            folder, writers, {names.MANIFEST: manifest}, lambda _: item.must_be_current()
        )
    else:
        _amend(staging, item, sources, there, manifest)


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
    there: Mapping[str, Entry],
    manifest: bytes,
) -> None:
    folder, staged = item.volume.key.folder, staging.new_folder()
    # The manifest is written last. One with no type is from a release that gave none to the files either.
    are_typed = (staging.root / folder / names.MANIFEST).is_served_as(names.MANIFEST)

    def stage(target: str) -> bool:
        """Stages a file unless the web has it already, and says whether it did."""
        source, old = item.entries[sources[target]], there.get(target) if are_typed else None
        if (data := _altered(item, sources[target])) is None:
            if is_new := not _is_same(source, old):
                _place_typed(source.location, staged / target)
        elif is_new := not (old and old.size == len(data) and old.location.read_bytes() == data):
            (staged / target).write_bytes(data, Write.STAGE)
        return is_new

    were_staged = in_threads(stage, list(sources), _THREADS)
    new = [name for name, was_staged in zip(sources, were_staged, strict=True) if was_staged]
    (staged / names.MANIFEST).write_bytes(manifest, Write.STAGE)
    drop = [name for name in there if name not in sources and name != names.MANIFEST]
    item.must_be_current()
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
