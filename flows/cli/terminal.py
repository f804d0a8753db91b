"""Progress, logs and summaries for people. What is printed is text, never markup."""

import json
import logging
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import groupby

from rich.console import Console
from rich.filesize import decimal
from rich.progress import MofNCompleteColumn, Progress

from flows.runtime import display
from tasks.common.errors import Fault
from tasks.common.findings import Finding
from tasks.common.summary import Row, Summary
from tasks.common.text import printable

# On a terminal long lists are cut short; a log file or a pipe gets every line.
_LINES_ON_A_TERMINAL = 30


def _console(stderr: bool = False) -> Console:
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False, soft_wrap=True)


class _Terminal(display.Display):
    def __init__(self, as_json: bool) -> None:
        self._as_json = as_json

    @contextmanager
    def progress(self, title: str, total: int) -> Iterator[Callable[[int], None]]:
        console = _console(stderr=True)
        columns = *Progress.get_default_columns(), MofNCompleteColumn()
        with Progress(
            *columns, console=console, transient=True, disable=not console.is_terminal, redirect_stdout=False
        ) as bar:
            task = bar.add_task(title, total=total)
            yield lambda done: bar.update(task, completed=done)

    def report(self, lines: list[str]) -> bool:
        if not self._as_json:
            sys.stdout.writelines(line + "\n" for line in lines)
        return not self._as_json


class _LogLines(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        print(*map(printable, record.getMessage().splitlines()), sep="\n", file=sys.stderr)


@contextmanager
def attached(as_json: bool, chatty: bool) -> Iterator[None]:
    """Show progress, reports and warnings on the terminal. `chatty` shows every line of the log."""
    log, handler = logging.getLogger("stackroom"), _LogLines(logging.DEBUG if chatty else logging.WARNING)
    log.addHandler(handler)
    log.propagate = False
    token = display.current_display.set(_Terminal(as_json))
    try:
        yield
    finally:
        display.current_display.reset(token)
        log.removeHandler(handler)


def show_error(fault: Fault, as_json: bool, verbose: bool) -> None:
    """Print an error with its remedy."""
    lines = [
        *(fault.trace.splitlines() if verbose else []),
        *f"Error: {fault.message}".splitlines(),
        fault.remedy,
    ]
    print(*map(printable, lines), sep="\n", file=sys.stderr)
    if as_json:
        print(json.dumps({"status": "error", "message": fault.message, "remedy": fault.remedy}))


def show_summary(summary: Summary, as_json: bool) -> None:
    """Print a summary, for a person or as JSON."""
    if as_json:
        print(json.dumps(summary.as_json(), indent=1))
        return
    # A report is the output; its summary must not end up in the same file.
    console = _console(stderr=summary.operation.endswith("-report"))
    if summary.rows:
        _print_list(console, aligned(summary.rows))
        console.print()
    for items, colour in (
        (summary.findings, "yellow"),
        (summary.stopped, "yellow"),
        (summary.failures, "red"),
    ):
        _print_findings(console, items, colour)
    outcome = (
        "dry run, nothing was changed" if summary.dry_run and summary.status == "done" else summary.status
    )
    colour = "green" if summary.status == "done" else "red"
    console.print(
        f"{summary.operation.replace('-', ' ', 1)}: {outcome} ({summary.seconds:.1f} s)",
        style=f"bold {colour}",
    )
    for name, count in summary.counts.items():
        console.print(f"  {name.replace('_', ' ')}: {_amount(name, count)}")
    for note in summary.notes + ([f"Full summary: {summary.stored_at}"] if summary.stored_at else []):
        console.print(printable(note))


def _amount(name: str, value: str | int) -> str:
    if isinstance(value, str):
        return printable(value)
    return decimal(value) if name.startswith("bytes") else f"{value:,}"


def aligned(rows: Sequence[Row]) -> list[str]:
    """Return rows as lines of aligned columns, under a line of headings."""
    table = [list(rows[0]), *([_amount(name, value) for name, value in row.items()] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    return ["  ".join(map(str.ljust, cells, widths)).rstrip() for cells in table]


def _print_findings(console: Console, findings: Sequence[Finding], colour: str) -> None:
    for (code, remedy), group in groupby(findings, lambda finding: (finding.code, finding.remedy)):
        items = list(group)
        console.print(f"{code} ({len(items):,})", style=f"bold {colour}")
        _print_list(console, [printable(f"  {item.subject}: {item.message}") for item in items])
        console.print(printable(f"  -> {remedy}") + "\n")


def _print_list(console: Console, lines: list[str]) -> None:
    if console.is_terminal and len(lines) > _LINES_ON_A_TERMINAL:
        lines = [
            *lines[:_LINES_ON_A_TERMINAL],
            f"  ... and {len(lines) - _LINES_ON_A_TERMINAL:,} more in the full summary",
        ]
    print(*lines, sep="\n", file=console.file)
