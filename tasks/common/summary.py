"""What a run did. Every command ends with one, and the same data is stored and shown in Prefect."""

import threading
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from typing import Any, TypeVar

from tasks.common.errors import ExitStatus, Fault, StackroomError
from tasks.common.findings import Finding

FORMAT = 1
FAILED = "failed"
"""The code of a failure that a system fault caused."""
_counting = threading.Lock()

Result = TypeVar("Result")
Row = dict[str, str | int]


@dataclass
class Summary:
    """What a run did: its counts, results, findings and failures."""

    operation: str
    dry_run: bool = False
    started: str = ""
    seconds: float = 0.0
    counts: dict[str, int] = field(default_factory=dict)
    rows: list[Row] = field(default_factory=list)
    report: list[str] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    failures: list[Finding] = field(default_factory=list)
    stopped: list[Finding] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    flow_run_id: str | None = None
    stored_at: str | None = None

    def count(self, **amounts: int) -> None:
        """Add to the counts of these names. Safe from several threads."""
        with _counting:
            for name, amount in amounts.items():
                self.counts[name] = self.counts.get(name, 0) + amount

    def absorb(self, part: "Summary") -> None:
        """Add another summary's counts, findings, failures and notes to this one."""
        self.count(**part.counts)
        for name in ("findings", "failures", "stopped"):
            getattr(self, name).extend(getattr(part, name))
        self.notes += [note for note in part.notes if note not in self.notes]

    def fail(self, subject: object, fault: Fault) -> None:
        """Record that work on a subject has failed."""
        self.failures.append(Finding(FAILED, str(subject), fault.message, fault.remedy))

    @property
    def status(self) -> str:
        """`done`, `stopped` or `failed`. A failure outranks a stop."""
        return "failed" if self.failures else "stopped" if self.stopped else "done"

    @property
    def is_empty(self) -> bool:
        """Whether the run did nothing and found nothing."""
        return not any([*self.counts.values(), self.rows, self.findings, self.failures, self.stopped])

    @property
    def exit_status(self) -> ExitStatus:
        """The status that the command exits with."""
        return ExitStatus.DONE if self.status == "done" else ExitStatus.INCOMPLETE

    def put_in_order(self) -> None:
        """Sort the rows and findings.

        Work finishes in any order; what people read should not depend on it.
        """
        self.rows.sort(
            key=lambda row: [f"{one:020}" if type(one) is int else str(one) for one in row.values()]
        )
        for findings in (self.findings, self.failures, self.stopped):
            findings[:] = sorted(set(findings), key=lambda item: (item.code, item.subject, item.message))

    def as_json(self) -> dict[str, Any]:
        """Return the summary as it is stored and printed."""
        return {"format": FORMAT, "status": self.status, **asdict(self)}


def combined(kind: str, summaries: dict[str, Summary]) -> Summary:
    """One summary of several runs, with a row for each."""
    first, *others = parts = list(summaries.values())
    if not others:
        return first
    whole = Summary(
        first.operation, first.dry_run, first.started, round(sum(part.seconds for part in parts), 2)
    )
    for part in parts:
        whole.absorb(part)
    whole.rows = [
        {kind: name} | dict.fromkeys(whole.counts, 0) | part.counts for name, part in summaries.items()
    ]
    whole.put_in_order()
    return whole


class IncompleteRunError(StackroomError):
    """Raised when a flow ends with failed or stopped work, so that Prefect shows the run as failed."""

    def __init__(self, summary: Summary) -> None:
        super().__init__(
            f"{len(summary.failures)} failed and {len(summary.stopped)} stopped.",
            f"See {summary.stored_at or 'the summary'}, then run it again.",
        )
        self.summary = summary

    def __reduce__(self) -> tuple[type["IncompleteRunError"], tuple[Summary]]:
        return type(self), (self.summary,)


def summary_of(work: Callable[[], Result]) -> Result | Summary:
    """Return what a flow returns or, if some of its work failed, its summary."""
    try:
        return work()
    except IncompleteRunError as error:
        return error.summary
