"""What stays of a sensitive record.

The terms that stay are listed, and all others are withheld, so that a term which is added later is safe.
"""

import math
import re
from collections.abc import Iterable
from decimal import ROUND_FLOOR, Decimal

from tasks.exports import findings
from tasks.exports.checks import rules
from tasks.exports.checks.generalisation import (
    METRES_PER_DEGREE,
    Resolution,
    is_revealed_by,
    stated_resolution,
)
from tasks.exports.findings import Problem
from tasks.exports.mapping.values import plain
from tasks.exports.sensitive.policy import COARSEST_GRID, NAME_TERMS, NO_COORDINATES, USUAL_GRID

WITHHELD = "Locality, verbatim, remark and media fields are withheld to protect a sensitive record"
UNREADABLE_POINT: Problem = (
    findings.BAD_COORDINATES.code,
    "decimalLatitude",
    "the point of this sensitive record is unsound, so it was withheld",
)
IDENTIFIERS = frozenset(["occurrenceID", "catalogNumber", "materialEntityID", "physicalSpecimenID"])
PLACE_NAMES = ("locality", "verbatimLocality")
_OF_THE_TAXON = (NAME_TERMS - {"verbatimIdentification", "previousIdentifications"}) | frozenset(
    [
        "taxonID",
        "scientificNameID",
        "acceptedNameUsageID",
        "parentNameUsageID",
        "originalNameUsageID",
        "taxonConceptID",
        "scientificNameAuthorship",
        "taxonRank",
        "verbatimTaxonRank",
        "infragenericEpithet",
        "specificEpithet",
        "infraspecificEpithet",
        "cultivarEpithet",
        "vernacularName",
        "nomenclaturalCode",
        "nomenclaturalStatus",
        "taxonomicStatus",
        "namePublishedInYear",
    ]
)
_OF_THE_RECORD = frozenset(
    [
        "institutionID",
        "institutionCode",
        "ownerInstitutionCode",
        "collectionID",
        "collectionCode",
        "datasetID",
        "datasetName",
        "basisOfRecord",
        "type",
        "modified",
        "language",
        "license",
        "rightsHolder",
        "accessRights",
        "discipline",
        "otherCatalogNumbers",
        "recordedBy",
        "recordedByID",
        "individualCount",
        "organismQuantity",
        "organismQuantityType",
        "preparations",
        "disposition",
        "sex",
        "lifeStage",
        "reproductiveCondition",
        "caste",
        "vitality",
        "establishmentMeans",
        "degreeOfEstablishment",
        "pathway",
        "occurrenceStatus",
        "eventType",
        "eventDate",
        "year",
        "month",
        "day",
        "startDayOfYear",
        "endDayOfYear",
        "continent",
        "country",
        "countryCode",
        "stateProvince",
        "geodeticDatum",
        "identificationID",
        "identificationQualifier",
        "identifiedBy",
        "identifiedByID",
        "dateIdentified",
        "identificationVerificationStatus",
        "earliestEonOrLowestEonothem",
        "latestEonOrHighestEonothem",
        "earliestEraOrLowestErathem",
        "latestEraOrHighestErathem",
        "earliestPeriodOrLowestSystem",
        "latestPeriodOrHighestSystem",
        "earliestEpochOrLowestSeries",
        "latestEpochOrHighestSeries",
        "earliestAgeOrLowestStage",
        "latestAgeOrHighestStage",
    ]
)
KEPT = IDENTIFIERS | _OF_THE_TAXON | _OF_THE_RECORD
AREAS = ("continent", "country", "countryCode", "stateProvince", "county")
# Wording from a label, which may repeat just a part of the locality.
_FREE_TEXT = ("typeStatus", "preparations", "disposition", "otherCatalogNumbers", "identificationQualifier")
_CLAUSE = re.compile(r"[^,;:.()]+")
_SHORTEST_PLACE, _FEWEST_DECIMALS = 6, 3


class Protection:
    """What is done to one sensitive record.

    Its own `generalisations` and `withheld` may ask for a coarser grid. `places` and `coordinates` are its
    exact values, which are looked for in the fields that would stay.
    """

    def __init__(
        self,
        grid: float,
        generalisations: str,
        withheld: str,
        places: Iterable[str],
        coordinates: Iterable[str],
    ) -> None:
        stated = stated_resolution(generalisations, withheld) if generalisations or withheld else None
        if stated and stated.degrees > grid:
            grid = 10.0 ** math.ceil(math.log10(stated.degrees) - 1e-9)
            grid = grid if grid <= COARSEST_GRID else NO_COORDINATES
        self.grid = grid
        self._resolution = Resolution(min(grid, COARSEST_GRID), True, "")
        self._places = [place.casefold() for place in places if len(place) >= _SHORTEST_PLACE]
        self._figures = []
        for text in coordinates:
            whole, _, decimals = text.lstrip("-").partition(".")
            if len(decimals) >= _FEWEST_DECIMALS:
                self._figures.append(f"{whole}.{decimals[:_FEWEST_DECIMALS]}")

    def keeps(self, term: str, value: str) -> bool:
        """Return whether a value stays as it is."""
        if term in IDENTIFIERS or term in _OF_THE_TAXON - {"typeStatus"}:
            return True
        if term not in KEPT and not (term == "county" and self.grid <= USUAL_GRID):
            return False
        if term in AREAS and value.casefold() in self._places:
            return True  # the locality only repeats it
        if term in _FREE_TEXT and any(clause in value.casefold() for clause in self._clauses()):
            return False
        return term == "modified" or not self._is_shown_by(value)

    def _clauses(self) -> list[str]:
        clauses = (clause.strip() for place in self._places for clause in _CLAUSE.findall(place))
        return [clause for clause in clauses if len(clause) >= _SHORTEST_PLACE]

    def telling_places(self, kept: Iterable[str]) -> set[str]:
        """Return the figures and names by which a text would give this place away.

        One word may be there by chance, and what is `kept` of the record, such as its county, is no secret.
        """
        public = {value.casefold() for value in kept}
        names = {" ".join(place.split()) for place in self._places if " " in place and place not in public}
        is_generalised = any(one in value for one in self._figures for value in public)
        return names if is_generalised else names.union(self._figures)

    def _is_shown_by(self, text: str) -> bool:
        """Return whether a text has the record's locality, or coordinates that are finer than the grid."""
        folded, dotted = text.casefold(), text.replace(",", ".")
        if any(place in folded for place in self._places):
            return True
        return ("." in dotted and any(one in dotted for one in self._figures)) or (
            not text.isalpha() and is_revealed_by(text, self._resolution)
        )

    def is_in_identifier(self, text: str) -> bool:
        """Return whether an identifier was made of the place. One word or figure may be there by chance."""
        has_point = len(self._figures) > 1 and all(one in text.replace(",", ".") for one in self._figures)
        return has_point or any(" " in place and place in text.casefold() for place in self._places)

    def statements(self, has_point: bool) -> dict[str, str]:
        """Return the terms that say what was done."""
        if not has_point:
            done = "No place is given below the level of an administrative area"
            return {"informationWithheld": f"{WITHHELD}, as are any coordinates", "dataGeneralizations": done}
        done = f"Coordinates generalised to the centre of a {plain(self.grid)} degree grid cell"
        return {"informationWithheld": WITHHELD, "dataGeneralizations": done}

    def point(
        self, latitude: str, longitude: str, uncertainty: str, problems: list[Problem]
    ) -> dict[str, str]:
        """Return the terms of a generalised point, or none. An unsound one may still be near the truth."""
        if not (latitude or longitude):
            return {}
        if any(rules.coordinate_faults(latitude, longitude)):
            problems.append(UNREADABLE_POINT)
            return {}
        if self.grid == NO_COORDINATES:
            return {}
        north, east = self._centre(latitude, 90), self._centre(longitude, 180)
        half = self.grid / 2
        # The cell is widest at its edge that is nearest to the equator.
        width = half * math.cos(math.radians(max(abs(north) - half, 0)))
        own = rules.number(uncertainty)
        metres = math.hypot(half, width) * METRES_PER_DEGREE * 1.005 + (own if own > 0 else 0)
        return {
            "decimalLatitude": plain(north),
            "decimalLongitude": plain(east),
            "coordinateUncertaintyInMeters": str(math.ceil(metres)),
        }

    def _centre(self, coordinate: str, limit: int) -> float:
        size = Decimal(repr(self.grid))
        cell = (Decimal(coordinate) / size).to_integral_value(ROUND_FLOOR)
        if cell * size >= limit:
            cell -= 1
        return min(max(float((cell + Decimal("0.5")) * size), -limit), limit)
