"""How a load hands its files and pages to whatever runs them."""

from collections.abc import Callable, Sequence
from typing import Protocol, TypeVar

Unit = TypeVar("Unit")
Result = TypeVar("Result")


class Workers(Protocol):
    """Runs a function over many units. The results come in order, and the first system fault is raised."""

    def map(self, function: Callable[[Unit], Result], units: Sequence[Unit]) -> list[Result]:
        """Run quick units, such as the hashing of a file."""

    def map_singly(self, function: Callable[[Unit], Result], units: Sequence[Unit]) -> list[Result]:
        """Run units that take seconds each, such as the OCR of a page."""
