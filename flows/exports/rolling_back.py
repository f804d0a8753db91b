"""The flows that list an export's releases, and publish an earlier one again."""

from flows.exports.allowing import record_signed
from flows.exports.preparing import claim_folder, locked, published_at
from flows.exports.public_folder import check_public_folder, update_public_folder
from flows.exports.publishing import is_on_hold, open_last_releases
from flows.exports.requests import ReleasesRequest, RollBackRequest
from flows.runtime.orchestration import flow, task
from flows.runtime.run import Run, start_run
from tasks.common.errors import BlockedError, UsageError
from tasks.common.summary import Row, Summary
from tasks.exports.releases.published_file import PublishedFile
from tasks.exports.releases.release import Release, item_id, products_in, read_release, records_of
from tasks.exports.releases.rollback import Rollback, plan_rollback
from tasks.exports.settings import ExportSettings


@flow(name="export-releases")
def list_releases(request: ReleasesRequest) -> Summary:
    """List the published release of an export, and the earlier ones that are kept."""
    with start_run("export-releases", request) as run:
        run.stores_its_summary = False
        for published, last in _last_releases(run, request.file).items():
            for release in (published.private.kept() | {last.number: last}).values():
                state = "kept" if release is not last else "published" if last.md5 else "removed"
                row: Row = {
                    "file": published.file.name,
                    "created": release.created,
                    "release": release.number,
                }
                run.summary.rows.append(row | {"records": release.records, "state": state})
    return run.summary


@flow(name="roll-back-export")
def roll_back_export(request: RollBackRequest) -> Summary:
    """Publish a kept release of an export again, and keep the one that it replaces."""
    with start_run("export-rollback", request) as run:
        files = [*_last_releases(run, request.file)]
        locations = [published.file for published in files]
        check_public_folder(run, locations)
        claim_folder(run, locations[0].parent, scheduled=False)
        with locked(run, locations):
            if is_on_hold(run, [*map(item_id, locations)]):
                raise BlockedError("Nothing was rolled back, since it is on hold.", "Release it first.")
            open_last_releases(files)
            for rollback in plan_rollback(files, request.to, force=request.force):
                restore_release(rollback, ExportSettings.of(run.settings).keep_releases)
                record_signed(run, request.by, [rollback.ledger_update(request.reason)])
                run.summary.count(rolled_back=1)
                run.summary.notes += rollback.notes()
            update_public_folder(run, files)
    return run.summary


@task("roll back")
def restore_release(rollback: Rollback, keep: int) -> None:
    """Put a kept release in place of the published file."""
    rollback.carry_out(keep)


def _last_releases(run: Run, location: str) -> dict[PublishedFile, Release]:
    """Return the release on record of a file, or those of a folder's products."""
    named = run.locate(location)
    records = {file: read_release(records_of(file)) for file in (named, *products_in(named))}
    if not any(records.values()):
        raise UsageError(f"{named} has no release on record.", "Give the location that the export names.")
    return {published_at(run, file): release for file, release in records.items() if release}
