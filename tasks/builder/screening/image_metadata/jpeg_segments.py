"""Walks the segments of a JPEG without decoding it."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from tasks.builder.screening.image_metadata.exif import ByteEdit, Data

START = b"\xff\xd8"
_END, _COMMENT, _APPLICATIONS = 0xD9, 0xFE, range(0xE0, 0xF0)
# Coded pixels have a zero after each 0xFF, and restart markers, which have no length.
_MARKER = re.compile(rb"\xff[^\x00\x01\xd0-\xd7\xff]")


class Segment(NamedTuple):
    """One segment of a JPEG. `body` is where its contents are, after its marker and length."""

    marker: int
    body: range

    @property
    def is_metadata(self) -> bool:
        """Whether it is a comment or an application's, and no part of the coded picture."""
        return self.marker == _COMMENT or self.marker in _APPLICATIONS

    def read(self, data: Data) -> bytes:
        """Return its contents."""
        return data[self.body.start : self.body.stop]

    def blanked(self, data: Data) -> ByteEdit:
        """Return the edit that makes it a blank comment of the same length."""
        start, stop = self.body.start, self.body.stop
        return ByteEdit(start - 3, stop, bytes([_COMMENT]) + data[start - 2 : start] + b" " * len(self.body))


def segments(data: Data, start: int = 0) -> Iterator[Segment]:
    """Yield the segments of the picture that starts here.

    The last is its end mark, unless it was cut short.
    """
    place = start + len(START)
    while (found := _MARKER.search(data, place)) and found[0] != START:
        if found[0][1] == _END:
            yield Segment(_END, range(found.end(), found.end()))
            return
        body = found.end() + 2
        place = max(body, found.end() + int.from_bytes(data[found.end() : body]))
        if place <= len(data):
            yield Segment(found[0][1], range(body, place))


def end_of(data: Data, start: int = 0) -> int | None:
    """Return where the picture that starts here ends. None if it was cut short."""
    return next((one.body.stop for one in segments(data, start) if one.marker == _END), None)
