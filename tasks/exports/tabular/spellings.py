"""Gives the dates and numbers of a table Darwin Core's spelling. What could mean two things is no guess."""

import re
import unicodedata
from collections.abc import Callable, Container, Iterator
from contextlib import suppress
from datetime import date, timedelta
from decimal import Decimal
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc
from dateutil.parser import parserinfo

from tasks.common.formats.tables import ERROR_VALUE
from tasks.exports import findings
from tasks.exports.checks.dates import span_of
from tasks.exports.findings import Problem
from tasks.exports.mapping.values import identifier, plain
from tasks.exports.tabular import arrays
from tasks.exports.tabular.arrays import Mask, Rows, Texts
from tasks.exports.tabular.terms import ID

DAY_FIRST, MONTH_FIRST, EXCEL, EXCEL_1904 = "day/month/year", "month/day/year", "excel", "excel 1904"
DATES = frozenset(
    [
        "eventDate",
        "dateIdentified",
        "georeferencedDate",
        "modified",
        "available",
        "CreateDate",
        "digitizationDate",
        "measurementDeterminedDate",
        "relationshipEstablishedDate",
    ]
)
_COORDINATES = {"decimalLatitude": "NS", "decimalLongitude": "EW"}
_WHOLE = re.compile(r"year|month|day|individualCount|\w+DayOfYear|Pixel.Dimension")
_MEASURES = re.compile(r"\w+InMeters|coordinatePrecision|\w+SpatialFit|sampleSizeValue|frameRate")
_EPOCHS = {EXCEL: date(1899, 12, 30), EXCEL_1904: date(1904, 1, 1)}
_ROMAN = ["i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix", "x", "xi", "xii"]
_MONTHS = parserinfo()
_DASHES = dict.fromkeys((*range(0x2010, 0x2016), 0x2212), "-")
_CLOCK = re.compile(r"(?:,? +|T)(\d\d?):(\d\d)(?::(\d\d)(?:\.0+)?)? ?([ap]m)?$", re.IGNORECASE)
_MIDNIGHT = re.compile(r"(?<=^\d{4}-\d\d-\d\d)[T ]00:00(?::00(?:\.0+)?)?$")
_DATE_WORDS = re.compile(r"(\d+)(?:st|nd|rd|th)?|([a-z]+)")
_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}(?:([,. '\u2019])\d{3})(?:\1\d{3})*(?:(?!\1)[.,]\d+)?", re.ASCII)
_NUMBER = re.compile(r"[+-]?(\d{1,20}[.,]?\d{0,30}|[.,]\d{1,30})(e[+-]?\d\d?)?", re.ASCII | re.IGNORECASE)
_PART = r"(\d{1,3}(?:[.,]\d+)?)"
_ANGLE = re.compile(
    rf"(-|[NSEW])? ?{_PART} ?[\u00b0o: ]? ?(?:(?<!\d){_PART} ?['\u2019\u2032: ]? ?"
    rf"(?:(?<!\d){_PART} ?(?:[\"\u201d]|''|\u2032\u2032)?)?)? ?([NSEW])?"
)
_ISO_DAY = r"^[0-9]{4}-[0-9][0-9]-[0-9][0-9]$"
_PLAIN_WHOLE = r"^(0|[1-9][0-9]*)$"


class Spelt(NamedTuple):
    """A value as it is published, and the `code` and the `fault` of its problem if it has one."""

    text: str
    code: str = ""
    fault: str = ""


class Conventions(NamedTuple):
    """How a table writes values: the format of each term's dates, and whether a point may mark thousands."""

    date_formats: dict[str, str]
    has_decimal_commas: bool


def respell(rows: Rows, terms: Container[str], conventions: Conventions) -> Iterator[tuple[int, Problem]]:
    """Respell these terms in place, and yield the position of each value that has a problem, with that."""
    for term in [term for term in rows.columns if term in terms]:
        yield from _without_errors(rows, term)
        texts, commas = rows[term], conventions.has_decimal_commas
        if term in DATES:
            spell = partial(spelt_date, conventions.date_formats.get(term, ""))
            yield from _respell(rows, term, _unlike(texts, _ISO_DAY), spell)
        elif term in _COORDINATES:
            spell = partial(spelt_coordinate, _COORDINATES[term])
            yield from _respell(rows, term, _unlike(texts, arrays.DECIMAL), spell)
        elif _WHOLE.fullmatch(term):
            yield from _respell(rows, term, _unlike(texts, _PLAIN_WHOLE), partial(_spelt_whole, term, commas))
        elif _MEASURES.fullmatch(term):
            yield from _respell(rows, term, _unlike(texts, _PLAIN_WHOLE), partial(spelt_number, commas))
        elif term == ID and arrays.has_control_bytes(texts):
            yield from _respell(rows, term, _unlike(texts, r"^[^\t\r\n]*$"), _spelt_identifier)


def _unlike(texts: Texts, pattern: str) -> Mask:
    return arrays.are_filled(texts) & ~arrays.mask_of(pc.match_substring_regex(texts, pattern))


def _without_errors(rows: Rows, term: str) -> Iterator[tuple[int, Problem]]:
    if (arrays.bytes_of(rows[term]) == ord("#")).any():
        damaged = arrays.mask_of(pc.match_substring_regex(rows[term], f"^{ERROR_VALUE.pattern}$"))
        yield from _respell(
            rows, term, damaged, lambda text: Spelt("", findings.DAMAGED_CELL.code, f"is {text}")
        )


def _respell(
    rows: Rows, term: str, odd: Mask, spell: Callable[[str], Spelt]
) -> Iterator[tuple[int, Problem]]:
    if not odd.any():
        return
    before = rows[term]
    results, indices = arrays.by_distinct(before.filter(odd), spell)
    spelt = [*map(results.__getitem__, indices.tolist())]
    rows.columns[term] = arrays.replaced(before, odd, [one.text for one in spelt])
    faulty = [(at, one) for at, one in zip(np.flatnonzero(odd).tolist(), spelt, strict=True) if one.code]
    if faulty and term == "eventDate":
        # The wording is still the record's, so it is not lost.
        lost = ~(arrays.are_filled(rows[term]) | arrays.are_filled(rows["verbatimEventDate"]))
        lost[[at for at, one in faulty if one.code == findings.DAMAGED_CELL.code]] = False
        rows.columns["verbatimEventDate"] = arrays.replaced(
            rows["verbatimEventDate"], lost, before.filter(lost)
        )
    yield from ((at, (one.code, term, one.fault)) for at, one in faulty)


def _spelt_identifier(text: str) -> Spelt:
    fault = f"has a tab or a line break, and was written as {identifier(text):.100}"
    return Spelt(identifier(text), findings.CONTROL_CHARACTER.code, fault)


def _plain(text: str) -> str:
    return unicodedata.normalize("NFKC", text[:100]).translate(_DASHES)


@lru_cache(maxsize=1 << 16)
def spelt_date(stated_format: str, text: str) -> Spelt:
    """Return a date in ISO 8601. One that cannot be read stays as it is, for the checks to name."""
    typed = _MIDNIGHT.sub("", _plain(text))
    with suppress(ValueError):
        span_of(typed)
        # 03041999 is no day of the year 304, but ISO 8601 cannot tell.
        if typed[0] in "12":
            return Spelt(
                f"{typed[:4]}-{typed[4:6]}-{typed[6:]}"
                if re.fullmatch(r"\d{8}", typed)
                else typed.replace(" ", "T")
            )
    if re.fullmatch(r"\d{5}([.,]\d+)?", typed):
        if stated_format in _EPOCHS:
            return Spelt((_EPOCHS[stated_format] + timedelta(int(typed[:5]))).isoformat())
        return _ambiguous(text, "may be a spreadsheet's count of days")
    clock = _CLOCK.search(typed)
    readings = sorted(set(_readings(typed[: clock.start()] if clock else typed, stated_format)))
    if len(readings) > 1:
        return _ambiguous(text, f"could be {' or '.join(readings[:2])}")
    return Spelt(readings[0] + (_time(clock) if clock else "") if readings else text)


def _ambiguous(text: str, why: str) -> Spelt:
    return Spelt("", findings.AMBIGUOUS_DATE.code, f"{text:.100} {why}")


def _time(clock: re.Match[str]) -> str:
    hour = int(clock[1]) % 12 + 12 * (clock[4].lower() == "pm") if clock[4] else int(clock[1])
    time = f"T{hour:02}:{clock[2]}:{clock[3] or '00'}"
    return "" if time == "T00:00:00" else time


def _readings(text: str, stated_format: str) -> Iterator[str]:
    """Yield every month or day in the calendar that a date could mean."""
    if re.search(r"[^\w\s./,'-]", text):
        return  # a question mark or a bracket qualifies it
    words = [digits or word for digits, word in _DATE_WORDS.findall(text.lower())]
    words = [word for word in words if word != "of" and _MONTHS.weekday(word) is None]
    orders = {2: ["my", "ym"], 3: ["ymd", "dmy", "mdy"]}.get(len(words), [])
    if len(words) == 3 and all(map(str.isdecimal, words)) and len(words[0]) < 4:
        orders = {DAY_FIRST: ["dmy"], MONTH_FIRST: ["mdy"]}.get(stated_format, orders)
    for order in orders:
        parts = dict(zip(order, words, strict=True))
        year, month, day = parts["y"], month_in(parts["m"]), parts.get("d", "1")
        if month and year.isdecimal() and len(year) in (2, 4) and day.isdecimal() and len(day) <= 2:
            # A collection spans centuries, so two digits do not say which.
            for whole in [year] if len(year) == 4 else [f"18{year}", f"19{year}"]:
                with suppress(ValueError):
                    yield date(int(whole), month, int(day)).isoformat()[
                        : None if "d" in order else len("1999-04")
                    ]


def month_in(word: str) -> int | None:
    """Return the month that a number, an English name or a Roman numeral means."""
    word = word.lower().rstrip(".")
    if word.isdecimal():
        return int(word) if len(word) <= 2 else None
    return _ROMAN.index(word) + 1 if word in _ROMAN else _MONTHS.month(word)


def spelt_number(has_decimal_commas: bool, text: str) -> Spelt:
    """Return a number as a plain decimal."""
    typed = _plain(text)
    if grouped := _THOUSANDS.fullmatch(typed):
        mark = grouped[1]
        if mark not in ".," or len(re.findall(r"\d\D", typed)) > 1:
            typed = typed.replace(mark, "")
        elif mark == "," or has_decimal_commas:
            either = f"{typed.replace(mark, '')} or {typed.replace(mark, '.')}"
            return Spelt("", findings.BAD_NUMBER.code, f"{text:.100} could be {either}, and was left empty")
    if not _NUMBER.fullmatch(typed):
        return Spelt(text, findings.BAD_NUMBER.code, f"{text:.100} is not a number")
    return Spelt(format(Decimal(typed.replace(",", ".")), "f"))


def _spelt_whole(term: str, has_decimal_commas: bool, text: str) -> Spelt:
    if term == "month" and (month := month_in(text)):
        return Spelt(str(month))
    spelt = spelt_number(has_decimal_commas, text)
    if spelt.code:
        return spelt
    whole, _, fraction = spelt.text.partition(".")
    if fraction.strip("0"):
        return Spelt(text, findings.BAD_NUMBER.code, f"{text:.100} is not a whole number")
    return Spelt(whole)


def spelt_coordinate(hemispheres: str, text: str) -> Spelt:
    """Return decimal degrees. What cannot be read stays as it is, for the checks to name."""
    typed = _plain(text)
    if _NUMBER.fullmatch(typed):
        return Spelt(format(Decimal(typed.replace(",", ".")), "f"))
    if not (angle := _ANGLE.fullmatch(typed)):
        return Spelt(text)
    side, parts = (
        (angle[1] or "") + (angle[5] or ""),
        [one.replace(",", ".") for one in angle.groups()[1:4] if one],
    )
    is_sound = all(float(one) < 60 for one in parts[1:]) and all(map(str.isdecimal, parts[:-1]))
    # Minutes with no side may have lost it, and a space alone may be a slip in a decimal.
    if not is_sound or side not in ("", "-", *hemispheres) or (len(parts) > 1 and not side):
        return Spelt(text)
    degrees = sum(float(one) / 60**at for at, one in enumerate(parts))
    size = parts[0] if len(parts) == 1 else plain(round(degrees, 6))
    return Spelt(f"-{size}" if side in ("-", hemispheres[1]) else size)
