"""The one door to Prefect. Outside a flow run the same code runs unrecorded, and no server is started."""

import json
import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict
from typing import TYPE_CHECKING, Any, TypeVar, cast
from uuid import UUID

from flows.runtime import policies, presence
from tasks.common.errors import StackroomError, UsageError
from tasks.common.summary import Summary
from tasks.common.text import printable

if TYPE_CHECKING:
    from prefect import Flow

Result = TypeVar("Result")

UNRECORDED = "No Prefect API is set (PREFECT_API_URL), so this run is not recorded in Prefect."
_AN_API = "Set PREFECT_API_URL to an address like http://127.0.0.1:4200/api."
_LARGEST_PARAMETERS = 512 << 10
_log = logging.getLogger("stackroom")


def api_url() -> str | None:
    if presence.is_left_out():
        return None
    from prefect.settings import get_current_settings

    return get_current_settings().api.url


def check_api() -> None:
    import httpx
    from prefect.client.orchestration import get_client

    try:
        address = httpx.URL(api_url() or "").copy_with(username=None, password=None)
    except httpx.InvalidURL:
        raise UsageError("PREFECT_API_URL is not an address.", _AN_API) from None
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
            raise UsageError(f"There is no Prefect API at {address}.", _AN_API) from None
        raise StackroomError(
            f"The Prefect API at {address} does not answer ({type(error).__name__}).",
            "Start it, or unset PREFECT_API_URL to run unrecorded.",
        ) from None


def launch(flow: "Flow[Any, Summary]", request: object) -> Summary:
    """A flow run if there is an API to record it; otherwise a throw-away server would cost 11 seconds."""
    if not api_url():
        return flow.fn(request)
    check_api()
    if _can_be_stored(flow.serialize_parameters({"request": request})):
        return flow(request)

    def without_parameters() -> Summary:
        return flow.fn(request)

    return presence.flow(name=flow.name)(without_parameters)()


def _can_be_stored(parameters: dict[str, Any]) -> bool:
    """Prefect refuses a run whose parameters are too large, or name a folder in bytes that are not UTF-8."""
    try:
        json.dumps(parameters, ensure_ascii=False).encode()
    except UnicodeEncodeError:
        return False
    return len(json.dumps(parameters)) <= _LARGEST_PARAMETERS


def flow_run_id() -> str | None:
    if presence.is_left_out():
        return None
    from prefect.context import FlowRunContext

    context = FlowRunContext.get()
    return str(context.flow_run.id) if context and context.flow_run else None


def as_task(name: str, detail: str, work: Callable[[], Result]) -> Result:
    """`work` takes no arguments, because Prefect would walk through every file that they hold."""
    if not flow_run_id():
        return work()
    from prefect import task
    from prefect.cache_policies import NO_CACHE

    def run() -> Result:
        return work()

    # Prefect formats the run's name, and folder names may hold braces.
    run_name = printable(f"{name} {detail}").strip().replace("{", "(").replace("}", ")")
    return task(name=name, task_run_name=run_name, cache_policy=NO_CACHE, persist_result=False)(run)()


class _Storable(logging.Formatter):
    """Prefect cannot take a log that names a file in bytes that are not UTF-8."""

    def format(self, record: logging.LogRecord) -> str:
        return "\n".join(map(printable, super().format(record).split("\n")))


@contextmanager
def logs_to_prefect() -> Iterator[None]:
    handler: logging.Handler = logging.NullHandler()
    if flow_run_id():
        from prefect.logging.handlers import APILogHandler

        if not any(isinstance(other, APILogHandler) for other in _log.handlers):
            handler = APILogHandler()
            handler.setFormatter(_Storable())
    handler.addFilter(lambda record: flow_run_id() is not None)
    _log.addHandler(handler)
    try:
        yield
    finally:
        _log.removeHandler(handler)


@contextmanager
def _artifacts() -> Iterator[Any]:
    """Their errors are dropped: the work matters more than its display."""
    import httpx
    from prefect import artifacts

    with suppress(httpx.HTTPError):
        yield artifacts


class ProgressArtifact:
    def __init__(self, title: str) -> None:
        self._id: UUID | None = None
        self._shown_at = time.monotonic()
        if flow_run_id():
            with _artifacts() as artifacts:
                self._id = cast(UUID, artifacts.create_progress_artifact(0.0, description=title))

    def show(self, done: int, total: int) -> None:
        if self._id and (done == total or time.monotonic() - self._shown_at > policies.PROGRESS_SECONDS):
            self._shown_at = time.monotonic()
            with _artifacts() as artifacts:
                artifacts.update_progress_artifact(self._id, 100 * done / total)


def publish(summary: Summary) -> None:
    if not flow_run_id():
        return
    where = f"The full summary is at `{printable(summary.stored_at)}`." if summary.stored_at else ""
    tables: dict[str, list[dict[str, Any]]] = {
        "summary": [
            {"what": name.replace("_", " "), "count": count} for name, count in summary.counts.items()
        ],
        "results": [dict(row) for row in summary.rows[: policies.ROWS_IN_AN_ARTIFACT]],
        "findings": [
            asdict(item)
            for item in (summary.failures + summary.stopped + summary.findings)[
                : policies.ROWS_IN_AN_ARTIFACT
            ]
        ],
    }
    with _artifacts() as artifacts:
        for name, rows in tables.items():
            if rows:
                plain = [{key: printable(value) for key, value in row.items()} for row in rows]
                artifacts.create_table_artifact(plain, f"{summary.operation}-{name}", where)
