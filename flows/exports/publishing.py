"""The flows that publish exports: check, compare with the last release, and publish or hold back."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from flows.exports import sources
from flows.exports.building import Building, Built, Scratch
from flows.exports.metadata import metadata_for
from flows.exports.requests import AllowRequest, ExportRequest
from flows.runtime.presence import flow
from flows.runtime.run import Run, start_run
from tasks.common.errors import BlockedError, Fault, UsageError
from tasks.common.storage import Location
from tasks.common.summary import Summary
from tasks.common.text import plural
from tasks.exports import findings
from tasks.exports.products import PRODUCTS
from tasks.exports.releases import EXPORT, EXPORTED, FORMAT, Outlet, Release, item_id, records_of
from tasks.exports.review import Changes
from tasks.exports.writing import Metadata
from tasks.items.findings import ON_HOLD
from tasks.items.ledger.editing import apply_updates
from tasks.items.ledger.history import Agent
from tasks.items.model import FAILURE, SUCCESS, Event, Happening, StoredFolder, Update, report_json
from tasks.items.shown import check_shown, locked_digests

CHECKED, HELD_BACK, ALLOWED, BLOCKED = "checked", "held_back", "allowed", "blocked"


@flow(name="export-specimens")
def export_specimens(request: ExportRequest) -> Summary:
    """Exports openDS specimens as a DOI list, a Darwin Core Archive or a Darwin Core Data Package."""
    with start_run("export", request) as run:
        recipe = sources.recipe_of(request)
        metadata = metadata_for(run, recipe, *sources.given_eml(run, request))
        source = sources.source_of(run, request, recipe)
        outputs = sources.outputs_of(run, request, recipe.products)
        home, first = run.settings.home_folder / "scratch", outputs[0]
        scratch = Scratch.choose(run, request.scratch, home, first.parent, first.canonical())
        items = run.task("open the ledger", lambda: run.ledger).items([*map(item_id, outputs)])
        if held := [item for item in items.values() if item.held]:
            run.summary.findings += [ON_HOLD.about(item.id) for item in held]
        else:
            with (
                failure_recorded(run, [*items]),
                _locked(run, outputs),
                Building(run, recipe, metadata, scratch, source).files() as built,
            ):
                pairs = zip(built, (Outlet(output, scratch.work) for output in outputs), strict=False)
                _decide(run, request, [Candidate(run, one, outlet, metadata) for one, outlet in pairs])
                if not built and run.summary.status == "done":
                    stale = (one for one in outputs if one.exists())
                    run.summary.findings += map(findings.NOTHING_MATCHES.about, stale)
    return run.summary


@contextmanager
def _locked(run: Run, outputs: list[Location]) -> Iterator[None]:
    try:
        with run.lock(*map(records_of, outputs)):
            yield
    finally:
        for output in outputs:
            records_of(output).prune(up_to=output.parent)


@contextmanager
def failure_recorded(run: Run, items: list[str]) -> Iterator[None]:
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


@dataclass
class Candidate:
    """A file that is built, and the release that it would replace."""

    run: Run
    built: Built
    outlet: Outlet
    metadata: Metadata

    def __post_init__(self) -> None:
        self.review, self.item = self.built.assembly.review, item_id(self.outlet.file)
        self.fingerprint, self.last = (
            self.metadata.fingerprint(self.built.assembly),
            self.outlet.last_release(),
        )
        last = self.last
        self.is_unchanged = bool(last and last.fingerprint == self.fingerprint and self.outlet.holds(last))
        self.changes = self.outlet.compare(self.review, last) if last and not self.is_unchanged else None

    @property
    def loses_too_much(self) -> bool:
        if self.last is None or self.changes is None:
            return False
        allowance = _newest(self.run, self.item, ALLOWED)
        # The source goes on changing between the allowance and the next run, so the usual share is on top.
        allowed = (
            allowance.report["lost"] if allowance and allowance.report.get("release") == self.last.md5 else 0
        )
        return bool(self.changes.lost > allowed + self.run.settings.exports.hold_above * self.last.records)

    def publish(self) -> None:
        release = self.last
        if not (release and self.is_unchanged):
            created = self.metadata.created.isoformat()
            work = partial(
                self.outlet.publish, self.built.path, self.review, self.fingerprint, created, self.changes
            )
            release = self.run.task("publish", work)
        self.outlet.tidy(release)
        self.outlet.show_changes(release)
        facts: dict[str, Any] = {"created": release.created, "md5": release.md5, "changes": release.changes}
        event = Happening(EXPORTED, report_json(records=release.records, **facts))
        self._report("published", facts, event, release)
        self.run.summary.count(**{"unchanged" if self.is_unchanged else "published": 1})
        outcome = "is unchanged" if self.is_unchanged else "is published"
        self.run.summary.notes.append(
            f"{self.outlet.file} {outcome}{f': {self.changes}' if self.changes else ''}."
        )

    def withhold(self, why: str) -> None:
        changes = self.changes._asdict() if self.changes else None
        against: dict[str, Any] = (
            {"release": self.last.md5, "lost": self.changes.lost} if self.last and self.changes else {}
        )
        self.outlet.show_changes(self.review if self.changes else None)
        event = Happening(why, report_json(changes=changes, **against), FAILURE)
        self._report(why, {"changes": changes}, event, None)
        self.run.summary.count(**{why: 1})

    def _report(self, status: str, facts: dict[str, Any], event: Happening, release: Release | None) -> None:
        report, file = self.built.report(), self.outlet.file
        self.outlet.show_fixes(self.review)
        self.outlet.show_report({"format": FORMAT, "status": status, **report, **facts})
        checked = Happening(
            CHECKED,
            report_json(problems=report["problems"]),
            FAILURE if self.review.failed_checks else SUCCESS,
        )
        content = {"product": report["product"], "file": str(file), "where": [*map(str, self.metadata.where)]}
        stored = {EXPORT: StoredFolder(str(file.parent), {file.name: release.md5})} if release else {}
        self.run.ledger.update([Update(self.item, [EXPORT], content, stored, [checked, event])])
        if problems := sum(self.review.problems.values()):
            self.run.summary.notes.append(
                f"{self.outlet.beside('fixes.csv')} lists {plural(problems, 'problem')}."
            )


def _decide(run: Run, request: ExportRequest, candidates: list[Candidate]) -> None:
    """Products of one pass are published together or not at all, so that their counts match."""
    failed = max((one.review.failed_checks for one in candidates), default=0) if request.strict else 0
    losing = [one for one in candidates if request.scheduled and one.loses_too_much]
    for one in candidates:
        if failed or losing:
            one.withhold(BLOCKED if failed else HELD_BACK)
        else:
            one.publish()
    if failed:
        raise BlockedError(
            f"{plural(failed, 'check')} failed, so nothing was published.",
            "Work through the fix list, or leave out --strict.",
        )
    for one in losing:
        message = f"Since the last release: {one.changes}. See {one.outlet.beside('changes.csv')}."
        run.summary.findings.append(findings.HELD_BACK.about(one.outlet.file, message))


def _newest(run: Run, item: str, name: str) -> Event | None:
    events = (event for event in reversed(run.ledger.history(item)) if not event.superseded)
    return next((event for event in events if event.name == name), None)


@flow(name="allow-export")
def allow_export(request: AllowRequest) -> Summary:
    """Lets the next scheduled run publish an export that was held back."""
    with start_run("export-allow", request) as run:
        named = run.locate(request.file)
        inside = [named / f"{product.name}{product.extension}" for product in PRODUCTS.values()]
        for file in (named, *inside):
            event, last = _newest(run, item_id(file), HELD_BACK), Outlet(file, Path()).last_release()
            if event and last and event.report.get("release") == last.md5:
                allowed = Happening(ALLOWED, report_json(request.reason, why=request.reason, **event.report))
                by = Agent(request.by, run=run.summary.flow_run_id)
                with run.ledger.database.writing() as transaction:
                    check_shown(request.shown, file, locked_digests(transaction, [event.item])[event.item])
                    apply_updates(transaction, by, [Update(event.item, happenings=[allowed])])
                run.summary.count(allowed=1)
                run.summary.notes.append(
                    f"The next run may publish {file}: {Changes(**event.report['changes'])}."
                )
        if not run.summary.counts:
            raise UsageError(f"{named} is not held back.", "Give the location that the export names.")
    return run.summary
