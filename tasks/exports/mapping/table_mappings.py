"""Reads the mapping tables, whose notation docs/reference/export-fields.md explains."""

import csv
import json
import re
from dataclasses import dataclass, field
from functools import cache
from importlib.resources import files
from itertools import groupby
from typing import NamedTuple

SPECIMEN, MEDIA = "specimen", "media"
_STEP = re.compile(r"\.([^.\[]+)(?:\[([^\]]*)\])?")


class Step(NamedTuple):
    """One key of a path. `pick` is what stands in the brackets after it, or None if there are none."""

    key: str
    pick: str | None


class FieldPath(NamedTuple):
    """The way from a `root`, such as the specimen, to a value in it."""

    root: str
    steps: tuple[Step, ...]

    @classmethod
    def parse(cls, text: str) -> "FieldPath":
        """Read a path as the mapping tables write it."""
        return cls(text.partition(".")[0], tuple(Step(step[1], step[2]) for step in _STEP.finditer(text)))


@dataclass(frozen=True)
class Column:
    """One line of a mapping table: a column, where its value comes from, and by which rule."""

    name: str
    source: str
    rule: str
    argument: str = ""
    term: str = ""
    key: str = ""
    type: str = "string"
    constraints: dict[str, int] = field(default_factory=dict)

    @property
    def alternatives(self) -> list[list[FieldPath]]:
        """The first alternative that yields anything is used, with the values of all its paths."""
        texts = self.source.split(" ; ") if self.source else []
        return [[FieldPath.parse(path) for path in text.split(" + ")] for text in texts]

    @property
    def is_primary(self) -> bool:
        """Whether it is the table's primary key."""
        return self.key == "primary"

    @property
    def target(self) -> tuple[str, str, str] | None:
        """The table, column and predicate of a foreign key."""
        match = re.fullmatch(r"(.+)\.(\w+) \((.*)\)", self.key)
        return (match[1], match[2], match[3]) if match else None


@dataclass(frozen=True)
class TableMapping:
    """How one table of a product is made: which `rows` it has, and their `columns`.

    `terms` are values that have no column anywhere, and become rows of this table of assertions.
    """

    name: str
    rows: Column
    skips: list[Column]
    terms: list[Column]
    columns: list[Column]

    @property
    def paths(self) -> list[FieldPath]:
        """The paths to the objects that become rows."""
        return self.rows.alternatives[0]

    @property
    def is_per_link(self) -> bool:
        """Whether the table has a row for each link from a specimen to a medium."""
        return self.rows.rule == "per-link"

    @property
    def own_columns(self) -> list[Column]:
        """The columns that one record fills. A link's own cell is added when it is joined with its media."""
        return [c for c in self.columns if not (self.is_per_link and c.source.startswith(SPECIMEN))]

    @property
    def keeps_one_a_key(self) -> bool:
        """Whether different rows can bear one key, since it comes from the source."""
        return self.columns[0].is_primary and self.columns[0].rule != "key"

    @property
    def suffixes_shared_ids(self) -> bool:
        """Whether its first column must be unique, so that ids which rows share get a suffix."""
        return not self.columns[0].is_primary and bool(self.columns[0].constraints.get("unique"))


@cache
def load_mapping(name: str) -> dict[str, TableMapping]:
    """Return the tables of mappings/<name>.csv, by name."""
    text = (files("tasks.exports") / "mappings" / f"{name}.csv").read_text("utf-8")
    tables = {}
    for table, lines in groupby(csv.DictReader(text.splitlines()), lambda line: line["table"]):
        rows, *others = map(_column, lines)
        skips = [column for column in others if column.name == "(skip)"]
        terms = [column for column in others if column.name == "(term)"]
        tables[table] = TableMapping(table, rows, skips, terms, others[len(skips) + len(terms) :])
    return tables


def _column(line: dict[str, str]) -> Column:
    rule, _, argument = line["rule"].partition(":")
    pairs = (pair.partition("=") for pair in line.get("constraints", "").split())
    return Column(
        line["field"],
        line["source"],
        rule,
        argument,
        line.get("term", ""),
        line.get("key", ""),
        line.get("type") or "string",
        {name: json.loads(value) for name, _, value in pairs},
    )
