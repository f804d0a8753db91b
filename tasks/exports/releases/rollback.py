"""Chooses the releases that a rollback publishes again, and refuses those that would disclose something."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

from tasks.common.errors import BlockedError, UsageError
from tasks.common.storage import Location
from tasks.common.text import plural
from tasks.exports.releases import contents
from tasks.exports.releases.decision import NOT_HELD
from tasks.exports.releases.published_file import ROLLED_BACK, PublishedFile
from tasks.exports.releases.release import EXPORT, EXPORTED, Release, item_id
from tasks.exports.releases.version_history import hidden_in_history, revised_since
from tasks.items.model import IdempotentEvent, ItemUpdate, StoredFolder, report_json

_SEE_THE_LIST = "`stackroom export releases` lists those that are kept; name one with --to."


@dataclass(frozen=True)
class Rollback:
    """The plan to publish one kept `release` again, in place of the `last`.

    It has so many `returning` records that the published file lacks, and so many in an `older` version.
    """

    published: PublishedFile
    release: Release
    last: Release
    is_in_place: bool = False
    returning: int = 0
    older: int = 0

    def carry_out(self, keep: int) -> None:
        """Publish the release, and write its reports. `keep` earlier ones stay in the private folder."""
        release = self.last if self.is_in_place else self.published.restore(self.release, self.last)
        self.published.prune(release, keep)
        self.published.write_changes(release)
        self.published.write_fixes(None)
        self.published.write_report(ROLLED_BACK, release.report | release.facts)

    def ledger_update(self, reason: str) -> ItemUpdate:
        """Return what the ledger records of it."""
        file, release = self.published.file, self.release
        note = f"Rolled back to release {release.number}. {reason}".strip()
        event = IdempotentEvent(EXPORTED, report_json(note, why=reason, rolled_back=True, **release.facts))
        stored = {EXPORT: StoredFolder(str(file.parent), {file.name: release.md5})}
        return ItemUpdate(item_id(file), [EXPORT], {"file": str(file), **NOT_HELD}, stored, [event])

    def notes(self) -> Iterator[str]:
        """Yield what the summary says of it."""
        yield (
            f"{self.published.file} is release {self.release.number} again, of {self.release.created[:10]}, "
            f"with {plural(self.release.records, 'record')}."
        )
        if self.older:
            yield f"It has {plural(self.older, 'record')} in an older version."
        if self.returning:
            yield f"It brings back {plural(self.returning, 'removed record')} of specimens or media."


def plan_rollback(files: Sequence[PublishedFile], to: int | None, *, force: bool) -> list[Rollback]:
    """Plan to go back to the release numbered `to`, or else to undo the newest publication."""
    current = {file: last for file in files if (last := file.last_release())}
    wanted = _before_the_newest(current) if to is None else _as_of(current, to)
    return [_plan(file, release, current[file], force) for file, release in wanted.items()]


def _before_the_newest(current: dict[PublishedFile, Release]) -> dict[PublishedFile, Release]:
    """Return the releases that the newest publication replaced. It may have left some products unchanged."""
    newest, wanted = max(release.number for release in current.values()), {}
    for published, release in current.items():
        if release.number == newest:
            if (previous := published.private.kept().get(release.previous or 0)) is None:
                raise UsageError(f"No release of {published.file} before this one is kept.", _SEE_THE_LIST)
            wanted[published] = previous
    return wanted


def _as_of(current: dict[PublishedFile, Release], number: int) -> dict[PublishedFile, Release]:
    """Return the release that each file had once that number was published."""
    wanted = {}
    for published, last in current.items():
        known = published.private.kept() | ({last.number: last} if last.md5 else {})
        if not (earlier := [one for one in known if one <= number]):
            raise UsageError(f"Release {number} of {published.file} is not kept.", _SEE_THE_LIST)
        wanted[published] = known[max(earlier)]
    if all(release.number != number for release in wanted.values()):
        raise UsageError(f"Release {number} is not kept.", _SEE_THE_LIST)
    return wanted


def _plan(published: PublishedFile, release: Release, last: Release, force: bool) -> Rollback:
    if release.number == last.number and published.has_file_of(release):
        return Rollback(published, last, last, is_in_place=True)
    kept = published.kept_file(release)
    if not release.records:
        return Rollback(published, release, last)
    since = _LaterReleases(published, release.number, last)
    dois, revised = _dois(kept), revised_since(published.history(release), since.histories)
    returning = dois.difference(*map(_dois, since.in_place))
    if not force and (what := next(_disclosures(kept, since, returning, revised), None)):
        raise BlockedError(
            f"Release {release.number} of {published.file} would {what}.",
            "Correct the source and export again. To publish them all the same, add --force.",
        )
    return Rollback(published, release, last, returning=len(returning), older=len(dois & revised))


class _LaterReleases:
    """What has become known since a release. `in_place` has the published file, if that is still there."""

    def __init__(self, published: PublishedFile, number: int, last: Release) -> None:
        later = [one for one in published.private.kept().values() if one.number > number and one.records]
        kept = [published.private.folder_of(one.number) / published.file.name for one in later]
        self.in_place = [published.file] if last.records and published.has_file_of(last) else []
        self.files = [file for file in kept if file.exists()] + self.in_place
        self.histories = [published.history(one) for one in (*later, last)]
        self.withdrawn = published.private.withdrawn_since(number)


def _disclosures(
    kept: Location, since: _LaterReleases, returning: set[int], revised: set[int]
) -> Iterator[str]:
    """Yield each way in which a kept file would show what the source has since taken back."""
    if withdrawn := returning & since.withdrawn:
        yield f"bring back {plural(len(withdrawn), 'record')} that the source has since withdrawn"
    if shown := _since_hidden(kept, since):
        records = f"{plural(len(shown), 'record')}, such as {min(shown).decode()}"
        yield f"show what has since been generalised or withheld in {records}"
    # The image at the new address may be a redacted one.
    if replaced := _addresses(kept, revised).difference(
        *(_addresses(one, revised) for one in since.in_place)
    ):
        records = f"{plural(len(replaced), 'media record')}, such as {min(replaced)[0].decode()}"
        yield f"bring back the address that a later version replaced in {records}"


def _since_hidden(kept: Location, since: _LaterReleases) -> set[bytes]:
    """Return the specimens of a kept file that a later release, or a held run, hides more of."""
    hidden: dict[bytes, int] = {}
    # A specimen may have been hidden in one release, and left out of the next.
    for later in since.files:
        with later.open() as file, suppress(*contents.UNREADABLE):
            hidden |= contents.hidden_in(file)
    # A run that was held back has left no file.
    known = set[int]().union(*map(hidden_in_history, since.histories))
    with kept.open() as file:
        return contents.disclosed_by(file, hidden) | contents.unhidden_among(file, known)


def _dois(export: Location) -> set[int]:
    with export.open() as file:
        return set(contents.dois_in(file))


def _addresses(export: Location, dois: set[int]) -> set[tuple[bytes, bytes]]:
    with export.open() as file:
        return contents.media_addresses(file, dois)
