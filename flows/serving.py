"""`stackroom serve` and `stackroom desk`: what runs on this machine until it is stopped."""

import logging
import threading
from contextlib import suppress

import httpx
from prefect.settings import PREFECT_API_URL, get_current_settings, temporary_settings

from flows.deployments import declared, deploy, set_paused
from flows.desk import server as desk
from flows.pipelines import load_settings
from flows.runtime.listening import PortTakenError
from flows.runtime.orchestration import engine
from flows.runtime.prefect_engine import check_api
from flows.runtime.server import local_server
from flows.runtime.stopping import until_stopped
from flows.worker import work
from tasks.items.ledger import open_ledger

_POOL = "serve"
_log = logging.getLogger("stackroom")


def serve_desk(host: str | None, port: int | None) -> None:
    """Serve the desk until a signal comes."""
    with until_stopped() as stack:
        _log.warning(
            "The desk is at %s. Ctrl-C stops.", stack.enter_context(desk.serving(load_settings(), host, port))
        )
        threading.Event().wait()


def _pause() -> None:
    # The server may have been sent the same signal.
    with suppress(httpx.TransportError):
        set_paused(_POOL, True)


def serve(port: int) -> None:
    """Serve the desk and every deployment until a signal comes."""
    settings = load_settings()
    with open_ledger(settings):
        served = declared(settings)
    with until_stopped() as stack:
        if engine().api_url():
            check_api()
        else:
            _log.warning("Starting a Prefect server; the first time takes about half a minute.")
            url = stack.enter_context(local_server(settings.home_folder / "prefect", port, lasting=True))
            stack.enter_context(temporary_settings({PREFECT_API_URL: url}))
            _log.warning(
                "Prefect is at %s. To record other commands: PREFECT_API_URL=%s",
                url.removesuffix("/api"),
                url,
            )
        try:
            address = stack.enter_context(desk.serving(settings))
        except PortTakenError:
            # The schedules matter more than the desk's usual address.
            address = stack.enter_context(desk.serving(settings, port=0))
        _log.warning("The desk is at %s.", address)
        deploy(_POOL)
        set_paused(_POOL, False)
        # A server that outlives this process would pile up runs that nothing takes.
        stack.callback(_pause)
        scheduled = ", ".join(deployment.full_name for deployment in served if deployment.schedule)
        _log.warning("On their schedules: %s. Ctrl-C stops.", scheduled or "none")
        work(_POOL, limit=get_current_settings().runner.process_limit)
