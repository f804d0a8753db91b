"""Writes one Item into a folder of the user's, as a BagIt bag or as plain files."""

from flows.preservation.replicas import claimed, find_replicas, replica_roots, working_folders
from flows.preservation.requests import BagRequest
from flows.runtime.orchestration import flow, task
from flows.runtime.run import Run, start_run
from tasks.common.errors import Fault, UsageError
from tasks.common.summary import Summary
from tasks.items.preservation.bagging import Extraction, extract, must_be_free


@flow(name="preservation-bag")
def write_bag(request: BagRequest) -> Summary:
    """Writes an Item's files, description and history as a BagIt bag."""
    with start_run("preservation-bag", request) as run:
        write_out(run, request.item, request.version or 0, request.out, as_a_bag=True)
    return run.summary


@task("write the Item out")
def write_out(run: Run, item: str, version: int, folder: str, as_a_bag: bool) -> None:
    """Write a version of an Item, or with 0 the Item as it is, from whichever copies are sound."""
    out, identifier = run.locate(folder), item.strip()
    if not run.ledger.history(identifier):
        run.ledger.existing([item])
    for role, place in (*working_folders(run), *(("replica", root) for root in replica_roots(run))):
        if out.is_same_place(place) or out.path_within(place):
            raise UsageError(
                f"{out} lies in the {role} folder, where it might be served or taken.",
                "Give a new folder elsewhere.",
            )
    must_be_free(out, as_a_bag)
    with claimed(run, find_replicas(run), [identifier], wait=True) as claim:
        if (job := claim.jobs.get(identifier)) is None:
            raise UsageError(f"{identifier} was purged.", "Nothing is left of it.")
        if version > job.state.version:
            raise UsageError(
                f"{identifier} has no version {version}.",
                "`stackroom preservation status ITEM` lists its versions.",
            )
        if run.summary.dry_run:
            return
        run.executor.connect()
        if isinstance(result := run.executor.call(extract, Extraction(job, version, out, as_a_bag)), Fault):
            raise result.as_error()
    run.summary.count(files=result[0], bytes_written=result[1])
    run.summary.notes.append(f"{identifier} is in {out}.")
