"""Puts a table's values where openDS has them, so that a package is made by the same mapping as ever.

The archive's mapping says where that is: it is read backwards.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any

import msgspec

from tasks.exports.checks.rules import number
from tasks.exports.findings import Problem
from tasks.exports.mapping.compiler import Compiler, MapRecords, Row
from tasks.exports.mapping.decoding import Decoder, Shape
from tasks.exports.mapping.table_mappings import MEDIA as MEDIA_ROOT
from tasks.exports.mapping.table_mappings import SPECIMEN, Step
from tasks.exports.products import ARCHIVE, PACKAGE
from tasks.exports.tabular.terms import ID, IDENTIFICATIONS, MEDIA, RECORDS, columns_of, package_layout

Record = dict[str, Any]
Values = Mapping[str, str]

_IDENTIFICATIONS, _TAXA = "ods:hasIdentifications", "ods:hasTaxonIdentifications"
_ABSENT = ("absent", "notdetected", "not detected")
# The archive's mapping makes these of something else, or gives them another meaning.
_NOT_REVERSIBLE = {"references", "typifiedName", "identificationVerificationStatus", "resourceID"}
_OWN = ("occurrenceStatus", "digitalSpecimenID")
_SAME_IDENTIFICATION = ("scientificName", "identifiedBy", "dateIdentified")


@dataclass(frozen=True)
class _Compiled:
    decoder: Decoder
    map_records: MapRecords
    paths_read: frozenset[str]


@cache
def _compiled(root: str) -> _Compiled:
    shape = Shape(root, is_root=True)
    shape.child("@id")
    map_records = Compiler(package_layout(), root, shape, PACKAGE.line).finish()
    return _Compiled(Decoder(shape), map_records, frozenset(shape.dotted_paths()))


@cache
def _paths(table: str) -> dict[str, tuple[Step, ...]]:
    """Return the way to each term that a package holds, from the object that a row of this table is."""
    way = ARCHIVE.tables[table].paths[0].steps
    if table == IDENTIFICATIONS:
        way = way[:1]
    read, paths = _compiled(MEDIA_ROOT if table == MEDIA else SPECIMEN).paths_read, {}
    for term, column in columns_of(table).items():
        if not column.source or term in _NOT_REVERSIBLE:
            continue
        root, steps = column.alternatives[0][0]
        if table == IDENTIFICATIONS and root == "row":
            steps = (Step(_TAXA, "0"), *steps)
        steps = (*steps[:-1], steps[-1]._replace(key=steps[-1].key.partition("|")[0]))
        if (root != SPECIMEN or table == RECORDS) and ".".join(step.key for step in (*way, *steps)) in read:
            paths[term] = steps
    return paths


def terms_left_out(table: str, terms: Iterable[str]) -> list[str]:
    """Return the terms of a further table that a package has no place for."""
    placed = {*_paths(table), ID, *(["identifier", "license"] if table == MEDIA else [])}
    return [term for term in terms if term in columns_of(table) and term not in placed]


def specimen_rows(values: Values, further: Mapping[str, list[Values]], problems: list[Problem]) -> list[Row]:
    """Return a package's rows for a record and the rows of its further tables, apart from media."""
    status = "notDetected" if values.get("occurrenceStatus", "").lower() in _ABSENT else "detected"
    record: Record = {"@id": values[ID], "ods:hasEvents": [{}], "dwc:occurrenceStatus": status}
    record["dwc:digitalSpecimenID"] = values.get("digitalSpecimenID")
    named = {term: text for term, text in values.items() if term in _paths(IDENTIFICATIONS)}
    current: Record = {"ods:isVerifiedIdentification": True}
    others = {term: text for term, text in values.items() if term not in named and term not in _OWN}
    earlier = []
    for row in further.get(IDENTIFICATIONS, ()):
        if named and all(row.get(term) == named.get(term) for term in _SAME_IDENTIFICATION):
            named = {**row, **named}
        else:
            earlier.append(_object(IDENTIFICATIONS, row))
    unplaced = _fill(record, RECORDS, others) + _fill(current, IDENTIFICATIONS, named)
    record[_IDENTIFICATIONS] = [current, *earlier] if named else earlier
    # As for openDS, a value that has no column becomes an assertion.
    terms = columns_of(RECORDS)
    record["ods:hasAssertions"] = [
        {
            "dwc:measurementType": term,
            "dwciri:measurementType": terms[term].term,
            "dwc:measurementValue": values[term],
        }
        for term in unplaced
        if term in terms and term in values
    ]
    for table in further.keys() - {IDENTIFICATIONS, MEDIA}:
        key = ARCHIVE.tables[table].paths[0].steps[0].key
        record.setdefault(key, []).extend(_object(table, row) for row in further[table])
    return _mapped(SPECIMEN, record, problems)


def media_rows(values: Values, problems: list[Problem]) -> list[Row]:
    """Return a package's rows for one image or other medium."""
    rights = {"rights": values.get("rights") or values.get("license", "")}
    return _mapped(MEDIA_ROOT, _object(MEDIA, {**values, **rights}) | {"@id": values["identifier"]}, problems)


def _mapped(root: str, record: Record, problems: list[Problem]) -> list[Row]:
    # A value of the wrong type is in the fix list already.
    decoded = _compiled(root).decoder.decode(msgspec.json.encode(record), [])
    decoded.at_id = record["@id"]  # the decoder would close up two spaces
    return _compiled(root).map_records([decoded], [problems])[0]


def _object(table: str, values: Values) -> Record:
    made: Record = {}
    _fill(made, table, values)
    return made


def _fill(owner: Record, table: str, values: Values) -> list[str]:
    """Put values in an object, and return the terms that have no place there."""
    unplaced, paths = [], _paths(table)
    for term, text in values.items():
        if not (steps := paths.get(term)):
            unplaced.append(term)
        elif len(steps) < 2 or steps[-2].key != "ods:hasAgents":
            _put(owner, steps, text)
        # An id is a person's only if there are as many ids as names.
        elif term.endswith("ByID") and text.count("|") != values.get(term.removesuffix("ID"), "").count("|"):
            unplaced.append(term)
        else:
            for at, one in enumerate(text.split("|")):
                _put(owner, steps, one.strip(), at)
    return unplaced


def _put(owner: Record, steps: tuple[Step, ...], text: str, agent: int = 0) -> None:
    for step in steps[:-1]:
        if step.pick is None:
            owner = owner.setdefault(step.key, {})
        else:
            owner = _element(owner.setdefault(step.key, []), step.pick, agent if step is steps[-2] else 0)
    key, pick = steps[-1]
    value = text if _is_text(key) or (figure := number(text)) != figure else figure
    owner[key] = value if pick is None else [value]


@cache
def _is_text(key: str) -> bool:
    return Shape(key).is_text


def _element(elements: list[Record], pick: str, position: int) -> Record:
    """Return an element that a mapping's step would pick, and add it if there is none."""
    kind, _, wanted = pick.partition("=")
    marks: dict[str, Record] = {
        "title": {"dcterms:title": wanted},
        "role": {"ods:hasRoles": [{"schema:roleName": wanted}]},
    }
    mark = marks.get(kind, {})
    alike = [one for one in elements if all(one.get(key) == value for key, value in mark.items())]
    if position < len(alike):
        return alike[position]
    elements.append(mark)
    return mark
