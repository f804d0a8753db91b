"""What an item keeps of the export that made it, so that the work is known when it comes again."""

import msgspec

from tasks.builder.library import read_stored
from tasks.common.storage import Location

FORMAT = 1


class Anchor(msgspec.Struct, frozen=True):
    """The METS of a whole work: the names of the `work` and its `volumes`, and its `limits` on access."""

    work: list[str]
    volumes: list[str]
    limits: list[tuple[str, str]]

    @property
    def names(self) -> list[str]:
        """A volume that has one of these comes under it."""
        return [*self.work, *self.volumes]


class WorkRecord(msgspec.Struct, frozen=True, kw_only=True):
    """Which work an export is of."""

    format: int = FORMAT
    identifiers: dict[str, list[str]]
    """By scheme: urn, doi, handle, purl, objid, or `record:` and the source of a recordIdentifier."""
    title: str
    owner: str
    series: str
    """The identifier, or else the title, of the work that it is a volume or an issue of."""
    place: str
    """Its number or day in that series."""
    scans: list[str] = []
    """The MD5s of a few of its pages."""
    names: list[str] = []
    """Those by which an anchor may know it: its own, and those of the works that it is part of."""
    closed_by: list[Anchor] = []
    """The anchors that limited it when it came, from which the library's list of them can be made again."""

    def to_json(self) -> bytes:
        """Return it as it is stored."""
        return msgspec.json.format(msgspec.json.encode(self), indent=1) + b"\n"


def read_work(file: Location) -> WorkRecord | None:
    """Read a work's record. None if there is none, or it is damaged."""
    return read_stored(file, WorkRecord, FORMAT)
