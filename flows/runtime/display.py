"""Where a run shows itself while it works. The command line supplies a terminal; by default there is none."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar


class Display:
    """Shows a run's progress and reports. This one shows nothing."""

    @contextmanager
    def progress(self, title: str, total: int) -> Iterator[Callable[[int], None]]:
        """Show a progress bar. Yields a function that takes how many are done."""
        yield lambda done: None

    def report(self, lines: list[str]) -> bool:
        """Show a report. False if the lines were not shown, and so belong in the summary."""
        return False


current_display: ContextVar[Display | None] = ContextVar("display", default=None)
