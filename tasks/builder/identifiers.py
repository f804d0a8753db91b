"""BibIDs, VIDs and aggregation codes."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from tasks.common.errors import UsageError

BIBID = re.compile("[A-Z]{2}[A-Z0-9]{4}[0-9]{4}")
VID = re.compile("[0-9]{5}")
FIRST_VID = "00001"
WHOLE_LIBRARY = "ALL"
# A code is part of file names, so it may not be one that another public file has.
_CODE = re.compile(r"(?!SITEMAP(\d+|_INDEX)?$|COMPLETE_MARC$|.*_SHORT$)[A-Z0-9][A-Z0-9_.-]{0,63}")


class Key(NamedTuple):
    """An item: a title's BibID and a volume's VID."""

    bibid: str
    vid: str

    def __str__(self) -> str:
        return f"{self.bibid}_{self.vid}"

    @property
    def did(self) -> str:
        return f"{self.bibid}:{self.vid}"

    @property
    def url_path(self) -> str:
        return f"{self.bibid}/{self.vid}"

    @property
    def title_folder(self) -> str:
        return "/".join(self.bibid[start : start + 2] for start in range(0, len(self.bibid), 2))

    @property
    def folder(self) -> str:
        return f"{self.title_folder}/{self.vid}"

    @property
    def mets_name(self) -> str:
        return f"{self}.mets.xml"

    @property
    def page(self) -> str:
        return f"{self.title_folder}/{self}.html"


def parse_key(text: str) -> Key | None:
    """Return the item that a text like `UF00079945_00073` names, or None."""
    found = re.fullmatch(f"({BIBID.pattern})[_:/]({VID.pattern})", text.strip().upper())
    return Key(found[1], found[2]) if found else None


def key_of(text: str) -> Key:
    """Return the item that someone typed. Raises UsageError."""
    if key := parse_key(text):
        return key
    raise UsageError(f"{text!r:.80} is not an item's identifier.", "Write it like UF00079945_00073.")


def key_in_path(parts: Sequence[str]) -> Key | None:
    """Return the item that a folder stands for: BIBID_VID, BIBID/00001, BIBID/VID00001 or the pairtree."""
    *above, last = parts
    vid = last.upper().removeprefix("VID")
    pairs = above[-5:] if all(len(part) == 2 for part in above[-5:]) else []
    spellings = (last, f"{''.join(above[-1:])}_{vid}", f"{''.join(pairs)}_{vid}")
    return next(filter(None, map(parse_key, spellings)), None)


def parse_code(text: str) -> str | None:
    """Return a text as an aggregation's code, or None if it cannot be one."""
    code = text.strip().upper()
    return code if _CODE.fullmatch(code) else None


def code_of(text: str) -> str:
    """Return the aggregation's code that someone typed. Raises UsageError."""
    if (code := parse_code(text)) and code != WHOLE_LIBRARY:
        return code
    raise UsageError(
        f"{text!r:.80} cannot be an aggregation's code.",
        "Use up to 64 letters, digits, dots, hyphens and underscores, and not ALL or SITEMAP.",
    )


def is_institution(code: str) -> bool:
    """Return whether a code is an institution's, and not a collection's."""
    return code.startswith("I")
