"""Writes a product's file on local disk."""

import gzip
import zipfile
from collections import deque
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import groupby
from operator import itemgetter
from pathlib import Path

from isal import isal_zlib

from tasks.exports import findings
from tasks.exports.assembly.product_tables import ProductAssembly
from tasks.exports.metadata import descriptors
from tasks.exports.metadata.product_metadata import ProductMetadata

_COMPRESSION = 1  # the default of 6 takes three times as long
_GROWTH_BY_SUFFIXES = 2
_CHUNKS_AHEAD = 24

_Chunk = tuple[tuple[str, bool], bytes | memoryview]
"""A member's name and whether it needs ZIP64, and some of its content."""


def write_product(
    assembly: ProductAssembly, metadata: ProductMetadata, path: Path, show: Callable[[int], None]
) -> None:
    """Write a product's file. `show` is told how many tables are done."""
    assembly.join_media()
    with closing(_ahead(_chunks(assembly, metadata, show))) as chunks:
        if assembly.product.is_darwin_core:
            _write_zip(chunks, path)
        else:
            with path.open("wb") as file, gzip.GzipFile("", "wb", _COMPRESSION, file, mtime=0) as packed:
                packed.writelines(data for _, data in chunks)


def _chunks(
    assembly: ProductAssembly, metadata: ProductMetadata, show: Callable[[int], None]
) -> Iterator[_Chunk]:
    for table in assembly.tables:
        show(list(assembly.product.tables).index(table.name))
        # Some old readers know no ZIP64, so it is used only where it may be needed.
        most = assembly.size(table) * (_GROWTH_BY_SUFFIXES if table.suffixes_shared_ids else 1)
        member = table.name + assembly.product.table_extension, most * 1.1 > zipfile.ZIP64_LIMIT
        yield from ((member, data) for data in assembly.content(table))
    for element, fault in metadata.about.faults if assembly.product.is_darwin_core else ():
        assembly.review.add_problem(descriptors.EML_FILE, findings.INVALID_EML.code, element, fault)
    assembly.review.conclude()
    if assembly.product.is_darwin_core:
        yield from (((name, False), data) for name, data in metadata.files(assembly).items())


def _write_zip(chunks: Iterator[_Chunk], path: Path) -> None:
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=_COMPRESSION) as archive:
        for (name, is_large), group in groupby(chunks, itemgetter(0)):
            with archive.open(name, "w", force_zip64=is_large) as member:
                # zipfile has no way to be given a compressor, and ISA-L's is four times as fast as zlib's.
                member._compressor = isal_zlib.compressobj(_COMPRESSION, wbits=-isal_zlib.MAX_WBITS)  # type: ignore[attr-defined]
                member.writelines(data for _, data in group)
        for entry in archive.infolist():
            entry.external_attr = 0o100644 << 16  # or only their owner could read the unpacked files


def _ahead(chunks: Iterator[_Chunk]) -> Generator[_Chunk, None, None]:
    """Yield the chunks, and make later ones while one is compressed."""
    with ThreadPoolExecutor(1) as maker:
        made = deque(maker.submit(next, chunks, None) for _ in range(_CHUNKS_AHEAD))
        while chunk := made.popleft().result():
            made.append(maker.submit(next, chunks, None))
            yield chunk
