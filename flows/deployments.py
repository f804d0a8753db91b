"""The pipelines' Prefect deployments. `serve` runs them, and `deploy` registers them."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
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
from prefect.schedules import Cron, Schedule
from prefect.types.entrypoint import EntrypointType
from prefect.workers.process import ProcessWorker

from flows.pipelines import load_settings, parts
from flows.runtime import alerts
from flows.runtime.orchestration import engine
from flows.runtime.prefect_engine import check_api
from tasks.common.errors import UsageError
from tasks.common.settings import Settings
from tasks.common.summary import Summary

_OFF = "off"


@dataclass(frozen=True)
class Deployment:
    """A flow as Prefect offers it: with a name, and perhaps a schedule and the fields of a request.

    One that has a `request` runs one at a time: a tick that finds a run active is dropped, so that ticks
    never queue up. Without one, people fill in the request in Prefect's form.
    """

    flow: prefect.Flow[Any, Summary]
    name: str = "on-demand"
    schedule: Schedule | None = None
    request: Mapping[str, object] | None = None


def cron(text: str, settings: Settings, setting: str) -> Schedule | None:
    """Return the schedule that a setting gives, or None if it is off."""
    try:
        return None if text.lower() == _OFF else Cron(text, timezone=settings.time_zone.key)
    except ValueError:
        remedy = f'Write five fields, such as "0 2 * * *", or "{_OFF}".'
        raise UsageError(f"{setting} is not a schedule.", remedy) from None


def deployments(settings: Settings, work_pool: str) -> list[RunnerDeployment]:
    """Return the deployments that the settings ask for, tagged so that the pool's alerts watch them."""
    wanted: list[Deployment] = [one for declare in parts("deployments") for one in declare(settings)]
    return [_for_prefect(one, work_pool) for one in sorted(wanted, key=lambda one: one.request is None)]


def _for_prefect(deployment: Deployment, work_pool: str) -> RunnerDeployment:
    options: dict[str, Any] = {
        "tags": [alerts.TAG, alerts.tag_of(work_pool)],
        "schedule": deployment.schedule,
    }
    if deployment.request is not None:
        options["parameters"] = {"request": dict(deployment.request)}
        options["concurrency_limit"] = ConcurrencyLimitConfig(
            limit=1, collision_strategy=ConcurrencyLimitStrategy.CANCEL_NEW
        )
    made = deployment.flow.to_deployment(
        deployment.name, entrypoint_type=EntrypointType.MODULE_PATH, **options
    )
    return cast(RunnerDeployment, made)


def deploy(pool: str) -> Summary:
    """Register the deployments that the settings ask for with a work pool, and remove our others."""
    if not engine().api_url():
        raise UsageError("There is no Prefect API to register with.", "Set PREFECT_API_URL.")
    if not re.fullmatch(r"[^/%&<>]*\w[^/%&<>]*", pool) or pool.lower().startswith("prefect"):
        remedy = 'Give a name that does not start with "prefect", and has none of / % & < >.'
        raise UsageError(f'Prefect allows no work pool named "{pool}".', remedy)
    settings, summary = load_settings(), Summary("deploy")
    declared = deployments(settings, pool)
    check_api()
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
