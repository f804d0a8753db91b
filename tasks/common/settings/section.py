"""What every table of `stackroom.toml` is made from."""

import json
from collections.abc import Callable
from typing import Annotated
from zoneinfo import ZoneInfo, available_timezones

from pydantic import BaseModel, BeforeValidator, ConfigDict
from pydantic_settings import NoDecode

from tasks.common.text import split_list

LONGEST_SECONDS = 366 * 86_400


def listed(split: Callable[[str], list[str]]) -> BeforeValidator:
    """Return a validator for a list that may be given as one text: JSON, or else for `split`."""

    def read(value: object) -> object:
        if not isinstance(value, str):
            return value
        return json.loads(value) if value.lstrip().startswith("[") else split(value)

    return BeforeValidator(read)


def _zone(value: object) -> object:
    if not isinstance(value, str):
        return value
    known = {name.lower(): name for name in available_timezones()}
    if name := known.get("_".join(value.lower().split())):
        return ZoneInfo(name)
    raise ValueError("give a zone by its name, such as Europe/London")


Names = Annotated[list[str], NoDecode, listed(split_list)]
TimeZone = Annotated[ZoneInfo, BeforeValidator(_zone)]


class Section(BaseModel):
    """A table of the settings. It refuses names that it does not know."""

    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)
