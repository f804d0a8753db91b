"""Runs the checks on each record, and gathers the dataset's coverage on the way."""

from collections import defaultdict
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from tasks.exports import findings
from tasks.exports.checks import countries, rules
from tasks.exports.checks.generalisation import Resolution, stated_resolution
from tasks.exports.checks.rules import EventFacts, SpecimenFacts, number
from tasks.exports.findings import Problem
from tasks.exports.mapping.compiler import Row
from tasks.exports.metadata.coverage import Coverage
from tasks.exports.selection.links import Links, links_of

_SPECIMENS_KEPT = 4096  # before their names, dates and points are merged into the coverage
EARLIEST_ZONE = timedelta(hours=14)


class CheckedRecord(NamedTuple):
    """What the checks found in one specimen.

    `names` are the catalogue number and the occurrenceID. `resolution` is that of a hidden place.
    """

    names: tuple[str, str]
    links: Links
    problems: list[Problem]
    other_events: int = 0
    resolution: Resolution | None = None
    has_event_ids: bool = False


class RecordChecker:
    """Runs the checks on the rows that mappings/checks.csv makes of each record."""

    def __init__(self, now: datetime) -> None:
        self._today = (now + EARLIEST_ZONE).date()
        self._seen, self._described = Coverage(), set[tuple[str, ...]]()
        self._coverage, self._count = Coverage(), 0
        self._points: list[tuple[EventFacts, list[Problem]]] = []

    def check_countries(self) -> None:
        """Add to the problems of the specimens since the last call. Points are quicker to place together."""
        points, self._points = self._points, []
        places = [
            (
                one.country_code,
                one.country,
                float(one.latitude),
                float(one.longitude),
                number(one.uncertainty),
            )
            for one, _ in points
        ]
        for at, problem in countries.misplaced(*zip(*places, strict=True)) if places else ():
            points[at][1].append(problem)

    def coverage(self) -> Coverage:
        """Return the coverage of the specimens so far."""
        self._seen.add_names(list(self._described))
        self._coverage.add(self._seen)
        self._seen, self._described, self._count = Coverage(), set(), 0
        return self._coverage

    def specimen(self, record: Any, rows: list[Row]) -> CheckedRecord:
        """Check a specimen, and add it to the coverage."""
        self._count += 1
        if self._count > _SPECIMENS_KEPT:
            self.coverage()
        found: dict[str, list[Any]] = defaultdict(list)
        for table, _, cells in rows:
            found[table].append(cells)
        facts = SpecimenFacts._make(found["specimen"][0])
        links = links_of(record)
        problems = [
            *rules.specimen_problems(facts),
            *rules.modified_problems(record.dcterms_modified, self._today),
        ]
        self._described.add(found["described"][0])
        for at, cells in enumerate(found["event"]):
            self._event(cells, facts, problems, not at)
        for (text,) in found.get("identification", ()):
            rules.checked_date("dateIdentified", text, self._today, problems)
        for (text,) in found.get("age", ()):
            problems += rules.uncertainty_problems("chronometricAgeUncertaintyInYears", text)
        if "part" in found:
            problems.append(
                (findings.PARTS_NOT_EXPORTED.code, "ods:hasSpecimenParts", f"has {len(found['part'])}")
            )
        if "" in links.media:
            links.media.remove("")
            problems.append((findings.MISSING_MEDIA.code, "ods:relatedResourceURI", "is empty"))
        names = facts.catalogue_number or facts.physical_id, facts.occurrence_id
        is_hidden = facts.generalisations or facts.withheld
        resolution = stated_resolution(facts.generalisations, facts.withheld) if is_hidden else None
        has_event_ids = any(event.at_id for event in record.ods_hasEvents or ())
        return CheckedRecord(names, links, problems, len(found["event"]) - 1, resolution, has_event_ids)

    def _event(
        self, cells: tuple[str, ...], facts: SpecimenFacts, problems: list[Problem], is_collecting: bool
    ) -> None:
        span = rules.checked_date("eventDate", cells[0], self._today, problems)
        if span and is_collecting:
            self._seen.days += span
        if not any(cells[1:]):
            return
        event = EventFacts._make(cells)
        own = list(rules.event_problems(event, facts, span, self._today))
        problems += own
        if event.georeferenced:
            rules.checked_date("georeferencedDate", event.georeferenced, self._today, problems)
        is_a_point = event.latitude and not any(rules.coordinate_faults(event.latitude, event.longitude))
        if is_a_point and (event.country_code or event.country):
            self._points.append((event, problems))
        if not is_collecting:
            return
        if not event.date and len(event.year) == len("2000"):
            self._seen.days += rules.checked_date("year", event.year, self._today, []) or ()
        is_hidden = own and any(code == findings.COORDINATES_TOO_PRECISE.code for code, _, _ in own)
        if is_a_point and not is_hidden:
            self._seen.latitudes.append(float(event.latitude))
            self._seen.longitudes.append(float(event.longitude))

    def media(self, record: Any, rows: list[Row]) -> list[Problem]:
        """Check a media record."""
        [(_, _, (address,))] = rows
        return [
            *rules.address_problems(address),
            *rules.modified_problems(record.dcterms_modified, self._today),
        ]
