"""Text on its way in from users' files, and out to files, terminals and spreadsheets."""

import difflib
import hashlib
import json
import re
from collections.abc import Iterable
from datetime import datetime
from typing import NamedTuple

from tasks.common.errors import UsageError

# Rarer code pages, such as most of DOS and EBCDIC, are left out: they win short Western texts by chance.
_ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp874", "cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp1255", "cp1256", "cp1257"),
    *("cp850", "mac-roman", "iso8859-2", "koi8-r", "cp932", "euc_jis_2004", "cp949", "gb18030", "big5hkscs"),
)
# An accent or two fit several code pages about equally well. The commonest wins such a tie, and DOS loses.
_HEAD_START: dict[str | None, float] = {"cp1252": 0.005, "cp850": -0.01}
_STRAY_BYTE, _SOUND_PER_STRAY_BYTE = re.compile("[\udc80-\udcff]"), 4
# Other encodings can pass for UTF-8, but hardly for its Latin letters, punctuation or byte order mark.
_SELDOM_BY_CHANCE = re.compile("[\xa0-\u017f\u2010-\u2026\u20ac\ufeff]")
_UNPRINTABLE = re.compile("[\x00-\x08\x0a-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


class Decoded(NamedTuple):
    """A file's text, and Python's name for the encoding that was taken. Plain ASCII is `utf-8`."""

    text: str
    encoding: str


def read_text(data: bytes, source: object = "It") -> Decoded:
    """Decode a user's file in the encoding that chardet finds.

    Raises UsageError for what is no text, or has no one encoding.
    """
    import chardet

    guesses = chardet.detect_all(
        data,
        ignore_threshold=True,
        max_bytes=len(data) + 1,
        include_encodings=_ENCODINGS,
        compat_names=False,
    )
    best = max(guesses, key=lambda guess: guess["confidence"] + _HEAD_START.get(guess["encoding"], 0))
    # No encoding is named for what is full of control characters, which OCR can write in sound UTF-8.
    encoding = best["encoding"] or "utf-8"
    if not encoding.startswith(("utf-16", "utf-32")):
        _refuse_broken_utf_8(data, source)
    try:
        text = data.decode(encoding)
    except UnicodeError:
        raise UsageError(f"{source} is not a text file.", "Save it as UTF-8.") from None
    return Decoded(text, "utf-8" if text.isascii() and len(text) == len(data) else encoding)


def _refuse_broken_utf_8(data: bytes, source: object) -> None:
    """One stray byte makes a detector choose a code page, which would garble every other accent."""
    text = data.decode(errors="surrogateescape")
    if not (first := _STRAY_BYTE.search(text)):
        return
    strays = len(text) - len(data.decode(errors="ignore"))
    sound = len(text) - len(text.encode("ascii", "ignore")) - strays
    if sound > _SOUND_PER_STRAY_BYTE * strays or _SELDOM_BY_CHANCE.subn("", text)[1] >= strays:
        line = text.count("\n", 0, first.start()) + 1
        byte = ord(first[0]) & 0xFF
        raise UsageError(
            f"{source} is UTF-8, but line {line:,} has a byte of another encoding (0x{byte:02X}).",
            "Type that character again, and save the file as UTF-8.",
        )


def decode(data: bytes, source: object) -> str:
    """The text of a user's file, whatever its encoding. `source` names the file in the error."""
    return read_text(data, source).text


def printable(text: object) -> str:
    """One line that is safe in a log or on a terminal, whatever bytes a file name holds."""
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], str(text))


def lines_to_bytes(lines: Iterable[str]) -> bytes:
    """Return lines as the bytes of a text file, each made printable."""
    return "".join(printable(line) + "\n" for line in lines).encode()


def to_json(value: object) -> bytes:
    """Return a value as the bytes of a JSON file."""
    return json.dumps(value, indent=1).encode() + b"\n"


def digest(*parts: object) -> str:
    """A fingerprint of values that JSON can hold."""
    return hashlib.sha256(json.dumps(parts, default=str, sort_keys=True).encode()).hexdigest()[:32]


def timestamp() -> str:
    """Local time, as it appears in the names of logs."""
    return datetime.now().strftime("%Y-%m-%d_%H-%M-%S-%f")[:-3]


def split_list(text: str) -> list[str]:
    """Return the items of a list that is written with commas."""
    return [item.strip() for item in text.split(",") if item.strip()]


def suggestion(word: str, choices: Iterable[str]) -> str:
    """Return " Did you mean …?" if one of the choices is close to the word."""
    close = difflib.get_close_matches(word, list(choices), n=1)
    return f" Did you mean {close[0]}?" if close else ""


def plural(count: int, noun: str) -> str:
    """Return a count with its noun, such as "2 pages"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
