"""The header and the end-of-file mark, which are checked without a parser."""

import os
import re
from typing import BinaryIO

_HEADER = re.compile(rb"%PDF-(1\.[0-7]|2\.0)(?!\d)")
_END_MARK = b"%%EOF"
# Readers look this far from each end of a file for the header and the end-of-file mark.
_SEARCHED_BYTES = 1024
_CHUNK_BYTES = 1 << 20
_PADDING = b"\0\t\n\f\r \x1a"
# Linearized and updated files have marks part of the way through, and more of the document follows those.
_MORE_DOCUMENT = re.compile(rb"\d\s+\d+\s+obj|endstream|xref|\A\s*\d+( \d*( (ob?)?)?)?\Z")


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
    return None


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
