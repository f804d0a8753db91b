"""The parameters-and-state files and the log that tell people, and later runs, how a SIP came to be."""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from tasks.common.storage import Entry, Location
from tasks.newspapers.packaging.sip.jobs import SipJob
from tasks.newspapers.packaging.sip.verdicts import SipVerdict, wants_thumbnail_page
from tasks.newspapers.review.decisions import Decision
from tasks.newspapers.settings import MARKER
from tasks.newspapers.sheet.rules import Option, Rule

FORMAT = 1
STATE = "_parameters-and-state_"
_LARGEST_STATE = 256 << 20


class SipState(NamedTuple):
    """What later runs read back. `manifest` has the MD5 of every other file that we put in the folder."""

    file: str
    basis: str
    verdict: str
    manifest: dict[str, str]
    decisions: list[str]
    marker: str


def state_facts(
    job: SipJob, verdict: SipVerdict, source: str, paths: Mapping[str, str], unrecognised: Sequence[str]
) -> dict[str, Any]:
    """Return the facts of both state files. `paths` gives the location of each file by its key."""
    invalid = set(verdict.invalid)
    streams = [page.key for page in verdict.streams]
    file_lists = {
        "sipFiles": streams,
        "thumbnailPageFiles": [page.key for page in job.pages] if wants_thumbnail_page(job, verdict) else [],
        "validFiles": [key for key in streams if key not in invalid],
        "invalidFiles": verdict.invalid,
        "ignoredFiles": [page.key for page in job.ignored],
        "unrecognizedFiles": [] if job.failure else unrecognised,
        "replacedFiles": verdict.replaced,
        "supersededFiles": verdict.superseded,
    }
    return {
        "type": job.type.value,
        "sourceFolder": source,
        "date": job.issue.day.isoformat(),
        "rules": [rule.value for rule in Rule if rule in job.switches],
        "options": [option.value for option in Option if option in job.switches],
        "valid": job.failure is None,
        "titleCode": job.issue.code,
        "sectionCodes": list(job.sections),
        "editionDiscriminators": list(job.editions),
        "currentEdition": job.edition,
        "isMagazine": job.row.kind_and_entity[0] == "magazine",
        "spreadsheetRow": job.row.cells,
        "complete": bool(streams),
        "successful": not verdict.problems,
        "exceptions": [
            {
                "type": problem.kind.code,
                "message": problem.message,
                "remedy": problem.kind.remedy,
                "files": [paths[key] for key in problem.files],
            }
            for problem in verdict.problems
        ],
        "totalFilesProcessed": len(streams),
    } | {name: [paths[key] for key in keys] for name, keys in file_lists.items()}


def decision_facts(decisions: Sequence[Decision]) -> dict[str, Any]:
    """Return the decisions for the state files, so that a SIP says who let it through and why."""
    told = [{"what": str(decision), **decision.made._asdict()} for decision in decisions]
    return {"decisions": told} if told else {}


def state_text(facts: Mapping[str, Any]) -> Iterator[str]:
    """Yield the lines of the state file for people."""
    for key, value in facts.items():
        if key == "exceptions":
            yield f"exceptions={len(value)}:"
            for exception in value:
                yield f"    {exception['type']}: {exception['message']} {exception['remedy']}"
                yield from (f"        {path}" for path in exception["files"])
        elif key == "decisions":
            yield f"decisions={len(value)}:"
            yield from ("    {when} {by}: {what}. {why}".format_map(decision) for decision in value)
        elif key.endswith("Files"):
            yield f"{key}={len(value)}:"
            yield from (f"    {path}" for path in value)
        elif isinstance(value, list):
            yield f"{key}=[{', '.join(value)}]"
        else:
            yield f"{key}={value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)}"


def state_json(
    facts: Mapping[str, Any], basis: str, verdict: str, manifest: Mapping[str, str], marker: str
) -> bytes:
    """Return the state file for programs, which later runs read back."""
    document = {"format": FORMAT, **facts, "basis": basis, "verdict": verdict, "manifest": manifest}
    document |= {} if marker == MARKER else {"marker": marker}
    return json.dumps(document, indent=1).encode() + b"\n"


def read_state(files: Sequence[Entry]) -> SipState | None:
    """Read a SIP's state. None if another tool made it, or its state file is no longer as we wrote it."""
    for file in files:
        if STATE in file.relative and file.relative.endswith(".json") and file.size < _LARGEST_STATE:
            try:
                document = json.loads(file.location.read_bytes())
                manifest, ids = (
                    dict(document["manifest"]),
                    [one["id"] for one in document.get("decisions", [])],
                )
                marker = str(document.get("marker", MARKER))
                return SipState(file.relative, document["basis"], document["verdict"], manifest, ids, marker)
            except (ValueError, TypeError, KeyError):
                continue
    return None


def marker_among(files: Sequence[Entry]) -> str | None:
    """Return the marker that a SIP has: the usual one, or the one that it was made with."""
    names = {file.relative for file in files}
    if MARKER in names:
        return MARKER
    state = read_state(files)
    return state.marker if state and state.marker in names else None


def is_marked(folder: Location, likely: str = MARKER) -> bool:
    """Return whether a SIP's folder has its marker. Finding the `likely` one needs no listing."""
    return (folder / likely).exists() or marker_among(folder.walk()) is not None
