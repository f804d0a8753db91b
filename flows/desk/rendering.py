"""From a template to a page, and from records to a download. Whatever users wrote stays text."""

import inspect
from collections.abc import Iterable, Sequence
from datetime import date, datetime
from functools import cache
from itertools import chain, islice
from pathlib import Path
from typing import Any, Literal
from urllib.parse import unquote, urlencode

import jinja2
from fastapi import Request, Response
from fastapi.responses import HTMLResponse, StreamingResponse
from markupsafe import Markup
from rich.filesize import decimal

from flows.desk import words
from flows.desk.desk import Desk
from flows.desk.part import desk_parts
from tasks.common.formats.listings import Record, cell, csv_text, json_array
from tasks.common.text import plural, printable
from tasks.items.shown import item_digest

NAME_COOKIE = "stackroom_name"
_RECORDS_PER_CHUNK = 500

Format = Literal["csv", "json"]


def url(path: str, /, **query: object) -> str:
    """Return a path with a query, less its empty values."""
    given = {name: printable(value) for name, value in query.items() if value not in (None, "")}
    return f"{path}?{urlencode(given, safe='/')}" if given else path


def _as_text(value: object) -> object:
    return value if isinstance(value, Markup) else "" if value is None else printable(value)


@jinja2.pass_context
def _when(context: jinja2.runtime.Context, moment: datetime | str) -> Markup:
    moment = datetime.fromisoformat(moment) if isinstance(moment, str) else moment
    zone = context["desk"].settings.time_zone
    local = moment.astimezone(zone)
    day = "today" if local.date() == datetime.now(zone).date() else f"{local.day} {local:%b %Y}"
    exact = local.isoformat(timespec="seconds")
    return Markup('<time datetime="{0}" title="{0}">{1}, {2}</time>').format(exact, day, f"{local:%H:%M}")


def _day(day: date) -> str:
    return f"{day:%a} {day.day} {day:%b %Y}"


@cache
def _template_folders() -> jinja2.BaseLoader:
    modules = (__file__, *(inspect.getfile(type(part)) for part in desk_parts()))
    return jinja2.FileSystemLoader([Path(module).with_name("templates") for module in modules])


_templates: jinja2.Environment = jinja2.Environment(
    # Found on first use, since the pipelines' parts import this module.
    loader=jinja2.FunctionLoader(lambda name: _template_folders().get_source(_templates, name)),
    autoescape=True,
    finalize=_as_text,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_templates.globals |= {"url": url, "plural": plural, "words": words}
_templates.filters |= {"when": _when, "day": _day, "size": decimal, "cell": cell, "number": "{:,}".format}
_templates.filters["item_digest"] = item_digest


def page(request: Request, template: str, status: int = 200, **values: Any) -> HTMLResponse:
    """Render a template with these values and those that every page has."""
    desk: Desk = request.app.state.desk
    query = {name: value for name, value in request.query_params.items() if name != "job"}
    shared = {
        "desk": desk,
        "menu": [
            ("/", "Today"),
            *((part.path, part.title) for part in desk_parts() if part.path),
            ("/components", "Components"),
            ("/items", "Items"),
        ],
        "here": url(request.url.path, **query) if request.method == "GET" else "/",
        "token": request.state.token,
        "user": request.state.user,
        "has_session": request.state.has_session,
        "may_act": request.state.may_act,
        "usual_name": unquote(request.cookies.get(NAME_COOKIE, "")),
        "job": desk.jobs.get(request.query_params.get("job", "")),
    }
    return HTMLResponse(_templates.get_template(template).render(shared | values), status)


def download(name: str, form: Format, columns: Sequence[str], records: Iterable[Record]) -> Response:
    """Send records as a JSON or CSV file. CSV has the BOM that Excel needs."""
    lines = json_array(records) if form == "json" else chain("\ufeff", csv_text(columns, records))
    chunks = iter(lambda: "".join(islice(lines, _RECORDS_PER_CHUNK)), "")
    # The first is made now, so that an early error is still a page.
    body = chain([next(chunks)], chunks)
    if form == "json":
        return StreamingResponse(body, media_type="application/json")
    return StreamingResponse(
        body, 200, {"Content-Disposition": f'attachment; filename="{name}.csv"'}, "text/csv"
    )
