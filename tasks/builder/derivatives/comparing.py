"""Compares each supplied access copy with the larger images of its page that would be public too.

A vendor may redact only the copy that readers see, and send the master as it was scanned.
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, BinaryIO, NamedTuple

from tasks.builder import names
from tasks.builder.derivatives import images
from tasks.builder.derivatives.images import likeness
from tasks.builder.files.examining import sandboxed
from tasks.builder.files.groups import Groups, Listed, is_image, stem_of
from tasks.builder.files.inventory import Agreement, Arrival, File, InventoryEntry
from tasks.builder.settings import BuilderSettings
from tasks.builder.workers import Workers
from tasks.common.processes.sandbox import UnparsableError
from tasks.common.storage import Location

if TYPE_CHECKING:
    from PIL.Image import Image

_ACCESS_COPIES = (".jp2", *names.JPEGS)


class Pair(NamedTuple):
    """A supplied access `copy`, and an `original` of its page, with the images that we `made` of that."""

    copy: str
    original: str
    made: tuple[str, ...]


def pairs_in(files: Mapping[str, InventoryEntry], groups: Groups) -> Iterator[Pair]:
    """Yield the pairs of an item. `files` has its archived masters too."""
    for copy in files:
        if not (is_image(copy) and _is_access_copy(copy) and not files[copy].source):
            continue
        page = [name for name in groups.on_page(stem_of(copy)) if name != copy and not names.is_reading(name)]
        # Whatever we make of an image is served, and so is any supplied one but a TIFF.
        sources = {files[name].source for name in page} & files.keys()
        served = {name for name in page if not (files[name].source or _is_only_kept(name))}
        for original in sorted(filter(is_image, (sources | served) - {copy})):
            if not _is_access_copy(original) or (files[original].width, original) > (files[copy].width, copy):
                made = [name for name in page if files[name].source == original and is_image(name)]
                yield Pair(copy, original, tuple(sorted(made, key=lambda name: -files[name].width)))


def _is_access_copy(name: str) -> bool:
    return names.extension(name) in _ACCESS_COPIES and not names.is_record(name)


def _is_only_kept(name: str) -> bool:
    return names.extension(name) in names.TIFFS or names.is_record(name)


def agreement_of(pair: Pair, files: Mapping[str, InventoryEntry]) -> Agreement | None:
    """Return how a pair's images agree, or None if they have not been compared."""
    return dict(files[pair.copy].agreements).get(files[pair.original].md5)


def compare_copies(
    files: dict[str, File],
    archived: Mapping[str, InventoryEntry],
    listed: Listed,
    settings: BuilderSettings,
    workers: Workers,
) -> None:
    """Compare the pairs that are new, and note the result in the copy's facts."""
    facts, chosen = {**archived, **{name: file.facts for name, file in files.items()}}, {}
    for pair in pairs_in(facts, Groups(facts, listed)):
        # What we made of a master stands in for one that is only in the archive, or has many pages.
        at_hand = [name for name in (pair.original, *pair.made) if name in files and facts[name].pages == 1]
        if at_hand and pair.copy in files and agreement_of(pair, facts) is None:
            chosen[pair] = files[pair.copy].location, files[at_hand[0]].location
    results = workers.map_singly(partial(_compare, settings), list(chosen.values())) if chosen else []
    for pair, agreement in zip(chosen, results, strict=True):
        own = files[pair.copy].facts
        agreements = (*own.agreements, (facts[pair.original].md5, agreement))
        files[pair.copy] = replace(files[pair.copy], facts=replace(own, agreements=agreements))


def compare_replaced_copies(files: dict[str, File], settings: BuilderSettings, workers: Workers) -> None:
    """Compare each master with a copy that came with it and was made again for being older.

    A file's time may only tell when it was copied, so the older may still be the redacted one.
    """
    masters = {}
    for name, ours in files.items():
        replaced, master = files.get(f"{names.REPLACED}/{name}"), files.get(ours.facts.source)
        if replaced and master and is_image(name) and replaced.arrival == master.arrival != Arrival.KNOWN:
            masters[replaced.location, ours.location] = ours.facts.source
    results = workers.map_singly(partial(_compare, settings), list(masters)) if masters else []
    for name, agreement in zip(masters.values(), results, strict=True):
        if agreement is Agreement.ALTERED:
            files[name] = replace(files[name], facts=replace(files[name].facts, had_altered_copy=True))


def _compare(settings: BuilderSettings, locations: tuple[Location, Location]) -> Agreement:
    limits = settings.most_pixels, settings.most_pages
    try:
        with locations[0].open() as copy, locations[1].open() as original:
            small = sandboxed(settings, _in_grey, copy, limits, None)
            large = sandboxed(settings, _in_grey, original, limits, small.size)
    except UnparsableError:
        return Agreement.ALTERED
    is_same = large.size == small.size and likeness.show_the_same(small, large)
    return Agreement.SAME if is_same else Agreement.ALTERED


def _in_grey(file: BinaryIO, limits: tuple[int, int], size: images.Size | None) -> "Image":
    """Return an image in grey, at this size if it has that shape. Runs in the sandbox."""
    pixels = images.decode(file, images.frames_of(file, *limits)[0]).pixels.convert("L")
    if not (size and likeness.have_one_shape(size, pixels.size)):
        size = images.fitted(pixels.size, likeness.COMPARED_BOX)
    return images.shrunk(pixels, size)
