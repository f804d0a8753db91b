"""The parameters that every flow takes."""

import inspect
from collections.abc import Callable, Mapping
from datetime import date
from typing import Annotated, Any, get_type_hints

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from tasks.common.dates import parse_date
from tasks.common.errors import UsageError
from tasks.common.settings import MOST_THREADS, MOST_WORKERS, explain

Day = Annotated[date, BeforeValidator(lambda value: parse_date(value) if isinstance(value, str) else value)]
Shown = Annotated[
    list[str] | None,
    Field(description="The digests of what the person saw. Whatever has changed since is refused."),
]


def _lay_out_the_form(schema: dict[str, Any]) -> None:
    """Prefect draws its form from a request's schema. Put first what must be filled in, and tuning last."""
    fields = schema["properties"]
    # Without a name, the history would credit the account that the worker runs as.
    if "by" in fields and "by" not in schema.setdefault("required", []):
        schema["required"].append("by")
    required = schema.get("required", [])
    in_order = sorted(fields, key=lambda name: (name not in required, name in Request.model_fields))
    for position, name in enumerate(in_order):
        fields[name]["position"] = position  # PostgreSQL does not keep the order of keys
        # For a default of null the form shows the word "None", and no box to type in.
        kinds = {one.get("type") for one in fields[name].get("anyOf", ())}
        if fields[name].get("default", "") is None and kinds.isdisjoint({"boolean", "array"}):
            del fields[name]["default"]


class Request(BaseModel):
    """The parameters of a flow. What is left empty comes from the settings. Secrets are never parameters."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, use_attribute_docstrings=True, json_schema_extra=_lay_out_the_form
    )

    scheduler: str | None = None
    """The address of a Dask scheduler, such as tcp://host:8786."""
    workers: int | None = Field(default=None, ge=0, le=MOST_WORKERS)
    """How many local Dask workers to start. 0 works in process."""
    threads: int | None = Field(default=None, ge=1, le=MOST_THREADS)
    """How many file operations run at once, over all workers."""
    verbose: bool = False
    """Log each file."""
    timings: bool = False
    """Log how long each step took."""


class WritingRequest(Request):
    """The request of a flow that changes something, and so has a dry run."""

    dry_run: bool = False
    """Say what would be done, and change nothing."""


def request_for(flow: Callable[..., object], fields: Mapping[str, Any]) -> Request:
    """Return the request that a flow takes, from flags or a form. None stands for what was left out."""
    model: type[Request] = get_type_hints(inspect.unwrap(flow))["request"]
    try:
        return model(**{name: value for name, value in fields.items() if value is not None})
    except ValidationError as error:
        raise UsageError(
            f"A value is wrong. {explain(error)}", "Correct it; --help describes each."
        ) from None
