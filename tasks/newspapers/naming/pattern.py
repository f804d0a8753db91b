"""One naming pattern, compiled: reads a name into its parts, or says why it cannot.

A pattern works on a file's sorted name, in which the folders that it spans are joined by `_`.
"""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import date, timedelta
from functools import cached_property, lru_cache
from operator import itemgetter

from tasks.newspapers.naming.names import NameParts, PageName, as_code
from tasks.newspapers.naming.syntax import JOINER, TEXT, Piece, Pieces, every_piece, key_of, parse_pattern

_MONTHS = (
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
)
WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_IN_ORDER = ("title", "section", "edition", "issue", "year", "letters", "page", "revision", TEXT)
# A greater number after a page's own is a version or a time, not the end of a range.
_MOST_NAMED = 7
_SECOND_NUMBER = re.compile(r"[-_+&][A-UW-Z]{0,2}([0-9]{1,4})(?![0-9])")  # V2 is a version
_EXAMPLES = {"section": "ED1", "edition": "A", "page": "001", "issue": "1", "revision": "1"}


class Pattern:
    """Reads the names of one pattern. Raises PatternError if the pattern is wrong."""

    def __init__(self, text: str) -> None:
        self.text, self.pieces = text, parse_pattern(text)
        self._parts = [piece for piece in every_piece(self.pieces) if piece.key]
        self.keys = [piece.key for piece in self._parts]
        self.depth = sum(piece.typed == "/" for piece in every_piece(self.pieces))
        self.may_lack_a_page = "page" not in map(key_of, self.pieces)
        # A last, empty group stands for each part that the pattern lacks.
        self.fit = re.compile(_regex(self.pieces) + "()").fullmatch
        self._in_order = itemgetter(*(self.keys.index(key) if key in self.keys else -1 for key in _IN_ORDER))
        dated = [position for position, key in enumerate(self.keys) if key.startswith("%")]
        self._date_keys, self._date_values = tuple(self.keys[at] for at in dated), itemgetter(*dated)
        self._repeats = {key: self._positions(key) for key in _IN_ORDER if self.keys.count(key) > 1}
        self._tidied = [
            (position, piece.any_case, piece.key == "title")
            for position, piece in enumerate(self._parts)
            if piece.any_case or (piece.key == "title" and " " in piece.characters.members)
        ]

    def _positions(self, key: str) -> list[int]:
        return [position for position, other in enumerate(self.keys) if other == key]

    def read(self, name: str) -> NameParts | None:
        """Return a name's parts, or None if it does not fit."""
        if match := self.fit(name):
            try:
                return self._parts_of(match)
            except ValueError:
                return None
        return None

    def _parts_of(self, match: re.Match[str]) -> NameParts:
        values: Sequence[str] = match.groups("")
        if self._tidied or self._repeats:
            values = self._tidy(list(values))
        title, section, edition, issue, year, letters, page, revision, text = self._in_order(values)
        last = number = int(page or 1)
        if text and page and (second := _SECOND_NUMBER.match(text)):
            is_next = match.end(self.keys.index("page") + 1) == match.start(self.keys.index(TEXT) + 1)
            if is_next and number < int(second[1]) <= number + _MOST_NAMED:
                last = int(second[1])
        identity = PageName(title, section, _day(self._date_keys, self._date_values(values)), letters, number)
        return NameParts(identity, last, not page, edition, int(revision or 0), issue, year, text)

    def _tidy(self, values: list[str]) -> list[str]:
        for position, any_case, is_title in self._tidied:
            value = as_code(values[position]) if is_title else values[position]
            if is_title and not value:
                raise ValueError("its title has no letter or digit")
            values[position] = value.upper() if any_case else value
        for key, positions in self._repeats.items():
            given = [values[position] for position in positions if values[position]]
            if key != TEXT and len({value.upper().lstrip("0") for value in given}) > 1:
                raise ValueError(f"it gives the {key} as both {' and '.join(dict.fromkeys(given))}")
            values[positions[0]] = " ".join(given) if key == TEXT else next(reversed(given), "")
        return values

    def why_not(self, name: str) -> tuple[int, str]:
        """Return how much of a name fits, and what is wrong with the rest."""
        if match := self.fit(name):
            try:
                self._parts_of(match)
            except ValueError as error:
                return len(name), str(error)
        count, start = next(
            (count, match)
            for count in reversed(range(len(self.pieces) + 1))
            if (match := re.match(_regex(self.pieces[:count]), name))
        )
        rest = [piece for piece in self.pieces[count:] if isinstance(piece, Piece)]
        fixed = next((at for at, piece in enumerate(rest) if piece.key), len(rest))
        wanted = "".join(piece.typed for piece in rest[: fixed or 1])
        wanted, left = repr(wanted) if fixed else wanted or "the end", name[start.end() :]
        where = f"after {start[0][-40:]!r}" if start[0] else "at its start"
        return start.end(), f"{where} it has {repr(left[:40]) if left else 'nothing'}, where {wanted} belongs"

    def renumbered(self, name: str, number: int) -> str:
        """Return the name that another page of the same series would have, less any free text at its end."""
        match = self.fit(name)
        assert match, name
        spans = {
            match.span(at + 1): f"{number:0{len(match[at + 1] or '')}}" for at in self._positions("page")
        }
        for position in self._positions(TEXT):
            if match.end(position + 1) == len(name) - len(".pdf") and not self._parts[position].least:
                spans[match.span(position + 1)] = ""
        for (start, end), text in sorted(spans.items(), reverse=True):
            name = name[:start] + text + name[end:] if start >= 0 else name
        return name[:-4] + ".pdf"

    def example(self, code: str, day: date) -> str:
        """Return the sorted name that an issue's first page might have."""
        runs = []
        for piece in (piece for piece in self.pieces if isinstance(piece, Piece) and piece.least):
            if not piece.key or piece.key.startswith("%"):
                runs.append(day.strftime(piece.key) if piece.key else piece.typed.replace("/", JOINER))
            elif "A" in piece.characters.members:
                text = code if piece.key == "title" else _EXAMPLES.get(piece.key, "")
                runs.append(text[: piece.most].ljust(piece.least, "X"))
            else:
                runs.append(_EXAMPLES.get(piece.key, str(day.year))[-(piece.most or 1) :].zfill(piece.least))
        return "".join(runs)

    def dates_in(self, text: str) -> Iterator[tuple[int, int, date]]:
        """Yield where a misnamed file's name has a date in this pattern's form, and that date."""
        regex, keys = self._date_search
        for match in regex.finditer(text):
            found = [
                (key, value) for key, value in zip(keys, match.groups("")[1:], strict=True) if "%" in key
            ]
            with suppress(ValueError):
                yield *match.span(1), _day(*zip(*found, strict=True))

    @cached_property
    def _date_search(self) -> tuple[re.Pattern[str], list[str]]:
        dated = [at for at, one in enumerate(self.pieces) if isinstance(one, Piece) and "%" in one.key]
        first, last = dated[0], dated[-1] + 1
        # Where a fixed letter stands beside the date, a digit there would be part of another number.
        before = "(?<![0-9])" if not first or key_of(self.pieces[first - 1]) == "" else ""
        after = "(?![0-9])" if key_of(self.pieces[last]) == "" else ""
        span = self.pieces[first:last]
        # Free text is bounded here, or searching would take quadratic time.
        regex = _regex(span).replace("{0,}?", "{0,80}?")
        return re.compile(f"{before}(?=({regex}){after})"), [one.key for one in every_piece(span) if one.key]

    def title_in(self, name: str) -> str:
        """Return what stands in a misnamed file's name where the title belongs, or ""."""
        match = self._up_to_the_title.match(name)
        title = as_code(match.groups()[-1]) if match else ""
        return title.upper() if self._parts[self.keys.index("title")].any_case else title

    @cached_property
    def _up_to_the_title(self) -> re.Pattern[str]:
        count = [*map(key_of, self.pieces)].index("title") + 1
        return re.compile(_regex(self.pieces[:count]))

    def can_have_title(self, code: str) -> bool:
        """Return whether a name could carry this title code."""
        title = self._parts[self.keys.index("title")]
        return re.fullmatch(_regex([title]), code) is not None


def _regex(pieces: Pieces) -> str:
    runs = []
    for piece in pieces:
        if not isinstance(piece, Piece):
            runs.append(f"(?:{_regex(piece.pieces)})?")
        elif piece.key:
            lazily = "?" if piece.key == TEXT else ""
            runs.append(f"({piece.characters.regex}{{{piece.least},{piece.most or ''}}}{lazily})")
        else:
            runs.append(piece.characters.regex)
    return "".join(runs)


@lru_cache(maxsize=16_384)
def _day(directives: tuple[str, ...], values: tuple[str, ...]) -> date:
    """Return the day that a name's pieces of a date spell, or the month's first. Raises ValueError."""
    found: dict[str, int] = {}
    for directive, value in zip(directives, values, strict=True):
        if value:
            unit, number = _unit_of_date(directive[-1], value)
            if found.setdefault(unit, number) != number:
                raise ValueError("it has two dates that differ")
    try:
        day = date(found["Y"], found.get("m", 1), found.get("d", 1))
        day = date(day.year, 1, 1) + timedelta(found["j"] - 1) if "j" in found else day
    except (ValueError, OverflowError):
        raise ValueError(f"{' '.join(values)} is no day of the calendar") from None
    actual = {"Y": day.year, "m": day.month, "d": day.day, "a": day.isoweekday()}
    if any(found.get(unit, number) != number for unit, number in actual.items()):
        raise ValueError(f"{' '.join(values)} is not one day: {day} is a {day:%A}")
    return day


def _unit_of_date(letter: str, value: str) -> tuple[str, int]:
    if letter == "y":
        return "Y", 2000 + int(value)
    if letter not in "bBaA":
        return letter, int(value)
    unit, what, names = ("m", "month", _MONTHS) if letter in "bB" else ("a", "weekday", WEEKDAYS)
    for number, name in enumerate(names, 1):
        if name.startswith(value.lower()):
            return unit, number
    raise ValueError(f"{value} is no {what}")
