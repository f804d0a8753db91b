"""Makes a product's tables from the workers' parts: joins the media, sorts, and drops repeated rows."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, groupby, islice, pairwise
from operator import itemgetter
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from tasks.exports import findings
from tasks.exports.assembly import parts
from tasks.exports.assembly.external_sort import ExternalSort
from tasks.exports.checks.product_review import ProductReview
from tasks.exports.database import Database
from tasks.exports.mapping.table_mappings import SPECIMEN, TableMapping
from tasks.exports.mapping.values import key_of
from tasks.exports.metadata.coverage import Coverage
from tasks.exports.products import DOI_LIST, Product

_ROWS_AT_ONCE = 4096
_LINKS = (
    f"""(SELECT DISTINCT media, key AS link, line AS cell FROM waiting WHERE "table" = '{parts.LINKS}')"""
)


class ProductAssembly:
    """One product's tables while they are put together, with the `review` of its records."""

    def __init__(
        self,
        product: Product,
        layout: dict[str, TableMapping],
        folder: Path,
        database: Database,
        review: type[ProductReview],
    ) -> None:
        self._layout = layout
        self.product, self._folder, self._database = product, folder / product.name, database.cursor()
        self._folder.mkdir()
        self.review = review(product, self._folder, database)
        self._sorts: dict[str, ExternalSort] = {}
        self._waiting = ExternalSort(self._folder / "waiting.arrow", parts.WAITING, "media")
        self.rows: dict[str, int] = {}
        self.media = 0
        self.coverage = Coverage()
        self.media_left_out: Counter[str] = Counter()
        self._written = hashlib.sha256()

    def add(self, table: str | None, rows: pa.Table) -> None:
        """Add rows to a table or to the review. With no `table`, they wait for the join with media."""
        if table is None:
            self._waiting.add(rows)
        elif table == parts.RECORDS:
            self.review.add_records(rows)
        elif table == parts.EVENTS:
            self.review.add_events(rows)
        elif table == parts.PROBLEMS:
            self.review.add_problems(rows)
        elif len(rows):
            if table not in self._sorts:
                by = "key" if self.product is DOI_LIST else "line"
                self._sorts[table] = ExternalSort(self._folder / f"{table}.arrow", parts.LINES, by)
            self._sorts[table].add(rows)

    def join_media(self) -> None:
        """Keep the rows of the media that some specimen links to."""
        for waiting in self._waiting.ranges():
            linked = waiting.filter(pc.field("table") == parts.LINKS)["media"].unique()
            wanted = self._without_withdrawn(waiting.filter(pc.is_in(waiting["media"], linked)))
            self._database.register("waiting", wanted)
            for name in set(wanted["table"].unique().to_pylist()) - {parts.LINKS, parts.FOUND}:
                if name in self._layout and self._layout[name].is_per_link:
                    self._add_per_link(self._layout[name])
                else:
                    self.add(name, wanted.filter(pc.field("table") == name).select(parts.LINES.names))
            links = self._database.sql(
                f"""SELECT DISTINCT split_part(link, chr(10), 1) AS specimen, line AS digest,
                    if(line IS NULL AND contains(link, chr(10)), split_part(link, chr(10), 2), media) AS media
                FROM {_LINKS}
                LEFT JOIN (FROM waiting WHERE "table" = '{parts.FOUND}') USING (media)"""
            ).to_arrow_table()
            self.review.add_links(links)
            self.media += len(links.drop_null()["media"].unique())
        self._database.unregister("waiting")

    def _without_withdrawn(self, waiting: pa.Table) -> pa.Table:
        """Count the media that are not for the public, and drop the links to them."""
        left_out = waiting.filter(pc.field("table") == parts.LEFT_OUT)
        if not len(left_out):
            return waiting
        reasons = left_out.group_by("media", use_threads=False).aggregate([("line", "min")])
        self.media_left_out.update(reasons["line_min"].to_pylist())
        return waiting.filter(pc.invert(pc.is_in(waiting["media"], reasons["media"].combine_chunks())))

    def _add_per_link(self, table: TableMapping) -> None:
        first, last = ("cell", "line") if table.columns[0].source.startswith(SPECIMEN) else ("line", "cell")
        joined = self._database.sql(
            f"""SELECT '' AS key, rtrim({first}, chr(10)) || ? || {last} AS line
            FROM waiting JOIN {_LINKS} USING (media) WHERE "table" = ?""",
            params=[self.product.separator, table.name],
        )
        for batch in joined.to_arrow_reader(_ROWS_AT_ONCE):
            self.add(table.name, pa.table(batch).cast(parts.LINES))

    @property
    def tables(self) -> list[TableMapping]:
        """The tables that have rows."""
        return [table for name, table in self._layout.items() if name in self._sorts]

    def size(self, table: TableMapping) -> int:
        """Return the bytes of its rows, with any that are repeated."""
        return self._sorts[table.name].bytes

    @property
    def digest(self) -> str:
        """The digest of every byte that `content` has given."""
        return self._written.hexdigest()

    def content(self, table: TableMapping) -> Iterator[bytes | memoryview]:
        """Yield the table's file, in pieces. It can be read once."""
        self._written.update(f"\0{table.name}\0".encode())
        for piece in self._content(table):
            self._written.update(piece)
            yield piece

    def _content(self, table: TableMapping) -> Iterator[bytes | memoryview]:
        self.rows[table.name] = 0
        yield self.product.line([column.name for column in table.columns]).encode()
        for is_contested, run in groupby(
            _marked(table, self._sorted(self._sorts[table.name])), itemgetter(0)
        ):
            batches = map(itemgetter(1), run)
            if is_contested:
                lines = self._with_unique_keys(table, batches)
                while some := list(islice(lines, _ROWS_AT_ONCE)):
                    self.rows[table.name] += len(some)
                    yield "".join(some).encode()
            else:
                for batch in batches:
                    self.rows[table.name] += len(batch)
                    yield _joined(batch["line"])

    def _sorted(self, sort: ExternalSort) -> Iterator[pa.RecordBatch]:
        order = "key DESC" if self.product is DOI_LIST else "line"
        for rows in sort.ranges(descending=self.product is DOI_LIST):
            yield from self._database.from_arrow(rows).distinct().order(order).to_arrow_reader(_ROWS_AT_ONCE)

    def _with_unique_keys(self, table: TableMapping, batches: Iterable[pa.RecordBatch]) -> Iterator[str]:
        pairs = chain.from_iterable(zip(*batch.to_pydict().values(), strict=True) for batch in batches)
        for key, group in groupby(pairs, itemgetter(0)):
            lines = map(itemgetter(1), group)
            first = next(lines)
            if (second := next(lines, None)) is None:
                yield first
            else:
                yield from self._resolve(table, key, chain([first, second], lines))

    def _resolve(self, table: TableMapping, key: str, lines: Iterator[str]) -> Iterator[str]:
        field, rows = table.columns[0].name, map(self.product.cells, lines)
        if table.suffixes_shared_ids:
            yield from (self.product.line([f"{key}#{key_of(table.name, row)}", *row[1:]]) for row in rows)
            fault = "is the id of different rows, so each got a suffix"
        else:
            kept, other, *_ = sorted(rows, key=lambda row: [(not cell, cell) for cell in row])
            yield self.product.line(kept)
            field, ours, theirs = next(
                (column.name, ours, theirs)
                for column, ours, theirs in zip(table.columns, kept, other, strict=True)
                if ours != theirs
            )
            fault = f"{ours!r:.100} was kept, and {theirs!r:.100} was not"
        self.review.add_problem(key, findings.KEY_CONFLICT.code, f"{table.name}.{field}", fault)


def _marked(table: TableMapping, batches: Iterator[pa.RecordBatch]) -> Iterator[tuple[bool, pa.RecordBatch]]:
    """Say of each sorted batch whether one of its rows shares its key with another row."""
    is_keyed, before = table.keeps_one_a_key or table.suffixes_shared_ids, None
    for batch, following in pairwise(chain(batches, [None])):
        assert batch is not None
        keys, after = batch["key"], following["key"][0] if following else None
        yield is_keyed and (keys[0] == before or keys[-1] == after or len(keys.unique()) < len(keys)), batch
        before = keys[-1]


def _joined(lines: pa.Array) -> memoryview:
    """Return the texts of an array lie end to end in one buffer."""
    _, offsets, data = lines.buffers()
    ends = memoryview(offsets).cast("i")
    return memoryview(data)[ends[lines.offset] : ends[lines.offset + len(lines)]]
