"""What a worker does with each record: test it, decode it, check it and map it for every product."""

import hashlib
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from operator import itemgetter
from typing import Any

import msgspec

from tasks.common.storage import Location
from tasks.exports import findings
from tasks.exports.assembly import parts
from tasks.exports.checks.event_ids import event_rows
from tasks.exports.checks.record_checker import CheckedRecord, RecordChecker
from tasks.exports.checks.rules import control_problems, disclosures
from tasks.exports.findings import Problem
from tasks.exports.mapping.compiled import (
    CompiledMappings,
    OmissionTracker,
    compiled,
    header_shape,
    tracker_of,
    with_relationships,
)
from tasks.exports.mapping.compiler import Row
from tasks.exports.mapping.decoding import Decoder, UnreadableError
from tasks.exports.mapping.table_mappings import MEDIA, SPECIMEN
from tasks.exports.metadata.coverage import Coverage
from tasks.exports.products import ARCHIVE, Product
from tasks.exports.selection import links, versions, withdrawn
from tasks.exports.selection.where import RecordFilter
from tasks.exports.sensitive.doubts import Doubt
from tasks.exports.sensitive.opends import SpecimenProtector
from tasks.exports.spec import ExportSpec

_TYPES = {SPECIMEN: "ods:DigitalSpecimen", MEDIA: "ods:DigitalMedia"}
_BYTES_PER_BATCH = 1 << 20
_line_of = itemgetter(2)
_json = msgspec.json.Encoder().encode


@dataclass
class MapOutput:
    """The parts that a worker left in the scratch location, and what it counted."""

    parts: list[Location] = field(default_factory=list)
    read: int = 0
    matched: int = 0
    links: int = 0
    dropped_links: int = 0
    fields_seen: set[str] = field(default_factory=set)
    coverage: Coverage = field(default_factory=Coverage)
    terms_left_out: set[tuple[str, str]] = field(default_factory=set)
    """Each product's name with each term of which it lacks some value."""
    protected: int = 0
    unusable: int = 0
    """The rows of a table that cannot be records."""
    taxa_found: set[str] = field(default_factory=set)
    """The names in the list of sensitive taxa that some record has."""
    doubts: set[Doubt] = field(default_factory=set)
    close_values: set[tuple[str, str]] = field(default_factory=set)
    """Each field of one of the spec's guards, with each value that meets the guard or comes close."""
    places: set[str] = field(default_factory=set)
    """The localities and coordinates that protection withheld."""

    def add(self, other: "MapOutput") -> None:
        """Add another's parts and counts."""
        self.parts += other.parts
        self.read, self.matched = self.read + other.read, self.matched + other.matched
        self.links += other.links
        self.dropped_links += other.dropped_links
        self.fields_seen |= other.fields_seen
        self.coverage.add(other.coverage)
        self.terms_left_out |= other.terms_left_out
        self.protected, self.unusable = self.protected + other.protected, self.unusable + other.unusable
        self.taxa_found |= other.taxa_found
        self.doubts |= other.doubts
        self.close_values |= other.close_values
        self.places |= other.places


def _media_mappings(spec: ExportSpec) -> CompiledMappings:
    return compiled(tuple(product for product in spec.products if product.is_darwin_core), MEDIA)


class Mapper:
    """Selects, checks and maps the records that a source gives it, and writes their rows as parts.

    Its methods raise UnreadableError for text that is no record of the right kind.
    """

    def __init__(self, spec: ExportSpec, scratch: Location, fetches_media: bool = False) -> None:
        """A caller that `fetches_media` asks for `wanted_media` and `mentioned` from time to time."""
        self._fetches_media = fetches_media and spec.with_media
        self._spec, self._mappings = spec, compiled(spec.products, spec.target)
        self._media_mappings = _media_mappings(spec)
        self._filter, self._writer = RecordFilter(spec.where), parts.PartWriter(scratch)
        self._output = MapOutput(self._writer.written, fields_seen=self._filter.fields_seen)
        self._protector = SpecimenProtector(spec.sensitivity, spec.guards)
        self._statuses = withdrawn.allowed_statuses(spec.where)
        self._headers = {False: Decoder(header_shape(spec.target)), True: Decoder(header_shape(MEDIA))}
        self._specimens = (
            Decoder(with_relationships(header_shape(SPECIMEN))) if spec.target == MEDIA else None
        )
        self._waiting: list[tuple[Any, list[Problem]]] = []
        self._wanted: set[str] = set()
        self._mentioned: set[str] = set()
        self._waiting_bytes = 0
        self._checker = RecordChecker(spec.now)
        reading = spec.now, bool(spec.resolved)
        self._omissions, self._media_omissions = (
            tracker_of(one, reading) for one in (self._mappings, self._media_mappings)
        )

    def finish(self) -> MapOutput:
        """Write the remaining rows, and return the output."""
        self._map_waiting()
        self._writer.flush()
        self._output.coverage = self._checker.coverage()
        self._output.terms_left_out = self._omissions.terms() | self._media_omissions.terms()
        self._output.taxa_found = self._protector.taxa.found
        self._output.fields_seen |= self._protector.marks.fields_seen
        return self._output

    def add_record(self, data: Any) -> None:
        """Take a record of the kind that is exported. Its rows are made by `wanted_media` or `finish`."""
        shared: list[Problem] = []
        self._output.read += 1
        is_wanted = self._filter.accepts(data)
        doubts: list[Doubt] = []
        protected = self._protector.protected(data, shared, doubts)
        self._output.close_values.update(self._protector.close_values(data, is_wanted and not protected))
        if protected:
            self._withhold_media(protected.media)
        if not is_wanted:
            self.add_header(protected.data if protected else data)
            return
        source, data = data, protected.data if protected else data
        record, is_usual = _decoded(self._omissions, data, shared)
        if self._specimens:
            self._add_depictions({record.at_id}, specimens := links.specimens_of(record))
            self._mentioned.update(specimens if self._fetches_media else ())
        if (outcome := self._select(record, source)) not in (versions.MAPPED, versions.CONFLICTING):
            return
        self._output.matched += 1
        resolved = self._spec.resolved
        dropped = (
            links.drop_withdrawn(record, resolved.is_withdrawn) if resolved and self._mappings.facts else 0
        )
        if outcome == versions.CONFLICTING:
            self._add_conflicting(record)
            return
        self._output.dropped_links += dropped
        self._output.protected += bool(protected)
        self._output.doubts.update(doubts)
        self._output.places.update(protected.places if protected else ())
        if not is_usual:
            self._omissions.learn(data)
        self._waiting.append((record, shared))
        self._waiting_bytes += len(data)
        if self._waiting_bytes > _BYTES_PER_BATCH:
            self._map_waiting()

    def _withhold_media(self, media: set[str]) -> None:
        """Keep a sensitive specimen's media out, also where another specimen shares them."""
        for product, _ in self._media_mappings.products:
            for address in map(links.address_of, media):
                self._writer.add_media(product.name, address, [(parts.LEFT_OUT, "", withdrawn.SENSITIVE)])

    def add_header(self, data: Any, is_media: bool = False) -> None:
        """Take a record that is not exported. It may supersede one that is, or be named by one."""
        with suppress(UnreadableError):
            self._select(self._headers[is_media].decode(data, []), None, is_media)

    def add_linked(self, data: Any) -> None:
        """Take a record of the other kind than is exported: a specimen's media, or the media's specimen."""
        if self._specimens is None:
            self.add_media(data)
            return
        specimen = self._specimens.decode(data, [])
        self._select(specimen, None, is_linked=True)
        self._add_depictions(links.links_of(specimen).media, {specimen.at_id})

    def _add_depictions(self, media: set[str], specimens: set[str]) -> None:
        """Tell the flow which specimens the media show, since these may be withdrawn."""
        ours = [versions.doi_number(links.address_of(one), False) for one in media]
        theirs = [versions.doi_number(links.address_of(one), True) for one in specimens]
        rows = [(parts.DEPICTIONS, "", f"{image} {specimen}") for image in ours for specimen in theirs]
        self._writer.add(parts.VERSIONS, rows)

    def _add_conflicting(self, record: Any) -> None:
        """Keep only the digest of a record that gives way to another of the same version."""
        for product, map_records in self._mappings.products:
            [rows] = map_records([record], [[]])
            line = _json((record.at_id, "", "", _digest(_text(rows).encode()))).decode()
            self._writer.add(product.name, [(parts.RECORDS, parts.CONFLICTING, line)])

    def mentioned(self) -> set[str]:
        """Return the other DOIs that rows name, of those made since it was last asked."""
        mentioned, self._mentioned = self._mentioned, set()
        return mentioned

    def wanted_media(self) -> set[str]:
        """Return the ids of the media that the records link to, of those added since it was last asked."""
        self._map_waiting()
        wanted, self._wanted = self._wanted, set()
        return wanted

    def _map_waiting(self) -> None:
        """Map the waiting records. Each step runs over all, so its code stays in the processor's cache."""
        waiting, self._waiting, self._waiting_bytes = self._waiting, [], 0
        records = [record for record, _ in waiting]
        checked = self._check(records)
        for product, map_records in self._mappings.products:
            problems = [
                shared + found.problems if product.is_darwin_core else [*shared]
                for (_, shared), found in zip(waiting, checked, strict=True)
            ]
            made = map_records(records, problems)
            digests = list(map(partial(_inspected, self._omissions, product), records, made, problems))
            for one in zip(records, checked, made, digests, problems, strict=True):
                self._write(product, *one)

    def _check(self, records: list[Any]) -> list[CheckedRecord]:
        if (facts := self._mappings.facts) is None:
            return [CheckedRecord(("", ""), links.Links(set(), []), [])] * len(records)
        checked = list(map(self._checker.specimen, records, facts(records, [[] for _ in records])))
        self._checker.check_countries()
        self._output.links += sum([len(found.links.media) for found in checked])
        others = [link for found in checked for link in found.links.others]
        self._mention(
            {end for link in others for end in (link.ods_relatedResourceURI, link.dwc_relatedResourceID)}
        )
        if self._fetches_media:
            self._wanted.update(*[found.links.media for found in checked])
        return checked

    def _mention(self, texts: set[str]) -> None:
        """Tell the flow of the records that rows name, since these may be withdrawn."""
        dois = [*filter(links.doi_numbers, texts)]
        named = [(parts.MENTIONS, "", str(number)) for doi in dois for number in links.doi_numbers(doi)]
        self._writer.add(parts.VERSIONS, named)
        if self._fetches_media:
            self._mentioned.update(dois)

    def _write(
        self,
        product: Product,
        record: Any,
        found: CheckedRecord,
        rows: list[Row],
        digest: str,
        problems: list[Problem],
    ) -> None:
        if product is ARCHIVE and found.other_events:
            problems.append(
                (findings.EVENTS_NOT_EXPORTED.code, "ods:hasEvents", f"has {found.other_events} more")
            )
        if found.resolution and product.is_darwin_core:
            problems += disclosures(product, rows, found.resolution)
        if found.has_event_ids and product.is_darwin_core:
            rows += event_rows(product, record.at_id, rows)
        names = found.names if product.is_darwin_core else (product.cells(rows[0][2])[1], "")
        rows.append((parts.RECORDS, "", _json((record.at_id, *names, digest)).decode()))
        if problems:
            rows += _problem_rows(record.at_id, problems)
        self._writer.add(product.name, rows)
        if found.links.media and self._spec.with_media and product.is_darwin_core:
            self._writer.add_links(
                product.name, record.at_id, product.line([record.at_id]), found.links.media
            )

    def _select(self, record: Any, data: Any, is_linked: bool = False) -> str:
        """Decide whether a record is mapped, or why not, and tell the flow. It has `data` if it matches."""
        spec, available = self._spec, getattr(record, "dcterms_available", None)
        status = record.ods_status or (record.ods_hasTombstoneMetadata and withdrawn.TOMBSTONE)
        reason = withdrawn.reason_to_leave_out(status, available, self._statuses, spec.now)
        doi = versions.doi_number(record.at_id, is_linked)
        if not reason and spec.resolved and doi in spec.resolved.media_of_withdrawn_specimens:
            reason = withdrawn.OF_WITHDRAWN_SPECIMEN
        rank = versions.rank_of(record.ods_version, bool(reason))
        precedence = 0 if data is None or reason else versions.precedence_of(record.dcterms_modified, data)
        if data is None:
            outcome = versions.UNMATCHED
        else:
            outcome = (
                (spec.resolved and spec.resolved.reason_to_skip(doi, rank, precedence))
                or reason
                or versions.MAPPED
            )
        end = withdrawn.embargo_end(available or "") if reason == withdrawn.EMBARGOED else 0
        statements = (
            getattr(record, "dwc_informationWithheld", ""),
            getattr(record, "dwc_dataGeneralizations", ""),
        )
        is_hidden = any(statements) and any(text and not text.isspace() for text in statements)
        line = versions.version_line(doi, rank, is_linked, outcome, precedence, end, is_hidden)
        self._writer.add(parts.VERSIONS, [(parts.VERSIONS, "", line)])
        return outcome

    def add_media(self, data: Any) -> None:
        """Take a media record. Its rows are used only if some specimen turns out to link to it."""
        shared: list[Problem] = []
        record, is_usual = _decoded(self._media_omissions, data, shared)
        outcome, address = self._select(record, data, is_linked=True), links.address_of(record.at_id)
        if outcome == versions.SUPERSEDED:
            return
        if outcome in (versions.MAPPED, versions.CONFLICTING) and (
            source := getattr(record, "dcterms_source", None)
        ):
            resolved = self._spec.resolved
            if resolved and any(map(resolved.is_withdrawn, links.doi_numbers(source))):
                record.dcterms_source = None
            else:
                self._mention({source})
        if outcome == versions.MAPPED and (facts := self._media_mappings.facts):
            shared += self._checker.media(record, *facts([record], [[]]))
            if not is_usual:
                self._media_omissions.learn(data)
        for product, map_records in self._media_mappings.products:
            if outcome == versions.CONFLICTING:
                digest = _digest(_text(*map_records([record], [[]])).encode())
                self._writer.add_media(product.name, address, [(parts.FOUND, "", digest)])
                continue
            if outcome != versions.MAPPED:
                self._writer.add_media(product.name, address, [(parts.LEFT_OUT, "", outcome)])
                continue
            problems = list(shared)
            [rows] = map_records([record], [problems])
            rows.append((parts.FOUND, "", _inspected(self._media_omissions, product, record, rows, problems)))
            self._writer.add_media(product.name, address, rows + _problem_rows(record.at_id, problems))


def _decoded(omissions: OmissionTracker, data: Any, problems: list[Problem]) -> tuple[Any, bool]:
    """Return the record, and whether it is like those that the tracker has learnt from."""
    usual, root = omissions.usual(data), omissions.mappings.shape.key
    record = usual or omissions.mappings.decoder.decode(data, problems)
    if record.at_type != _TYPES[root] and record.at_type in _TYPES.values():
        raise UnreadableError(f"is an {record.at_type} where an {_TYPES[root]} is expected")
    return record, usual is not None


def _inspected(
    omissions: OmissionTracker, product: Product, record: Any, rows: list[Row], problems: list[Problem]
) -> str:
    """Check a record's rows as they will be written, and return their digest."""
    text = _text(rows)
    data = text.encode()
    if product.is_darwin_core:
        problems += control_problems(product, rows, data)
        omissions.values[product.name].look(record, text)
    return _digest(data)


def _text(rows: list[Row]) -> str:
    return "".join(sorted(set(map(_line_of, rows))))


def _digest(data: bytes) -> str:
    return hashlib.md5(data, usedforsecurity=False).hexdigest()


def _problem_rows(identifier: str, problems: list[Problem]) -> list[Row]:
    return [(parts.PROBLEMS, "", _json((identifier, *problem)).decode()) for problem in problems]
