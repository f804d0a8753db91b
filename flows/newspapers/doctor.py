"""What `stackroom doctor` checks of the newspapers."""

from collections.abc import Iterator
from functools import partial

from flows.doctor import Check, check_folder
from flows.runtime.locations import Locator
from tasks.common.settings import Settings
from tasks.common.storage import Location
from tasks.common.text import plural
from tasks.newspapers.history.collection import ROLES
from tasks.newspapers.settings import NewspaperSettings
from tasks.newspapers.sheet.files import read_sheet
from tasks.newspapers.sheet.mistakes import find_mistakes, refuse_errors
from tasks.newspapers.sheet.supplements import load_supplements


def checks(settings: Settings, locate: Locator) -> Iterator[Check]:
    """Yield a check for each folder and table that is set."""
    own = NewspaperSettings.of(settings)
    for role in ROLES:
        if folder := getattr(own, role):
            yield Check(f"newspapers.{role}", partial(check_folder, locate, folder, must_exist=role == "ftp"))
    if sheet := own.spreadsheet:
        yield Check("newspapers.spreadsheet", lambda: _spreadsheet(locate(sheet), own.mmsid_suffix))
    if table := own.supplements:
        yield Check(
            "newspapers.supplements", lambda: plural(len(load_supplements(locate(table))), "supplement")
        )


def _spreadsheet(location: Location, mmsid_suffix: str | None) -> str:
    table = read_sheet(location)
    mistakes = find_mistakes(table, mmsid_suffix)
    refuse_errors(mistakes, location)
    return f"{plural(len(table.rows), 'row')}, {plural(len(mistakes), 'warning')}"
