"""What one packaging run was asked to do. It travels to workers with each batch."""

import hashlib
from dataclasses import dataclass

from tasks.common.formats.pdf import PdfReader
from tasks.common.storage import Location, S3Access
from tasks.common.storage.staging import Staging
from tasks.newspapers.history.packaging_record import PackagingRecord
from tasks.newspapers.naming.scheme import NamingScheme
from tasks.newspapers.packaging.sip.placeholder import PAGE_UNAVAILABLE
from tasks.newspapers.sheet.rules import ProcessingType, Switch
from tasks.newspapers.sheet.supplements import Supplements

_OUR_PLACEHOLDER_MD5 = hashlib.md5(PAGE_UNAVAILABLE, usedforsecurity=False).hexdigest()


@dataclass(frozen=True)
class PackagingConfig:
    """The folders, tables and flags of a packaging run.

    Files written after `settled_before`, in nanoseconds since 1970, are still arriving.

    Those that came after `sorted_at` were not put there by sorting, and are watched for `watch_seconds`.

    `neighbours` are the other collections that share these folders. `places` has the role and place of every
    folder that this one has had, and `flags` the types, rules and options that the run was given.
    """

    source: Location
    ready: Staging
    review: Staging
    records: PackagingRecord
    filed: Location | None
    access: S3Access
    collection: str
    neighbours: frozenset[str]
    places: tuple[tuple[str, str], ...]
    flags: dict[str, list[str]]
    scheme: NamingScheme
    supplements: Supplements
    previous_issues: Location | None
    marker: str
    mmsid_suffix: str | None
    types: tuple[ProcessingType, ...]
    overrides: tuple[Switch, ...]
    unlabelled_editions: tuple[str, ...]
    page_unavailable: Location | None
    reader: PdfReader
    clamd: str | None
    settled_before: int | None
    sorted_at: int
    watch_seconds: float
    rosetta_is_paused: bool
    move: bool
    dry_run: bool

    def placeholder_bytes(self) -> bytes:
        """Return the "page unavailable" sheet."""
        return self.page_unavailable.read_bytes() if self.page_unavailable else PAGE_UNAVAILABLE

    def placeholder_md5s(self) -> set[str]:
        """Return the MD5s of our "page unavailable" sheet, and of the library's own."""
        return {_OUR_PLACEHOLDER_MD5} | ({self.page_unavailable.md5()} if self.page_unavailable else set())
