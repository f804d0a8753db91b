"""What every table of `stackroom.toml` is made from."""

import json
from collections.abc import Callable
from contextlib import suppress
from typing import Annotated
from zoneinfo import ZoneInfo, available_timezones

from pydantic import BaseModel, BeforeValidator, ConfigDict
from pydantic_settings import NoDecode

from tasks.common.text import split_list

LONGEST_SECONDS = 366 * 86_400


def listed(split: Callable[[str], list[str]]) -> BeforeValidator:
    """For a list that may be given as one text, which is either JSON or for `split`."""

    def read(value: object) -> object:
        if not isinstance(value, str):
            return value
        if value.lstrip().startswith("["):
            with suppress(ValueError):
                return json.loads(value)
        return split(value)

    return BeforeValidator(read)


def _zone(value: object) -> object:
    if not isinstance(value, str):
        return value
    with suppress(ValueError, LookupError, OSError):
        return ZoneInfo(value)
    known = {name.lower(): name for name in available_timezones()}
    if name := known.get("_".join(value.lower().split())):
        return ZoneInfo(name)
    raise ValueError("give a zone by its name, such as Europe/London")


Names = Annotated[list[str], NoDecode, listed(split_list)]
TimeZone = Annotated[ZoneInfo, BeforeValidator(_zone)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)
