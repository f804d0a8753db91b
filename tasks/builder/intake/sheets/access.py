"""Who a row says may see its item. Whatever cannot be read closes it."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date
from functools import lru_cache

from tasks.builder import findings
from tasks.builder.catalogue.volume import Volume
from tasks.builder.intake.sheets.columns import heading_key, may_be_about_access
from tasks.builder.intake.sheets.records import RowRecord
from tasks.builder.mets.access import CAMPUS, PRIVATE, PUBLIC, Access, narrower
from tasks.builder.mets.openings import last_day
from tasks.builder.mets.wording import means_closed, means_open, words_of
from tasks.common.dates import parse_date
from tasks.common.findings import Finding

_CLOSED = re.compile(
    r"(closed|private|restricted|dark|confidential|no)( access)?|(staff|internal)( use)? only|no[nt] public"
)
CELL_NOTE = "note on a cell"
"""Stands for the heading of a note or comment in a workbook."""
_CLOSING_NOTE = re.compile(
    r"^(closed|private|restricted|confidential|embargo(ed)?|staff only|no[nt] public)$"
    r"|\b(do not|don t|not for|not to|(must|should|may|can) ?not|can t|never)( be)?"
    r" (publi|(put|go) online|(make|made) public|release|display)"
    r"|\b(ask|request|wish|want|prefer|insist)\w*( \w+){0,6} (not|never)( \w+){0,3} (publi|online|release)"
    r"|(\bnot|n t) (want|wish)( \w+){0,4} (publi|online|release)"
    r"|\b(closed|embargo(ed)?|restricted) until|\bkeep (it |this )?(closed|private|offline)"
)
_UNTIL = re.compile(
    r"((under )?embargo(ed)?|closed|restricted|private)?:? ?(until|till|to)\b:?"
    r"|embargo(ed)?:?|open (from|on)\b",
    re.IGNORECASE,
)
_ON_USE = re.compile(r"right|licen|terms|conditions|\bus(e|age)\b|status")
_NOT_READY = ("draft", "unpublished", "withheld", "hold", "on hold", "hidden", "suppressed")
_YES, _NO = ("yes", "y", "true", "1"), ("no", "n", "false", "0", "none", "n a")
_ASKS_IF_OPEN = re.compile(
    r"(is|make|okto|can)?(public|publish(ed)?|online|open(access)?|visible|publishonline)"
)
_ASKS_IF_LIMITED = re.compile(
    r"(is|has|any|access|use|donor)?(restrict(ed|ions?)|embargo(ed)?|private|confidential|sensitive|closed"
    r"|hidden|hide|suppress(ed)?|dark)|(access|restrictions?|embargo)(notes?|reason|comments?|details?)"
)
# An older date alone under access has slipped from another column.
_EARLIEST_EMBARGO = date(2020, 1, 1)

is_about_access = lru_cache(maxsize=1024)(may_be_about_access)


def may_limit_access(heading: str, cell: str) -> bool:
    """Return whether a cell in a column that we do not know may keep its item from the public."""
    words = words_of(cell)
    if not is_about_access(heading):
        is_on_use = _ON_USE.search(heading.lower())
        # A note starts with a line that has its author's name.
        is_closing = any(_CLOSING_NOTE.search(words_of(text)) for text in (cell, *cell.splitlines()))
        is_closing = is_closing or (heading == CELL_NOTE and means_closed(cell))
        return bool(is_closing or (is_on_use and (words in _NOT_READY or means_closed(cell))))
    key = heading_key(heading)
    if _ASKS_IF_LIMITED.fullmatch(key):
        return not (cell in ("", "-") or words in _NO or means_open(cell))
    # Under "Published" a year says when the book came out.
    if "publish" in key and re.fullmatch(r"\d{4}", cell) and int(cell) < _EARLIEST_EMBARGO.year:
        return False
    return not (_is_open(cell) or (_ASKS_IF_OPEN.fullmatch(key) and words in _YES))


def _is_open(cell: str) -> bool:
    """ "None" is no restriction to a cataloguer, but under access it may be no access."""
    return means_open(cell) and words_of(cell) != "none" and "?" not in cell


def row_access(row: RowRecord, today: date) -> tuple[Access, list[str]]:
    """Return the access that a row asks for, and a sentence for each thing that could not be read."""
    unread = [
        f"The {'' if heading == CELL_NOTE else 'column '}{heading} says {cell!r:.80}, which may limit access."
        for heading, cell in row.unclear
    ]
    visibility, ends = PUBLIC, list[date]()
    for cell in row.get("embargo").split("\n"):
        if cell not in ("", "-") and words_of(cell) not in _NO and not means_open(cell):
            if day := _end_of_embargo(cell, today):
                ends.append(day)
            else:
                unread.append(f"The embargo {cell!r:.80} is not one day; write it as yyyy-mm-dd.")
    for cell in row.cells["access"].split("\n") if "access" in row.cells else ():
        words, day = words_of(cell), _end_of_embargo(cell, today)
        if _CLOSED.fullmatch(words):
            visibility = PRIVATE
        elif words in ("campus", "campus only"):
            visibility = narrower(visibility, CAMPUS)
        elif day and (day >= _EARLIEST_EMBARGO or _UNTIL.match(cell)):
            ends.append(day)
        elif not (_is_open(cell) or (ends and words in ("embargo", "embargoed"))):
            unread.append(f"The access {cell!r:.80} is not understood." if cell else "Its access is blank.")
    until = max(ends).isoformat() if ends and max(ends) >= today else ""
    return Access(PRIVATE if unread else visibility, embargo_until=until, of_a_row=True), unread


def limits_access(row: RowRecord, today: date) -> bool:
    """Return whether a row asks that not everyone see its item."""
    asked, _ = row_access(row, today)
    return bool(asked.visibility or asked.embargo_until)


def widens_access(new: RowRecord, old: RowRecord, today: date) -> bool:
    """Return whether a row may let people see an item whom its `old` row kept out."""
    asked, before = row_access(new, today)[0], row_access(old, today)[0]
    is_wider = narrower(asked.visibility or PUBLIC, before.visibility or PUBLIC) != asked.visibility
    ends_sooner = asked.visibility != PRIVATE and asked.embargo_until < before.embargo_until
    return new.states_access and (is_wider or ends_sooner)


def _end_of_embargo(cell: str, today: date) -> date | None:
    """Its day need not be certain once it is certainly over."""
    text = cell[found.end() :].strip() if (found := _UNTIL.match(cell)) else cell
    with suppress(ValueError):
        return parse_date(text) if re.search(r"\d{4}", text) else None
    last = last_day(text) if re.fullmatch(r"[\d/.-]+", text) else None
    return last if last and last < today else None


def notes_on_row_access(before: Volume | None, now: Volume, asked: Access, today: date) -> Iterator[Finding]:
    """Say how a row has changed who sees its item, and where it was not followed."""
    if now.embargo_until > today.isoformat() and not (before and before.embargo_until == now.embargo_until):
        yield findings.EMBARGOED.about(now.id, f"It is under an embargo until {now.embargo_until}.")
    if before is None:
        return
    is_wider = narrower(before.visibility, now.visibility) != now.visibility
    if is_wider or now.embargo_until < before.embargo_until:
        yield findings.ACCESS_WIDENED.about(now.id)
    elif before.visibility != now.visibility:
        yield findings.ACCESS_NARROWED.about(now.id, "The row asks for less access, and was followed.")
    if now.dark or now.visibility != (asked.visibility or PUBLIC) or asked.embargo_until < now.embargo_until:
        message = "The row gives more access than the item has. A row lifts only what a row has set."
        yield findings.CATALOGUE_WINS.about(now.id, message)
