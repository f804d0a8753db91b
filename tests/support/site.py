"""`stackroom builder serve`, in the test's own process."""

from contextlib import contextmanager

from flows.builder.server.application import serving
from flows.pipelines import load_settings
from flows.runtime.locations import Locator
from tasks.builder.catalogue import Catalogue
from tasks.builder.library import find_library
from tasks.builder.settings import BuilderSettings
from tasks.items.ledger import open_ledger


@contextmanager
def served(builder):
    """Yields the address of the library's front page."""
    settings = load_settings()
    library = find_library(BuilderSettings.of(settings), str(builder.root), Locator(settings.s3))
    with (
        open_ledger(settings) as ledger,
        serving(library, Catalogue(ledger, library, builder.root.name), "127.0.0.1", 0) as address,
    ):
        yield address
