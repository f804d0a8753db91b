"""The naming scheme: how a publisher's path says which page a file is.

A page keeps the publisher's name. If its pattern spans folders, sorting puts their names in front, so that
from then on the name alone says which page it is.
"""

import re
import tomllib
import unicodedata
from collections.abc import Callable, Container, Iterable, Iterator
from datetime import date
from functools import cache, lru_cache
from importlib import resources
from itertools import combinations_with_replacement

from tasks.common.errors import UsageError
from tasks.common.storage.transfer import original_name
from tasks.common.text import printable, suggestion
from tasks.newspapers.naming.ambiguity import find_ambiguity
from tasks.newspapers.naming.names import NameParts, PageName, as_code, dates_in
from tasks.newspapers.naming.pattern import Pattern
from tasks.newspapers.naming.syntax import JOINER, PatternError
from tasks.newspapers.settings import Naming, SchemeSettings

DEFAULT = "fairfax"
MOST_PATTERNS = 20
_HOW = "Write a pattern like '{title}/{date:%Y-%m-%d}/Page {page}.pdf'; see docs/reference/naming.md."
_ZIP = re.compile(r"([^/]*)\.zip/", re.IGNORECASE)
_LONGEST_NAME = 200
# A misnamed file keeps the names of this many folders more than a pattern spans, since it may lie too deep.
_SPARE_FOLDERS = 2


class NamingScheme:
    """Reads a publisher's names, by the first of its patterns that fits. `load_scheme` makes one.

    A title that differs from one of `codes` only in its letter case is read as that code.
    """

    def __init__(self, settings: SchemeSettings, codes: tuple[str, ...] = ()) -> None:
        self._text, self._codes = settings.model_dump_json(exclude_defaults=True), codes
        self._spellings = {code.upper(): code for code in reversed(codes)} | {code: code for code in codes}
        self.settings, self.patterns = settings, [Pattern(text) for text in settings.patterns]
        self._with_folders = sorted((one for one in self.patterns if one.depth), key=lambda one: -one.depth)
        self.has_whole_issues = any(pattern.may_lack_a_page for pattern in self.patterns)
        self.is_default = settings == built_in_schemes()[DEFAULT]
        self.parts: Callable[[str], NameParts | None] = lru_cache(4096)(self._parts)
        """Return all that a sorted file's name says, or None if it is misnamed."""

    def __reduce__(self) -> tuple[Callable[..., "NamingScheme"], tuple[str, tuple[str, ...]]]:
        return _compiled, (self._text, self._codes)

    def __str__(self) -> str:
        return self._text

    def with_codes(self, codes: Iterable[str]) -> "NamingScheme":
        """Return the scheme that spells titles as these codes do. Default names are taken as they are."""
        return self if self.is_default else _compiled(self._text, tuple(codes))

    def _spelt(self, title: str) -> str:
        return self._spellings.get(title) or self._spellings.get(title.upper(), title)

    def has(self, part: str) -> bool:
        """Return whether any pattern has this part, such as `section`."""
        return any(part in pattern.keys for pattern in self.patterns)

    def _parts(self, name: str) -> NameParts | None:
        name = _as_delivered(name)
        for pattern in self.patterns:
            if parts := pattern.read(name):
                if self._codes and (code := self._spelt(parts.page.code)) != parts.page.code:
                    return parts._replace(page=parts.page._replace(code=code))
                return parts
        return None

    def page(self, name: str) -> PageName | None:
        """Return the page that a sorted file's name stands for, or None if it is misnamed."""
        parts = self.parts(name)
        return parts.page if parts else None

    def read(self, path: str) -> PageName | None:
        """Return the page that a path below the FTP folder stands for, or None if it is misnamed."""
        return self.page(self.sorted_name(path))

    def sorted_name(self, path: str) -> str:
        """Return a file's name once it is sorted."""
        name = path.rpartition("/")[2]
        if not self._with_folders:
            return name
        # A zip stands for a folder of its name, or else for nothing.
        paths = [_ZIP.sub(r"\1/", path), _ZIP.sub("", path), path] if ".zip/" in path.lower() else [path]
        for pattern in self._with_folders:
            if pattern.fit(_as_delivered(name)):
                return name
            for spelling in paths:
                joined = JOINER.join(spelling.split("/")[-pattern.depth - 1 :])
                if pattern.fit(_as_delivered(joined)):
                    return joined
        if self.parts(name):
            return name
        joined = JOINER.join(paths[0].split("/")[-self._with_folders[0].depth - 1 - _SPARE_FOLDERS :])
        return joined if len(joined.encode(errors="replace")) <= _LONGEST_NAME else name

    def why_not(self, path: str) -> str:
        """Return why a path is not read, going by the pattern that it comes nearest to."""
        reasons, folders = [], _ZIP.sub(r"\1/", path).split("/")
        for pattern in self.patterns:
            if len(folders) <= pattern.depth:
                reasons.append((-1, f"it is not {pattern.depth} folders deep, as {pattern.text} is"))
            else:
                reasons.append(pattern.why_not(_as_delivered(JOINER.join(folders[-pattern.depth - 1 :]))))
        return max(reasons, key=lambda reason: reason[0])[1]

    def dates_in(self, name: str) -> Iterator[tuple[int, int, date]]:
        """Yield where a misnamed file's name has a date in one of the scheme's forms, and that date."""
        return (found for pattern in self.patterns for found in pattern.dates_in(name))

    def titles_in(self, path: str) -> list[str]:
        """Return what a misnamed file's title code may be, the longest first."""
        name = self.sorted_name(path)
        found = {pattern.title_in(name) for pattern in self.patterns}
        if self._with_folders:
            found.update(map(as_code, path.split("/")[:-1]))
        return sorted(set(map(self._spelt, found)) - {""}, key=lambda title: (-len(title), title))

    def salvage(self, path: str, known_codes: Container[str]) -> tuple[date | None, str | None]:
        """Return the date and the title code that can still be told from a misnamed file's path."""
        name = self.sorted_name(path)
        days = [*(day for _, _, day in self.dates_in(name)), *dates_in(name)]
        return next(iter(days), None), next((one for one in self.titles_in(path) if one in known_codes), None)

    def day_of(self, path: str) -> date | None:
        """Return the date in a path, whether or not the file is well named."""
        page = self.read(path)
        return page.day if page else self.salvage(path, ())[0]

    def renumbered(self, name: str, number: int) -> str:
        """Return the name that another page of a well-named file's series would have."""
        name = _as_delivered(name)
        return next(pattern for pattern in self.patterns if pattern.read(name)).renumbered(name, number)

    def can_have_title(self, code: str) -> bool:
        """Return whether a name could carry this title code."""
        return any(pattern.can_have_title(code) for pattern in self.patterns)

    def example(self, code: str = "DOM", day: date = date(2021, 3, 5)) -> str:
        """Return the sorted name that an issue's first page might have."""
        pattern = next((one for one in self.patterns if one.can_have_title(code)), self.patterns[0])
        return pattern.example(code, day)


def _as_delivered(name: str) -> str:
    """Return a name without the suffix of a second version, and with accents as one character each."""
    return original_name(name if name.isascii() else unicodedata.normalize("NFC", name))


@cache
def built_in_schemes() -> dict[str, SchemeSettings]:
    """Return the built-in schemes by name."""
    text = resources.files("tasks.newspapers.naming").joinpath("schemes.toml").read_text()
    return {name: SchemeSettings(**table) for name, table in tomllib.loads(text).items()}


def load_scheme(naming: Naming | None = None) -> NamingScheme:
    """Return the scheme that a flag or a setting gives. Raises UsageError if it is wrong or ambiguous."""
    own = naming if isinstance(naming, SchemeSettings) else SchemeSettings()
    typed = own.patterns if isinstance(naming, SchemeSettings) else DEFAULT if naming is None else naming
    entries = [
        one.strip() for text in ([typed] if isinstance(typed, str) else typed) for one in text.split("|")
    ]
    patterns, fields = list[str](), dict[str, object]()
    for entry in filter(None, entries):
        if "{" in entry:
            patterns.append(entry)
        else:
            patterns += (built_in := _built_in(entry)).patterns
            fields |= built_in.model_dump(exclude_defaults=True)
    if not 0 < len(patterns) <= MOST_PATTERNS:
        raise UsageError(f"A naming scheme has from 1 to {MOST_PATTERNS} patterns.", _HOW)
    fields |= own.model_dump(exclude_defaults=True) | {"patterns": list(dict.fromkeys(patterns))}
    settings = SchemeSettings.model_validate(fields)
    if settings not in built_in_schemes().values():
        must_be_sound(tuple(settings.patterns))
    return _compiled(settings.model_dump_json(exclude_defaults=True), ())


def _built_in(name: str) -> SchemeSettings:
    schemes = built_in_schemes()
    for known, settings in schemes.items():
        if known.lower() == as_code(name).lower():
            return settings
    raise UsageError(
        f"There is no naming scheme {printable(name):.200}.{suggestion(name, schemes)}",
        f"Choose from {', '.join(schemes)}. Or: {_HOW}",
    )


@lru_cache(maxsize=64)
def must_be_sound(patterns: tuple[str, ...]) -> None:
    """Raise UsageError if a pattern is wrong, or a name could be read in two ways."""
    pieces = {}
    for text in patterns:
        try:
            pieces[text] = Pattern(text).pieces
        except PatternError as error:
            reason = str(error) if str(error).endswith("?") else f"{error}."
            raise UsageError(f"The pattern {printable(text):.300} cannot be used: {reason}", _HOW) from None
    for one, other in combinations_with_replacement(patterns, 2):
        if found := find_ambiguity(pieces[one], pieces[other]):
            which = f"pattern {one} is" if one == other else f"patterns {one} and {other} are"
            raise UsageError(
                f"The {which} ambiguous: {found.name} could be {found.one}; or {found.other}.",
                "Give a part a width or a kind, such as {title:3} or {title:letters}, or drop a pattern.",
            )


@lru_cache(maxsize=64)
def _compiled(settings: str, codes: tuple[str, ...]) -> NamingScheme:
    return NamingScheme(SchemeSettings.model_validate_json(settings), codes)


@cache
def default_scheme() -> NamingScheme:
    """Return the scheme of names like `DOMED1-20210305-001.pdf`."""
    return load_scheme()
