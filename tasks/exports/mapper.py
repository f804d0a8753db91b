"""What a worker does with each record: test it, decode it, check it and map it for every product."""

import hashlib
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import partial
from operator import itemgetter
from typing import Any

import msgspec

from tasks.common.storage import Location
from tasks.exports import findings, links, parts, versions, withdrawn
from tasks.exports.checks import control_problems, disclosures
from tasks.exports.compiler import Row
from tasks.exports.coverage import Coverage
from tasks.exports.events import event_rows
from tasks.exports.examining import Examined, Examiner
from tasks.exports.findings import Problem
from tasks.exports.mapping import MEDIA, SPECIMEN
from tasks.exports.products import ARCHIVE, Product
from tasks.exports.programs import Program, Watch, compiled, heading, watch_of, with_relationships
from tasks.exports.records import Decoder, UnreadableError
from tasks.exports.where import Condition, Filter

_TYPES = {SPECIMEN: "ods:DigitalSpecimen", MEDIA: "ods:DigitalMedia"}
_BYTES_A_BATCH = 1 << 20
_line_of = itemgetter(2)
_json = msgspec.json.Encoder().encode


@dataclass(frozen=True)
class Recipe:
    """`target` is the kind of record that is exported. Without `with_media`, links are only counted.

    Embargoes are judged as of `now`. `highest` is what an earlier reading has settled.
    """

    products: tuple[Product, ...]
    target: str = SPECIMEN
    where: tuple[Condition, ...] = ()
    with_media: bool = True
    now: datetime = field(default_factory=lambda: datetime.now(UTC))
    highest: versions.Highest | None = None


@dataclass
class Harvest:
    """What one piece of work left in the scratch location, and what it counted."""

    parts: list[Location] = field(default_factory=list)
    read: int = 0
    matched: int = 0
    links: int = 0
    dropped_links: int = 0
    fields_seen: set[str] = field(default_factory=set)
    coverage: Coverage = field(default_factory=Coverage)
    terms_left_out: set[tuple[str, str]] = field(default_factory=set)
    """Each product's name with each term of which it lacks some value."""

    def add(self, other: "Harvest") -> None:
        self.parts += other.parts
        self.read, self.matched = self.read + other.read, self.matched + other.matched
        self.links += other.links
        self.dropped_links += other.dropped_links
        self.fields_seen |= other.fields_seen
        self.coverage.add(other.coverage)
        self.terms_left_out |= other.terms_left_out


def _media_program(recipe: Recipe) -> Program:
    return compiled(tuple(product for product in recipe.products if product.is_darwin_core), MEDIA)


class Mapper:
    """Its methods raise UnreadableError for text that is no record of the right kind."""

    def __init__(self, recipe: Recipe, scratch: Location, fetches_media: bool = False) -> None:
        """A caller that `fetches_media` asks for `wanted_media` and `mentioned` from time to time."""
        self._fetches_media = fetches_media and recipe.with_media
        self._recipe, self._program = recipe, compiled(recipe.products, recipe.target)
        self._media_program = _media_program(recipe)
        self._filter, self._writer = Filter(recipe.where), parts.PartWriter(scratch)
        self._harvest = Harvest(self._writer.written, fields_seen=self._filter.fields_seen)
        self._statuses = withdrawn.allowed_statuses(recipe.where)
        self._headings = {False: Decoder(heading(recipe.target)), True: Decoder(heading(MEDIA))}
        self._specimens = Decoder(with_relationships(heading(SPECIMEN))) if recipe.target == MEDIA else None
        self._waiting: list[tuple[Any, list[Problem]]] = []
        self._wanted: set[str] = set()
        self._mentioned: set[str] = set()
        self._waiting_bytes = 0
        self._examiner = Examiner(recipe.now)
        reading = recipe.now, bool(recipe.highest)
        self._watch, self._media_watch = (
            watch_of(one, reading) for one in (self._program, self._media_program)
        )

    def finish(self) -> Harvest:
        self._map_waiting()
        self._writer.flush()
        self._harvest.coverage = self._examiner.coverage()
        self._harvest.terms_left_out = self._watch.terms() | self._media_watch.terms()
        return self._harvest

    def add_record(self, data: Any) -> None:
        """Its rows are made by the time of `wanted_media` or `finish`."""
        shared: list[Problem] = []
        self._harvest.read += 1
        if not self._filter.accepts(data):
            self.add_heading(data)
            return
        record, is_usual = _decoded(self._watch, data, shared)
        if self._specimens:
            self._add_depictions({record.at_id}, specimens := links.specimens_of(record))
            self._mentioned.update(specimens if self._fetches_media else ())
        if (fate := self._fate(record, data)) not in (versions.MAPPED, versions.RIVAL):
            return
        self._harvest.matched += 1
        highest = self._recipe.highest
        dropped = links.drop_withdrawn(record, highest.is_withdrawn) if highest and self._program.facts else 0
        if fate == versions.RIVAL:
            self._add_rival(record)
            return
        self._harvest.dropped_links += dropped
        if not is_usual:
            self._watch.learn(data)
        self._waiting.append((record, shared))
        self._waiting_bytes += len(data)
        if self._waiting_bytes > _BYTES_A_BATCH:
            self._map_waiting()

    def add_heading(self, data: Any, is_media: bool = False) -> None:
        """Takes a record that is not exported. It may supersede one that is, or be named by one."""
        with suppress(UnreadableError):
            self._fate(self._headings[is_media].decode(data, []), None, is_media)

    def add_linked(self, data: Any) -> None:
        """Take a record of the other kind than is exported: a specimen's media, or the media's specimen."""
        if self._specimens is None:
            self.add_media(data)
            return
        specimen = self._specimens.decode(data, [])
        self._fate(specimen, None, is_linked_media=True)
        self._add_depictions(links.links_of(specimen).media, {specimen.at_id})

    def _add_depictions(self, media: set[str], specimens: set[str]) -> None:
        """Tell the flow which specimens the media show, since these may be withdrawn."""
        ours = [versions.doi_number(links.address_of(one), False) for one in media]
        theirs = [versions.doi_number(links.address_of(one), True) for one in specimens]
        rows = [(parts.DEPICTIONS, "", f"{image} {specimen}") for image in ours for specimen in theirs]
        self._writer.add(parts.VERSIONS, rows)

    def _add_rival(self, record: Any) -> None:
        """Only its digest is kept, which tells whether it differs from the record that counts."""
        for product, map_records in self._program.products:
            [rows] = map_records([record], [[]])
            line = _json((record.at_id, "", "", _digest(_text(rows).encode()))).decode()
            self._writer.add(product.name, [(parts.RECORDS, parts.RIVAL, line)])

    def mentioned(self) -> set[str]:
        """Returns the other DOIs that rows name, of those made since it was last asked."""
        mentioned, self._mentioned = self._mentioned, set()
        return mentioned

    def wanted_media(self) -> set[str]:
        """Returns the ids of the media that the records link to, of those added since it was last asked."""
        self._map_waiting()
        wanted, self._wanted = self._wanted, set()
        return wanted

    def _map_waiting(self) -> None:
        """Each step runs over a batch, which is quicker since its code stays in the processor's cache."""
        waiting, self._waiting, self._waiting_bytes = self._waiting, [], 0
        records = [record for record, _ in waiting]
        examined = self._examine(records)
        for product, map_records in self._program.products:
            problems = [
                shared + found.problems if product.is_darwin_core else [*shared]
                for (_, shared), found in zip(waiting, examined, strict=True)
            ]
            made = map_records(records, problems)
            digests = list(map(partial(_inspected, self._watch, product), records, made, problems))
            for one in zip(records, examined, made, digests, problems, strict=True):
                self._write(product, *one)

    def _examine(self, records: list[Any]) -> list[Examined]:
        if (facts := self._program.facts) is None:
            return [Examined(("", ""), links.Links(set(), []), [])] * len(records)
        examined = list(map(self._examiner.specimen, records, facts(records, [[] for _ in records])))
        self._harvest.links += sum([len(found.links.media) for found in examined])
        others = [link for found in examined for link in found.links.others]
        self._mention(
            {end for link in others for end in (link.ods_relatedResourceURI, link.dwc_relatedResourceID)}
        )
        if self._fetches_media:
            self._wanted.update(*[found.links.media for found in examined])
        return examined

    def _mention(self, texts: set[str]) -> None:
        """Tells the flow of the records that rows name, since these may be withdrawn."""
        dois = [*filter(links.doi_numbers, texts)]
        named = [(parts.MENTIONS, "", str(number)) for doi in dois for number in links.doi_numbers(doi)]
        self._writer.add(parts.VERSIONS, named)
        if self._fetches_media:
            self._mentioned.update(dois)

    def _write(
        self,
        product: Product,
        record: Any,
        found: Examined,
        rows: list[Row],
        digest: str,
        problems: list[Problem],
    ) -> None:
        if product is ARCHIVE and found.other_events:
            problems.append(
                (findings.EVENTS_NOT_EXPORTED.code, "ods:hasEvents", f"has {found.other_events} more")
            )
        if found.grain and product.is_darwin_core:
            problems += disclosures(product, rows, found.grain)
        if found.has_event_ids and product.is_darwin_core:
            rows += event_rows(product, record.at_id, rows)
        names = found.names if product.is_darwin_core else (product.cells(rows[0][2])[1], "")
        rows.append((parts.RECORDS, "", _json((record.at_id, *names, digest)).decode()))
        if problems:
            rows += _problem_rows(record.at_id, problems)
        self._writer.add(product.name, rows)
        if found.links.media and self._recipe.with_media and product.is_darwin_core:
            self._writer.add_links(
                product.name, record.at_id, product.line([record.at_id]), found.links.media
            )

    def _fate(self, record: Any, data: Any, is_linked_media: bool = False) -> str:
        """Decides whether a record is mapped, or why not, and tells the flow. It has `data` if it matches."""
        recipe, available = self._recipe, getattr(record, "dcterms_available", None)
        status = record.ods_status or (record.ods_hasTombstoneMetadata and withdrawn.TOMBSTONE)
        reason = withdrawn.reason_to_leave_out(status, available, self._statuses, recipe.now)
        doi = versions.doi_number(record.at_id, is_linked_media)
        if not reason and recipe.highest and doi in recipe.highest.media_of_withdrawn_specimens:
            reason = withdrawn.OF_WITHDRAWN_SPECIMEN
        rank = versions.rank_of(record.ods_version, bool(reason))
        precedence = 0 if data is None or reason else versions.precedence_of(record.dcterms_modified, data)
        if data is None:
            fate = versions.UNMATCHED
        else:
            fate = (
                (recipe.highest and recipe.highest.fate_of(doi, rank, precedence))
                or reason
                or versions.MAPPED
            )
        end = withdrawn.embargo_end(available or "") if reason == withdrawn.EMBARGOED else 0
        statements = (
            getattr(record, "dwc_informationWithheld", ""),
            getattr(record, "dwc_dataGeneralizations", ""),
        )
        is_hidden = any(statements) and any(text and not text.isspace() for text in statements)
        line = versions.sighting(doi, rank, is_linked_media, fate, precedence, end, is_hidden)
        self._writer.add(parts.VERSIONS, [(parts.VERSIONS, "", line)])
        return fate

    def add_media(self, data: Any) -> None:
        """Its rows are used only if some specimen turns out to link to it."""
        shared: list[Problem] = []
        record, is_usual = _decoded(self._media_watch, data, shared)
        fate, address = self._fate(record, data, is_linked_media=True), links.address_of(record.at_id)
        if fate == versions.SUPERSEDED:
            return
        if fate in (versions.MAPPED, versions.RIVAL) and (source := getattr(record, "dcterms_source", None)):
            highest = self._recipe.highest
            if highest and any(map(highest.is_withdrawn, links.doi_numbers(source))):
                record.dcterms_source = None
            else:
                self._mention({source})
        if fate == versions.MAPPED and (facts := self._media_program.facts):
            shared += self._examiner.media(record, *facts([record], [[]]))
            if not is_usual:
                self._media_watch.learn(data)
        for product, map_records in self._media_program.products:
            if fate == versions.RIVAL:
                digest = _digest(_text(*map_records([record], [[]])).encode())
                self._writer.add_media(product.name, address, [(parts.FOUND, "", digest)])
                continue
            if fate != versions.MAPPED:
                self._writer.add_media(product.name, address, [(parts.LEFT_OUT, "", fate)])
                continue
            problems = list(shared)
            [rows] = map_records([record], [problems])
            rows.append((parts.FOUND, "", _inspected(self._media_watch, product, record, rows, problems)))
            self._writer.add_media(product.name, address, rows + _problem_rows(record.at_id, problems))


def _decoded(watch: Watch, data: Any, problems: list[Problem]) -> tuple[Any, bool]:
    """The record, and whether it is like those that `watch` has learnt from."""
    usual, root = watch.usual(data), watch.program.shape.key
    record = usual or watch.program.decoder.decode(data, problems)
    if record.at_type != _TYPES[root] and record.at_type in _TYPES.values():
        raise UnreadableError(f"is an {record.at_type} where an {_TYPES[root]} is expected")
    return record, usual is not None


def _inspected(watch: Watch, product: Product, record: Any, rows: list[Row], problems: list[Problem]) -> str:
    """Checks a record's rows as they will be written, and returns their digest."""
    text = _text(rows)
    data = text.encode()
    if product.is_darwin_core:
        problems += control_problems(product, rows, data)
        watch.values[product.name].look(record, text)
    return _digest(data)


def _text(rows: list[Row]) -> str:
    return "".join(sorted(set(map(_line_of, rows))))


def _digest(data: bytes) -> str:
    return hashlib.md5(data, usedforsecurity=False).hexdigest()


def _problem_rows(identifier: str, problems: list[Problem]) -> list[Row]:
    return [(parts.PROBLEMS, "", _json((identifier, *problem)).decode()) for problem in problems]
