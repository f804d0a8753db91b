"""What an export makes, and of which records."""

from dataclasses import dataclass, field
from datetime import UTC, datetime

from tasks.exports.mapping.table_mappings import SPECIMEN
from tasks.exports.products import Product
from tasks.exports.selection.versions import ResolvedVersions
from tasks.exports.selection.where import FieldCondition
from tasks.exports.sensitive.doubts import guards_among
from tasks.exports.sensitive.policy import Sensitivity


@dataclass(frozen=True)
class ExportSpec:
    """The products to make, and the records to make them of. Every worker gets a copy.

    `target` is the kind of record that is exported. Without `with_media`, links to media are only counted.
    Embargoes are judged as of `now`. `resolved` is what an earlier reading of the source has settled.
    `sensitivity` says whose places are protected. Records that are `is_of_a_table` have no DOI.
    """

    products: tuple[Product, ...]
    target: str = SPECIMEN
    where: tuple[FieldCondition, ...] = ()
    with_media: bool = True
    now: datetime = field(default_factory=lambda: datetime.now(UTC))
    resolved: ResolvedVersions | None = None
    sensitivity: Sensitivity = field(default_factory=Sensitivity)
    is_of_a_table: bool = False

    @property
    def guards(self) -> list[FieldCondition]:
        """The values that protect a record, or leave it out."""
        return guards_among(self.where, self.sensitivity.conditions)

    @property
    def has_darwin_core(self) -> bool:
        """Whether an archive or a package is among the products."""
        return any(product.is_darwin_core for product in self.products)
