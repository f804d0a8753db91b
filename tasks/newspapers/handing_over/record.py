"""What an issue's Item remembers of the items that the builder was given."""

from dataclasses import asdict, dataclass
from typing import Any

from tasks.common.errors import BlockedError
from tasks.items.model import Item
from tasks.newspapers.handing_over.filed_sips import Description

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
    stored = item.content.get(KEY, {"format": FORMAT, "items": {}, "reported": []})
    if stored["format"] > FORMAT:
        raise BlockedError(f"{item.id} was handed over by a newer stackroom.", "Upgrade this one.")
    handed = {
        identifier: HandedOver(**one | {"about": Description(**one["about"])})
        for identifier, one in stored["items"].items()
    }
    return handed, stored["reported"]


def as_changes(handed: dict[str, HandedOver], reported: list[str]) -> dict[str, Any]:
    """Return the changes to an Item's content that `read_record` reads."""
    items = {identifier: asdict(one) for identifier, one in handed.items()}
    return {KEY: {"format": FORMAT, "items": items, "reported": reported}}
