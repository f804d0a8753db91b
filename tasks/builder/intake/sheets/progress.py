"""How far polls have come with the sheets that are still in an inbound folder."""

import os
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

import msgspec

from tasks.builder.library import InboundFolder, read_stored
from tasks.common.findings import Finding
from tasks.common.storage import Location
from tasks.common.storage.base import RECORDS
from tasks.common.text import printable

FORMAT = 1
_MOST_KEPT = 25


class LeftBehind(msgspec.Struct, frozen=True):
    """Why a sheet stays in its inbound folder: the first of its `total` findings."""

    sheet: bytes
    """Its path from that folder, which need not be UTF-8."""
    findings: list[Finding]
    total: int

    @classmethod
    def of(cls, sheet: str, found: Sequence[Finding]) -> "LeftBehind":
        """Return what is kept of a sheet's findings."""
        kept = [
            replace(one, subject=printable(one.subject), message=printable(one.message))
            for one in found[:_MOST_KEPT]
        ]
        return cls(os.fsencode(sheet), kept, len(found))


class Progress(msgspec.Struct, frozen=True):
    """What was done with one sheet.

    The rows that are `done` are not applied again, or a sheet that waits for one bad row would undo the
    corrections of later ones. `taken` are the cells whose files have gone, and `passed_over` the files that
    no row named. `told` is the digest of the findings that staff were sent.
    """

    version: str = ""
    done: frozenset[str] = frozenset()
    taken: frozenset[str] = frozenset()
    passed_over: frozenset[str] = frozenset()
    origins: frozenset[str] = frozenset()
    """Those of the items of the rows that are done."""
    doubted: frozenset[str] = frozenset()
    """The rows that may or may not be about an earlier item."""
    told: str = ""
    left: LeftBehind | None = None
    closed_early: str = ""
    """The version whose limits on access were applied before its batch had settled."""


class _Stored(msgspec.Struct):
    format: int
    sheets: dict[str, Progress] = {}


class ProgressFile:
    """The progress of an inbound folder's sheets, by their folders."""

    def __init__(self, folder: InboundFolder) -> None:
        self._inbound = folder.inbound
        self._file = folder.processing / f"{RECORDS}/sheets.json"
        self._sheets = (read_stored(self._file, _Stored, FORMAT) or _Stored(FORMAT)).sheets

    def get(self, batch: str) -> Progress:
        """Return the progress of the sheet in this folder."""
        return self._sheets.get(ascii(batch), Progress())

    def left_behind(self) -> Iterator[tuple[Location, LeftBehind]]:
        """Yield each sheet that the last poll left for a person, and that is still there."""
        for left in filter(None, (one.left for one in self._sheets.values())):
            if (sheet := self._inbound / os.fsdecode(left.sheet)).exists():
                yield sheet, left

    def put(self, batch: str, progress: Progress) -> None:
        """Store the progress of the sheet in this folder."""
        self._store(self._sheets | {ascii(batch): progress})

    def drop(self, batch: str) -> None:
        """Forget a sheet that has left."""
        self._store({name: one for name, one in self._sheets.items() if name != ascii(batch)})

    def keep_only(self, batches: Collection[str]) -> None:
        """Forget the sheets of all other folders."""
        kept = set(map(ascii, batches))
        self._store({name: one for name, one in self._sheets.items() if name in kept})

    def _store(self, sheets: dict[str, Progress]) -> None:
        if sheets != self._sheets:
            self._file.write_bytes(msgspec.json.encode(_Stored(FORMAT, sheets)))
            self._sheets = sheets
