"""Finds the files that may have the words of a page, whatever their names and however short they are."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import suppress

from tasks.builder import names
from tasks.builder.derivatives import ocr
from tasks.builder.files.examining import texts_in
from tasks.builder.files.groups import Groups, is_image, stem_of
from tasks.builder.files.inventory import File
from tasks.builder.screening.words import words_in
from tasks.builder.settings import BuilderSettings
from tasks.builder.xml_files import read_xml
from tasks.common.formats.safe_xml import BadXmlError
from tasks.common.processes.sandbox import UnparsableError

_RUN, _TELLING_LETTERS = 5, 4
# Fewer words are a caption or a placeholder, and OCR is less sure than this of handwriting.
_WORDS_OF_A_PAGE, _SURE = 10, 0.7


def may_quote(
    settings: BuilderSettings,
    pages: Collection[Mapping[str, File]],
    suspects: Iterable[str],
    files: Mapping[str, File],
    groups: Groups,
) -> list[str]:
    """Return the `suspects` among `files` that share words with any of the `pages`, or cannot be compared.

    A page is given as its files. If its words are not known, any file may have them.
    """
    if not pages or not (suspects := [name for name in suspects if not files[name].facts.is_blank]):
        return []
    known = [_words_of_page(settings, page) for page in pages]
    if not all(known):
        return suspects
    runs, vocabularies = {run for words in known for run in _runs(words)}, list(map(_telling, known))

    def quotes(words: list[str]) -> bool:
        # A table or an index has a page's words in another order.
        own = _telling(words) or set(words)
        is_made_of_them = own and any(2 * len(own & one) >= len(own) for one in vocabularies)
        return bool(is_made_of_them) or not runs.isdisjoint(_runs(words))

    return [name for name in suspects if _has(quotes, settings, name, files, groups) is not False]


def have_lost_words(
    settings: BuilderSettings,
    pages: Collection[Mapping[str, File]],
    suspects: Iterable[str],
    files: Mapping[str, File],
    groups: Groups,
) -> list[str]:
    """Return the `suspects` that have, in its context, a word which one of these earlier `pages` has lost.

    A copy that was redacted with its page has none.
    """
    if not pages or not (suspects := list(suspects)):
        return []
    runs = set[tuple[str, ...]]()
    for page in pages:
        now = {name: files[name] for stem in set(map(stem_of, page)) for name in groups.on_page(stem)}
        left = {word for words in _texts_of(settings, now).values() for word in words}
        for words in _texts_of(settings, page).values():
            runs.update(run for run in _runs(words) if not left.issuperset(run))

    def quotes(words: list[str]) -> bool:
        return not runs.isdisjoint(_runs(words))

    return [name for name in suspects if runs and _has(quotes, settings, name, files, groups)]


def _has(
    quotes: Callable[[list[str]], bool],
    settings: BuilderSettings,
    name: str,
    files: Mapping[str, File],
    groups: Groups,
) -> bool | None:
    """Return whether any text of a file `quotes`. None if it cannot be read."""
    made = [one for one in groups.derivatives(name) if one in files and names.extension(one) == ".txt"]
    parts = made if made and names.is_office(name) else [*made, name]
    try:
        texts = (text for one in parts for text in texts_in(settings, one, files[one].location))
        return any(map(quotes, map(words_in, texts)))
    except (FileNotFoundError, UnparsableError):
        return None


def _texts_of(settings: BuilderSettings, page: Mapping[str, File]) -> dict[str, list[str]]:
    """The words of each text of a page that is still as it was."""
    found = {}
    for name, file in page.items():
        with suppress(FileNotFoundError, UnparsableError):
            if names.extension(name) == ".txt" and file.location.md5() == file.facts.md5:
                found[name] = words_in("\n".join(texts_in(settings, name, file.location)))
    return found


def _words_of_page(settings: BuilderSettings, page: Mapping[str, File]) -> list[str]:
    """The words of all the texts of a page. It has none unless one of them is full and can be trusted."""
    texts = _texts_of(settings, page)
    full = (name for name in texts if len(texts[name]) >= _WORDS_OF_A_PAGE and not names.is_reading(name))
    with suppress(FileNotFoundError, BadXmlError):
        if any(not is_image(page[name].facts.source) or _was_read_well(page) for name in full):
            return [word for words in texts.values() for word in words]
    return []


def _was_read_well(page: Mapping[str, File]) -> bool:
    ours = (file for name, file in page.items() if name.endswith(names.ALTO) and file.facts.source)
    return ocr.confidence(read_xml(file.location) for file in ours) >= _SURE


def _runs(words: list[str]) -> Iterator[tuple[str, ...]]:
    return (tuple(words[start : start + _RUN]) for start in range(len(words) - _RUN + 1))


def _telling(words: list[str]) -> set[str]:
    return {word for word in words if len(word) >= _TELLING_LETTERS}
