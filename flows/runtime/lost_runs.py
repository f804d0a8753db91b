"""Finds the runs that lost their worker, and starts the scheduled ones again."""

import logging
from datetime import UTC, datetime, timedelta

import httpx
from prefect.client.orchestration import PrefectClient
from prefect.client.schemas.filters import FlowRunFilter
from prefect.client.schemas.objects import FlowRun, StateType
from prefect.exceptions import PrefectException
from prefect.states import Crashed

from flows.runtime.alerts import tag_of

LONGEST_START = timedelta(minutes=3)
MOST_RESTARTS = 2
_NEVER_STARTED = "It never started, so its worker was probably stopped or lost."
_RECENT = timedelta(days=1)
_SOON = timedelta(minutes=15)
_RESTART = "restart"
_log = logging.getLogger("stackroom")


async def heal(client: PrefectClient, pool: str) -> None:
    """Crash a pool's runs that are stuck in Pending, and start its crashed scheduled runs again.

    This reads states, not events: a server that is stopping loses the events that it has not yet handled.
    """
    now = datetime.now(UTC)
    ours = {"all_": [tag_of(pool)]}
    pending, crashed = ({"type": {"any_": [state]}} for state in (StateType.PENDING, StateType.CRASHED))
    try:
        for run in await _runs(client, tags=ours, state=pending):
            if run.state and run.state.timestamp < now - LONGEST_START:
                # This frees its deployment's slot, and raises the alert.
                await client.set_flow_run_state(run.id, Crashed(message=_NEVER_STARTED))
        for run in await _runs(
            client, tags=ours, state=crashed, expected_start_time={"after_": now - _RECENT}
        ):
            await _start_again(client, run, now)
    except (httpx.HTTPError, PrefectException) as error:
        _log.warning("Lost runs could not be looked for (%s). It is tried again.", type(error).__name__)


async def _start_again(client: PrefectClient, run: FlowRun, now: datetime) -> None:
    # The key keeps two workers from both starting it, and counts the restarts.
    key = run.idempotency_key or ""
    _, restarts, first = key.split() if key.startswith(f"{_RESTART} ") else ("", "0", run.id)
    if int(restarts) >= MOST_RESTARTS or not run.deployment_id or await _has_a_successor(client, run, now):
        return
    deployment = await client.read_deployment(run.deployment_id)
    # Only the deployments with a request of their own have a limit. What a person asked for is left to them.
    if deployment.global_concurrency_limit and not deployment.paused:
        await client.create_flow_run_from_deployment(
            deployment.id,
            parameters=run.parameters,
            idempotency_key=f"{_RESTART} {int(restarts) + 1} {first}",
        )


async def _has_a_successor(client: PrefectClient, run: FlowRun, now: datetime) -> bool:
    """Whether a later run of its deployment has taken place, or soon will."""
    later = await _runs(
        client,
        limit=1,
        id={"not_any_": [run.id]},
        deployment_id={"any_": [run.deployment_id]},
        expected_start_time={"after_": run.expected_start_time, "before_": now + _SOON},
        state={"type": {"not_any_": [StateType.CANCELLED]}},
    )
    return bool(later)


async def _runs(client: PrefectClient, limit: int | None = None, **criteria: object) -> list[FlowRun]:
    return await client.read_flow_runs(flow_run_filter=FlowRunFilter.model_validate(criteria), limit=limit)
