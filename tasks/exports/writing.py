"""Writes a product's file on local disk."""

import gzip
import uuid
import zipfile
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import IO

from tasks.common.text import digest
from tasks.exports import descriptors, eml
from tasks.exports.assembly import Assembly
from tasks.exports.descriptors import PackageStyle
from tasks.exports.products import ARCHIVE
from tasks.exports.where import Condition

_COMPRESSION = 1  # the default of 6 takes three times as long
_GROWTH_BY_SUFFIXES = 2


@dataclass(frozen=True)
class Metadata:
    """Without `given_eml`, one is generated."""

    style: PackageStyle
    publisher: str
    where: Sequence[Condition] = ()
    given_eml: bytes | None = None
    about: eml.About = field(default_factory=eml.About)
    created: datetime = field(default_factory=lambda: datetime.now(UTC).replace(microsecond=0))

    def fingerprint(self, assembly: Assembly) -> str:
        """The same for two files that differ only in their dates."""
        described = (
            self.given_eml or (self.where, self.publisher),
            self.style.profile,
            [*self.style.official.values()],
        )
        records = assembly.review.digest, assembly.review.records, assembly.rows
        return digest(
            version("stackroom"),
            assembly.product.name,
            records,
            assembly.product.is_darwin_core and described,
        )

    def files(self, assembly: Assembly) -> dict[str, bytes]:
        package_id = uuid.uuid5(uuid.NAMESPACE_OID, f"{assembly.review.digest}").urn
        document = self.given_eml or eml.generated(self.where, self.publisher, package_id, self.created)
        if assembly.product is ARCHIVE:
            return {"meta.xml": descriptors.meta_xml(assembly.tables), descriptors.EML_FILE: document}
        about = self.about if self.given_eml else eml.read(document)
        descriptor = self.style.datapackage(assembly.tables, about, package_id, self.created)
        return {"datapackage.json": descriptor, descriptors.EML_FILE: document}


def write_product(assembly: Assembly, metadata: Metadata, path: Path, show: Callable[[int], None]) -> None:
    """`show` is told how many tables are done."""
    assembly.join_media()
    assembly.review.settle()
    if assembly.product.is_darwin_core:
        _write_zip(assembly, metadata, path, show)
    else:
        with path.open("wb") as file, gzip.GzipFile("", "wb", _COMPRESSION, file, mtime=0) as packed:
            _pour(assembly.content(assembly.product.core), packed)
    assembly.review.conclude()


def _write_zip(assembly: Assembly, metadata: Metadata, path: Path, show: Callable[[int], None]) -> None:
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=_COMPRESSION) as archive:
        for name, data in metadata.files(assembly).items():
            archive.writestr(name, data)
        for table in assembly.tables:
            show(list(assembly.product.tables).index(table.name))
            # Some old readers know no ZIP64, so it is used only where it may be needed.
            most = assembly.size(table) * (_GROWTH_BY_SUFFIXES if table.suffixes_shared_ids else 1)
            name, is_large = table.name + assembly.product.table_extension, most * 1.1 > zipfile.ZIP64_LIMIT
            with archive.open(name, "w", force_zip64=is_large) as member:
                _pour(assembly.content(table), member)
        for entry in archive.infolist():
            entry.external_attr = 0o100644 << 16  # or only their owner could read the unpacked files


def _pour(pieces: Iterator[bytes | memoryview], file: IO[bytes] | gzip.GzipFile) -> None:
    """One piece is compressed while the next is made."""
    with ThreadPoolExecutor(1) as compressor:
        writing = compressor.submit(int)
        for piece in pieces:
            writing.result()
            writing = compressor.submit(file.write, piece)
        writing.result()
