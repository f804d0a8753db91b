"""Chooses the files that a load deposits in the archive, and those that it may then delete."""

from collections.abc import Mapping
from dataclasses import replace

from tasks.builder import names
from tasks.builder.derivatives.making import MadeFiles
from tasks.builder.files import merging
from tasks.builder.files.inventory import File
from tasks.builder.loading import archive
from tasks.builder.loading.inputs import LoadContext, LoadInputs
from tasks.builder.loading.journal import LoadJournal
from tasks.builder.loading.load_plan import LoadPlan


def archive_new_files(
    context: LoadContext, inputs: LoadInputs, plan: LoadPlan, gathered: MadeFiles, journal: LoadJournal
) -> str:
    """Deposit what is new, as it was delivered, and return where, if there was anything.

    Each file of `gathered` is told which deposit has it.
    """
    root, files, catalogue = context.library.archive, gathered.files, context.catalogue
    if root is None:
        return ""
    for name in deletable(inputs, gathered):
        facts = files[name].facts
        if name in inputs.delivered.files or not all(
            archive.holds(root / facts.deposit, {name: facts.md5}, context.workers)
        ):
            files[name] = _in_deposit(files[name], "")
    if not (chosen := files_to_deposit(inputs, plan.merged.files, gathered)):
        return ""
    context.check_locks()
    on_record = item.files if (item := catalogue.ledger.get(catalogue.item_id(inputs.key))) else {}
    stem = f"{inputs.key}_{inputs.day:%Y%m%d}"
    folder = archive.deposit(
        root, stem, chosen, context.workers, on_record, journal.notes.deposits, journal.save
    )
    for name, file in files.items():
        if name in chosen or names.as_delivered(name) in chosen:
            files[name] = _in_deposit(file, folder)
    return str(root / folder)


def files_to_deposit(inputs: LoadInputs, start: Mapping[str, File], gathered: MadeFiles) -> dict[str, File]:
    """Return the files that were delivered or that no deposit has. `start` are those before any was made."""
    new = {
        name: file
        for name, file in gathered.files.items()
        if name in inputs.delivered.files or not (file.facts.deposit or names.is_reading(name))
        if name in start or not name.startswith(names.BACKUPS)
    }
    # A supplied file that we cleaned or shrank is deposited as it came.
    originals = {
        name: start[name]
        for name in new
        if name in start and name in gathered.made and not start[name].facts.source
    }
    # So is one that the METS has dropped, or that has been given another name.
    delivered = merging.wanted(inputs.delivered.files, inputs.settings)
    originals |= {name: file for name, file in delivered.items() if name not in start}
    return {name: file for name, file in (new | originals).items() if inputs.archiving.takes(name)}


def deletable(inputs: LoadInputs, gathered: MadeFiles) -> list[str]:
    """Return the masters that need not stay in the resource folder, given that there is an archive.

    Once `archive_new_files` has run, each has a copy that was read back in this load.
    """
    return [
        name
        for name, file in gathered.files.items()
        if inputs.archiving.takes(name) and file.facts.deposit
        if names.matches(inputs.settings.delete_after_archive, name)
        if not (names.is_record(name) or name in gathered.unfinished)
    ]


def _in_deposit(file: File, deposit: str) -> File:
    return replace(file, facts=replace(file.facts, deposit=deposit))
