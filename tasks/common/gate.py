"""The gate before a release: small named checks run over a plan, and what they find holds it or is a note."""

from collections.abc import Callable, Container, Iterable
from typing import NamedTuple, TypeVar

from tasks.common.findings import FindingKind
from tasks.common.text import digest

Plan = TypeVar("Plan")


class Problem(NamedTuple):
    """What a check found, and in which files.

    `evidence` tells it from others of its kind, where `detail` may be worded anew with nothing changed.
    """

    kind: FindingKind
    files: tuple[str, ...] = ()
    detail: str = ""
    evidence: object = None

    @property
    def message(self) -> str:
        return self.detail or self.kind.meaning

    @property
    def digest(self) -> str:
        """What a decision carries, so that it lifts this problem and no other."""
        return digest(self.kind.code, self.files, self.detail if self.evidence is None else self.evidence)


Check = Callable[[Plan], Iterable[Problem]]


class Judgement(NamedTuple):
    """The plan may be released if there are no `holds`."""

    holds: list[Problem]
    notes: list[Problem]


def judge(checks: Iterable[Check[Plan]], plan: Plan, accepted: Container[str] = ()) -> Judgement:
    """Runs every check, so that all problems show at once. `accepted` has the digests of those to let go."""
    found = [problem for check in checks for problem in check(plan)]
    return Judgement(
        [problem for problem in found if problem.kind.holds and problem.digest not in accepted],
        [problem for problem in found if not problem.kind.holds],
    )
