"""Tells whether the server's replies that a file holds are the whole answer, by what they say themselves."""

import hashlib
from array import array
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa

from tasks.common.text import plural

_TOTALS = ("totalRecords", "total", "totalCount", "totalElements")


@dataclass
class Replies:
    """What some replies say of the answer that they are pages of.

    `fault` says how a search went wrong. `records` has a number for each record, so that a page which was
    saved twice counts once. A reply that is whole by itself adds only to `whole_totals`.
    """

    fault: str = ""
    totals: set[int] = field(default_factory=set)
    whole_totals: set[int] = field(default_factory=set)
    records: "array[int]" = field(default_factory=lambda: array("Q"))
    has_next: set[bool] = field(default_factory=set)
    has_previous: set[bool] = field(default_factory=set)

    def add(self, reply: dict[str, Any], records: Sequence[bytes]) -> None:
        """Take a reply of Elasticsearch or of a JSON:API, and the text of each record in it."""
        self.fault = self.fault or _fault(reply)
        links, total = _object(reply, "links"), _total(reply)
        has_next, has_previous = bool(links.get("next")), bool(links.get("prev") or links.get("previous"))
        if len(records) == total > 0 and not (has_next or has_previous):
            self.whole_totals.add(total)
            return
        self.totals.add(total)
        self.has_next.add(has_next)
        self.has_previous.add(has_previous)
        self.records.extend(int.from_bytes(hashlib.blake2b(one, digest_size=8).digest()) for one in records)

    def absorb(self, other: "Replies") -> None:
        """Add the replies of another partition of the file."""
        self.fault = self.fault or other.fault
        self.totals |= other.totals
        self.whole_totals |= other.whole_totals
        self.records += other.records
        self.has_next |= other.has_next
        self.has_previous |= other.has_previous

    def why_partial(self) -> str:
        """Return why records are missing, or nothing if no reply says that they are."""
        if self.fault:
            return self.fault
        found = len(pa.array(self.records, pa.uint64()).unique())
        # A scroll ends with an empty page, which repeats the total.
        total = max(self.totals if found else self.totals - self.whole_totals, default=0)
        if found < total:
            return f"it has {plural(found, 'record')}, and says that there are at least {total:,}"
        if self.has_next == {True}:
            return "it links to a next page, which is not there"
        return "it links to an earlier page, which is not there" if self.has_previous == {True} else ""


def _fault(reply: dict[str, Any]) -> str:
    shards = _object(reply, "_shards")
    total = _count(shards.get("total"))
    answered = _count(shards.get("successful", total)) + _count(shards.get("skipped"))
    if reply.get("timed_out") is True:
        return "its search timed out"
    if reply.get("terminated_early") is True:
        return "its search was ended early"
    if failed := max(_count(shards.get("failed")), total - answered, 0):
        return f"{failed} of its search's shards failed"
    return ""


def _total(reply: dict[str, Any]) -> int:
    total = _object(reply, "hits").get("total")
    if isinstance(total, dict):
        # A server stops counting at a limit, and says "gte" only if there are more.
        return _count(total.get("value")) + (total.get("relation") == "gte")
    stated = (part.get(name) for part in (reply, _object(reply, "meta")) for name in _TOTALS)
    return max(map(_count, (total, *stated)))


def _object(reply: dict[str, Any], key: str) -> dict[str, Any]:
    found = reply.get(key)
    return found if isinstance(found, dict) else {}


def _count(value: object) -> int:
    text = str(value).strip().removesuffix(".0")
    return int(text) if text.isdecimal() and len(text) < 20 else 0
