"""`stackroom serve` and `stackroom desk`: what runs on this machine until it is stopped."""

import logging
import signal
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

import prefect
from prefect.settings import PREFECT_API_URL, temporary_settings

from flows.deployments import deployments
from flows.desk import server as desk
from flows.pipelines import load_settings
from flows.runtime import alerts
from flows.runtime.orchestration import engine
from flows.runtime.prefect_engine import check_api
from flows.runtime.server import local_server
from tasks.items.ledger import open_ledger

_SET_UP = "serve"
_log = logging.getLogger("stackroom")


@contextmanager
def _until_stopped() -> Iterator[ExitStack]:
    with ExitStack() as stack, suppress(KeyboardInterrupt):
        stack.callback(
            signal.signal, signal.SIGTERM, signal.signal(signal.SIGTERM, signal.default_int_handler)
        )
        yield stack


def serve_desk(host: str | None, port: int | None) -> None:
    """Serve the desk until a signal comes."""
    with _until_stopped() as stack:
        _log.warning(
            "The desk is at %s. Ctrl-C stops.", stack.enter_context(desk.serving(load_settings(), host, port))
        )
        threading.Event().wait()


def serve(port: int) -> None:
    """Serve the desk and every deployment until a signal comes."""
    settings = load_settings()
    with open_ledger(settings):
        served = deployments(settings, _SET_UP)
    with _until_stopped() as stack:
        if engine().api_url():
            check_api()
        else:
            _log.warning("Starting a Prefect server; the first time takes about half a minute.")
            url = stack.enter_context(local_server(settings.home_folder / "prefect", port))
            stack.enter_context(temporary_settings({PREFECT_API_URL: url}))
            _log.warning(
                "Prefect is at %s. To record other commands: PREFECT_API_URL=%s",
                url.removesuffix("/api"),
                url,
            )
        try:
            address = stack.enter_context(desk.serving(settings))
        except desk.PortTakenError:
            # The schedules matter more than the desk's usual address.
            address = stack.enter_context(desk.serving(settings, port=0))
        _log.warning("The desk is at %s.", address)
        alerts.register(settings.alerts, _SET_UP)
        scheduled = ", ".join(deployment.full_name for deployment in served if deployment.schedules)
        _log.warning("On their schedules: %s. Ctrl-C stops.", scheduled or "none")
        prefect.serve(*served, print_starting_message=False)
