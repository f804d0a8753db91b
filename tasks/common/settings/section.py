"""What every table of `stackroom.toml` is made from."""

from typing import Annotated

from pydantic import BaseModel, BeforeValidator, ConfigDict
from pydantic_settings import NoDecode

from tasks.common.text import split_list

LONGEST_SECONDS = 366 * 86_400

Names = Annotated[
    list[str], NoDecode, BeforeValidator(lambda value: split_list(value) if isinstance(value, str) else value)
]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)
