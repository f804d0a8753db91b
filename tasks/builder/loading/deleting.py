"""Carries out a package that asks for its item to be deleted."""

from tasks.builder import events, names
from tasks.builder.catalogue.log import BuilderLog
from tasks.builder.identifiers import Key
from tasks.builder.intake.moving import Mover
from tasks.builder.intake.processing import ClaimedPackage
from tasks.builder.loading.inputs import LoadContext
from tasks.builder.loading.journal import LoadJournal
from tasks.builder.loading.results import DELETED, HandlingResult
from tasks.builder.mets.document import PackageClass

_REQUEST = f"{names.BACKUPS}/delete_request"


def delete_item(
    context: LoadContext, mover: Mover, claimed: ClaimedPackage, key: Key, journal: LoadJournal
) -> HandlingResult:
    """Mark an item as deleted, and move its files and the request to the deleted folder."""
    notes, library = journal.notes, context.library
    if not notes.holding:
        choices = names.lettered(f"{key}_{notes.day:%Y%m%d}")
        notes.holding = next(name for name in choices if not (library.deleted / name).is_folder())
        journal.save()
    with context.catalogue.editing([key]) as [edit]:
        if (volume := edit.volume).load != notes.token:
            volume.deleted, volume.load = True, notes.token
            volume.aggregations, edit.browse_values = [], {}
            volume.flags, volume.owed, volume.attention, volume.records_due = 0, [], "", False
            volume.make_outputs_due()
            edit.record(
                events.WITHDRAWN, f"Its files are held in {notes.holding}. The archive keeps its copies."
            )
    context.check_locks()
    holding, folder = library.deleted / notes.holding, library.folder_of(key)
    if folder.walk():
        mover.move_folder(folder, holding)
    folder.prune(up_to=library.resources)
    BuilderLog(context.catalogue).write("Deleted.", key, PackageClass.DELETE, detail=str(holding))
    mover.move_folder(claimed.location, holding / _REQUEST)
    journal.close()
    return HandlingResult(str(key), DELETED, PackageClass.DELETE, key, detail=str(holding))
