"""The flows that list an export's releases, and publish an earlier one again."""

from contextlib import suppress
from functools import partial

from flows.exports import sources
from flows.exports.outlets import locked, released_at
from flows.exports.publishing import is_on_hold
from flows.exports.requests import ReleasesRequest, RollBackRequest
from flows.runtime.orchestration import flow
from flows.runtime.run import Run, start_run
from tasks.common.errors import BlockedError, UsageError
from tasks.common.summary import Row, Summary
from tasks.common.text import plural
from tasks.exports.contents import (
    UNREADABLE,
    disclosed_by,
    dois_in,
    hidden_in,
    media_addresses,
    unhidden_among,
)
from tasks.exports.history import hidden_in_history, revised_since
from tasks.exports.holds import NOT_HELD
from tasks.exports.outlet import ROLLED_BACK, Outlet
from tasks.exports.releases import EXPORT, EXPORTED, Release, item_id
from tasks.exports.settings import ExportSettings
from tasks.items.ledger.editing import apply_updates
from tasks.items.ledger.history import Agent
from tasks.items.model import Happening, StoredFolder, Update, report_json

_CORRECT_OR_FORCE = "Correct the source and export again. To publish them all the same, add --force."
_SEE_THE_LIST = "`stackroom export releases` lists those that are kept; name one with --to."


@flow(name="export-releases")
def list_releases(request: ReleasesRequest) -> Summary:
    """Lists the published release of an export, and the earlier ones that are kept."""
    with start_run("export-releases", request) as run:
        run.stores_its_summary = False
        for outlet in released_at(run, request.file):
            last = _last(outlet)
            for release in (outlet.private.kept() | {last.number: last}).values():
                state = "kept" if release is not last else "published" if last.md5 else "removed"
                row: Row = {"file": outlet.file.name, "created": release.created, "release": release.number}
                run.summary.rows.append(row | {"records": release.records, "state": state})
    return run.summary


@flow(name="roll-back-export")
def roll_back_export(request: RollBackRequest) -> Summary:
    """Publishes a kept release of an export again, and keeps the one that it replaces."""
    with start_run("export-rollback", request) as run:
        outlets = released_at(run, request.file)
        files = [outlet.file for outlet in outlets]
        sources.use_folder(run, files[0].parent, scheduled=False)
        with locked(run, files):
            if is_on_hold(run, [*map(item_id, files)]):
                raise BlockedError("Nothing was rolled back, since it is on hold.", "Release it first.")
            for outlet in outlets:
                outlet.catch_up()
            wanted = _undoing(outlets) if request.to is None else _as_of(outlets, request.to)
            returning = {outlet: _check(outlet, release, request.force) for outlet, release in wanted.items()}
            older = {outlet: _older(outlet, release, request.force) for outlet, release in wanted.items()}
            for outlet, release in wanted.items():
                _restore(run, request, outlet, release)
                if count := older[outlet]:
                    run.summary.notes.append(f"It has {plural(count, 'record')} in an older version.")
                if count := returning[outlet]:
                    run.summary.notes.append(
                        f"It brings back {plural(count, 'record')} of removed specimens or media."
                    )
    return run.summary


def _last(outlet: Outlet) -> Release:
    last = outlet.last_release()
    assert last is not None
    return last


def _undoing(outlets: list[Outlet]) -> dict[Outlet, Release]:
    """The releases that the newest publication replaced. It may have left some products unchanged."""
    current = {outlet: _last(outlet) for outlet in outlets}
    newest, wanted = max(release.number for release in current.values()), {}
    for outlet, release in current.items():
        if release.number == newest:
            if (previous := outlet.private.kept().get(release.previous or 0)) is None:
                raise UsageError(f"No release of {outlet.file} before this one is kept.", _SEE_THE_LIST)
            wanted[outlet] = previous
    return wanted


def _as_of(outlets: list[Outlet], number: int) -> dict[Outlet, Release]:
    """The release that each file had once that number was published."""
    wanted = {}
    for outlet in outlets:
        last = _last(outlet)
        known = outlet.private.kept() | ({last.number: last} if last.md5 else {})
        if not (earlier := [one for one in known if one <= number]):
            raise UsageError(f"Release {number} of {outlet.file} is not kept.", _SEE_THE_LIST)
        wanted[outlet] = known[max(earlier)]
    if all(release.number != number for release in wanted.values()):
        raise UsageError(f"Release {number} is not kept.", _SEE_THE_LIST)
    return wanted


def _is_published(outlet: Outlet, release: Release) -> bool:
    return release.number == _last(outlet).number and outlet.holds(release)


def _check(outlet: Outlet, release: Release, force: bool) -> int:
    """Refuse a damaged release, and one that shows what has since been withdrawn or hidden.

    Returns how many of its specimens and media are not in the published file.
    """
    if _is_published(outlet, release):
        return 0
    kept, last = outlet.kept_file(release), _last(outlet)
    published = [outlet.file] if last.records and outlet.holds(last) else []
    with kept.open() as file:
        returning = set(dois_in(file)) if release.records else set()
    for one in published:
        with one.open() as file:
            returning.difference_update(dois_in(file))
    if force or not release.records:
        return len(returning)
    if withdrawn := returning & outlet.private.withdrawn_since(release.number):
        raise BlockedError(
            f"Release {release.number} of {outlet.file} would bring back {plural(len(withdrawn), 'record')} "
            "that the source has since withdrawn.",
            _CORRECT_OR_FORCE,
        )
    # A specimen may have been hidden in one release, and left out of the next.
    later = [one for one in outlet.private.kept().values() if one.number > release.number and one.records]
    files = [outlet.private.folder_of(one.number) / outlet.file.name for one in later]
    hidden: dict[bytes, int] = {}
    for one in [*(path for path in files if path.exists()), *published]:
        with one.open() as file, suppress(*UNREADABLE):
            hidden |= hidden_in(file)
    with kept.open() as file:
        disclosed = disclosed_by(file, hidden)
        # A run that was held back has left no file.
        known = set[int]().union(*(hidden_in_history(outlet.history(one)) for one in (*later, last)))
        disclosed |= unhidden_among(file, known)
    if disclosed:
        raise BlockedError(
            f"Release {release.number} of {outlet.file} would show what has since been generalised or "
            f"withheld in {plural(len(disclosed), 'record')}, such as {min(disclosed).decode()}.",
            _CORRECT_OR_FORCE,
        )
    return len(returning)


def _older(outlet: Outlet, release: Release, force: bool) -> int:
    """Refuse an image's replaced address, and return how many records are in an older version."""
    if _is_published(outlet, release) or not release.records:
        return 0
    last = _last(outlet)
    later = [one for one in outlet.private.kept().values() if one.number > release.number]
    revised = revised_since(outlet.history(release), map(outlet.history, (*later, last)))
    with outlet.kept_file(release).open() as file:
        older, replaced = revised.intersection(dois_in(file)), media_addresses(file, revised)
    if replaced and last.records and outlet.holds(last):
        with outlet.file.open() as file:
            replaced -= media_addresses(file, revised)
    if replaced and not force:
        raise BlockedError(
            f"Release {release.number} of {outlet.file} would bring back the address that a later version "
            f"replaced in {plural(len(replaced), 'media record')}, such as {min(replaced)[0].decode()}.",
            _CORRECT_OR_FORCE,
        )
    return len(older)


def _restore(run: Run, request: RollBackRequest, outlet: Outlet, kept: Release) -> None:
    file, release = outlet.file, _last(outlet)
    if not _is_published(outlet, kept):
        release = run.task("roll back", partial(outlet.restore, kept, release))
    outlet.tidy(release, ExportSettings.of(run.settings).keep_releases)
    outlet.show_changes(release)
    outlet.show_fixes(None)
    outlet.show_report(ROLLED_BACK, release.report | release.facts)
    note = f"Rolled back to release {release.number}. {request.reason}".strip()
    event = Happening(EXPORTED, report_json(note, why=request.reason, rolled_back=True, **release.facts))
    stored = {EXPORT: StoredFolder(str(file.parent), {file.name: release.md5})}
    update = Update(item_id(file), [EXPORT], {"file": str(file), **NOT_HELD}, stored, [event])
    with run.ledger.database.writing() as transaction:
        apply_updates(transaction, Agent(request.by, run=run.summary.flow_run_id), [update])
    run.summary.count(rolled_back=1)
    run.summary.notes.append(
        f"{file} is release {release.number} again, of {release.created[:10]}, "
        f"with {plural(release.records, 'record')}."
    )
