"""Which records are not for the public: drafts, tombstones, and media under embargo."""

import math
import re
from collections.abc import Container, Iterable
from contextlib import suppress
from datetime import MAXYEAR, UTC, datetime

from tasks.exports.selection.where import IS, FieldCondition

STATUS, AVAILABLE, TOMBSTONE_METADATA = "ods:status", "dcterms:available", "ods:hasTombstoneMetadata"
STATEMENTS = ("dwc:informationWithheld", "dwc:dataGeneralizations")
DRAFT, TOMBSTONE, UNKNOWN_STATUS, EMBARGOED = "draft", "tombstone", "unknown_status", "embargoed"
OF_WITHDRAWN_SPECIMEN, SENSITIVE = "of_withdrawn_specimen", "sensitive"
_YEAR = re.compile(r"(?<!\d)\d{4}(?!\d)")
_MONTH_OR_YEAR = re.compile(r"(\d{4})(?:-(\d\d))?")
_YEAR_FIRST = re.compile(r"^(\d{4})[/.](\d\d)[/.](\d\d)")


def allowed_statuses(where: Iterable[FieldCondition]) -> set[str]:
    """Return the statuses that are exported: Active, none, and any that a condition asks for."""
    return {
        "active",
        "",
        *(_plain(one.value) for one in where if one.field == STATUS and one.comparison == IS),
    }


def reason_to_leave_out(
    status: str | None, available: str | None, allowed: Container[str], now: datetime
) -> str:
    """Return why a record with this status and date of availability is not exported. It is empty if it is."""
    if status and (status := _plain(status)) not in allowed:
        return status if status in (DRAFT, TOMBSTONE) else UNKNOWN_STATUS
    return EMBARGOED if available and embargo_end(available) > now.timestamp() else ""


def _plain(status: str) -> str:
    """Return a status in one spelling. Some records write Active as ods:Active."""
    return status.strip().lower().removeprefix("ods:")


def embargo_end(available: str) -> float:
    """Return the second from which a date, or the start of a range, is known to have come.

    It may be infinite.
    """
    start = _YEAR_FIRST.sub(r"\1-\2-\3", available.strip()).partition("/")[0].strip()
    if start in ("", ".."):
        return -math.inf
    with suppress(ValueError):
        if month := _MONTH_OR_YEAR.fullmatch(start):
            start = f"{month[1]}-{month[2] or '01'}-01"
        moment = datetime.fromisoformat(start)
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    # In another spelling only the year is beyond doubt.
    year = max(map(int, _YEAR.findall(available)), default=MAXYEAR)
    return datetime(year + 1, 1, 1, tzinfo=UTC).timestamp() if year < MAXYEAR else math.inf
