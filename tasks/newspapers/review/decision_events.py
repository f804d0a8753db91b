"""Decisions as events in the ledger: recording one, recording that it is undone, and an issue's history."""

import heapq
from collections.abc import Sequence
from operator import attrgetter
from typing import NamedTuple

from tasks.items.ledger import Ledger, interventions, monitor
from tasks.items.ledger.history import Agent, histories, read_items
from tasks.items.model import Event, Item, report_json
from tasks.items.shown import ChangedSinceShownError, check_shown, locked_digests
from tasks.newspapers.history import issue_items
from tasks.newspapers.history.issue_items import issue_of
from tasks.newspapers.review import unsorted
from tasks.newspapers.review.cases import ReviewCase
from tasks.newspapers.review.decisions import DECIDED, UNDONE, Decision, read_decisions
from tasks.newspapers.review.shown import recorded_digest


class DecisionSignature(NamedTuple):
    """Who decides and why. `shown` has the digests of what they were looking at, if they said."""

    agent: Agent
    reason: str
    shown: list[str] | None


def record_decisions(
    ledger: Ledger, case: ReviewCase, new: Sequence[Decision], signature: DecisionSignature
) -> list[Decision]:
    """Record the decisions, and return those that nobody had recorded meanwhile."""
    item, known = case.item.id, {decision.made.id for decision in case.decided.decisions}
    with ledger.database.writing() as transaction:
        transaction.lock_items([item])
        history, now = histories(transaction, [item]).get(item, []), read_items(transaction, [item]).get(item)
        # A second click, or a colleague, may have recorded the same since the case was opened.
        meanwhile = [one.terms for one in read_decisions(history).decisions if one.made.id not in known]
        if not (unrecorded := [decision for decision in new if decision.terms not in meanwhile]):
            return []
        if now is None or (signature.shown is not None and (meanwhile or _was_overtaken(case, now, history))):
            raise ChangedSinceShownError(item)
        reports = [
            report_json(f"{decision}. {signature.reason}", why=signature.reason, decision=decision.terms)
            for decision in unrecorded
        ]
        interventions.state_facts(transaction, item, signature.agent, DECIDED, reports)
    return unrecorded


def _was_overtaken(case: ReviewCase, now: Item, history: Sequence[Event]) -> bool:
    """Return whether a run has found something else in the issue since its pages were read."""
    unchanged = (case.digest, recorded_digest(case.item, history))
    return bool(now.content.get(issue_items.ARRIVING)) or recorded_digest(now, history) not in unchanged


def record_undoing(ledger: Ledger, item: Item, decision: Decision, signature: DecisionSignature) -> bool:
    """Record that the decision is undone. Return False if someone else has just done that."""
    with ledger.database.writing() as transaction:
        current = locked_digests(transaction, [item.id])[item.id]
        if decision in read_decisions(histories(transaction, [item.id])[item.id]).undone:
            return False
        check_shown(signature.shown, item.id, current)
        report = report_json(
            f"Undid #{decision.made.number}: {decision}. {signature.reason}", undoes=decision.made.number
        )
        interventions.state_facts(transaction, item.id, signature.agent, UNDONE, [report])
    return True


def whole_history(ledger: Ledger, item: Item) -> list[Event]:
    """Return an Item's events. An issue also has the decisions about unsorted files that it was built on."""
    own, issue = ledger.history(item.id), issue_of(item)
    if issue_items.TYPE not in item.types or issue is None:
        return own
    prefix = f"{item.id.partition('/')[0]}/{unsorted.PREFIX}"
    borrowed: list[Event] = []
    for ids in monitor.select_ids(ledger.database, monitor.Selection(prefix=prefix, succeeded=[DECIDED])):
        with ledger.database.reading() as transaction:
            pasts = histories(transaction, ids)
        for past in pasts.values():
            numbers = {
                event.sequence
                for event in past
                if event.name == DECIDED and str(issue) in event.report.get("decision", {}).get("issues", [])
            }
            borrowed += [
                event
                for event in past
                if (event.report.get("undoes") if event.name == UNDONE else event.sequence) in numbers
            ]
    when = attrgetter("ended")
    return list(heapq.merge(sorted(borrowed, key=when), own, key=when))
