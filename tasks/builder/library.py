"""Where a library's folders are."""

import json
import re
import uuid
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import TypeVar

import msgspec

from tasks.builder.identifiers import Key
from tasks.builder.settings import BuilderSettings, InboundRules
from tasks.common.errors import BlockedError, UsageError
from tasks.common.storage import Location, Write
from tasks.common.storage.base import RECORDS
from tasks.common.text import to_json

Stored = TypeVar("Stored")

FORMAT = 1
"""That of the library's marker, journals, intents and receipts. A file that gives none has format 1."""


def refuse_newer(file: Location, its_format: int, known: int = FORMAT) -> None:
    """Raise BlockedError for a stored file in a later format than this release can read."""
    if its_format > known:
        raise BlockedError(f"{file} was written by a newer stackroom.", "Upgrade stackroom.")


class _Header(msgspec.Struct):
    format: int


def read_stored(file: Location, kind: type[Stored], known: int) -> Stored | None:
    """Read a JSON file of ours, up to the `known` format. None if there is none, or it is damaged."""
    try:
        data = file.read_bytes()
        refuse_newer(file, msgspec.json.decode(data, type=_Header).format, known)
        return msgspec.json.decode(data, type=kind)
    except (FileNotFoundError, NotADirectoryError, msgspec.DecodeError):
        return None


@dataclass(frozen=True, slots=True)
class InboundFolder:
    """A folder that packages are delivered to, with its processing and failures folders and its rules."""

    name: str
    inbound: Location
    processing: Location
    failures: Location
    rules: InboundRules


@dataclass(frozen=True, slots=True)
class Library:
    """The folders and settings of one library."""

    settings: BuilderSettings
    folders: tuple[InboundFolder, ...]
    resources: Location
    deleted: Location
    web: Location
    archive: Location | None
    fda: Location | None
    schemas: Location | None
    theme: Location | None = None
    logo: Location | None = None

    @property
    def roots(self) -> list[tuple[str, Location]]:
        """Each folder with its role. Inbound folders may share one for failures."""
        own = [(role, getattr(self, role)) for role in ("resources", "deleted", "web", "archive", "fda")]
        own += [(role, getattr(one, role)) for one in self.folders for role in ("inbound", "processing")]
        own += [("failures", place) for place in dict.fromkeys(one.failures for one in self.folders)]
        return [(role, place) for role, place in own if place is not None]

    @property
    def work_folder(self) -> Location:
        """Finished pages wait here until their item is published, so that a rerun finds them."""
        return self.resources / f"{RECORDS}/work"

    @property
    def views_folder(self) -> Location:
        """Tiles wait here until their item is put on the web."""
        return self.work_folder / "views"

    def folder_of(self, key: Key) -> Location:
        """Return an item's resource folder."""
        return self.resources / key.folder

    @property
    def marker(self) -> Location:
        """The file that says which catalogue these folders belong to."""
        return self.resources / f"{RECORDS}/library.json"

    def identity(self) -> tuple[str, str] | None:
        """Return the id that ties this library to its catalogue wherever it is mounted, and a name for it."""
        try:
            found = json.loads(self.marker.read_bytes())
            refuse_newer(self.marker, found["format"])
            return found["id"], found["name"]
        except (FileNotFoundError, NotADirectoryError):
            return None
        except (ValueError, TypeError, KeyError):
            raise BlockedError(
                f"{self.marker} is damaged.", "Delete it; the next run writes it again."
            ) from None

    def give_identity(self, identifier: str = "", name: str = "") -> tuple[str, str]:
        """Write the library's marker, unless another run came first, and return its id and name."""
        plain = re.sub(r"[^\w.-]+", "-", self.resources.parent.name, flags=re.ASCII)[:40] or "library"
        made = {"format": FORMAT, "id": identifier or uuid.uuid4().hex, "name": name or plain}
        with suppress(FileExistsError):
            self.marker.write_bytes(to_json(made), Write.CREATE)
            self.marker.sync()
        return self.identity() or (str(made["id"]), str(made["name"]))


def find_library(settings: BuilderSettings, root: str | None, locate: Callable[[str], Location]) -> Library:
    """Return the library of the settings, or that at `root`.

    A `root` that is given for one command stands for a whole set-up, and outranks every set folder.
    """
    if root:
        places = dict.fromkeys(("archive", "resources", "deleted", "fda", "web"))
        if settings.library is None or locate(settings.library) != locate(root):
            settings = settings.model_copy(update={"library": root, "folders": [], **places})
    base = locate(settings.library) if settings.library else None

    def place(name: str) -> Location | None:
        text = getattr(settings, name)
        return locate(text) if text else base / name if base and text is None else None

    resources, deleted, web = place("resources"), place("deleted"), place("web")
    if not (resources and deleted and web):
        raise UsageError(
            "No library is set.",
            "Give --library, or set builder.library, or builder.resources, builder.deleted and builder.web.",
        )
    folders = tuple(
        InboundFolder(one.name, locate(one.inbound), locate(one.processing), locate(one.failures), one)
        for one in settings.folders
    )
    if base and not folders:
        roots = base / "inbound", base / "processing", base / "failures"
        folders = (InboundFolder("inbound", *roots, InboundRules()),)
    others = (locate(text) if text else None for text in (settings.schemas, settings.theme, settings.logo))
    return Library(settings, folders, resources, deleted, web, place("archive"), place("fda"), *others)
