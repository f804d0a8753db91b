"""Decides whether an earlier version of a file may stay public beside the present one."""

from typing import BinaryIO

import pyarrow as pa

from tasks.exports.database import Database
from tasks.exports.releases.contents import CORES, UNREADABLE, tables_in
from tasks.exports.sensitive.protection import IDENTIFIERS, KEPT

# Correcting one of these, such as a name or a date, takes nothing back. A package's keys are digests of them.
_CORRECTABLE = (KEPT - IDENTIFIERS) | {"isAcceptedIdentification", "eventID", "geologicalContextID"}
_OWNERS = ("materialEntity_pk", "materialEntity_fk", "media_pk", "media_fk")


def shows_more(database: Database, earlier: BinaryIO, present: BinaryIO) -> bool:
    """Return whether an earlier file has a record, a medium, a place or a remark that the present one lacks.

    A value that was changed counts, since it may have been changed to hide it. So does a file that cannot be
    read.
    """
    database.execute("CREATE OR REPLACE TEMP TABLE shown (is_earlier BOOLEAN, digest UBIGINT)")
    try:
        for is_earlier, file in ((True, earlier), (False, present)):
            for table, rows in tables_in(file):
                _add(database, is_earlier, table, rows)
    except UNREADABLE:
        return True
    return bool(
        database.execute(
            "SELECT digest FROM shown GROUP BY digest HAVING bool_and(is_earlier) LIMIT 1"
        ).fetchall()
    )


def _add(database: Database, is_earlier: bool, table: str, rows: pa.Table) -> None:
    """Keep one digest of each row's compared values. It does not depend on the columns that are empty."""
    names = [
        name for at, name in enumerate(rows.column_names) if _is_compared(name) or (table in CORES and not at)
    ]
    names = [name for name in names if rows[name].null_count < len(rows)]
    if names:
        database.register(
            "incoming", rows.select(names).rename_columns([f"c{at}" for at in range(len(names))])
        )
        cells = ", ".join(f"if(c{at} IS NULL, 0::UBIGINT, hash(?, c{at}))" for at in range(len(names)))
        database.execute(
            f"""INSERT INTO shown SELECT {is_earlier}, digest
            FROM (SELECT list_bit_xor([{cells}]) AS digest FROM incoming) WHERE digest <> 0""",
            [f"{table}.{name}" for name in names],
        )
        database.unregister("incoming")


def _is_compared(name: str) -> bool:
    return name in _OWNERS or not (name in _CORRECTABLE or name.endswith(("_pk", "_fk")))
