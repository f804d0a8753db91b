"""The files that a SIP passes over on purpose: by their letters, editions, revisions and words."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence

from tasks.newspapers.naming.scheme import NamingScheme
from tasks.newspapers.packaging.sip.page_file import PageFile
from tasks.newspapers.sheet.titles import TitleRow

# Runs of letters, parted where a capital follows a small one.
_WORD = re.compile("[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
# A file, and why it is passed over.
_Losers = Iterator[tuple[PageFile, str]]


def passed_over(
    pages: Sequence[PageFile], row: TitleRow, scheme: NamingScheme, edition: str | None
) -> dict[str, str]:
    """Return why each file that a row's SIP does without is passed over, by its key.

    `edition` is the SIP's own, if the names have editions.
    """
    rules: tuple[Callable[[Sequence[PageFile]], _Losers], ...] = (
        lambda left: _by_letters(left, row),
        lambda left: _by_edition(left, row, edition) if edition else _replaced_editions(left, row),
        _by_revision,
        lambda left: _by_words(left, scheme.settings.ignore_words),
    )
    found: dict[str, str] = {}
    for rule in rules:
        found |= {page.key: why for page, why in rule([page for page in pages if page.key not in found])}
    return found


def _by_letters(pages: Sequence[PageFile], row: TitleRow) -> _Losers:
    ignored, groups = _in_capitals(row, "ignore_sequence"), row.supplement_groups
    by_letter = {code for code, letter in groups if letter}
    for page in pages if ignored or by_letter else ():
        code, letters = page.id.code.upper(), page.id.letters.upper()
        if letters in ignored:
            yield page, f"the row ignores the letter {letters}"
        elif page.rank and code in by_letter and (code, letters) not in groups:
            yield page, f"the row's supplement_with_sequence has no {code}{letters}"


def _by_edition(pages: Sequence[PageFile], row: TitleRow, edition: str) -> _Losers:
    """Keep an edition's own pages, and those that all share. With none shared, it is laid over the first."""
    editions, codes = _in_capitals(row, "edition_discriminators"), _in_capitals(row, "edition_codes")
    own = edition.upper()
    shared = {"", *(code for code in codes if code not in editions)} if codes else {"", editions[0]}
    replated = set() if codes else {page.id for page in pages if page.parts.edition.upper() == own}
    for page in pages:
        its = page.parts.edition.upper()
        if its != own and (its not in shared or page.id in replated):
            yield page, "another edition's page"


def _replaced_editions(pages: Sequence[PageFile], row: TitleRow) -> _Losers:
    if listed := _in_capitals(row, "edition_codes"):
        for versions in _grouped(pages, lambda page: page.id):
            latest = max(
                (one for page in versions if (one := page.parts.edition.upper()) in listed), default=""
            )
            losers = (page for page in versions if latest and page.parts.edition.upper() != latest)
            yield from ((page, f"edition {latest} replaces it") for page in losers)


def _by_revision(pages: Sequence[PageFile]) -> _Losers:
    if any(page.parts.revision for page in pages):
        for versions in _grouped(pages, lambda page: (page.id, page.parts.edition)):
            latest = max(page.parts.revision for page in versions)
            losers = (page for page in versions if page.parts.revision < latest)
            yield from ((page, f"revision {latest} replaces it") for page in losers)


def _by_words(pages: Sequence[PageFile], words: Collection[str]) -> _Losers:
    """Drop a file with an ignored word, if its page has another file. POS in "Compost" is not that word."""
    for versions in _grouped(pages, lambda page: page.id) if words else ():
        marked = [
            (page, f"its name has {min(found)}, and the page has another file")
            for page in versions
            if (found := {word.upper() for word in _WORD.findall(page.parts.text)}.intersection(words))
        ]
        if len(marked) < len(versions):
            yield from marked


def _grouped(pages: Sequence[PageFile], key: Callable[[PageFile], object]) -> list[list[PageFile]]:
    groups = defaultdict(list)
    for page in pages:
        groups[key(page)].append(page)
    return list(groups.values())


def _in_capitals(row: TitleRow, column: str) -> list[str]:
    return [code.upper() for code in row.codes(column)]
