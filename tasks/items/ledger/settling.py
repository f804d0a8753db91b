"""Records how work on claimed Items ended. A whole batch is one transaction."""

import json
from dataclasses import dataclass, field
from typing import NamedTuple

import sqlalchemy as sa

from tasks.common.errors import Fault, StackroomError
from tasks.common.findings import Finding
from tasks.common.text import plural, printable
from tasks.items import findings
from tasks.items.components.context import Output
from tasks.items.components.definition import Component, Later
from tasks.items.components.outcomes import Crash, Done, Outcome, Unfinished
from tasks.items.ledger.database import Transaction
from tasks.items.ledger.editing import FREED, REFUNDED, next_change
from tasks.items.ledger.history import Agent, NewEvent, append
from tasks.items.ledger.outages import CircuitBreaker
from tasks.items.ledger.schema import claims, items, newest
from tasks.items.model import FAILURE, SUCCESS, report_json, stored_json

BACKOFF_FACTOR = 4
LONGEST_BACKOFF_SECONDS = 6 * 3600
_LONGEST_ERROR = 2000
_DIED = Fault("The worker or the run died while at this Item alone.", "Check its files, and the memory.")
_CLEAN = {"attempts": 0, "errors": 0, "error": None, "alone": False, "not_before": 0, "declined_by": None}


class ClaimResult(NamedTuple):
    """How work on one claimed Item ended. `content` is the Item's as the work saw it."""

    item: str
    token: int
    outcome: Outcome
    content: str = "{}"


class _Held(NamedTuple):
    item: str
    token: int
    revision: int
    alone: bool
    attempts: int
    errors: int
    edits: int


@dataclass
class Settled:
    """What settling a batch came to. `outputs` pairs each staged file with whether it was published."""

    succeeded: int = 0
    failed: int = 0
    declined: int = 0
    parked: int = 0
    refused: int = 0
    interrupted: int = 0
    unstarted: list[str] = field(default_factory=list)
    errors: list[tuple[str, Fault]] = field(default_factory=list)
    findings: list[tuple[str, Finding]] = field(default_factory=list)
    outputs: list[tuple[Output, bool]] = field(default_factory=list)
    pause: str | None = None


def settle(
    transaction: Transaction,
    component: Component,
    agent: Agent,
    endings: list[ClaimResult],
    requeue: bool = False,
) -> Settled:
    """Record the results and errors of claimed Items, and free their claims."""
    return _Settler(transaction, component).settle(agent, endings, requeue) if endings else Settled()


class _Settler:
    def __init__(self, transaction: Transaction, component: Component) -> None:
        self._transaction, self._component, self._settings = transaction, component, component.settings
        self._now, self._settled = transaction.now(), Settled()
        self._events: list[NewEvent] = []
        self._finished: list[str] = []
        self._declined: dict[float, list[str]] = {}
        self._suspects: list[str] = []

    def settle(self, agent: Agent, endings: list[ClaimResult], requeue: bool) -> Settled:
        transaction, settled = self._transaction, self._settled
        ids = transaction.lock_items([ending.item for ending in endings])
        query = sa.select(*claims.c[_Held._fields])
        current = {row[0]: _Held._make(row) for row in transaction.tuples(query.where(self._of(ids)))}
        self._breaker = CircuitBreaker(transaction, self._component, self._now)
        for ending in endings:
            claim = current.get(ending.item)
            if claim is not None and claim.token == ending.token:
                self._end(ending, claim)
            else:
                settled.refused += 1
                settled.outputs += [(output, False) for output in getattr(ending.outcome, "outputs", ())]
        self._set(self._finished, **FREED, **_CLEAN, edits=0)
        self._set(settled.unstarted, **(REFUNDED if requeue else FREED | REFUNDED))
        self._set(self._suspects, **FREED | REFUNDED, alone=True)
        for seconds, its_ids in self._declined.items():
            self._set(
                its_ids,
                **FREED,
                **_CLEAN | {"not_before": self._now + seconds, "declined_by": claims.c.holder},
            )
        append(transaction, agent, self._events)
        settled.pause = self._breaker.save()
        return settled

    def _of(self, ids: list[str]) -> sa.ColumnElement[bool]:
        return self._transaction.among(claims.c.item, ids) & (claims.c.component == self._component.name)

    def _set(self, ids: list[str], **values: object) -> None:
        if ids:
            self._transaction.execute(claims.update().where(self._of(ids)).values(values))

    def _end(self, ending: ClaimResult, claim: _Held) -> None:
        outcome, settled = ending.outcome, self._settled
        if isinstance(outcome, Done):
            try:
                self._record(ending, outcome, claim)
            except (StackroomError, OSError) as error:
                settled.outputs += [(output, False) for output in outcome.outputs]
                self._charge(claim, Fault.of(error))
        elif isinstance(outcome, Later):
            settled.declined += 1
            self._breaker.worked()
            self._declined.setdefault(outcome.seconds, []).append(ending.item)
        elif isinstance(outcome, Fault):
            self._charge(claim, outcome)
        elif outcome is Unfinished.NOT_STARTED:
            settled.unstarted.append(ending.item)
        elif claim.alone:
            self._charge(claim, _DIED)
        else:
            settled.interrupted += 1
            self._suspects.append(ending.item)

    def _record(self, ending: ClaimResult, done: Done, claim: _Held) -> None:
        item, revision, settled = ending.item, claim.revision, self._settled
        edit = self._edit_of(ending, done) if done.changes != "{}" else None
        if edit and (edits := self._edits_in_a_row(claim)) > self._settings.rounds:
            settled.outputs += [(output, False) for output in done.outputs]
            message = f"{self._component.name} edited it {plural(claim.edits, 'time')} in a row."
            self._park(item, edit[0], findings.RETRIGGERING.about(item, message))
            return
        # We hold the Item's lock and its current token, so no other attempt can be publishing.
        for output in done.outputs:
            output.publish()
        if edit:
            latest, content = edit
            changed = {"content": content, "revision": latest + 1, "change": next_change(self._transaction)}
            self._transaction.execute(
                items.update().where(items.c.id == item).values(**changed, modified=self._now)
            )
            # After someone else's edit the event keeps the revision that it saw, and the Item stays due.
            revision += latest == revision
            self._set([item], **FREED, **_CLEAN, edits=edits)
        else:
            self._finished.append(item)
        self._events.append(
            NewEvent(
                item, self._component.name, done.outcome, revision, done.started, done.ended, done.report
            )
        )
        self._breaker.worked()
        settled.succeeded += done.outcome == SUCCESS
        settled.failed += done.outcome != SUCCESS
        if done.findings or done.outputs:
            settled.findings += [(item, finding) for finding in done.findings]
            settled.outputs += [(output, True) for output in done.outputs]

    def _edit_of(self, ending: ClaimResult, done: Done) -> tuple[int, str] | None:
        """The Item's revision, and its content once edited. A key changed meanwhile stays as it is."""
        query = sa.select(items.c.revision, items.c.content).where(items.c.id == ending.item)
        revision, text = self._transaction.execute(query).one()
        content, seen = json.loads(text), json.loads(ending.content)
        ours = {
            key: value for key, value in json.loads(done.changes).items() if content.get(key) == seen.get(key)
        }
        edited = stored_json(content | ours, "An Item's content")
        return None if edited == text else (revision, edited)

    def _edits_in_a_row(self, claim: _Held) -> int:
        """An edit that the calendar prompted, not another edit, starts the count afresh."""
        own = sa.select(newest.c.revision).where(
            newest.c.item == claim.item, newest.c.name == self._component.name
        )
        return 1 if self._transaction.scalar(own) == claim.revision else claim.edits + 1

    def _charge(self, claim: _Held, fault: Fault) -> None:
        message = printable(fault.message)[:_LONGEST_ERROR]
        self._settled.errors.append((claim.item, fault))
        in_an_outage = fault is not _DIED and self._breaker.excuses(message, is_first_error=not claim.errors)
        excused = in_an_outage and not isinstance(fault, Crash)
        if claim.attempts >= self._settings.attempts and not excused:
            text = f"{plural(claim.attempts, 'attempt')} failed. The last: {message}"
            self._park(claim.item, claim.revision, findings.PARKED.about(claim.item, text))
            return
        # One death is more often a kill than the Item's doing, and must not delay the rerun.
        steps = claim.errors - (fault is _DIED)
        delay = self._settings.backoff_seconds * BACKOFF_FACTOR ** min(steps, 20) if steps >= 0 else 0
        longest = max(LONGEST_BACKOFF_SECONDS, self._settings.backoff_seconds)
        self._set(
            [claim.item],
            **FREED,
            attempts=claim.attempts - excused,
            errors=claim.errors + 1,
            error=message,
            not_before=self._now + min(delay, longest),
            # Or an outage with no backoff would have one run retry for ever.
            declined_by=claims.c.holder if excused else None,
        )

    def _park(self, item: str, revision: int, finding: Finding) -> None:
        self._set([item], **FREED, **_CLEAN, parked=True)
        report = report_json("Parked.", [finding])
        self._events.append(
            NewEvent(item, self._component.name, FAILURE, revision, self._now, self._now, report)
        )
        self._settled.parked += 1
        self._settled.findings.append((item, finding))
