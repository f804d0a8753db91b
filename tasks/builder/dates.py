"""When an item was issued, as far as its cataloguer's words tell."""

import re
from contextlib import suppress

from tasks.builder.mets.description import ItemDescription
from tasks.common.dates import parse_date

_YEAR = re.compile(r"(?<![0-9])(1[0-9]|20)[0-9]{2}(?![0-9])")
_MONTH = re.compile(r"[0-9]{4}-(0[1-9]|1[0-2])")


def iso_date(text: str) -> str:
    """Return a date as yyyy-mm-dd, yyyy-mm or yyyy, with only the parts that are certain. It may be empty."""
    text = text.strip(" [].?")
    with suppress(ValueError):
        day = parse_date(text)
        # A library's 21 is no more likely 2021 than 1821.
        if f"{day.year:04}" in text:
            return day.isoformat()
    year = _YEAR.search(text)
    return text if year and _MONTH.fullmatch(text) else year[0] if year else ""


def year_of(text: str) -> int | None:
    """Return the first year that a date names."""
    return int(found[:4]) if (found := iso_date(text)) else None


def issued(description: ItemDescription) -> str:
    """Return an item's `iso_date`. SobekCM gives a newspaper's day as the levels of its serial."""
    of_levels = iso_date(" ".join(label for label, _ in description.serial[:3]))
    stated = [*map(iso_date, description.values("originInfo/dateIssued")), iso_date(description.date)]
    year = next(filter(None, stated), "")[:4]
    if len(of_levels) > len("yyyy"):
        return max([one for one in stated if one.startswith(of_levels)] or [of_levels], key=len)
    return max((one for one in stated if one.startswith(year)), key=len)
