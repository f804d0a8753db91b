"""Finds what may be Social Security numbers in a text."""

import re
from collections.abc import Iterator

# Word processors put dashes for hyphens, and U+FFFD is such a dash in an unknown encoding.
_DASH, _SPACE = "[-\u2010-\u2015\u2212\ufffd]", "[ \xa0\u2009\u202f]"
_GAP = f"{_SPACE}?{_DASH}{_SPACE}?"
# No number starts with 9. Those from 773 up have been given out since 2011.
_NUMBER = re.compile(
    rf"[0-8](?<![0-9].)(?<![0-9]-.)[0-9]{{2}}(?:{_GAP}[0-9]{{2}}{_GAP}|{_SPACE}[0-9]{{2}}{_SPACE})"
    r"[0-9]{4}(?!-?[0-9])"
)
_NAMED = re.compile(
    r"\b(?:SSN|SS ?#|Social Security(?: (?:No|Number))?)[ .:#]{0,4}"
    r"[0-8][0-9]{2}[-. /]?[0-9]{2}[-. /]?[0-9]{4}\b",
    re.IGNORECASE,
)
_CONTEXT = 60


def has_ssn(text: str) -> bool:
    """Whether a text may hold a number."""
    return bool(_NUMBER.search(text) or _NAMED.search(text))


def matches_in_context(text: str) -> Iterator[str]:
    """Each possible number in brackets, with the words around it, on one line."""
    found = {match.end(): match for pattern in (_NAMED, _NUMBER) for match in pattern.finditer(text)}
    for end, match in sorted(found.items()):
        start = max(0, match.start() - _CONTEXT)
        before, after = text[start : match.start()], text[end : end + _CONTEXT]
        around = (
            f"{'…' if start else ''}{before}[{match[0]}]{after}{'…' if end + _CONTEXT < len(text) else ''}"
        )
        yield " ".join("".join(one if one.isprintable() else " " for one in around).split())
