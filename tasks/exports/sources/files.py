"""Records from files: JSON Lines, plain or gzip, or a JSON document as an API saves it."""

import gzip
import io
import json
import re
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import BinaryIO, cast

from tasks.common.errors import BlockedError, Fault, UsageError
from tasks.common.storage import Entry, LocalLocation, Location, Write
from tasks.common.storage.base import CHUNK_BYTES
from tasks.common.storage.transfer import copy
from tasks.common.summary import Summary
from tasks.exports.mapping.decoding import PageError, UnreadableError
from tasks.exports.mapping.mapper import MapOutput, Mapper
from tasks.exports.sources.replies import Replies
from tasks.exports.sources.source import Partition, Source, SourceSize
from tasks.exports.spec import ExportSpec

BYTES_PER_PARTITION = 32 << 20
LONGEST_LINE = 16 << 20
LARGEST_DOCUMENT = 64 << 20
MOST_UNREADABLE = 100
_MOST_SHARES = 4  # each unpacks the whole file, which takes a quarter as long as mapping it
_USUAL_COMPRESSION = 12
_FIRST_BYTES = 16 << 10
_GZIP = b"\x1f\x8b"
_OTHER_PACKINGS = {
    b"PK\x03\x04": "a zip",
    b"BZh": "a bzip2",
    b"\xfd7zX": "an xz",
    b"\x28\xb5\x2f\xfd": "a zstd",
}
_DOCUMENT = re.compile(r"\s*(\[|\{[ \t]*[\r\n])")
_LONE_CR = re.compile(rb"\r[^\r\n]")
_SPACE = re.compile(r"\s*")
_BOM = "\ufeff".encode()


@dataclass(frozen=True)
class FilePartition(Partition):
    """The lines of a file that start between two offsets, or else one line in every so many `shares`.

    The file `is_linked` if its records are of the other kind than is exported. Its `local_copy`, if it has
    one, is read in its place. The last three fields are what reading found: `lines` is what it adds to the
    line numbers of later partitions.
    """

    file: Entry
    is_linked: bool
    is_packed: bool = False
    encoding: str = "utf-8"
    is_document: bool = False
    is_split_at_lf: bool = True  # otherwise it has to be decoded to find its lines
    local_copy: Location | None = None
    start: int = 0
    end: float = float("inf")
    share: int = 0
    shares: int = 1
    lines: int = 0
    unreadable: Sequence[tuple[int, str]] = ()
    replies: Replies = field(default_factory=Replies)

    def __str__(self) -> str:
        return str(self.file.location)

    @property
    def unpacked_size(self) -> int:
        """Roughly how many bytes of JSON the whole file has."""
        return self.file.size * (_USUAL_COMPRESSION if self.is_packed else 1)


@dataclass(frozen=True)
class FileSource(Source[FilePartition]):
    """A file of the records that are exported, and perhaps one of the records that they link to."""

    files: tuple[FilePartition, ...]

    @classmethod
    def open(cls, records: Location, linked: Location | None = None) -> "FileSource":
        """Look at the start of each file. Raises UsageError for one that cannot be read."""
        first = _examine(records, is_linked=False)
        return cls((first, _examine(linked, is_linked=True)) if linked else (first,))

    @property
    def size(self) -> SourceSize:
        return SourceSize(bytes=sum(file.unpacked_size for file in self.files))

    def describe(self) -> str:
        return f"{' and '.join(map(str, self.files))} can be read"

    def for_local_workers(self, workers: int, folder: Location) -> "FileSource":
        return FileSource(tuple(_fetched_if_shared(file, workers, folder) for file in self.files))

    def split(self, workers: int) -> list[FilePartition]:
        return [partition for file in self.files for partition in _split(file, workers)]

    def read(
        self, spec: ExportSpec, scratch: Location, partition: FilePartition
    ) -> tuple[FilePartition, MapOutput]:
        mapper, replies, unreadable, number = Mapper(spec, scratch), Replies(), [], 0
        add = mapper.add_linked if partition.is_linked else mapper.add_record
        with _opened(partition) as file:
            lines = _documents(partition, file) if partition.is_document else _lines(partition, file)
            for number, line in enumerate(lines, 1):
                if number % partition.shares != partition.share:
                    continue
                try:
                    _add_line(add, line, replies)
                except UnreadableError as error:
                    unreadable.append((number, str(error)))
                    if len(unreadable) == MOST_UNREADABLE:
                        break
        done = replace(
            partition,
            is_done=True,
            ends_the_reading=len(unreadable) == MOST_UNREADABLE,
            lines=number if partition.shares == 1 else 0,
            unreadable=unreadable,
            replies=replies,
        )
        return done, mapper.finish()

    def verify(self, partitions: Sequence[FilePartition], summary: Summary) -> None:
        for file in self.files:
            _check_unchanged(file)
        if any(partition.unreadable for partition in partitions):
            _report_unreadable(partitions, summary)
            return
        for file in self.files:
            _check_replies(file, [one for one in partitions if one.is_linked == file.is_linked])


def _examine(location: Location, is_linked: bool) -> FilePartition:
    """Return the whole file as one partition, with its packing and encoding."""
    entry = location.stat()
    if entry is None:
        what = f"{location} is a folder." if location.is_folder() else f"There is no file {location}."
        raise UsageError(what, "Give a JSON Lines file of openDS records.")
    with location.stream(expected=min(entry.size, _FIRST_BYTES)) as stored:
        start = cast(io.BufferedReader, stored).peek(4)
        for magic, kind in _OTHER_PACKINGS.items():
            if start.startswith(magic):
                raise UsageError(f"{location} is {kind} file.", "Unpack it. Only gzip is read as it is.")
        partition = FilePartition(entry, is_linked, start.startswith(_GZIP))
        with _unpacked(partition, stored, _FIRST_BYTES) as file:
            head = file.read(4096) + file.readline(LONGEST_LINE)
    encoding = json.detect_encoding(head)
    is_document = bool(_DOCUMENT.match(head.decode(encoding, "ignore")))
    is_split_at_lf = encoding.startswith("utf-8") and not _LONE_CR.search(head)
    return replace(partition, encoding=encoding, is_document=is_document, is_split_at_lf=is_split_at_lf)


def _split(whole: FilePartition, workers: int) -> list[FilePartition]:
    if whole.is_document:
        return [whole]
    if whole.is_packed or not whole.is_split_at_lf:
        shares = min(workers, _MOST_SHARES)
        return [replace(whole, share=share, shares=shares) for share in range(shares)]
    starts = range(0, whole.file.size, BYTES_PER_PARTITION)
    return [replace(whole, start=start, end=start + BYTES_PER_PARTITION) for start in starts]


def _fetched_if_shared(whole: FilePartition, workers: int, folder: Location) -> FilePartition:
    """Download a file once if several workers would each read all of it."""
    is_shared = any(partition.shares > 1 for partition in _split(whole, workers))
    if not is_shared or isinstance(whole.file.location, LocalLocation):
        return whole
    copy(whole.file.location, local := folder / ("linked" if whole.is_linked else "records"), Write.REPLACE)
    return replace(whole, local_copy=local)


def _check_unchanged(whole: FilePartition) -> None:
    now = whole.file.location.stat()
    if now is None or now.version != whole.file.version:
        raise BlockedError(f"{whole} changed while it was being read.", "Run again once it is complete.")


def _report_unreadable(partitions: Sequence[FilePartition], summary: Summary) -> None:
    found, before = [], 0
    # One that was retried comes last.
    for partition in sorted(partitions, key=lambda one: (one.is_linked, one.start)):
        before, unit = before if partition.start else 0, "record" if partition.is_document else "line"
        found += [(str(partition), unit, before + number, why) for number, why in partition.unreadable]
        before += partition.lines
    remedy = "Correct or remove it: each line must be one openDS record. Nothing was published."
    for file, unit, number, why in sorted(found)[:MOST_UNREADABLE]:
        summary.fail(f"{file}, {unit} {number}", Fault(f"It {why}.", remedy, worth_retrying=False))
    if len(found) >= MOST_UNREADABLE:
        summary.notes.append(f"Only the first {MOST_UNREADABLE} unreadable lines are named.")


def _check_replies(whole: FilePartition, partitions: Sequence[FilePartition]) -> None:
    """Refuse a file of a server's replies which say that they are not the whole answer."""
    replies = Replies()
    for partition in partitions:
        replies.absorb(partition.replies)
    if reason := replies.why_partial():
        raise BlockedError(
            f"{whole} is only part of a server's answer: {reason}.",
            "Nothing was published. Fetch every page into the one file, or use --elasticsearch.",
        )


def _add_line(add: Callable[[bytes], object], line: bytes, replies: Replies) -> None:
    if len(line) > LONGEST_LINE:
        raise UnreadableError(f"is over {LONGEST_LINE >> 20} MiB")
    if (line := line.removeprefix(_BOM)) and not line.isspace():
        try:
            add(line)
        except PageError as page:
            records = [json.dumps(record).encode() for record in page.records]
            replies.add(page.reply, records)
            for record in records:
                add(record)


@contextmanager
def _opened(partition: FilePartition) -> Iterator[BinaryIO]:
    start = max(partition.start - 1, 0)
    expected = int(partition.end) - start if partition.end < partition.file.size else None
    place = partition.local_copy or partition.file.location
    with place.stream(start, expected) as stored, _unpacked(partition, stored, CHUNK_BYTES) as file:
        yield file


@contextmanager
def _unpacked(partition: FilePartition, stored: BinaryIO, buffer_size: int) -> Iterator[BinaryIO]:
    try:
        yield io.BufferedReader(gzip.GzipFile(fileobj=stored), buffer_size) if partition.is_packed else stored
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise BlockedError(
            f"{partition} is cut short or damaged: {error}.", "Make or fetch it again."
        ) from None
    except UnicodeError:
        raise BlockedError(
            f"{partition} is not {partition.encoding} throughout.", "Save it as UTF-8."
        ) from None


def _lines(partition: FilePartition, file: BinaryIO) -> Iterator[bytes]:
    """Yield a partition's lines. One that is too long is given in part."""
    text = None if partition.is_split_at_lf else io.TextIOWrapper(file, partition.encoding)
    position, is_whole = max(partition.start - 1, 0), not partition.start
    while position < partition.end:
        line = text.readline(LONGEST_LINE + 1).encode() if text else file.readline(LONGEST_LINE + 1)
        if not line:
            return
        if is_whole:
            yield line
        position, is_whole = position + len(line), line.endswith(b"\n")


def _documents(partition: FilePartition, file: BinaryIO) -> Iterator[bytes]:
    """Yield the records of an array, or of indented objects that follow one another."""
    data = file.read(LARGEST_DOCUMENT + 1)
    remedy = "Save it as JSON Lines, with each record on a line of its own."
    if len(data) > LARGEST_DOCUMENT:
        raise BlockedError(f"{partition} is a JSON document of over {LARGEST_DOCUMENT >> 20} MiB.", remedy)
    text, position, decoder = data.decode(partition.encoding), 0, json.JSONDecoder()
    while (position := cast(re.Match[str], _SPACE.match(text, position)).end()) < len(text):
        try:
            value, position = decoder.raw_decode(text, position)
            yield from (json.dumps(one).encode() for one in (value if isinstance(value, list) else [value]))
        except (ValueError, RecursionError) as error:
            raise BlockedError(f"{partition} is not JSON: {error}.", "Correct it at that place.") from None
