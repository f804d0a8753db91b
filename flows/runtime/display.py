"""Where a run shows itself while it works. The command line supplies a terminal; by default there is none."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar


class Display:
    @contextmanager
    def progress(self, title: str, total: int) -> Iterator[Callable[[int], None]]:
        """Yields a function that takes how many are done."""
        yield lambda done: None

    def report(self, lines: list[str]) -> bool:
        """False if the lines were not shown, and so belong in the summary."""
        return False


current_display: ContextVar[Display | None] = ContextVar("display", default=None)
