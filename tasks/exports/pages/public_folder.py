"""The folder that harvesters read. Its pages and feeds are derived from the releases that are in it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import BinaryIO
from urllib.parse import quote

import msgspec

from tasks.common.errors import UsageError
from tasks.common.storage import Location
from tasks.common.storage.base import RECORDS
from tasks.common.text import digest
from tasks.exports.pages import feeds
from tasks.exports.pages.feeds import DCAT, RSS, Site
from tasks.exports.pages.listings import (
    INDEX,
    Listing,
    Version,
    datasets_of,
    earlier_folder,
    earlier_path,
    page_of,
    read_listing,
)
from tasks.exports.pages.rendering import GENERATOR, render
from tasks.exports.releases.private_folder import copy
from tasks.exports.releases.published_file import PublishedFile
from tasks.exports.releases.release import Release, read_release

MOST_VERSIONS = 100
ShowsMore = Callable[[BinaryIO, BinaryIO], bool]
"""Tells whether an earlier file shows more than the present one."""


def remove_earlier_versions(file: Location) -> None:
    """Take a file's earlier versions out of its folder. The private folder still has them."""
    earlier_folder(file).delete_tree()


@dataclass(frozen=True)
class PublicFolder:
    """The `root` that is served as `site`."""

    root: Location
    site: Site

    @property
    def listings(self) -> Location:
        """The folder that has a listing for each file."""
        return self.root / f"{RECORDS}/listings"

    def listed(self) -> list[Listing]:
        """Return the listing of each file that is published here."""
        stored = (entry.location for entry in self.listings.walk(lambda name: name.endswith(".json")))
        return [*filter(None, map(read_listing, stored))]

    def check(self, path: str) -> None:
        """Raise UsageError if the pages for a file would replace something that stackroom did not write."""
        for page in (self.root / name for name in (INDEX, RSS, DCAT, page_of(path))):
            if page.exists() and GENERATOR.encode() not in page.read_bytes():
                raise UsageError(
                    f"{page} was not written by stackroom, and would be replaced.",
                    "Move it away, or give exports.public_folder a folder of its own.",
                )

    def list_file(self, published: PublishedFile, path: str, shows_more: ShowsMore) -> None:
        """Bring a file's listing and its earlier versions up to date with its release."""
        stored, release = self.listings / f"{digest(path)}.json", read_release(published.record_folder)
        before, entry = read_listing(stored), published.file.stat()
        if not (release and release.md5 and entry):
            remove_earlier_versions(published.file)
            stored.delete()
            (self.root / page_of(path)).delete()  # it is written again if it has another file
            return
        if before and (before.versions[0].number, before.versions[0].md5) == (release.number, release.md5):
            return
        earlier = [one for one in (before.versions if before else []) if one.number != release.number]
        earlier = [
            replace(one, is_offered=one.is_offered and _may_stay(published, one, release, shows_more))
            for one in earlier[:MOST_VERSIONS]
        ]
        self._offer(published, path, [one.number for one in earlier if one.is_offered])
        present = Version(
            release.number,
            release.created,
            release.records,
            release.report.get("media", 0),
            release.md5,
            release.changes,
        )
        listing = Listing(path, release.report.get("product", ""), entry.size, [present, *earlier])
        listing.describe_from(published.file)
        stored.write_bytes(msgspec.json.encode(listing))

    def _offer(self, published: PublishedFile, path: str, numbers: list[int]) -> None:
        """Leave just these earlier versions in the folder."""
        wanted = {(self.root / earlier_path(path, number)).name: number for number in numbers}
        if not wanted:
            remove_earlier_versions(published.file)
        for entry in earlier_folder(published.file).walk():
            if wanted.pop(entry.relative, None) is None:
                entry.location.delete()
        for number in wanted.values():
            copy(
                published.private.folder_of(number) / published.file.name,
                self.root / earlier_path(path, number),
            )

    def write_pages(self) -> None:
        """Write every dataset's page, the list of them and the feeds. What is unchanged keeps its date."""
        datasets = datasets_of(self.listed())
        files = {
            dataset.page: render(
                "dataset.html", site=self.site, dataset=dataset, link=_links_from(dataset.page)
            )
            for dataset in datasets
        }
        files[INDEX] = render("index.html", site=self.site, datasets=datasets, link=_links_from(INDEX))
        files |= {RSS: feeds.rss(self.site, datasets), DCAT: feeds.dcat(self.site, datasets)}
        for path, content in files.items():
            if not (file := self.root / path).exists() or file.read_bytes() != content:
                file.write_bytes(content)


def _may_stay(published: PublishedFile, version: Version, present: Release, shows_more: ShowsMore) -> bool:
    """Return whether an earlier version is still kept, was not rolled back, and discloses nothing."""
    kept = read_release(folder := published.private.folder_of(version.number))
    file = folder / published.file.name
    if not (kept and kept.md5 == version.md5 and file.exists()):
        return False
    if kept.number > present.number or kept.fingerprint in present.undone:
        return False
    with file.open() as earlier, published.file.open() as now:
        return not shows_more(earlier, now)


def _links_from(page: str) -> Callable[[str], str]:
    """Return a function that gives a relative link, which works before the folder is served too."""
    up = "../" * page.count("/")
    return lambda path: up + quote(path, errors="surrogateescape")
