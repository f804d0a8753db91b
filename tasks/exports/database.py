"""The DuckDB database of one export. What does not fit in its memory goes to the scratch folder."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from tasks.common.errors import BlockedError

if TYPE_CHECKING:
    import duckdb

Database: TypeAlias = "duckdb.DuckDBPyConnection"
_MEGABYTES_PER_THREAD = 128


@contextmanager
def open_database(folder: Path, memory_mb: int) -> Iterator[Database]:
    """Open a database in memory, and turn its errors into ones with a remedy."""
    import duckdb  # workers import this module too, and it would cost each 30 MB

    config: dict[str, str | bool | int | float | list[str]] = {
        "memory_limit": f"{memory_mb}MiB",
        "threads": memory_mb // _MEGABYTES_PER_THREAD,
        "temp_directory": str(folder / "duckdb"),
        "preserve_insertion_order": False,
        "autoinstall_known_extensions": False,
        "autoload_known_extensions": False,
    }
    try:
        with duckdb.connect(config=config) as database:
            yield database
    except duckdb.OutOfMemoryException as error:
        if "Allocation failure" in str(error) or "Failed to allocate block of" in str(
            error
        ):  # the system's limit
            raise MemoryError from None
        raise BlockedError(f"DuckDB needs more than {memory_mb} MB.", "Raise exports.memory_mb.") from None
    except (duckdb.IOException, duckdb.TransactionException, duckdb.FatalException) as error:
        raise BlockedError(
            f"DuckDB cannot work in {folder}: {error}.",
            "Free some space, or name another folder with --scratch.",
        ) from None
