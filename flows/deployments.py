"""Every Prefect deployment, declared once. `serve` runs them, and `deploy` registers them."""

import logging
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, cast

import prefect
from prefect.client.orchestration import SyncPrefectClient, get_client
from prefect.client.schemas.actions import WorkPoolCreate
from prefect.client.schemas.filters import DeploymentFilter, DeploymentFilterTags
from prefect.client.schemas.objects import ConcurrencyLimitConfig, ConcurrencyLimitStrategy
from prefect.client.schemas.responses import DeploymentResponse
from prefect.client.schemas.sorting import DeploymentSort
from prefect.deployments.runner import RunnerDeployment
from prefect.exceptions import ObjectAlreadyExists
from prefect.schedules import Cron, Interval, Schedule
from prefect.types.entrypoint import EntrypointType
from prefect.workers.process import ProcessWorker

from flows import builder, exports, items, newspapers
from flows.builder.hooks import is_set_up
from flows.runtime import alerts, policies, recording
from tasks.common.errors import UsageError
from tasks.common.settings import Settings, load_settings
from tasks.common.summary import Summary
from tasks.items.registry import load_components

Flow = prefect.Flow[Any, Any]

_log = logging.getLogger("stackroom")
_OFF = "off"
_ON_DEMAND: tuple[Flow, ...] = (
    newspapers.sort_and_package,
    newspapers.work_through_backlog,
    newspapers.reconcile,
    builder.retry_packages,
    builder.change_items,
    builder.index_items,
    exports.export_specimens,
    exports.allow_export,
)


def deployments(settings: Settings, set_up: str) -> list[RunnerDeployment]:
    declared = [one for part in (_newspapers, _builder, _exports, _components) for one in part(settings)]
    declared += [_declare(flow, "on-demand") for flow in _ON_DEMAND]
    for deployment in declared:
        deployment.tags = [alerts.TAG, alerts.tag_of(set_up)]
    return declared


def _newspapers(settings: Settings) -> Iterator[RunnerDeployment]:
    its = settings.newspapers
    if its.ftp and its.sorted and its.ready and its.review and its.spreadsheet:
        schedule = _cron(its.run_cron, settings, "newspapers.run_cron")
        yield _ticking(
            newspapers.sort_and_package, "daily", schedule, move=its.move, recent_days=its.run_days
        )
    if its.ready and its.filed:
        schedule = _cron(its.file_cron, settings, "newspapers.file_cron")
        yield _ticking(newspapers.file_ingested, "daily", schedule, move=its.move)


def _builder(settings: Settings) -> Iterator[RunnerDeployment]:
    its = settings.builder
    if is_set_up(its):
        yield _ticking(
            builder.start_of_day, "daily", _cron(its.start_of_day, settings, "builder.start_of_day")
        )
        yield _ticking(builder.poll, "scheduled", Interval(its.poll_seconds))
        yield _ticking(builder.update_feeds, "scheduled", Interval(its.feeds_seconds))
        yield _ticking(builder.end_of_day, "daily", _cron(its.end_of_day, settings, "builder.end_of_day"))


def _exports(settings: Settings) -> Iterator[RunnerDeployment]:
    for name, dataset in settings.exports.datasets.items():
        request = exports.ExportRequest.of(dataset).model_dump(exclude_defaults=True)
        schedule = _cron(dataset.cron, settings, f"exports.datasets.{name}.cron")
        yield _ticking(exports.export_specimens, name, schedule, **request)


def _components(settings: Settings) -> Iterator[RunnerDeployment]:
    registry = load_components(settings)
    for problem in registry.problems:
        _log.warning("%s: %s", problem.subject, problem.message)
    for name, item in registry.components.items():
        schedule = Interval(item.settings.interval_seconds) if item.settings.scheduled else None
        yield _ticking(items.run_component, name, schedule, component=name)
    if settings.items.solr:
        yield _ticking(items.update_index, "solr", Interval(policies.INDEX_INTERVAL_SECONDS))


def _cron(text: str, settings: Settings, setting: str) -> Schedule | None:
    try:
        return None if text.lower() == _OFF else Cron(text, timezone=settings.time_zone.key)
    except ValueError:
        remedy = f'Write five fields, such as "0 2 * * *", or "{_OFF}".'
        raise UsageError(f"{setting} is not a schedule.", remedy) from None


def _ticking(flow: Flow, name: str, schedule: Schedule | None, **request: object) -> RunnerDeployment:
    """A tick that finds a run active is dropped, so that ticks never overlap or pile up."""
    one_at_a_time = ConcurrencyLimitConfig(limit=1, collision_strategy=ConcurrencyLimitStrategy.CANCEL_NEW)
    return _declare(
        flow, name, schedule=schedule, concurrency_limit=one_at_a_time, parameters={"request": request}
    )


def _declare(flow: Flow, name: str, **options: Any) -> RunnerDeployment:
    deployment = flow.to_deployment(name, entrypoint_type=EntrypointType.MODULE_PATH, **options)
    return cast(RunnerDeployment, deployment)


def deploy(pool: str) -> Summary:
    """Leaves the pool with just the deployments that the settings ask for."""
    if not recording.api_url():
        raise UsageError("There is no Prefect API to register with.", "Set PREFECT_API_URL.")
    if not re.fullmatch(r"[^/%&<>]*\w[^/%&<>]*", pool) or pool.lower().startswith("prefect"):
        remedy = 'Give a name that does not start with "prefect", and has none of / % & < >.'
        raise UsageError(f'Prefect allows no work pool named "{pool}".', remedy)
    settings, summary = load_settings(), Summary("deploy")
    declared = deployments(settings, pool)
    recording.check_api()
    with get_client(sync_client=True) as client:
        with suppress(ObjectAlreadyExists):
            template = ProcessWorker.get_default_base_job_template()
            client.create_work_pool(WorkPoolCreate(name=pool, type="process", base_job_template=template))
        registered = {deployment.apply(work_pool_name=pool) for deployment in declared}
        summary.count(registered=len(registered), removed=_remove_others(client, pool, registered))
    alerts.register(settings.alerts, pool)
    summary.rows = [{"deployment": one.full_name, "runs": _when(one)} for one in declared]
    return summary


def _remove_others(client: SyncPrefectClient, pool: str, kept: set[Any]) -> int:
    ours = DeploymentFilter(tags=DeploymentFilterTags(all_=[alerts.TAG]))
    found: list[DeploymentResponse] = []
    # The default order is by name, which many share, so its pages could overlap.
    order = DeploymentSort.CREATED_DESC
    while page := client.read_deployments(deployment_filter=ours, sort=order, offset=len(found)):
        found += page
    others = [one for one in found if one.work_pool_name == pool and one.id not in kept]
    for deployment in others:
        client.delete_deployment(deployment.id)
    return len(others)


def _when(deployment: RunnerDeployment) -> str:
    for one in deployment.schedules or ():
        schedule: Any = one.schedule
        return (
            f"{schedule.cron} {schedule.timezone}"
            if hasattr(schedule, "cron")
            else f"every {schedule.interval}"
        )
    return "on demand"
