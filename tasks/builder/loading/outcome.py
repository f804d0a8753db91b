"""What a load made of an item, and how that enters the catalogue."""

import time
from dataclasses import replace

import msgspec

from tasks.builder import events
from tasks.builder.catalogue.holds import ItemHold, after_a_delete, after_load, is_unsettled
from tasks.builder.catalogue.volume import Volume, VolumeEdit
from tasks.builder.intake.sheets.records import RowChange
from tasks.builder.mets.access import Access
from tasks.builder.settings import BuilderSettings
from tasks.common.findings import Finding
from tasks.common.text import plural
from tasks.items.model import IdempotentEvent, StoredFolder, report_json


class Outcome(msgspec.Struct, frozen=True, rename={"inventory_md5": "seal"}):
    """The result of a load. `volume` has what the files and records say, and `asked` the access that the METS
    may narrow the item to. `inventory_md5` is that of the folder's new inventory.
    """

    volume: Volume
    inventory_md5: str
    flags_seen: int
    wanted_thumbnail: str
    browse_values: dict[str, list[str]]
    findings: list[Finding]
    counts: dict[str, int]
    asked: Access = msgspec.field(default_factory=Access)
    has_lost_files: bool = False
    row_change: RowChange | None = None

    def new_holds(self, before: Volume | None, settings: BuilderSettings) -> list[ItemHold]:
        """Return what the gate has found that nobody has been told of."""
        told = {hold["evidence"] for hold in before.holds} if before else set()
        after = replace(before, holds=self.volume.holds) if before else self.volume
        return [hold for hold in after.open_holds(settings) if hold["evidence"] not in told]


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
_OUTLAST_A_DELETE = ("revision", "loads", "withdrawn")
_STAFF_DECIDE = ("visibility", "dark", "aggregations")


def enter(
    edit: VolumeEdit, outcome: Outcome, token: str, what: str, deposits: dict[str, StoredFolder]
) -> None:
    """Enter a load in the catalogue."""
    made, volume = outcome.volume, edit.volume
    if edit.is_new or volume.deleted:
        # Deleting an item settles nothing that staff had closed, or had yet to review.
        kept = {name: getattr(volume, name) for name in _OUTLAST_A_DELETE}
        unsettled = [hold for hold in volume.holds if is_unsettled(hold, volume.accepted, volume.ssn_cleared)]
        volume = edit.volume = Volume(volume.id, created=time.time(), aggregations=made.aggregations, **kept)
        volume.narrow_to(made.access)
        volume.holds, volume.accepted = after_a_delete(unsettled), made.row_limits
    elif outcome.row_change:
        outcome.row_change.apply_to(volume)
    for name in FROM_THE_FILES:
        setattr(volume, name, getattr(made, name))
    volume.narrow_to(outcome.asked)
    volume.holds, volume.screened = after_load(volume.holds, made.holds), made.screened
    volume.withdrawn |= {name: one for name, one in made.withdrawn.items() if name in volume.withdrawn}
    # Staff may have changed the item while it was being loaded.
    has_other_thumbnail = volume.main_thumbnail not in ("", outcome.wanted_thumbnail)
    volume.records_due = has_other_thumbnail or any(
        getattr(volume, one) != getattr(made, one) for one in _STAFF_DECIDE
    )
    volume.main_thumbnail = volume.main_thumbnail if has_other_thumbnail else made.main_thumbnail
    volume.born_digital |= made.born_digital
    volume.archive = made.archive or volume.archive
    volume.flags, volume.attention = max(0, volume.flags - outcome.flags_seen), ""
    volume.has_outdated_page |= outcome.has_lost_files and volume.online
    volume.load, volume.loads, volume.saved = token, max(volume.loads + 1, made.loads), time.time()
    volume.make_outputs_due()
    edit.deposits, edit.browse_values = deposits, outcome.browse_values
    for name, stored in deposits.items():
        note = f"{plural(len(stored.md5s), 'file')} copied to {name} and read back."
        edit.new_events.append(IdempotentEvent(events.ARCHIVED, report_json(note), lasting=True))
    edit.record(events.LOADED, f"Load {volume.loads}: {what}.", outcome.findings)
    if blockers := volume.blockers():
        edit.record_pending(blockers)
