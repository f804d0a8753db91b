"""What an issue's Item remembers of the items that the builder was given.

The filed folder has a copy for each issue that was ever opened. Without it, a lost or restored ledger
would not know of an open item, and so would never close it.
"""

import json
from dataclasses import asdict, dataclass, replace
from typing import Any

from tasks.common.errors import BlockedError
from tasks.common.storage import Location
from tasks.common.storage.base import RECORDS
from tasks.common.text import to_json
from tasks.items.model import Item, ItemUpdate
from tasks.newspapers.handing_over.filed_sips import Description
from tasks.newspapers.naming.names import IssueKey

KEY, FORMAT = "handed_over", 1
OPEN, CLOSED, OPENING = "open", "closed", "opening"


@dataclass(frozen=True, slots=True)
class HandedOver:
    """One item as it was last delivered, from the SIP of this name whose files had this `digest`.

    `access` is OPENING from before a row that opens it is delivered. Were the run killed just after that
    delivery, an item that is on record as closed would never be closed again.
    """

    sip: str
    digest: str
    about: Description
    access: str


def read_record(item: Item) -> tuple[dict[str, HandedOver], list[str]]:
    """Return what was handed over, by identifier, and the findings that were last reported."""
    return _read(item.id, item.content.get(KEY, {"format": FORMAT, "items": {}, "reported": []}))


def _read(item: str, stored: dict[str, Any]) -> tuple[dict[str, HandedOver], list[str]]:
    if stored["format"] > FORMAT:
        raise BlockedError(f"{item} was handed over by a newer stackroom.", "Upgrade this one.")
    handed = {
        identifier: HandedOver(**one | {"about": Description(**one["about"])})
        for identifier, one in stored["items"].items()
    }
    return handed, stored["reported"]


def as_changes(handed: dict[str, HandedOver], reported: list[str]) -> dict[str, Any]:
    """Return the changes to an Item's content that `read_record` reads."""
    items = {identifier: asdict(one) for identifier, one in handed.items()}
    return {KEY: {"format": FORMAT, "items": items, "reported": reported}}


def _copies(filed: Location) -> Location:
    return filed / f"{RECORDS}/handed-over"


def write_copy(filed: Location, issue: IssueKey, handed: dict[str, HandedOver]) -> None:
    """Keep a copy of an issue's record in the filed folder."""
    (_copies(filed) / f"{issue}.json").write_bytes(to_json(as_changes(handed, [])[KEY]))


def issues_with_copies(filed: Location) -> dict[str, Location]:
    """Return each copy, by its issue as `<yyyyMMdd>/<code>`."""
    return {file.relative.removesuffix(".json"): file.location for file in _copies(filed).walk()}


def update_from_copy(item: Item, copy: Location) -> ItemUpdate | None:
    """Return what an Item lacks of its copy. Where the two differ, the next run sends the access again."""
    handed, reported = read_record(item)
    try:
        copied = _read(item.id, json.loads(copy.read_bytes()))[0]
    except (ValueError, KeyError, TypeError):
        raise BlockedError(f"{copy} is damaged.", "Restore or delete it, and rebuild again.") from None
    unsure = {
        identifier: replace(one, access=OPENING)
        for identifier, one in copied.items()
        if (handed[identifier].access if identifier in handed else CLOSED) not in (one.access, OPENING)
    }
    return ItemUpdate(item.id, content=as_changes(handed | unsure, reported)) if unsure else None
