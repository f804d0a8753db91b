"""The plain words for causes, events and Items, from the pipelines that they belong to."""

from collections import ChainMap
from collections.abc import Mapping
from typing import Any

from flows.desk.part import DeskPart, desk_parts
from flows.runtime.engine import UNRECORDED
from tasks.common.summary import Summary
from tasks.items import findings
from tasks.items.ledger.attention import Cause
from tasks.items.model import Item

COMPONENTS = "Components"
_CODES = {
    findings.CHECKSUM_MISMATCH.code: "a stored file has changed",
    findings.FILE_MISSING.code: "a stored file is gone",
    findings.PARKED.code: "given up after repeated errors",
    findings.RETRIGGERING.code: "edited in a loop",
}


def part_of(cause: Cause) -> DeskPart | None:
    """Return the part of the pipeline whose event has failed, or None for a component's."""
    return next((part for part in desk_parts() if cause.event in part.failures), None)


def heading_of(cause: Cause) -> str:
    """Return the heading that a cause is listed under."""
    return part.title if (part := part_of(cause)) else COMPONENTS


def noun_of(cause: Cause) -> str:
    """Return what a cause happens to."""
    return part.failures[cause.event][0] if (part := part_of(cause)) else "Item"


def of_code(code: str, default: str = "") -> str:
    """Return the plain words for a finding's code."""
    codes = ChainMap(_CODES, *(dict(part.codes) for part in desk_parts()))
    return codes.get(code) or default or code.replace("_", " ").lower()


def of_cause(cause: Cause) -> str:
    """Return the plain words for a cause."""
    if part := part_of(cause):
        return of_code(cause.code, part.failures[cause.event][1])
    return f"{of_code(cause.code)} ({cause.event})" if cause.code else f"{cause.event} failed"


def successes() -> dict[str, tuple[str, str]]:
    """Return the `successes` of every part."""
    return {event: words for part in desk_parts() for event, words in part.successes.items()}


def sentence(text: str) -> str:
    """Return the text with a capital first letter."""
    return text[:1].upper() + text[1:]


def outcome(summary: Summary) -> list[str]:
    """Return what a flow that was started here did."""
    lines = [note for note in summary.notes if note != UNRECORDED]
    lines += [line for part in desk_parts() for line in part.outcome(summary)]
    held = (finding for finding in summary.findings if finding.code == findings.ON_HOLD.code)
    lines += [f"{finding.subject} is on hold, so it waits." for finding in held]
    if not lines and summary.status == "done" and not changed_anything(summary):
        return ["Nothing was changed."]
    return lines


def changed_anything(summary: Summary) -> bool:
    """Return whether a flow that was started here counted any work of its own."""
    return any(count for name, count in summary.counts.items() if not name.endswith("_unchanged"))


def titles_in(content: Mapping[str, Any]) -> list[str]:
    """Return the titles in an Item's content."""
    titles = [content.get("title"), *(title for part in desk_parts() for title in part.titles_in(content))]
    return [title for title in titles if title and isinstance(title, str)]


def name_of(item: Item) -> str:
    """Return what people call an Item, or else its id."""
    return next(filter(None, (part.name_of(item) for part in desk_parts())), item.id)
