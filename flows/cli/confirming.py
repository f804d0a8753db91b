"""Asks before the FTP folder is emptied."""

import sys
from datetime import date

from tasks.common.errors import BlockedError, UsageError


def confirm_cleaning(folder: str | None, first: date, last: date) -> str:
    from dateutil.relativedelta import relativedelta

    from tasks.common.dates import DateRange
    from tasks.common.settings import load_settings
    from tasks.common.text import printable

    DateRange(first, last)
    if not (folder := folder or load_settings().newspapers.ftp):
        raise UsageError("--ftp is missing.", "Give it, or set newspapers.ftp in stackroom.toml.")
    questions = [f"This permanently deletes the page PDFs dated {first} to {last} in {printable(folder)}."]
    if last >= date.today() - relativedelta(months=2):
        questions.append(f"{last} is within the last two months, so some pages may not be ingested yet.")
    for question in questions:
        print(f"{question}\nType confirm to go on: ", end="", file=sys.stderr, flush=True)
        if sys.stdin.readline().strip() != "confirm":
            raise BlockedError("That was not confirmed.", "Nothing was deleted.")
    return "confirm"
