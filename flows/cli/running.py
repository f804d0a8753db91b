"""From a command's flags to a flow, and from its summary to the terminal and an exit status."""

import os
import tomllib
from collections.abc import Callable
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import click
from dotenv import dotenv_values

from flows.cli import terminal
from flows.pipelines import load_settings
from flows.runtime.orchestration import engine, leave_out_prefect
from flows.runtime.request import request_for
from tasks.common.errors import ExitStatus, UsageError
from tasks.common.summary import Summary, summary_of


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
    """Leave Prefect out if this process runs one command, and Prefect has no settings to name an API."""
    configure_prefect()
    is_the_program = click.get_current_context().obj
    if is_the_program and not _prefect_has_settings():
        leave_out_prefect()


def _prefect_has_settings() -> bool:
    """Whether any of Prefect's sources of settings is there. Only Prefect itself reads what they say."""
    profiles, project = Path(os.environ["PREFECT_HOME"], "profiles.toml"), Path("pyproject.toml")
    try:
        variables = [*os.environ, *dotenv_values(".env")]
        tools = tomllib.loads(project.read_text()).get("tool", {}) if project.is_file() else {}
    except (OSError, ValueError):
        return True
    return (
        any(name.upper().startswith(("PREFECT_API", "PREFECT_PROFILE")) for name in variables)
        or os.path.exists(os.path.expanduser(profiles))
        or os.path.exists("prefect.toml")
        or "prefect" in tools
    )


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
