"""Parquet files that carry finished lines from the workers to the flow."""

import io
import uuid
from collections import defaultdict
from collections.abc import Iterable, Iterator

import pyarrow as pa
import pyarrow.parquet as pq

from tasks.common.storage import Location, Write
from tasks.exports.mapping.compiler import Row
from tasks.exports.selection.links import address_of

# Tables that are in no product. The last two, and all rows made from media, wait for the join with media.
RECORDS, PROBLEMS, LINKS, FOUND = "(records)", "(problems)", "(links)", "(found)"
# A media record that is not for the public gives this row alone, with the reason. It too waits for the join.
LEFT_OUT = "(left out)"
# Tables for the `VersionTable`. The first also stands in the place of a product's name.
VERSIONS, MENTIONS = "(versions)", "(mentions)"
# Each media record with a specimen that it shows, for a list of media.
DEPICTIONS = "(depictions)"
# Each eventID, with a digest of what one specimen says of that event.
EVENTS = "(events)"
# The key of a row of `RECORDS` that gave way to another record of the same DOI and version.
CONFLICTING = "rival"
LINES = pa.schema({"key": pa.string(), "line": pa.string()})
WAITING = pa.schema({"table": pa.string(), "media": pa.string(), "key": pa.string(), "line": pa.string()})
_PART = pa.schema({"product": pa.string(), **dict(zip(WAITING.names, WAITING.types, strict=True))})
_BYTES_PER_PART = 24 << 20
_BYTES_PER_ROW = 150  # what Python needs besides the text


class PartWriter:
    """Gathers a worker's rows, and writes them as Parquet parts of a bounded size."""

    def __init__(self, folder: Location) -> None:
        self._folder, self._bytes = folder, 0
        self.written: list[Location] = []
        # By line, so that a row which many records share is sent once.
        self._lines: dict[str, dict[str, dict[str, str]]] = defaultdict(lambda: defaultdict(dict))
        self._waiting: dict[str, list[tuple[str, str, str, str]]] = defaultdict(list)
        self._columns: list[pa.Table] = []

    def add(self, product: str, rows: list[Row]) -> None:
        """Add rows of a product."""
        tables, size = self._lines[product], 0
        for table, key, line in rows:
            tables[table][line] = key
            size += len(line) + _BYTES_PER_ROW
        self._grow(size)

    def add_media(self, product: str, media: str, rows: list[Row]) -> None:
        """Add the rows of a media record, which wait for a specimen to link to it."""
        self._waiting[product] += [(table, media, key, line) for table, key, line in rows]
        self._grow(sum([len(line) + _BYTES_PER_ROW for _, _, line in rows]))

    def add_links(self, product: str, specimen: str, cell: str, media: set[str]) -> None:
        """Add a specimen's links to its media.

        The link's own spelling follows the specimen on a second line, if it is not the usual one.
        """
        self._waiting[product] += [
            (LINKS, address, specimen if spelt == address else f"{specimen}\n{spelt}", cell)
            for spelt, address in zip(media, map(address_of, media), strict=True)
        ]
        self._grow(len(media) * _BYTES_PER_ROW)

    def add_columns(
        self, product: str, table: str, keys: pa.Array, lines: pa.Array, media: pa.Array | None = None
    ) -> None:
        """Add rows that are in Arrow already. Given their `media`, they wait for the join with those."""
        if size := len(lines):
            names = pa.repeat(product, size), pa.repeat(table, size)
            waits_for = pa.nulls(size, pa.string()) if media is None else media
            self._columns.append(pa.table([*names, waits_for, keys, lines], _PART))
            self._grow(lines.nbytes)

    def _grow(self, size: int) -> None:
        self._bytes += size
        if self._bytes > _BYTES_PER_PART:
            self.flush()

    def flush(self) -> None:
        """Write what has been added as one part."""
        if not self._bytes:
            return
        file = io.BytesIO()
        options = {"compression": "lz4", "use_dictionary": ["product", "table"], "write_statistics": False}
        with pq.ParquetWriter(file, _PART, **options) as writer:
            for group in self._groups():
                writer.write_table(group)
        # A name of its own, since work that Dask gave up for lost may still be writing.
        part = self._folder / f"{uuid.uuid4().hex}.parquet"
        part.write(file, Write.STAGE)
        self.written.append(part)
        self._lines.clear()
        self._waiting.clear()
        self._columns.clear()
        self._bytes = 0

    def _groups(self) -> Iterator[pa.Table]:
        yield from self._columns
        for product, tables in self._lines.items():
            for table, keys in tables.items():
                size = len(keys)
                fixed = pa.repeat(product, size), pa.repeat(table, size), pa.nulls(size, pa.string())
                yield pa.table([*fixed, _texts(keys.values()), _texts(keys)], _PART)
        for product, rows in self._waiting.items():
            yield pa.table([pa.repeat(product, len(rows)), *map(_texts, zip(*rows, strict=True))], _PART)


def _texts(texts: Iterable[str]) -> pa.Array:
    return pa.array(list(texts), pa.string())


def read_part(part: Location) -> Iterator[tuple[str, str | None, pa.Table]]:
    """Yield the product, the table and its `LINES`; or no table, and rows that are `WAITING`."""
    with part.open() as file, pq.ParquetFile(file, read_dictionary=["product"]) as parquet:
        for number in range(parquet.num_row_groups):
            rows = parquet.read_row_group(number, use_threads=False)
            table = rows["table"][0].as_py() if rows["media"].null_count else None
            yield rows["product"][0].as_py(), table, rows.select((LINES if table else WAITING).names)
