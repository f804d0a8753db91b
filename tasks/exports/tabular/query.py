"""Reads the rows of an SQL query, streamed and in a transaction that cannot write."""

import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from datetime import date, time
from decimal import Decimal
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import quote, quote_plus

from pydantic import SecretStr

from tasks.common.errors import StackroomError, UsageError
from tasks.exports.mapping.values import plain
from tasks.exports.tabular.sheet import ROWS_AT_ONCE, Sheet, blocks_of

if TYPE_CHECKING:
    from sqlalchemy import URL

_READ_ONLY = {
    "sqlite": "PRAGMA query_only = ON",
    "postgresql": "SET TRANSACTION READ ONLY",
    "oracle": "SET TRANSACTION READ ONLY",
    "mysql": "START TRANSACTION READ ONLY",
    "mariadb": "START TRANSACTION READ ONLY",
}
_NOT_CODE = re.compile(r"--[^\n]*|/\*.*?\*/|'[^']*'|\"[^\"]*\"|`[^`]*`|\[[^\]]*\]", re.DOTALL)
_READS = re.compile(r"[\s(]*(select|with)\b[^;]*;?\s*", re.IGNORECASE)
_WRITES = re.compile(r"\b(insert|update|delete|merge|into|drop|alter|create|exec(ute)?|commit)\b", re.I)


def open_query(address: SecretStr, query: str, name: str, stack: ExitStack) -> Sheet:
    """Run a query. No error repeats the address, since that may hold a password."""
    import sqlalchemy

    url = _parsed(address)
    backend, code = url.get_backend_name(), _NOT_CODE.sub(" ", query)
    if not _READS.fullmatch(code) or (backend not in _READ_ONLY and _WRITES.search(code)):
        raise UsageError(f"{name.capitalize()} is not one SELECT.", "An export only reads. Give one query.")
    if backend == "sqlite" and "uri" not in url.query and not Path(url.database or "").is_file():
        raise UsageError(
            f"There is no database {url.database}.", "Write sqlite:///relative or sqlite:////absolute."
        )
    with _explained(url, name, StackroomError):
        engine = sqlalchemy.create_engine(url, poolclass=sqlalchemy.NullPool)
        connection = stack.enter_context(engine.connect())  # it rolls back when it is closed
    with _explained(url, name, UsageError):
        if backend in _READ_ONLY:
            connection.exec_driver_sql(_READ_ONLY[backend])
        streaming = connection.execution_options(yield_per=ROWS_AT_ONCE, no_parameters=True)
        result = stack.enter_context(streaming.exec_driver_sql(query.strip().removesuffix(";")))

    def rows() -> Iterator[tuple[int, list[str]]]:
        with _explained(url, name, StackroomError):
            for number, row in enumerate(result, 1):
                yield number, [value if type(value) is str else _text(value) for value in row]

    return Sheet(name, [*result.keys()], blocks_of(rows()))


def _parsed(address: SecretStr) -> "URL":
    import sqlalchemy

    try:
        url = sqlalchemy.make_url(address.get_secret_value())
        if "@" in (url.host or ""):
            raise ValueError
    except (sqlalchemy.exc.ArgumentError, ValueError):
        raise UsageError(
            "The database's address cannot be read.",
            "Write it as postgresql://user:password@host/name, with an @ in the password as %40.",
        ) from None
    return url


@contextmanager
def _explained(url: "URL", name: str, kind: type[StackroomError]) -> Iterator[None]:
    import sqlalchemy

    try:
        yield
    except (ImportError, sqlalchemy.exc.NoSuchModuleError) as error:
        raise UsageError(
            f"There is no driver for {url.drivername}: {error}.",
            "Install the one that SQLAlchemy's documentation names for this database.",
        ) from None
    except (sqlalchemy.exc.SQLAlchemyError, TypeError, ValueError) as error:
        fault = str(getattr(error, "orig", None) or error).strip().partition("\n")[0]
        raise kind(
            f"{name.capitalize()} failed: {_without_secrets(fault, url).rstrip('.'):.300}.",
            "Check the database's address, this user's rights and the query.",
        ) from None


def _without_secrets(text: str, url: "URL") -> str:
    """Drivers quote what they were given. Any option of the address may be a secret too."""
    options = (value for values in url.normalized_query.values() for value in values)
    for secret in filter(None, [url.password, *options]):
        for spelt in (secret, quote(secret, safe=""), quote_plus(secret)):
            text = text.replace(spelt, "***")
    return text


def _text(value: Any) -> str:
    if isinstance(value, Decimal):
        return format(value, "f")
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, bytes | memoryview):
        return bytes(value).hex()
    if isinstance(value, list):
        return " | ".join(map(_text, value))
    return plain(value)
