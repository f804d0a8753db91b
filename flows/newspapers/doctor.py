"""What `stackroom doctor` checks of the newspapers."""

from collections.abc import Iterator
from functools import partial

from flows.doctor import Check, check_folder
from flows.runtime.locations import Locator
from tasks.common.settings import Settings
from tasks.common.storage import Location
from tasks.common.text import plural
from tasks.newspapers.history.collection import ROLES
from tasks.newspapers.history.issue_numbers import read_previous_issues
from tasks.newspapers.naming.scheme import load_scheme
from tasks.newspapers.settings import NewspaperSettings
from tasks.newspapers.sheet.files import read_sheet
from tasks.newspapers.sheet.mistakes import find_mistakes, refuse_errors
from tasks.newspapers.sheet.supplements import load_supplements


def checks(settings: Settings, locate: Locator) -> Iterator[Check]:
    """Yield a check for each folder and table that is set."""
    whole = NewspaperSettings.of(settings)
    for name, own in whole.each_publisher().items():
        yield from _checks("newspapers" if own is whole else f"newspapers.publishers.{name}", own, locate)


def _checks(table: str, own: NewspaperSettings, locate: Locator) -> Iterator[Check]:
    for role in ROLES:
        if folder := getattr(own, role):
            yield Check(f"{table}.{role}", partial(check_folder, locate, folder, must_exist=role == "ftp"))
    if own.naming:
        yield Check(f"{table}.naming", lambda: plural(len(load_scheme(own.naming).patterns), "pattern"))
    if sheet := own.spreadsheet:
        yield Check(f"{table}.spreadsheet", lambda: _spreadsheet(locate(sheet), own))
    if inserts := own.supplements:
        yield Check(
            f"{table}.supplements", lambda: plural(len(load_supplements(locate(inserts))), "supplement")
        )
    if counted := own.previous_issues:
        yield Check(
            f"{table}.previous_issues", lambda: plural(len(read_previous_issues(locate(counted))), "title")
        )


def _spreadsheet(location: Location, own: NewspaperSettings) -> str:
    table = read_sheet(location)
    mistakes = find_mistakes(table, own.mmsid_suffix, load_scheme(own.naming))
    refuse_errors(mistakes, location)
    return f"{plural(len(table.rows), 'row')}, {plural(len(mistakes), 'warning')}"
