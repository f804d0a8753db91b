"""Which records are not for the public: drafts, tombstones, and media under embargo."""

import re
from collections.abc import Container, Iterable
from contextlib import suppress
from datetime import UTC, datetime

from tasks.exports.where import Condition

STATUS, AVAILABLE, TOMBSTONE_METADATA = "ods:status", "dcterms:available", "ods:hasTombstoneMetadata"
DRAFT, TOMBSTONE, UNKNOWN_STATUS, EMBARGOED = "draft", "tombstone", "unknown_status", "embargoed"
_YEAR = re.compile(r"(?<!\d)\d{4}(?!\d)")
_MONTH_OR_YEAR = re.compile(r"(\d{4})(?:-(\d\d))?")
_YEAR_FIRST = re.compile(r"^(\d{4})[/.](\d\d)[/.](\d\d)")


def allowed_statuses(where: Iterable[Condition]) -> set[str]:
    """The statuses that are exported: Active, none, and any that a condition asks for."""
    return {"active", "", *(_plain(one.value) for one in where if one.field == STATUS)}


def reason_to_leave_out(
    status: str | None, available: str | None, allowed: Container[str], now: datetime
) -> str:
    """Why a record with this status and date of availability is not exported. It is empty if it is."""
    if status and (status := _plain(status)) not in allowed:
        return status if status in (DRAFT, TOMBSTONE) else UNKNOWN_STATUS
    return EMBARGOED if available and not _has_begun(available.strip(), now) else ""


def _plain(status: str) -> str:
    """Some records spell Active as ods:Active."""
    return status.strip().lower().removeprefix("ods:")


def _has_begun(available: str, now: datetime) -> bool:
    """Whether a date, or the start of a range, is known to have come."""
    start = _YEAR_FIRST.sub(r"\1-\2-\3", available).partition("/")[0].strip()
    if start in ("", ".."):
        return True
    with suppress(ValueError):
        if month := _MONTH_OR_YEAR.fullmatch(start):
            start = f"{month[1]}-{month[2] or '01'}-01"
        moment = datetime.fromisoformat(start)
        return moment.replace(tzinfo=moment.tzinfo or UTC) <= now
    # In another spelling only the year is beyond doubt.
    years = [int(year) for year in _YEAR.findall(available)]
    return bool(years) and max(years) < now.year
