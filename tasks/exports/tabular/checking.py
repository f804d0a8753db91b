"""Runs the checks of `checks.rules` on a table's rows, and gathers their coverage.

Whole columns are screened first, so that the rules see only the rows which may fail them.
"""

from collections.abc import Iterator
from datetime import date
from functools import lru_cache, partial

import numpy as np
import pyarrow.compute as pc

from tasks.exports.checks import countries, rules
from tasks.exports.checks.generalisation import stated_resolution
from tasks.exports.checks.rules import EventFacts, SpecimenFacts
from tasks.exports.findings import COORDINATES_TOO_PRECISE, Problem
from tasks.exports.metadata.coverage import Coverage
from tasks.exports.tabular import arrays
from tasks.exports.tabular.arrays import Mask, Rows
from tasks.exports.tabular.terms import ID, columns_of

Found = Iterator[tuple[int, Problem]]
"""Problems, each after the position of its row."""

_DATE_PARTS = ("eventDate", "year", "month", "day")
_RANGES = [
    (f"minimum{measure}InMeters", f"maximum{measure}InMeters")
    for measure in ("Elevation", "Depth", "DistanceAboveSurface")
]
_UNCERTAINTY = "coordinateUncertaintyInMeters"
_EVENT = (*_DATE_PARTS, "countryCode", *(term for pair in _RANGES for term in pair))
_EVENT += ("decimalLatitude", "decimalLongitude", _UNCERTAINTY, "georeferencedDate")
_VERBATIM = ("verbatimCoordinates", "verbatimLatitude", "verbatimLongitude", "footprintWKT")
_DESCRIBED = {
    term: term for term in ("license", "datasetName", "kingdom", "phylum", "class", "order", "family")
}
_DESCRIBED |= {"organisation": "institutionCode"}
_BETWEEN_PARTS = "\x1f"
_NO_SPECIMEN = SpecimenFacts(*[""] * len(SpecimenFacts._fields))
_NO_EVENT = EventFacts(*[""] * len(EventFacts._fields))


def cell_problems(table: str, rows: Rows, today: date) -> Found:
    """Check what any table can have: control characters, dates and addresses."""
    for term in columns_of(table).keys() & rows.columns.keys():
        data = arrays.bytes_of(texts := rows[term])
        if data.min(initial=0xFF) < ord(" ") or data.max(initial=0) >= 0x7F:
            odd = arrays.mask_of(pc.match_substring_regex(texts, rules.CONTROL.pattern))
            for at, text in zip(np.flatnonzero(odd).tolist(), arrays.listed(texts.filter(odd)), strict=True):
                yield from ((at, problem) for problem in rules.cell_control_problems(term, text))
    checks = {
        "dateIdentified": partial(_date_problems, "dateIdentified", today),
        "georeferencedDate": partial(_date_problems, "georeferencedDate", today),
        "modified": partial(rules.modified_problems, today=today),
        "accessURI": lambda text: tuple(rules.address_problems(text)),
    }
    for term in checks.keys() & rows.columns.keys():
        results, indices = arrays.by_distinct(rows[term], checks[term])  # type: ignore[arg-type]
        for at in np.flatnonzero(np.array([*map(bool, results)], bool)[indices]).tolist():
            yield from ((at, problem) for problem in results[indices[at]])


@lru_cache(maxsize=1 << 16)
def _date_problems(term: str, today: date, text: str) -> tuple[Problem, ...]:
    problems: list[Problem] = []
    rules.checked_date(term, text, today, problems)
    return tuple(problems)


class RecordChecks:
    """The checks of a part's records. Those that `are_protected` are known to be as coarse as they say."""

    def __init__(self, rows: Rows, are_protected: Mask, today: date) -> None:
        self._rows, self._are_protected, self._today = rows, are_protected, today
        self._north, self._east = (arrays.numbers(rows[f"decimal{one}"]) for one in ("Latitude", "Longitude"))
        self._are_points = (abs(self._north) <= 90) & (abs(self._east) <= 180)
        self._are_points &= (self._north != 0) | (self._east != 0)
        self._coverage = Coverage()

    def problems(self) -> list[tuple[int, Problem]]:
        """Return every problem. Call it before `coverage`."""
        suspects = self._suspects()
        rows = zip(np.flatnonzero(suspects).tolist(), self._rows.take(suspects).each(), strict=True)
        found = [(at, problem) for at, row in rows for problem in _record_problems(row, self._today)]
        found += self._misplaced()
        self._are_points[[at for at, problem in found if problem[0] == COORDINATES_TOO_PRECISE.code]] = False
        return found

    def _suspects(self) -> Mask:
        rows = self._rows
        suspects = ~arrays.are_filled(rows["scientificName"]) | self._odd_dates()
        suspects |= ~arrays.where(rows["basisOfRecord"], rules.is_basis_of_record)
        suspects |= arrays.where(rows["countryCode"], lambda code: code and not rules.is_country_code(code))
        has_coordinate = arrays.are_filled(rows["decimalLatitude"]) | arrays.are_filled(
            rows["decimalLongitude"]
        )
        suspects |= has_coordinate & ~self._are_points
        suspects |= arrays.mask_of(pc.starts_with(rows[_UNCERTAINTY], "-"))
        for least, most in _RANGES:
            if least in rows.columns and most in rows.columns:
                suspects |= arrays.numbers(rows[least]) > arrays.numbers(rows[most])
        hidden = arrays.where(rows["dataGeneralizations"], lambda text: stated_resolution(text, ""))
        hidden |= arrays.where(rows["informationWithheld"], lambda text: stated_resolution("", text))
        return suspects | (hidden & ~self._are_protected)

    def _odd_dates(self) -> Mask:
        stated = pc.binary_join_element_wise(*(self._rows[term] for term in _DATE_PARTS), _BETWEEN_PARTS)
        results, indices = arrays.by_distinct(stated, partial(_screened_date, self._today))
        if spans := [span for span in results if span]:
            self._coverage.days = [min(span[0] for span in spans), max(span[1] for span in spans)]
        odd: Mask = np.array([span is None for span in results], bool)[indices]
        return odd

    def _misplaced(self) -> Found:
        rows = self._rows
        at = np.flatnonzero(self._are_points)
        if len(at) and rows.columns.keys() & {"countryCode", "country"}:
            codes, names = (arrays.listed(rows[term].take(at)) for term in ("countryCode", "country"))
            places = self._north[at], self._east[at], arrays.numbers(rows[_UNCERTAINTY])[at]
            yield from (
                (int(at[one]), problem) for one, problem in countries.misplaced(codes, names, *places)
            )

    def coverage(self) -> Coverage:
        """Return the names, days and points of the records."""
        coverage, rows = self._coverage, self._rows
        for name, term in _DESCRIBED.items():
            coverage.add_values(name, arrays.listed(rows[term].unique()))
        coverage.add_values("country", arrays.listed(rows.either("country", "countryCode").unique()))
        if self._are_points.any():
            north, east = self._north[self._are_points], self._east[self._are_points]
            coverage.latitudes = [float(north.min()), float(north.max())]
            coverage.longitudes = [float(east.min()), float(east.max())]
        return coverage


@lru_cache(maxsize=1 << 17)
def _screened_date(today: date, joined: str) -> tuple[date, ...] | None:
    """Return the first and last day of a sound eventDate, year, month and day, if any. None if unsound."""
    if len(parts := joined.split(_BETWEEN_PARTS)) != len(_DATE_PARTS):
        return None
    event, problems = EventFacts(*parts, *_NO_EVENT[len(parts) :]), list[Problem]()
    span = rules.checked_date("eventDate", event.date, today, problems)
    is_same_day = (
        span and len(event.date) == len("1999-04-03") and parts[1:] == [*map(str, span[0].timetuple()[:3])]
    )
    if problems or (not is_same_day and any(rules.event_problems(event, _NO_SPECIMEN, span, today))):
        return None
    if not event.date and len(event.year) == len("2000"):
        span = rules.checked_date("year", event.year, today, [])
    return span or ()


def _record_problems(row: dict[str, str], today: date) -> Iterator[Problem]:
    def value(term: str) -> str:
        return row.get(term, "")

    statements = value("dataGeneralizations"), value("informationWithheld")
    names = value("basisOfRecord"), value("scientificName")
    facts = SpecimenFacts(value("catalogNumber"), "", value(ID), *names, *statements, value(ID))
    event = EventFacts._make([*map(value, _EVENT), " | ".join(map(value, _VERBATIM)), value("country")])
    if rules.number(event.latitude) == rules.number(event.longitude) == 0:
        event = event._replace(latitude="0", longitude="0")
    problems = [*rules.specimen_problems(facts)]
    span = rules.checked_date("eventDate", event.date, today, problems)
    yield from problems
    yield from rules.event_problems(event, facts, span, today)
    if any(statements) and (resolution := stated_resolution(*statements)):
        for term, text in row.items():
            yield from rules.cell_disclosures(term, text, resolution)
