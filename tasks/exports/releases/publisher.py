"""Carries out the decision on a run's files, and reports it: in files, in the ledger and in the summary."""

import shlex
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import groupby, islice
from operator import attrgetter
from typing import Any

from tasks.common.errors import BlockedError
from tasks.common.storage import Location
from tasks.common.summary import Summary
from tasks.common.text import plural
from tasks.common.user import user_name
from tasks.exports import findings
from tasks.exports.assembly.build import Build
from tasks.exports.releases.candidate import ReleaseCandidate
from tasks.exports.releases.contents import UNREADABLE, dois_in, unhidden_among
from tasks.exports.releases.decision import HOLDS, NOT_HELD, TOGETHER, HeldFiles, failed_checks
from tasks.exports.releases.private_folder import CHANGES, FIXES, HISTORY
from tasks.exports.releases.published_file import PUBLISHED, REMOVED, REPORT
from tasks.exports.releases.release import (
    ALLOWED,
    BLOCKED,
    CHECKED,
    EXPORT,
    EXPORTED,
    HELD_BACK,
    Release,
    products_in,
)
from tasks.exports.releases.version_history import StaleRecords
from tasks.items.ledger import Ledger
from tasks.items.model import FAILURE, SUCCESS, IdempotentEvent, ItemUpdate, StoredFolder, report_json

_HOLDS_SHOWN = 5


def put_in_place(candidate: ReleaseCandidate, number: int) -> Release:
    """Make a candidate the release of that number. An unchanged one only updates the last release."""
    published, last, built = candidate.published, candidate.last, candidate.built
    if last and candidate.is_unchanged:
        release = replace(last, report=candidate.report, has_supplied_eml=candidate.has_supplied_eml)
        if not candidate.is_history_missing:
            release = _store_history(candidate, release, is_published=True)
        if release != last:
            release.write(published.record_folder)
        return release
    release = _store_history(candidate, replace(candidate.release, number=number), is_published=True)
    published.private.note_withdrawn(candidate.build.withdrawn, number)
    if built:
        return published.publish(release, built.path, built.assembly.review, last)
    assert last is not None
    return published.remove(release, last)


def _store_history(candidate: ReleaseCandidate, release: Release, *, is_published: bool) -> Release:
    """Store the history of versions, and return the release with the count of its withdrawals."""
    path, accepted = candidate.published.work / HISTORY, candidate.stale if is_published else StaleRecords()
    withdrawn = candidate.history.write(path, accepted, is_published)
    with path.open("rb", buffering=0) as file:
        candidate.published.history(release).write(file)
    return replace(release, withdrawn=withdrawn)


def _exposure(file: Location, build: Build) -> str:
    """Return a sentence if a file that stays shows places that are now protected."""
    if build.total.protected and file.exists():
        with file.open() as content, suppress(*UNREADABLE):
            if count := len(unhidden_among(content, build.hidden)):
                return f"{file} still shows the place of {plural(count, 'sensitive record')}."
    return ""


@dataclass(frozen=True)
class Publisher:
    """Writes the reports, events and notes for each `ReleaseDecision`."""

    ledger: Ledger
    summary: Summary

    def record_force(self, candidate: ReleaseCandidate) -> None:
        """Record who overrode a candidate's holds, if it has any."""
        if messages := [hold.message for hold in candidate.holds]:
            file = candidate.published.file
            self.summary.notes += [f"{file} is forced. {message}" for message in messages[:_HOLDS_SHOWN]]
            event = IdempotentEvent(ALLOWED, report_json(f"By {user_name()}, with --force.", holds=messages))
            self.ledger.update([ItemUpdate(candidate.item, [EXPORT], new_events=[event])])

    def record_release(self, candidate: ReleaseCandidate, release: Release) -> None:
        """Report on a candidate that has been put in place."""
        file, status = candidate.published.file, PUBLISHED if candidate.built else REMOVED
        candidate.published.write_changes(release)
        event = IdempotentEvent(EXPORTED, report_json(**release.facts))
        stored = StoredFolder(str(file.parent), {file.name: release.md5}) if candidate.built else None
        self._report(candidate, status, release.facts, event, NOT_HELD, {EXPORT: stored})
        outcome = "unchanged" if candidate.is_unchanged else status
        self.summary.count(**{outcome: 1})
        if candidate.built or not candidate.is_unchanged:
            changes = f": {candidate.changes}" if candidate.changes else ""
            self.summary.notes.append(f"{file} is {outcome}{changes}.")

    def check_other_products(self, candidates: Sequence[ReleaseCandidate]) -> BlockedError | None:
        """Name the files of the folder that this run did not make, and that still have withdrawn records.

        Return the error for the run if one still shows a place that is now protected.
        """
        made, error = {one.published.file for one in candidates}, None
        for first in candidates[:1]:
            for file in (file for file in products_in(first.published.file.parent) if file not in made):
                if not all(one.is_unchanged for one in candidates):
                    self._note_withdrawn(file, first.build, "Export that product too.")
                if exposure := _exposure(file, first.build):
                    error = BlockedError(exposure, "Export that product too, or delete it.")
        return error

    def block(self, candidates: Sequence[ReleaseCandidate]) -> BlockedError:
        """Leave the last releases, since a strict export failed a check. Return the error for the run."""
        if not candidates:
            return BlockedError("No record matches.", "Check the source and the conditions.")
        for candidate in candidates:
            self._withhold(candidate, BLOCKED, together=[])
        return BlockedError(
            f"{plural(failed_checks(candidates), 'check')} failed, so nothing was published.",
            "Work through the fix list, or leave out --strict.",
        )

    def hold_back(self, candidates: Sequence[ReleaseCandidate], *, is_scheduled: bool) -> BlockedError:
        """Leave the last releases until a person decides. Return the error for the run."""
        ids = [candidate.item for candidate in candidates]
        for candidate in candidates:
            self._withhold(candidate, HELD_BACK, together=ids)
            self._note_holds(candidate)
        first = next(candidate for candidate in candidates if candidate.holds)
        file, remedy = first.published.file, "If that is meant, run the same command with --force."
        if is_scheduled:
            digest = HeldFiles.among(self.ledger, [*self.ledger.items(ids).values()]).digest
            allow = f"stackroom export allow {shlex.quote(str(file))} --shown {digest}"
            remedy = f"If that is meant, allow it on the desk, or run: {allow}"
        stays = ", and the last release stays" if first.last else ""
        return BlockedError(f"{file} is held back{stays}. {first.holds[0].message}", remedy)

    def _note_holds(self, candidate: ReleaseCandidate) -> None:
        published, holds, summary = candidate.published, candidate.holds, self.summary
        for code, alike in groupby(holds, attrgetter("code")):
            for hold in islice(alike, _HOLDS_SHOWN):
                summary.findings.append(findings.HOLDS[code].about(published.file, hold.message))
        self._note_withdrawn(published.file, candidate.build, "Settle the hold soon.")
        if exposure := _exposure(published.file, candidate.build):
            summary.notes.append(f"{exposure} Settle the hold soon.")
        if len(holds) > _HOLDS_SHOWN:
            summary.notes.append(f"{published.beside(REPORT)} has all {len(holds):,} reasons.")
        if holds:
            since = ""
            if candidate.built and candidate.changes:
                since = (
                    f"Since the last release: {candidate.changes}. See {published.private.report(CHANGES)}."
                )
            summary.findings.append(findings.HELD_BACK.about(published.file, since))

    def _note_withdrawn(self, file: Location, build: Build, remedy: str) -> None:
        """Say so if a file that stays has what is now withdrawn."""
        if build.withdrawn and file.exists():
            with file.open() as content, suppress(*UNREADABLE):
                if count := len(build.withdrawn.intersection(dois_in(content))):
                    self.summary.notes.append(
                        f"{file} still has {plural(count, 'record')} that the source has withdrawn. {remedy}"
                    )

    def _withhold(self, candidate: ReleaseCandidate, status: str, together: list[str]) -> None:
        """Report on a candidate that does not go out. `together` are the Items that wait for a person."""
        changes, holds = candidate.changes, candidate.holds if together else []
        if candidate.last and candidate.published.history(candidate.last).exists():
            _store_history(candidate, candidate.last, is_published=False)
        candidate.published.write_changes(candidate.review if changes else None)
        facts: dict[str, Any] = {
            "changes": changes._asdict() if changes else None,
            "holds": [{"code": hold.code, "message": hold.message} for hold in holds],
        }
        event = IdempotentEvent(
            status, report_json(" ".join(hold.message for hold in holds[:3]), **facts), FAILURE
        )
        state = NOT_HELD | {HOLDS: [hold._asdict() for hold in holds], TOGETHER: together}
        self._report(candidate, status, facts, event, state, {})
        self.summary.count(**{status: 1})

    def _report(
        self,
        candidate: ReleaseCandidate,
        status: str,
        facts: dict[str, Any],
        event: IdempotentEvent,
        state: dict[str, object],
        files: dict[str, StoredFolder | None],
    ) -> None:
        published, review, problems = candidate.published, candidate.review, candidate.report["problems"]
        published.private.note_withdrawn(candidate.build.withdrawn)
        published.write_fixes(review)
        published.write_report(status, candidate.report | facts)
        outcome = FAILURE if review and review.failed_checks else SUCCESS
        checked = IdempotentEvent(CHECKED, report_json(problems=problems), outcome)
        where = [*map(str, candidate.build.spec.where)]
        content = {"product": candidate.product.name, "file": str(published.file), "where": where, **state}
        self.ledger.update([ItemUpdate(candidate.item, [EXPORT], content, files, [checked, event])])
        if count := sum(problems.values()):
            self.summary.notes.append(f"{published.private.report(FIXES)} lists {plural(count, 'problem')}.")
