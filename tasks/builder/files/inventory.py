"""What is known of each file of an item, kept with them so that no load repeats another's work."""

from dataclasses import dataclass, field
from enum import IntEnum, StrEnum

import msgspec

from tasks.builder import names
from tasks.common.errors import BlockedError
from tasks.common.settings.builder import InboundRules
from tasks.common.storage import Location

FORMAT = 1


@dataclass(frozen=True, slots=True)
class Facts:
    """`source` is the file that we made this one from, and `deposit` the archive folder with its copy."""

    size: int
    md5: str
    width: int = 0
    height: int = 0
    pages: int = 0
    source: str = ""
    ssn: bool = False
    deposit: str = ""


class Archiving(StrEnum):
    ALL = "all"
    TIFFS = "tiffs"
    NOTHING = "nothing"

    @classmethod
    def of(cls, rules: InboundRules) -> "Archiving":
        return cls.ALL if rules.archive_all_files else cls.TIFFS if rules.archive_tiffs else cls.NOTHING

    def takes(self, name: str) -> bool:
        return self is Archiving.ALL or (self is Archiving.TIFFS and names.extension(name) in names.TIFFS)


@dataclass(frozen=True, slots=True)
class Inventory:
    """`archived` has the masters that were deleted once the archive had them."""

    archiving: Archiving = Archiving.ALL
    files: dict[str, Facts] = field(default_factory=dict)
    archived: dict[str, Facts] = field(default_factory=dict)
    version: int = 0
    format: int = FORMAT

    def to_bytes(self) -> bytes:
        return msgspec.json.format(msgspec.json.encode(self, order="deterministic"), indent=1) + b"\n"


def read_inventory(file: Location) -> Inventory:
    """It only saves work, so a damaged one counts as empty."""
    try:
        found = msgspec.json.decode(file.read_bytes(), type=Inventory)
    except (FileNotFoundError, msgspec.DecodeError):
        return Inventory()
    if found.format > FORMAT:
        raise BlockedError(f"{file} was written by a newer stackroom.", "Upgrade stackroom.")
    return found


class Arrival(IntEnum):
    """How new a file's bytes are to its item."""

    KNOWN = 0
    UPLOADED = 1
    DELIVERED = 2


@dataclass(frozen=True, slots=True)
class File:
    """A file of the item's next version, wherever it is now. `modified` is None where times mean nothing."""

    location: Location
    facts: Facts
    arrival: Arrival = Arrival.KNOWN
    modified: int | None = None
    needs_cleaning: bool = False
