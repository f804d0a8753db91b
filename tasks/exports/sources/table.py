"""Records from a collection's own tables: spreadsheets, queries, or an existing archive."""

import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from tasks.common.storage import Location
from tasks.common.summary import Summary
from tasks.exports.assembly.scratch import Scratch
from tasks.exports.mapping.mapper import MapOutput
from tasks.exports.products import ARCHIVE, PACKAGE, Product
from tasks.exports.sources.source import Partition, Source, SourceSize
from tasks.exports.spec import ExportSpec
from tasks.exports.tabular.columns import ColumnRule
from tasks.exports.tabular.keys import map_sheets
from tasks.exports.tabular.opening import Tables, opened
from tasks.exports.tabular.row_mapper import RowMapper, layout_of
from tasks.exports.tabular.staging import StagedTables, Stager
from tasks.exports.tabular.starter import known_headings
from tasks.exports.tabular.terms import Layout, package_layout


@dataclass(frozen=True)
class TablePartition(Partition):
    """One staged part. With none, it stands for the rows that could not be read."""

    part: Location | None

    def __str__(self) -> str:
        return "the table's rows"


@dataclass(frozen=True)
class TableSource(Source[TablePartition]):
    """Tables with the rules that map their columns.

    Once they are `staged` it no longer knows where they are, so no database's address reaches a worker.
    """

    tables: Tables
    rules: Sequence[ColumnRule]
    staged: StagedTables | None = None
    is_slow: bool = False
    refuses_unknown_fields = True

    def stage(self, spec: ExportSpec, scratch: Scratch, check_stop: Callable[[], None]) -> "TableSource":
        conditions = (*spec.where, *spec.sensitivity.conditions)
        with opened(self.tables, known_headings(self.rules), scratch.work / "tables") as sheets:
            stager = Stager(map_sheets(sheets, self.rules), conditions, spec.sensitivity, check_stop)
            staged = stager.stage(scratch.parts, scratch.work)
        return TableSource({}, (), staged, is_slow=PACKAGE in spec.products)

    @property
    def _staged(self) -> StagedTables:
        assert self.staged
        return self.staged

    def layout(self, product: Product) -> Layout:
        return layout_of(self._staged) if product is ARCHIVE else package_layout()

    @property
    def size(self) -> SourceSize:
        # Arrow maps an archive's columns on threads, sooner than a cluster would start.
        return SourceSize(records=self._staged.records if self.is_slow else 0)

    def describe(self) -> str:
        with (
            tempfile.TemporaryDirectory() as work,
            opened(self.tables, known_headings(self.rules), Path(work)) as sheets,
        ):
            map_sheets(sheets, self.rules)
            return f"{' and '.join(sheet.name for sheet in sheets.values())} can be read"

    def split(self, workers: int) -> list[TablePartition]:
        return [TablePartition(part) for part in (*self._staged.parts, None)]

    def read(
        self, spec: ExportSpec, scratch: Location, partition: TablePartition
    ) -> tuple[TablePartition, MapOutput]:
        mapper = RowMapper(spec, self._staged, scratch)
        output = mapper.map(partition.part) if partition.part else mapper.map_ragged()
        return replace(partition, is_done=True), output

    def verify(self, partitions: Sequence[TablePartition], summary: Summary) -> None:
        summary.notes += self._staged.notes
        for part in self._staged.parts:
            part.delete()
