"""From a command's flags to a flow, and from its summary to the terminal and an exit status."""

import os
from collections.abc import Callable
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import click

from flows.cli import terminal
from flows.pipelines import load_settings
from flows.runtime.orchestration import engine, leave_out_prefect
from flows.runtime.request import request_for
from tasks.common.errors import ExitStatus, UsageError
from tasks.common.summary import Summary, summary_of

# Besides its variables and profiles, Prefect takes settings from these files in the current folder.
_PREFECT_FILES = ("prefect.toml", ".env", "pyproject.toml")


def configure_prefect() -> None:
    """Give Prefect its home folder. Call this before Prefect is imported: it reads its environment once."""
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


def choose_engine() -> None:
    """Leave Prefect out if this process runs one command, and nothing is there that could name an API."""
    configure_prefect()
    files = (*_PREFECT_FILES, os.path.expanduser(os.path.join(os.environ["PREFECT_HOME"], "profiles.toml")))
    variables = (name for name in os.environ if name.upper().startswith(("PREFECT_API", "PREFECT_PROFILE")))
    is_the_program = click.get_current_context().obj
    if is_the_program and not any(variables) and not any(map(os.path.exists, files)):
        leave_out_prefect()


def finish(work: Callable[[], Summary | None], as_json: bool) -> int:
    """Do work with the terminal attached, show its summary if it has one, and return the exit status."""
    with terminal.attached(as_json, chatty=False):
        summary = summary_of(work)
    return show(summary, as_json) if summary else ExitStatus.DONE


def show(summary: Summary, as_json: bool) -> int:
    """Print a summary, and return its exit status."""
    terminal.show_summary(summary, as_json)
    return summary.exit_status


def flow_summary(flow_name: str, as_json: bool, **fields: Any) -> Summary:
    """Run the flow named as `module:name`, with a request of these fields, and return its summary."""
    choose_engine()
    flow = resolve_name(flow_name)
    request = request_for(flow, fields)
    with terminal.attached(as_json, request.verbose or request.timings):
        return summary_of(lambda: engine().run_flow(flow, request))
