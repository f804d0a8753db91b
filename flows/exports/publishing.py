"""The flow that publishes exports: check, compare with the last release, and publish or hold back."""

import shlex
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import groupby, islice, zip_longest
from operator import attrgetter

from flows.exports import sources
from flows.exports.building import Building, Scratch
from flows.exports.candidates import Candidate
from flows.exports.metadata import metadata_for
from flows.exports.outlets import locked, outlet_at
from flows.exports.requests import ExportRequest
from flows.runtime.orchestration import flow
from flows.runtime.run import Run, start_run
from tasks.common.errors import BlockedError, Fault
from tasks.common.storage import Location
from tasks.common.summary import Summary
from tasks.common.text import plural
from tasks.common.user import user_name
from tasks.exports import findings
from tasks.exports.contents import UNREADABLE, dois_in
from tasks.exports.holds import ALLOWANCE, HeldBack
from tasks.exports.outlet import REPORT
from tasks.exports.private import CHANGES, private_root
from tasks.exports.releases import ALLOWED, BLOCKED, EXPORT, EXPORTED, HELD_BACK, item_id, products_in
from tasks.items.findings import ON_HOLD
from tasks.items.model import FAILURE, Happening, Update, report_json

_HOLDS_SHOWN = 5


@flow(name="export-specimens")
def export_specimens(request: ExportRequest) -> Summary:
    """Exports openDS specimens as a DOI list, a Darwin Core Archive or a Darwin Core Data Package."""
    with start_run("export", request) as run:
        recipe = sources.recipe_of(request)
        metadata = metadata_for(run, recipe, *sources.given_eml(run, request), request)
        source = sources.source_of(run, request, recipe)
        outputs = sources.outputs_of(run, request, recipe.products)
        building = Building(run, recipe, metadata, _scratch(run, request, outputs[0]), source)
        if refusal := _export(run, request, building, outputs):
            # It fails the run, which is what raises a schedule's alert.
            raise refusal
    return run.summary


def _scratch(run: Run, request: ExportRequest, first: Location) -> Scratch:
    """A scheduler's workers leave their rows in the private folder, since some may never be published."""
    shared = private_root(run.settings, run.locate)
    return Scratch.choose(
        run, request.scratch, run.settings.home_folder / "scratch", shared, first.canonical()
    )


def _export(
    run: Run, request: ExportRequest, building: Building, outputs: list[Location]
) -> BlockedError | None:
    """Build the files and decide on them. Returns the refusal, if they were not let through."""
    outlets = [outlet_at(run, output, building.scratch.work) for output in outputs]
    ids = [*map(item_id, outputs)]
    known = run.task("open the ledger", lambda: run.ledger).items(ids)
    with failure_recorded(run, [*known]), locked(run, outputs):
        for outlet in outlets:
            run.task("look at the last release", outlet.catch_up)
        if is_on_hold(run, ids):
            return None
        with building.files() as built:
            # Someone may have put a hold on it during a long reading.
            if run.summary.status != "done" or is_on_hold(run, ids):
                return None
            parts = zip_longest(building.recipe.products, built, outlets)
            candidates = [Candidate(building, *part) for part in parts]
            return _decide(run, request, [one for one in candidates if one.built or one.last])


def is_on_hold(run: Run, ids: list[str]) -> bool:
    """Whether a person has put one of these Items on hold. The summary names each."""
    held = [ON_HOLD.about(item.id) for item in run.ledger.items(ids).values() if item.held]
    run.summary.findings += held
    return bool(held)


@contextmanager
def failure_recorded(run: Run, items: list[str]) -> Iterator[None]:
    """Gives the Items an event if the work fails."""
    messages = []
    try:
        yield
    except Exception as error:
        messages.append(Fault.of(error).message)
        raise
    finally:
        if messages or run.summary.failures:
            failure = Happening(EXPORTED, report_json("".join(messages), run.summary.failures), FAILURE)
            run.ledger.update([Update(item, [EXPORT], happenings=[failure]) for item in items])


def _decide(run: Run, request: ExportRequest, candidates: list[Candidate]) -> BlockedError | None:
    """Products of one pass are published together or not at all, so that their counts match."""
    if request.strict and not candidates:
        return BlockedError("No record matches.", "Check the source and the conditions.")
    failed = max((one.review.failed_checks for one in candidates if one.review), default=0)
    if request.strict and failed:
        for one in candidates:
            one.withhold(BLOCKED, together=[])
        return BlockedError(
            f"{plural(failed, 'check')} failed, so nothing was published.",
            "Work through the fix list, or leave out --strict.",
        )
    is_forced = not _is_let_through(run, candidates)
    if is_forced and not request.force:
        return _hold_back(run, request, candidates)
    number = _next_number(run, candidates)
    for one in candidates:
        if one.holds and is_forced:
            _record_force(run, one)
        one.publish(number)
    _tell_of_other_products(run, candidates)
    return None


def _tell_of_other_products(run: Run, candidates: list[Candidate]) -> None:
    """Name the files of the folder that this run did not make, and that still have withdrawn records."""
    if not (changed := [one for one in candidates if not one.is_unchanged and one.withdrawn]):
        return
    made = {one.outlet.file for one in candidates}
    for file in products_in(changed[0].outlet.file.parent):
        if file not in made:
            _tell_of_withdrawn(run, file, changed[0].withdrawn, "Export that product too.")


def _tell_of_withdrawn(run: Run, file: Location, withdrawn: frozenset[int], remedy: str) -> None:
    if withdrawn and file.exists():
        with file.open() as content, suppress(*UNREADABLE):
            if count := len(withdrawn.intersection(dois_in(content))):
                records = plural(count, "record")
                run.summary.notes.append(
                    f"{file} still has {records} that the source has withdrawn. {remedy}"
                )


def _is_let_through(run: Run, candidates: list[Candidate]) -> bool:
    items = run.ledger.items([one.item for one in candidates])
    allowances = {item.id: item.content.get(ALLOWANCE, {}) for item in items.values()}
    waiting = [
        hold
        for one in candidates
        for hold in one.holds
        if not hold.is_covered_by(allowances.get(one.item, {}))
    ]
    return not waiting


def _record_force(run: Run, forced: Candidate) -> None:
    messages = [hold.message for hold in forced.holds]
    run.summary.notes += [f"{forced.outlet.file} is forced. {message}" for message in messages[:_HOLDS_SHOWN]]
    event = Happening(ALLOWED, report_json(f"By {user_name()}, with --force.", holds=messages))
    run.ledger.update([Update(forced.item, [EXPORT], happenings=[event])])


def _next_number(run: Run, candidates: list[Candidate]) -> int:
    """The products of a folder share their numbers, so that one number names what went out together."""
    files = {one.outlet.file for one in candidates}
    for file in [*files]:
        if file in (fellows := products_in(file.parent)):
            files.update(fellows)
    taken = [outlet_at(run, file).highest_number() for file in files]
    return max([0, *taken, *(one.last.number for one in candidates if one.last)]) + 1


def _hold_back(run: Run, request: ExportRequest, candidates: list[Candidate]) -> BlockedError:
    ids = [one.item for one in candidates]
    for one in candidates:
        one.withhold(HELD_BACK, together=ids)
        file, changes = one.outlet.file, one.outlet.private.report(CHANGES)
        for code, holds in groupby(one.holds, attrgetter("code")):
            kind = findings.HOLDS[code]
            run.summary.findings += [kind.about(file, hold.message) for hold in islice(holds, _HOLDS_SHOWN)]
        _tell_of_withdrawn(run, file, one.withdrawn, "Settle the hold soon.")
        if len(one.holds) > _HOLDS_SHOWN:
            run.summary.notes.append(f"{one.outlet.beside(REPORT)} has all {len(one.holds):,} reasons.")
        if one.holds:
            since = (
                f"Since the last release: {one.changes}. See {changes}." if one.built and one.changes else ""
            )
            run.summary.findings.append(findings.HELD_BACK.about(file, since))
    held = HeldBack.among(run.ledger, [*run.ledger.items(ids).values()])
    held_first = next(one for one in candidates if one.holds)
    first, reason = held_first.outlet.file, held_first.holds[0].message
    allow = f"stackroom export allow {shlex.quote(str(first))} --shown {held.digest}"
    return BlockedError(
        f"{first} is held back{', and the last release stays' if held_first.last else ''}. {reason}",
        f"If that is meant, allow it on the desk, or run: {allow}"
        if request.scheduled
        else "If that is meant, run the same command with --force.",
    )
