"""Where a library's folders are."""

import itertools
import json
import re
import uuid
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from tasks.builder.identifiers import Key
from tasks.common.errors import BlockedError, UsageError
from tasks.common.settings.builder import BuilderSettings, InboundRules
from tasks.common.storage import Location, Write
from tasks.common.storage.base import RECORDS
from tasks.common.text import to_json

FORMAT = 1


@dataclass(frozen=True, slots=True)
class InboundFolder:
    name: str
    inbound: Location
    processing: Location
    failures: Location
    rules: InboundRules


@dataclass(frozen=True, slots=True)
class Library:
    settings: BuilderSettings
    folders: tuple[InboundFolder, ...]
    resources: Location
    deleted: Location
    web: Location
    archive: Location | None
    fda: Location | None
    schemas: Location | None

    @property
    def roots(self) -> list[Location]:
        own = [self.resources, self.deleted, self.web, self.archive, self.fda]
        inbound = [root for one in self.folders for root in (one.inbound, one.processing, one.failures)]
        return [root for root in (*own, *inbound) if root is not None]

    @property
    def workbench(self) -> Location:
        """Finished pages wait here until their item is published, so that a rerun finds them."""
        return self.resources / f"{RECORDS}/work"

    def folder_of(self, key: Key) -> Location:
        return self.resources / key.folder

    @property
    def marker(self) -> Location:
        return self.resources / f"{RECORDS}/library.json"

    def must_exist(self) -> None:
        if not self.marker.exists():
            raise UsageError(
                f"{self.resources} is not the resources folder of a library.",
                "Check --library, or run `stackroom builder poll` to begin one.",
            )

    def identity(self) -> tuple[str, str]:
        """The id that ties this library to its catalogue wherever it is mounted, and a name for it."""
        if not self.marker.exists():
            name = re.sub(r"[^\w.-]+", "-", self.resources.parent.name, flags=re.ASCII)[:40] or "library"
            with suppress(FileExistsError):
                made = {"format": FORMAT, "id": uuid.uuid4().hex, "name": name}
                self.marker.write_bytes(to_json(made), Write.CREATE)
                self.marker.sync()
        found = json.loads(self.marker.read_bytes())
        if found["format"] > FORMAT:
            raise BlockedError(f"{self.marker} was written by a newer stackroom.", "Upgrade stackroom.")
        return found["id"], found["name"]


def find_library(settings: BuilderSettings, root: str | None, locate: Callable[[str], Location]) -> Library:
    """A `root` that is given for one command stands for a whole set-up, and outranks every set folder."""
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
    schemas = locate(settings.schemas) if settings.schemas else None
    library = Library(settings, folders, resources, deleted, web, place("archive"), place("fda"), schemas)
    _refuse_overlaps(library)
    return library


def _refuse_overlaps(library: Library) -> None:
    """Nothing may lie in the folder that is served, or in one that is emptied."""
    shareable = {folder.failures for folder in library.folders}
    for one, other in itertools.permutations(library.roots, 2):
        same = one.canonical() == other.canonical() and not (one in shareable and one == other)
        # SobekCM keeps its holding folder on the image server.
        inside = one.path_within(other) and (one, other) != (library.deleted, library.resources)
        if same or inside:
            raise UsageError(
                f"The builder's folder {one} is also, or lies inside, its folder {other}.",
                "Give each a folder of its own.",
            )
