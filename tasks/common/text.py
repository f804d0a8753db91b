"""Text on its way in from users' files, and out to files, terminals and spreadsheets."""

import difflib
import hashlib
import json
import re
from collections.abc import Iterable
from datetime import datetime

from tasks.common.errors import UsageError

# Left to choose among all code pages, the detector reads Western text as Baltic or Central European.
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]
_UNPRINTABLE = re.compile("[\x00-\x08\x0a-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


def decode(data: bytes, source: object) -> str:
    """What a BOM says, or else UTF-8 if it is valid, or else Windows-1252."""
    from charset_normalizer import from_bytes

    # No sample is judged for how tidy it looks: by that test, OCR's specks or a NUL make UTF-8 lose.
    match = from_bytes(
        data, steps=1, chunk_size=0, cp_isolation=_ENCODINGS, preemptive_behaviour=False
    ).best()
    if match is None:
        raise UsageError(f"{source} is not a text file.", "Save it as UTF-8.")
    return str(match)


def printable(text: object) -> str:
    """One line that is safe in a log or on a terminal, whatever bytes a file name holds."""
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], str(text))


def lines_to_bytes(lines: Iterable[str]) -> bytes:
    return "".join(printable(line) + "\n" for line in lines).encode()


def to_json(value: object) -> bytes:
    return json.dumps(value, indent=1).encode() + b"\n"


def digest(*parts: object) -> str:
    """A fingerprint of values that JSON can hold."""
    return hashlib.sha256(json.dumps(parts, default=str, sort_keys=True).encode()).hexdigest()[:32]


def timestamp() -> str:
    """Local time, as it appears in the names of logs."""
    return datetime.now().strftime("%Y-%m-%d_%H-%M-%S-%f")[:-3]


def split_list(text: str) -> list[str]:
    return [item.strip() for item in text.split(",") if item.strip()]


def suggestion(word: str, choices: Iterable[str]) -> str:
    close = difflib.get_close_matches(word, list(choices), n=1)
    return f" Did you mean {close[0]}?" if close else ""


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
