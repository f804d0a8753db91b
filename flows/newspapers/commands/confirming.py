"""Asks before the FTP folder is emptied."""

import sys
from collections.abc import Mapping
from datetime import date
from typing import Any

from dateutil.relativedelta import relativedelta

from flows.pipelines import load_settings
from tasks.common.dates import DateRange
from tasks.common.errors import BlockedError, UsageError
from tasks.common.text import printable
from tasks.newspapers.settings import NewspaperSettings


def confirm_cleaning(fields: Mapping[str, Any]) -> str:
    """Ask before cleaning with these request fields, and return the word that was typed."""
    DateRange(first := fields["first_day"], last := fields["last_day"])
    own, name = NewspaperSettings.of(load_settings()), fields.get("publisher")
    publishers = (
        [own.publisher(name)] if name else [own] if fields.get("sorted") else own.each_publisher().values()
    )
    if not (folder := fields["ftp"] or " and ".join(one.ftp for one in publishers if one.ftp)):
        raise UsageError("--ftp is missing.", "Give it, or set newspapers.ftp in stackroom.toml.")
    only_copies = "lost for good" if fields["even_without_copy"] else "kept"
    questions = [
        f"This permanently deletes the page PDFs dated {first} to {last} in {printable(folder)}. "
        f"Those whose bytes are nowhere else are {only_copies}."
    ]
    if last >= date.today() - relativedelta(months=2):
        questions.append(f"{last} is within the last two months, so some pages may not be ingested yet.")
    for question in questions:
        print(f"{question}\nType confirm to go on: ", end="", file=sys.stderr, flush=True)
        if sys.stdin.readline().strip() != "confirm":
            raise BlockedError("That was not confirmed.", "Nothing was deleted.")
    return "confirm"
