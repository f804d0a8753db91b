"""An item as the catalogue has it, and the rules that follow from that alone."""

import time
from dataclasses import dataclass, field
from typing import Any

from tasks.builder import events, findings
from tasks.builder.identifiers import Key
from tasks.builder.mets.description import PRIVATE, PUBLIC
from tasks.common.findings import Finding
from tasks.common.settings.builder import BuilderSettings
from tasks.items.model import FAILURE, SUCCESS, Happening, StoredFolder, report_json

MILESTONES = ("digital acquisition", "image processing", "quality control", "online complete")


@dataclass
class Volume:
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
    ssn_file: str = ""
    ssn_found: list[str] = field(default_factory=list)
    """The MD5s of the texts that may hold a number, and of those that someone has read and cleared."""
    ssn_cleared: list[str] = field(default_factory=list)

    revision: int = 0
    """Rises whenever the web and Solr need the item again."""
    load: str = ""
    """The token of the last load, so that a rerun does not count it twice."""
    loads: int = 0
    flags: int = 0
    """Requests for additional work. A load takes off those that it saw, so a later one is not lost."""
    owed: list[list[str]] = field(default_factory=list)
    """For each kind of work that is owed, the programs that it lacked."""
    attention: str = ""
    online: bool = False
    records_due: bool = False
    web_due: bool = False
    solr_due: bool = False
    done: bool = False

    @property
    def key(self) -> Key:
        return Key(*self.id.split("_"))

    def is_indexed(self, settings: BuilderSettings) -> bool:
        """Solr also has the items that only some addresses may see, marked as such."""
        withheld = settings.ssn_withholds and self.ssn_file
        return not (self.deleted or self.dark or withheld or self.visibility == PRIVATE)

    def is_public(self, settings: BuilderSettings) -> bool:
        """The one rule that every public output follows."""
        return self.visibility == PUBLIC and self.is_indexed(settings)

    @property
    def is_vetted(self) -> bool:
        """False while the resource folder may hold files that no load has checked."""
        return not (self.flags or self.attention)

    def make_outputs_due(self) -> None:
        self.revision, self.web_due, self.solr_due = self.revision + 1, True, True

    def reach(self, milestone: int) -> None:
        self.milestones = dict.fromkeys(MILESTONES[:milestone], time.time()) | self.milestones

    def debts(self) -> list[Finding]:
        """What a person must install or mend before the item can be done."""
        found = [findings.NEEDS_ATTENTION.about(self.id, self.attention)] if self.attention else []
        for programs in self.owed:
            kind = findings.OFFICE_OWED if programs[0].startswith("libreoffice") else findings.OCR_OWED
            found.append(
                kind.about(self.id, f"It needs these Debian packages or their like: {' '.join(programs)}.")
            )
        return found


@dataclass
class Edit:
    """A volume under its lock, with what its Item's history should gain."""

    volume: Volume
    is_new: bool
    happenings: list[Happening] = field(default_factory=list)
    deposits: dict[str, StoredFolder] = field(default_factory=dict)
    browse_values: dict[str, list[str]] | None = None

    def record(
        self, name: str, note: str = "", found: list[Finding] | None = None, failed: bool = False
    ) -> None:
        self.happenings.append(
            Happening(name, report_json(note, found or []), FAILURE if failed else SUCCESS)
        )

    def record_ssn_check(self, note: str, *found: Finding) -> None:
        """It lasts, since a restart leaves the flag as it is, and must not take it off the desk."""
        report = report_json(note, found, load=self.volume.loads)
        self.happenings.append(
            Happening(events.SSN_CHECK, report, FAILURE if found else SUCCESS, lasting=True)
        )

    def settle(self, settings: BuilderSettings) -> None:
        """Works out what follows from the change."""
        volume, was_done = self.volume, self.volume.done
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
