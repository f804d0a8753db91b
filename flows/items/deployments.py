"""The deployments of components, and of the Solr index."""

import logging
from collections.abc import Iterator
from functools import partial

from prefect.schedules import Interval

from flows import items
from flows.deployments import Deployment
from flows.items.components import component_has_work, index_has_work
from tasks.common.settings import Settings
from tasks.items.components.registry import load_components
from tasks.items.model import FIXITY
from tasks.items.preservation.settings import PreservationSettings

_INDEX_INTERVAL_SECONDS = 300
_log = logging.getLogger("stackroom")


def deployments(settings: Settings) -> Iterator[Deployment]:
    """Yield one for each component, and one for the index if a Solr core is set."""
    registry = load_components(settings)
    for problem in registry.problems:
        _log.warning("%s: %s", problem.subject, problem.message)
    for name, component in registry.components.items():
        # With replicas, the preservation audit reads the working copy too, and records the same event.
        is_covered = name == FIXITY and PreservationSettings.of(settings).replicas
        is_scheduled = component.settings.scheduled and not is_covered
        schedule = Interval(component.settings.interval_seconds) if is_scheduled else None
        yield Deployment(
            items.run_component, name, schedule, {"component": name}, partial(component_has_work, name)
        )
    if settings.items.solr:
        yield Deployment(items.update_index, "solr", Interval(_INDEX_INTERVAL_SECONDS), {}, index_has_work)
