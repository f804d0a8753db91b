"""`STACKROOM_` variables, as shells, env files and Kubernetes secrets hand them over."""

import difflib
import functools
import logging
import re
from collections.abc import Iterator, Mapping

from pydantic import BaseModel

_PREFIX = "stackroom_"
_QUOTED = re.compile("\"([^\"]*)\"|'([^']*)'")
# Kubernetes sets these for each Service whose name starts with stackroom.
_OF_A_SERVICE = re.compile("_(port|service)(_|$)")
_LIKENESS = 0.9


def as_meant(value: str) -> str:
    """Return a variable's value without stray quotes or line ends.

    `docker --env-file` keeps quotes, a file from Windows leaves a CR, and a secret may end in LF.
    """
    value = value.rstrip("\r\n")
    return value[1:-1] if _QUOTED.fullmatch(value) else value


def ours(variables: Mapping[str, str | None], model: type[BaseModel]) -> dict[str, str | None]:
    """Return the STACKROOM_ variables.

    Names are in lower case. One that sets nothing, but is nearly a setting's, draws a warning.
    """
    found: dict[str, str | None] = {}
    for name, value in variables.items():
        if name.startswith(_PREFIX) and value:
            _warn_if_misspelt(name.removeprefix(_PREFIX), model)
            # A password may have quotes of its own.
            if meant := value.rstrip("\r\n") if "password" in name else as_meant(value):
                found[name] = meant
    return found


@functools.cache
def _warn_if_misspelt(name: str, model: type[BaseModel]) -> None:
    if name.partition("__")[0] in model.model_fields or _OF_A_SERVICE.search(f"_{name}"):
        return
    for meant in difflib.get_close_matches(name, list(_names(model)), 1, _LIKENESS):
        typed, setting = (_PREFIX + name).upper(), (_PREFIX + meant).upper()
        logging.getLogger("stackroom").warning(
            "The variable %s sets nothing. Did you mean %s?", typed, setting
        )


def _names(model: type[BaseModel]) -> Iterator[str]:
    for name, field in model.model_fields.items():
        if isinstance(field.default, BaseModel):
            yield from (f"{name}__{inner}" for inner in _names(type(field.default)))
        else:
            yield name
