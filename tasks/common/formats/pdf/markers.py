"""The header and the end-of-file mark, which are checked without a parser."""

import os
import re
from typing import BinaryIO

_HEADER = re.compile(rb"%PDF-(1\.[0-7]|2\.0)(?!\d)")
_HEADER_START, _END_MARK = b"%PDF-", b"%%EOF"
# Readers look this far from each end of a file for the header and the end-of-file mark.
_SEARCHED_BYTES = 1024
_CHUNK_BYTES = 1 << 20
_PADDING = b"\0\t\n\f\r \x1a"
# Linearized and updated files have marks part of the way through, and more of the document follows those.
_MORE_DOCUMENT = re.compile(rb"\d\s+\d+\s+obj|endstream|xref|\A\s*\d+( \d*( (ob?)?)?)?\Z")
_LAST_OFFSET = re.compile(rb"startxref\s+(\d{1,20})(?!.*startxref)", re.DOTALL)


def problem_with_markers(file: BinaryIO) -> str | None:
    """Return what is wrong with the way that the file starts or ends, if anything."""
    size = os.fstat(file.fileno()).st_size
    if size == 0:
        return "the file is empty"
    if not _HEADER.search(os.pread(file.fileno(), _SEARCHED_BYTES + len("%PDF-1.7"), 0)):
        return "it does not start with a PDF header of version 1.0 to 1.7 or 2.0"
    end = _end_of_document(file, size)
    if end is None:
        return "it does not end with an end-of-file mark, so it was probably cut short"
    if size - end + len(_END_MARK) > _SEARCHED_BYTES:
        what = "padding" if _is_padding(file, end, size) else "other data"
        return f"it has {size - end:,} bytes of {what} after its end-of-file mark, where readers allow 1 KB"
    if _has_a_second_document(file, end):
        return "it is two or more PDFs joined end to end, of which a reader shows only one"
    return None


def _has_a_second_document(file: BinaryIO, end: int) -> bool:
    """Return whether a document starts after the end of the one that readers will open.

    The last document's offsets count from its own header. Where the first is laid out alike, they lead
    to the first's cross-references and the file parses; any other such file is refused for its structure.
    So the search starts at that offset, which is near the end unless the file is linearized.
    """
    descriptor, tail = file.fileno(), max(0, end - _SEARCHED_BYTES)
    if not (offset := _LAST_OFFSET.search(os.pread(descriptor, end - tail, tail))):
        return False
    for start in range(int(offset[1]), end, _CHUNK_BYTES):
        # Chunks overlap, since a header may lie across two.
        chunk = os.pread(descriptor, _CHUNK_BYTES + _SEARCHED_BYTES, start)
        position = -1
        while (position := chunk.find(_HEADER_START, position + 1)) >= 0:
            _, mark, between = chunk[max(0, position - _SEARCHED_BYTES) : position].rpartition(_END_MARK)
            # An attached PDF has its header inside an object.
            if mark and not _MORE_DOCUMENT.search(between):
                return True
    return False


def is_cut_short(file: BinaryIO) -> bool:
    """Return whether the document lacks its last end-of-file mark. Anything may follow that mark."""
    return _end_of_document(file, os.fstat(file.fileno()).st_size) is None


def _end_of_document(file: BinaryIO, size: int) -> int | None:
    """Return the offset just after the mark that ends the document."""
    stop, length = size, _SEARCHED_BYTES
    while stop > 0:
        start = max(0, stop - length)
        # Chunks overlap, since a mark may lie across two.
        found = os.pread(file.fileno(), stop - start + len(_END_MARK), start).rfind(_END_MARK)
        if found >= 0:
            end = start + found + len(_END_MARK)
            following = os.pread(file.fileno(), _SEARCHED_BYTES, end).rstrip(b"\0")
            return None if _MORE_DOCUMENT.search(following) else end
        stop, length = start, _CHUNK_BYTES
    return None


def _is_padding(file: BinaryIO, start: int, stop: int) -> bool:
    chunks = (os.pread(file.fileno(), _CHUNK_BYTES, offset) for offset in range(start, stop, _CHUNK_BYTES))
    return not any(chunk.strip(_PADDING) for chunk in chunks)
