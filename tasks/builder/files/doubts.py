"""The files that stay in an item, but may still show what a delivery has taken out of it.

Each is marked in its facts, so that the gate holds the item for as long as it has that file.
"""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace

from tasks.builder import names
from tasks.builder.files.groups import Groups, is_image
from tasks.builder.files.inventory import Facts, File
from tasks.builder.files.plan import text_of_pdf
from tasks.builder.files.replacing import Replacement
from tasks.common.text import digest


def with_outdated_marked(
    files: Mapping[str, File],
    before: Mapping[str, Facts],
    groups: Groups,
    replacement: Replacement,
    has_a_withdrawn_page: bool,
) -> dict[str, File]:
    """Marks those of an item's next `files` that are older than what it has lost."""
    copies = groups.copies_of_all_pages()
    resent = {
        name for name in before.keys() & files if before[name].md5_as_delivered == files[name].facts.md5
    }
    unchanged = resent | {name for name, file in files.items() if not file.arrival}
    # Sending the same text again lifts no doubt.
    files = {**files, **{name: _with(files[name], outdated_by=before[name].outdated_by) for name in resent}}
    outdated = unchanged.intersection(_showing_what_has_gone(files, before, groups, replacement, copies))
    if has_a_withdrawn_page:
        outdated |= (files.keys() - unchanged).intersection(copies)
    arrivals = sorted(file.facts.md5 for file in files.values() if file.arrival)
    cause = digest(arrivals, sorted(replacement.gone))
    return {**files, **{name: _with(files[name], outdated_by=cause) for name in outdated}}


def has_other_pages(files: Mapping[str, File], before: Mapping[str, Facts], replacement: Replacement) -> bool:
    """Whether a delivery has replaced or dropped a page."""
    kept = {file.facts.md5 for file in files.values()}
    images_gone = (before[name] for name in replacement.gone if name in before and is_image(name))
    return bool(replacement.images) or any(not one.source and one.md5 not in kept for one in images_gone)


def mark_pdfs_saved_again(
    files: dict[str, File], before: Mapping[str, Facts], copies: Collection[str]
) -> None:
    """Marks those of these `copies` that have new bytes but, to the letter, their old text."""
    for name in copies:
        old, new = before.get(text := text_of_pdf(name)), files.get(text)
        if name in files and old and new and not old.is_blank and old.md5 == new.facts.md5:
            files[name] = _with(files[name], outdated_by=files[name].facts.md5)


def _showing_what_has_gone(
    files: Mapping[str, File],
    before: Mapping[str, Facts],
    groups: Groups,
    replacement: Replacement,
    copies: list[str],
) -> Iterator[str]:
    def supplied(some: Collection[str]) -> list[str]:
        return [
            name
            for name in some
            if name in files and not (files[name].facts.source or files[name].facts.is_blank)
        ]

    pages_differ = has_other_pages(files, before, replacement)
    if pages_differ:
        yield from copies
    for name in replacement.images:
        yield from supplied(groups.with_page(name))
    for name in replacement.documents:
        yield from supplied(groups.derivatives(name))
        if names.extension(name) == ".pdf":
            yield groups.origin(name)
            # It is redacted in vain while the pages that it is a copy of are as they were.
            if groups.is_on_a_page(name):
                yield from filter(is_image, groups.with_page(name))
            elif name in copies and not pages_differ:
                yield from filter(is_image, files)
    for name, file in files.items():
        if file.arrival and is_image(name) and not file.facts.source:
            is_new = not any(one in before for one in groups.with_page(name))
            twins = groups.twins_of(name, is_new) if is_new or name in replacement.images else []
            yield from (one for twin in twins for one in groups.with_page(twin) if is_image(one))


def with_numbers_carried(
    files: Mapping[str, File], before: Mapping[str, Facts], groups: Groups, cleared: Collection[str]
) -> dict[str, File]:
    """Marks the images of pages that had a Social Security number, and now come with a text that has none.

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
