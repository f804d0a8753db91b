"""What a load made of an item, and how that enters the catalogue."""

import time
from dataclasses import dataclass

from tasks.builder import events, findings
from tasks.builder.catalogue.volume import Edit, Volume
from tasks.common.findings import Finding
from tasks.common.text import plural
from tasks.items.model import Happening, StoredFolder, report_json


@dataclass(frozen=True, slots=True)
class Outcome:
    """`volume` has what the files and records say. `seal` is the MD5 of the folder's new inventory."""

    volume: Volume
    seal: str
    flags_seen: int
    wanted_thumbnail: str
    texts_with_ssn: dict[str, str]
    browse_values: dict[str, list[str]]
    findings: list[Finding]
    counts: dict[str, int]

    def new_ssn_file(self, volume: Volume | None) -> str:
        """The first text with a number that nobody has been told of."""
        known = {*volume.ssn_found, *volume.ssn_cleared} if volume else set()
        return next((name for name, md5 in self.texts_with_ssn.items() if md5 not in known), "")


FROM_THE_FILES = (
    "title",
    "byline",
    "type",
    "pages",
    "files",
    "kilobytes",
    "text_searchable",
    "serial",
    "owed",
)
_STAFF_DECIDE = ("visibility", "dark", "aggregations")


def enter(edit: Edit, outcome: Outcome, token: str, what: str, deposits: dict[str, StoredFolder]) -> None:
    made, volume = outcome.volume, edit.volume
    if edit.is_new or volume.deleted:
        volume = edit.volume = Volume(
            volume.id, revision=volume.revision, loads=volume.loads, created=time.time()
        )
        volume.visibility, volume.dark, volume.aggregations = made.visibility, made.dark, made.aggregations
    for name in FROM_THE_FILES:
        setattr(volume, name, getattr(made, name))
    # Staff may have changed the item while it was being loaded.
    has_other_thumbnail = volume.main_thumbnail not in ("", outcome.wanted_thumbnail)
    volume.records_due = has_other_thumbnail or any(
        getattr(volume, one) != getattr(made, one) for one in _STAFF_DECIDE
    )
    volume.main_thumbnail = volume.main_thumbnail if has_other_thumbnail else made.main_thumbnail
    volume.born_digital |= made.born_digital
    volume.archive = made.archive or volume.archive
    volume.flags, volume.attention = max(0, volume.flags - outcome.flags_seen), ""
    volume.load, volume.loads, volume.saved = token, volume.loads + 1, time.time()
    volume.make_outputs_due()
    edit.deposits, edit.browse_values = deposits, outcome.browse_values
    for name, stored in deposits.items():
        note = f"{plural(len(stored.md5s), 'file')} copied to {name} and read back."
        edit.happenings.append(Happening(events.ARCHIVED, report_json(note), lasting=True))
    edit.record(events.LOADED, f"Load {volume.loads}: {what}.", outcome.findings)
    if name := outcome.new_ssn_file(volume):
        volume.ssn_file = name
        edit.record_ssn_check("A text awaits review.", findings.POSSIBLE_SSN.about(name))
    volume.ssn_found = sorted({*volume.ssn_found, *outcome.texts_with_ssn.values()} - set(volume.ssn_cleared))
    if debts := volume.debts():
        edit.record(events.BULK_LOADED, "Work is owed.", debts, failed=True)
