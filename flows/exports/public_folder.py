"""The steps that keep the public folder's pages, feeds and earlier versions in step with its files."""

import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import BinaryIO

from flows.runtime.orchestration import task
from flows.runtime.run import Run
from tasks.common.errors import UsageError
from tasks.common.storage import Location
from tasks.exports.database import open_database
from tasks.exports.pages.earlier_versions import shows_more
from tasks.exports.pages.feeds import Site
from tasks.exports.pages.listings import page_of
from tasks.exports.pages.public_folder import PublicFolder, remove_earlier_versions
from tasks.exports.releases.private_folder import private_root
from tasks.exports.releases.published_file import PublishedFile
from tasks.exports.settings import ExportSettings


def _public_folder(run: Run) -> PublicFolder | None:
    settings = ExportSettings.of(run.settings)
    if bool(settings.public_folder) != bool(settings.public_url):
        raise UsageError("exports.public_folder and exports.public_url go together.", "Set both, or neither.")
    if not (settings.public_folder and settings.public_url):
        return None
    return PublicFolder(
        run.locate(settings.public_folder), Site(settings.public_url, settings.publisher or "")
    )


def check_public_folder(run: Run, outputs: Sequence[Location], private: Sequence[Location] = ()) -> None:
    """Refuse to have `private` files in the public folder, or to replace others' pages for the `outputs`."""
    if (public := _public_folder(run)) is None:
        return
    for place in (*private, private_root(run.settings, run.locate)):
        if place.is_same_place(public.root) or place.path_within(public.root):
            raise UsageError(
                f"{place} is not for the public, and lies in exports.public_folder.",
                "Keep it somewhere else.",
            )
    for path in filter(None, (output.path_within(public.root) for output in outputs)):
        public.check(path)


def neighbours_of(run: Run, file: Location) -> list[PublishedFile]:
    """Return the files of the public folder's other folders, if this file lies in it."""
    if (public := _public_folder(run)) is None or not file.path_within(public.root):
        return []
    listed = (public.root / listing.path for listing in public.listed())
    return [
        PublishedFile.at(one, run.settings, run.locate, Path()) for one in listed if one.parent != file.parent
    ]


@task("write the public pages")
def update_public_folder(run: Run, files: Sequence[PublishedFile]) -> None:
    """List the files that lie in the public folder, and write its pages and feeds."""
    public = _public_folder(run)
    paths = {file: path for file in files if public and (path := file.file.path_within(public.root))}
    for file in set(files) - set(paths):
        # The folder may have been public under other settings, and nothing would watch over these.
        remove_earlier_versions(file.file)
    if not (public and paths):
        return

    def compare(earlier: BinaryIO, present: BinaryIO) -> bool:
        memory_mb = ExportSettings.of(run.settings).memory_mb
        with tempfile.TemporaryDirectory() as work, open_database(Path(work), memory_mb) as database:
            return shows_more(database, earlier, present)

    with run.folders.lock(public.listings):
        for file, path in paths.items():
            public.list_file(file, path, compare)
        public.write_pages()
    pages = sorted({page_of(path) for file, path in paths.items() if file.file.exists()})
    run.summary.notes += [f"Its page is {public.site.address(page)}" for page in pages]
