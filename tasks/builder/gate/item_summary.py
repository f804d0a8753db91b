"""An item as the `list` and `show` commands give it."""

from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

from tasks.builder import names
from tasks.builder.catalogue import Catalogue
from tasks.builder.catalogue.holds import as_finding
from tasks.builder.catalogue.volume import Volume
from tasks.builder.files.resource_folder import StoredItem, UnusableFolderError
from tasks.builder.files.withdrawing import hidden_files
from tasks.builder.gate import review
from tasks.builder.identifiers import Key
from tasks.builder.intake.sheets.records import read_record
from tasks.builder.library import Library
from tasks.items.model import moment

_DESCRIPTION = ("id", "title", "byline", "type", "pages", "files", "kilobytes", "main_thumbnail")
_KIND = ("aggregations", "serial", "text_searchable", "born_digital")
_STANDING = ("visibility", "dark", "ssn_file", "online", "done", "archive")


def summary_of(volume: Volume, catalogue: Catalogue) -> dict[str, Any]:
    """Return an item as `builder list` gives it."""
    return {name: getattr(volume, name) for name in _DESCRIPTION + _KIND + _STANDING} | {
        "access": review.access_of(volume, catalogue.settings),
        "embargo_until": volume.embargo_until or None,
        "awaits_review": sorted({hold["code"] for hold in volume.open_holds(catalogue.settings)}),
        "withdrawn": sorted(hidden_files(volume.withdrawn), key=names.natural_order),
        "additional_work": bool(volume.flags or volume.records_due),
        "milestone": len(volume.milestones),
        "milestones": {name: moment(seconds) for name, seconds in volume.milestones.items()},
        "created": moment(volume.created),
        "saved": moment(volume.saved),
        "made_public": volume.made_public and moment(volume.made_public),
        "history": catalogue.item_id(volume.id),
        "owed": [asdict(finding) for finding in volume.pending_work(catalogue.settings)],
    }


def row_of(library: Library, key: Key) -> dict[str, Any]:
    """Return which row of a metadata sheet last changed an item. It is empty for any other item."""
    if (row := read_record(library.folder_of(key) / names.ROW)) is None:
        return {}
    return {
        "identifier": row.get("identifier"),
        "folder_or_file": row.path,
        "sheet": row.sheet,
        "row": row.row,
    }


def details_of(volume: Volume, catalogue: Catalogue, library: Library) -> dict[str, Any]:
    """Return an item as `builder show` gives it: with why it is not online, and each hold's matches."""
    key = volume.key
    return summary_of(volume, catalogue) | {
        **row_of(library, key),
        "folder": str(library.folder_of(key)),
        "not_online_because": review.why_not_online(volume, library.settings, catalogue.is_held(key)),
        "digest": review.digest_of(volume),
        "holds": list(_holds_with_matches(library, volume)),
        "page": str(library.web / key.page) if volume.online else None,
    }


def _holds_with_matches(library: Library, volume: Volume) -> Iterator[dict[str, Any]]:
    if not (holds := volume.open_holds(library.settings)):
        return
    try:
        item, problem = StoredItem(volume.key, library.folder_of(volume.key)), ""
    except UnusableFolderError as error:
        item, problem = None, str(error)
    for hold in holds:
        lines, note = review.matches_of(library, item, hold) if item else review.Matches([], problem)
        yield asdict(as_finding(hold)) | {"digest": hold["digest"], "matches": lines, "note": note}
