"""The builder's log. A `message` is fit to publish; only a `detail` may name paths, files or titles."""

import time
from collections.abc import Iterable, Iterator, Sequence
from datetime import date, datetime, timedelta

import sqlalchemy as sa

from tasks.builder import findings
from tasks.builder.catalogue import Catalogue
from tasks.builder.catalogue.schema import builder_log, volumes
from tasks.builder.identifiers import Key, parse_key
from tasks.builder.intake.processing import delivered_name
from tasks.common.findings import Finding
from tasks.common.text import printable
from tasks.items.ledger.database import AnyRow
from tasks.items.model import MOST_FINDINGS

STANDARD, WARNING, ERROR = "Standard", "Warning", "Error"
_ROWS_AT_ONCE = 2000


def midnight(day: date) -> float:
    """Return the local time at which a day begins, in seconds."""
    return datetime.combine(day, datetime.min.time()).timestamp()


def _on(day: date) -> sa.ColumnElement[bool]:
    return (builder_log.c.time >= midnight(day)) & (builder_log.c.time < midnight(day + timedelta(1)))


class BuilderLog:
    """One library's log."""

    def __init__(self, catalogue: Catalogue) -> None:
        self._database, self._library = catalogue.database, catalogue.name
        self._ours = builder_log.c.library == catalogue.name

    def write(
        self,
        message: str,
        key: Key | None = None,
        package_class: str = "",
        *,
        detail: str = "",
        found: Sequence[Finding] = (),
        failed: bool = False,
    ) -> None:
        """Add an entry, with one below it for each finding."""
        shared = {"library": self._library, "time": time.time(), "item": str(key or "")}
        shared["package_class"] = str(package_class)
        own = {"kind": ERROR if failed else STANDARD, "message": message, "detail": printable(detail)}
        with self._database.writing() as transaction:
            parent = transaction.scalar(builder_log.insert().values(shared | own).returning(builder_log.c.id))
            for finding in found[:MOST_FINDINGS]:
                below = {
                    "kind": ERROR if findings.faults([finding]) else WARNING,
                    "message": _fit_to_publish(finding),
                    "detail": printable(f"{finding.code} {finding.subject}: {finding.message}"),
                }
                transaction.execute(builder_log.insert().values(shared | below | {"parent": parent}))

    def write_faults(self, failures: Iterable[Finding]) -> None:
        """Add an entry for each system fault of a poll, under the item that its subject ends with."""
        for failure in failures:
            key = parse_key(delivered_name(failure.subject.rpartition(" ")[2]))
            detail = f"{failure.subject}: {failure.message}"
            self.write("A system fault; the next poll tries again.", key, detail=detail, failed=True)

    def clear_errors(self, key: Key) -> None:
        """Delete an item's errors, now that it has loaded."""
        of_item = self._ours & (builder_log.c.item == str(key))
        errors = sa.select(builder_log.c.id).where(of_item, builder_log.c.kind == ERROR)
        with self._database.writing() as transaction:
            stale = builder_log.c.id.in_(errors) | builder_log.c.parent.in_(errors)
            transaction.execute(builder_log.delete().where(of_item, stale))

    def expire(self, first_kept: date) -> int:
        """Delete the entries from before a day, and return how many there were."""
        with self._database.writing() as transaction:
            old = builder_log.delete().where(self._ours, builder_log.c.time < midnight(first_kept))
            return transaction.execute(old).rowcount

    def has_entries(self, day: date) -> bool:
        """Return whether anything was logged on a day."""
        with self._database.reading() as transaction:
            return bool(transaction.scalar(sa.select(sa.exists().where(self._ours, _on(day)))))

    def entries(self, day: date | None = None, key: Key | None = None) -> Iterator[AnyRow]:
        """Yield the entries of a day or an item, oldest first.

        `hidden` is true of an item that is in the catalogue and not on the web.
        """
        item = (volumes.c.library == builder_log.c.library) & (volumes.c.id == builder_log.c.item)
        hidden = sa.exists().where(item, ~volumes.c.online)
        query = sa.select(builder_log, hidden.label("hidden")).where(self._ours).order_by(builder_log.c.id)
        if day:
            query = query.where(_on(day))
        if key:
            query = query.where(builder_log.c.item == str(key))
        with self._database.reading() as transaction:
            yield from transaction.execute(query.execution_options(yield_per=_ROWS_AT_ONCE))


def _fit_to_publish(finding: Finding) -> str:
    if finding.code == findings.POSSIBLE_SSN.code:
        return "A text awaits review."
    return findings.KINDS[finding.code].meaning if finding.code in findings.KINDS else "A system fault."
