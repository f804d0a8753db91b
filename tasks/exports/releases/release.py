"""The record of a release, which is kept beside its file to compare the next one with."""

import json
from dataclasses import asdict, dataclass, field
from typing import Any

from tasks.common.errors import BlockedError
from tasks.common.storage import Location
from tasks.common.storage.base import RECORDS
from tasks.common.text import digest, to_json
from tasks.exports.products import PRODUCTS
from tasks.items.model import LONGEST_ID

FORMAT = 2
RECORD_FILE = "release.json"
EXPORT, EXPORTED = "export", "exported"
CHECKED, HELD_BACK, BLOCKED = "checked", "held_back", "blocked"
ALLOWED, ALLOWANCE_TAKEN_BACK = "allowed", "allowance_taken_back"


@dataclass(frozen=True)
class Release:
    """One version of a file. It has counts, and names no record, since its folder may be served.

    Without an `md5` it is the removal of the file. Without a `fingerprint` it is a file that was found with
    no record. `changes` are those since the release numbered `previous`. `values` and `eml_faults` are read
    only once a comparison needs them. `undone` has the fingerprints of releases that were rolled back to
    reach this one, and `private_name` names the folder in which earlier ones are kept. The history there
    has so many `withdrawn` or embargoed records. `too_precise` has the `doi_number`s of the file's specimens
    that show a hidden place, and `doubts` the digests of those about protection that were let through.
    """

    fingerprint: str
    created: str
    records: int
    md5: str
    version: list[Any] = field(default_factory=list)
    changes: dict[str, int] | None = None
    format: int = FORMAT
    number: int = 1
    previous: int | None = None
    report: dict[str, Any] = field(default_factory=dict)
    rows: dict[str, int] = field(default_factory=dict)
    values: dict[str, dict[str, int]] | None = None
    has_supplied_eml: bool = False
    eml_faults: list[str] | None = None
    undone: list[str] = field(default_factory=list)
    private_name: str = ""
    withdrawn: int = 0
    too_precise: list[int] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)

    @property
    def facts(self) -> dict[str, Any]:
        """What a report and an event say of it."""
        return {"records": self.records, "created": self.created, "md5": self.md5, "changes": self.changes}

    def write(self, folder: Location) -> None:
        """Store it as the record of `folder`."""
        (folder / RECORD_FILE).write_bytes(to_json(asdict(self)))


def read_release(folder: Location) -> Release | None:
    """Return the record in `folder`, if there is one."""
    record = folder / RECORD_FILE
    if not record.exists():
        return None
    try:
        stored = json.loads(record.read_bytes())
        if stored["format"] > FORMAT:
            raise BlockedError(f"{record} is from a later stackroom.", "Upgrade this one.")
        return Release(**stored)
    except (ValueError, KeyError, TypeError):
        raise damaged(record) from None


def damaged(file: Location) -> BlockedError:
    """Return the error for a record or an index that cannot be read."""
    return BlockedError(f"{file} is missing or damaged.", f"Restore it, or delete {file.parent}.")


def records_of(file: Location) -> Location:
    """Return the folder with the record of a file's last release, and the index of its records."""
    return file.parent / f"{RECORDS}/exports/{file.name}"


def products_in(folder: Location) -> list[Location]:
    """Return the files that an export into a folder may have made."""
    return [folder / f"{product.name}{product.extension}" for product in PRODUCTS.values()]


def item_id(file: Location) -> str:
    """Return the id of a file's Item."""
    whole = f"export/{file.canonical().lstrip('/')}"
    return whole if len(whole) <= LONGEST_ID else f"export/{digest(whole)}/{file.name[-300:]}"
