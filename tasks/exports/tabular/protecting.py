"""Finds the sensitive records among a table's rows, and protects them."""

from collections.abc import Iterator, Mapping
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray

from tasks.exports.findings import Problem
from tasks.exports.selection.where import FieldCondition
from tasks.exports.sensitive.doubts import Doubt
from tasks.exports.sensitive.policy import NAME_PARTS, NAME_TERMS, NOTE_TERMS, Sensitivity, TaxonMatcher
from tasks.exports.sensitive.protection import IDENTIFIERS, PLACE_NAMES, Protection
from tasks.exports.tabular import arrays
from tasks.exports.tabular.arrays import Mask, Rows, Texts
from tasks.exports.tabular.terms import ADDED_BY_PROTECTION, IDENTIFICATIONS, RECORDS, SENSITIVE

_NO = frozenset(["", "no", "n", "false", "f", "0", "0.0", "-", "nee", "nein", "non", "nej", "not sensitive"])
_COORDINATES = ("decimalLatitude", "decimalLongitude")


def is_yes(text: str) -> bool:
    """Return whether a cell marks its row. Whatever is not plainly a no does."""
    return text.casefold() not in _NO


def meeting(condition: FieldCondition, texts: Texts) -> Mask:
    """Return which values meet a condition."""
    return arrays.where(texts, lambda text: condition.accepts([text] if text else []))


def grids_of(
    tables: Mapping[str, Rows], sensitivity: Sensitivity, fields: Mapping[str, str], matcher: TaxonMatcher
) -> NDArray[np.float64]:
    """Return each record's grid, which is 0 unless it is sensitive. `fields` has the conditions' columns."""
    records = tables[RECORDS]
    marked = arrays.where(records[SENSITIVE], is_yes)
    for condition in sensitivity.conditions:
        marked |= meeting(condition, records[fields[condition.field]])
    grids = marked.astype(np.float64) * sensitivity.grid
    for rows in (tables[table] for table in (RECORDS, IDENTIFICATIONS) if table in tables):
        np.maximum.at(grids, rows.owners, grids_by_name(rows, matcher))
        for term in NOTE_TERMS.intersection(rows.columns) if matcher else ():
            found, indices = arrays.by_distinct(rows[term], partial(matcher.grid_of, is_a_note=True))
            np.maximum.at(grids, rows.owners, np.array(found, float)[indices])
    return grids


def grids_by_name(rows: Rows, matcher: TaxonMatcher) -> NDArray[np.float64]:
    """Return the grid that each row's names ask for, or 0."""
    grids = np.zeros(len(rows))
    for names in _names(rows) if matcher else ():
        found, indices = arrays.by_distinct(names, matcher.grid_of)
        grids = np.maximum(grids, np.array(found, float)[indices])
    return grids


def name_doubts(tables: Mapping[str, Rows], exposed: Mask, matcher: TaxonMatcher) -> Iterator[Doubt]:
    """Yield the doubts about the names of the records that are `exposed`: published, and not protected."""
    for rows in (tables[table] for table in (RECORDS, IDENTIFICATIONS) if table in tables and matcher):
        for names in _names(rows):
            for name in arrays.listed(names.filter(exposed[rows.owners]).unique()):
                yield from matcher.doubts_about(name)


def _names(rows: Rows) -> Iterator[Texts]:
    yield from (rows[term] for term in NAME_TERMS.intersection(rows.columns))
    # A column headed Species often has only the epithet.
    name, genus = rows["scientificName"], rows.either("genus", "genericName")
    if len(arrays.bytes_of(genus)):
        first_words = pc.list_element(pc.split_pattern(name, " ", max_splits=1), 0)
        yield pc.if_else(pc.equal(first_words, genus), "", pc.binary_join_element_wise(genus, name, " "))
    if not rows.columns.keys().isdisjoint(NAME_PARTS[1:]):
        has_parts = arrays.are_filled(genus) & arrays.are_filled(rows["specificEpithet"])
        start = pc.if_else(has_parts, genus, pc.binary_join_element_wise(genus, name, " "))
        yield pc.binary_join_element_wise(start, *(rows[term] for term in NAME_PARTS[1:]), " ")


class Protected(NamedTuple):
    """The position and the problem of each unsound point, the positions of the records whose very identifier
    is `revealing`, and the `places` that were withheld."""

    problems: list[tuple[int, Problem]]
    revealing: list[int]
    places: set[str]


def protect(tables: Mapping[str, Rows], grids: NDArray[np.float64]) -> Protected:
    """Protect the sensitive records and their identifications in place."""
    records, are_sensitive = tables[RECORDS], grids > 0
    protections, protected, problems, revealing, places = {}, [], [], [], set[str]()
    for at, row in zip(
        np.flatnonzero(are_sensitive).tolist(), records.take(are_sensitive).each(), strict=True
    ):
        value, own = partial(_value, row), list[Problem]()
        protection = protections[at] = Protection(
            float(grids[at]),
            value("dataGeneralizations"),
            value("informationWithheld"),
            map(value, PLACE_NAMES),
            map(value, _COORDINATES),
        )
        latitude, longitude = map(value, _COORDINATES)
        point = protection.point(latitude, longitude, value("coordinateUncertaintyInMeters"), own)
        protected.append(_kept(row, protection) | point | protection.statements(bool(point)))
        places |= protection.telling_places(protected[-1].values())
        problems += [(at, problem) for problem in own]
        if any(protection.is_in_identifier(value(term)) for term in IDENTIFIERS):
            revealing.append(at)
    records.update(are_sensitive, [*protected], {*records.columns, *ADDED_BY_PROTECTION})
    if identifications := tables.get(IDENTIFICATIONS):
        theirs = are_sensitive[identifications.owners]
        rows = identifications.take(theirs)
        kept = [_kept(row, protections[owner]) for row, owner in zip(rows.each(), rows.owners, strict=True)]
        identifications.update(theirs, [*kept], [*identifications.columns])
    return Protected(problems, revealing, places)


def _value(row: Mapping[str, str], term: str) -> str:
    return row.get(term, "")


def _kept(row: Mapping[str, str], protection: Protection) -> dict[str, str]:
    return {term: value for term, value in row.items() if protection.keeps(term, value)}
