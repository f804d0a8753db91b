"""The retry policies. Each task names one.

A component's Items are not retried within a task: the ledger keeps their backoff from run to run.
"""

from dataclasses import dataclass

from tasks.common.errors import Fault, StackroomError


@dataclass
class RetryPolicy:
    """The seconds to wait before each further attempt."""

    delays: tuple[float, ...]


# For work that may be repeated safely, and that a dropped connection or a busy share can spoil.
SYSTEM_FAULTS = RetryPolicy((1.0, 4.0))
# For work that may not be repeated, or that something else takes up again.
NO_RETRY = RetryPolicy(())


def is_transient(error: BaseException) -> bool:
    """Return whether the error is a system fault that may be gone at the next attempt."""
    return isinstance(error, StackroomError | OSError) and Fault.of(error).worth_retrying
