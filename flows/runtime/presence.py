"""Whether this process needs Prefect. Importing it would be half of a small run that nothing records."""

import os
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, ParamSpec, TypeVar, cast

if TYPE_CHECKING:
    from prefect import Flow

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

# Besides its variables and profiles, Prefect takes settings from these files in the current folder.
_MENTIONS = {"prefect.toml": b"", ".env": b"prefect_", "pyproject.toml": rb"tool\W+prefect"}
_is_left_out = False


def leave_out_if_unset() -> None:
    """Only for a process that ends after one command, since the flows that it imports cannot be recorded."""
    global _is_left_out
    _is_left_out = _is_left_out or ("prefect" not in sys.modules and not _may_have_an_api())


def is_left_out() -> bool:
    return _is_left_out


def _may_have_an_api() -> bool:
    if any(name.upper().startswith(("PREFECT_API", "PREFECT_PROFILE")) for name in os.environ):
        return True
    profiles = os.path.join(os.environ.get("PREFECT_HOME") or "~/.prefect", "profiles.toml")
    for name, mention in {profiles: b"", **_MENTIONS}.items():
        with suppress(OSError):
            if re.search(mention, Path(os.path.expanduser(name)).read_bytes(), re.IGNORECASE):
                return True
    return False


def flow(*, name: str) -> Callable[[Callable[Arguments, Result]], "Flow[Arguments, Result]"]:
    """Prefect's own decorator, unless Prefect is left out. Then only `.fn` is ever called."""
    if _is_left_out:
        return lambda function: cast(Any, SimpleNamespace(fn=function))
    import prefect

    return prefect.flow(name=name)
