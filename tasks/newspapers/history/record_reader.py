"""Reads the records of many issues at once.

On S3 each would cost a request, so a month's are also kept together, each with its ETag. A copy is used only
while a listing shows that ETag, so these files only save work, and may be lost or out of date.
"""

import hashlib
import json
from collections import defaultdict, deque
from collections.abc import Collection, Iterable
from contextlib import suppress
from functools import lru_cache

from tasks.common.processes.batches import in_threads
from tasks.common.storage import Entry, LocalLocation, Location
from tasks.newspapers.history.packaging_record import IssueRecord, PackagingRecord, record_text
from tasks.newspapers.naming.names import IssueKey

FORMAT = 1
_THREADS = 16
# An issue is compared with those of thirteen weeks.
_MONTHS_REMEMBERED = 5
_RECORDS_REMEMBERED = 1000

# The ETag and the text of each record, by its path below `issues/`.
_Copies = dict[str, tuple[str, str]]


class RecordReader:
    """Reads issues' records during one run."""

    def __init__(self, records: PackagingRecord) -> None:
        self._records, self._folder = records, records.root / "issues"
        self._is_on_disk = isinstance(records.root, LocalLocation)
        self._copies_of = lru_cache(_MONTHS_REMEMBERED)(self._read_month)
        self._just_stored: deque[tuple[str, str]] = deque(maxlen=_RECORDS_REMEMBERED)

    def read(self, issues: Collection[IssueKey]) -> dict[IssueKey, IssueRecord]:
        """Return the records of those issues that have a sound one."""
        if self._is_on_disk or len(issues) == 1:
            return {issue: record for issue in issues if (record := self._records.issue(issue))}
        paths = {f"{issue}.json": issue for issue in issues}
        return {
            paths[path]: record
            for path, (_, text) in self._current(self._folder.stat_each(paths)).items()
            if (record := IssueRecord.from_json(text, self._folder / path))
        }

    def note_stored(self, record: IssueRecord) -> None:
        """Keep a record that a worker has just stored, so that it need not be fetched."""
        if not self._is_on_disk:
            text = record_text(record)
            self._just_stored.append(
                (f'"{hashlib.md5(text.encode(), usedforsecurity=False).hexdigest()}"', text)
            )

    def renew_copies(self, issues: Collection[IssueKey]) -> None:
        """Bring the copies of these issues' records up to date. The caller holds the ready folder's lock."""
        for month, paths in _by_month(f"{issue}.json" for issue in issues if not self._is_on_disk).items():
            before = self._copies_of(month)
            if (copies := before | self._current(self._folder.stat_each(paths))) != before:
                self._month_file(month).write_bytes(
                    json.dumps({"format": FORMAT, "records": copies}).encode()
                )
        self._copies_of.cache_clear()

    def _current(self, listed: dict[str, Entry]) -> _Copies:
        at_hand = dict(self._just_stored.copy())
        found = {path: (file.tag, at_hand[file.tag]) for path, file in listed.items() if file.tag in at_hand}
        for month, paths in _by_month(listed).items():
            copies = self._copies_of(month)
            found |= {path: copies[path] for path in paths if copies.get(path, [""])[0] == listed[path].tag}
        others = [path for path in listed if path not in found]
        texts = in_threads(_text_of, [listed[path].location for path in others], _THREADS)
        # One that is rewritten just now is kept under its old ETag, which no listing will show again.
        return found | {path: (listed[path].tag, text) for path, text in zip(others, texts, strict=True)}

    def _read_month(self, month: str) -> _Copies:
        with suppress(FileNotFoundError, ValueError, TypeError, KeyError, AttributeError):
            stored = json.loads(self._month_file(month).read_bytes())
            if stored["format"] == FORMAT:
                return {path: (tag, text) for path, (tag, text) in stored["records"].items()}
        return {}

    def _month_file(self, month: str) -> Location:
        return self._records.root / f"months/{month}.json"


def _by_month(paths: Iterable[str]) -> dict[str, list[str]]:
    months = defaultdict(list)
    for path in sorted(paths):
        months[path[:6]].append(path)
    return months


def _text_of(file: Location) -> str:
    try:
        return file.read_bytes().decode(errors="replace")
    except FileNotFoundError:
        return ""
