"""Takes in the parts that the workers write."""

from collections.abc import Callable

from tasks.common.errors import BlockedError
from tasks.common.storage import Location
from tasks.exports.assembly.parts import DEPICTIONS, MENTIONS, VERSIONS, read_part
from tasks.exports.assembly.product_tables import ProductAssembly
from tasks.exports.assembly.scratch import Scratch
from tasks.exports.checks.product_review import ProductReview
from tasks.exports.checks.row_review import RowReview
from tasks.exports.database import Database
from tasks.exports.mapping.mapper import MapOutput
from tasks.exports.mapping.table_mappings import TableMapping
from tasks.exports.products import Product
from tasks.exports.selection.versions import VersionTable
from tasks.exports.spec import ExportSpec


class PartCollector:
    """What one reading of a source has given: each product's rows, the versions, and the counts.

    `layout` gives the tables that the source has for a product.
    """

    def __init__(
        self,
        spec: ExportSpec,
        scratch: Scratch,
        database: Database,
        layout: Callable[[Product], dict[str, TableMapping]],
    ) -> None:
        self.spec, self.scratch, self.database = spec, scratch, database
        review = RowReview if spec.is_of_a_table else ProductReview
        self.assemblies = {
            one.name: ProductAssembly(one, layout(one), scratch.work, database, review)
            for one in spec.products
        }
        self.versions, self.total = VersionTable(database), MapOutput()

    def add(self, output: MapOutput) -> None:
        """Take in a worker's parts, and delete them."""
        for part in output.parts:
            try:
                self._add_part(part)
            except FileNotFoundError:
                raise BlockedError(
                    f"What a worker wrote in {self.scratch.parts} is not there.",
                    "Name a location that the workers and the flow share, with --scratch s3://bucket/prefix.",
                ) from None
            part.delete()
        self.total.add(output)

    def _add_part(self, part: Location) -> None:
        for product, table, rows in read_part(part):
            if product != VERSIONS:
                self.assemblies[product].add(table, rows)
            elif table == MENTIONS:
                self.versions.add_mentions(rows)
            elif table == DEPICTIONS:
                self.versions.add_depictions(rows)
            else:
                self.versions.add(rows)
