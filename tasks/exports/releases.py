"""A published file, the reports beside it, and what is kept to compare the next one with it."""

import io
import json
import os
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.parquet as pq

from tasks.common.errors import BlockedError
from tasks.common.storage import LocalLocation, Location, Write
from tasks.common.storage.base import RECORDS, md5_of
from tasks.common.tables import csv_lines
from tasks.common.text import digest, to_json
from tasks.exports.review import CHANGE_COLUMNS, FIX_COLUMNS, Changes, Review
from tasks.items.model import LONGEST_ID

FORMAT = 1
EXPORT, EXPORTED = "export", "exported"


@dataclass(frozen=True)
class Release:
    """`changes` are those since the release before, if there was one."""

    fingerprint: str
    created: str
    records: int
    md5: str
    version: list[Any]
    changes: dict[str, int] | None
    format: int = FORMAT


@dataclass(frozen=True)
class Outlet:
    """`work` is a local folder for files on their way out."""

    file: Location
    work: Path

    @property
    def records(self) -> Location:
        return records_of(self.file)

    def beside(self, suffix: str) -> Location:
        return self.file.parent / f"{self.file.name}.{suffix}"

    def last_release(self) -> Release | None:
        record = self.records / "release.json"
        if not record.exists():
            return None
        try:
            stored = json.loads(record.read_bytes())
            if stored["format"] > FORMAT:
                raise BlockedError(f"{record} is from a later stackroom.", "Upgrade this one.")
            return Release(**stored)
        except (ValueError, KeyError, TypeError):
            raise self._damaged(record) from None

    def _damaged(self, file: Location) -> BlockedError:
        remedy = f"Restore it, or delete {self.records} to publish with no comparison."
        return BlockedError(f"{file} is missing or damaged.", remedy)

    def holds(self, release: Release) -> bool:
        """Whether the file is still the one that was published."""
        entry = self.file.stat()
        return entry is not None and ([*entry.version] == release.version or self.file.md5() == release.md5)

    def compare(self, review: Review, release: Release) -> Changes:
        index = self.records / f"{release.fingerprint}.parquet"
        try:
            with index.open() as file:
                return review.compare(pq.ParquetFile(file))
        except (FileNotFoundError, pa.ArrowInvalid):
            raise self._damaged(index) from None

    def publish(
        self, built: Path, review: Review, fingerprint: str, created: str, changes: Changes | None
    ) -> Release:
        """The record is written last. A run that ends before it is repeated against the same last release."""
        with review.write_index().open("rb", buffering=0) as index:
            (self.records / f"{fingerprint}.parquet").write(index)
        if changes is not None:
            self._put_table(self.records / f"{fingerprint}.csv", CHANGE_COLUMNS, review.changes())
        with built.open("rb", buffering=0) as file:
            md5 = md5_of(file)
            self._put(self.file, file)
        entry = self.file.stat()
        version, counts = [*entry.version] if entry else [], None if changes is None else changes._asdict()
        release = Release(fingerprint, created, review.records, md5, version, counts)
        (self.records / "release.json").write_bytes(to_json(asdict(release)))
        return release

    def tidy(self, release: Release | None) -> None:
        """Drops what earlier releases and interrupted runs left."""
        kept = {"release.json", *(f"{release.fingerprint}.{kind}" for kind in ("parquet", "csv") if release)}
        for entry in self.records.walk(lambda name: name not in kept):
            entry.location.delete()

    def show_changes(self, source: Release | Review | None) -> None:
        """Those that a release brought, or that a review found in a file that is not published."""
        target = self.beside("changes.csv")
        if isinstance(source, Review):
            self._put_table(target, CHANGE_COLUMNS, source.changes())
        elif source and source.changes:
            with (self.records / f"{source.fingerprint}.csv").open() as file:
                self._put(target, file)
        else:
            target.delete()

    def show_fixes(self, review: Review) -> None:
        self._put_table(self.beside("fixes.csv"), FIX_COLUMNS, review.fixes())

    def show_report(self, report: dict[str, Any]) -> None:
        self._put(self.beside("report.json"), io.BytesIO(to_json(report)))

    def _put_table(self, target: Location, columns: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
        path = self.work / "table.csv"
        with path.open("w", encoding="utf-8-sig", newline="") as text:
            text.writelines(csv_lines(chain([columns], rows)))
        with path.open("rb", buffering=0) as file:
            self._put(target, file)

    def _put(self, target: Location, content: BinaryIO) -> None:
        """On disk it is staged among our records, so that a killed run leaves nothing beside the file."""
        if not isinstance(target, LocalLocation):
            target.write(content)
            return
        staged = self.records / "outgoing"
        staged.write(content, Write.STAGE)
        staged.sync()
        os.replace(str(staged), target.path)
        target.parent.sync()


def records_of(file: Location) -> Location:
    return file.parent / f"{RECORDS}/exports/{file.name}"


def item_id(file: Location) -> str:
    whole = f"export/{file.canonical().lstrip('/')}"
    return whole if len(whole) <= LONGEST_ID else f"export/{digest(whole)}/{file.name[-300:]}"
