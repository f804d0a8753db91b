"""The Newspapers page: each publisher's share of the work, and its claims."""

from collections.abc import Collection
from datetime import date, datetime, timedelta
from typing import Annotated, NamedTuple

from fastapi import APIRouter, HTTPException, Query, Request, Response

from flows.desk.desk import Desk, TheDesk
from flows.desk.part import AttentionLine
from flows.desk.rendering import download, page, url
from flows.newspapers.inputs import Inputs
from flows.newspapers.requests import CLAIMED_DAYS, ClaimsRequest
from flows.newspapers.review.opening import settings_of
from flows.newspapers.upkeep.claiming import find_claims
from tasks.common.dates import DateRange, parse_date
from tasks.common.text import printable
from tasks.items.ledger import attention, setups
from tasks.newspapers.history import issue_items
from tasks.newspapers.history.collection import PIPELINE
from tasks.newspapers.history.issue_ledger import issues_in
from tasks.newspapers.reports import claims
from tasks.newspapers.reports.arrivals import LOOK_BACK, LateTitle, late_titles
from tasks.newspapers.review import unsorted
from tasks.newspapers.settings import NewspaperSettings

PATH = "/newspapers"
First = Annotated[str, Query(alias="from")]
Last = Annotated[str, Query(alias="to")]

router = APIRouter()


class PublisherShare(NamedTuple):
    """What of one publisher's needs a person, and its titles that are late."""

    name: str
    collection: str
    needs: list[AttentionLine]
    late: list[LateTitle]


def publishers(desk: Desk) -> dict[str, str]:
    """Return each publisher's collection by its name: those of the settings, and any other that has run."""
    own = NewspaperSettings.of(desk.settings).each_publisher()
    found = {name: settings.collection for name, settings in own.items()}
    return found | {
        name: name for name in setups.recall(desk.database, PIPELINE) if name not in found.values()
    }


def late_in(desk: Desk, collection: str) -> list[LateTitle]:
    """Return a collection's titles that have missed their usual day."""
    today = _today(desk)
    return late_titles(issues_in(desk.ledger, collection, DateRange(today - LOOK_BACK, today)), today)


def _today(desk: Desk) -> date:
    return datetime.now(desk.settings.time_zone).date()


def _must_be_among(name: str, known: Collection[str]) -> None:
    if name not in known:
        raise HTTPException(404, f"There is no publisher {printable(name):.80}.")


@router.get(PATH)
def show_publishers(request: Request, desk: TheDesk, publisher: str = "") -> Response:
    """Show what needs a person and what is late, for every publisher or for one."""
    known, shares = publishers(desk), []
    _must_be_among(publisher, ["", *known])
    for name in [publisher] if publisher else known:
        prefix = f"{known[name]}/"
        with desk.database.reading() as transaction:
            counts = attention.causes(transaction, issue_items.PACKAGED, unsorted.SORTED, prefix=prefix)
        needs = [
            AttentionLine(cause, count, url("/review", event=cause.event, code=cause.code, prefix=prefix))
            for cause, count in sorted(counts.items(), key=lambda pair: (-pair[1], pair[0]))
        ]
        shares.append(PublisherShare(name, known[name], needs, late_in(desk, known[name])))
    return page(request, "publishers.html", names=list(known), chosen=publisher, shares=shares)


def _claims(desk: Desk, publisher: str, first: str, last: str) -> tuple[DateRange, list[dict[str, str]]]:
    _must_be_among(publisher, known := publishers(desk))
    try:
        last_day = parse_date(last) if last else _today(desk)
        period = DateRange(parse_date(first) if first else last_day - timedelta(CLAIMED_DAYS), last_day)
    except (ValueError, OverflowError) as error:
        raise HTTPException(400, f"A date is wrong: {printable(error)}.") from None
    with desk.read_only_run() as run:
        return period, find_claims(Inputs(run, ClaimsRequest(), settings_of(run, known[publisher])), period)


@router.get(f"{PATH}/claims")
def show_claims(
    request: Request, desk: TheDesk, publisher: str, first: First = "", last: Last = ""
) -> Response:
    """Show a publisher's claims for a period, and the letter that asks for them."""
    period, rows = _claims(desk, publisher, first, last)
    names, letter = list(publishers(desk)), claims.letter(rows, period).splitlines()
    return page(
        request, "claims.html", publisher=publisher, names=names, period=period, rows=rows, letter=letter
    )


@router.get(f"{PATH}/claims.csv")
def send_claims(desk: TheDesk, publisher: str, first: First = "", last: Last = "") -> Response:
    """Send a publisher's claims as CSV."""
    return download("claims", "csv", claims.COLUMNS, _claims(desk, publisher, first, last)[1])


@router.get(f"{PATH}/claims.txt")
def send_letter(desk: TheDesk, publisher: str, first: First = "", last: Last = "") -> Response:
    """Send the letter as plain text."""
    period, rows = _claims(desk, publisher, first, last)
    headers = {"Content-Disposition": 'attachment; filename="claims.txt"'}
    return Response(claims.letter(rows, period), 200, headers, "text/plain")
