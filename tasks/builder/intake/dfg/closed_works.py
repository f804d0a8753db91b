"""The anchors that limit access, which a library remembers for the volumes that come without them."""

from collections.abc import Collection, Iterable

import msgspec

from tasks.builder.intake.dfg.records import FORMAT, Anchor
from tasks.builder.library import Library, read_stored
from tasks.common.storage import Location
from tasks.common.storage.base import RECORDS


class _Stored(msgspec.Struct):
    format: int
    anchors: list[Anchor] = []


def _file(library: Library) -> Location:
    return library.resources / f"{RECORDS}/anchors.json"


def read_closing_anchors(library: Library) -> list[Anchor] | None:
    """Return the anchors on record. None if there is no record, or it is damaged."""
    stored = read_stored(_file(library), _Stored, FORMAT)
    return stored.anchors if stored else None


def write_closing_anchors(library: Library, anchors: list[Anchor]) -> None:
    """Store the anchors. The caller holds the lock on the resources folder."""
    _file(library).write_bytes(msgspec.json.encode(_Stored(FORMAT, anchors)))


def with_newer(known: Iterable[Anchor], delivered: Collection[Anchor]) -> list[Anchor]:
    """Return the anchors that limit access, once those that were delivered have replaced their works'."""
    replaced = {name for anchor in delivered for name in anchor.work}
    kept = [anchor for anchor in known if replaced.isdisjoint(anchor.work)]
    for anchor in delivered:
        if anchor.limits and anchor not in kept:
            kept.append(anchor)
    return kept


def anchors_over(names: Collection[str], anchors: Iterable[Anchor]) -> list[Anchor]:
    """Return those of the anchors that a volume with these names comes under."""
    return [anchor for anchor in anchors if not set(names).isdisjoint(anchor.names)]
