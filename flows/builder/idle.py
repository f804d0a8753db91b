"""Whether a poll or the feeds would find anything to do. These checks change nothing."""

from flows.builder.site import library_today
from flows.runtime.run import Run
from tasks.builder.catalogue import Catalogue, Operation, queries
from tasks.builder.idle import idle_library
from tasks.builder.library import Library, find_library
from tasks.builder.settings import BuilderSettings
from tasks.builder.web.feeds import Feeds


def poll_has_work(run: Run) -> bool:
    """Return whether a package has come or is half handled, or an item is due for any step of a poll."""
    library, catalogue = _open(run)
    if catalogue is None:
        return True
    is_halted = catalogue.operation is not Operation.STANDARD
    return not (is_halted or idle_library(library, catalogue, library_today(run)))


def feeds_have_work(run: Run) -> bool:
    """Return whether a list or feed is behind the catalogue."""
    library, catalogue = _open(run)
    if catalogue is None:
        return True
    return bool(catalogue.state().marc_due or Feeds(library, catalogue).due(everything=False))


def _open(run: Run) -> tuple[Library, Catalogue | None]:
    """A library has no catalogue if it is new, or its volume is away. The flow knows what to do then."""
    library = find_library(BuilderSettings.of(run.settings), None, run.locate)
    identity = library.identity()
    name = identity and queries.library_names(run.ledger.database).get(identity[0])
    return library, Catalogue(run.ledger, library, name) if name else None
