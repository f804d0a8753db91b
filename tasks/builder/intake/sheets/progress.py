"""How far polls have come with the sheets that are still in an inbound folder."""

from collections.abc import Collection

import msgspec

from tasks.builder.library import InboundFolder, refuse_newer
from tasks.common.storage.base import RECORDS

FORMAT = 1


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


class _Stored(msgspec.Struct):
    format: int
    sheets: dict[str, Progress] = {}


class ProgressFile:
    """The progress of an inbound folder's sheets, by their folders."""

    def __init__(self, folder: InboundFolder) -> None:
        self._file = folder.processing / f"{RECORDS}/sheets.json"
        try:
            stored = msgspec.json.decode(self._file.read_bytes(), type=_Stored)
        except (FileNotFoundError, msgspec.DecodeError):
            stored = _Stored(FORMAT)
        refuse_newer(self._file, stored.format, FORMAT)
        self._sheets = stored.sheets

    def get(self, batch: str) -> Progress:
        """Return the progress of the sheet in this folder."""
        return self._sheets.get(ascii(batch), Progress())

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
