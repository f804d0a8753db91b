"""One load of one item: from its package, or from its resource folder alone.

Nothing that the library has is touched until the new version is whole. Then come, in an order that a rerun
can pick up anywhere: the archive, the resource folder, the catalogue.
"""

from tasks.builder import findings, names
from tasks.builder.derivatives import making
from tasks.builder.derivatives.comparing import compare_copies, compare_replaced_copies
from tasks.builder.derivatives.jobs import JobContext
from tasks.builder.derivatives.viewing.work_area import WorkArea
from tasks.builder.files import doubts
from tasks.builder.identifiers import Key
from tasks.builder.loading import archive
from tasks.builder.loading.depositing import archive_new_files, deletable
from tasks.builder.loading.inputs import LoadContext, RefusedError, ValidPackage, read_inputs
from tasks.builder.loading.installing import Installer
from tasks.builder.loading.journal import LoadJournal
from tasks.builder.loading.load_plan import plan_load
from tasks.builder.loading.new_version import describe_version, received_mets
from tasks.builder.loading.outcome import Outcome, enter
from tasks.builder.mets.structure import listed_pages
from tasks.items.model import StoredFolder


def load_item(context: LoadContext, key: Key, journal: LoadJournal, delivered: ValidPackage) -> Outcome:
    """Make an item's next version, archive it and install it. `save` then enters it in the catalogue.

    Raises RefusedError, with nothing changed, if the content is at fault.
    """
    inputs = read_inputs(context, key, journal.notes.day, delivered)
    plan = plan_load(inputs)
    start, settings = plan.merged.files, inputs.settings
    shared = JobContext(settings, journal.folder, plan.ocr_models, WorkArea.of(context.library, key))
    gathered = making.make_missing(plan.derivatives, shared, context.workers)
    if findings.faults(found := [*plan.findings, *gathered.findings, *making.notes_on(start)]):
        raise RefusedError(found)
    compare_replaced_copies(gathered.files, settings, context.workers)
    listed = listed_pages(inputs.mets, [*plan.merged.archived, *gathered.files])
    compare_copies(gathered.files, plan.merged.archived, listed, settings, context.workers)
    arrived = [name for name, file in start.items() if file.arrival]
    replaced_words = doubts.mark_new_files(
        gathered.files, arrived, inputs.live.inventory, plan.merged.lost_pages, settings
    )
    gathered.files |= received_mets(inputs)
    deposit = archive_new_files(context, inputs, plan, gathered, journal)
    only_archived = deletable(inputs, gathered) if context.library.archive else []
    version = describe_version(
        inputs, plan, gathered, deposit=deposit, only_archived=only_archived, replaced_words=replaced_words
    )
    Installer(context, inputs, journal).install(version)
    return version.outcome


def unsaved_outcome(context: LoadContext, key: Key, journal: LoadJournal) -> Outcome | None:
    """Return the outcome of an interrupted load that got as far as the resource folder, if there is one."""
    outcome, inventory = journal.notes.outcome, context.library.folder_of(key) / names.INVENTORY
    return outcome if outcome and inventory.exists() and inventory.md5() == outcome.inventory_md5 else None


def save(context: LoadContext, key: Key, journal: LoadJournal, outcome: Outcome, what: str) -> None:
    """Enter a load and its deposits in the catalogue, unless an interrupted run already has."""
    root = context.library.archive
    found = {name: archive.md5s_in(root / name) for name in journal.notes.deposits} if root else {}
    deposits = {name: StoredFolder(str(root / name), md5s) for name, md5s in found.items() if md5s and root}
    with context.catalogue.editing([key]) as [edit]:
        if edit.volume.load != journal.notes.token:
            enter(edit, outcome, journal.notes.token, what, deposits)
