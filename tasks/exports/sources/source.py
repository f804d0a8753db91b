"""The interface of an export's source.

To add a source, subclass `Source` and `Partition`, and return it from `flows.exports.preparing.open_source`.
Its `read` gives each record to a `Mapper`, as openDS JSON, or a table's rows to a `RowMapper`. The rules
of selection, protection and checking, the products, and the comparison with the last release are the same for
every source.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Generic, NamedTuple, Self, TypeVar

from tasks.common.storage import Location
from tasks.common.summary import Summary
from tasks.exports.assembly.scratch import Scratch
from tasks.exports.mapping.mapper import MapOutput
from tasks.exports.mapping.table_mappings import TableMapping
from tasks.exports.products import Product
from tasks.exports.spec import ExportSpec


class SourceSize(NamedTuple):
    """How much there is to read, in whichever unit the source knows."""

    records: int = 0
    bytes: int = 0


@dataclass(frozen=True, kw_only=True)
class Partition:
    """A share of a source that one worker reads, and how far it has been read. Its `str` names it to users.

    It `ends_the_reading` if it has so many faults that there is no use in reading the others.
    """

    is_done: bool = False
    ends_the_reading: bool = False


PartitionType = TypeVar("PartitionType", bound=Partition)


class Source(ABC, Generic[PartitionType]):
    """Where records come from. It travels to the workers, so it is frozen and holds no connection.

    The flow calls `stage`, `prepare` and `split`, has the workers `read` each partition until it is done,
    and calls `verify`. It may do all that more than once.
    """

    refuses_unknown_fields: ClassVar[bool] = False
    """Whether `prepare` refuses a condition on a field that no record has. If not, the summary names it."""

    def stage(
        self, spec: ExportSpec, scratch: Scratch, check_stop: Callable[[], None]
    ) -> "Source[PartitionType]":
        """Return the source for the workers. One that only the flow can read is first copied to `scratch`.

        `check_stop` raises if the run is to stop.
        """
        return self

    def layout(self, product: Product) -> dict[str, TableMapping]:
        """Return the tables that a product gets from this source, once it is staged."""
        return product.tables

    def prepare(self, spec: ExportSpec) -> Self:
        """Return the source, ready to be read for this export. It is retried after a system fault."""
        return self

    def for_local_workers(self, workers: int, folder: Location) -> "Source[PartitionType]":
        """Return the source for workers on this machine. It may fetch what they all need into `folder`."""
        return self

    @property
    @abstractmethod
    def size(self) -> SourceSize:
        """How much there is to read. It decides whether a local cluster is worth starting."""

    @abstractmethod
    def describe(self) -> str:
        """Say what was found, for `stackroom doctor`."""

    @abstractmethod
    def split(self, workers: int) -> Sequence[PartitionType]:
        """Return partitions that together have every record once. `workers` is at least 1."""

    @abstractmethod
    def read(
        self, spec: ExportSpec, scratch: Location, partition: PartitionType
    ) -> tuple[PartitionType, MapOutput]:
        """Map some or all of a partition on a worker. Return how far it has been read, and the output.

        After a system fault the partition is read again from its start, and its earlier output is dropped.
        """

    def close(self, partition: PartitionType) -> None:
        """Free what a server holds for a partition. The flow calls it whatever has become of the worker."""

    def verify(self, partitions: Sequence[PartitionType], summary: Summary) -> None:
        """Fail the export, in the summary or by raising, unless what was read is the whole source."""


AnySource = Source[Any]
