"""Fills the pages' templates."""

from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from tasks.common.text import plural

if TYPE_CHECKING:
    import jinja2

GENERATOR = "Written by stackroom"
"""What every page and feed says near its start, by which it is told from a file of someone else's."""


def render(template: str, **values: object) -> bytes:
    """Return a page."""
    return _environment().get_template(template).render(values).encode(errors="replace")


@cache
def _environment() -> "jinja2.Environment":
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals |= {"plural": plural, "generator": GENERATOR}
    environment.filters["number"] = "{:,}".format
    return environment
