"""`stackroom serve`: components and configured exports as Prefect deployments, run on this machine."""

import logging
import signal
from contextlib import ExitStack, suppress
from typing import Any, cast

import prefect
from prefect.client.schemas.objects import ConcurrencyLimitConfig, ConcurrencyLimitStrategy
from prefect.deployments.runner import RunnerDeployment
from prefect.schedules import Cron, Interval, Schedule
from prefect.settings import PREFECT_API_URL, temporary_settings
from prefect.types.entrypoint import EntrypointType

from flows import exports, items
from flows.runtime import policies, recording
from flows.runtime.server import local_server
from tasks.common.errors import UsageError
from tasks.common.settings import Settings, load_settings
from tasks.items.ledger import open_ledger
from tasks.items.registry import load_components

_log = logging.getLogger("stackroom")


def deployments(settings: Settings) -> list[RunnerDeployment]:
    registry = load_components(settings)
    for problem in registry.problems:
        _log.warning("%s: %s", problem.subject, problem.message)
    found = [
        _deployment(
            Interval(item.settings.interval_seconds) if item.settings.scheduled else None,
            items.run_component,
            name,
            component=name,
        )
        for name, item in registry.components.items()
    ]
    if settings.items.solr:
        found.append(_deployment(Interval(policies.INDEX_INTERVAL_SECONDS), items.update_index, "solr"))
    for name, dataset in settings.exports.datasets.items():
        request = exports.ExportRequest.of(dataset).model_dump(exclude_defaults=True)
        schedule = _cron(dataset.cron, settings, f"exports.datasets.{name}.cron")
        found.append(_deployment(schedule, exports.export_specimens, name, **request))
    return found


def _cron(text: str, settings: Settings, setting: str) -> Schedule:
    try:
        return Cron(text, timezone=settings.time_zone.key)
    except ValueError:
        raise UsageError(f"{setting} is not a schedule.", 'Write five fields, such as "0 2 * * *".') from None


def _deployment(
    schedule: Schedule | None, flow: prefect.Flow[Any, Any], name: str, **request: object
) -> RunnerDeployment:
    deployment = flow.to_deployment(
        name,
        schedule=schedule,
        parameters={"request": request},
        entrypoint_type=EntrypointType.MODULE_PATH,
        # A tick that finds a run active is dropped, so that ticks never pile up.
        concurrency_limit=ConcurrencyLimitConfig(
            limit=1, collision_strategy=ConcurrencyLimitStrategy.CANCEL_NEW
        ),
    )
    return cast(RunnerDeployment, deployment)


def serve(port: int) -> None:
    settings = load_settings()
    with open_ledger(settings):
        served = deployments(settings)
    with ExitStack() as stack, suppress(KeyboardInterrupt):
        stack.callback(
            signal.signal, signal.SIGTERM, signal.signal(signal.SIGTERM, signal.default_int_handler)
        )
        if recording.api_url():
            recording.check_api()
        else:
            _log.warning("Starting a Prefect server; the first time takes about half a minute.")
            url = stack.enter_context(local_server(settings.home_folder / "prefect", port))
            stack.enter_context(temporary_settings({PREFECT_API_URL: url}))
            _log.warning(
                "Prefect is at %s. To record other commands: PREFECT_API_URL=%s",
                url.removesuffix("/api"),
                url,
            )
        _log.warning("Serving %s. Ctrl-C stops.", ", ".join(deployment.name for deployment in served))
        prefect.serve(*served, print_starting_message=False)
