"""Compares a place with what its record says was done to hide it, such as "generalised to 10 km"."""

import math
import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

METRES_PER_DEGREE = 111_320
_DEGREES_PER_UNIT = {
    r"km|kilomet\w+": 1000 / METRES_PER_DEGREE,
    r"mi|miles?": 1609 / METRES_PER_DEGREE,
    r"(?:arc[ -]?)?min(?:ute)?s?": 1 / 60,
    r"m|met(?:er|re)s?": 1 / METRES_PER_DEGREE,
    r"°|(?:decimal )?deg(?:ree)?s?": 1.0,
}
_AMOUNT = r"(?<![\d.,])(\d{1,3}(?:,000){1,3}|\d{0,9}[.,]?\d{1,9})"
_UNITS = "|".join(f"({unit})" for unit in _DEGREES_PER_UNIT)
_SIZE = re.compile(rf"{_AMOUNT}[ -]?(?:{_UNITS})(?![a-z])")
_DECIMALS = re.compile(r"\b(\d) ?(?:decimals?\b(?! deg)|d\.?p\b)")
_IN_WORDS = {
    r"\b(?:a )?tenth(?: of a)? deg": "0.1 deg",
    r"\b(?:a )?half(?: a|[ -]of a)?[ -]deg": "0.5 deg",
    r"\b(?:a )?quarter(?: of a)?[ -]deg": "0.25 deg",
    r"\b(?:nearest|whole) (?=deg|km|kilom|min)": "nearest 1 ",
    r"\bone\b": "1",
    r"\btwo\b": "2",
    r"\bthree\b": "3",
    r"\bfive\b": "5",
    r"\bten\b": "10",
}
_CLAUSES = re.compile(r"[;|\n]|\.\s")
_OF_COORDINATES = re.compile(
    r"coordinat|georef|latitud|longitud|\bgps\b|\b(?:exact|precise) (?:locat|locali|position)"
)
_OF_A_PLACE = re.compile(r"(?<!storage )\b(?:locality|location)\b(?! of the (?:specimen|original))")
_OF_SOMETHING_ELSE = re.compile(r"elevation|altitude|depth|height|length|\btime")
_OF_HIDING = re.compile(r"generali[sz]|round|obscur|blur|fuzz|grid")
_OF_WITHHOLDING = re.compile(r"withh[eo]ld|redact|suppress|mask|hidden|conceal")
_OF_A_CELL = re.compile(r"cent(?:er|re|roid)|grid|cell|square|random|obscur")
_FRACTION = re.compile(r"(?<![\d.])\d{1,3}[.,](\d+)")
_SECONDS = re.compile(
    r"\d{1,3}[°d: ] ?\d\d?['\u2032m: ] ?(?!0+\b)\d\d?(?:\.\d+)? ?(?:[\"\u2033]|''|[NSEW]\b)"
)
# Free text has other numbers too, so these ask for both halves of a point, or for its signs.
_BETWEEN = r"""[\s°º,;/NSEWO"':=(\[-]{1,9}(?:(?i:decimal)?(?i:l[aon][a-z]{1,7})\.?[\s"':=NSEW-]{1,6})?"""
_PAIR = re.compile(
    rf"(?<![\d.:/])(\d{{1,3}}[.,]\d+){_BETWEEN}(\d{{1,3}}[.,]\d+)"
    r"(?![\d/]|\.\d| ?(?:[cmk\u00b5]?[mgl]|%)(?!\w))"
)
_ANGLE = re.compile(
    r"(?<![\d.])\d{1,3} ?(?:[°º\u02da]|deg\.?|d) ?(?P<minutes>\d\d?)"
    r"(?:(?P<fraction>[.,]\d+) ?['\u2019\u2032NSEW]| ?['\u2019\u2032m] ?(?P<seconds>\d\d?)(?![\d°º])"
    r"| ?['\u2019\u2032])"
)
_SPACED_ANGLE = re.compile(r"(?<![\d.])\d{1,3}[ :]\d\d?[ :](?!0+\b)\d\d?(?:\.\d+)? ?[NS]\b")
# UTM to the metre, and the squares of MGRS or a national grid.
_UTM = re.compile(r"\b\d\d? ?[C-X],? (?:E ?)?\d{6,7} ?(?:m?E)?,? (?:N ?)?\d{7}(?!\d)")
_SQUARE = re.compile(
    r"(?:\b\d\d?[C-X] ?|(?i:grid(?: ref\w*)?|\bN?GR|\bOSGB)\W{1,3})[A-Z]{2} ?(\d{2,5} ?\d{2,5})\b"
)
_METRES_PER_SQUARE = 100_000
_WITHHELD_DEGREES = 0.01  # a point that is said to be withheld may still be given to the kilometre
_LONGEST_STATEMENT = 2000
_MUCH_FINER = 6  # a tenth of a degree is written in whole minutes


class Place(NamedTuple):
    """An event's place. `point` has the decimal coordinates, and `uncertainty` is in metres."""

    point: Sequence[str]
    uncertainty: float
    verbatim: str


class Resolution(NamedTuple):
    """How coarse a place is said to be. `is_cell` if the point may be any in a cell of that size."""

    degrees: float
    is_cell: bool
    words: str

    @property
    def decimals(self) -> int:
        """As many as it takes to round to this resolution."""
        return max(math.ceil(-math.log10(self.degrees) - 1e-9), 0)


def faults(place: Place, generalisations: str, withheld: str) -> Iterator[tuple[str, str]]:
    """Yield each field that is finer than the record says. The message does not repeat the place."""
    resolution = stated_resolution(generalisations, withheld)
    if resolution is None:
        return
    is_anywhere_in_cell = (
        resolution.is_cell and place.uncertainty >= resolution.degrees * METRES_PER_DEGREE / 2
    )
    if not is_anywhere_in_cell and any(_is_finer(text, resolution) for text in place.point):
        yield "decimalLatitude", f'the point is finer than "{resolution.words:.100}"'
    fractions = (len(digits.rstrip("0")) for digits in _FRACTION.findall(place.verbatim))
    has_seconds = resolution.degrees > 1 / 600 and _SECONDS.search(place.verbatim)
    if has_seconds or (not is_anywhere_in_cell and max(fractions, default=0) > resolution.decimals + 1):
        yield (
            "verbatimCoordinates",
            f'the verbatim place or footprint is finer than "{resolution.words:.100}"',
        )


def is_revealed_by(text: str, resolution: Resolution) -> bool:
    """Return whether free text, such as a label's, has coordinates that are finer than the resolution."""
    for pair in _PAIR.findall(text):
        point = [half.replace(",", ".").rstrip("0") for half in pair]
        decimals = min(len(half.partition(".")[2]) for half in point)
        is_a_point = min(map(float, point)) <= 90 and max(map(float, point)) <= 180
        if (
            is_a_point
            and decimals > max(resolution.decimals, 1)
            and any(_is_finer(half, resolution) for half in point)
        ):
            return True
    return any(size * _MUCH_FINER < resolution.degrees * 0.999 for size in _precisions(text))


def _precisions(text: str) -> Iterator[float]:
    """Yield how fine each angle or grid reference in a text is, in degrees."""
    for angle in _ANGLE.finditer(text):
        if int(angle["seconds"] or 0):
            yield 1 / 3600
        elif decimals := len((angle["fraction"] or "")[1:].rstrip("0")):
            yield 10.0**-decimals / 60
        elif int(angle["minutes"]) % 15:
            yield 1 / 60
    if _SPACED_ANGLE.search(text):
        yield 1 / 3600
    if _UTM.search(text):
        yield 1 / METRES_PER_DEGREE
    for digits in _SQUARE.findall(text):
        yield _METRES_PER_SQUARE / 10 ** (len(digits.replace(" ", "")) // 2) / METRES_PER_DEGREE


def _is_finer(coordinate: str, resolution: Resolution) -> bool:
    decimals = len(coordinate.partition(".")[2])
    if decimals <= resolution.decimals:
        return False
    # The corner or the centre of a cell, as nearly as its decimals can say.
    half = resolution.degrees / 2
    return abs(math.remainder(float(coordinate), half)) > min(0.51 * 10**-decimals, half / 100) + 1e-9


def stated_resolution(generalisations: str, withheld: str) -> Resolution | None:
    """Return the finest size that either statement gives, or else that of coordinates which are withheld."""
    return _resolution(generalisations[:_LONGEST_STATEMENT], withheld[:_LONGEST_STATEMENT])


@lru_cache(maxsize=256)
def _resolution(generalisations: str, withheld: str) -> Resolution | None:
    resolutions, unsized = [], None
    for statement in (generalisations, withheld):
        for words in map(str.strip, _CLAUSES.split(statement)):
            text = words.lower()
            is_hidden = statement is withheld or _OF_HIDING.search(text) or _OF_WITHHOLDING.search(text)
            is_of_place = bool(_OF_COORDINATES.search(text) or (is_hidden and _OF_A_PLACE.search(text)))
            if not is_of_place and _OF_SOMETHING_ELSE.search(text):
                continue
            if statement is generalisations or is_of_place or _OF_HIDING.search(text):
                resolutions += [
                    Resolution(size, bool(_OF_A_CELL.search(text)), words) for size in _sizes(text) if size
                ]
            if is_of_place and is_hidden:
                unsized = Resolution(_WITHHELD_DEGREES, bool(_OF_A_CELL.search(text)), words)
    return min(resolutions, default=unsized)


def _sizes(text: str) -> Iterator[float]:
    """Yield the sizes in a statement, in degrees."""
    for words, figure in _IN_WORDS.items():
        text = re.sub(words, figure, text)
    yield from (10.0 ** -int(count) for count in _DECIMALS.findall(text))
    for number, *units in _SIZE.findall(text):
        amount = float(number.replace(",000", "000").replace(",", "."))
        yield from (
            amount * size for unit, size in zip(units, _DEGREES_PER_UNIT.values(), strict=True) if unit
        )
