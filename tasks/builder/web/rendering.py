"""Fills the HTML templates, with every value escaped, and publishes files on the web."""

import functools
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Any, BinaryIO
from urllib.parse import quote

import jinja2

from tasks.builder.mets.document import is_url
from tasks.builder.settings import BuilderSettings
from tasks.builder.xml_files import xml_safe
from tasks.common.storage.staging import Staging
from tasks.common.text import plural

STYLE = "style.css"
TEMPLATES = Path(__file__).with_name("templates")


def is_web_address(text: str) -> bool:
    """Return whether a text is an HTTP or HTTPS address."""
    return text.lower().startswith(("http://", "https://"))


def file_url(name: str, folder: str) -> str:
    """Return the URL of a file in a folder, or nothing for an address that is not safe to link to."""
    if is_url(name):
        return name if is_web_address(name) else ""
    return name and f"{folder}/{quote(name)}"


@functools.cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(TEMPLATES),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {
        "file_url": file_url,
        "plural": plural,
        "clock": lambda seconds: f"{datetime.fromtimestamp(seconds):%H:%M:%S}",
    }
    return environment


def render(template: str, settings: BuilderSettings, **values: Any) -> bytes:
    """Return a filled template."""
    return xml_safe(_environment().get_template(template).render(site=settings, **values)).encode()


def render_in_chunks(target: str, template: str, settings: BuilderSettings, **values: Any) -> Iterator[bytes]:
    """Yield the page for `target` on the web. It is streamed, so `values` may be iterators of any length."""
    stream = (
        _environment().get_template(template).stream(site=settings, root="../" * target.count("/"), **values)
    )
    stream.enable_buffering(2000)
    return (xml_safe(chunk).encode() for chunk in stream)


def publish(staging: Staging, target: str, template: str, settings: BuilderSettings, **values: Any) -> None:
    """Fill a template and publish it."""
    with publishing(staging, target) as file:
        file.writelines(render_in_chunks(target, template, settings, **values))


@contextmanager
def publishing(staging: Staging, target: str) -> Iterator[BinaryIO]:
    """Yield a temporary file, and publish it as `target` once it has been written."""
    with tempfile.TemporaryFile() as file:
        yield file
        file.seek(0)
        staging.put(target, file)
