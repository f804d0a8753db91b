"""Where an item's views wait, one file each, between the job that makes them and their publication.

It is among the resource folders' working files, so nothing in it is public.
"""

import io
import zipfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import BinaryIO

import msgspec

from tasks.builder.derivatives.viewing.views import MadeView, View
from tasks.builder.identifiers import Key
from tasks.builder.library import Library
from tasks.common.errors import RUN_AGAIN, StackroomError
from tasks.common.storage import Entry, Location

VIEW, OCR, FAILURE = ".zip", ".alto.xml", ".failed"
"""The endings of a view, of OCR that is not served, and of the mark that one of them could not be made."""
PENDING = "pending.json"
"""The jobs that the item's last publication found wanting."""
_FACTS = "view.json"


@dataclass(frozen=True, slots=True)
class WorkArea:
    """The work area of one item."""

    folder: Location

    @classmethod
    def of(cls, library: Library, key: Key) -> "WorkArea":
        """Return an item's work area."""
        return cls(library.views_folder / str(key))

    def listing(self) -> dict[str, Entry]:
        """Return its files by name."""
        return {entry.relative: entry for entry in self.folder.walk()}

    def keep_view(self, name: str, made: MadeView) -> None:
        """Store a view, whole or not at all."""
        packed = io.BytesIO()
        with zipfile.ZipFile(packed, "w") as bundle:
            for path, data in {_FACTS: msgspec.json.encode(made.view), **made.files}.items():
                bundle.writestr(zipfile.ZipInfo(path), data)
        (self.folder / (name + VIEW)).write(packed)

    def keep_ocr(self, name: str, alto: bytes) -> None:
        """Store the ALTO of a page for which none is served."""
        (self.folder / (name + OCR)).write_bytes(alto)

    def note_failure(self, name: str) -> None:
        """Record that a view or OCR cannot be made, so that the item does not wait for it."""
        (self.folder / (name + FAILURE)).write_bytes(b"")

    def remove(self, files: Collection[Entry]) -> None:
        """Delete these listed files, and the folder if nothing is left in it."""
        self.folder.delete_each(sorted(files, key=lambda file: file.name != PENDING))
        self.folder.prune()

    def clear(self) -> None:
        """Delete all that waits here."""
        self.folder.delete_tree()


class WaitingView:
    """A view in a work area, open for reading. A damaged one is deleted, so that it is made again."""

    def __init__(self, file: Location, opened: BinaryIO) -> None:
        self._file = file
        with self._checked():
            self._bundle = zipfile.ZipFile(opened)
            self.view = msgspec.json.decode(self._bundle.read(_FACTS), type=View)

    def read(self, path: str) -> bytes:
        """Return one of its files."""
        with self._checked():
            return self._bundle.read(path)

    @contextmanager
    def _checked(self) -> Iterator[None]:
        try:
            yield
        except (zipfile.BadZipFile, KeyError, msgspec.DecodeError):
            self._file.delete()
            raise StackroomError(f"{self._file} was damaged, and will be made again.", RUN_AGAIN) from None
