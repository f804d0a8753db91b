"""The language of naming patterns, such as `{title}/{date:%Y-%m-%d}/Page {page}[ v{revision}].pdf`."""

import re
import string
import unicodedata
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from tasks.common.text import suggestion

LONGEST_PATTERN, WIDEST_PART, MOST_OPTIONAL = 300, 80, 8
TEXT = "text"
# What stands for the `/` between folders once a file is sorted.
JOINER = "_"


class Characters(NamedTuple):
    """A class of characters: as a regular expression, and by its members. `é` stands for all beyond ASCII."""

    regex: str
    members: frozenset[str]


_LETTERS = Characters("[A-Za-z]", frozenset(string.ascii_letters))
_DIGITS = Characters("[0-9]", frozenset(string.digits))
_CODE = Characters("[A-Za-z0-9]", _LETTERS.members | _DIGITS.members)
_WORDS = Characters("[-A-Za-z0-9 _.,'&\xa0-\ud7ff]", _CODE.members | set("- _.,'&é"))
_ANY = Characters("[^/]", frozenset(string.printable + "é") - {"/"})
_CAPITALS = Characters("[A-Z]", frozenset(string.ascii_uppercase))
_CLASSES = {"letters": _LETTERS, "capitals": _CAPITALS, "digits": _DIGITS, "words": _WORDS}

# Each part's characters, and its least and greatest width, unless the pattern says otherwise.
PARTS: dict[str, tuple[Characters, int, int | None]] = {
    "title": (_CODE, 1, 40),
    "section": (_CODE, 1, 20),
    "edition": (_CODE, 1, 20),
    "issue": (_DIGITS, 1, 6),
    "year": (_DIGITS, 4, 4),
    "letters": (_LETTERS, 0, 2),
    "page": (_DIGITS, 1, 4),
    "revision": (_DIGITS, 1, 2),
    TEXT: (_ANY, 0, None),
}
_NUMBERS = ("issue", "year", "page", "revision")
_DIRECTIVES = {
    "%Y": (_DIGITS, 4, 4),
    "%y": (_DIGITS, 2, 2),
    "%m": (_DIGITS, 2, 2),
    "%-m": (_DIGITS, 1, 2),
    "%d": (_DIGITS, 2, 2),
    "%-d": (_DIGITS, 1, 2),
    "%j": (_DIGITS, 3, 3),
    "%b": (_LETTERS, 3, 3),
    "%B": (_LETTERS, 3, 9),
    "%a": (_LETTERS, 3, 3),
    "%A": (_LETTERS, 3, 9),
}
# Dates as the manual and Java spell them, longest first.
_SPELT = {"yyyy": "%Y", "yy": "%y", "mmmm": "%B", "mmm": "%b", "mm": "%m", "dd": "%d"}
_TOKEN = re.compile(r"\\(.?)|\{([^{}]*)\}|(.)", re.DOTALL)


class PatternError(ValueError):
    """A pattern is wrong. The message says why, in words that follow "cannot be used:"."""


class Piece(NamedTuple):
    """A run of characters in a name. `key` is a part's name, a date's directive, or empty for a fixed letter.

    `typed` is how the pattern has it. `most` is None if there is no limit.
    """

    key: str
    typed: str
    characters: Characters
    least: int = 1
    most: int | None = 1
    any_case: bool = False


class OptionalPieces(NamedTuple):
    """What a pattern has between square brackets."""

    pieces: Sequence["Piece | OptionalPieces"]


Pieces = Sequence[Piece | OptionalPieces]


def key_of(piece: Piece | OptionalPieces) -> str | None:
    """Return a piece's key, or None if it is optional."""
    return piece.key if isinstance(piece, Piece) else None


def every_piece(pieces: Pieces) -> Iterator[Piece]:
    """Yield the pieces in order, optional ones included."""
    for piece in pieces:
        yield from [piece] if isinstance(piece, Piece) else every_piece(piece.pieces)


def parse_pattern(pattern: str) -> Pieces:
    """Return a pattern's pieces. Raises PatternError."""
    if len(pattern) > LONGEST_PATTERN:
        raise PatternError(f"it is longer than {LONGEST_PATTERN} characters")
    text = unicodedata.normalize("NFC", pattern)
    if not text.lower().endswith(".pdf"):
        raise PatternError("it does not end in .pdf")
    if any(folder in ("", ".", "..") for folder in text.split("/")):
        raise PatternError("it is not a path below the FTP folder")
    # A folder that is named by the title alone often has the title in full.
    text = re.sub(r"(?<![^/])\{title\}(?=/)", "{title:words}", text)
    open_groups: list[list[Piece | OptionalPieces]] = [[]]
    for token in _TOKEN.finditer(text):
        escaped, part, letter = token.groups()
        if letter == "[":
            open_groups.append([])
        elif letter == "]":
            if len(open_groups) == 1:
                raise PatternError("it has a ] with no [ before it")
            inner = open_groups.pop()
            open_groups[-1].append(OptionalPieces(inner))
        else:
            open_groups[-1] += _part(part) if part is not None else [_typed_letter(letter, escaped)]
    if open_groups[1:]:
        raise PatternError("it has a [ with no ] after it")
    if len(re.findall(r"(?<!\\)\[", text)) > MOST_OPTIONAL:
        raise PatternError(f"it has more than {MOST_OPTIONAL} optional parts")
    _must_be_complete(open_groups[0])
    return open_groups[0]


def _typed_letter(letter: str | None, escaped: str | None) -> Piece:
    if letter in ("{", "}"):
        raise PatternError(f"it has a {letter} without its partner")
    if letter is None and escaped not in ("[", "]", "{", "}"):
        raise PatternError("it has a backslash, and folders are parted by /")
    return _fixed(letter or escaped or "")


def _fixed(letter: str) -> Piece:
    spellings = {JOINER} if letter == "/" else {letter, letter.lower()[0], letter.upper()[0]}
    return Piece("", letter, Characters(f"[{re.escape(''.join(sorted(spellings)))}]", frozenset(spellings)))


def _part(typed: str) -> list[Piece]:
    name, _, details = typed.partition(":")
    if (name := name.strip().lower()) == "date":
        return _date(details or "%Y%m%d", f"{{{typed}}}")
    if name not in PARTS:
        known = ["date", *PARTS]
        hint = suggestion(name, known) or f" The parts are {', '.join(known)}."
        raise PatternError(f"there is no part {{{name}}}.{hint}".removesuffix("."))
    (characters, least, most), any_case = PARTS[name], False
    for word in details.lower().replace(",", " ").split():
        if width := re.fullmatch(r"([0-9]{1,3})(?:-([0-9]{1,3}))?", word):
            least, most = int(width[1]), int(width[2] or width[1])
            if not least <= most <= WIDEST_PART or not most:
                raise PatternError(f"the width of {{{typed}}} is not from 1 to {WIDEST_PART}, least first")
        elif word in _CLASSES and name not in _NUMBERS and (word != "words" or name == "title"):
            characters = _CLASSES[word]
        elif word == "anycase":
            any_case = True
        else:
            raise PatternError(f"{{{name}}} cannot take {word!r}; give a width such as 3 or 2-4")
    return [Piece(name, f"{{{typed}}}", characters, least, most, any_case)]


def _date(form: str, typed: str) -> list[Piece]:
    if "%" not in form:
        form = re.sub("|".join(_SPELT), lambda found: _SPELT[found[0].lower()], form, flags=re.IGNORECASE)
    pieces = []
    for token in re.findall("%-?.?|.", form, re.DOTALL):
        if token in _DIRECTIVES:
            pieces.append(Piece(token, typed, *_DIRECTIVES[token]))
        elif token.startswith("%"):
            raise PatternError(f"a date has no {token}; it is made of {', '.join(_DIRECTIVES)}")
        else:
            pieces.append(_fixed(token))
    return pieces


def _must_be_complete(pieces: Pieces) -> None:
    needed = {piece.key for piece in pieces if isinstance(piece, Piece) and piece.least}
    if "title" not in needed:
        raise PatternError("it needs a {title} that is not optional")
    has_month = not needed.isdisjoint(("%m", "%-m", "%b", "%B", "%j"))
    if needed.isdisjoint(("%Y", "%y")) or not has_month:
        raise PatternError("it needs a {date} with a year and a month, such as {date:%Y-%m-%d}")
    optional = [
        piece for group in pieces if isinstance(group, OptionalPieces) for piece in every_piece([group])
    ]
    if any(piece.typed == "/" for piece in optional):
        raise PatternError("a folder cannot be optional; give a second pattern without it")
    texts = [piece for piece in every_piece(pieces) if piece.key == TEXT and piece.least != piece.most]
    if texts[2:] or sum(piece.most is None for piece in texts) > 1:
        raise PatternError(
            "nothing tells where one {text} ends and the next starts; give one a width, such as {text:1-20}"
        )
