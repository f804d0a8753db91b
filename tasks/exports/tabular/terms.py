"""The terms that a table's columns can have, and the tables that the products then get."""

import csv
import re
from collections.abc import Collection, Mapping
from dataclasses import replace
from functools import cache
from importlib.resources import files

from tasks.common.formats.tables import column_key
from tasks.exports.mapping.table_mappings import Column, TableMapping
from tasks.exports.products import ARCHIVE, PACKAGE

RECORDS, MEDIA, IDENTIFICATIONS = ARCHIVE.core.name, "Multimedia", "Identification"
# What users call them, in the mapping and in the fix list.
LABELS = {name: name for name in ARCHIVE.tables}
LABELS |= {RECORDS: "records", MEDIA: "media", IDENTIFICATIONS: "identifications"}
ID = "occurrenceID"
NAMING = (ID, "catalogNumber")  # by which a further table may name a record
# Columns that steer the export, and are never published.
KEY, SENSITIVE, CURRENT = "key", "sensitive", "current"
STEERING = {RECORDS: (KEY, SENSITIVE), IDENTIFICATIONS: (KEY, CURRENT)}
ADDED_BY_PROTECTION = ("informationWithheld", "dataGeneralizations", "coordinateUncertaintyInMeters")
_PREFIX = re.compile(r"^\s*(?:https?://\S*[/#]|(?:dwc|dcterms|dc|ac|xmp|xmpRights|exif|chrono):)", re.I)
_IN_A_PACKAGE = {("material", "digitalSpecimenID"), ("occurrence", "occurrenceStatus")}

Layout = dict[str, TableMapping]
"""The tables of a product, by name."""


def term_key(heading: str) -> str:
    """Return what is the same in `Catalog Number`, `dwc:catalogNumber` and that term's IRI."""
    return column_key(_PREFIX.sub("", heading))


@cache
def _further_columns(table: str) -> list[Column]:
    """Return the columns for terms that openDS has no place for."""
    text = (files("tasks.exports") / "mappings" / "table-terms.csv").read_text("utf-8")
    iris = [line["term"] for line in csv.DictReader(text.splitlines()) if line["table"] == table]
    return [Column(iri.rpartition("/")[2], "", "copy", term=iri) for iri in iris]


@cache
def columns_of(table: str) -> dict[str, Column]:
    """Return every column that an archive's table can have, by its term's name."""
    return {one.name: one for one in (*ARCHIVE.tables[table].columns[1:], *_further_columns(table))}


@cache
def terms_of(table: str) -> dict[str, str]:
    """Return the names of the terms that a table can have, by `term_key`."""
    return {term_key(name): name for name in (*columns_of(table), *STEERING.get(table, [KEY]))}


def archive_layout(terms: Mapping[str, Collection[str]]) -> Layout:
    """Return an archive's usual tables, each followed by those of its `terms` that it has no column for.

    Every row is whole, since a table's media come with their specimen.
    """
    return {
        name: replace(
            table,
            rows=replace(table.rows, rule="each"),
            columns=[*table.columns, *(c for c in _further_columns(name) if c.name in terms.get(name, ()))],
        )
        for name, table in ARCHIVE.tables.items()
    }


@cache
def package_layout() -> Layout:
    """Return a package's tables. A table's record has no DOI, and may tell of an absence."""

    def own(table: str, column: Column) -> Column:
        if (table, column.name) not in _IN_A_PACKAGE:
            return column
        return replace(column, source=f"specimen.dwc:{column.name}", rule="copy", argument="")

    return {
        name: replace(table, columns=[own(name, column) for column in table.columns])
        for name, table in PACKAGE.tables.items()
    }
