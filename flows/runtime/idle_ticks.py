"""Drops the scheduled runs that would find nothing to do, before they cost a process and Prefect's rows."""

import logging
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from uuid import UUID

import anyio
from prefect.client.orchestration import PrefectClient
from prefect.client.schemas.objects import FlowRun
from prefect.exceptions import ObjectNotFound

from flows.pipelines import load_settings
from flows.runtime.run import Run, read_only_run
from tasks.common.settings import Settings
from tasks.items.ledger import open_ledger, outbox

HasWork = Callable[[Run], bool]

# A check is quick because it is not the whole flow, which also looks at the folders' markers and tidies up.
LONGEST_IDLE_SECONDS = 6 * 3600
_CHECK_SECONDS = 20
_log = logging.getLogger("stackroom")


@dataclass(frozen=True)
class IdleCheck:
    """A deployment's check, and the request that it answers for."""

    has_work: HasWork
    request: Mapping[str, object] | None


@dataclass(frozen=True)
class _LastRun:
    at: float
    settings: Settings


class IdleTicks:
    """Asks a deployment's check, by the deployment's full name, whether a tick of its schedule is needed.

    A tick also runs if it is the first, if the settings have changed, or if the check cannot tell.
    """

    def __init__(self, checks: Mapping[str, IdleCheck]) -> None:
        self._checks = checks
        self._names: dict[UUID, str] = {}
        self._last_runs: dict[str, _LastRun] = {}

    async def drop(self, client: PrefectClient, due: Sequence[FlowRun]) -> set[UUID]:
        """Delete the ticks that have nothing to do, and return their ids."""
        ticks: dict[UUID, list[FlowRun]] = {}
        for run in due:
            if run.deployment_id and run.auto_scheduled and not run.run_count:
                ticks.setdefault(run.deployment_id, []).append(run)
        dropped: set[UUID] = set()
        for deployment, runs in ticks.items():
            with suppress(ObjectNotFound):
                if await self._is_idle(await self._name(client, deployment), runs[-1]):
                    dropped |= {run.id for run in runs}
                    for run in runs:
                        # Another worker may have taken it meanwhile.
                        if (state := (await client.read_flow_run(run.id)).state) and state.is_scheduled():
                            await client.delete_flow_run(run.id)
        return dropped

    async def _name(self, client: PrefectClient, deployment_id: UUID) -> str:
        if deployment_id not in self._names:
            deployment = await client.read_deployment(deployment_id)
            flow = await client.read_flow(deployment.flow_id)
            self._names[deployment_id] = f"{flow.name}/{deployment.name}"
        return self._names[deployment_id]

    async def _is_idle(self, name: str, tick: FlowRun) -> bool:
        # Someone may have edited the deployment in Prefect.
        if name in self._checks and tick.parameters == {"request": self._checks[name].request}:
            try:
                with anyio.fail_after(_CHECK_SECONDS):
                    return await anyio.to_thread.run_sync(self._check, name, abandon_on_cancel=True)
            except Exception as error:  # noqa: BLE001 - the run meets the same fault, and reports it
                _log.debug("The check of %s failed: %r", name, error)
        return False

    def _check(self, name: str) -> bool:
        settings, last = load_settings(), self._last_runs.pop(name, None)
        if (
            last
            and last.settings == settings
            and time.monotonic() - last.at < LONGEST_IDLE_SECONDS
            and not _has_work(settings, self._checks[name].has_work)
        ):
            self._last_runs[name] = last
            return True
        self._last_runs[name] = _LastRun(time.monotonic(), settings)
        return False


def _has_work(settings: Settings, check: HasWork) -> bool:
    with open_ledger(settings) as ledger, read_only_run(settings, ledger) as run:
        with ledger.database.reading() as transaction:
            has_unsaved_decisions = bool(outbox.waiting(transaction))
        return has_unsaved_decisions or check(run)
