"""Works on an item that needs more work, with no package."""

from tasks.builder import events, findings
from tasks.builder.catalogue.log import BuilderLog
from tasks.builder.catalogue.volume import Volume
from tasks.builder.files.inventory import SCREENING
from tasks.builder.findings import in_order
from tasks.builder.gate import rescreening
from tasks.builder.gate.notices import tell_of_faults
from tasks.builder.loading.inputs import LoadContext, RefusedError, ValidPackage
from tasks.builder.loading.journal import LoadJournal
from tasks.builder.loading.load import load_item, unsaved_outcome
from tasks.builder.loading.results import HELD, REFRESHED, REFUSED, HandlingResult, finish
from tasks.builder.mets.document import PackageClass
from tasks.common.findings import Finding
from tasks.items.findings import ON_HOLD


def refresh(context: LoadContext, volume: Volume) -> HandlingResult:
    """Load an item again from its resource folder alone."""
    key, kind = volume.key, PackageClass.ADDITIONAL_WORK
    if context.catalogue.is_held(key):
        found = [ON_HOLD.about(context.catalogue.item_id(key))]
        if rescreening.is_online_unscreened(context.library, volume):
            with context.catalogue.editing([key]) as [edit]:
                found += _taken_off_if_unscreened(edit.volume, "It cannot be screened while it is on hold.")
        return HandlingResult(volume.id, HELD, kind, key, found)
    journal = LoadJournal(context.library, key, f"after {volume.load}", "")
    try:
        outcome = unsaved_outcome(context, key, journal)
        outcome = outcome or load_item(context, key, journal, ValidPackage({}))
    except RefusedError as refusal:
        return _give_up(context, volume, findings.faults(in_order(refusal.findings)))
    handled = finish(context, key, journal, outcome, REFRESHED, kind)
    journal.close()
    return handled


def _give_up(context: LoadContext, seen: Volume, faults: list[Finding]) -> HandlingResult:
    key, kind = seen.key, PackageClass.ADDITIONAL_WORK
    with context.catalogue.editing([key]) as [edit]:
        edit.volume.flags = max(0, edit.volume.flags - seen.flags)
        edit.volume.attention = " ".join(f"{one.subject}: {one.message}" for one in faults[:5])
        taken_off = _taken_off_if_unscreened(edit.volume, "Its files could not be screened.")
        edit.record(events.BULK_LOADED, "The resource folder needs attention.", faults, failed=True)
    BuilderLog(context.catalogue).write(
        "The resource folder needs attention.", key, kind, found=faults, failed=True
    )
    found = [findings.NEEDS_ATTENTION.about(key, edit.volume.attention), *taken_off]
    found += tell_of_faults(context.library.settings, f"{key.did} needs attention", faults)
    return HandlingResult(str(key), REFUSED, kind, key, found)


def _taken_off_if_unscreened(volume: Volume, why: str) -> list[Finding]:
    if not (volume.online and volume.screened < SCREENING):
        return []
    volume.online = False
    volume.make_outputs_due()
    return [findings.TAKEN_OFF_THE_WEB.about(volume.key, why)]
