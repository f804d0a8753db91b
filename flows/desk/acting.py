"""What every form that changes something has in common: who, why, and where to go afterwards."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Annotated, Any
from urllib.parse import quote

from fastapi import Depends, Form, Request, Response
from fastapi.responses import RedirectResponse
from prefect import Flow

from flows.desk.desk import TheDesk
from flows.desk.part import View
from flows.desk.rendering import NAME_COOKIE, page
from flows.runtime.orchestration import engine
from flows.runtime.request import request_for
from tasks.common.errors import UsageError
from tasks.common.summary import Summary
from tasks.common.user import one_line

PATIENCE_SECONDS = 20
_A_YEAR = 365 * 86_400

Text = Annotated[str, Form(max_length=2000)]
Texts = Annotated[list[str] | None, Form()]


def own_page(address: str) -> str:
    """The address if it is one of the desk's own, and otherwise the front page's."""
    return address if re.fullmatch(r"/(\w[\w/.]*)?(\?[\w%/+=&.~-]*)?", address, re.ASCII) else "/"


def ticked(ids: Sequence[str] | None) -> list[str]:
    """Return the ids that were ticked on a form, or raise if there are none."""
    if not ids:
        raise UsageError("Nothing is ticked.", "Go back, and tick what you mean.")
    return list(ids)


@dataclass
class Submission:
    """A form that was sent. `shown` has the digests of what its page showed, parted by spaces."""

    request: Request
    desk: TheDesk
    reason: Text = ""
    by: Annotated[str, Form(max_length=200)] = ""
    back: Text = "/"
    shown: Annotated[str, Form()] = ""

    def __post_init__(self) -> None:
        self.by, self.reason = one_line(self.request.state.user or self.by), one_line(self.reason)
        self.back = own_page(self.back)

    def must_be_signed(self) -> None:
        """Raise unless the form says who acted, and why."""
        if not (self.by and self.reason):
            raise UsageError("The history keeps who did this, and why.", "Go back, and fill in both.")

    @property
    def signature(self) -> dict[str, Any]:
        """Who decided, why, and about what, as the fields of a flow's request."""
        return {"by": self.by, "reason": self.reason, "shown": self.shown.split()}

    def flow(self, flow: Flow[Any, Summary], **fields: Any) -> Callable[[], Summary]:
        """Return a function that runs a flow with a request of these fields."""
        request = request_for(flow, fields)
        return lambda: engine().run_flow(flow, request)

    def do(self, work: Callable[[], Summary], details: Callable[[], View | None] | None = None) -> Response:
        """Start the work, and wait a little, so that the next page usually shows the result.

        `details` is called once the work is done, for more to show with the result.
        """
        job = self.desk.jobs.start(work, details)
        job.ended.wait(PATIENCE_SECONDS)
        self.desk.census.expire()
        if job.fault:
            return page(self.request, "error.html", 400 if job.was_a_wrong_call else 503, fault=job.fault)
        response = RedirectResponse(f"{self.back}{'&' if '?' in self.back else '?'}job={job.id}", 303)
        if self.by and not self.request.state.user:
            response.set_cookie(NAME_COOKIE, quote(self.by), _A_YEAR, httponly=True, samesite="lax")
        return response


TheAct = Annotated[Submission, Depends()]
