"""Reads the tables once, in the flow's process, and writes their mapped columns as parts for the workers.

A part has each of its records with all that record's rows of the further tables.
"""

import io
import uuid
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tasks.common.errors import UsageError
from tasks.common.storage import Location, Write
from tasks.common.text import suggestion
from tasks.exports.assembly.external_sort import ExternalSort
from tasks.exports.selection.where import FieldCondition
from tasks.exports.sensitive.doubts import Doubt, is_a_mark, may_have_names, may_mark_rows
from tasks.exports.sensitive.names import genus_in
from tasks.exports.sensitive.policy import HIGHER_RANKS, Sensitivity, TaxonMatcher
from tasks.exports.tabular import arrays, protecting
from tasks.exports.tabular.arrays import Mask, Rows
from tasks.exports.tabular.columns import Formula, MappedSheet
from tasks.exports.tabular.sheet import Block, Sheet
from tasks.exports.tabular.spellings import Conventions
from tasks.exports.tabular.terms import IDENTIFICATIONS, KEY, LABELS, RECORDS, term_key, terms_of

BYTES_PER_PART = 8 << 20
_TABLE, _ROW, _KEY = "(table)", "(row)", "(key)"
_TOTAL = r"(?i)^\s*(grand |sub)?totals?:?\s*$"
_WRITING = pa.ipc.IpcWriteOptions(compression="lz4", use_threads=False)
_READING = pa.ipc.IpcReadOptions(use_threads=False)


@dataclass(frozen=True)
class StagedTables:
    """What the workers need to know of the staged `parts`.

    `terms` and `conventions` are those of each table. `fields` gives the column that each condition's field
    means. `ragged` has the table, the number and the fault of each row that could not be read. `genera` are
    those that some record puts under a sensitive higher taxon. `doubts` are about columns whose marks
    or names nothing reads.
    """

    parts: list[Location]
    records: int
    terms: dict[str, list[str]]
    conventions: dict[str, Conventions]
    fields: dict[str, str]
    ragged: list[tuple[str, int, str]]
    notes: list[str]
    genera: dict[str, float] = field(default_factory=dict)
    doubts: frozenset[Doubt] = frozenset()


class Stager:
    """Stages mapped sheets. `check_stop` raises if the run is to stop."""

    def __init__(
        self,
        sheets: dict[str, MappedSheet],
        conditions: Iterable[FieldCondition],
        sensitivity: Sensitivity,
        check_stop: Callable[[], None],
    ) -> None:
        self._sheets, self._check_stop = sheets, check_stop
        self._matcher = TaxonMatcher(sensitivity)
        self._terms = {table: [*sheet.formulas] for table, sheet in sheets.items()}
        self._unpublished = {table: sheet.unpublished for table, sheet in sheets.items()}
        self._fields = {one.field: self._column_for(one.field) for one in conditions}
        self._genera: dict[str, float] = {}
        self._records = 0
        self._doubts: set[Doubt] = set()
        self._unnamed: set[tuple[str, int]] = set()

    def _column_for(self, name: str) -> str:
        """Return the staged column for a condition's field: a term, or else one of the table's own."""
        records = self._sheets[RECORDS]
        if (term := terms_of(RECORDS).get(term_key(name))) in self._terms[RECORDS]:
            return str(term)
        if (at := records.position(name)) is None:
            close = suggestion(name, [*records.sheet.header, *self._terms[RECORDS]])
            raise UsageError(f"{records.sheet.name} has no column {name}.{close}", "Correct the condition.")
        # A column that is a term's alone is compared in that term's spelling, as a date must be.
        same = (term for term, formula in records.formulas.items() if formula == Formula((at,)))
        column = next(same, f"({at})")
        records.formulas[column] = Formula((at,))
        return column

    def stage(self, folder: Location, work: Path) -> StagedTables:
        """Write the parts into `folder`. `work` is a local folder for the join."""
        tables = self._joined(work) if len(self._sheets) > 1 else _gathered(self._tables(RECORDS))
        parts = [_written(table, folder) for table in tables]
        ragged = [
            (table, number, f"has {length} cells, and the header has {len(one.sheet.header)}")
            for table, one in self._sheets.items()
            for number, length in one.sheet.ragged
        ]
        conventions = {table: sheet.conventions for table, sheet in self._sheets.items()}
        notes = [*self._notes()]
        return StagedTables(
            parts,
            self._records,
            self._terms,
            conventions,
            self._fields,
            ragged,
            notes,
            self._genera,
            frozenset(self._doubts),
        )

    def _notes(self) -> Iterator[str]:
        for table, one in self._sheets.items():
            yield from one.sheet.notes
            header = one.sheet.header
            names = [
                header[at] or f"number {at + 1}"
                for at in self._unpublished[table]
                if header[at] or (table, at) in self._unnamed
            ]
            if names:
                yield f"These columns of {one.sheet.name} are not published: {', '.join(names)}."

    def _tables(self, table: str) -> Iterator[pa.Table]:
        mapped = self._sheets[table]
        for block in mapped.sheet.blocks:
            self._check_stop()
            if not len((block := _without_fillers(block, mapped.sheet)).numbers):
                continue
            columns = {term: formula.values(block.cells) for term, formula in mapped.formulas.items()}
            self._records += len(block.numbers) if table == RECORDS else 0
            self._unnamed |= {
                (table, at) for at in self._unpublished[table] if len(arrays.bytes_of(block.cells[at]))
            }
            self._note_unread_marks(table, block)
            if table in (RECORDS, IDENTIFICATIONS):
                self._learn_genera(rows := Rows(columns, block.numbers, block.numbers))
                self._note_unread_names(table, block, rows)
            yield pa.table(
                {_ROW: block.numbers} | {f"{table}.{term}": texts for term, texts in columns.items()}
            )

    def _note_unread_marks(self, table: str, block: Block) -> None:
        """Note each column such as Confidential that says yes, and that no term and no condition reads."""
        mapped = self._sheets[table]
        for at in mapped.unpublished:
            if may_mark_rows(heading := mapped.sheet.header[at]):
                values = arrays.listed(arrays.trimmed(block.cells[at]).unique())
                if any(is_a_mark(value) for value in values):
                    message = f"marks some {LABELS[table]}, and neither protects them nor leaves them out"
                    self._doubts.add(Doubt(heading, "column", message))

    def _note_unread_names(self, table: str, block: Block, rows: Rows) -> None:
        """Note each column with no term that gives a listed taxon to a row whose own names lack one."""
        mapped, has_names = self._sheets[table], "scientificName" in rows.columns
        for at in self._unpublished[table] if self._matcher else ():
            if may_have_names(heading := mapped.sheet.header[at]) or not has_names:
                naming = rows.take(arrays.where(block.cells[at], self._matcher.grid_of))
                if len(naming) and not protecting.grids_by_name(naming, self._matcher).all():
                    message = "names a listed taxon, and has no term by which to protect its records"
                    self._doubts.add(Doubt(heading, "column", message))

    def _learn_genera(self, rows: Rows) -> None:
        """Note the genera of listed families and the like, for the records that do not state their family."""
        for rank in HIGHER_RANKS.intersection(rows.columns) if self._matcher else ():
            grids, indices = arrays.by_distinct(rows[rank], self._matcher.grid_of)
            for at in np.flatnonzero(grids):
                names = rows.either("genus", "scientificName").filter(indices == at).unique()
                for genus in filter(None, map(genus_in, arrays.listed(names))):
                    self._genera[genus] = max(grids[at], self._genera.get(genus, 0))

    def _joined(self, work: Path) -> Iterator[pa.Table]:
        """Yield the rows of all the tables, in ranges of their keys."""
        names = [f"{table}.{term}" for table, sheet in self._sheets.items() for term in sheet.formulas]
        schema = pa.schema({_ROW: pa.int64()} | dict.fromkeys((_TABLE, _KEY, *names), pa.string()))
        sort = ExternalSort(work / "joined.arrow", schema, _KEY)
        for table in self._sheets:
            for rows in self._tables(table):
                key = rows[f"{table}.{KEY}"]
                # Rows with no key are spread out, or they would all fall in one range.
                spread = pc.if_else(pc.equal(key, ""), rows[_ROW].cast(pa.string()), key)
                columns = {name: rows[name] for name in rows.column_names}
                columns |= {_TABLE: pa.repeat(table, len(rows)), _KEY: spread}
                absent = pa.nulls(len(rows), pa.string())
                sort.add(pa.table([columns.get(name, absent) for name in schema.names], schema))
        return sort.ranges()


def _without_fillers(block: Block, sheet: Sheet) -> Block:
    """Drop the rows that are empty or repeat the header, and note and drop a total."""
    totals = arrays.mask_of(pc.match_substring_regex(block.cells[0], _TOTAL))
    if totals.any():
        sheet.notes.append(f"Row {block.numbers[totals][0]} of {sheet.name} is a total, and was passed over.")

    def all_are(wanted: Iterable[str]) -> Mask:
        mask = np.ones(len(block.numbers), bool)
        for cells, text in zip(block.cells, wanted, strict=False):
            if not (mask := mask & arrays.mask_of(pc.equal(arrays.trimmed(cells), text))).any():
                break
        return mask

    kept = ~(all_are([""] * len(sheet.header)) | all_are(sheet.header) | totals)
    return block if kept.all() else Block(block.numbers[kept], [cells.filter(kept) for cells in block.cells])


def _gathered(tables: Iterable[pa.Table]) -> Iterator[pa.Table]:
    some, size = [], 0
    for table in tables:
        some.append(table)
        if (size := size + table.get_total_buffer_size()) >= BYTES_PER_PART:
            yield pa.concat_tables(some)
            some, size = [], 0
    if some:
        yield pa.concat_tables(some)


def _written(table: pa.Table, folder: Location) -> Location:
    file = io.BytesIO()
    with pa.ipc.new_file(file, table.schema, options=_WRITING) as writer:
        writer.write_table(table)
    part = folder / f"{uuid.uuid4().hex}.arrow"
    part.write(file, Write.STAGE)
    return part


def read_staged(part: Location, tables: Iterable[str]) -> dict[str, Rows]:
    """Return the rows of each table in a part. Their owners are yet to be found."""
    whole = pa.ipc.open_file(pa.py_buffer(part.read_bytes()), options=_READING).read_all()
    found = {}
    for table in tables:
        rows = whole.select([_ROW, *(name for name in whole.column_names if name.startswith(f"{table}."))])
        if _TABLE in whole.column_names:
            rows = rows.filter(pc.equal(whole[_TABLE], table))
        numbers, *cells = (column.combine_chunks() for column in rows.columns)
        columns = dict(zip((name.partition(".")[2] for name in rows.column_names[1:]), cells, strict=True))
        found[table] = Rows(columns, numbers.to_numpy(), np.arange(len(rows)))
    return found
