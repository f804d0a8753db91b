"""What is known of each file of an item, kept with them so that no load repeats another's work."""

from dataclasses import dataclass, field
from enum import IntEnum, StrEnum

import msgspec

from tasks.builder import names
from tasks.builder.library import refuse_newer
from tasks.builder.settings import InboundRules
from tasks.common.storage import Location

FORMAT = 1
SCREENING = 1
"""Rises when the screen learns to find more, so that every item that may be public is read again."""


class Agreement(StrEnum):
    """How a supplied access copy compares with a larger image of its page."""

    SAME = "same"
    ALTERED = "altered"
    """It differs in places, or is cropped or turned. Any of those may be a redaction."""


@dataclass(frozen=True, slots=True)
class InventoryEntry:
    """What is known of one file."""

    size: int
    md5: str
    width: int = 0
    height: int = 0
    pages: int = 0
    source: str = ""
    """The file that we made this one from."""
    ssn: bool = False
    """Whether it may hold a Social Security number."""
    deposit: str = ""
    """The archive folder with its copy."""
    screened: int = 0
    """The SCREENING under which the facts below were found."""
    encoding: str = ""
    """That of a supplied text as it came, unless that was UTF-8."""
    md5_as_delivered: str = ""
    """That of a supplied text before we cleaned it."""
    words: str = ""
    """The digest of the words of a text, ALTO or hOCR."""
    is_blank: bool = False
    is_ocr_markup: bool = False
    """Whether it is ALTO or hOCR."""
    is_active: bool = False
    """Whether it is a PDF or ALTO file that has a script."""
    has_position: bool = False
    has_preview: bool = False
    """Whether it is an image with a thumbnail or another picture inside it."""
    spare_images: tuple[int, ...] = ()
    """The images of a TIFF, from 0, that are no pages but thumbnails or other reduced copies."""
    is_suspect: bool = False
    agreements: tuple[tuple[str, Agreement], ...] = ()
    """The MD5 of each image that this access copy was compared with, and the result."""
    had_altered_copy: bool = False
    """Whether this master came with an older access copy that differs from it, and which ours replaced."""
    outdated_by: str = ""
    """The digest of the last delivery that took something out of the item which this file may still show."""
    is_left_out: bool = False
    """Whether the folder that it was delivered in has come again without it."""
    scanned: tuple[int, ...] = ()
    """The pages of a PDF, from 0, that only OCR can read."""
    has_ocr: bool = False
    """Whether this text of a PDF has the words of those pages."""
    unread: str = ""
    """Why it could not be screened."""


class Archiving(StrEnum):
    """Which of an item's files the archive takes."""

    ALL = "all"
    TIFFS = "tiffs"
    NOTHING = "nothing"

    @classmethod
    def of(cls, rules: InboundRules) -> "Archiving":
        """Return what an inbound folder's rules ask for."""
        return cls.ALL if rules.archive_all_files else cls.TIFFS if rules.archive_tiffs else cls.NOTHING

    def takes(self, name: str) -> bool:
        """Return whether a file goes to the archive."""
        return self is Archiving.ALL or (self is Archiving.TIFFS and names.extension(name) in names.TIFFS)


@dataclass(frozen=True, slots=True)
class Inventory:
    """The list of an item's files. `archived` has the masters that were deleted once the archive had them."""

    archiving: Archiving = Archiving.ALL
    files: dict[str, InventoryEntry] = field(default_factory=dict)
    archived: dict[str, InventoryEntry] = field(default_factory=dict)
    version: int = 0
    format: int = FORMAT
    replaced_words: tuple[str, ...] = ()
    """The `words` of the texts of pages that were replaced or dropped."""

    def to_bytes(self) -> bytes:
        """Return it as it is stored."""
        return msgspec.json.format(msgspec.json.encode(self, order="deterministic"), indent=1) + b"\n"


def read_inventory(file: Location) -> Inventory:
    """Read an inventory. It only saves work, so a damaged one counts as empty."""
    try:
        found = msgspec.json.decode(file.read_bytes(), type=Inventory)
    except (FileNotFoundError, msgspec.DecodeError):
        return Inventory()
    refuse_newer(file, found.format, FORMAT)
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
    facts: InventoryEntry
    arrival: Arrival = Arrival.KNOWN
    modified: int | None = None
    needs_cleaning: bool = False
