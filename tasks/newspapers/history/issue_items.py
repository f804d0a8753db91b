"""An issue as an Item. Each stage says how things stand, and the ledger appends whatever is news to it.

The folders and records decide what is packaged, so a run that was killed before it told the ledger is made
good by the next.
"""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date
from typing import Any, NamedTuple

from tasks.common.storage import Location, S3Access, locate
from tasks.common.text import digest, plural, printable
from tasks.items.model import (
    FAILURE,
    LONGEST_ID,
    RESTARTED,
    SUCCESS,
    IdempotentEvent,
    Item,
    ItemUpdate,
    StoredFolder,
    report_json,
)
from tasks.newspapers import findings, layout
from tasks.newspapers.history.packaging_record import IssueRecord, PackagedSip, PackagingRecord
from tasks.newspapers.naming.names import IssueKey, is_pdf
from tasks.newspapers.review import unsorted

TYPE, ARRIVING = "newspaper_issue", "arriving"
DELIVERED, PACKAGED, INGESTED, FILED, FORGOTTEN = "delivered", "packaged", "ingested", "filed", "forgotten"
CLEARED_AWAY = "Its files in sorted and review were all deleted."
NO_SIP_LEFT = "No page is in a SIP."
_FOUND_SORTED = IdempotentEvent(DELIVERED, report_json("Found already sorted."), lasting=True)


class KeptSip(NamedTuple):
    """A SIP in ready or filed, with the checksums that the fixity audit uses."""

    name: str
    files: StoredFolder
    is_filed: bool
    is_ingested: bool


def kept_sip(folder: Location, is_filed: bool, sip: PackagedSip) -> KeptSip:
    """Describe a SIP's folder for the ledger.

    The streams' checksums are those that packaging recorded; that of mets.xml is taken now.
    """
    md5s = {layout.STREAMS + name: md5 for name, md5 in sip.streams.items()}
    with suppress(FileNotFoundError, NotADirectoryError):
        md5s[layout.METS] = (folder / layout.METS).md5()
    return KeptSip(folder.name, StoredFolder(str(folder), md5s), is_filed, (folder / layout.DONE).exists())


def kept_sips(
    records: PackagingRecord, ready: Location, access: S3Access, issue_and_ready: tuple[IssueKey, list[str]]
) -> list[KeptSip]:
    """Return an issue's recorded SIPs that are filed, or at one of these paths in ready."""
    issue, in_ready = issue_and_ready
    paths, found = {_name(path): path for path in in_ready}, {}
    for sip in sorted(records.packaged(issue), key=lambda sip: bool(sip.filed_at)):
        if sip.filed_at:
            found[sip.name] = kept_sip(locate(sip.filed_at, access), True, sip)
        elif sip.name in paths:
            found[sip.name] = kept_sip(ready / paths[sip.name], False, sip)
    return list(found.values())


def issue_of(item: Item) -> IssueKey | None:
    """Return the issue that an Item names, if any."""
    day, code = item.content.get("date"), item.content.get("title_code")
    with suppress(TypeError, ValueError):  # a program may have put anything there
        return IssueKey(date.fromisoformat(day), code) if day and isinstance(code, str) else None
    return None


def was_restarted(item: Item | None) -> bool:
    """Return whether an Item was restarted, and not packaged since."""
    return item is not None and RESTARTED in item.events and PACKAGED not in item.events


def is_a_case(item: Item) -> bool:
    """Return whether an Item is an issue or a group of unsorted files."""
    return TYPE in item.types or unsorted.TYPE in item.types


def is_in_review(item: Item) -> bool:
    """Return whether an issue's last packaging held it back."""
    return PACKAGED in item.events and item.events[PACKAGED].outcome == FAILURE


def awaiting_a_verdict(items: Iterable[Item]) -> list[str]:
    """Return the ids that a restart took off the review list. The daily run may not look so far back."""
    return [
        item.id
        for item in items
        if is_a_case(item) and was_restarted(item) and unsorted.SORTED not in item.events and not item.held
    ]


def was_cleared_away(source: Location, review: Location, records: PackagingRecord, item: Item) -> bool:
    """Return whether someone has deleted all the files of an issue in review."""
    folders, issue = [review / path for path in item.content.get("review", [])], issue_of(item)
    if issue is None or any((folder / layout.MARKER).exists() or folder.walk() for folder in folders):
        return False
    # With no record here, it was packaged in other folders.
    if (source / str(issue)).walk(is_pdf) or (record := records.issue(issue)) is None:
        return False
    # A run that moved its pages to ready may have been killed before it told the ledger.
    return set(map(_name, record.ready_seen)) <= set(item.content.get("ready", []))


@dataclass(frozen=True)
class IssueUpdates:
    """Makes the ledger's update for each thing that can happen to a collection's issues."""

    collection: str

    def id(self, issue: IssueKey) -> str:
        """Return the id of an issue's Item."""
        return printable(f"{self.collection}/{issue}")[:LONGEST_ID].strip()

    def delivered(self, issue: IssueKey, files: int, size: int) -> ItemUpdate:
        """Say that an issue's files were sorted."""
        report = report_json(f"{plural(files, 'file')} sorted.", bytes=size)
        return self._update(issue, [IdempotentEvent(DELIVERED, report, lasting=True)])

    def found_sorted(self, issue: IssueKey) -> ItemUpdate:
        """Say that an issue is in the sorted folder, though the ledger did not see its delivery."""
        return self._update(issue, [_FOUND_SORTED])

    def is_news(self, record: IssueRecord, item: Item | None) -> bool:
        """Return whether a record says anything that the Item does not."""
        if not (record.files or (item and record.decided)):
            return False
        content = _content(record, item)
        if item is None or any(item.content.get(key) != value for key, value in content.items()):
            return True
        return (
            bool(content["ready"] or content["review"] or record.is_unclaimed) and PACKAGED not in item.events
        )

    def packaged(
        self,
        issue: IssueKey,
        record: IssueRecord,
        item: Item | None,
        sips: Sequence[KeptSip],
        flags: Mapping[str, list[str]],
    ) -> ItemUpdate:
        """Say what packaging made of an issue.

        `flags` are the run's types, rules and options, which a rebuild at the desk repeats.
        """
        content, new_events = _content(record, item), []
        recalled = record.recalled if item and item.content.get("decisions") != record.decided else []
        if item and recalled:
            item = replace(
                item, files={name: kept for name, kept in item.files.items() if name not in recalled}
            )
        if item is None or DELIVERED not in item.events:
            new_events.append(_FOUND_SORTED)
        places = {"Ready": content["ready"], "In review": content["review"]}
        note = " ".join(f"{place}: {', '.join(names)}." for place, names in places.items() if names)
        if note or record.is_unclaimed:
            causes = [findings.NOT_IN_ANY_SIP.code] if record.is_unclaimed else findings.REVIEW_FOLDERS
            first = sorted(record.findings, key=lambda finding: finding.code not in causes)
            given: dict[str, Any] = {"flags": flags} if flags else {}
            report = report_json(note or NO_SIP_LEFT, first, **given)
            has_failed = content["review"] or record.is_unclaimed
            new_events.append(IdempotentEvent(PACKAGED, report, FAILURE if has_failed else SUCCESS))
        kept = self._kept(issue, item, sips)
        files = {**dict.fromkeys(recalled), **kept.files}
        return ItemUpdate(
            kept.id, kept.types, {**kept.content, **content}, files, [*new_events, *kept.new_events]
        )

    def filed(
        self, issue: IssueKey, item: Item | None, sip: KeptSip, accept_changes: bool = False
    ) -> ItemUpdate:
        """Say that a SIP is filed. With `accept_changes` its present checksums replace the recorded ones."""
        update = self._kept(issue, None if accept_changes else item, [sip])
        if item and PACKAGED in item.events:
            return update
        # Its pages may be long gone from the sorted folder, so packaging would never say this.
        pages = sum(path.startswith(layout.STREAMS) for path in sip.files.md5s)
        content = (
            {"pages": pages, "ready": [sip.name], "review": []}
            if not (item and "pages" in item.content)
            else {}
        )
        packaged = IdempotentEvent(PACKAGED, report_json("Found already packaged."))
        return update._replace(
            content={**update.content, **content}, new_events=[packaged, *update.new_events]
        )

    def _kept(self, issue: IssueKey, item: Item | None, sips: Iterable[KeptSip]) -> ItemUpdate:
        """Say where an issue's SIPs now are.

        Checksums that are on record follow a SIP, since reading it again would bless any damage.
        """
        new_events, files = [], {}
        for sip in sips:
            known = item.files.get(sip.name) if item else None
            files[sip.name] = known._replace(folder=sip.files.folder) if known else sip.files
            if sip.is_ingested:
                new_events.append(
                    IdempotentEvent(INGESTED, report_json(f"Rosetta took {sip.name}."), lasting=True)
                )
            if sip.is_filed:
                new_events.append(
                    IdempotentEvent(FILED, report_json(f"In {sip.files.folder}."), lasting=True)
                )
        return self._update(issue, new_events)._replace(files=files)

    def forgotten(self, issue: IssueKey, sips: Sequence[PackagedSip]) -> ItemUpdate:
        """Say that an issue's SIPs were taken out of the record."""
        names = [sip.name for sip in sips]
        report = report_json(f"{', '.join(names)} may be packaged again.")
        return ItemUpdate(
            self.id(issue), [TYPE], {"ready": []}, dict.fromkeys(names), [IdempotentEvent(FORGOTTEN, report)]
        )

    def cleared_away(self, item: Item) -> ItemUpdate:
        """Say that an issue's review files are gone. Any SIPs that it had in ready are its outcome again."""
        ready = item.content.get("ready", [])
        report = report_json(f"{CLEARED_AWAY} Ready: {', '.join(ready)}.")
        return ItemUpdate(
            item.id, content={"review": []}, new_events=[IdempotentEvent(PACKAGED, report)] if ready else []
        )

    def _update(self, issue: IssueKey, new_events: Sequence[IdempotentEvent]) -> ItemUpdate:
        content = {"date": issue.day.isoformat(), "title_code": issue.code}
        return ItemUpdate(self.id(issue), [TYPE], content, {}, new_events)


def has_no_sip_left(update: ItemUpdate) -> bool:
    """Return whether a decision, or its undoing, left an issue nothing in ready and nothing to review."""
    content, names = update.content, {event.name for event in update.new_events}
    return "decisions" in content and not (content["ready"] or content["review"] or PACKAGED in names)


def pages_digest(record: IssueRecord) -> str:
    """Return the digest of the bytes of an issue's files."""
    return digest(_md5s(record))


def _md5s(record: IssueRecord) -> list[str]:
    return sorted(md5 for md5, *_ in record.files.values() if md5)


def _name(path: str) -> str:
    return path.rpartition("/")[2]


def _content(record: IssueRecord, item: Item | None) -> dict[str, Any]:
    """Return the Item's content, which is the same whichever types were run and wherever the SIPs now are."""
    ready = [*record.ready_seen, *(outcome.path for outcome in record.outcomes if not outcome.reasons)]
    outdated = {item.subject for item in record.findings if item.code == findings.REVIEW_FOLDER_KEPT.code}
    earlier = set(item.content.get("ready", []) if item else []) - set(record.recalled)
    rare: dict[str, Any] = {"decisions": record.decided} if record.decided else {}
    if item and item.content.get(ARRIVING):
        rare[ARRIVING] = False
    return rare | {
        "pages": len(_md5s(record)) + sum(count - 1 for count in record.page_counts.values()),
        "pages_digest": pages_digest(record),
        "ready": sorted({*map(_name, ready), *earlier}),
        "review": sorted(set(record.review_seen) - outdated),
    }
