"""`stackroom worker`: Prefect's process worker, which here also drains, heals and drops idle ticks."""

import asyncio
import logging
import os
import signal
import sys
import time
from abc import ABC
from contextlib import suppress
from pathlib import Path
from typing import Any, cast
from uuid import UUID

import anyio
import tenacity
from anyio.abc import TaskStatus
from prefect.client.schemas.objects import FlowRun
from prefect.client.schemas.responses import WorkerFlowRunResponse
from prefect.utilities.processutils import command_to_string
from prefect.workers.process import ProcessJobConfiguration, ProcessWorker, ProcessWorkerResult

from flows.deployments import check_pool, declared
from flows.pipelines import load_settings
from flows.runtime import lost_runs
from flows.runtime.idle_ticks import IdleCheck, IdleTicks
from flows.runtime.prefect_engine import check_api
from flows.runtime.stopping import DRAIN, stop_signals
from tasks.common.errors import StackroomError, UsageError
from tasks.common.settings import Settings

# The chart gives the pod 120 seconds. The rest is for telling Prefect of the runs that had to be killed.
DRAIN_SECONDS = 90
_HEAL_SECONDS = 60
_log = logging.getLogger("stackroom")


def work(pool: str, health_check: bool = False, limit: int | None = None) -> None:
    """Run a work pool's flow runs, at most `limit` at once, until a signal comes."""
    check_pool(pool)
    settings = load_settings()
    checks = {
        one.full_name: IdleCheck(one.has_work, one.request) for one in declared(settings) if one.has_work
    }
    _wait_for_services(settings)
    asyncio.run(_Worker(pool, IdleTicks(checks), limit).run_until_stopped(health_check))


def _wait_for_services(settings: Settings) -> None:
    """Pods come back in any order, and a run that was handed back would fail for want of its scheduler."""
    patiently = tenacity.Retrying(
        stop=tenacity.stop_after_delay(settings.worker_wait_seconds),
        wait=tenacity.wait_fixed(2),
        retry=tenacity.retry_if_exception(
            lambda error: isinstance(error, StackroomError) and not isinstance(error, UsageError)
        ),
        before_sleep=_say_why,
        reraise=True,
    )
    patiently(check_api)
    if settings.scheduler:
        # Past the wait the runs are let fail, since that raises the alert.
        with suppress(StackroomError):
            patiently(_reach_scheduler, settings.scheduler)


def _say_why(state: tenacity.RetryCallState) -> None:
    if state.attempt_number == 1 and state.outcome:
        _log.warning("Waiting. %s", cast(StackroomError, state.outcome.exception()).message)


def _reach_scheduler(address: str) -> None:
    from flows.runtime.cluster import remote_client

    with remote_client(address):
        pass


class _Job(ProcessJobConfiguration):
    """Runs a flow in the worker's own folder, so that both read the same settings."""

    def prepare_for_flow_run(self, *args: Any, **kwargs: Any) -> None:
        self.working_dir = self.working_dir or Path.cwd()
        # With no command, Prefect first starts a process to fetch the code, which is installed already.
        self.command = self.command or command_to_string([sys.executable, "-m", "prefect.engine"])
        super().prepare_for_flow_run(*args, **kwargs)


# Prefect does not register a class that names ABC, so this one does not displace its own process worker.
class _Worker(ProcessWorker, ABC):
    job_configuration = _Job

    def __init__(self, pool: str, idle_ticks: IdleTicks, limit: int | None) -> None:
        # No run is fetched early: Prefect would schedule a tick again that was dropped before its time.
        super().__init__(pool, name=f"stackroom {os.uname().nodename}", prefetch_seconds=0, limit=limit)
        self._idle_ticks = idle_ticks
        self._pids: dict[UUID, int] = {}
        self._heal_at = 0.0
        self._stopping, self._kill_at = asyncio.Event(), 0.0

    async def run_until_stopped(self, health_check: bool) -> None:
        """Work until a signal comes, then drain."""
        # A flow's process inherits this, so it is not ended by a request that it cannot yet take.
        signal.signal(DRAIN, signal.SIG_IGN)
        for number in stop_signals():
            asyncio.get_running_loop().add_signal_handler(number, self._stop)
        working = asyncio.create_task(self.start(with_healthcheck=health_check, printer=_log.info))
        draining = asyncio.create_task(self._drain())
        await asyncio.wait([working, draining], return_when=asyncio.FIRST_COMPLETED)
        for one in (working, draining):
            one.cancel()
            with suppress(asyncio.CancelledError):
                await one

    def _stop(self) -> None:
        if self._stopping.is_set():
            self._kill_at = time.monotonic()
        else:
            _log.warning("Stopping once the work under way is finished. Do it again to abort.")
            self._kill_at = time.monotonic() + DRAIN_SECONDS
            self._stopping.set()

    async def _drain(self) -> None:
        await self._stopping.wait()
        # After the kill, a server that does not answer is not waited for. The next worker heals what is left.
        while (self._pids or self._submitting_flow_run_ids) and time.monotonic() < self._kill_at + 15:
            for pid in self._pids.values():
                with suppress(ProcessLookupError):
                    os.kill(pid, DRAIN if time.monotonic() < self._kill_at else signal.SIGKILL)
            await asyncio.sleep(0.5)

    async def _get_scheduled_flow_runs(self) -> list[WorkerFlowRunResponse]:
        if self._stopping.is_set():
            return []
        if time.monotonic() >= self._heal_at:
            self._heal_at = time.monotonic() + _HEAL_SECONDS
            await lost_runs.heal(self.client, self._work_pool_name)
        due = await super()._get_scheduled_flow_runs()
        dropped = await self._idle_ticks.drop(self.client, [one.flow_run for one in due])
        return [] if self._stopping.is_set() else [one for one in due if one.flow_run.id not in dropped]

    async def run(
        self,
        flow_run: FlowRun,
        configuration: ProcessJobConfiguration,
        task_status: TaskStatus[int] | None = None,
    ) -> ProcessWorkerResult:
        """Run a flow in a process, whose id is kept for as long as it lasts."""
        try:
            return await super().run(flow_run, configuration, _Started(self._pids, flow_run.id, task_status))
        finally:
            self._pids.pop(flow_run.id, None)


class _Started(TaskStatus[int]):
    """Notes the process id that Prefect reports for a run, and passes it on."""

    def __init__(self, pids: dict[UUID, int], run: UUID, status: TaskStatus[int] | None) -> None:
        self._pids, self._run, self._status = pids, run, status or anyio.TASK_STATUS_IGNORED

    def started(self, value: Any = None) -> None:
        self._pids[self._run] = value
        self._status.started(value)
