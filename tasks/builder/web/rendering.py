"""Fills the HTML templates, with every value escaped, and publishes files on the web."""

import functools
import tempfile
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any, BinaryIO
from urllib.parse import quote

import jinja2

from tasks.builder import names
from tasks.builder.library import Library
from tasks.builder.mets.document import is_url
from tasks.builder.settings import BuilderSettings
from tasks.builder.web.colours import palette
from tasks.builder.xml_files import xml_safe
from tasks.common.errors import UsageError
from tasks.common.storage.staging import Staging
from tasks.common.text import decode, plural

STYLE, ASSETS = "style.css", "assets"
TEMPLATES = Path(__file__).with_name("templates")
_OWN = "builder.theme/"

Sources = tuple[tuple[str, str], ...]


def is_web_address(text: str) -> bool:
    """Return whether a text is an HTTP or HTTPS address."""
    return text.lower().startswith(("http://", "https://"))


def file_url(name: str, folder: str) -> str:
    """Return the URL of a file in a folder, or nothing for an address that is not safe to link to."""
    if is_url(name):
        return name if is_web_address(name) else ""
    return name and f"{folder}/{quote(name)}"


@jinja2.pass_context
def _picture_url(context: jinja2.runtime.Context, name: str, folder: str) -> str:
    """Return the URL of a picture, or nothing if a browser would have to ask another host for it."""
    return "" if is_url(name) and not name.startswith(context["site"].base_url) else file_url(name, folder)


@functools.lru_cache(maxsize=4)
def _environment(sources: Sources) -> jinja2.Environment:
    built_in, own = jinja2.FileSystemLoader(TEMPLATES), dict(sources)
    overriding = jinja2.FunctionLoader(lambda name: (own[name], _OWN + name, None) if name in own else None)
    environment = jinja2.Environment(
        loader=jinja2.ChoiceLoader([overriding, built_in, jinja2.PrefixLoader({"stackroom": built_in})]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.globals["palette"] = palette
    environment.filters |= {
        "file_url": file_url,
        "picture_url": _picture_url,
        "plural": plural,
        "clock": lambda seconds: f"{datetime.fromtimestamp(seconds):%H:%M:%S}",
    }
    return environment


@dataclass(frozen=True, slots=True)
class Templates:
    """The built-in templates, under a library's `own`, which are given by name and source."""

    settings: BuilderSettings
    own: Sources = ()

    @classmethod
    def of(cls, library: Library) -> "Templates":
        """Return a library's templates, as its theme's folder has them now."""
        files = library.theme.walk(lambda name: name.endswith((".html", ".css"))) if library.theme else []
        at_the_top = (file for file in files if "/" not in file.relative and not names.is_junk(file.name))
        own = ((file.name, decode(file.location.read_bytes(), file.location)) for file in at_the_top)
        return cls(library.settings, tuple(sorted(own)))

    def check(self) -> None:
        """Raise UsageError if one of the library's own cannot be parsed."""
        with _blaming_the_theme():
            for name, _ in self.own:
                _environment(self.own).get_template(name)

    def render(self, target: str, template: str, **values: Any) -> bytes:
        """Return the page for `target` on the web."""
        return b"".join(self.stream(target, template, **values))

    def stream(self, target: str, template: str, **values: Any) -> Iterator[bytes]:
        """Yield the page for `target` on the web. `values` may be iterators of any length."""
        common = {
            "site": self.settings,
            "root": "../" * target.count("/"),
            "path": target,
            "logo": logo_name(self.settings),
        }
        with _blaming_the_theme():
            stream = _environment(self.own).get_template(template).stream(common | values)
            stream.enable_buffering(2000)
            yield from (xml_safe(chunk).encode() for chunk in stream)

    def publish(self, staging: Staging, target: str, template: str, **values: Any) -> None:
        """Fill a template and publish it."""
        with publishing(staging, target) as file:
            file.writelines(self.stream(target, template, **values))


def logo_name(settings: BuilderSettings) -> str:
    """Return the path of the logo on the web, or nothing if there is none."""
    return f"{ASSETS}/logo{names.extension(settings.logo)}" if settings.logo else ""


@contextmanager
def _blaming_the_theme() -> Iterator[None]:
    """Turn an error in a library's own template into one that names its file and line."""
    try:
        yield
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        last = next((one for one in reversed(frames) if one.filename.endswith((".html", ".css"))), None)
        if not (last and last.filename.startswith(_OWN)):
            raise
        raise UsageError(
            f"The template {last.filename.removeprefix(_OWN)} fails in line {last.lineno}: {error}.",
            "Mend it in the folder of builder.theme, or take it out to use the built-in one.",
        ) from None


def render(template: str, settings: BuilderSettings, **values: Any) -> bytes:
    """Return a filled built-in template that no theme changes."""
    return Templates(settings).render("", template, **values)


@contextmanager
def publishing(staging: Staging, target: str) -> Iterator[BinaryIO]:
    """Yield a temporary file, and publish it as `target` once it has been written."""
    with tempfile.TemporaryFile() as file:
        yield file
        file.seek(0)
        staging.put(target, file)
