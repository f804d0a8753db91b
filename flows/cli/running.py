"""From a command's flags to a flow, and from its summary to the terminal and an exit status."""

import os
from collections.abc import Callable
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import click

from flows.cli import terminal
from flows.runtime import presence
from tasks.common.errors import UsageError
from tasks.common.settings import load_settings
from tasks.common.summary import IncompleteRunError, Summary


def use_prefect() -> None:
    """Call before Prefect is imported: it reads its environment once."""
    profiles = Path("~/.prefect/profiles.toml").expanduser()
    if "PREFECT_HOME" not in os.environ and profiles.is_file():
        os.environ.setdefault("PREFECT_PROFILES_PATH", str(profiles))
    home = load_settings().home_folder
    try:
        home.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        message = f"The home folder {home} cannot be made: {error.strerror}."
        raise UsageError(message, "Set STACKROOM_HOME to a folder that this user can write to.") from None
    os.environ.setdefault("PREFECT_HOME", str(home / "prefect"))
    # Prefect would print a traceback for every run that ends with failed work.
    os.environ.setdefault("PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL", "CRITICAL")


def use_prefect_if_set() -> None:
    use_prefect()
    if click.get_current_context().obj:
        presence.leave_out_if_unset()


def finish(work: Callable[[], Summary], as_json: bool) -> int:
    return show(summarise(work, as_json), as_json)


def summarise(work: Callable[[], Summary], as_json: bool, chatty: bool = False) -> Summary:
    with terminal.attached(as_json, chatty):
        try:
            return work()
        except IncompleteRunError as error:
            return error.summary


def show(summary: Summary, as_json: bool) -> int:
    terminal.show_summary(summary, as_json)
    return summary.exit_status


def flow_summary(flow_name: str, as_json: bool, **fields: Any) -> Summary:
    use_prefect_if_set()
    from flows.runtime.recording import launch
    from flows.runtime.request import request_for

    flow = resolve_name(f"flows.{flow_name}")
    request = request_for(flow.fn, fields)
    return summarise(lambda: launch(flow, request), as_json, request.verbose or request.timings)
