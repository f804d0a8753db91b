"""Edits the tags of a TIFF structure in place. That is a TIFF file, or any image's EXIF block."""

import math
import mmap
import struct
from collections.abc import Container, Iterator
from typing import NamedTuple

from tasks.common.processes.sandbox import OverLimitError, UnparsableError

HEADERS = (b"II*\0", b"MM\0*")
BIG_HEADERS = (b"II+\0", b"MM\0+")

_GPS, _EXIF, _SUBDIRECTORIES, _COMPRESSION = 34853, 34665, 330, 259
_OFFSETS_AND_LENGTHS = ((273, 279), (324, 325))
_JPEG = (6, 7)
_SUBFILE_TYPE, _WIDTH, _HEIGHT, _THUMBNAIL = 254, 256, 257, (513, 514)
# XMP, IPTC, the user's comment and Windows' own tags are text too, though their type is not ASCII.
_ASCII, _OTHER_TEXTS = 2, {700, 33723, 37510, *range(40091, 40096)}
# Latitude and longitude of the camera and of its subject, and the name of the area.
_POSITION = {2, 4, 20, 22, 28}
_LAST_GPS_TAG = 31
_SIZE_OF_TYPE = dict(enumerate((1, 1, 2, 4, 8, 1, 1, 2, 4, 8, 4, 8, 4), 1)) | {16: 8, 17: 8, 18: 8}
_INTEGER_OF_TYPE = {3: "H", 4: "I", 9: "I", 13: "I", 16: "Q", 18: "Q"}
_MOST_ENTRIES, _MOST_DIRECTORIES = 1000, 100_000

Data = bytes | mmap.mmap


class ByteEdit(NamedTuple):
    """The bytes to put in place of those from `start` up to `stop`."""

    start: int
    stop: int
    replacement: bytes


class _Entry(NamedTuple):
    tag: int
    type: int
    start: int
    value: range


class _Directory(NamedTuple):
    start: int
    stop: int
    entries: list[_Entry]
    following: int


class Structure:
    """The directories that hang from the TIFF header at `base`. Offsets to nowhere are passed over."""

    def __init__(self, data: Data, base: int) -> None:
        self._data, self._base = data, base
        self._order = "<" if data[base : base + 1] == b"I" else ">"
        is_big = data[base : base + 4] in BIG_HEADERS
        self._count = struct.Struct(self._order + ("Q" if is_big else "H"))
        self._offset = struct.Struct(self._order + ("Q" if is_big else "I"))
        self._entry = struct.Struct(self._order + ("HHQQ" if is_big else "HHII"))
        self._directories = list(self._walk())

    def pixels(self) -> list[range]:
        """Return where the strips and tiles are, in order.

        Those in JPEG are left out, since they may have EXIF.
        """
        plain = (one for one in self._directories if not set(_JPEG) & {*self._integers(one, _COMPRESSION)})
        strips = (strip for one in plain for strip in self._spans(one, *_OFFSETS_AND_LENGTHS))
        return sorted(strips, key=lambda strip: strip.start)

    def texts(self) -> Iterator[bytes]:
        """Yield the values of the tags that hold words."""
        for directory in self._directories:
            for entry in directory.entries:
                if entry.type == _ASCII or entry.tag in _OTHER_TEXTS:
                    yield self._data[entry.value.start : entry.value.stop].replace(b"\0", b"")

    def without_previews(self) -> Iterator[ByteEdit]:
        """Yield edits that zero each thumbnail or reduced copy, and unlink it. No other byte moves."""
        found = {one.start - self._base: (one, self._preview(one)) for one in self._directories[1:]}
        gone = {offset: directory for offset, (directory, spans) in found.items() if spans}
        for offset in gone:
            yield from (ByteEdit(span.start, span.stop, bytes(len(span))) for span in found[offset][1])
        for directory in self._directories:
            following, passed = directory.following, set[int]()
            while following in gone and following not in passed:
                passed.add(following)
                following = gone[following].following
            below = self._integers(directory, _SUBDIRECTORIES)
            tag = _SUBDIRECTORIES if below and gone.keys() >= set(below) else None
            if (passed or tag) and directory.stop <= len(self._data):
                yield self._unlinked(directory._replace(following=0 if following in gone else following), tag)

    def without_images(self, numbers: Container[int]) -> Iterator[ByteEdit]:
        """Yield edits that zero these images of a TIFF file, counted from 0, and unlink them."""
        by_offset = {one.start - self._base: one for one in self._directories}
        link = self._base + self._offset.size
        offset, number = self._read(self._offset, link), 0
        while directory := by_offset.pop(offset, None):
            if number in numbers:
                spans = self._spans(directory, *_OFFSETS_AND_LENGTHS)
                yield from (ByteEdit(one.start, one.stop, bytes(len(one))) for one in spans)
            else:
                yield ByteEdit(link, link + self._offset.size, self._offset.pack(offset))
                link = directory.stop - self._offset.size
            offset, number = directory.following, number + 1
        yield ByteEdit(link, link + self._offset.size, self._offset.pack(0))

    def _preview(self, directory: _Directory) -> list[range]:
        """Where a directory's pixels are, if they are a preview. Stale offsets must not harm the picture."""
        strips = self._spans(directory, *_OFFSETS_AND_LENGTHS)
        if not self._base and self._spans(self._directories[0], *_OFFSETS_AND_LENGTHS):
            # In a TIFF file, the other directories are pages unless they say that they are reduced.
            is_reduced = [
                any(kind & 1 for kind in self._integers(one, _SUBFILE_TYPE))
                for one in (self._directories[0], directory)
            ]
            if is_reduced != [False, True]:
                return []
            spans = strips or self._spans(directory, _THUMBNAIL)
        else:
            sides = self._integers(directory, _WIDTH) + self._integers(directory, _HEIGHT)
            is_whole = sum(map(len, strips)) in (math.prod(sides), 3 * math.prod(sides))
            coded = strips + self._spans(directory, _THUMBNAIL)
            spans = strips if is_whole else [one for one in coded if self._is_jpeg(one)]
        return [one for one in spans if one.stop <= len(self._data)]

    def _is_jpeg(self, span: range) -> bool:
        found = self._data[span.start : span.stop]
        return found.startswith(b"\xff\xd8") and b"\xff\xd9" in found

    def _spans(self, directory: _Directory, *tags: tuple[int, int]) -> list[range]:
        return [
            range(self._base + offset, self._base + offset + length)
            for offsets, lengths in tags
            for offset, length in zip(
                self._integers(directory, offsets), self._integers(directory, lengths), strict=False
            )
        ]

    def erasures(self) -> Iterator[ByteEdit]:
        """Yield edits that zero each GPS directory with a position, and unlink it. No other byte moves."""
        for parent in self._directories:
            found = [gps for offset in self._integers(parent, _GPS) if (gps := self._with_position(offset))]
            if found:
                yield self._unlinked(parent, _GPS)
            for gps in found:
                spans = [range(gps.start, gps.stop), *(entry.value for entry in gps.entries)]
                if any(
                    one.start < span.stop and span.start < one.stop for one in self.pixels() for span in spans
                ):
                    raise UnparsableError("its GPS tags overlap its pixels")
                yield from (ByteEdit(span.start, span.stop, bytes(len(span))) for span in spans)

    def corrections(self, tag: int, allowed: range, default: int) -> Iterator[ByteEdit]:
        """Yield edits that give a tag its default wherever its value is not allowed."""
        for directory in self._directories:
            if any(value not in allowed for value in self._integers(directory, tag)):
                for entry in directory.entries:
                    if entry.tag == tag and (code := _INTEGER_OF_TYPE.get(entry.type)):
                        value = struct.pack(self._order + code, default)
                        yield ByteEdit(entry.value.start, entry.value.start + len(value), value)

    def _with_position(self, offset: int) -> _Directory | None:
        # An editor that copies tags blindly leaves an offset to whatever is now there.
        gps = self._directory(offset)
        tags = [entry.tag for entry in gps.entries] if gps else []
        is_gps = 2 * sum(tag <= _LAST_GPS_TAG for tag in tags) > len(tags)
        return gps if is_gps and _POSITION.intersection(tags) else None

    def _unlinked(self, parent: _Directory, tag: int | None) -> ByteEdit:
        first, last = parent.start + self._count.size, parent.stop - self._offset.size
        dropped = {entry.start for entry in parent.entries if entry.tag == tag}
        size = self._entry.size
        kept = [
            self._data[start : start + size] for start in range(first, last, size) if start not in dropped
        ]
        directory = self._count.pack(len(kept)) + b"".join(kept) + self._offset.pack(parent.following)
        return ByteEdit(parent.start, parent.stop, directory.ljust(parent.stop - parent.start, b"\0"))

    def _walk(self) -> Iterator[_Directory]:
        waiting, seen = [self._read(self._offset, self._base + self._offset.size)], set[int]()
        while waiting:
            offset = waiting.pop()
            if offset not in seen and (found := self._directory(offset)):
                seen.add(offset)
                if len(seen) > _MOST_DIRECTORIES:
                    raise OverLimitError(f"it has more than {_MOST_DIRECTORIES:,} directories of tags")
                yield found
                waiting += [
                    found.following,
                    *self._integers(found, _EXIF),
                    *self._integers(found, _SUBDIRECTORIES),
                ]

    def _directory(self, offset: int) -> _Directory | None:
        start = self._base + offset
        count, first = self._read(self._count, start), start + self._count.size
        last = first + count * self._entry.size
        if not offset or not 0 < count <= _MOST_ENTRIES or last > len(self._data):
            return None
        entries = []
        for place in range(first, last, self._entry.size):
            tag, kind, values, value_offset = self._entry.unpack_from(self._data, place)
            length, inline = values * _SIZE_OF_TYPE.get(kind, 0), place + self._entry.size - self._offset.size
            at = inline if length <= self._offset.size else self._base + value_offset
            if length and at + length <= len(self._data):
                entries.append(_Entry(tag, kind, place, range(at, at + length)))
        return _Directory(start, last + self._offset.size, entries, self._read(self._offset, last))

    def _read(self, number: struct.Struct, place: int) -> int:
        return int(number.unpack_from(self._data, place)[0]) if place + number.size <= len(self._data) else 0

    def _integers(self, directory: _Directory, tag: int) -> list[int]:
        return [
            number
            for entry in directory.entries
            if entry.tag == tag and entry.type in _INTEGER_OF_TYPE
            for (number,) in struct.iter_unpack(
                self._order + _INTEGER_OF_TYPE[entry.type], self._data[entry.value.start : entry.value.stop]
            )
        ]
