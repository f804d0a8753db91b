"""The pipelines' Prefect deployments. `deploy` registers them with a work pool."""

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
from flows.runtime.idle_ticks import HasWork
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

    `has_work` is a quick check that changes nothing. Where it says no, a tick makes no flow run.
    """

    flow: prefect.Flow[Any, Summary]
    name: str = "on-demand"
    schedule: Schedule | None = None
    request: Mapping[str, object] | None = None
    has_work: HasWork | None = None

    @property
    def full_name(self) -> str:
        """Its name in Prefect: `flow/deployment`."""
        return f"{self.flow.name}/{self.name}"


def cron(text: str, settings: Settings, setting: str) -> Schedule | None:
    """Return the schedule that a setting gives, or None if it is off."""
    try:
        return None if text.lower() == _OFF else Cron(text, timezone=settings.time_zone.key)
    except ValueError:
        remedy = f'Write five fields, such as "0 2 * * *", or "{_OFF}".'
        raise UsageError(f"{setting} is not a schedule.", remedy) from None


def declared(settings: Settings) -> list[Deployment]:
    """Return the deployments that the settings ask for, with those that people start last."""
    wanted: list[Deployment] = [one for declare in parts("deployments") for one in declare(settings)]
    return sorted(wanted, key=lambda one: one.request is None)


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


def check_pool(pool: str) -> None:
    """Raise an error unless an API is set, and Prefect allows a work pool of this name."""
    if not engine().api_url():
        raise UsageError("A work pool needs a Prefect API, and none is set.", "Set PREFECT_API_URL.")
    if not re.fullmatch(r"[^/%&<>]*\w[^/%&<>]*", pool) or pool.lower().startswith("prefect"):
        remedy = 'Give a name that does not start with "prefect", and has none of / % & < >.'
        raise UsageError(f'Prefect allows no work pool named "{pool}".', remedy)


def deploy(pool: str) -> Summary:
    """Register the deployments that the settings ask for with a work pool, and remove our others."""
    check_pool(pool)
    settings, summary = load_settings(), Summary("deploy")
    wanted = [_for_prefect(one, pool) for one in declared(settings)]
    check_api()
    with get_client(sync_client=True) as client:
        with suppress(ObjectAlreadyExists):
            template = ProcessWorker.get_default_base_job_template()
            client.create_work_pool(WorkPoolCreate(name=pool, type="process", base_job_template=template))
        registered = {deployment.apply(work_pool_name=pool) for deployment in wanted}
        summary.count(registered=len(registered), removed=_remove_others(client, pool, registered))
    alerts.register(settings.alerts, pool)
    summary.rows = [{"deployment": one.full_name, "runs": _when(one)} for one in wanted]
    return summary


def set_paused(pool: str, paused: bool) -> None:
    """Pause or resume all our deployments in a work pool."""
    with get_client(sync_client=True) as client:
        change = client.pause_deployment if paused else client.resume_deployment
        for deployment in _registered(client, pool):
            if deployment.paused != paused:
                change(deployment.id)


def _registered(client: SyncPrefectClient, pool: str) -> list[DeploymentResponse]:
    ours = DeploymentFilter(tags=DeploymentFilterTags(all_=[alerts.TAG]))
    found: list[DeploymentResponse] = []
    # The default order is by name, which many share, so its pages could overlap.
    order = DeploymentSort.CREATED_DESC
    while page := client.read_deployments(deployment_filter=ours, sort=order, offset=len(found)):
        found += page
    return [one for one in found if one.work_pool_name == pool]


def _remove_others(client: SyncPrefectClient, pool: str, kept: set[Any]) -> int:
    others = [one for one in _registered(client, pool) if one.id not in kept]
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
