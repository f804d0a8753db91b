"""Items and events as callers see them, and the rules for their names and sizes."""

import json
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from typing import Any, NamedTuple

from tasks.common.errors import UsageError
from tasks.common.findings import Finding
from tasks.common.text import printable

SUCCESS, FAILURE = "success", "failure"
HELD, RELEASED, RESTARTED, DELETED = OPERATOR_EVENTS = ("held", "released", "restarted", "deleted")
FIXITY, REPAIRED, PURGED, DIVERGED = "fixity", "repaired", "purged", "diverged"
LONGEST_ID = 400
LARGEST_JSON = 16 << 20
MOST_FINDINGS = 100

ItemRow = tuple[str, str, int, float, bool, str, str, list[tuple[str, int, str, int, float]]]


class LatestEvent(NamedTuple):
    """The event of a name that counts: the last that no restart has superseded."""

    sequence: int
    outcome: str
    revision: int
    ended: datetime


class StoredFolder(NamedTuple):
    """A folder of an Item's stored files. `md5s` has each file's checksum by its path below `folder`."""

    folder: str
    md5s: dict[str, str]


@dataclass(frozen=True, slots=True)
class Item:
    """Something that a pipeline or a program keeps, with the newest event of each name."""

    id: str
    types: tuple[str, ...]
    revision: int
    modified: datetime
    held: bool
    content: dict[str, Any]
    files: dict[str, StoredFolder]
    events: dict[str, LatestEvent]

    @classmethod
    def of(cls, row: ItemRow) -> "Item":
        """Return the Item of a ledger's row."""
        identifier, types, revision, modified, held, content, files, events = row
        return cls(
            identifier,
            tuple(types.split()),
            revision,
            moment(modified),
            bool(held),
            json.loads(content),
            {label: StoredFolder(*stored) for label, stored in json.loads(files).items()},
            {
                name: LatestEvent(at, outcome, seen, moment(ended))
                for name, at, outcome, seen, ended in events
            },
        )


@dataclass(frozen=True, slots=True)
class Event:
    """`revision` is the one that the work saw, and `run` is its Prefect flow run.

    A `lasting` event is a fact, such as a delivery, which no restart undoes.
    """

    item: str
    sequence: int
    id: str
    name: str
    outcome: str
    revision: int
    lasting: bool
    from_pipeline: bool
    agent: str
    agent_version: str
    started: datetime
    ended: datetime
    report: dict[str, Any]
    run: str | None
    superseded: bool


def stays_after_a_restart(event: Event, types: Collection[str], not_restarted: Collection[str]) -> bool:
    """Return whether no restart undoes an event of an Item with these types."""
    return event.lasting or (event.from_pipeline and any(one in not_restarted for one in types))


class IdempotentEvent(NamedTuple):
    """An event that is appended unless history already says the same, so that a rerun adds nothing."""

    name: str
    report: str = "{}"
    outcome: str = SUCCESS
    lasting: bool = False


class ItemUpdate(NamedTuple):
    """What a pipeline or a program knows of an Item. Keys of `content` and `files` that it omits stay."""

    id: str
    types: Sequence[str] = ()
    content: Mapping[str, Any] = {}
    files: Mapping[str, StoredFolder | None] = {}
    new_events: Sequence[IdempotentEvent] = ()


def moment(seconds: float) -> datetime:
    """Return a time of the ledger as a datetime in UTC."""
    return datetime.fromtimestamp(seconds, UTC)


def report_json(
    note: str = "", findings: Sequence[Finding] = (), most: int = MOST_FINDINGS, **details: object
) -> str:
    """Return an event's report as JSON.

    A report keeps the first `most` findings, and says how many there were.
    """
    if findings:
        details |= {"findings": [asdict(finding) for finding in findings[:most]], "total": len(findings)}
    return stored_json(({"note": note} if note else {}) | details, "A report")


def finding_lines(report: Mapping[str, Any]) -> list[str]:
    """Return a line of text for each finding of a report."""
    return [f"{item['code']} {item['subject']}: {item['message']}" for item in report.get("findings", [])]


def cause_of(report: Mapping[str, Any]) -> str:
    """The code of a failure's first finding, if it has one."""
    return printable((report.get("findings") or [{}])[0].get("code", ""))[:100]


def stored_json(value: Mapping[str, object], what: str) -> str:
    """Return JSON for the ledger, the same for equal values. `what` names the value in an error."""
    try:
        text = json.dumps(dict(value), sort_keys=True, allow_nan=False) if value else "{}"
    except (TypeError, ValueError, RecursionError) as error:
        raise UsageError(f"{what} is not JSON: {error}.", "Use text, numbers, lists and dicts.") from None
    if len(text) > LARGEST_JSON:
        raise UsageError(f"{what} is over {LARGEST_JSON >> 20} MiB.", "Keep bulky data in a file.")
    return text


def checked_name(text: str) -> str:
    """The name of an event, a type or a component. `Manually-stopped` is `manually_stopped`."""
    name = re.sub("[ -]", "_", str(text).strip().lower())
    if not re.fullmatch("[a-z][a-z0-9_]{0,63}", name):
        raise UsageError(
            f"{text!r:.80} cannot be the name of an event, type or component.",
            "Use up to 64 letters, digits and underscores, starting with a letter.",
        )
    return name


def event_name(text: str) -> str:
    """A name that a component or a person may record."""
    if (name := checked_name(text)) in OPERATOR_EVENTS:
        raise UsageError(f"The event {name} is recorded by `stackroom items` alone.", "Choose another name.")
    return name


def checked_id(text: str) -> str:
    """Return the text, if it can be an Item's id."""
    if not (isinstance(text, str) and 0 < len(text) <= LONGEST_ID and text == printable(text).strip()):
        raise UsageError(
            f"{text!r:.80} cannot be an Item's id.",
            f"Use up to {LONGEST_ID} printable characters, with no space at either end.",
        )
    return text


def listed(values: str | Iterable[str]) -> list[str]:
    """Return values as a list. A lone string is one value, not its letters."""
    return [values] if isinstance(values, str) else list(values)
