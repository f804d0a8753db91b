"""The engine that runs flows and tasks when Prefect is not there to record them."""

import inspect
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Any, TypeVar

import tenacity

from flows.runtime.retries import RetryPolicy
from tasks.common.summary import Summary

Result = TypeVar("Result")

UNRECORDED = "No Prefect API is set (PREFECT_API_URL), so this run is not recorded in Prefect."


class Engine:
    """Runs flows and tasks as plain functions, and records nothing. `PrefectEngine` overrides each method."""

    def declare_flow(self, name: str, function: Callable[..., Any]) -> Any:
        """Return what stands for a flow's function in its module."""
        return function

    def api_url(self) -> str | None:
        """Return the address of the Prefect API, if one is set."""
        return None

    def flow_run_id(self) -> str | None:
        """Return the id of the Prefect flow run that is under way."""
        return None

    def run_flow(self, flow: Callable[..., Summary], request: Any) -> Summary:
        """Run a flow with a request."""
        summary: Summary = inspect.unwrap(flow)(request)
        return summary

    def run_task(
        self,
        name: str,
        description: str,
        work: Callable[[], Result],
        policy: RetryPolicy,
        should_retry: Callable[[BaseException], bool],
    ) -> Result:
        """Run one task, with its retries."""
        retrying = tenacity.Retrying(
            stop=tenacity.stop_after_attempt(1 + len(policy.delays)),
            wait=tenacity.wait_chain(*map(tenacity.wait_fixed, (*policy.delays, 0))),
            retry=tenacity.retry_if_exception(should_retry),
            reraise=True,
        )
        return retrying(work)

    def recording_logs(self) -> AbstractContextManager[None]:
        """Send our log to the flow run while the context lasts."""
        return nullcontext()

    def record_progress(self, title: str) -> Callable[[int, int], None]:
        """Return a function that takes how many units are done, and of how many."""
        return lambda done, total: None

    def reschedule(self) -> None:
        """If this is a scheduled run, have it started again and leave it by an exception. Else return."""

    def record_summary(self, summary: Summary) -> None:
        """Attach a summary to the flow run."""
