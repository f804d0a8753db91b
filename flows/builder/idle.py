"""Whether a poll or the feeds would find anything to do. These checks change nothing."""

from datetime import date, datetime

from flows.runtime.run import Run
from tasks.builder.catalogue import Catalogue, Operation, queries
from tasks.builder.derivatives import programs
from tasks.builder.gate import rescreening, staff
from tasks.builder.identifiers import WHOLE_LIBRARY
from tasks.builder.intake.inbound import find_deliveries
from tasks.builder.intake.moving import Mover
from tasks.builder.intake.processing import packages_in
from tasks.builder.library import InboundFolder, Library, find_library
from tasks.builder.settings import BuilderSettings
from tasks.builder.web.feeds import Feeds
from tasks.common.storage.markers import walk_source


def poll_has_work(run: Run) -> bool:
    """Return whether a package has come or is half handled, or an item is due for any step of a poll."""
    library, catalogue = _open(run)
    if catalogue is None:
        return True
    if catalogue.operation is not Operation.STANDARD:
        return False
    whole = Feeds(library, catalogue).known().get(WHOLE_LIBRARY)
    return (
        not catalogue.state().web_settings
        or bool(whole and whole.lists_a_withdrawn_item)
        or catalogue.has_any(queries.DUE_ON_THE_WEB)
        or bool(library.settings.solr_documents and catalogue.has_any(queries.DUE_IN_SOLR))
        or catalogue.has_any(*staff.embargo_has_ended(_today(run)))
        or catalogue.has_any(*rescreening.UNSCREENED)
        or _can_complete_an_item(library, catalogue)
        or Mover(library.resources, run.locate).has_intents()
        or any(map(_has_packages, library.folders))
    )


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


def _today(run: Run) -> date:
    """The later of the library's day and the machine's, since a poll may go by either."""
    return max(datetime.now(run.settings.time_zone).date(), date.today())


def _can_complete_an_item(library: Library, catalogue: Catalogue) -> bool:
    if not catalogue.has_any(queries.MAY_NEED_WORK):
        return False
    installed = programs.installed(library.settings)
    return any(volume.needs_work(installed) for volume in catalogue.select(queries.MAY_NEED_WORK))


def _has_packages(folder: InboundFolder) -> bool:
    deliveries, _ = find_deliveries(walk_source(folder.inbound))
    return bool(deliveries or packages_in(folder.processing))
