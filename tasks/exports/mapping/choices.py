"""Chooses among a record's events, identifications, agents and identifiers, for the compiled mappings."""

import math
import re
from collections.abc import Sequence
from functools import lru_cache, partial
from typing import Any

from tasks.exports.checks.dates import recency
from tasks.exports.mapping.taxa import names_of

_COLLECTING, _LIKE_COLLECTING, _UNTYPED, _IN_THE_FIELD, _IN_THE_COLLECTION = range(5)
_PLAINLY_GATHERING = re.compile(
    r"(?:(?:material|specimen|field)[ _-]?)?(?:collect|gather)(?:ing|ion|ed)?(?:[ _-]?event)?", re.IGNORECASE
)
_GATHERING = re.compile(r"(?<!re)(?<!re-)collect|gather", re.IGNORECASE)
_CURATION = re.compile(
    r"accession|acqui|catalogu|curat|determin|digiti|donat|exhibit|extract|georef|identif|imaging|loan|management"
    r"|mounting|prepar|purchas|sequenc|subsampl|transfer|deposit|inventor|relocat|\bmov(?:e|ing)|storage"
    r"|\b(?:to|into) (?:the |our )?collection|added|regist|fumigat|restor",
    re.IGNORECASE,
)
_OF_A_SAMPLE = re.compile(r"tissue|\bdna\b", re.IGNORECASE)  # may be taken in the field, or long after
_ROLES = dict.fromkeys(("recordedby", "recorded by", "recorder", "collectors"), "collector")
_ROLES |= dict.fromkeys(("identifiedby", "identified by", "determiner"), "identifier")
_STANDINGS = {"preferred": 0, "deprecated": 2, "superseded": 2}
_NO_TYPE = re.compile(r"(no|none|false|0|-+|n/?a|unknown|(not?|non)[ _-]*(a[ _-]*)?type)", re.IGNORECASE)
_OF = re.compile(r"\s+of\s+", re.IGNORECASE)


@lru_cache(maxsize=256)
def _kind(event_type: str | None) -> int:
    if not event_type or event_type.isspace():
        return _UNTYPED
    if _CURATION.search(event_type):
        return _IN_THE_COLLECTION
    if _PLAINLY_GATHERING.fullmatch(event_type.strip()):
        return _COLLECTING
    return (
        _LIKE_COLLECTING
        if _GATHERING.search(event_type) and not _OF_A_SAMPLE.search(event_type)
        else _IN_THE_FIELD
    )


def collecting(events: Sequence[Any]) -> Any:
    """Return the collecting event, or else the first with no type, or else the first in the field.

    A loan, an accession or the like is never chosen: its date and place are not the specimen's.
    """
    chosen = events[0] if len(events) == 1 else min(events, key=lambda event: _kind(event.dwc_eventType))
    return None if _kind(chosen.dwc_eventType) == _IN_THE_COLLECTION else chosen


def others(events: Sequence[Any]) -> list[Any]:
    """Return the events besides the collecting event."""
    chosen = collecting(events)
    return [event for event in events if event is not chosen]


def event_category(event: Any, collecting_event: Any) -> str:
    """Return the Data Package's category of an event."""
    kind = _kind(event.dwc_eventType)
    if event is collecting_event or kind in (_COLLECTING, _LIKE_COLLECTING):
        return "material collection"
    return "occurrence" if kind == _IN_THE_FIELD else "context"


def accepted(identifications: Sequence[Any]) -> Any:
    """Return the newest verified identification, or else the newest that is not rejected, or the newest.

    One of a taxon comes before any of another kind, such as a stratum's.
    """
    return identifications[0] if len(identifications) == 1 else max(identifications, key=_precedence)


def is_superseded(other: Any) -> bool:
    """Return whether an identification other than the current one is a verified one of a taxon."""
    return _precedence(other)[:2] == (True, True)


def _precedence(identification: Any) -> tuple[Any, ...]:
    is_verified = identification.ods_isVerifiedIdentification
    is_of_a_taxon = "taxon" in (identification.ods_identificationType or "taxon").lower()
    return (
        is_of_a_taxon,
        is_verified is True,
        is_verified is not False,
        recency(identification.dwc_dateIdentified),
    )


def typifications(identifications: Sequence[Any]) -> list[tuple[str, str]]:
    """Return each type status of a specimen with the name that it typifies, which may be unknown.

    The name as it was written comes first, since a name service may have replaced it by a synonym or a genus.
    """
    found = []
    for one in identifications:
        if not one.dwc_typeStatus:
            continue
        names = names_of(one.ods_hasTaxonIdentifications or ())
        name = (one.dwc_verbatimIdentification or "").strip() or (names[0] if len(names) == 1 else "")
        for status, is_a_type, own_name in _statuses(one.dwc_typeStatus):
            pair = status, (own_name or name) if is_a_type else ""
            if pair not in found:
                found.append(pair)
    return found


@lru_cache(maxsize=256)
def _statuses(text: str) -> tuple[tuple[str, bool, str], ...]:
    """Return each status in a list, whether it makes the specimen a type, and the name that it states."""
    statuses = filter(None, map(str.strip, text.split("|")))
    return tuple(
        (status, not _NO_TYPE.fullmatch(status), "".join(_OF.split(status, 1)[1:])) for status in statuses
    )


def type_status(types: Sequence[tuple[str, str]], current_name: str) -> str:
    """Return the statuses, each with its name unless that is the name which the specimen bears now."""
    real = [pair for pair in types if not _NO_TYPE.fullmatch(pair[0])] if len(types) > 1 else types
    is_alone = len(real) == 1
    return " | ".join(
        [
            f"{status} of {name}"
            if name and not status.endswith(name) and not (is_alone and name == current_name)
            else status
            for status, name in real or types
        ]
    )


def typified_name(types: Sequence[tuple[str, str]]) -> str:
    """Return the names that a specimen typifies."""
    return " | ".join({name: None for _, name in types if name})


def by_role(agents: Sequence[Any]) -> dict[str, list[Any]]:
    """Group agents by their roles' names, in lower case, and order them by their positions in those."""
    found: dict[str, list[Any]] = {}
    for agent in agents:
        for role in agent.ods_hasRoles or ():
            holders = found.setdefault(_role_name(role.schema_roleName), [])
            if not holders or holders[-1] is not agent:
                holders.append(agent)
    for name, holders in found.items() if len(agents) > 1 else ():
        if len(holders) > 1:
            holders.sort(key=partial(_position, name))
    return found


@lru_cache(maxsize=256)
def _role_name(stated: str | None) -> str:
    name = (stated or "").strip().lower()
    return _ROLES.get(name, name)


def _position(name: str, agent: Any) -> float:
    positions = (
        role.schema_position for role in agent.ods_hasRoles if _role_name(role.schema_roleName) == name
    )
    return next((one for one in positions if isinstance(one, int | float)), math.inf)


def by_title(identifiers: Sequence[Any]) -> dict[str, list[Any]]:
    """Group identifiers by their titles, in lower case: preferred ones first, superseded ones last."""
    found: dict[str, list[Any]] = {}
    for identifier in identifiers:
        found.setdefault((identifier.dcterms_title or "").strip().lower(), []).append(identifier)
    for alike in found.values() if len(found) < len(identifiers) else ():
        if len(alike) > 1:
            alike.sort(key=lambda one: _STANDINGS.get((one.ods_identifierStatus or "").strip().lower(), 1))
    return found
