"""An item as the catalogue has it, and the rules that follow from that alone."""

import time
from collections.abc import Set
from dataclasses import dataclass, field
from typing import Any

from tasks.builder import events, findings
from tasks.builder.catalogue.holds import SSN, ItemHold, as_finding, is_unsettled
from tasks.builder.catalogue.listings import Listing
from tasks.builder.files.inventory import SCREENING
from tasks.builder.files.withdrawing import Withdrawal, hidden_files
from tasks.builder.identifiers import Key
from tasks.builder.mets.access import PRIVATE, PUBLIC, Access, narrower
from tasks.builder.settings import BuilderSettings
from tasks.common.findings import Finding
from tasks.items.model import FAILURE, SUCCESS, IdempotentEvent, StoredFolder, report_json

ROW_VISIBILITY, ROW_EMBARGO = ROW_LIMITS = ("row:visibility", "row:embargo")
MILESTONES = ("digital acquisition", "image processing", "quality control", "online complete")


@dataclass
class Volume:
    """One item of a library."""

    id: str
    title: str = ""
    byline: str = ""
    type: str = ""
    main_thumbnail: str = ""
    pages: int = 0
    files: int = 0
    kilobytes: int = 0
    text_searchable: bool = False
    born_digital: bool = False
    serial: list[Any] = field(default_factory=list)
    aggregations: list[str] = field(default_factory=list)
    milestones: dict[str, float] = field(default_factory=dict)
    archive: str = ""
    created: float = 0
    saved: float = 0
    made_public: float | None = None

    visibility: int = PUBLIC
    dark: bool = False
    deleted: bool = False
    embargo_until: str = ""
    """The day on which its embargo lifts, as yyyy-mm-dd. Until then `embargo_visibility` applies too."""
    embargo_visibility: int = PRIVATE
    holds: list[ItemHold] = field(default_factory=list)
    """What the gate found, whether or not staff have since accepted it."""
    accepted: list[str] = field(default_factory=list)
    """What may be let go: the digests of the holds that staff have accepted, and the ROW_LIMITS that nothing
    but a row of a metadata sheet has set."""
    ssn_cleared: list[str] = field(default_factory=list)
    """The MD5s of the texts whose numbers someone has read and cleared."""
    ssn_file: str = ""
    """The first text with a number that has not been."""
    withdrawn: dict[str, Withdrawal] = field(default_factory=dict)
    """The pages and files that staff have withdrawn, by the name of a file of each."""
    screened: int = 0
    """The SCREENING under which the gate last judged it."""

    revision: int = 0
    """Rises whenever the web and Solr need the item again."""
    load: str = ""
    """The token of the last load, so that a rerun does not count it twice."""
    loads: int = 0
    flags: int = 0
    """Requests for additional work. A load takes off those that it saw, so a later one is not lost."""
    owed: list[list[str]] = field(default_factory=list)
    """For each kind of work that is pending, the programs that are missing."""
    attention: str = ""
    online: bool = False
    has_outdated_page: bool = False
    """Whether the web may show what has been withdrawn or replaced since it was last brought up to date."""
    records_due: bool = False
    web_due: bool = False
    solr_due: bool = False
    done: bool = False

    @property
    def key(self) -> Key:
        """Its BibID and VID."""
        return Key(*self.id.split("_"))

    @property
    def visibility_now(self) -> int:
        """Who may see it today, with its embargo."""
        return narrower(self.visibility, self.embargo_visibility) if self.embargo_until else self.visibility

    @property
    def access(self) -> Access:
        """Its limits, as a METS would state them."""
        return Access(self.visibility, self.dark, self.embargo_until, self.embargo_visibility)

    def open_holds(self, settings: BuilderSettings) -> list[ItemHold]:
        """Return what the gate found and nobody has dealt with."""
        hidden = hidden_files(self.withdrawn)
        turned_off = set() if settings.ocr else {findings.PAGES_UNREAD.code}
        if not settings.ssn_withholds:
            turned_off |= {findings.PAGES_UNREAD.code, findings.FILE_UNREAD.code}
        return [
            hold
            for hold in self.holds
            if hold["code"] not in turned_off and is_unsettled(hold, self.accepted, self.ssn_cleared)
            if not (hold["files"] and hidden.issuperset(hold["files"]))
        ]

    def is_withheld(self, settings: BuilderSettings) -> bool:
        """Return whether the gate keeps it from the public."""
        return any(settings.ssn_withholds or hold["code"] != SSN for hold in self.open_holds(settings))

    def is_indexed(self, settings: BuilderSettings) -> bool:
        """Return whether Solr has it: a public item, or one that only some networks may see."""
        return not (self.deleted or self.dark or self.visibility_now == PRIVATE or self.is_withheld(settings))

    def is_public(self, settings: BuilderSettings) -> bool:
        """Return whether anyone may see it. This is the one rule that every public output follows."""
        return self.visibility_now == PUBLIC and self.is_indexed(settings)

    @property
    def is_vetted(self) -> bool:
        """False while the resource folder may hold files that no load has checked."""
        return not (self.flags or self.attention)

    @property
    def may_be_shown(self) -> bool:
        """Whether its files, as they are now, have been through today's gate."""
        return self.is_vetted and self.screened >= SCREENING

    def narrow_to(self, asked: Access) -> bool:
        """Give it the access that a METS asks for, as far as that is less. True if anything changed."""
        before = self.visibility, self.dark, self.embargo_until, self.visibility_now
        self._note_who_limits(ROW_VISIBILITY, asked.visibility, self.visibility, asked.of_a_row)
        self._note_who_limits(ROW_EMBARGO, asked.embargo_until, self.embargo_until, asked.of_a_row)
        self.visibility = narrower(self.visibility, asked.visibility or PUBLIC)
        self.dark |= asked.dark
        if asked.embargo_until:
            meanwhile = self.embargo_visibility if self.embargo_until else PUBLIC
            self.embargo_visibility = narrower(meanwhile, asked.embargo_visibility)
            self.embargo_until = max(self.embargo_until, asked.embargo_until)
        return before != (self.visibility, self.dark, self.embargo_until, self.visibility_now)

    def _note_who_limits(self, limit: str, asked: object, present: object, is_of_a_row: bool) -> None:
        if asked and not is_of_a_row:
            self.keep_from_rows(limit)
        elif asked and not present and limit not in self.accepted:
            self.accepted = [*self.accepted, limit]

    @property
    def row_limits(self) -> list[str]:
        """Those of its limits that a later row may lift."""
        return [limit for limit in ROW_LIMITS if limit in self.accepted]

    def keep_from_rows(self, *limits: str) -> bool:
        """Keep any row from lifting these ROW_LIMITS, since another has set them too. True if one could."""
        before, self.accepted = self.accepted, [one for one in self.accepted if one not in limits]
        return before != self.accepted

    def lift_row_limits(self) -> None:
        """Take off the limits that only a row has set, for a later row to set its own."""
        if self.keep_from_rows(ROW_VISIBILITY):
            self.visibility = PUBLIC
        if self.keep_from_rows(ROW_EMBARGO):
            self.embargo_until = ""

    def make_outputs_due(self) -> None:
        """Mark it as changed, so that the web and Solr take it again."""
        self.revision, self.web_due, self.solr_due = self.revision + 1, True, True

    def reach(self, milestone: int) -> None:
        """Record that it has reached a milestone, counted from 1, and all those before."""
        self.milestones = dict.fromkeys(MILESTONES[:milestone], time.time()) | self.milestones

    def needs_work(self, installed: Set[str]) -> bool:
        """Return whether a poll that has the `installed` programs can do anything for the item."""
        return bool(self.flags or self.records_due) or any(set(needed) <= installed for needed in self.owed)

    def blockers(self) -> list[Finding]:
        """Return what a person must install or mend before the item can be done."""
        found = [findings.NEEDS_ATTENTION.about(self.id, self.attention)] if self.attention else []
        for programs in self.owed:
            kind = findings.OFFICE_OWED if programs[0].startswith("libreoffice") else findings.OCR_OWED
            found.append(
                kind.about(self.id, f"It needs these Debian packages or their like: {' '.join(programs)}.")
            )
        return found

    def pending_work(self, settings: BuilderSettings) -> list[Finding]:
        """Return its `blockers`, and a finding if Solr has yet to get its latest changes."""
        found = self.blockers()
        if self.solr_due and settings.solr_documents:
            found.append(findings.SOLR_OWED.about(self.id))
        return found


@dataclass
class VolumeEdit:
    """A volume under its lock, with what its Item's history should gain."""

    volume: Volume
    is_new: bool
    new_events: list[IdempotentEvent] = field(default_factory=list)
    deposits: dict[str, StoredFolder] = field(default_factory=dict)
    browse_values: dict[str, list[str]] | None = None
    listing: Listing | None = None

    def record(
        self, name: str, note: str = "", found: list[Finding] | None = None, failed: bool = False
    ) -> None:
        """Add an event to the Item's history."""
        self.new_events.append(
            IdempotentEvent(name, report_json(note, found or []), FAILURE if failed else SUCCESS)
        )

    def record_pending(self, found: list[Finding]) -> None:
        """Record what keeps the item from being done."""
        self.record(events.BULK_LOADED, "Work is pending.", found, failed=True)

    def record_holds(self, before: Volume, settings: BuilderSettings) -> None:
        """Record what the gate now has against the item, if that has changed.

        These events last: a restart leaves the holds as they are, and must not take them off the desk.
        """
        volume = self.volume
        old, new = ([] if one.deleted else one.open_holds(settings) for one in (before, volume))
        for event, is_of_numbers in ((events.SSN_CHECK, True), (events.RELEASE_CHECK, False)):
            was, now = (
                [one for one in holds if (one["code"] == SSN) == is_of_numbers] for holds in (old, new)
            )
            if {hold["digest"] for hold in was} != {hold["digest"] for hold in now}:
                note = "The item awaits review." if now else "Nothing awaits review any more."
                report = report_json(note, list(map(as_finding, now)), change=volume.revision)
                self.new_events.append(
                    IdempotentEvent(event, report, FAILURE if now else SUCCESS, lasting=True)
                )

    def settle(self, settings: BuilderSettings) -> None:
        """Work out what follows from the change."""
        volume, was_done = self.volume, self.volume.done
        volume.ssn_file = next(
            (one["subject"] for one in volume.open_holds(settings) if one["code"] == SSN), ""
        )
        is_public = volume.is_public(settings)
        volume.online &= is_public
        if is_public and volume.made_public is None:
            volume.made_public = time.time()
        waits = volume.web_due or (volume.solr_due and settings.solr_documents is not None)
        volume.done = volume.is_vetted and not (waits or volume.records_due or volume.owed)
        if volume.done and not (was_done or volume.deleted):
            self.record(events.BULK_LOADED, f"Load {volume.loads} is complete.")
            if is_public and volume.born_digital and volume.files:
                volume.reach(len(MILESTONES))
