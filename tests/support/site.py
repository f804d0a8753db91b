"""`stackroom builder serve`, in the test's own process."""

from contextlib import contextmanager

from flows.builder.server.application import serving
from flows.pipelines import load_settings
from flows.runtime.locations import Locator
from tasks.builder.folders import LibraryFolders
from tasks.builder.library import find_library
from tasks.builder.settings import BuilderSettings
from tasks.items.folders.known import KnownFolders
from tasks.items.ledger import open_ledger


@contextmanager
def served(builder):
    """Yields the address of the library's front page."""
    settings = load_settings()
    library = find_library(BuilderSettings.of(settings), str(builder.root), locate := Locator(settings.s3))
    with open_ledger(settings) as ledger:
        folders = KnownFolders(owner := LibraryFolders(ledger, library, ["resources"], None), locate)
        folders.identify()
        with serving(folders, owner, "127.0.0.1", 0) as address:
            yield address
