"""The durable record of what was packaged, which is what stops an issue being ingested twice.

<records>/packaged/<yyyyMMdd>/<code>/<id>.json        a SIP that has been in ready; written once
<records>/packaged/<yyyyMMdd>/<code>/<id>.filed.json  the same SIP, with where it was filed
<records>/issues/<yyyyMMdd>/<code>.json               what the last packaging run made of the folder
<records>/months/<yyyyMM>.json                        on S3, copies of those, to be read in one request
<records>/numbers/<code>.json                         the issue numbers that were counted out, by date
<records>/front-pages/<xx>/<md5>                      the issue that went to ready with that front page
"""

import json
from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass, field, replace
from datetime import date
from typing import Any

from tasks.common.dates import DateRange
from tasks.common.errors import BlockedError
from tasks.common.findings import Finding
from tasks.common.storage import Entry, Location, Write
from tasks.common.text import digest
from tasks.items.model import StoredFolder
from tasks.newspapers import layout
from tasks.newspapers.naming.names import IssueKey, compact, compact_date
from tasks.newspapers.packaging.sip.mets import SipDescription, read_mets
from tasks.newspapers.packaging.sip.state_files import read_state

FORMAT = 1


@dataclass(frozen=True)
class PackagedSip:
    """A SIP that has been in ready, with the MD5 of each stream by name.

    `basis` is the fingerprint of what we made it from; a SIP from elsewhere has none.
    """

    name: str
    description: SipDescription
    streams: dict[str, str]
    basis: str | None = None
    filed_at: str | None = None

    @property
    def id(self) -> str:
        """A digest of its name, files and description."""
        return digest(self.name, self.streams, self.description)


@dataclass
class SipOutcome:
    """One SIP of an issue. `path` is below the ready root, or the review root if there are `reasons`."""

    path: str
    reasons: list[str]
    pages: int
    bytes: int
    action: str = "made"


@dataclass
class IssueRecord:
    """What the last packaging made of an issue's folder.

    `files` gives each input's key its [MD5, fate, explanation].

    `moved` gives the [path, MD5, size] of each source that --move deleted. Everything else can be worked out
    again, and is kept so that an unchanged folder costs one read. `decided` is a fingerprint of the decisions
    that were known, and `recalled` names the SIPs that undoing one took back from ready.
    An issue `is_unclaimed` if every type was tried, and no row took a page or was told to skip.
    `collection` and `flags` are those of the run. `surroundings` is a fingerprint of the stray files and
    earlier issues, if the issue is held for them.
    """

    fingerprint: str = ""
    outcomes: list[SipOutcome] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    files: dict[str, tuple[str, str, str]] = field(default_factory=dict)
    moved: list[tuple[str, str, int]] = field(default_factory=list)
    ready_seen: list[str] = field(default_factory=list)
    review_seen: list[str] = field(default_factory=list)
    is_unclaimed: bool = False
    decided: str = ""
    recalled: list[str] = field(default_factory=list)
    collection: str = ""
    flags: dict[str, list[str]] = field(default_factory=dict)
    surroundings: str = ""
    page_counts: dict[str, int] = field(default_factory=dict)
    """How many pages each sound file that is a whole issue has, by its name."""

    @classmethod
    def from_json(cls, data: bytes | str, origin: Location) -> "IssueRecord | None":
        """Return the record that a file holds, or None if it is damaged."""
        try:
            record = cls(**(fields := _fields(data, origin)))
            record.outcomes = [SipOutcome(**outcome) for outcome in fields["outcomes"]]
            record.findings = [Finding(**finding) for finding in fields["findings"]]
        except (ValueError, TypeError, KeyError):
            return None
        return record

    def as_unchanged(self) -> "IssueRecord":
        """Return this record as the result of a run that found nothing to do."""
        return replace(self, outcomes=[replace(outcome, action="unchanged") for outcome in self.outcomes])


def read_sip(folder: Location, files: Sequence[Entry]) -> PackagedSip:
    """Read what a SIP folder holds from its mets.xml. Streams that it does not list are checksummed."""
    has_mets = any(file.relative == layout.METS for file in files)
    description, listed = read_mets((folder / layout.METS).read_bytes() if has_mets else b"")
    streams = {
        file.name: listed.get(file.name) or file.location.md5()
        for file in files
        if file.relative.startswith(layout.STREAMS)
    }
    state = read_state(files)
    return PackagedSip(folder.name, description, streams, state.basis if state else None)


def streams_of(stored: StoredFolder) -> dict[str, str]:
    """Return the MD5s of a SIP's pages by name, as the ledger has them."""
    return {path.rpartition("/")[2]: md5 for path, md5 in stored.md5s.items() if path != layout.METS}


@dataclass(frozen=True, slots=True)
class PackagingRecord:
    """The record's folder."""

    root: Location

    def packaged(self, issue: IssueKey) -> list[PackagedSip]:
        """Return an issue's recorded SIPs. Raises BlockedError if the record of one is damaged."""
        sips: dict[str, PackagedSip] = {}
        for entry in self._packaged_folder(issue).walk(lambda name: name.endswith(".json")):
            try:
                fields = _fields(entry.location.read_bytes(), entry.location)
                fields["description"] = SipDescription(*fields["description"])
                sip = PackagedSip(**fields)
            except (ValueError, TypeError, KeyError):
                raise BlockedError(
                    f"The record {entry.location} is damaged.",
                    "Delete it, then run `stackroom newspapers rebuild-record`.",
                ) from None
            if sip.filed_at or sip.id not in sips:
                sips[sip.id] = sip
        return list(sips.values())

    def sip_ids(self, issues: Collection[IssueKey]) -> dict[IssueKey, dict[str, bool]]:
        """Return the ids of each issue's recorded SIPs, and whether each is filed. It only lists."""
        listed, found = (self.root / "packaged").walk_each([str(issue) for issue in issues]), {}
        for issue in issues:
            names = {file.name for file in listed[str(issue)] if file.name.endswith(".json")}
            ids = {name.partition(".")[0] for name in names}
            found[issue] = {one: f"{one}.filed.json" in names for one in ids}
        return found

    def add(self, issue: IssueKey, sip: PackagedSip, filed_at: Location | None = None) -> None:
        """Record a SIP, and where it is filed if it is."""
        name = f"{sip.id}.filed.json" if filed_at else f"{sip.id}.json"
        _store(
            self._packaged_folder(issue) / name, replace(sip, filed_at=str(filed_at) if filed_at else None)
        )

    def packaged_issues(self, days: DateRange) -> list[IssueKey]:
        """Return the issues of these days that have had a SIP."""
        top = self.root / "packaged"
        wanted = [day for name in top.folders() if (day := compact_date(name)) and day in days]
        return [IssueKey(day, code) for day in wanted for code in (top / compact(day)).folders()]

    def remove(self, issue: IssueKey, name: str) -> None:
        """Take a SIP out of the record, unless it is filed."""
        for sip in self.packaged(issue):
            if sip.name == name and not sip.filed_at:
                (self._packaged_folder(issue) / f"{sip.id}.json").delete()

    def forget(self, issue: IssueKey) -> None:
        """Take all of an issue's SIPs out of the record, so that it is packaged again."""
        if record := self.issue(issue):
            self.save_issue(issue, replace(record, fingerprint=""))
        self._packaged_folder(issue).delete_tree()

    def issue(self, issue: IssueKey) -> IssueRecord | None:
        """Return what the last packaging made of an issue, or None if that is missing or damaged."""
        file = self._issue_file(issue)
        try:
            return IssueRecord.from_json(file.read_bytes(), file)
        except FileNotFoundError:
            return None

    def collection_of(self, issue: IssueKey) -> str:
        """Return the collection that last packaged an issue, or "" if the record does not say."""
        record = self.issue(issue)
        return record.collection if record else ""

    def issues(self) -> list[IssueKey]:
        """Return the issues that packaging has looked at."""
        files = (self.root / "issues").walk(lambda name: name.endswith(".json"))
        paths = (file.relative.removesuffix(".json").partition("/") for file in files)
        return [IssueKey(day, code) for digits, _, code in paths if (day := compact_date(digits))]

    def days(self) -> set[date]:
        """Return the days that have a record of any issue."""
        names = (name for top in ("issues", "packaged") for name in (self.root / top).folders())
        return set(filter(None, map(compact_date, names)))

    def codes_on(self, days: Collection[date]) -> dict[date, set[str]]:
        """Return the title codes that have a record on each of these days."""
        names = {day: compact(day) for day in days}
        seen = (self.root / "issues").walk_each(names.values())
        packaged = (self.root / "packaged").folders_in_each(names.values())
        return {
            day: {*(file.name.removesuffix(".json") for file in seen[name]), *packaged[name]}
            for day, name in names.items()
        }

    def with_front_page(self, md5: str) -> IssueKey | None:
        """Return the issue that went to ready with this front page, if any."""
        try:
            return IssueKey.of(self._front_page_file(md5).read_bytes().decode())
        except (FileNotFoundError, ValueError):
            return None

    def add_front_page(self, md5: str, issue: IssueKey) -> None:
        """Record a front page, unstaged: two issues may do so at once, and a torn file reads as none."""
        self._front_page_file(md5).write_bytes(str(issue).encode(errors="replace"), Write.STAGE)

    def _front_page_file(self, md5: str) -> Location:
        return self.root / f"front-pages/{md5[:2]}/{md5}"

    def save_issue(self, issue: IssueKey, record: IssueRecord) -> None:
        """Store what packaging made of an issue."""
        _store(self._issue_file(issue), record)

    def _packaged_folder(self, issue: IssueKey) -> Location:
        return self.root / f"packaged/{issue}"

    def _issue_file(self, issue: IssueKey) -> Location:
        return self.root / f"issues/{issue}.json"


def record_text(record: PackagedSip | IssueRecord) -> str:
    """Return a record as it is stored."""
    return json.dumps({"format": FORMAT, **vars(record)}, default=asdict)


def _store(location: Location, record: PackagedSip | IssueRecord) -> None:
    location.write_bytes(record_text(record).encode())


def _fields(data: bytes | str, location: Location) -> dict[str, Any]:
    fields = dict(json.loads(data))
    if fields.pop("format") > FORMAT:
        raise BlockedError(f"{location} was written by a newer stackroom.", "Upgrade this one.")
    return fields
