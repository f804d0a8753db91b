"""The files that stay in an item, but may still show what a delivery has taken out of it.

Each is marked in its facts, so that the gate holds the item for as long as it has that file.
"""

import hashlib
import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace

from tasks.builder import names
from tasks.builder.derivatives.planning import text_of_pdf
from tasks.builder.files.groups import Groups, is_image, stem_of
from tasks.builder.files.inventory import File, Inventory, InventoryEntry
from tasks.builder.files.quoting import have_lost_words, may_quote
from tasks.builder.files.replacing import ReplacedFiles
from tasks.builder.settings import BuilderSettings
from tasks.common.text import digest

_REDACTED = re.compile(r"[ _.-]*\(?(?<![a-z])redact(ed|ion)?\)?[ _.-]*")


def with_outdated_marked(
    files: Mapping[str, File],
    earlier: Mapping[str, File],
    groups: Groups,
    replacement: ReplacedFiles,
    withdrawn_images: Collection[str],
    settings: BuilderSettings,
) -> dict[str, File]:
    """Mark those of an item's next `files` that are older than what it has lost."""
    before, copies = {name: file.facts for name, file in earlier.items()}, groups.copies_of_all_pages()
    resent = {
        name for name in before.keys() & files if before[name].md5_as_delivered == files[name].facts.md5
    }
    unchanged = resent | {name for name, file in files.items() if not file.arrival}
    # Sending the same text again lifts no doubt.
    files = {**files, **{name: _with(files[name], outdated_by=before[name].outdated_by) for name in resent}}
    outdated = unchanged.intersection(_showing_what_has_gone(files, before, groups, replacement, copies))
    new = files.keys() - unchanged
    if withdrawn_images:
        outdated |= new.intersection(copies)
    short = set(groups.beside_the_pages()).difference(copies)
    for images, source, suspects in (
        (_images_lost(files, before, replacement), earlier, short & unchanged),
        (withdrawn_images, {**earlier, **files}, short & new),
    ):
        pages = [{name: source[name] for name in page & source.keys()} for page in groups.pages_with(images)]
        # Nothing is known any more of a withdrawn page that has left the item.
        pages += [{} for name in images if not (groups.is_on_a_page(name) or pages)]
        outdated.update(may_quote(settings, pages, suspects, files, groups))
    arrivals = sorted(file.facts.md5 for file in files.values() if file.arrival)
    cause = digest(arrivals, sorted(replacement.gone))
    return {**files, **{name: _with(files[name], outdated_by=cause) for name in outdated}}


def _images_lost(
    files: Mapping[str, File], before: Mapping[str, InventoryEntry], replacement: ReplacedFiles
) -> set[str]:
    """An image of each page that a delivery has replaced or dropped."""
    kept = {file.facts.md5 for file in files.values()}
    gone = {name for name in replacement.gone if name in before and is_image(name)}
    lost = replacement.images | {
        one for one in gone if not before[one].source and before[one].md5 not in kept
    }
    # The further pages of a TIFF have no delivered image of their own.
    return lost | {one for one in gone if before[one].source in lost}


def pages_lost(
    files: Mapping[str, File], earlier: Mapping[str, File], groups: Groups, replacement: ReplacedFiles
) -> list[dict[str, File]]:
    """Return the `earlier` files of each page that a delivery has replaced or dropped."""
    images = _images_lost(files, {name: file.facts for name, file in earlier.items()}, replacement)
    return [{name: earlier[name] for name in page & earlier.keys()} for page in groups.pages_with(images)]


def mark_new_files(
    files: dict[str, File],
    arrived: Collection[str],
    inventory: Inventory,
    lost: Collection[Mapping[str, File]],
    settings: BuilderSettings,
) -> tuple[str, ...]:
    """Mark those of the files that have `arrived` with new bytes, but with what the item has lost.

    It needs their texts, and those of the new pages. Return the item's `replaced_words`.
    """
    replaced = {file.facts.words for page in lost for file in page.values()} - {""}
    replaced.update(inventory.replaced_words)
    arrived = [name for name in arrived if name in files and not files[name].facts.source]
    outdated = {name for name in arrived if _is_pdf_saved_again(name, files, inventory.files)}
    if replaced or lost:
        groups = Groups({name: file.facts for name, file in files.items()})
        for name in arrived:
            texts = [name] if is_image(name) else [name, *groups.made_from(name)]
            if any(files[one].facts.words in replaced for one in texts):
                outdated.add(name)
        beside = (name for name in arrived if not (groups.is_on_a_page(name) or name in outdated))
        outdated.update(have_lost_words(settings, lost, beside, files, groups))
    for name in outdated:
        files[name] = _with(files[name], outdated_by=files[name].facts.outdated_by or files[name].facts.md5)
    return tuple(sorted(replaced))


def _is_pdf_saved_again(name: str, files: Mapping[str, File], before: Mapping[str, InventoryEntry]) -> bool:
    """A box that is drawn over words leaves them in the text, and a save that appends leaves all."""
    new, old = files[name], before.get(name)
    if names.extension(name) != ".pdf" or old is None or old.md5 == new.facts.md5:
        return False
    old_text, new_text = before.get(text := text_of_pdf(name)), files.get(text)
    if old_text and new_text and not old_text.is_blank and old_text.md5 == new_text.facts.md5:
        return True
    start, left = hashlib.md5(usedforsecurity=False), old.size
    with new.location.stream() as stream:
        while left and (chunk := stream.read(min(left, 1 << 20))):
            start.update(chunk)
            left -= len(chunk)
    return start.hexdigest() == old.md5


def _showing_what_has_gone(
    files: Mapping[str, File],
    before: Mapping[str, InventoryEntry],
    groups: Groups,
    replacement: ReplacedFiles,
    copies: list[str],
) -> Iterator[str]:
    def supplied(some: Collection[str]) -> list[str]:
        return [
            name
            for name in some
            if name in files and not (files[name].facts.source or files[name].facts.is_blank)
        ]

    pages_differ = bool(_images_lost(files, before, replacement))
    if pages_differ:
        yield from copies
    for name in replacement.images:
        yield from supplied(groups.with_page(name))
    for name in replacement.documents:
        yield from supplied(groups.derivatives(name))
        if names.mime_type(name).startswith(("audio/", "video/")):
            yield from supplied(groups.with_the_name_of(name))
        if names.extension(name) == ".pdf":
            yield groups.origin(name)
            # It is redacted in vain while the pages that it is a copy of are as they were.
            if groups.is_on_a_page(name):
                yield from filter(is_image, groups.with_page(name))
            elif name in copies and not pages_differ:
                yield from filter(is_image, files)
    arrivals = (stem_of(name) for name, file in files.items() if file.arrival)
    originals = {_REDACTED.sub("", stem) for stem in arrivals if _REDACTED.search(stem)}
    yield from (name for name in files if stem_of(name) in originals and not names.is_record(name))
    for name, file in files.items():
        if file.arrival and is_image(name) and not file.facts.source:
            is_new = not any(one in before for one in groups.with_page(name))
            twins = groups.twins_of(name, is_new) if is_new or name in replacement.images else []
            yield from (one for twin in twins for one in groups.with_page(twin) if is_image(one))


def with_numbers_carried(
    files: Mapping[str, File], before: Mapping[str, InventoryEntry], groups: Groups, cleared: Collection[str]
) -> dict[str, File]:
    """Mark the images of pages that had a Social Security number, and now come with a text that has none.

    Only our own OCR of a new image, or a person, can tell that the number has left the picture.
    `cleared` has the MD5s of the files whose numbers staff have cleared.
    """
    marked = dict(files)
    flagged = (name for name, facts in before.items() if facts.ssn and facts.md5 not in cleared)
    for name in filter(groups.is_on_a_page, flagged):
        page = [one for one in groups.with_page(name) if one in files]
        texts = [files[one] for one in page if groups.is_text(one)]
        is_retyped = any(text.arrival and not (text.facts.source or text.facts.is_blank) for text in texts)
        if is_retyped and not any(text.facts.ssn for text in texts):
            marked |= {one: _with(files[one], ssn=True) for one in page if is_image(one)}
    return marked


def _with(file: File, *, ssn: bool = False, outdated_by: str = "") -> File:
    facts = file.facts
    return replace(
        file, facts=replace(facts, ssn=ssn or facts.ssn, outdated_by=outdated_by or facts.outdated_by)
    )
