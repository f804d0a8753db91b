"""A published file: replacing it, keeping what it replaced, and writing its reports."""

import io
import json
import os
from collections.abc import Container, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.parquet as pq

from tasks.common.errors import BlockedError, UsageError
from tasks.common.formats.tables import csv_lines
from tasks.common.settings import Settings
from tasks.common.storage import LocalLocation, Location, Write
from tasks.common.storage.base import md5_of
from tasks.common.text import to_json
from tasks.exports.checks.product_review import CHANGE_COLUMNS, Changes, ProductReview
from tasks.exports.releases.contents import count_contents, eml_faults, has_supplied_eml
from tasks.exports.releases.private_folder import (
    CHANGES,
    FIXES,
    HISTORY,
    INDEX,
    PrivateFolder,
    copy,
    private_root,
)
from tasks.exports.releases.release import (
    FORMAT,
    RECORD_FILE,
    Release,
    damaged,
    products_in,
    read_release,
    records_of,
)
from tasks.exports.settings import ExportSettings
from tasks.items.folders.checking import Locate

REPORT = "report.json"
PUBLISHED, REMOVED, ROLLED_BACK = "published", "removed", "rolled_back"
_REPORT_FORMAT = 1


@dataclass(frozen=True)
class PublishedFile:
    """An export's file, with its records and its private folder. `work` is a local folder for staging."""

    file: Location
    private: PrivateFolder
    work: Path = Path()

    @classmethod
    def at(cls, file: Location, settings: Settings, locate: Locate, work: Path) -> "PublishedFile":
        """Return a file with the private folder that the settings give it, which may not be served."""
        root, served = private_root(settings, locate), file.parent
        if ExportSettings.of(settings).private_folder and (
            root.is_same_place(served) or root.path_within(served)
        ):
            raise UsageError(
                f"exports.private_folder lies in {served}, where exports are published.",
                "Set it to a folder that is not served.",
            )
        return cls(file, PrivateFolder.of(root, file), work)

    @property
    def record_folder(self) -> Location:
        """The folder beside the file that has the record and the index of its last release."""
        return records_of(self.file)

    def history(self, release: Release) -> Location:
        """Return the file of the versions that were known at a release."""
        return self.private.folder_of(release.number) / HISTORY

    def siblings(self) -> list["PublishedFile"]:
        """Return the other files in its folder that have a record."""
        names = sorted(set(self.record_folder.parent.folders()) - {self.file.name})
        return [*map(self._named, names)]

    def fellow_products(self) -> list["PublishedFile"]:
        """Return the files that share its release numbers: a folder's products, or else itself alone."""
        products = products_in(self.file.parent)
        return [self._named(file.name) for file in products] if self.file in products else [self]

    def _named(self, name: str) -> "PublishedFile":
        return PublishedFile(self.file.parent / name, PrivateFolder(self.private.folder, name))

    def beside(self, suffix: str) -> Location:
        """Return a file in the served folder that is named after this one."""
        return self.file.parent / f"{self.file.name}.{suffix}"

    def read_report(self) -> dict[str, Any]:
        """Return the last run's report, or nothing if it is gone or damaged."""
        with suppress(FileNotFoundError, ValueError, TypeError):
            return dict(json.loads(self.beside(REPORT).read_bytes()))
        return {}

    def upgrade_records(self) -> None:
        """Move lists that an earlier stackroom left in the served folder, and follow a folder that moved."""
        for kind in (FIXES, CHANGES):
            _move(self.beside(kind), self.private.report(kind))
        release = read_release(self.record_folder)
        if release is None or release.private_name == self.private.folder.name:
            return
        if release.private_name:
            self.private.inherit(release.private_name)
        if release.format < FORMAT:
            release = self._upgraded(release)
        replace(release, private_name=self.private.folder.name).write(self.record_folder)

    def _upgraded(self, release: Release) -> Release:
        release = replace(release, format=FORMAT, number=self.highest_number() or 1)
        _move(
            self.record_folder / f"{release.fingerprint}.csv",
            self.private.folder_of(release.number) / CHANGES,
        )
        if (report := self.read_report()).get("md5") == release.md5:
            counts = {name: report[name] for name in ("product", "media", "rows", "problems")}
            release = replace(release, report=counts, rows=counts["rows"])
        if self.has_file_of(release):
            with self.file.open() as file:
                release = replace(release, has_supplied_eml=has_supplied_eml(file, is_of_format_1=True))
        return release

    def last_release(self) -> Release | None:
        """Return the release on record.

        A file that has no record is taken for one, so that it too is compared.
        """
        if (release := read_release(self.record_folder)) or not (entry := self.file.stat()):
            return release
        with self.file.open() as file:
            contents = count_contents(file)
            return Release(
                fingerprint="",
                created=datetime.fromtimestamp(entry.modified // 10**9, UTC).isoformat(),
                records=contents.records,
                md5=md5_of(file),
                version=[*entry.version],
                number=self.highest_number() + 1,
                rows=contents.rows,
                values=contents.values,
                eml_faults=eml_faults(file),
                has_supplied_eml=bool(contents.rows) and has_supplied_eml(file, is_of_format_1=False),
            )

    def highest_number(self) -> int:
        """Return the highest number among the releases on record and kept, or 0."""
        last = read_release(self.record_folder)
        return max([last.number if last else 0, *self.private.kept()])

    def has_file_of(self, release: Release) -> bool:
        """Return whether the file is still the one that was published."""
        entry = self.file.stat()
        if entry is None:
            return not release.md5
        return [*entry.version] == release.version or self.file.md5() == release.md5

    def with_counts(self, release: Release) -> Release:
        """Return the last release with its values and EML faults counted, and put those on record."""
        if None in (release.values, release.eml_faults) and release.md5 and self.has_file_of(release):
            with self.file.open() as file:
                contents, faults = count_contents(file), eml_faults(file)
            release = replace(release, rows=contents.rows, values=contents.values, eml_faults=faults)
            release.write(self.record_folder)
        return release

    def compare(self, review: ProductReview, release: Release, withdrawn: Container[int]) -> Changes:
        """Compare a new file's records with those of the last release."""
        index = self._index(release)
        try:
            with index.open() as file:
                return review.compare(pq.ParquetFile(file), withdrawn)
        except (FileNotFoundError, pa.ArrowInvalid):
            raise damaged(index) from None

    def _index(self, release: Release) -> Location:
        return self.record_folder / f"{release.fingerprint}.parquet"

    def publish(self, release: Release, built: Path, review: ProductReview, last: Release | None) -> Release:
        """Replace the file. The record is written last, so a killed run is repeated against the same one."""
        self._keep(last)
        if release.changes is not None:
            changes = self.private.folder_of(release.number) / CHANGES
            self._put_table(changes, CHANGE_COLUMNS, csv_lines(review.changes()))
        with review.write_index().open("rb", buffering=0) as index:
            self._index(release).write(index)
        with built.open("rb", buffering=0) as file:
            self._put(self.file, file)
        return self._record(release)

    def remove(self, removal: Release, last: Release) -> Release:
        """Take the file away, once it is kept."""
        if self.file.exists() and not self.has_file_of(last):
            raise BlockedError(f"{self.file} is not the file that was published.", "Move it away yourself.")
        self._keep(last)
        self.file.delete()
        return self._record(removal)

    def kept_file(self, release: Release) -> Location:
        """Return the file of a kept release, which is checked against its checksum."""
        file = self.private.folder_of(release.number) / self.file.name
        if not file.exists() or file.md5() != release.md5:
            raise BlockedError(f"{file} is missing or damaged.", "Restore it, or choose another with --to.")
        return file

    def restore(self, release: Release, last: Release) -> Release:
        """Publish a kept release again."""
        folder = self.private.folder_of(release.number)
        self._keep(last)
        if release.fingerprint:
            copy(folder / INDEX, self._index(release))
        with (folder / self.file.name).open() as file:
            self._put(self.file, file)
        undone = {*last.undone, last.fingerprint} - {release.fingerprint, ""}
        return self._record(replace(release, undone=sorted(undone)))

    def _keep(self, last: Release | None) -> None:
        if last is None or not last.md5 or not self.has_file_of(last):
            return
        folder = self.private.folder_of(last.number)
        copy(self.file, folder / self.file.name)
        if last.fingerprint:
            copy(self._index(last), folder / INDEX)
        last.write(folder)

    def _record(self, release: Release) -> Release:
        entry = self.file.stat()
        version = [*entry.version] if entry else []
        release = replace(release, version=version, private_name=self.private.folder.name)
        release.write(self.record_folder)
        return release

    def prune(self, release: Release, keep: int) -> None:
        """Drop what earlier releases and interrupted runs left, but for `keep` private releases."""
        for entry in self.record_folder.walk(
            lambda name: name not in (RECORD_FILE, self._index(release).name)
        ):
            entry.location.delete()
        self.private.prune(release, keep)

    def write_changes(self, source: Release | ProductReview | None) -> None:
        """List those that a release brought, or that a review found in a file that is not published."""
        target = self.private.report(CHANGES)
        if isinstance(source, ProductReview):
            self._put_table(target, CHANGE_COLUMNS, csv_lines(source.changes()))
        elif source and (kept := self.private.folder_of(source.number) / CHANGES).exists():
            copy(kept, target)
        else:
            target.delete()

    def write_fixes(self, review: ProductReview | None) -> None:
        """List the problems of the records."""
        if review:
            self._put_table(self.private.report(FIXES), review.fix_columns, review.fix_lines())
        else:
            self.private.report(FIXES).delete()

    def write_report(self, status: str, counts: dict[str, Any]) -> None:
        """Write the report beside the file. `counts` may name no record."""
        report = {"format": _REPORT_FORMAT, "status": status, **counts}
        self._put(self.beside(REPORT), io.BytesIO(to_json(report)))

    def _put_table(self, target: Location, columns: Sequence[str], lines: Iterable[str]) -> None:
        put_table(target, columns, lines, self.work)

    def _put(self, target: Location, content: BinaryIO) -> None:
        """Replace a served file. On disk it is staged among the records, so a kill leaves no litter."""
        if not isinstance(target, LocalLocation):
            target.write(content)
            return
        staged = self.record_folder / "outgoing"
        staged.write(content, Write.STAGE)
        staged.sync()
        os.replace(str(staged), target.path)
        target.parent.sync()


def put_table(target: Location, columns: Sequence[str], lines: Iterable[str], work: Path) -> None:
    """Write a list of any length as CSV, by way of the local folder `work`."""
    path = work / "table.csv"
    with path.open("w", encoding="utf-8-sig", newline="") as text:
        text.writelines(chain(csv_lines([columns]), lines))
    with path.open("rb", buffering=0) as file:
        target.write(file)


def _move(source: Location, target: Location) -> None:
    if source.exists():
        copy(source, target)
        source.delete()
