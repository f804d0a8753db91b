"""A claim on an Item, and each way in which work on it can end."""

from collections.abc import Sequence
from enum import Enum
from typing import NamedTuple

from tasks.common.errors import Fault
from tasks.common.findings import Finding
from tasks.items.components.context import Output
from tasks.items.components.definition import Later
from tasks.items.model import ItemRow


class Claim(NamedTuple):
    """A run's exclusive right to work on an Item.

    `alone` marks an Item that was under way when a process died.
    """

    item: str
    token: int
    alone: bool
    row: ItemRow


class Done(NamedTuple):
    """Work on an Item that has come to a result.

    `report` and `changes` are JSON. `findings` are those that the report kept.
    """

    outcome: str
    started: float
    ended: float
    report: str = "{}"
    changes: str = "{}"
    findings: Sequence[Finding] = ()
    outputs: Sequence[Output] = ()


class Crash(Fault):
    """The component's process died, which no outage explains."""


class Unfinished(Enum):
    """Why work on a claimed Item has no result."""

    NOT_STARTED = "its turn did not come"
    INTERRUPTED = "the worker or the run died, and nobody knows which Item was to blame"


Outcome = Done | Later | Fault | Unfinished
