"""Opens the tables that a request names."""

import gzip
import shutil
import zipfile
import zlib
from collections.abc import Container, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from pydantic import SecretStr

from tasks.common.errors import BlockedError, UsageError
from tasks.common.formats.tables import LARGEST_FILE, is_workbook
from tasks.common.storage import LocalLocation, Location
from tasks.exports.tabular.archive import MOST_COMPRESSED, Archive, check_packing, is_archive
from tasks.exports.tabular.delimited import open_delimited
from tasks.exports.tabular.query import open_query
from tasks.exports.tabular.sheet import Sheet
from tasks.exports.tabular.terms import LABELS, RECORDS
from tasks.exports.tabular.workbook import open_workbook
from tasks.items.folders.checking import Locate

_GZIP = b"\x1f\x8b"


@dataclass(frozen=True)
class TableFile:
    """A file with a table, and perhaps the name of a workbook's `sheet`."""

    file: Location
    sheet: str = ""

    @classmethod
    def at(cls, text: str, locate: Locate) -> "TableFile":
        """Return the file that is named as FILE or as FILE#SHEET."""
        name, _, sheet = text.rpartition("#")
        if locate(text).exists():
            return cls(locate(text))
        if name and locate(name).exists():
            return cls(locate(name), sheet)
        raise UsageError(f"There is no file {locate(text)}.", "Give a CSV, TSV or xlsx file, or an archive.")


@dataclass(frozen=True)
class TableQuery:
    """A query, and the address of its database."""

    address: SecretStr
    query: str


Tables = Mapping[str, TableFile | TableQuery]
"""Where each table is, by the name of the archive's table that it fills."""


@contextmanager
def opened(tables: Tables, known: Container[str], work: Path) -> Iterator[dict[str, Sheet]]:
    """Yield each table's sheet. `known` has the `term_key`s by which a header is recognised.

    An archive gives its extensions too, unless `tables` has others in their place.
    """
    with ExitStack() as stack:
        sheets: dict[str, Sheet] = {}
        for table, place in tables.items():
            if isinstance(place, TableQuery):
                sheets[table] = open_query(
                    place.address, place.query, f"the query for {LABELS[table]}", stack
                )
                continue
            folder = work / table
            path, name = stack.enter_context(on_disk(place.file, folder)), str(place.file)
            if is_archive(path) and table == RECORDS:
                sheets |= Archive(path, name, folder).sheets()
            elif _is_workbook(path, name):
                sheets[table] = open_workbook(path, name, place.sheet, known, stack)
            else:
                sheets[table] = open_delimited(path, name, known, folder)
        yield sheets


def _is_workbook(path: Path, name: str) -> bool:
    with suppress(zipfile.BadZipFile), zipfile.ZipFile(path) as packed:
        check_packing(packed, name)
    with path.open("rb") as file:
        return is_workbook(file.read(8))


@contextmanager
def on_disk(file: Location, folder: Path) -> Iterator[Path]:
    """Yield the path of a file, or of its copy in a new `folder` if it is on S3 or is gzip.

    It is a fault if the file changes meanwhile.
    """
    if (before := file.stat()) is None:
        raise UsageError(f"There is no file {file}.", "Check its name.")
    folder.mkdir(parents=True, exist_ok=True)
    try:
        with file.open() as stored:
            is_packed, path = stored.read(len(_GZIP)) == _GZIP, folder / "table"
            stored.seek(0)
            if isinstance(file, LocalLocation) and not is_packed:
                path = Path(file.path)
            else:
                with path.open("wb") as copy:
                    source = gzip.GzipFile(fileobj=stored) if is_packed else stored
                    while data := source.read(LARGEST_FILE):
                        if copy.tell() > before.size * MOST_COMPRESSED:
                            raise gzip.BadGzipFile(f"it unpacks to over {MOST_COMPRESSED:,} times its size")
                        copy.write(data)
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise UsageError(f"{file} is cut short or damaged: {error}.", "Make or fetch it again.") from None
    try:
        yield path
    finally:
        shutil.rmtree(folder, ignore_errors=True)
    if (after := file.stat()) is None or after.version != before.version:
        raise BlockedError(f"{file} changed while it was being read.", "Run again once it is complete.")
