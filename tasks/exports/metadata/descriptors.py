"""The files that describe an archive's or a package's tables."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from lxml import etree
from lxml.builder import ElementMaker

from tasks.common.errors import UsageError
from tasks.common.formats.tables import read_input
from tasks.common.storage import Location
from tasks.exports.mapping.table_mappings import Column, TableMapping
from tasks.exports.metadata.eml import EmlSummary
from tasks.exports.products import ARCHIVE, PACKAGE

EML_FILE = "eml.xml"
_TEXT = "http://rs.tdwg.org/dwc/text/"
# Each is stated, since the default for quoting is a double quote.
_TSV = {
    "encoding": "UTF-8",
    "fieldsTerminatedBy": r"\t",
    "linesTerminatedBy": r"\n",
    "fieldsEnclosedBy": "",
    "ignoreHeaderLines": "1",
}
_CSV = {
    "delimiter": ",",
    "lineTerminator": "\n",
    "quoteChar": '"',
    "doubleQuote": True,
    "skipInitialSpace": False,
    "header": True,
}
_WORDS = re.compile(r"[A-Z]+(?![a-z])|[A-Za-z][a-z]*|\d+")
_KEY_WORDS = {"pk": "(primary key)", "fk": "(foreign key)"}

Official = Mapping[tuple[str, str], dict[str, Any]]
"""TDWG's descriptor of each field, by table and name."""


def meta_xml(tables: Sequence[TableMapping]) -> bytes:
    """Return the meta.xml of an archive with these tables."""
    make = ElementMaker(namespace=_TEXT, nsmap={None: _TEXT})
    archive = make.archive(metadata=EML_FILE)
    for table in tables:
        kind, key = ("core", "id") if table.name == ARCHIVE.core.name else ("extension", "coreid")
        fields = [make.field(index=str(at), term=c.term) for at, c in enumerate(table.columns) if c.term]
        files = make.files(make.location(table.name + ARCHIVE.table_extension))
        archive.append(make(kind, files, make(key, index="0"), *fields, rowType=table.rows.term, **_TSV))
    return etree.tostring(archive, xml_declaration=True, encoding="UTF-8", pretty_print=True)


def table_schemas_in(folder: Location) -> Location | None:
    """Return the place in a schema folder that has TDWG's table schemas, if one has."""
    places = folder / "dwc-dp/table-schemas", folder / "table-schemas", folder
    return next((place for place in places if (place / f"{PACKAGE.core.name}.json").exists()), None)


def official_fields(folder: Location) -> Official:
    """Read TDWG's descriptor of each field from a folder of table schemas."""
    fields: dict[tuple[str, str], dict[str, Any]] = {}
    for table in PACKAGE.tables:
        file = folder / f"{table}.json"
        try:
            fields |= {(table, field["name"]): field for field in json.loads(read_input(file))["fields"]}
        except (ValueError, KeyError, TypeError):
            raise UsageError(f"{file} is not a table schema.", "Check exports.schema_folder.") from None
    return fields


@dataclass(frozen=True)
class PackageStyle:
    """The profile that a package follows, and TDWG's `official` descriptions of its fields."""

    profile: str
    official: Official = field(default_factory=dict)

    def datapackage(
        self, tables: Sequence[TableMapping], about: EmlSummary, package_id: str, created: datetime
    ) -> bytes:
        """Return the datapackage.json of a package with these tables."""
        stated = {
            "title": about.title,
            "description": about.description,
            "licenses": about.licences,
            "contributors": [{"title": name, "role": "author"} for name in about.creators],
        }
        descriptor = {
            "profile": self.profile,
            "id": package_id,
            "name": "-".join(re.findall("[a-z0-9]+", about.title.lower())) or "specimens",
            "version": f"{created.year}.{created.month}.{created.day}",
            "created": f"{created:%Y-%m-%dT%H:%M:%SZ}",
            **{name: value for name, value in stated.items() if value},
            "resources": [self._resource(table, {other.name for other in tables}) for table in tables],
        }
        return json.dumps(descriptor, indent=1, ensure_ascii=False).encode() + b"\n"

    def _resource(self, table: TableMapping, present: set[str]) -> dict[str, Any]:
        keys = {
            "primaryKey": next((column.name for column in table.columns if column.is_primary), None),
            "foreignKeys": [
                {"fields": c.name, "predicate": to[2], "reference": {"resource": to[0], "fields": to[1]}}
                for c in table.columns
                if (to := c.target) and to[0] in present
            ],
        }
        fields = [self._field(table, column) for column in table.columns]
        return {
            "name": table.name,
            "path": table.name + PACKAGE.table_extension,
            "profile": "tabular-data-resource",
            "format": "csv",
            "mediatype": "text/csv",
            "encoding": "utf-8",
            "dialect": _CSV,
            "schema": {"fields": fields, **{name: key for name, key in keys.items() if key}},
        }

    def _field(self, table: TableMapping, column: Column) -> dict[str, Any]:
        words = " ".join(_KEY_WORDS.get(word, word) for word in _WORDS.findall(column.name))
        words = re.sub(r"\b[A-Z](?=[a-z])", lambda letter: letter[0].lower(), words)
        official = self.official.get((table.name, column.name), {})
        return {
            "name": column.name,
            "title": words[0].upper() + words[1:],
            "description": f"The {words} of this {table.name} row. See {column.term}.",
            # The official profile rejects "pending" in place of a reference.
            **{key: value for key, value in official.items() if value != "pending"},
            "type": column.type,
            "dcterms:isVersionOf": column.term,
            **({"constraints": column.constraints} if column.constraints else {}),
        }
