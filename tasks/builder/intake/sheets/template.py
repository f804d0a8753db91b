"""Starts a metadata sheet for a folder of scans."""

import posixpath
from collections import defaultdict
from collections.abc import Iterator, Sequence

from tasks.builder import names
from tasks.builder.intake.checksums.batches import may_state_checksums
from tasks.builder.intake.sheets.paths import PathFinder, with_folders_above
from tasks.common.errors import UsageError
from tasks.common.formats.tables import check_size, csv_bytes, workbook_bytes
from tasks.common.storage import Entry, Location, Write

HEADINGS = (
    *("folder or file", "title", "access", "creator", "date", "subjects", "description", "type"),
    *("language", "publisher", "rights", "embargo", "collection", "serial", "identifier"),
)


def write_template(folder: Location, as_csv: bool) -> tuple[Location, int]:
    """Write a sheet into a folder, and return it with its count of rows. One that is there stays."""
    if not folder.is_folder():
        raise UsageError(f"There is no folder {folder}.", "Give the folder that has the scans.")
    files = [file for file in folder.walk() if not names.is_junk(file.name)]
    sheet = folder / ("metadata.csv" if as_csv else "metadata.xlsx")
    if existing := [file.location for file in files if names.is_sheet(file.name)]:
        raise _exists(existing[0])
    content = [file.relative for file in files if "/" in file.relative or not _is_about_the_batch(file)]
    paths = sorted(_item_paths(content), key=names.natural_order)
    check_size(len(paths), len(HEADINGS), f"The sheet for {folder}")
    rows = [HEADINGS, *([_as_text(path, as_csv), *[""] * (len(HEADINGS) - 1)] for path in paths)]
    try:
        sheet.write_bytes(csv_bytes(rows) if as_csv else workbook_bytes(rows), Write.CREATE)
    except FileExistsError:
        raise _exists(sheet) from None
    return sheet, len(paths)


def _is_about_the_batch(file: Entry) -> bool:
    is_an_old_sheet = "metadata" in file.name.lower() and names.extension(file.name) in (".csv", ".xlsx")
    return is_an_old_sheet or may_state_checksums(file)


def _exists(sheet: Location) -> UsageError:
    return UsageError(f"{sheet} exists, and may have your work.", "Add rows to it, or move it away first.")


def _item_paths(files: Sequence[str]) -> Iterator[str]:
    """Yield each topmost folder that has files of its own, and each page or document that is in no folder."""
    folders = {posixpath.dirname(path) for path in files} - {""}
    yield from (one for one in folders if folders.isdisjoint(with_folders_above(one)[:-1]))
    finder, by_page = PathFinder(files), defaultdict[str, list[str]](list)
    for path in (path for path in files if "/" not in path):
        by_page[names.page_stem(path)].append(path)
    for page in by_page.values():
        stem = min(map(names.stem, page), key=len)
        is_one_item = page[1:] and stem not in finder.below
        yield from [stem] if is_one_item else page


def _as_text(path: str, as_csv: bool) -> str:
    """A spreadsheet program would make a number or a date of 0012 or 1950-03 in a CSV, but not of ./0012."""
    return f"./{path}" if as_csv and any(map(str.isdecimal, path)) and not path[-3:].isalpha() else path
