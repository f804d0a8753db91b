"""A file that is ready to go out, beside the release that it would replace."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

from flows.exports.building import Building, Built
from flows.runtime.run import Run
from tasks.common.storage.base import md5_of
from tasks.common.text import plural
from tasks.exports.contents import count_contents, eml_faults
from tasks.exports.history import History, Stale
from tasks.exports.holds import HOLDS, NOT_HELD, TOGETHER, Hold, Replacement, holds_of, rivals_in
from tasks.exports.losses import Comparison, Loss, losses_by_count
from tasks.exports.outlet import PUBLISHED, REMOVED, Outlet
from tasks.exports.private import FIXES, HISTORY
from tasks.exports.products import Product
from tasks.exports.releases import CHECKED, EXPORT, EXPORTED, Release, item_id, read_release
from tasks.exports.review import Changes, Review
from tasks.exports.settings import ExportSettings
from tasks.items.model import FAILURE, SUCCESS, Happening, StoredFolder, Update, report_json

_NO_RELEASE = Release("", "", 0, "")


@dataclass
class Candidate:
    """Nothing is `built` if no record matches. To publish that is to remove the file."""

    building: Building
    product: Product
    built: Built | None
    outlet: Outlet

    def __post_init__(self) -> None:
        metadata, built = self.building.metadata, self.built
        self.run: Run = self.building.run
        self.item, self.last = item_id(self.outlet.file), self.outlet.last_release()
        self.review: Review | None = built.assembly.review if built else None
        self.fingerprint = metadata.fingerprint(built.assembly) if built else ""
        self.has_supplied_eml = bool(built and metadata.given_eml and self.product.is_darwin_core)
        last = self.last
        is_the_same = last and (last.fingerprint == self.fingerprint if built else not last.md5)
        # The record that gave way to the published one may be the right one.
        if last and rivals_in(self.report) > rivals_in(last.report):
            is_the_same = False
        self.is_unchanged = bool(last and is_the_same and self.outlet.holds(last))

    @cached_property
    def report(self) -> dict[str, Any]:
        """The counts of what was built."""
        nothing = {"records": 0, "media": 0, "rows": {}, "problems": {}, "left_out": self.building.left_out}
        return self.built.report() if self.built else {"product": self.product.name, **nothing}

    @cached_property
    def withdrawn(self) -> frozenset[int]:
        """The `doi_number` of each record that is not for the public."""
        return frozenset(self.building.withdrawn)

    @cached_property
    def changes(self) -> Changes | None:
        """How the records differ from the last release's, if that is known."""
        if self.last is None or self.is_unchanged or not self.last.fingerprint:
            return None
        if self.review is None:
            return Changes(removed=self.last.records)
        return self.outlet.compare(self.review, self.last, self.withdrawn)

    @cached_property
    def release(self) -> Release:
        """The release that it would be. Its values are counted only if there is a file to compare with."""
        md5, values, faults = "", None, None
        if self.built:
            with self.built.path.open("rb") as file:
                md5 = md5_of(file)
                if self.last and self.last.md5:
                    values, faults = count_contents(file).values, eml_faults(file)
        return Release(
            fingerprint=self.fingerprint,
            created=self.building.metadata.created.isoformat(),
            records=self.report["records"],
            md5=md5,
            changes=self.changes._asdict() if self.changes else None,
            previous=self.last.number if self.last else None,
            report=self.report,
            rows=self.report["rows"],
            values=values,
            eml_faults=faults,
            has_supplied_eml=self.has_supplied_eml,
        )

    @cached_property
    def history(self) -> History:
        """The versions that were known at the last release, or for a new file at those of its folder."""
        if self.last:
            return History(self.building.database, [self.outlet.history(self.last)])
        releases = ((one, read_release(one.records)) for one in self.outlet.neighbours())
        return History(self.building.database, [one.history(last) for one, last in releases if last])

    @cached_property
    def is_history_missing(self) -> bool:
        """Whether the last release knew of more withdrawals than this run can."""
        last = self.last
        return bool(last and last.withdrawn > len(self.withdrawn) and not self.outlet.history(last).exists())

    @cached_property
    def stale(self) -> Stale:
        """The records in it that are behind what was known."""
        if not self.review or self.is_unchanged:
            return Stale()
        return self.history.stale_among(self.review.dois(), self.building.recipe.now)

    @cached_property
    def holds(self) -> list[Hold]:
        """What the gate finds. A folder's first export passes, as does no match for a file that is gone."""
        if self.is_unchanged:
            return []
        share = ExportSettings.of(self.run.settings).hold_above
        if not self.last:
            if not any(self.stale):
                return []
            return holds_of(Replacement(_NO_RELEASE, self.release, Changes(), "", share, self.stale, 0, []))
        if not (self.built or (self.last.md5 and self.outlet.file.exists())):
            return []
        last = self.last = self.outlet.counted(self.last)
        changes = self.changes or Changes(removed=max(last.records - self.release.records, 0))
        which = self.review.lost_digest() if self.review and self.changes else ""
        withdrawn = self.review.withdrawn() if self.review and self.changes else 0
        losses = self._losses(last)
        plan = Replacement(last, self.release, changes, which, share, self.stale, withdrawn, losses)
        return holds_of(replace(plan, is_history_missing=self.is_history_missing))

    def _losses(self, last: Release) -> list[Loss]:
        if not (self.built and last.md5) or (
            self.changes and not self.changes.changed + self.changes.renamed
        ):
            return []
        if not self.outlet.holds(last):
            return [*losses_by_count(last, self.release)]
        if not (columns := {table: [*values] for table, values in (last.values or {}).items()}):
            return []
        with self.outlet.file.open() as old, self.built.path.open("rb") as new:
            return [*Comparison(self.building.database, old, new, columns, self.withdrawn).losses()]

    def publish(self, number: int) -> None:
        """Make it the release of that number, unless it is the last release already."""
        outlet, summary = self.outlet, self.run.summary
        if self.last and self.is_unchanged:
            release = replace(self.last, report=self.report, has_supplied_eml=self.has_supplied_eml)
            if not self.is_history_missing:
                release = self._with_history(release)
            if release != self.last:
                release.write(outlet.records)
        else:
            release = self.run.task("publish", partial(self._replace, replace(self.release, number=number)))
        outlet.tidy(release, ExportSettings.of(self.run.settings).keep_releases)
        outlet.show_changes(release)
        event = Happening(EXPORTED, report_json(**release.facts))
        stored = (
            StoredFolder(str(outlet.file.parent), {outlet.file.name: release.md5}) if self.built else None
        )
        self._report(PUBLISHED if self.built else REMOVED, release.facts, event, NOT_HELD, {EXPORT: stored})
        outcome = "unchanged" if self.is_unchanged else PUBLISHED if self.built else REMOVED
        summary.count(**{outcome: 1})
        if self.built or not self.is_unchanged:
            summary.notes.append(f"{outlet.file} is {outcome}{f': {self.changes}' if self.changes else ''}.")

    def _with_history(self, release: Release, is_published: bool = True) -> Release:
        """Store the history, and count its withdrawals in the release."""
        path = self.outlet.work / HISTORY
        withdrawn = self.history.write(path, self.stale if is_published else Stale(), is_published)
        with path.open("rb", buffering=0) as file:
            self.outlet.history(release).write(file)
        return replace(release, withdrawn=withdrawn)

    def _replace(self, release: Release) -> Release:
        release = self._with_history(release)
        self.outlet.private.note_withdrawn(self.building.withdrawn, release.number)
        if self.built:
            return self.outlet.publish(release, self.built.path, self.built.assembly.review, self.last)
        assert self.last is not None
        return self.outlet.remove(release, self.last)

    def withhold(self, why: str, together: list[str]) -> None:
        """Leave the last release, and report on this one. `together` are the Items that wait for a person."""
        changes = self.changes._asdict() if self.changes else None
        holds = self.holds if together else []
        if self.last and self.outlet.history(self.last).exists():
            self._with_history(self.last, is_published=False)
        self.outlet.show_changes(self.review if self.changes else None)
        facts: dict[str, Any] = {
            "changes": changes,
            "holds": [{"code": one.code, "message": one.message} for one in holds],
        }
        event = Happening(why, report_json(" ".join(one.message for one in holds[:3]), **facts), FAILURE)
        state = NOT_HELD | {HOLDS: [hold._asdict() for hold in holds], TOGETHER: together}
        self._report(why, facts, event, state, {})
        self.run.summary.count(**{why: 1})

    def _report(
        self,
        status: str,
        facts: dict[str, Any],
        event: Happening,
        state: dict[str, object],
        files: dict[str, StoredFolder | None],
    ) -> None:
        outlet, problems = self.outlet, self.report["problems"]
        outlet.private.note_withdrawn(self.building.withdrawn)
        outlet.show_fixes(self.review)
        outlet.show_report(status, self.report | facts)
        outcome = FAILURE if self.review and self.review.failed_checks else SUCCESS
        checked = Happening(CHECKED, report_json(problems=problems), outcome)
        where = [*map(str, self.building.metadata.where)]
        content = {"product": self.product.name, "file": str(outlet.file), "where": where, **state}
        self.run.ledger.update([Update(self.item, [EXPORT], content, files, [checked, event])])
        if count := sum(problems.values()):
            self.run.summary.notes.append(f"{outlet.private.report(FIXES)} lists {plural(count, 'problem')}.")
