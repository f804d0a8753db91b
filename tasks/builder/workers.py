"""How a load hands its files and pages to whatever runs them."""

from collections.abc import Callable, Sequence
from typing import Protocol, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


class Workers(Protocol):
    def __call__(
        self, function: Callable[[Item], Result], items: Sequence[Item], *, slow: bool = False
    ) -> list[Result]:
        """The results in order. Raises the first system fault. `slow` items take seconds, and go singly."""
