"""What the gate has found against an item, as the catalogue keeps it."""

from collections.abc import Container
from typing import TypedDict

from tasks.builder import findings
from tasks.common.findings import Finding
from tasks.common.gate import Problem

SSN = findings.POSSIBLE_SSN.code
_DIGEST_LENGTH = 16


class ItemHold(TypedDict):
    """One problem. It lapses when all its `files` are withdrawn or gone; one with none waits for a person.

    The `evidence` of a number is the MD5 of its text. The digits are never stored.
    """

    code: str
    subject: str
    message: str
    files: list[str]
    evidence: str
    digest: str


def hold_for(problem: Problem, item: str) -> ItemHold:
    """Return the catalogue's form of a problem."""
    return ItemHold(
        code=problem.kind.code,
        subject=problem.files[0] if problem.files else item,
        message=problem.detail,
        files=list(problem.files),
        evidence=str(problem.evidence),
        # Files are added to a page, such as its ALTO, with nothing new for a person to judge.
        digest=problem._replace(files=(item, *problem.files[:1])).digest[:_DIGEST_LENGTH],
    )


def as_finding(hold: ItemHold) -> Finding:
    """Return a hold as a summary or a history gives it."""
    return findings.KINDS[hold["code"]].about(hold["subject"], hold["message"])


def is_unsettled(hold: ItemHold, accepted: Container[str], cleared: Container[str]) -> bool:
    """Return whether staff have neither accepted a hold's digest, nor cleared its text's MD5."""
    return hold["digest"] not in accepted and not (hold["code"] == SSN and hold["evidence"] in cleared)


def after_a_delete(holds: list[ItemHold]) -> list[ItemHold]:
    """Return the holds that wait for a person when a deleted item is loaded again, whatever it then has."""
    said = "It had one when it was deleted, and nobody has cleared that."
    numbers: list[ItemHold] = [
        {**hold, "files": [], "message": said} for hold in holds if hold["code"] == SSN
    ]
    return numbers + [hold for hold in holds if hold["code"] == findings.RESTRICTED.code]


def after_load(earlier: list[ItemHold], found: list[ItemHold]) -> list[ItemHold]:
    """Return the holds that a load found, and the restrictions of earlier ones: no update may lift those."""
    known = {hold["evidence"] for hold in found}
    return found + [hold for hold in earlier if not hold["files"] and hold["evidence"] not in known]
