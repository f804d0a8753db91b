"""Reads an existing Darwin Core Archive, such as one from GBIF's IPT, by its meta.xml."""

import codecs
import csv
import shutil
import uuid
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath
from typing import BinaryIO

import pyarrow as pa

from tasks.common.errors import UsageError
from tasks.common.formats.safe_xml import BadXmlError, Element, parse, text_of
from tasks.common.formats.tables import LARGEST_FILE, MOST_COLUMNS
from tasks.common.storage import Location
from tasks.exports.products import ARCHIVE
from tasks.exports.tabular.arrays import are_filled, replaced
from tasks.exports.tabular.delimited import Dialect, in_utf_8, read_delimited
from tasks.exports.tabular.sheet import Block, Sheet
from tasks.exports.tabular.terms import ID, KEY, MEDIA, RECORDS, term_key

MOST_COMPRESSED = 1000  # times, for a member of over `LARGEST_FILE`
_META, _ZIP = "meta.xml", b"PK\x03\x04"
_TABLES = {table.rows.term.rpartition("/")[2]: name for name, table in ARCHIVE.tables.items()}
_TABLES |= {"Image": MEDIA, "MeasurementOrFact": "ExtendedMeasurementOrFact"}
_OTHER_NAMES = {"created": "CreateDate"}


def is_archive(path: Path | BinaryIO) -> bool:
    """Return whether a file is a zip with a meta.xml, and so no workbook."""
    with suppress(zipfile.BadZipFile), zipfile.ZipFile(path) as packed:
        return _descriptor_in(packed) is not None
    return False


def eml_in(file: Location) -> bytes | None:
    """Return the EML of a file that is an archive, if it has one."""
    with file.stream(expected=len(_ZIP)) as start:
        if start.read(len(_ZIP)) != _ZIP:
            return None
    with file.open() as content:
        return Archive(content, str(file), Path()).eml() if is_archive(content) else None


def _descriptor_in(packed: zipfile.ZipFile) -> PurePosixPath | None:
    paths = [path for path in map(PurePosixPath, packed.namelist()) if path.name == _META]
    is_a_spreadsheet = "mimetype" in packed.namelist()  # OpenDocument has a meta.xml of its own
    return None if is_a_spreadsheet else min(paths, key=lambda path: len(path.parts), default=None)


def check_packing(packed: zipfile.ZipFile, name: str) -> None:
    """Refuse a zip that would fill the disk."""
    for member in packed.infolist():
        if member.file_size > max(LARGEST_FILE, member.compress_size * MOST_COMPRESSED):
            raise UsageError(
                f"{name} unpacks to over {MOST_COMPRESSED:,} times its size.",
                "Check that it is the right file.",
            )


class Archive:
    """An archive's tables and its EML. Its members are unpacked into the folder `work` as they are read."""

    def __init__(self, path: Path | BinaryIO, name: str, work: Path) -> None:
        self._path, self._name, self._work = path, name, work
        with self._opened() as packed:
            if (descriptor := _descriptor_in(packed)) is None:
                raise UsageError(f"{name} has no {_META}.", "Give a Darwin Core Archive.")
            check_packing(packed, name)
            self._folder = descriptor.parent
            self._meta = parse(self._small(packed, _META))

    @contextmanager
    def _opened(self) -> Iterator[zipfile.ZipFile]:
        try:
            with zipfile.ZipFile(self._path) as packed:
                yield packed
        except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, RuntimeError, BadXmlError) as error:
            raise self._damaged(str(error)) from None

    def _damaged(self, fault: str) -> UsageError:
        return UsageError(
            f"{self._name} is no sound Darwin Core Archive: {fault.rstrip('.')}.",
            "Download or make it again.",
        )

    def _small(self, packed: zipfile.ZipFile, member: str) -> bytes:
        with packed.open(str(self._folder / member)) as file:
            if len(data := file.read(LARGEST_FILE + 1)) > LARGEST_FILE:
                raise self._damaged(f"its {member} is over {LARGEST_FILE >> 20} MiB")
        return data

    def eml(self) -> bytes | None:
        """Return its EML, if it has one."""
        with self._opened() as packed, suppress(KeyError):
            return self._small(packed, self._meta.get("metadata") or "eml.xml")
        return None

    def sheets(self) -> dict[str, Sheet]:
        """Return the core and the extensions that stackroom can publish. The core's notes name the others."""
        core = self._meta.find("{*}core")
        if core is None or _TABLES.get(_kind(core)) != RECORDS:
            raise UsageError(
                f"{self._name} has no Occurrence core.", "Give an archive of occurrences or specimens."
            )
        sheets = {RECORDS: self._sheet(core)}
        for extension in self._meta.iterfind("{*}extension"):
            if (table := _TABLES.get(_kind(extension), RECORDS)) in sheets:
                sheets[RECORDS].notes.append(
                    f"The extension {_kind(extension)} of {self._name} is not published."
                )
            else:
                sheets[table] = self._sheet(extension)
        return sheets

    def _sheet(self, table: Element) -> Sheet:
        fields: dict[str, list[Element]] = {}
        for field in table.iterfind("{*}field"):
            term = field.get("term", "").rpartition("/")[2]
            # Audiovisual Core has some terms twice, as a literal and as an IRI.
            fields.setdefault(_OTHER_NAMES.get(term, term), []).append(field)
        if key := table.findall("{*}id") or table.findall("{*}coreid"):
            if self._meta.find("{*}extension") is not None:
                fields[KEY] = key
            if _kind(table) == RECORDS and term_key(ID) not in map(term_key, fields):
                fields[ID] = key
        files = [text_of(location) for location in table.iterfind("{*}files/{*}location")]
        sheet = Sheet(f"{', '.join(files)} in {self._name}", [*fields], iter(()))
        sheet.blocks = self._blocks(table, files, [*fields.values()], sheet)
        return sheet

    def _blocks(
        self, table: Element, files: list[str], fields: list[list[Element]], sheet: Sheet
    ) -> Iterator[Block]:
        try:
            dialect = _dialect(table)
            places = [
                [(int(one.get("index", -1)), one.get("default", "")) for one in same] for same in fields
            ]
        except ValueError as error:
            raise self._damaged(f"in its {_META}, {error}") from None
        for member in files:
            path = self._unpacked(member, table.get("encoding") or "utf-8")
            with path.open(encoding="utf-8-sig", errors="replace", newline="") as file:
                first = next(
                    csv.reader(file, delimiter=dialect.separator, quotechar=dialect.quote or None), []
                )
            width = max(len(first), *(at + 1 for same in places for at, _ in same))
            if width > MOST_COLUMNS:
                raise self._damaged(f"its {member} has over {MOST_COLUMNS} columns")
            part = read_delimited(path, sheet.name, ["cell"] * width, dialect)
            for numbers, cells in part.blocks:
                yield Block(numbers, [_first_filled(cells, same) for same in places])
            sheet.ragged += part.ragged
            path.unlink()

    def _unpacked(self, member: str, encoding: str) -> Path:
        path = self._work / f"{uuid.uuid4().hex}.txt"
        with (
            self._opened() as packed,
            packed.open(str(self._folder / member)) as file,
            path.open("wb") as copy,
        ):
            shutil.copyfileobj(file, copy)
        return in_utf_8(path, encoding, self._name, self._work)


def _kind(table: Element) -> str:
    return table.get("rowType", "").rpartition("/")[2]


def _dialect(table: Element) -> Dialect:
    """Return the stated dialect, with the defaults of the Darwin Core text guide."""
    separator = codecs.decode(table.get("fieldsTerminatedBy", ","), "unicode_escape")
    quote, lines = table.get("fieldsEnclosedBy", '"'), int(table.get("ignoreHeaderLines") or 0)
    if len(separator) != 1 or len(quote) > 1 or not (separator + quote).isascii() or lines < 0:
        raise ValueError("the separator, the quote or the number of header lines cannot be used")
    return Dialect(separator, quote, lines, lines)


def _first_filled(cells: list[pa.Array], places: list[tuple[int, str]]) -> pa.Array:
    """Return a term's column: the first of its fields that has a value or a default."""
    size = len(cells[0])
    choices = [cells[at] for at, _ in places if at >= 0] + [
        pa.repeat(text, size) for _, text in places if text
    ]
    column = choices[0] if choices else pa.repeat("", size)
    for other in choices[1:]:
        are_empty = ~are_filled(column)
        column = replaced(column, are_empty, other.filter(are_empty))
    return column
