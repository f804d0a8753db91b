"""The DuckDB file of one export."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import duckdb

from tasks.common.errors import BlockedError

Database = duckdb.DuckDBPyConnection
_MEGABYTES_A_THREAD = 128


@contextmanager
def open_database(folder: Path, memory_mb: int) -> Iterator[Database]:
    config: dict[str, str | bool | int | float | list[str]] = {
        "memory_limit": f"{memory_mb}MiB",
        "threads": memory_mb // _MEGABYTES_A_THREAD,
        "preserve_insertion_order": False,
        "autoinstall_known_extensions": False,
        "autoload_known_extensions": False,
    }
    try:
        with duckdb.connect(folder / "export.duckdb", config=config) as database:
            # The file is thrown away, so it need never be made whole.
            database.execute("PRAGMA disable_checkpoint_on_shutdown")
            yield database
    except duckdb.OutOfMemoryException:
        raise BlockedError(f"DuckDB needs more than {memory_mb} MB.", "Raise exports.memory_mb.") from None
    except (duckdb.IOException, duckdb.TransactionException, duckdb.FatalException) as error:
        raise BlockedError(
            f"DuckDB cannot work in {folder}: {error}.",
            "Free some space, or name another folder with --scratch.",
        ) from None
