"""Reads a finished export back, to say what a harvester would find in it.

The file itself is counted, so that one which an earlier stackroom wrote is compared like any other.
"""

import gzip
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import IO, BinaryIO, cast

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from tasks.common.formats.safe_xml import BadXmlError, parse, text_of
from tasks.exports.checks.sound_values import sound_values
from tasks.exports.metadata import eml
from tasks.exports.metadata.descriptors import EML_FILE
from tasks.exports.products import ARCHIVE, DOI_LIST, PACKAGE, Product
from tasks.exports.selection.versions import doi_number

_BYTES_AT_ONCE = 4 << 20
_GZIP = b"\x1f\x8b"
UNREADABLE = (zipfile.BadZipFile, gzip.BadGzipFile, zlib.error, EOFError, UnicodeError, pa.ArrowInvalid)
CORES = {product.core.name for product in (DOI_LIST, ARCHIVE, PACKAGE)}
MEDIA_DOIS = {"Multimedia": "identifier", "media": "media_pk"}
HIDING = ("informationWithheld", "dataGeneralizations")
# A package has the place in the event, whose key is a digest of its cells.
_DISCLOSING = re.compile("|".join([*HIDING, "itude|Coordinates|footprintWKT|[lL]ocality|collectionEvent_fk"]))


@dataclass(frozen=True)
class ContentCounts:
    """How many `rows` each table has, and how many sound `values` each of its columns."""

    rows: dict[str, int] = field(default_factory=dict)
    values: dict[str, dict[str, int]] = field(default_factory=dict)

    @property
    def records(self) -> int:
        """The rows of the core table."""
        return sum(count for table, count in self.rows.items() if table in CORES)


def count_contents(file: BinaryIO) -> ContentCounts:
    """Count a file's rows and values. One that is no export of ours has none."""
    contents = ContentCounts()
    try:
        for table, rows in tables_in(file):
            contents.rows[table] = contents.rows.get(table, 0) + len(rows)
            values = contents.values.setdefault(table, {})
            for name, column in zip(rows.column_names, sound_values(rows).columns, strict=True):
                if filled := len(column) - column.null_count:
                    values[name] = values.get(name, 0) + filled
    except UNREADABLE:
        return ContentCounts()
    return contents


def dois_in(file: BinaryIO) -> Iterator[int]:
    """Yield the specimens and media of a file, as `doi_number` gives them."""
    for table, rows in tables_in(file):
        if table in CORES or table in MEDIA_DOIS:
            for doi in rows[MEDIA_DOIS.get(table, 0)].drop_null().to_pylist():
                yield doi_number(doi.decode(), is_linked=table in MEDIA_DOIS)


def media_addresses(file: BinaryIO, dois: set[int]) -> set[tuple[bytes, bytes]]:
    """Return the DOI and the accessURI of each of a file's media that has one of these `doi_number`s."""
    found = set[tuple[bytes, bytes]]()
    for table, rows in tables_in(file) if dois else ():
        if table in MEDIA_DOIS and "accessURI" in rows.column_names:
            media = rows.select([MEDIA_DOIS[table], "accessURI"]).drop_null()
            pairs = zip(*media.to_pydict().values(), strict=True)
            found.update(pair for pair in pairs if doi_number(pair[0].decode(), True) in dois)
    return found


def hidden_in(file: BinaryIO) -> dict[bytes, int]:
    """Return the specimens said to be generalised or withheld, each with a hash of that and of its place."""
    hidden: dict[bytes, int] = {}
    for table, rows in tables_in(file):
        if table in CORES:
            for name in set(HIDING).intersection(rows.column_names):
                hidden.update(_disclosures(rows.filter(rows[name].is_valid())))
    return hidden


def disclosed_by(file: BinaryIO, hidden: dict[bytes, int]) -> set[bytes]:
    """Return the `hidden` specimens that this file has with another statement, or none, or another place."""
    dois, found = pa.array(hidden, pa.binary()), set[bytes]()
    for table, rows in tables_in(file) if hidden else ():
        if table in CORES:
            theirs = _disclosures(rows.filter(pc.is_in(rows[0], dois)))
            found.update(doi for doi, disclosure in theirs if disclosure != hidden[doi])
    return found


def unhidden_among(file: BinaryIO, dois: set[int]) -> set[bytes]:
    """Return the specimens with these `doi_number`s that a file has with no word of withholding."""
    found = set[bytes]()
    for table, rows in tables_in(file) if dois else ():
        if table in CORES and table != DOI_LIST.core.name:
            for name in set(HIDING).intersection(rows.column_names):
                rows = rows.filter(rows[name].is_null())
            found.update(doi for doi in rows[0].to_pylist() if doi_number(doi.decode(), False) in dois)
    return found


def _disclosures(rows: pa.Table) -> Iterator[tuple[bytes, int]]:
    names = sorted(filter(_DISCLOSING.search, rows.column_names))
    for doi, *cells in zip(*(rows[name].to_pylist() for name in (0, *names)), strict=True):
        yield doi, hash(tuple(pair for pair in zip(names, cells, strict=True) if pair[1]))


def eml_faults(file: BinaryIO) -> list[str]:
    """Return the elements for which GBIF would refuse a file's EML."""
    with suppress(*UNREADABLE, KeyError), zipfile.ZipFile(file) as archive:
        document = archive.read(EML_FILE)
        try:
            return [element for element, _ in eml.read(document).faults]
        except ValueError:
            return ["dataset"]
    return []


def has_supplied_eml(file: BinaryIO, is_of_format_1: bool) -> bool:
    """Return whether a file's EML is the publisher's own, for a release whose record does not say."""
    with suppress(*UNREADABLE, KeyError, BadXmlError), zipfile.ZipFile(file) as archive:
        root = parse(archive.read(EML_FILE))
        # People start their own from a generated one, which then had a title of this form.
        is_retitled = not text_of(root.find("{*}dataset/{*}title")).startswith("Specimen export of ")
        return root.get("system") != "stackroom" or (is_of_format_1 and is_retitled)
    return False


def tables_in(file: BinaryIO) -> Iterator[tuple[str, pa.Table]]:
    """Yield each table's name with some of its rows, until all have been given."""
    file.seek(0)
    is_a_list = file.read(len(_GZIP)) == _GZIP
    file.seek(0)
    if is_a_list:
        with gzip.GzipFile(fileobj=file, mode="rb") as text:
            yield from ((DOI_LIST.core.name, rows) for rows in _rows(cast(IO[bytes], text), DOI_LIST))
        return
    with zipfile.ZipFile(file) as archive:
        names = archive.namelist()
        for product in (ARCHIVE, PACKAGE):
            extension = product.table_extension
            if product.core.name + extension in names:
                for name in (name for name in names if name.endswith(extension)):
                    with archive.open(name) as member:
                        yield from ((name.removesuffix(extension), rows) for rows in _rows(member, product))


def _rows(text: IO[bytes], product: Product) -> Iterator[pa.Table]:
    """Yield a table's rows in blocks.

    Arrow's own streaming needs blocks as large as the longest row, and reads many of them ahead.
    """
    names, is_quoted = product.cells(text.readline().decode()), product is not ARCHIVE
    parsing = pyarrow.csv.ParseOptions(
        delimiter=product.separator, quote_char='"' if is_quoted else False, newlines_in_values=True
    )
    converting = pyarrow.csv.ConvertOptions(
        column_types=dict.fromkeys(names, pa.binary()), null_values=[""], strings_can_be_null=True
    )
    while block := _whole_rows(text, is_quoted):
        reading = pyarrow.csv.ReadOptions(use_threads=False, block_size=len(block) + 1, column_names=names)
        yield pyarrow.csv.read_csv(pa.BufferReader(block), reading, parsing, converting)


def _whole_rows(text: IO[bytes], is_quoted: bool) -> bytes:
    pieces = [text.read(_BYTES_AT_ONCE), text.readline()]
    quotes = sum(piece.count(b'"') for piece in pieces) if is_quoted else 0
    while quotes % 2 and (line := text.readline()):
        pieces.append(line)
        quotes += line.count(b'"')
    return b"".join(pieces)
