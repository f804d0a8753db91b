"""The files that all the site's pages share: its style, scripts, logo and viewer, and the search page."""

import functools
import hashlib
import io
from dataclasses import dataclass
from importlib import resources
from pathlib import Path

from tasks.builder import names
from tasks.builder.library import Library
from tasks.builder.web.rendering import ASSETS, STYLE, TEMPLATES, Templates, logo_name
from tasks.common.errors import UsageError
from tasks.common.storage.staging import Staging
from tasks.common.text import digest

_STATIC = Path(__file__).with_name("static")
_SETTINGS = {"introduction", "colour", "accent_colour"}


@dataclass(frozen=True, slots=True)
class Theme:
    """A library's templates, and its assets by their paths on the web."""

    templates: Templates
    assets: dict[str, bytes]

    @classmethod
    def of(cls, library: Library) -> "Theme":
        """Read a library's theme. Raises UsageError if a part is missing or a template cannot be parsed."""
        assets = dict(_built_in_assets())
        if library.theme:
            if library.theme.is_empty():
                raise UsageError(f"{library.theme} is missing or empty.", "Check builder.theme.")
            own = (file for file in (library.theme / ASSETS).walk() if not names.is_junk(file.name))
            assets |= {f"{ASSETS}/{file.relative}": file.location.read_bytes() for file in own}
        if library.logo:
            if not library.logo.exists():
                raise UsageError(f"{library.logo} is missing.", "Check builder.logo.")
            assets[logo_name(library.settings)] = library.logo.read_bytes()
        templates = Templates.of(library)
        templates.check()
        return cls(templates, assets)

    @property
    def digest(self) -> str:
        """A digest that changes with anything in it."""
        files = {name: hashlib.sha256(data).hexdigest() for name, data in sorted(self.assets.items())}
        settings = self.templates.settings.model_dump(include=_SETTINGS)
        return digest(files, self.templates.own, settings, _built_in_digest())

    def publish(self, staging: Staging) -> None:
        """Put its files on the web, and remove the assets that it no longer has."""
        there = {f"{ASSETS}/{file.relative}": file for file in (staging.root / ASSETS).walk()}
        for name, data in self.assets.items():
            md5 = hashlib.md5(data, usedforsecurity=False).hexdigest()
            if not (name in there and there[name].has_md5(md5)):
                staging.put(name, io.BytesIO(data))
        for name in there.keys() - self.assets.keys():
            there[name].location.delete()
        # The style goes last, since it is the sign that there is a site.
        for name in ("search.html", STYLE):
            self.templates.publish(staging, name, name)


@functools.cache
def _built_in_assets() -> dict[str, bytes]:
    leaflet = resources.files("xstatic.pkg.leaflet") / "data"
    files = [*_STATIC.iterdir(), leaflet / "leaflet.js", leaflet / "leaflet.css"]
    return {f"{ASSETS}/{file.name}": file.read_bytes() for file in files}


@functools.cache
def _built_in_digest() -> str:
    return digest([file.read_text() for file in sorted(TEMPLATES.iterdir())])
