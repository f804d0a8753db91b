"""The checks that one specimen can fail by itself. Those across records are in `review.py`."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from tasks.exports import findings
from tasks.exports.findings import Problem

_CLASSES = (
    "PreservedSpecimen FossilSpecimen LivingSpecimen MaterialSample MaterialEntity MaterialCitation "
    "HumanObservation MachineObservation Observation Occurrence Event Taxon"
)
_BASES_OF_RECORD = frozenset(_CLASSES.lower().split())
_DECIMAL = re.compile(r"-?\d+(\.\d+)?")


class Facts(NamedTuple):
    """The columns of `specimen` in mappings/checks.csv."""

    catalogue_number: str
    physical_id: str
    occurrence_id: str
    basis_of_record: str
    scientific_name: str
    latitude: str
    longitude: str


def check(facts: Facts, parts: int) -> Iterator[Problem]:
    basis = facts.basis_of_record.strip()
    if not basis:
        yield findings.MISSING_BASIS_OF_RECORD.code, "basisOfRecord", "is empty"
    # GBIF reads PRESERVED_SPECIMEN and the term's IRI as PreservedSpecimen.
    elif basis.rpartition("/")[2].lower().replace("_", "").replace(" ", "") not in _BASES_OF_RECORD:
        yield findings.UNKNOWN_BASIS_OF_RECORD.code, "basisOfRecord", f"{basis:.100} is not a known class"
    if not facts.scientific_name.strip():
        yield findings.MISSING_SCIENTIFIC_NAME.code, "scientificName", "is empty"
    if facts.latitude or facts.longitude:
        for field, fault in _coordinate_faults(facts.latitude, facts.longitude):
            yield findings.BAD_COORDINATES.code, field, fault
    if parts:
        yield findings.PARTS_NOT_EXPORTED.code, "ods:hasSpecimenParts", f"has {parts}"


def _coordinate_faults(latitude: str, longitude: str) -> Iterator[tuple[str, str]]:
    if latitude == longitude == "0":
        yield "decimalLatitude", "0, 0 is a point at sea that usually means unknown"
    for field, text, limit in (("decimalLatitude", latitude, 90), ("decimalLongitude", longitude, 180)):
        if not text:
            yield field, "is empty, and the other coordinate is not"
        elif not _DECIMAL.fullmatch(text):
            yield field, f"{text:.100} is not a number"
        elif abs(float(text)) > limit:
            yield field, f"{text:.100} is not between -{limit} and {limit}"
