"""Gives a table's columns their terms: by their headings, and by a mapping that a person keeps."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tasks.common.errors import UsageError
from tasks.common.formats.tables import column_key, read_input, read_table, unguarded
from tasks.common.storage import Location
from tasks.common.text import suggestion
from tasks.exports.tabular import arrays
from tasks.exports.tabular.arrays import Texts
from tasks.exports.tabular.sheet import Sheet
from tasks.exports.tabular.spellings import DATES, DAY_FIRST, EXCEL, EXCEL_1904, MONTH_FIRST, Conventions
from tasks.exports.tabular.terms import ID, KEY, LABELS, RECORDS, term_key, terms_of

HEADINGS = ("table", "column", "term", "value", "translate", "format", "samples", "note")
_EMPTY = "(empty)"
_IN_BRACES = re.compile(r"\{([^{}]+)\}")
_DATE_FORMATS = {column_key(one): one for one in (DAY_FIRST, MONTH_FIRST, EXCEL, EXCEL_1904)}
_DATE_FORMATS |= dict.fromkeys(("dmy", "ddmmyyyy"), DAY_FIRST) | dict.fromkeys(
    ("mdy", "mmddyyyy"), MONTH_FIRST
)
_TABLES = {column_key(label): table for table, label in LABELS.items()} | {"": RECORDS}


@dataclass(frozen=True)
class ColumnRule:
    """One row of a mapping. With no `term`, its column is not published. `place` names the row to users."""

    place: str
    table: str
    column: str
    term: str
    value: str
    translations: Mapping[str, str]
    date_format: str

    @property
    def headings(self) -> list[str]:
        """The columns that it reads."""
        return _IN_BRACES.findall(self.value) if self.value else [self.column] if self.column else []


def read_mapping(file: Location) -> list[ColumnRule]:
    """Read a mapping of columns, from CSV or xlsx."""
    table = read_table(read_input(file), file, lambda cells: {"column", "term"} <= {*map(column_key, cells)})
    if table is None:
        raise UsageError(
            f"{file} has no columns called column and term.", "Start one with `stackroom export columns`."
        )
    headings = [*map(column_key, table.columns)]
    for heading in set(headings) - {*HEADINGS, ""}:
        if close := suggestion(heading, HEADINGS):
            raise UsageError(f"{file} has a column {heading}.{close}", "Rename it.")
    rows = (
        (number, dict(zip(headings, map(unguarded, cells), strict=False))) for number, cells in table.rows
    )
    return [_rule(f"{file}, row {number}", row) for number, row in rows]


def _rule(place: str, row: dict[str, str]) -> ColumnRule:
    label, column, name, value, pairs, stated = (row.get(heading, "") for heading in HEADINGS[:6])
    if (table := _TABLES.get(column_key(label))) is None:
        raise UsageError(f"{place}: there is no table {label}.", "Write records, media or identifications.")
    terms = terms_of(table)
    if name and term_key(name) not in terms:
        raise UsageError(
            f"{place}: {name} is not a term for {LABELS[table]}.{suggestion(name, terms.values())}",
            "Give a Darwin Core term, or leave it empty if the column is not to be published.",
        )
    term = terms.get(term_key(name), "")
    if term and not (column or value):
        raise UsageError(f"{place}: {term} has no column and no value.", "Give it one, or remove the row.")
    if term and column and value and not _IN_BRACES.search(value):
        raise UsageError(
            f"{place}: {term} has both a column and a constant value.",
            f"Keep one. To fill only the empty cells, write {_EMPTY}={value} under translate.",
        )
    if stated and (column_key(stated) not in _DATE_FORMATS or (term and term not in DATES)):
        raise UsageError(
            f"{place}: {stated} is not a format for {term or 'a date'}.",
            f"Only a date has one: {DAY_FIRST}, {MONTH_FIRST}, {EXCEL} or {EXCEL_1904}.",
        )
    translations = dict(_translations(place, pairs))
    return ColumnRule(
        place, table, column, term, value, translations, _DATE_FORMATS.get(column_key(stated), "")
    )


def _translations(place: str, text: str) -> Iterator[tuple[str, str]]:
    for pair in filter(str.strip, re.split("[;\n]", text)):
        theirs, equals, ours = pair.partition("=")
        if not equals:
            raise UsageError(f"{place}: {pair.strip()} has no =.", "Translate as in m=male; f=female.")
        yield theirs.strip().casefold().removeprefix(_EMPTY), ours.strip()


@dataclass(frozen=True)
class Formula:
    """How a term's values are made: of constant `parts`, and of the columns at those that are numbers.

    One that `needs_all` is empty wherever one of its columns is.
    """

    parts: tuple[int | str, ...]
    translations: Mapping[str, str] = field(default_factory=dict)
    needs_all: bool = False

    @property
    def columns(self) -> list[int]:
        """The positions of the columns that it reads."""
        return [part for part in self.parts if isinstance(part, int)]

    def values(self, cells: Sequence[Texts]) -> Texts:
        """Return the term's values for a block of rows."""
        if not self.columns:
            return pa.repeat("".join(map(str, self.parts)), len(cells[0]))
        texts = arrays.trimmed(cells[self.columns[0]]) if len(self.parts) == 1 else self._joined(cells)
        return arrays.respelt(texts, partial(_translated, self.translations)) if self.translations else texts

    def _joined(self, cells: Sequence[Texts]) -> Texts:
        """Join the columns. An empty one goes with the text that sets it off from those before it."""
        pieces, text, size = [], "", len(cells[0])
        has_any, has_all, is_first = np.zeros(size, bool), np.ones(size, bool), True
        for part in self.parts:
            if isinstance(part, str):
                text = part
                continue
            are_filled = arrays.are_filled(column := arrays.trimmed(cells[part]))
            pieces += [pc.if_else(are_filled & (has_any | is_first), text, ""), column]
            has_any, has_all, is_first, text = has_any | are_filled, has_all & are_filled, False, ""
        joined = pc.binary_join_element_wise(*pieces, pc.if_else(are_filled, text, ""), "")
        return pc.if_else(has_all, joined, "") if self.needs_all else joined


def _translated(translations: Mapping[str, str], text: str) -> str:
    return translations.get(text.casefold(), text)


@dataclass(frozen=True)
class MappedSheet:
    """A sheet with the formula of each of its terms."""

    sheet: Sheet
    formulas: dict[str, Formula]
    conventions: Conventions

    def position(self, heading: str) -> int | None:
        """Return which column has this heading, if one has."""
        return _position(self.sheet, heading)

    @property
    def unpublished(self) -> list[int]:
        """The positions of the columns that no term reads."""
        read = {at for formula in self.formulas.values() for at in formula.columns}
        return [at for at in range(len(self.sheet.header)) if at not in read]


def map_sheet(sheet: Sheet, table: str, rules: Sequence[ColumnRule]) -> MappedSheet:
    """Give a sheet its terms. A heading that is a term needs no rule, unless a rule names it or the term."""
    own, terms = [rule for rule in rules if rule.table == table], terms_of(table)
    formulas: dict[str, Formula] = {}
    for rule in (rule for rule in own if rule.term):
        if rule.term in formulas:
            raise UsageError(
                f"{rule.place}: {rule.term} is mapped twice.",
                "Keep one row. To join columns, write their names under value, as in {Genus} {Species}.",
            )
        formulas[rule.term] = _formula(sheet, rule)
    ruled = {column_key(rule.column) for rule in own} - {""}
    for at, heading in enumerate(sheet.header):
        term = terms.get(term_key(heading))
        if term and column_key(heading) not in ruled and not any(rule.term == term for rule in own):
            if term in formulas:
                raise UsageError(f"{sheet.name} has two columns for {term}.", "Rename or remove one.")
            formulas[term] = Formula((at,))
    stated = {rule.term: rule.date_format for rule in own}
    formats = {term: stated.get(term) or sheet.date_format for term in DATES.intersection(formulas)}
    return MappedSheet(sheet, formulas, Conventions(formats, sheet.has_decimal_commas))


def _formula(sheet: Sheet, rule: ColumnRule) -> Formula:
    parts: list[int | str] = []
    for at, text in enumerate(_IN_BRACES.split(rule.value) if rule.value else ["", rule.column]):
        if at % 2 == 0:
            parts += [text] if text else []
        elif (position := _position(sheet, text)) is not None:
            parts.append(position)
        else:
            raise UsageError(
                f"{rule.place}: {sheet.name} has no column {text}.{suggestion(text, sheet.header)}",
                "Correct the mapping, or the table's header.",
            )
    return Formula(tuple(parts), rule.translations, needs_all=rule.term in (ID, KEY))


def _position(sheet: Sheet, heading: str) -> int | None:
    exact = [at for at, own in enumerate(sheet.header) if own == " ".join(heading.split())]
    alike = [at for at, own in enumerate(sheet.header) if column_key(own) == column_key(heading) != ""]
    if len(found := exact or alike) > 1:
        raise UsageError(f"{sheet.name} has two columns called {heading}.", "Rename or remove one.")
    return next(iter(found), None)
