"""Compares a file that is ready to go out with the release that it would replace."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

from tasks.common.storage import Location
from tasks.common.storage.base import md5_of
from tasks.exports.assembly.build import Build
from tasks.exports.checks.product_review import Changes
from tasks.exports.findings import COORDINATES_TOO_PRECISE
from tasks.exports.products import Product
from tasks.exports.releases.contents import count_contents, eml_faults
from tasks.exports.releases.holds import ExportHold, ReleaseComparison, conflicts_in, holds_of, unusable_in
from tasks.exports.releases.losses import FileComparison, Loss, losses_by_count
from tasks.exports.releases.published_file import PublishedFile
from tasks.exports.releases.release import Release, item_id, read_release
from tasks.exports.releases.takeover import Takeover, is_another_archive, take_over
from tasks.exports.releases.version_history import StaleRecords, VersionHistory, hidden_in_history

_NO_RELEASE = Release("", "", 0, "")


class ReleaseCandidate:
    """The facts that the gate needs of one product. Each is worked out when it is first asked for.

    Nothing is `built` if no record matches, and to publish that is to remove the file. `share` is how much
    of anything it may lose. Until there is a release of ours, it is compared with the `earlier_archive` of
    another publisher, or with such an archive that is in its place; and it must protect what its
    `neighbours` in the public folder do.
    """

    def __init__(
        self,
        build: Build,
        product: Product,
        published: PublishedFile,
        share: float,
        earlier_archive: Location | None = None,
        neighbours: Sequence[PublishedFile] = (),
    ) -> None:
        self._earlier_archive, self._neighbours = earlier_archive, neighbours
        self.build, self.product, self.published, self._share = build, product, published, share
        self.item, self.last = item_id(published.file), published.last_release()
        self.built = build.files.get(product)
        self.review = self.built.assembly.review if self.built else None
        self.fingerprint = build.metadata.fingerprint(self.built.assembly) if self.built else ""
        self.has_supplied_eml = bool(self.built and build.metadata.given_eml and product.is_darwin_core)
        self.is_unchanged = self.last is not None and self._is_the_same_as(self.last)

    def _is_the_same_as(self, last: Release) -> bool:
        # The record that gave way to the published one may be the right one.
        if any(count(self.report) > count(last.report) for count in (conflicts_in, unusable_in)):
            return False
        if not set(self._doubts) <= set(last.doubts):
            return False
        has_same_content = last.fingerprint == self.fingerprint if self.built else not last.md5
        return has_same_content and self.published.has_file_of(last)

    @property
    def _doubts(self) -> list[str]:
        has_places = self.built and self.product.is_darwin_core
        return [doubt.digest for doubt in self.build.doubts] if has_places else []

    @cached_property
    def report(self) -> dict[str, Any]:
        """The counts of what was built."""
        nothing = {"records": 0, "media": 0, "rows": {}, "problems": {}, "left_out": self.build.left_out}
        return self.built.report() if self.built else {"product": self.product.name, **nothing}

    @cached_property
    def takeover(self) -> Takeover | None:
        """How it differs from another publisher's archive, if that is what it replaces."""
        if not (self.review and self.product.is_darwin_core) or (self.last and self.last.records):
            return None
        archive, work = self._earlier_archive, self.published.work
        if not archive and self.last and self.last.md5 and is_another_archive(self.published.file):
            archive = self.published.file
        return take_over(archive, self.review, self.build.hidden, work) if archive else None

    @cached_property
    def changes(self) -> Changes | None:
        """How the records differ from the last release's, if that is known."""
        if self.takeover:
            return self.takeover.changes
        if self.last is None or self.is_unchanged or not self.last.fingerprint:
            return None
        if self.review is None:
            return Changes(removed=self.last.records)
        return self.published.compare(self.review, self.last, self.build.withdrawn)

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
            created=self.build.metadata.created.isoformat(),
            records=self.report["records"],
            md5=md5,
            changes=self.changes._asdict() if self.changes else None,
            previous=self.last.number if self.last else None,
            report=self.report,
            rows=self.report["rows"],
            values=values,
            eml_faults=faults,
            has_supplied_eml=self.has_supplied_eml,
            too_precise=self.review.dois_with(COORDINATES_TOO_PRECISE.code) if self.review else [],
            doubts=self._doubts,
        )

    @cached_property
    def history(self) -> VersionHistory:
        """The versions that were known at the last release, or for a new file at those of its folder."""
        if self.last:
            return VersionHistory(self.build.database, [self.published.history(self.last)])
        releases = ((other, read_release(other.record_folder)) for other in self.published.siblings())
        return VersionHistory(self.build.database, [other.history(last) for other, last in releases if last])

    @cached_property
    def is_history_missing(self) -> bool:
        """Whether the last release knew of more withdrawals than this run can."""
        if self.last is None or self.last.withdrawn <= len(self.build.withdrawn):
            return False
        return not self.published.history(self.last).exists()

    @cached_property
    def stale(self) -> StaleRecords:
        """The records in it that are behind what was known."""
        if not self.review or self.is_unchanged:
            return StaleRecords()
        stale = self.history.stale_among(self.review.dois(), self.build.spec.now)
        if self.last is None and self.product.is_darwin_core and (hidden := self._hidden_by_neighbours()):
            revealed = (hidden - self.build.hidden).intersection(self.review.dois())
            return stale._replace(older=stale.older | revealed)
        return stale

    def _hidden_by_neighbours(self) -> set[int]:
        releases = ((other, read_release(other.record_folder)) for other in self._neighbours)
        return {doi for other, last in releases if last for doi in hidden_in_history(other.history(last))}

    @cached_property
    def holds(self) -> list[ExportHold]:
        """The reasons to hold it back. There are none for no match, if the file is already gone."""
        if self.is_unchanged:
            return []
        if self.last is None or self.takeover:
            return holds_of(
                ReleaseComparison(_NO_RELEASE, self.release, self._share, self.stale, takeover=self.takeover)
            )
        if not (self.built or (self.last.md5 and self.published.file.exists())):
            return []
        self.last = self.published.with_counts(self.last)
        return holds_of(self._comparison(self.last))

    def _comparison(self, last: Release) -> ReleaseComparison:
        compared = self.review if self.changes else None
        return ReleaseComparison(
            last,
            self.release,
            self._share,
            self.stale,
            changes=self.changes or Changes(removed=max(last.records - self.release.records, 0)),
            lost_digest=compared.lost_digest() if compared else "",
            withdrawn=compared.withdrawn() if compared else 0,
            losses=self._losses(last),
            is_history_missing=self.is_history_missing,
        )

    def _losses(self, last: Release) -> list[Loss]:
        no_record_differs = self.changes and not (self.changes.changed or self.changes.renamed)
        if not (self.built and last.md5) or no_record_differs:
            return []
        if not self.published.has_file_of(last):
            return [*losses_by_count(last, self.release)]
        if not (columns := {table: [*values] for table, values in (last.values or {}).items()}):
            return []
        with self.published.file.open() as old, self.built.path.open("rb") as new:
            return [*FileComparison(self.build.database, old, new, columns, self.build.withdrawn).losses()]
