"""Opening the ledger's database, its transactions, and the little SQL that differs between the two."""

import fcntl
import json
import re
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any, NamedTuple

import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite

from tasks.common.errors import BlockedError, StackroomError, UsageError
from tasks.items.ledger import schema

_BUSY_SECONDS = 120
_CONNECT_SECONDS = 10
_OUR_LOCKS = 0x5354_4143
_FORMS = "Set ledger to a file's path, or to postgresql://user:password@host/database."

AnyRow = sa.Row[*tuple[Any, ...]]
_ALEMBIC = Path(__file__).with_name("migrations")


class Migrations(NamedTuple):
    """A folder of Alembic revisions, the newest of them, and the table that says which a database has."""

    folder: Path
    head: str
    version_table: str


LEDGER_MIGRATIONS = Migrations(_ALEMBIC / "versions", schema.VERSION, "alembic_version")


class Transaction:
    """A transaction, with the SQL that differs between SQLite and PostgreSQL. `changed` is its database's."""

    def __init__(self, connection: sa.Connection, changed: set[str]) -> None:
        self.changed = changed
        self.connection, self.execute, self.scalar = connection, connection.execute, connection.scalar
        self.is_sqlite = connection.dialect.name == "sqlite"

    def now(self) -> float:
        """The database's clock, which is the only one that leases and backoff go by."""
        sqlite_clock = "(julianday('now') - 2440587.5) * 86400"
        clock = sqlite_clock if self.is_sqlite else "extract(epoch from clock_timestamp())"
        return float(self.connection.exec_driver_sql(f"SELECT {clock}").scalar_one())

    def among(self, column: sa.ColumnElement[str], values: Iterable[str]) -> sa.ColumnElement[bool]:
        """`IN`, with the list as one parameter: there is no limit to it, and the statement is reused."""
        if self.is_sqlite:
            return column.in_(sa.select(sa.func.json_each(json.dumps(list(values))).table_valued("value")))
        return column == sa.any_(sa.literal(list(values), postgresql.ARRAY(sa.Text)))

    def tuples(self, statement: sa.Executable) -> list[Any]:
        """The driver's own rows, for queries whose every Item counts. SQLite gives 0 and 1 for booleans."""
        with self.connection.execute(statement) as result:
            return list(result.cursor.fetchall())

    def upsert(self, table: sa.Table) -> sqlite.Insert | postgresql.Insert:
        """Return an insert that can say what to do on a conflict."""
        return sqlite.insert(table) if self.is_sqlite else postgresql.insert(table)

    def insert_rows(
        self,
        table: sa.Table,
        columns: Sequence[str],
        rows: Sequence[tuple[Any, ...]],
        replace: bool | None = None,
    ) -> None:
        """Insert rows.

        Where the key exists, `replace` says whose row stays; None makes that an error.

        The rows go straight to the driver: SQLAlchemy's work on each would cost as much as the insert.
        """
        if not rows:
            return
        keys = [column.name for column in table.primary_key]
        changes = ", ".join(f"{name} = excluded.{name}" for name in columns if name not in keys)
        action = f"UPDATE SET {changes}" if replace else "NOTHING"
        conflict = "" if replace is None else f" ON CONFLICT ({', '.join(keys)}) DO {action}"
        marks = ", ".join(["?" if self.is_sqlite else "%s"] * len(columns))
        statement = f"INSERT INTO {table.name} ({', '.join(columns)}) VALUES ({marks}){conflict}"
        self.connection.exec_driver_sql(statement, rows)

    def lock_items(self, ids: Iterable[str], skip_busy: bool = False) -> list[str]:
        """Lock Items' rows, and return the ids of those that were locked.

        In id order, so that no two writers deadlock. A writer on SQLite has every lock already.
        """
        if self.is_sqlite:
            return list(ids)
        column = schema.items.c.id
        query = sa.select(column).where(self.among(column, ids)).order_by(column)
        return list(self.connection.scalars(query.with_for_update(key_share=True, skip_locked=skip_busy)))

    def lock(self, name: str) -> None:
        """Take a named lock until this transaction ends."""
        if not self.is_sqlite:
            self.execute(sa.select(sa.func.pg_advisory_xact_lock(_OUR_LOCKS, sa.func.hashtext(name))))


class Database:
    """The connections to a ledger's database.

    `changed` gathers the Items that pipelines and people change through it, which the replicas need soonest.
    """

    def __init__(self, address: str) -> None:
        self.changed: set[str] = set()
        url = _url(address)
        self._file = Path(url.database or "") if url.drivername == "sqlite" else None
        self.name = str(
            self._file or f"postgresql://{url.host or ''}:{url.port or 5432}/{url.database or ''}"
        )
        self._engine = _sqlite_engine(url) if self._file else _postgresql_engine(url)
        # SQLite's writers poll for their turn, so a busy thread could starve the heartbeat.
        self._one_writer = threading.RLock() if self._file else nullcontext()

    def close(self) -> None:
        """Close the connections."""
        self._engine.dispose()

    @contextmanager
    def reading(self) -> Iterator[Transaction]:
        """Begin a transaction for reading."""
        try:
            with self._engine.begin() as connection:
                yield Transaction(connection, self.changed)
        except sa.exc.DBAPIError as error:
            cause = str(error.orig).strip().partition("\n")[0]
            raise StackroomError(
                f"Cannot use the ledger {self.name}: {cause}.",
                "Check the setting ledger, and that its server is up or its disk has room; then run again.",
            ) from None

    @contextmanager
    def writing(self) -> Iterator[Transaction]:
        """Begin a transaction for writing."""
        with self._one_writer, self.reading() as transaction:
            if self._file:
                transaction.connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield transaction

    def migrate(self, migrations: Migrations = LEDGER_MIGRATIONS) -> None:
        """Create or upgrade the ledger's own tables, or those of a pipeline."""
        if self._file:
            self._file.parent.mkdir(parents=True, exist_ok=True)
        with self.reading() as transaction:
            if _version(transaction, migrations) == migrations.head:
                return
        if self._file:
            self._use_write_ahead_log(self._file)
        with self.writing() as transaction:
            transaction.lock("migrate")
            self._upgrade(transaction, migrations)

    def _use_write_ahead_log(self, file: Path) -> None:
        """Turn on SQLite's write-ahead log, so that readers never wait.

        Processes take turns, since SQLite refuses this at once to the second of two that ask.
        """
        with file.with_name(file.name + "-setup").open("w") as turn:
            fcntl.flock(turn, fcntl.LOCK_EX)
            with self.reading() as transaction:
                transaction.connection.exec_driver_sql("PRAGMA journal_mode = WAL")

    def _upgrade(self, transaction: Transaction, migrations: Migrations) -> None:
        from alembic import command
        from alembic.config import Config
        from alembic.script import ScriptDirectory

        config = Config(attributes={"connection": transaction.connection, "table": migrations.version_table})
        for option, folder in (("script_location", _ALEMBIC), ("version_locations", migrations.folder)):
            config.set_main_option(option, str(folder).replace("%", "%%"))
        config.set_main_option("path_separator", "newline")
        known = {script.revision for script in ScriptDirectory.from_config(config).walk_revisions()}
        if _version(transaction, migrations) not in {None, *known}:
            raise BlockedError(
                f"{self.name} was written by a newer stackroom, or by another program.",
                "Upgrade stackroom, or give the ledger a database of its own.",
            )
        command.upgrade(config, "head")


def _version(transaction: Transaction, migrations: Migrations) -> str | None:
    if not sa.inspect(transaction.connection).has_table(migrations.version_table):
        return None
    return transaction.connection.exec_driver_sql(
        f"SELECT version_num FROM {migrations.version_table}"
    ).scalar()


def _url(address: str) -> sa.URL:
    """No error repeats the address, which may hold a password."""
    scheme = re.match(r"([A-Za-z][A-Za-z0-9]+)(\+\w+)?://", address)
    if scheme is None:
        if re.search(r"\w=.* \w+=|:.*@", address):
            raise UsageError("The ledger's address has no postgresql:// at its start.", _FORMS)
        return sa.URL.create("sqlite", database=str(Path(address).expanduser().absolute()))
    try:
        url = sa.make_url(address)
    except (sa.exc.ArgumentError, ValueError):
        raise UsageError("The ledger's address cannot be read.", _FORMS) from None
    if scheme[1].lower() == "sqlite" and url.database:
        return _url(url.database)
    if scheme[1].lower() not in ("postgres", "postgresql"):
        raise UsageError(f"A ledger cannot be kept at {scheme[0]}.", _FORMS)
    if "@" in f"{url.host}{url.database}":
        raise UsageError("The ledger's address has a second @.", "Write an @ in the password as %40.")
    return url.set(drivername="postgresql+psycopg")


def _sqlite_engine(url: sa.URL) -> sa.Engine:
    # With no isolation level the driver begins no transactions of its own.
    return sa.create_engine(
        url, connect_args={"timeout": _BUSY_SECONDS, "isolation_level": None}, pool_use_lifo=True
    )


def _postgresql_engine(url: sa.URL) -> sa.Engine:
    # A prepared plan that was made for a new, empty table would scan it whole once it has grown.
    options = {
        "prepare_threshold": None,
        "connect_timeout": url.query.get("connect_timeout", _CONNECT_SECONDS),
    }
    engine = sa.create_engine(url, connect_args=options, pool_pre_ping=True)

    @sa.event.listens_for(engine, "connect")
    def prepare(connection: Any, record: object) -> None:
        # Compiling a trigger's query takes longer than running it. A frozen client must let its locks go.
        connection.execute("SET jit = off; SET idle_in_transaction_session_timeout = '10min'")
        connection.commit()

    return engine
