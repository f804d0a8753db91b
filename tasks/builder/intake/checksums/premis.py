"""The checksums that a METS gives as PREMIS fixity, as Archivematica's does."""

import re
from collections.abc import Iterable, Iterator

from tasks.builder.intake.checksums.stated import Checksum
from tasks.builder.mets.document import ListedFile, Mets

_ALGORITHMS = ("md5", "sha1", "sha224", "sha256", "sha384", "sha512")


def fixities(mets: Mets, source: str, listed: Iterable[tuple[ListedFile, str]]) -> Iterator[Checksum]:
    """Yield the PREMIS checksums of the `listed` files, each given with its path.

    A file's own CHECKSUM is taken to be newer.
    """
    sections = {one.get("ID"): one for one in mets.root.iter("{*}amdSec", "{*}techMD")}
    for file, path in listed:
        own = [sections[one] for one in file.element.get("ADMID", "").split() if one in sections]
        current = (one for part in own for one in part.iter("{*}techMD") if one.get("STATUS") != "superseded")
        for fixity in (one for section in current for one in section.iter("{*}fixity")):
            algorithm = re.sub(r"\W", "", fixity.findtext("{*}messageDigestAlgorithm", "")).lower()
            value = fixity.findtext("{*}messageDigest", "").strip().lower()
            if algorithm in _ALGORITHMS and value and not file.element.get("CHECKSUM"):
                yield Checksum(source, (path,), algorithm, value)
