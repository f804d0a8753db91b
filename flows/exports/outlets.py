"""Opens and locks the places of exports for a run."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from flows.runtime.run import Run
from tasks.common.errors import UsageError
from tasks.common.storage import Location
from tasks.exports.outlet import Outlet
from tasks.exports.private import Private, private_root
from tasks.exports.releases import products_in, read_release, records_of
from tasks.exports.settings import ExportSettings


def outlet_at(run: Run, file: Location, work: Path = Path()) -> Outlet:
    """The outlet of a file, with the private folder that the settings give it."""
    root, served = private_root(run.settings, run.locate), file.parent
    if ExportSettings.of(run.settings).private_folder and (
        root.is_same_place(served) or root.path_within(served)
    ):
        raise UsageError(
            f"exports.private_folder lies in {served}, where exports are published.",
            "Set it to a folder that is not served.",
        )
    return Outlet(file, Private.of(root, file), work)


def released_at(run: Run, location: str) -> list[Outlet]:
    """The outlets of a file, or of a folder's products, that have a release on record."""
    named = run.locate(location)
    files = [file for file in (named, *products_in(named)) if read_release(records_of(file))]
    if not files:
        raise UsageError(f"{named} has no release on record.", "Give the location that the export names.")
    return [outlet_at(run, file) for file in files]


@contextmanager
def locked(run: Run, files: Sequence[Location]) -> Iterator[None]:
    """Keeps other runs off these files."""
    try:
        with run.folders.lock(*map(records_of, files)):
            yield
    finally:
        for file in files:
            records_of(file).prune(up_to=file.parent)
