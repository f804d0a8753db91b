"""Records from files: JSON Lines, plain or gzip, or a JSON document as an API saves it."""

import gzip
import io
import json
import re
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import BinaryIO, cast

from tasks.common.errors import BlockedError, UsageError
from tasks.common.storage import Entry, Location
from tasks.exports.mapper import Harvest, Mapper, Recipe
from tasks.exports.records import PageError, UnreadableError
from tasks.exports.replies import Replies

BYTES_A_PIECE = 32 << 20
LONGEST_LINE = 16 << 20
LARGEST_DOCUMENT = 64 << 20
MOST_UNREADABLE = 100
_MOST_SHARES = 4  # each unpacks the whole file, which takes a quarter as long as mapping it
_USUAL_COMPRESSION = 12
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
class Piece:
    """The lines that start from `start` to `end`. A file that has to be read in order is shared by line."""

    file: Entry
    is_media: bool
    is_packed: bool = False
    encoding: str = "utf-8"
    is_document: bool = False
    is_split_at_lf: bool = True  # otherwise it has to be decoded to find its lines
    start: int = 0
    end: float = float("inf")
    share: int = 0
    shares: int = 1

    def __str__(self) -> str:
        return str(self.file.location)

    @property
    def unpacked_size(self) -> int:
        """The whole file's, roughly."""
        return self.file.size * (_USUAL_COMPRESSION if self.is_packed else 1)


@dataclass
class Reading:
    """`lines` is what this piece adds to the numbers of later pieces' lines."""

    harvest: Harvest = field(default_factory=Harvest)
    lines: int = 0
    unreadable: list[tuple[int, str]] = field(default_factory=list)
    replies: Replies = field(default_factory=Replies)


def examine(location: Location, is_media: bool) -> Piece:
    """The whole file."""
    entry = location.stat()
    if entry is None:
        what = f"{location} is a folder." if location.is_folder() else f"There is no file {location}."
        raise UsageError(what, "Give a JSON Lines file of openDS records.")
    with location.stream() as file:
        start = file.read(4)
    for magic, kind in _OTHER_PACKINGS.items():
        if start.startswith(magic):
            raise UsageError(f"{location} is {kind} file.", "Unpack it. Only gzip is read as it is.")
    piece = Piece(entry, is_media, start.startswith(_GZIP))
    with _opened(piece) as file:
        head = file.read(4096) + file.readline(LONGEST_LINE)
    encoding = json.detect_encoding(head)
    is_document = bool(_DOCUMENT.match(head.decode(encoding, "ignore")))
    is_split_at_lf = encoding.startswith("utf-8") and not _LONE_CR.search(head)
    return replace(piece, encoding=encoding, is_document=is_document, is_split_at_lf=is_split_at_lf)


def cut(whole: Piece, workers: int) -> list[Piece]:
    if whole.is_document:
        return [whole]
    if whole.is_packed or not whole.is_split_at_lf:
        shares = max(1, min(workers, _MOST_SHARES))
        return [replace(whole, share=share, shares=shares) for share in range(shares)]
    starts = range(0, whole.file.size, BYTES_A_PIECE)
    return [replace(whole, start=start, end=start + BYTES_A_PIECE) for start in starts]


def must_be_unchanged(whole: Piece) -> None:
    now = whole.file.location.stat()
    if now is None or now.version != whole.file.version:
        raise BlockedError(f"{whole} changed while it was being read.", "Run again once it is complete.")


def must_be_complete(whole: Piece, readings: Iterable[Reading]) -> None:
    """Refuse a file of a server's replies which say that they are not the whole answer."""
    replies = Replies()
    for reading in readings:
        replies.absorb(reading.replies)
    if reason := replies.why_partial():
        raise BlockedError(
            f"{whole} is only part of a server's answer: {reason}.",
            "Nothing was published. Fetch every page into the one file, or use --elasticsearch.",
        )


def read_piece(recipe: Recipe, scratch: Location, piece: Piece) -> Reading:
    mapper, reading, number = Mapper(recipe, scratch), Reading(), 0
    add = mapper.add_linked if piece.is_media else mapper.add_record
    with _opened(piece) as file:
        for number, line in enumerate(
            _documents(piece, file) if piece.is_document else _lines(piece, file), 1
        ):
            if number % piece.shares != piece.share:
                continue
            try:
                _add_line(add, line, reading.replies)
            except UnreadableError as error:
                reading.unreadable.append((number, str(error)))
                if len(reading.unreadable) == MOST_UNREADABLE:
                    break
    return replace(reading, harvest=mapper.finish(), lines=number if piece.shares == 1 else 0)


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
def _opened(piece: Piece) -> Iterator[BinaryIO]:
    try:
        with piece.file.location.stream(max(piece.start - 1, 0)) as file:
            yield io.BufferedReader(gzip.GzipFile(fileobj=file), 1 << 20) if piece.is_packed else file
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise BlockedError(f"{piece} is cut short or damaged: {error}.", "Make or fetch it again.") from None
    except UnicodeError:
        raise BlockedError(f"{piece} is not {piece.encoding} throughout.", "Save it as UTF-8.") from None


def _lines(piece: Piece, file: BinaryIO) -> Iterator[bytes]:
    """A line that is too long is given in part."""
    text = None if piece.is_split_at_lf else io.TextIOWrapper(file, piece.encoding)
    position, is_whole = max(piece.start - 1, 0), not piece.start
    while position < piece.end:
        line = text.readline(LONGEST_LINE + 1).encode() if text else file.readline(LONGEST_LINE + 1)
        if not line:
            return
        if is_whole:
            yield line
        position, is_whole = position + len(line), line.endswith(b"\n")


def _documents(piece: Piece, file: BinaryIO) -> Iterator[bytes]:
    """The records of an array, or of indented objects that follow one another."""
    data = file.read(LARGEST_DOCUMENT + 1)
    remedy = "Save it as JSON Lines, with each record on a line of its own."
    if len(data) > LARGEST_DOCUMENT:
        raise BlockedError(f"{piece} is a JSON document of over {LARGEST_DOCUMENT >> 20} MiB.", remedy)
    text, position, decoder = data.decode(piece.encoding), 0, json.JSONDecoder()
    while (position := cast(re.Match[str], _SPACE.match(text, position)).end()) < len(text):
        try:
            value, position = decoder.raw_decode(text, position)
            yield from (json.dumps(one).encode() for one in (value if isinstance(value, list) else [value]))
        except (ValueError, RecursionError) as error:
            raise BlockedError(f"{piece} is not JSON: {error}.", "Correct it at that place.") from None
