"""What `stackroom doctor` checks of components and the Solr index."""

from collections.abc import Iterator
from functools import partial

from flows.doctor import Check
from flows.runtime.locations import Locator
from tasks.common.errors import StackroomError
from tasks.common.settings import Settings
from tasks.common.text import plural
from tasks.items.components.registry import load_components
from tasks.items.ledger import open_ledger
from tasks.items.search.index import Index


def checks(settings: Settings, locate: Locator) -> Iterator[Check]:
    """Yield the checks that these settings call for."""
    yield Check("components", partial(_components, settings))
    if solr := settings.items.solr:
        yield Check("Solr", partial(_solr, settings, solr.get_secret_value()))


def _components(settings: Settings) -> str:
    registry = load_components(settings)
    if registry.problems:
        problem = registry.problems[0]
        raise StackroomError(f"{problem.subject}: {problem.message}", problem.remedy)
    return ", ".join(registry.components)


def _solr(settings: Settings, url: str) -> str:
    with open_ledger(settings) as ledger:
        index = Index(ledger.database, url, settings.lease_seconds)
        return f"{index.name} has {plural(index.count(), 'Item')}"
