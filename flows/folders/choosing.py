"""Finds the sets of folders that a request is for."""

from collections.abc import Iterator
from typing import NamedTuple

from flows.folders.requests import FoldersRequest
from flows.pipelines import folder_flags, pipelines
from flows.runtime.folders import PipelineFolders, examine_folders, pipeline_folders
from flows.runtime.run import Run
from tasks.items.folders import rows
from tasks.items.folders.known import KnownFolders
from tasks.items.ledger import schema


class ChosenFolders(NamedTuple):
    """A set of folders, its pipeline, and whether only the ledger names it."""

    folders: KnownFolders
    pipeline: PipelineFolders
    is_only_remembered: bool = False


def choose_folders(run: Run, request: FoldersRequest) -> Iterator[ChosenFolders]:
    """Yield the sets that the flags name or, with no flag, those of the settings and then of the ledger."""
    flags, by_name = request.model_dump(include=set(folder_flags()), exclude_none=True), pipeline_folders()
    if flags:
        for name in (one.name for one in pipelines() if any(map(flags.get, one.folder_flags))):
            for owner in by_name[name].in_flags(run, flags):
                yield ChosenFolders(examine_folders(run, owner), by_name[name])
        return
    seen = set()
    for pipeline in by_name.values():
        for owner in pipeline.in_settings(run):
            yield ChosenFolders(folders := examine_folders(run, owner), pipeline)
            seen.add(folders.verdict.set_id)
    with run.ledger.database.reading() as transaction:
        sets = rows.read_sets(transaction).values()
        current = rows.read_folders(transaction, schema.folders.c.is_current)
    for known in (one for one in sets if one.id not in seen and one.pipeline in by_name):
        if places := {row.role: run.locate(row.place) for row in current if row.folder_set == known.id}:
            for owner in by_name[known.pipeline].in_ledger(run, known.name, places):
                yield ChosenFolders(
                    examine_folders(run, owner), by_name[known.pipeline], is_only_remembered=True
                )


def flag_list() -> str:
    """Return the folder flags, for a remedy."""
    return ", ".join(f"--{flag}" for flag in folder_flags())
