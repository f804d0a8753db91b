"""The checks that one record can fail by itself. Those across records are in `product_review.py`."""

import re
from calendar import monthrange
from collections.abc import Iterator, Sequence
from datetime import date
from functools import cache, lru_cache
from typing import NamedTuple

from tasks.exports import findings
from tasks.exports.checks import generalisation
from tasks.exports.checks.dates import Span, span_of
from tasks.exports.findings import Problem
from tasks.exports.mapping.compiler import Row
from tasks.exports.products import Product

_CLASSES = (
    "PreservedSpecimen FossilSpecimen LivingSpecimen MaterialSample MaterialEntity MaterialCitation "
    "HumanObservation MachineObservation Observation Occurrence Event Taxon"
)
_BASES_OF_RECORD = frozenset(_CLASSES.lower().split())
_DECIMAL = re.compile(r"-?\d+(\.\d+)?", re.ASCII)
_WHOLE = re.compile(r"-?\d{1,9}", re.ASCII)
_URL = re.compile(r"(https?|ftp)://[^\s/\\?#:][^\s/\\?#]*([/?#][^\\\t\r\n]*)?", re.IGNORECASE)
# Kosovo, the high seas, and an unknown country or several.
_USER_ASSIGNED_COUNTRIES = ("XK", "XZ", "ZZ")
CONTROL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f" "\u2028\u2029]")
# All bytes but those with which UTF-8 starts such a character.
_ORDINARY_BYTES = bytes(set(range(0x20, 0x100)) - {0x7F, 0xC2, 0xE2}) + b"\t\n\r"
_LEAP_YEAR = 2000
# `event_problems` checks these.
_OF_THE_POINT = re.compile("(decimal|verbatim)L(at|ong)itude|verbatimCoordinates|footprintWKT")


class SpecimenFacts(NamedTuple):
    """What is checked of a specimen: the columns of `specimen` in mappings/checks.csv."""

    catalogue_number: str
    physical_id: str
    occurrence_id: str
    basis_of_record: str
    scientific_name: str
    generalisations: str
    withheld: str
    stated_occurrence_id: str


class EventFacts(NamedTuple):
    """What is checked of an event: the columns of `event` in mappings/checks.csv."""

    date: str
    year: str
    month: str
    day: str
    country_code: str
    least_elevation: str
    most_elevation: str
    least_depth: str
    most_depth: str
    least_height: str
    most_height: str
    latitude: str
    longitude: str
    uncertainty: str
    georeferenced: str
    verbatim_place: str
    country: str


def specimen_problems(facts: SpecimenFacts) -> Iterator[Problem]:
    """Check what GBIF needs of every specimen."""
    if not (basis := facts.basis_of_record.strip()):
        yield findings.MISSING_BASIS_OF_RECORD.code, "basisOfRecord", "is empty"
    elif not is_basis_of_record(basis):
        yield findings.UNKNOWN_BASIS_OF_RECORD.code, "basisOfRecord", f"{basis:.100} is not a known class"
    if not facts.scientific_name.strip():
        yield findings.MISSING_SCIENTIFIC_NAME.code, "scientificName", "is empty"
    if facts.occurrence_id != facts.stated_occurrence_id.strip():
        fault = f"has a tab or a line break, and was written as {facts.occurrence_id:.100}"
        yield findings.CONTROL_CHARACTER.code, "occurrenceID", fault


@lru_cache(maxsize=64)
def is_basis_of_record(text: str) -> bool:
    """Return whether a text is one of Darwin Core's classes.

    GBIF reads PRESERVED_SPECIMEN and the term's IRI as PreservedSpecimen.
    """
    return text.rpartition("/")[2].lower().replace("_", "").replace(" ", "") in _BASES_OF_RECORD


def event_problems(
    event: EventFacts, facts: SpecimenFacts, span: Span | None, today: date
) -> Iterator[Problem]:
    """Check an event's place, and its year, month and day against the `span` of its date."""
    if event.year or event.month or event.day:
        yield from _date_part_problems(event, span, today)
    if (code := event.country_code.strip()) and not is_country_code(code):
        yield findings.UNKNOWN_COUNTRY_CODE.code, "countryCode", f"{code:.100} is not in ISO 3166-1"
    for measure, least, most in (
        ("Elevation", event.least_elevation, event.most_elevation),
        ("Depth", event.least_depth, event.most_depth),
        ("DistanceAboveSurface", event.least_height, event.most_height),
    ):
        if least and most and number(least) > number(most):
            fault = f"{least:.100} is above the maximum, {most:.100}"
            yield findings.MINIMUM_ABOVE_MAXIMUM.code, f"minimum{measure}InMeters", fault
    if event.uncertainty:
        yield from uncertainty_problems("coordinateUncertaintyInMeters", event.uncertainty)
    if event.latitude or event.longitude:
        for field, fault in coordinate_faults(event.latitude, event.longitude):
            yield findings.BAD_COORDINATES.code, field, fault
    if facts.generalisations or facts.withheld:
        point = [text for text in (event.latitude, event.longitude) if _DECIMAL.fullmatch(text)]
        place = generalisation.Place(point, number(event.uncertainty), event.verbatim_place)
        for field, fault in generalisation.faults(place, facts.generalisations, facts.withheld):
            yield findings.COORDINATES_TOO_PRECISE.code, field, fault


def checked_date(field: str, text: str, today: date, problems: list[Problem]) -> Span | None:
    """Return the days that a date covers, or add what is wrong with it to `problems`."""
    if not text or text.isspace():
        return None
    try:
        span = span_of(text)
        # This year is a sound date. A range that ends next year is not.
        if span[0] > today or (span[1] > today and "/" in text and _end_begins(text, span) > today):
            raise ValueError("is in the future")
        if span[0] == date.min:
            raise ValueError("is what some programs write for no date")
    except ValueError as error:
        problems.append((findings.BAD_DATE.code, field, f"{text:.100} {error}"))
        return None
    return span


@lru_cache(maxsize=256)
def modified_problems(text: str | None, today: date) -> tuple[Problem, ...]:
    """Check the date on which a record was last modified."""
    problems: list[Problem] = []
    checked_date("modified", text or "", today, problems)
    return tuple((findings.BAD_MODIFIED_DATE.code, field, fault) for _, field, fault in problems)


def _end_begins(text: str, span: Span) -> date:
    """Return the first day that the end of a range can mean."""
    end = text.strip().partition("/")[2]
    if len(end) == len("2000"):
        return span[1].replace(month=1, day=1)
    is_month = len(text.strip().partition("/")[0]) == len("2000-01") or len(end) == len("2000-01")
    return span[1].replace(day=1) if is_month else span[1]


def _date_part_problems(event: EventFacts, span: Span | None, today: date) -> Iterator[Problem]:
    sound = {}
    for field, text, most in (
        ("year", event.year, date.max.year),
        ("month", event.month, 12),
        ("day", event.day, 31),
    ):
        if not _WHOLE.fullmatch(text):
            continue
        if 1 <= int(text) <= most:
            sound[field] = int(text)
        else:
            yield findings.BAD_DATE.code, field, f"{text} is not in the calendar"
    year, month, day = map(sound.get, ("year", "month", "day"))
    if month and day and day > monthrange(year or _LEAP_YEAR, month)[1]:
        yield findings.BAD_DATE.code, "day", f"month {month} has no day {day}"
        day = None
    first = date(year or _LEAP_YEAR, month or 1, day or 1)
    if span and (field := _contradicted(year, month, day, span)):
        fault = f"{getattr(event, field)} contradicts the eventDate {event.date:.100}"
        yield findings.DATES_DISAGREE.code, field, fault
    elif year and first > today:
        yield findings.BAD_DATE.code, "year", f"{first if month else year} is in the future"


def _contradicted(year: int | None, month: int | None, day: int | None, span: Span) -> str:
    """Return the first of the year, month and day that falls outside the span."""
    first, last = span[0].timetuple()[:3], span[1].timetuple()[:3]
    stated: tuple[int, ...] = ()
    for at, (field, value) in enumerate((("year", year), ("month", month), ("day", day))):
        if value is None and first[at] != last[at]:
            break
        stated += (value or first[at],)
        if not first[: at + 1] <= stated <= last[: at + 1]:
            return field
    return ""


def is_country_code(text: str) -> bool:
    """Return whether ISO 3166-1 has this code, or leaves it to users."""
    return text.strip().upper() in _country_codes()


@cache
def _country_codes() -> frozenset[str]:
    from pycountry import countries

    codes = (code for country in countries for code in (country.alpha_2, country.alpha_3))
    return frozenset([*codes, *_USER_ASSIGNED_COUNTRIES])


def number(text: str) -> float:
    """Return a decimal's value, or else NaN, which fails no comparison."""
    return float(text) if _DECIMAL.fullmatch(text) else float("nan")


def uncertainty_problems(field: str, text: str) -> Iterator[Problem]:
    """Check that an uncertainty is not below 0."""
    if number(text) < 0:
        yield findings.NEGATIVE_UNCERTAINTY.code, field, f"{text:.100} is below 0"


def coordinate_faults(latitude: str, longitude: str) -> Iterator[tuple[str, str]]:
    """Yield each field of a point that is wrong, and why."""
    if latitude == longitude == "0":
        yield "decimalLatitude", "0, 0 is a point at sea that usually means unknown"
    for field, text, limit in (("decimalLatitude", latitude, 90), ("decimalLongitude", longitude, 180)):
        if not text:
            yield field, "is empty, and the other coordinate is not"
        elif not _DECIMAL.fullmatch(text):
            yield field, f"{text:.100} is not a number"
        elif abs(float(text)) > limit:
            yield field, f"{text:.100} is not between -{limit} and {limit}"


def address_problems(address: str) -> Iterator[Problem]:
    """Check that a harvester could ask for a media record's file."""
    if (address := address.strip()) and not _URL.fullmatch(address):
        yield findings.BAD_MEDIA_ADDRESS.code, "accessURI", f"{address:.100} is not a web address"


def disclosures(
    product: Product, rows: Sequence[Row], resolution: generalisation.Resolution
) -> Iterator[Problem]:
    """Name the cells whose text gives away a hidden place. The message does not repeat it."""
    for name, _, line in rows:
        for column, cell in zip(product.tables[name].own_columns, product.cells(line), strict=True):
            yield from cell_disclosures(f"{name}.{column.name}", cell, resolution)


def cell_disclosures(field: str, cell: str, resolution: generalisation.Resolution) -> Iterator[Problem]:
    """Check that one cell's text does not give away a hidden place."""
    is_text = cell and not _OF_THE_POINT.fullmatch(field.rpartition(".")[2])
    if is_text and generalisation.is_revealed_by(cell, resolution):
        fault = f'has coordinates that are finer than "{resolution.words:.100}"'
        yield findings.COORDINATES_TOO_PRECISE.code, field, fault


def control_problems(product: Product, rows: Sequence[Row], data: bytes) -> list[Problem]:
    """Name the cells with a control character. `data` has the rows' bytes, which are quicker to search."""
    if not data.translate(None, _ORDINARY_BYTES):
        return []
    problems: list[Problem] = []
    for name, _, line in rows:
        if CONTROL.search(line):
            for column, cell in zip(product.tables[name].own_columns, product.cells(line), strict=True):
                problems += cell_control_problems(f"{name}.{column.name}", cell)
    return problems


def cell_control_problems(field: str, cell: str) -> Iterator[Problem]:
    """Check that one cell has no control character."""
    if found := CONTROL.search(cell):
        fault = f"has U+{ord(found[0]):04X} as character {found.start() + 1}"
        yield findings.CONTROL_CHARACTER.code, field, fault
