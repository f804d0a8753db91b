"""Deletes the zips whose files all have copies."""

from collections.abc import Sequence
from functools import partial

from flows.runtime.orchestration import task
from flows.runtime.run import Run
from tasks.common.errors import Fault
from tasks.common.storage import Location
from tasks.common.storage.deleting import Deletion
from tasks.items.preservation.replicated import Replicated
from tasks.newspapers import findings
from tasks.newspapers.sorting.zips import delete_zip, whole_zips, zip_of


def delete_zips(run: Run, files: Sequence[Deletion], replicated: Replicated) -> set[Location]:
    """Delete each zip of which every file is among these, and name the others. Return the files that went."""
    gone, whole = set[Location](), whole_zips(files)
    run.executor.run_batches(
        _delete.bind(run).bind(replicated),
        whole,
        on_result=lambda its_files, _: gone.update(file.source for file in its_files),
        label=lambda its_files: zip_of(its_files).location,
    )
    kept = {zip_of([file]) for file in files} - set(map(zip_of, whole))
    run.summary.findings += [findings.ZIP_KEPT.about(archive.location) for archive in kept]
    return gone


@task("delete zips")
def _delete(run: Run, replicated: Replicated, batch: Sequence[Sequence[Deletion]]) -> Sequence[Fault | None]:
    """Delete zips from the FTP folder, unless this is a dry run."""
    return (
        [None] * len(batch)
        if run.summary.dry_run
        else run.executor.map(partial(delete_zip, replicated), batch)
    )
