"""Reads a CSV or TSV file of any size."""

import csv
import io
import re
import shutil
from collections.abc import Container, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from tasks.common.errors import UsageError
from tasks.common.formats.tables import HEADER_WITHIN
from tasks.common.text import read_text
from tasks.exports.tabular.arrays import has_control_bytes
from tasks.exports.tabular.sheet import Block, Sheet, blocks_of, find_header

LONGEST_ROW = 1 << 20
MOST_RAGGED = 1000
_SEPARATORS = ",;\t|"
_SAMPLE_BYTES = 128 << 10
_QUOTE_REMEDY = 'Put the whole cell in quotes, and write a quote inside it as "".'


@dataclass(frozen=True)
class Dialect:
    """How a file is written. Its records start after so many `lines`, which hold so many `rows`."""

    separator: str
    quote: str
    lines: int
    rows: int


def open_delimited(path: Path, name: str, known: Container[str], work: Path) -> Sheet:
    """Find a file's encoding, separator and header. `work` is a folder for a copy in UTF-8."""
    path = in_utf_8(path, read_text(_sample(path), name).encoding, name, work)
    with path.open(encoding="utf-8-sig", errors="replace", newline="") as file:
        head = file.read(LONGEST_ROW)
    readings = [_first_rows(head, separator) for separator in _SEPARATORS]
    headers = [find_header([cells for cells, _ in rows], known) for _, rows in readings]
    best = max(range(len(headers)), key=lambda at: headers[at][:2])
    (quote, rows), at = readings[best], headers[best].position
    if not headers[best].filled:
        raise UsageError(f"{name} has no header.", "Give a table whose columns have names.")
    header, lines = rows[at]
    separator = _SEPARATORS[best]
    if quote and len(header) > 1 and all(cell.startswith(" ") for cell in header[1:]):
        return open_delimited(_closed_up(path, separator, name, work), name, known, work)
    return read_delimited(path, name, header, Dialect(separator, quote, lines, at + 1))


def _closed_up(path: Path, separator: str, name: str, work: Path) -> Path:
    """Copy a file that was typed with a space after each separator. Arrow would take its quotes for text."""
    copy = work / f"{path.name}.closed"
    with path.open(encoding="utf-8-sig", newline="") as text, copy.open("w", -1, "utf-8", newline="") as out:
        rows = csv.reader(text, delimiter=separator, skipinitialspace=True, strict=True)
        try:
            csv.writer(out, delimiter=separator).writerows([*map(str.strip, row)] for row in rows)
        except csv.Error:
            raise UsageError(
                f"{name}, line {rows.line_num}: a double quote is misplaced.", _QUOTE_REMEDY
            ) from None
        except UnicodeError:
            raise UsageError(f"{name} is not UTF-8 throughout.", "Save it as UTF-8.") from None
    return copy


def _sample(path: Path) -> bytes:
    """Return the first lines that are not plain ASCII, since only those tell one encoding from another."""
    with path.open("rb") as file:
        if b"\0" in (first := file.read(_SAMPLE_BYTES)):
            return first.removesuffix(first[-2:] if re.search(b"[\xd8-\xdb]", first[-2:]) else b"")
        sample = first + file.readline(LONGEST_ROW)
        while sample.isascii() and (more := file.read(_SAMPLE_BYTES) + file.readline(LONGEST_ROW)):
            sample = more
    return sample


def in_utf_8(path: Path, encoding: str, name: str, work: Path) -> Path:
    """Return a file as it is if it is UTF-8, or else a copy that is."""
    if encoding.lower().replace("-", "") in ("utf8", "utf8sig"):
        return path
    copy = work / f"{path.name}.utf-8"
    try:
        with path.open(encoding=encoding, newline="") as text, copy.open("w", -1, "utf-8", newline="") as out:
            shutil.copyfileobj(text, out)
    except (UnicodeError, LookupError):
        raise UsageError(f"{name} is not {encoding:.40} throughout.", "Save it as UTF-8.") from None
    return copy


def _first_rows(head: str, separator: str) -> tuple[str, list[tuple[list[str], int]]]:
    """Return the quote, and the first rows, each with the line on which it ends."""
    quote = '"'
    if separator in "\t|":
        # Excel quotes such files, and databases do not: there a quote is text.
        whole = head if len(head) < LONGEST_ROW else head[: head.rfind("\n") + 1]
        cell = rf'"(?:[^"]|"")*+"(?![^{separator}\r\n])'
        starts = re.finditer(rf'(?<![^{separator}\r\n])(?:({cell})|")', whole)
        quote = '"' if all(found[1] or found.end() > LONGEST_ROW // 2 for found in starts) else ""
    reader = csv.reader(io.StringIO(head, newline=""), delimiter=separator, quotechar=quote or None)
    rows = []
    with suppress(csv.Error):
        for cells in islice(reader, HEADER_WITHIN):
            rows.append((cells, reader.line_num))
    return quote, rows


def read_delimited(path: Path, name: str, header: list[str], dialect: Dialect) -> Sheet:
    """Return the sheet of a file in UTF-8 whose dialect is known."""
    reader = _Reader(path, name, header, dialect)
    return Sheet(name, header, reader.blocks(), "", dialect.separator == ";", reader.ragged)


class _Reader:
    """Reads with Arrow, which hands over the rows that have another number of cells than the header."""

    def __init__(self, path: Path, name: str, header: list[str], dialect: Dialect) -> None:
        self._path, self._name, self._dialect, self._width = path, name, dialect, len(header)
        self._named = max((at + 1 for at, heading in enumerate(header) if heading.strip()), default=0)
        self._odd: list[tuple[int, str]] = []
        self._last = dialect.rows
        self.ragged: list[tuple[int, int]] = []

    def blocks(self) -> Iterator[Block]:
        try:
            if self._has_rows():
                with self._open() as reader:
                    for batch in reader:
                        yield from self._numbered(batch)
            yield from self._mended(self._odd)
        except pa.ArrowInvalid as error:
            raise self._explained(str(error)) from None

    def _has_rows(self) -> bool:
        with self._path.open(encoding="utf-8", errors="replace", newline="") as file:
            return any(islice(file, self._dialect.lines, self._dialect.lines + 1))

    def _open(self) -> pyarrow.csv.CSVStreamingReader:
        names, dialect = [f"c{at}" for at in range(self._width)], self._dialect
        return pyarrow.csv.open_csv(
            pa.OSFile(str(self._path)),
            pyarrow.csv.ReadOptions(
                use_threads=False, block_size=LONGEST_ROW, skip_rows=dialect.lines, column_names=names
            ),
            pyarrow.csv.ParseOptions(
                delimiter=dialect.separator,
                quote_char=dialect.quote or False,
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=self._set_aside,
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
        )

    def _set_aside(self, row: pyarrow.csv.InvalidRow) -> str:
        self._odd.append((row.number - self._dialect.lines + self._dialect.rows, row.text))
        return "skip"

    def _numbered(self, batch: pa.RecordBatch) -> Iterator[Block]:
        """Give the rows the numbers that those which were set aside have left."""
        numbers, odd = np.arange(len(batch)) + self._last + 1, []
        if len(batch) and (known := self._odd[:]):
            spare = np.arange(len(batch) + len(known)) + self._last + 1
            numbers = np.setdiff1d(spare, [number for number, _ in known])[: len(batch)]
            odd = [row for row in known if row[0] < numbers[-1]]
            del self._odd[: len(odd)]
        if len(batch):
            self._last = int(numbers[-1])
            yield from self._mended(odd)
            yield self._without_run_ons(Block(numbers, batch.columns))

    def _mended(self, rows: list[tuple[int, str]]) -> Iterator[Block]:
        """Yield the rows that differ from the header only by empty cells at their end."""
        sound, quote = [], self._dialect.quote or None
        for number, text in rows:
            try:
                lines = io.StringIO(text, newline="")
                [cells] = csv.reader(lines, delimiter=self._dialect.separator, quotechar=quote, strict=True)
            except (csv.Error, ValueError):
                raise self._misplaced_quote(number) from None
            if len(cells) >= self._named and not "".join(cells[self._width :]).strip():
                sound.append((number, [*cells, *[""] * self._width][: self._width]))
            elif "".join(cells).strip():
                self.ragged.append((number, len(cells)))
        if len(self.ragged) > MOST_RAGGED:
            raise UsageError(
                f"{self._name} has over {MOST_RAGGED:,} rows with more or fewer cells than its header, "
                f"starting with row {self.ragged[0][0]}.",
                "Open it in a spreadsheet program, check its columns, and save it again.",
            )
        yield from blocks_of(sound)

    def _without_run_ons(self, block: Block) -> Block:
        """Refuse a cell that has swallowed whole rows, as one does whose quote is never closed."""
        for cells in block.cells if self._dialect.quote and self._width > 2 else ():
            if has_control_bytes(cells):
                separators = pc.count_substring(cells, self._dialect.separator)
                has_rows = pc.and_(
                    pc.match_substring_regex(cells, "[\r\n]"), pc.greater_equal(separators, self._width - 1)
                )
                for at in pc.indices_nonzero(has_rows).to_pylist():
                    if self._has_a_row(cells[at].as_py()):
                        raise self._misplaced_quote(block.numbers[at])
        return block

    def _has_a_row(self, cell: str) -> bool:
        """Return whether a cell runs from its column to the same one of a later row, or to the file's end."""
        separator = self._dialect.separator
        # Prose has a space after its commas.
        return len(re.findall(rf"{re.escape(separator)}(?! )", cell)) >= self._width - 1

    def _misplaced_quote(self, number: int) -> UsageError:
        return UsageError(f"{self._name}, row {number}: a double quote is misplaced.", _QUOTE_REMEDY)

    def _explained(self, fault: str) -> UsageError:
        if "UTF8" in fault:
            row = re.search(r"Row #(\d+)", fault)
            place = f"near row {row[1]}" if row else f"after row {self._last}"
            return UsageError(f"{self._name} is not UTF-8 {place}.", "Save it as UTF-8.")
        return UsageError(
            f"{self._name} has a quote that is never closed, or a row of over {LONGEST_ROW >> 20} MiB, "
            f"after row {self._last}.",
            _QUOTE_REMEDY,
        )
