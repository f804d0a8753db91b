"""The engine that records flows and tasks in Prefect. No other module calls Prefect during a run."""

import json
import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict
from typing import Any, TypeVar, cast
from uuid import UUID

import httpx
import prefect
from prefect import artifacts
from prefect.cache_policies import NO_CACHE
from prefect.client.orchestration import SyncPrefectClient, get_client
from prefect.client.schemas.objects import State
from prefect.client.schemas.responses import SetStateStatus
from prefect.context import FlowRunContext
from prefect.exceptions import Abort
from prefect.logging.handlers import APILogHandler
from prefect.settings import get_current_settings
from prefect.states import AwaitingRetry

from flows.runtime.engine import Engine
from flows.runtime.retries import RetryPolicy
from tasks.common.errors import StackroomError, UsageError
from tasks.common.summary import Summary
from tasks.common.text import printable

Result = TypeVar("Result")

_API_REMEDY = "Set PREFECT_API_URL to an address like http://127.0.0.1:4200/api."
_MAX_PARAMETER_BYTES = 512 << 10
_MAX_ARTIFACT_ROWS = 500
_PROGRESS_SECONDS = 2.0
_log = logging.getLogger("stackroom")


class PrefectEngine(Engine):
    """Records a run if an API is set. Errors in making artifacts are dropped: the work matters more."""

    def declare_flow(self, name: str, function: Callable[..., Any]) -> Any:
        return prefect.flow(name=name)(function)

    def api_url(self) -> str | None:
        return get_current_settings().api.url

    def flow_run_id(self) -> str | None:
        context = FlowRunContext.get()
        return str(context.flow_run.id) if context and context.flow_run else None

    def run_flow(self, flow: Callable[..., Summary], request: Any) -> Summary:
        if not self.api_url():
            # Prefect would start a throw-away server, which takes 11 seconds.
            return super().run_flow(flow, request)
        check_api()
        assert isinstance(flow, prefect.Flow)
        if _can_be_stored(flow.serialize_parameters({"request": request})):
            return cast(Summary, flow(request))

        def without_parameters() -> Summary:
            return cast(Summary, flow.fn(request))

        return prefect.flow(name=flow.name)(without_parameters)()

    def run_task(
        self,
        name: str,
        description: str,
        work: Callable[[], Result],
        policy: RetryPolicy,
        should_retry: Callable[[BaseException], bool],
    ) -> Result:
        if not self.flow_run_id():
            return super().run_task(name, description, work, policy, should_retry)

        @prefect.task(
            name=name,
            description=description,
            task_run_name=name,
            retries=len(policy.delays),
            retry_delay_seconds=list(policy.delays) or 0,
            retry_condition_fn=lambda task, task_run, state: should_retry(state.data),
            cache_policy=NO_CACHE,
            persist_result=False,
        )
        def run() -> Result:
            # It takes no arguments, because Prefect would walk through every file that they hold.
            return work()

        return run()

    @contextmanager
    def recording_logs(self) -> Iterator[None]:
        handler: logging.Handler = logging.NullHandler()
        if self.flow_run_id() and not any(isinstance(other, APILogHandler) for other in _log.handlers):
            handler = APILogHandler()
            handler.setFormatter(_PrintableFormatter())
            handler.addFilter(lambda record: self.flow_run_id() is not None)
        _log.addHandler(handler)
        try:
            yield
        finally:
            _log.removeHandler(handler)

    def record_progress(self, title: str) -> Callable[[int, int], None]:
        if self.flow_run_id():
            with suppress(httpx.HTTPError):
                return _ProgressArtifact(title).update
        return super().record_progress(title)

    def reschedule(self) -> None:
        context = FlowRunContext.get()
        # Only the deployments with a request of their own have a limit, and so a lease.
        if not (context and (run := context.flow_run) and run.state):
            return
        if run.state.state_details.deployment_concurrency_lease_id:
            retry: State[None] = AwaitingRetry(
                message="A signal stopped it. It goes on when a worker takes it."
            )
            # Prefect refuses this for a run that someone has cancelled.
            result = cast(SyncPrefectClient, context.client).set_flow_run_state(run.id, retry)
            if result.status is SetStateStatus.ACCEPT:
                raise Abort("The run was rescheduled.")

    def record_summary(self, summary: Summary) -> None:
        if not self.flow_run_id():
            return
        where = f"The full summary is at `{printable(summary.stored_at)}`." if summary.stored_at else ""
        findings = summary.failures + summary.stopped + summary.findings
        tables: dict[str, list[dict[str, Any]]] = {
            "summary": [
                {"what": name.replace("_", " "), "count": count} for name, count in summary.counts.items()
            ],
            "results": [dict(row) for row in summary.rows[:_MAX_ARTIFACT_ROWS]],
            "findings": [asdict(finding) for finding in findings[:_MAX_ARTIFACT_ROWS]],
        }
        with suppress(httpx.HTTPError):
            for name, rows in tables.items():
                if rows:
                    plain = [{key: printable(value) for key, value in row.items()} for row in rows]
                    artifacts.create_table_artifact(plain, f"{summary.operation}-{name}", where)


def check_api() -> None:
    """Raise an error with a remedy unless the Prefect API answers and takes our credentials."""
    try:
        address = httpx.URL(get_current_settings().api.url or "").copy_with(username=None, password=None)
    except httpx.InvalidURL:
        raise UsageError("PREFECT_API_URL is not an address.", _API_REMEDY) from None
    try:
        with get_client(sync_client=True) as client:
            # Not the health check, which needs no credentials, and which Prefect's pages also answer.
            client.read_flows(limit=1)
    except (httpx.HTTPError, ValueError) as error:
        status = error.response.status_code if isinstance(error, httpx.HTTPStatusError) else None
        if status in (401, 403):
            remedy = "Set PREFECT_API_AUTH_STRING, or PREFECT_API_KEY for Prefect Cloud."
            raise UsageError(f"The Prefect API at {address} refused our credentials.", remedy) from None
        if status in (404, 405) or isinstance(error, ValueError | httpx.UnsupportedProtocol):
            raise UsageError(f"There is no Prefect API at {address}.", _API_REMEDY) from None
        raise StackroomError(
            f"The Prefect API at {address} does not answer ({type(error).__name__}).",
            "Start it, or unset PREFECT_API_URL to run unrecorded.",
        ) from None


def _can_be_stored(parameters: dict[str, Any]) -> bool:
    """Prefect refuses a run whose parameters are too large, or name a folder in bytes that are not UTF-8."""
    try:
        json.dumps(parameters, ensure_ascii=False).encode()
    except UnicodeEncodeError:
        return False
    return len(json.dumps(parameters)) <= _MAX_PARAMETER_BYTES


class _PrintableFormatter(logging.Formatter):
    """Escapes bytes that are not UTF-8, which Prefect cannot take in a log."""

    def format(self, record: logging.LogRecord) -> str:
        return "\n".join(map(printable, super().format(record).split("\n")))


class _ProgressArtifact:
    """A progress bar in the Prefect UI."""

    def __init__(self, title: str) -> None:
        self._id = cast(UUID, artifacts.create_progress_artifact(0.0, description=title))
        self._updated_at = time.monotonic()

    def update(self, done: int, total: int) -> None:
        if done == total or time.monotonic() - self._updated_at > _PROGRESS_SECONDS:
            self._updated_at = time.monotonic()
            with suppress(httpx.HTTPError):
                artifacts.update_progress_artifact(self._id, 100 * done / total)
