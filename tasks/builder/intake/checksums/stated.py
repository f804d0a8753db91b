"""What a vendor's checksum files say. Paths are as delivered, from the package's folder."""

from dataclasses import dataclass, field
from typing import NamedTuple

from tasks.common.findings import Finding

LARGEST_LIST = 64 << 20
CRC32 = "crc32"
# The file in which a package is given its share of a bag or list that lay above it.
EXCERPT = "stackroom-batch-checksums.txt"
ACCESS_LINE = "# Access: "


class Checksum(NamedTuple):
    """One line of the file `source`. `algorithm` is hashlib's name, or CRC32.

    `paths` has several files only for a sidecar like `1.md5`, which may be of `1.tif` or of `1.jpg`.
    """

    source: str
    paths: tuple[str, ...]
    algorithm: str
    value: str


@dataclass(frozen=True, slots=True)
class StatedChecksums:
    """Some `checksums`, the `files` that hold them, and the `faults` that show with no file read.

    `access` is what a bag's tags say of who may see it, each as the name of a METS element and its text.
    """

    checksums: list[Checksum] = field(default_factory=list)
    files: list[str] = field(default_factory=list)
    faults: list[Finding] = field(default_factory=list)
    access: list[tuple[str, str]] = field(default_factory=list)

    def extend(self, other: "StatedChecksums") -> None:
        """Add what another file or bag states."""
        self.checksums.extend(other.checksums)
        self.files.extend(other.files)
        self.faults.extend(other.faults)
        self.access.extend(other.access)
