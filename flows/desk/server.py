"""Puts the desk together, and serves it."""

import logging
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager

from fastapi import APIRouter, Depends, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException

from flows.desk import files
from flows.desk.desk import Desk
from flows.desk.guard import Guard, check_form
from flows.desk.pages import item, metrics, monitor, review, signing_in, today
from flows.desk.part import desk_parts
from flows.desk.rendering import page
from flows.runtime.listening import answering, listen
from tasks.common.errors import Fault, UsageError
from tasks.common.settings import Settings
from tasks.items.ledger import open_ledger

_log = logging.getLogger("stackroom")


def routers() -> list[APIRouter]:
    """Return the routes of the common pages, and of every pipeline's."""
    common = (today, review, item, monitor, files, metrics, signing_in)
    return [*(module.router for module in common), *(one for part in desk_parts() for one in part.routers)]


def _application(desk: Desk, guard: Guard) -> FastAPI:
    app = FastAPI(openapi_url=None, dependencies=[Depends(check_form)], redirect_slashes=False)
    app.state.desk = desk
    for router in routers():
        app.include_router(router)
    app.mount("/static", StaticFiles(packages=[("flows.desk", "static")]))
    for kind in (HTTPException, RequestValidationError):
        app.add_exception_handler(kind, _explain)
    app.middleware("http")(_explaining)
    app.middleware("http")(guard)
    return app


async def _explaining(request: Request, answer: Callable[[Request], Awaitable[Response]]) -> Response:
    try:
        return await answer(request)
    except Exception as error:  # noqa: BLE001 - users get a remedy, not a traceback
        return _explain(request, error)


def _explain(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        message = "There is no such page." if error.detail == "Not Found" else error.detail
        status, fault = error.status_code, Fault(message, "")
    elif isinstance(error, RequestValidationError):
        wrong = " ".join(f"{problem['loc'][:2][-1]}: {problem['msg']}." for problem in error.errors())
        status, fault = (
            400,
            Fault(f"Something in that link or form is wrong. {wrong}", "Go back, and correct it."),
        )
    else:
        fault = Fault.of(error)
        status = 400 if isinstance(error, UsageError) else 500 if fault.trace else 503
        if fault.trace:
            _log.error("%s", fault.trace)
    return page(request, "error.html", status, fault=fault)


@contextmanager
def serving(settings: Settings, host: str | None = None, port: int | None = None) -> Iterator[str]:
    """Serves the desk from a thread for as long as this lasts. Yields its address."""
    given = {"host": host or settings.desk.host, "port": settings.desk.port if port is None else port}
    settings = settings.model_copy(update={"desk": settings.desk.model_copy(update=given)})
    with listen(settings.desk.host, settings.desk.port, "the desk") as listener:
        guard = Guard(settings.desk, listener.getsockname()[0])
        with (
            open_ledger(settings) as ledger,
            answering(_application(Desk(settings, ledger), guard), listener) as address,
        ):
            yield address
