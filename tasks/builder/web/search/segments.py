"""A segment: the whole index of some items, in a folder that is named after its content and never changes.

Each file is a JSON object in gzip, with one of these members. A small segment has them all in `all.json.gz`.

    head      each item's count of texts and what it is filtered by, and where each block begins
    words-N   a block of words, and pairs-N one of pairs, as `postings` gives them
    texts-N   a block of entries, each with some of its texts, for snippets and for making the next segment
    items     each item's stamp and digest, by its id, which no browser needs
"""

import hashlib
import itertools
import zlib
from collections.abc import Iterable, Iterator, Sequence
from typing import Annotated, Any

import msgspec
from isal import igzip, isal_zlib

from tasks.builder.web.search.entries import SearchEntry, Text
from tasks.builder.web.search.postings import Postings
from tasks.common.errors import StackroomError
from tasks.common.processes.batches import in_threads
from tasks.common.storage import LocalLocation, Location, Write
from tasks.common.storage.staging import Staging
from tasks.common.text import digest

FOLDER = "search"
SMALL_BYTES = 64_000
_TEXT_BLOCK_BYTES = 24_000
_ALL, _ENDING, _THREADS = "all", ".json.gz", 16


class DamagedSegmentError(StackroomError):
    """A segment's file is missing, or is not what was written."""

    def __init__(self, folder: Location) -> None:
        super().__init__(f"{folder} is damaged.", "`stackroom builder start-of-day` makes it again.")


class Segment(msgspec.Struct, frozen=True):
    """A segment as the index lists it. `first` and `last` are the range of its items' ids."""

    name: Annotated[str, msgspec.Meta(pattern=r"\A[0-9a-f]+\Z")]
    size: int
    is_one_file: bool
    text_blocks: int
    first: str
    last: str
    types: list[str]
    codes: list[str]

    def name_for(self, md5s: dict[str, str]) -> str:
        """Return the name that it has if its files have these MD5s. Its other fields count too."""
        return digest(msgspec.structs.astuple(self)[1:], md5s)[:20]


def write_segment(staging: Staging, entries: Iterable[SearchEntry]) -> Segment:
    """Make a segment of these entries, and put it on the web, where nothing leads to it yet."""
    ordered = sorted(entries, key=lambda entry: entry.id)
    size, text_blocks = sum(entry.size for entry in ordered), list(_text_blocks(ordered))
    parts, is_small = _parts(ordered, text_blocks), size <= SMALL_BYTES
    objects = [(_ALL, dict(parts))] if is_small else ((name, {name: part}) for name, part in parts)
    files = {name + _ENDING: _compressed(content) for name, content in objects}
    types = sorted({entry.type for entry in ordered})
    codes = sorted({code for entry in ordered for code in entry.codes})
    unnamed = Segment("", size, is_small, len(text_blocks), ordered[0].id, ordered[-1].id, types, codes)
    name = unnamed.name_for({file: _md5(data) for file, data in files.items()})
    _put(staging, f"{FOLDER}/{name}", files)
    return msgspec.structs.replace(unnamed, name=name)


def _parts(entries: list[SearchEntry], text_blocks: list[list[SearchEntry]]) -> Iterator[tuple[str, object]]:
    postings, first_words, pair_blocks = Postings(entries), list[str](), 0
    for words in postings.word_blocks():
        yield f"words-{len(first_words)}", words
        first_words.append(words[0][0])
    for pairs in postings.pair_blocks():
        yield f"pairs-{pair_blocks}", pairs
        pair_blocks += 1
    for number, texts in enumerate(text_blocks):
        yield f"texts-{number}", texts
    yield "items", {entry.id: (entry.stamp, entry.digest) for entry in entries}
    kinds: dict[tuple[str, ...], int] = {}
    head = {
        "counts": [len(entry.texts) for entry in entries],
        "years": [entry.year for entry in entries],
        "kind": [kinds.setdefault((entry.type, *entry.codes), len(kinds)) for entry in entries],
        "kinds": list(kinds),
        "firstWords": first_words,
        "pairBlocks": pair_blocks,
        "textCounts": [sum(len(entry.texts) for entry in block) for block in text_blocks],
    }
    yield "head", head


def _text_blocks(entries: Sequence[SearchEntry]) -> Iterator[list[SearchEntry]]:
    block, size = list[SearchEntry](), 0
    for entry in entries:
        texts: list[Text] = []
        for text in entry.texts:
            if size and size + text.size > _TEXT_BLOCK_BYTES:
                yield block
                block, size, texts = [], 0, []
            if not texts:
                block.append(msgspec.structs.replace(entry, texts=texts))
            texts.append(text)
            size += text.size
    yield block


def _compressed(content: object) -> bytes:
    return igzip.compress(msgspec.json.encode(content), isal_zlib.ISAL_BEST_COMPRESSION, mtime=0)


def _md5(data: bytes) -> str:
    return hashlib.md5(data, usedforsecurity=False).hexdigest()


def _put(staging: Staging, target: str, files: dict[str, bytes]) -> None:
    folder = staging.root / target
    if staging.can_publish_directly:
        in_threads(lambda name: (folder / name).write_bytes(files[name]), list(files), _THREADS)
        return
    staged = staging.new_folder()
    for name, data in files.items():
        (staged / name).write_bytes(data, Write.STAGE)
    folder.delete_tree()  # A killed run may have got this far.
    staging.publish(staged, target, names=files, commit_files=[])


class SegmentReader:
    """Reads a segment on the web. Each method raises DamagedSegmentError if it cannot."""

    def __init__(self, web: Location, segment: Segment) -> None:
        self.segment, self._folder = segment, web / f"{FOLDER}/{segment.name}"
        self._threads = 1 if isinstance(web, LocalLocation) else _THREADS
        self._only_file: bytes | None = None

    def _part(self, name: str, kind: Any) -> Any:
        try:
            if self.segment.is_one_file:
                data = self._only_file = self._only_file or (self._folder / (_ALL + _ENDING)).read_bytes()
            else:
                data = (self._folder / (name + _ENDING)).read_bytes()
            members = msgspec.json.decode(zlib.decompress(data, wbits=31), type=dict[str, msgspec.Raw])
            return msgspec.json.decode(members[name], type=kind)
        except (FileNotFoundError, NotADirectoryError, zlib.error, msgspec.DecodeError, KeyError) as error:
            raise DamagedSegmentError(self._folder) from error

    def items(self) -> dict[str, tuple[str, str]]:
        """Return each item's stamp and digest, by its id."""
        items: dict[str, tuple[str, str]] = self._part("items", dict[str, tuple[str, str]])
        return items

    def entries(self) -> list[SearchEntry]:
        """Return the entries that it was made of."""
        names = [f"texts-{number}" for number in range(self.segment.text_blocks)]
        blocks = in_threads(lambda name: self._part(name, list[SearchEntry]), names, self._threads)
        entries = []
        for _, group in itertools.groupby(itertools.chain.from_iterable(blocks), lambda entry: entry.id):
            pieces = list(group)
            entries.append(msgspec.structs.replace(pieces[0], texts=[t for one in pieces for t in one.texts]))
        if {entry.id: (entry.stamp, entry.digest) for entry in entries} != self.items():
            raise DamagedSegmentError(self._folder)
        return entries

    def check(self) -> None:
        """Compare its files with its name. On S3 the listing's tags usually tell."""
        files = self._folder.walk()
        if self.segment.name_for({file.relative: file.tag.strip('"') for file in files}) != self.segment.name:
            md5s = in_threads(lambda file: (file.relative, file.location.md5()), files, self._threads)
            if self.segment.name_for(dict(md5s)) != self.segment.name:
                raise DamagedSegmentError(self._folder)
