"""Writes a product's file on local disk."""

import gzip
import uuid
import zipfile
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from itertools import groupby
from operator import itemgetter
from pathlib import Path

from isal import isal_zlib

from tasks.common.formats.safe_xml import trimmed
from tasks.common.text import digest
from tasks.exports import descriptors, eml, findings, licences
from tasks.exports.assembly import Assembly
from tasks.exports.descriptors import PackageStyle
from tasks.exports.eml_writing import Description, Stated
from tasks.exports.products import ARCHIVE
from tasks.exports.where import Condition

_COMPRESSION = 1  # the default of 6 takes three times as long
_GROWTH_BY_SUFFIXES = 2
_PIECES_AHEAD = 24
_ANY_DATE = datetime(2000, 1, 1, tzinfo=UTC)

_Piece = tuple[tuple[str, bool], bytes | memoryview]
"""A member's name and whether it needs ZIP64, and some of its content."""


@dataclass(frozen=True)
class Metadata:
    """Without `given_eml`, one is generated."""

    style: PackageStyle
    stated: Stated
    given_eml: bytes | None = None
    about: eml.About = field(default_factory=eml.About)
    created: datetime = field(default_factory=lambda: datetime.now(UTC).replace(microsecond=0))

    @property
    def where(self) -> Sequence[Condition]:
        """The conditions that chose the records."""
        return self.stated.where

    def remarks(self, assembly: Assembly) -> Iterator[str]:
        """What a publisher should know of the EML, though it fails no check."""
        if self.given_eml:
            licence = self.about.gbif_licence
            if not self.about.has_metadata_provider:
                yield "The EML names no metadataProvider, which GBIF asks for."
        else:
            description = self._description(assembly)
            licence = description.licence
            if not licence:
                yield (
                    "The EML has no licence, so GBIF will refuse it. Not every record is under "
                    f"{licences.CHOICES}: correct the records, or set exports.licence."
                )
            if not (description.organisations or self.stated.contact_name):
                yield "The EML names no creator or contact, which GBIF requires. Set exports.publisher."
        for text in assembly.coverage.listed("license") if licence else ():
            if licence and ((own := licences.recognised(text)) is None or own > licence):
                yield f"The EML gives the licence {licence.identifier}, but some records state {text:.100}."
                return

    def _description(self, assembly: Assembly) -> Description:
        return Description(self.stated, assembly.coverage, assembly.review.records)

    def fingerprint(self, assembly: Assembly) -> str:
        """The digest of all that is written, as it would be on one fixed date."""
        undated = replace(self, created=_ANY_DATE).files(assembly) if assembly.product.is_darwin_core else {}
        return digest(assembly.digest, sorted(undated.items()))

    def files(self, assembly: Assembly) -> dict[str, bytes]:
        package_id = uuid.uuid5(uuid.NAMESPACE_OID, assembly.digest).urn
        given = trimmed(self.given_eml or b"")
        document = given or self._description(assembly).document(package_id, self.created)
        if assembly.product is ARCHIVE:
            return {"meta.xml": descriptors.meta_xml(assembly.tables), descriptors.EML_FILE: document}
        about = self.about if given else eml.read(document)
        descriptor = self.style.datapackage(assembly.tables, about, package_id, self.created)
        return {"datapackage.json": descriptor, descriptors.EML_FILE: document}


def write_product(assembly: Assembly, metadata: Metadata, path: Path, show: Callable[[int], None]) -> None:
    """`show` is told how many tables are done."""
    assembly.join_media()
    with closing(_ahead(_pieces(assembly, metadata, show))) as pieces:
        if assembly.product.is_darwin_core:
            _write_zip(pieces, path)
        else:
            with path.open("wb") as file, gzip.GzipFile("", "wb", _COMPRESSION, file, mtime=0) as packed:
                packed.writelines(data for _, data in pieces)


def _pieces(assembly: Assembly, metadata: Metadata, show: Callable[[int], None]) -> Iterator[_Piece]:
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


def _write_zip(pieces: Iterator[_Piece], path: Path) -> None:
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=_COMPRESSION) as archive:
        for (name, is_large), group in groupby(pieces, itemgetter(0)):
            with archive.open(name, "w", force_zip64=is_large) as member:
                # zipfile has no way to be given a compressor, and ISA-L's is four times as fast as zlib's.
                member._compressor = isal_zlib.compressobj(_COMPRESSION, wbits=-isal_zlib.MAX_WBITS)  # type: ignore[attr-defined]
                member.writelines(data for _, data in group)
        for entry in archive.infolist():
            entry.external_attr = 0o100644 << 16  # or only their owner could read the unpacked files


def _ahead(pieces: Iterator[_Piece]) -> Generator[_Piece, None, None]:
    """Later pieces are made while one is compressed."""
    with ThreadPoolExecutor(1) as maker:
        made = deque(maker.submit(next, pieces, None) for _ in range(_PIECES_AHEAD))
        while piece := made.popleft().result():
            made.append(maker.submit(next, pieces, None))
            yield piece
