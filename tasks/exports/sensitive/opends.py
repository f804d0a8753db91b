"""Finds the sensitive openDS specimens, and makes each again from only what may be published."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from types import GenericAlias
from typing import Any, NamedTuple

import msgspec

from tasks.exports.findings import Problem
from tasks.exports.mapping.decoding import parse
from tasks.exports.mapping.values import plain
from tasks.exports.selection import links
from tasks.exports.selection.where import FieldCondition, RecordFilter
from tasks.exports.sensitive.doubts import Doubt, is_close
from tasks.exports.sensitive.policy import NAME_PARTS, NAME_TERMS, NOTE_TERMS, Sensitivity, TaxonMatcher
from tasks.exports.sensitive.protection import AREAS, PLACE_NAMES, Protection

_GEOREFERENCE, _IDENTIFIERS = "ods:hasGeoreference", "ods:hasIdentifiers"
_POINT = ("decimalLatitude", "decimalLongitude", "coordinateUncertaintyInMeters")
_PARTS = frozenset(
    f"ods:has{name}"
    for name in ("Events", "Location", "GeologicalContext", "Identifications", "TaxonIdentifications")
)
# openDS's own keys, which tell of no place.
_WHOLE = frozenset(
    [
        "@type",
        "ods:version",
        "ods:status",
        "ods:hasTombstoneMetadata",
        "ods:organisationID",
        "ods:organisationCode",
        "ods:organisationName",
        "ods:ownerOrganisationCode",
        "ods:topicDiscipline",
        "ods:isVerifiedIdentification",
        "ods:identificationType",
        "ods:hasAgents",
    ]
)
_IDENTIFIER_TITLES = ("dwc:occurrenceid", "dwc:catalognumber", "abcd:unitguid", "abcd:unitid")


def _with_notes(parts: dict[str, Any]) -> Any:
    """Return a type that decodes only an object's notes, and these `parts` of it."""
    kinds = {f"dwc:{term}": Any for term in sorted(NOTE_TERMS)} | parts
    names = {f"key{at}": key for at, key in enumerate(kinds)}
    fields: list[Any] = [(name, kinds[key], None) for name, key in names.items()]
    return msgspec.defstruct("Named", fields, rename=names, omit_defaults=True)


_EVENTS: Any = GenericAlias(list, _with_notes({"ods:hasLocation": _with_notes({})}))
# The parts of a specimen that may name a taxon, which are much quicker to decode than all of it.
_NAMED = _with_notes({"ods:hasIdentifications": Any, "ods:specimenName": Any, "ods:hasEvents": _EVENTS})


class ProtectedSpecimen(NamedTuple):
    """A sensitive specimen as it may be published, in JSON, and its `media` and `places`, which may not."""

    data: bytes
    media: set[str]
    places: set[str]


class SpecimenProtector:
    """Protects specimens. `taxa` and `marks` know which listed names and marking fields some record had."""

    def __init__(self, sensitivity: Sensitivity, guards: Sequence[FieldCondition]) -> None:
        self._guards = RecordFilter(guards)
        self._sensitivity, self.taxa = sensitivity, TaxonMatcher(sensitivity)
        self.marks = RecordFilter(sensitivity.conditions, needs_all=False)
        self._decode = msgspec.json.Decoder(_NAMED).decode

    def close_values(self, data: Any, is_exposed: bool) -> Iterator[tuple[str, str]]:
        """Yield the fields and values that meet a guard, and of an exposed specimen those that come close."""
        for guard, found in self._guards.values_in(data):
            for value in found:
                if guard.accepts([value]):
                    yield guard.field, guard.value
                elif is_exposed and isinstance(value, str | int) and is_close(guard, str(value)):
                    yield guard.field, str(value)

    def protected(self, data: Any, problems: list[Problem], doubts: list[Doubt]) -> ProtectedSpecimen | None:
        """Return what stays of a specimen. If it is not sensitive, return None and add any `doubts`."""
        if not (self._sensitivity and (grid := self._grid_of(data, doubts))):
            return None
        record = parse(data)
        protection = Protection(
            grid,
            " ".join(_texts(record, "dataGeneralizations")),
            " ".join(_texts(record, "informationWithheld")),
            _texts(record, *PLACE_NAMES),
            _texts(record, *_POINT[:2]),
        )
        kept: dict[str, Any] = {key: record[key] for key in ("@id", "dcterms:identifier") if key in record}
        kept |= _kept(record, protection, problems)
        kept[_IDENTIFIERS] = [
            {key: one.get(key) for key in ("dcterms:title", "dcterms:identifier", "ods:identifierStatus")}
            for one in _objects(record.get(_IDENTIFIERS))
            if str(one.get("dcterms:title")).strip().lower() in _IDENTIFIER_TITLES
        ]
        # The links stay, so that the media are counted among those that are left out.
        kept[links.KEY] = [
            {key: link.get(key) for key in links.KEYS_READ}
            for link in _objects(record.get(links.KEY))
            if str(link.get(links.KEYS_READ[0])).strip().lower() == "hasdigitalmedia"
        ]
        has_point = any(_texts(kept, "decimalLatitude"))
        kept |= {f"dwc:{term}": text for term, text in protection.statements(has_point).items()}
        media = _texts(kept[links.KEY], "relatedResourceURI", "relatedResourceID")
        places = protection.telling_places(_texts(kept, *AREAS, *_POINT))
        return ProtectedSpecimen(msgspec.json.encode(kept), {one.strip() for one in media}, places)

    def _grid_of(self, data: Any, doubts: list[Doubt]) -> float:
        grids = [self._sensitivity.grid if self.marks.accepts(data) else 0]
        if self._sensitivity.taxa:
            named = None
            with suppress(msgspec.DecodeError, UnicodeDecodeError, RecursionError):
                named = msgspec.to_builtins(self._decode(data))
            names = {*_names(named := named or parse(data))}
            grids += map(self.taxa.grid_of, names)
            grids += (self.taxa.grid_of(note, is_a_note=True) for note in _texts(named, *NOTE_TERMS))
            if not max(grids):
                doubts += (doubt for name in names for doubt in self.taxa.doubts_about(name))
        return max(grids)


def _term(key: str) -> str:
    return key.rpartition(":")[2]


def _objects(value: Any) -> list[dict[str, Any]]:
    """Return the objects of a list. A lone one counts too, as it does for the decoder."""
    return [one for one in (value if isinstance(value, list) else [value]) if isinstance(one, dict)]


def _scalars(value: Any) -> list[str]:
    return [
        plain(one)
        for one in (value if isinstance(value, list) else [value])
        if isinstance(one, str | int | float)
    ]


def _texts(value: Any, *terms: str) -> Iterator[str]:
    """Yield the values of these terms, at any depth."""
    for one in _objects(value):
        for key, inner in one.items():
            if _term(key) in terms:
                yield from _scalars(inner)
            elif isinstance(inner, list | dict):
                yield from _texts(inner, *terms)


def _names(value: Any) -> Iterator[str]:
    for one in _objects(value):
        if "dwc:specificEpithet" in one:
            terms = NAME_PARTS if one.get("dwc:genus") else ("genericName", "scientificName", *NAME_PARTS)
            yield " ".join(text for term in terms for text in _scalars(one.get(f"dwc:{term}")))
        for key, inner in one.items():
            if _term(key) in NAME_TERMS:
                yield from _scalars(inner)
            elif isinstance(inner, list | dict):
                yield from _names(inner)


def _kept(part: dict[str, Any], protection: Protection, problems: list[Problem]) -> dict[str, Any]:
    kept: dict[str, Any] = {}
    for key, value in part.items():
        if key in _WHOLE:
            kept[key] = value
        elif key in _PARTS or key == _GEOREFERENCE:
            make = _point if key == _GEOREFERENCE else _kept
            made = [make(one, protection, problems) for one in _objects(value)]
            kept[key] = made if isinstance(value, list) else next(iter(made), None)
        elif not _objects(value) and protection.keeps(_term(key), " ".join(_scalars(value))):
            kept[key] = value
    return kept


def _point(georeference: dict[str, Any], protection: Protection, problems: list[Problem]) -> dict[str, Any]:
    latitude, longitude, uncertainty = (" ".join(_texts(georeference, term)).strip() for term in _POINT)
    point = protection.point(latitude, longitude, uncertainty, problems)
    datum = {key: value for key, value in georeference.items() if key == "dwc:geodeticDatum"}
    return {f"dwc:{term}": float(text) for term, text in point.items()} | _kept(datum, protection, problems)
