"""What a worker does with each record: test it, decode it, check it and map it for every product."""

import hashlib
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any

import msgspec

from tasks.common.storage import Location
from tasks.exports import findings, parts, versions, withdrawn
from tasks.exports.checks import Facts, check
from tasks.exports.compiler import Compiler, MapRecord, Row
from tasks.exports.findings import Problem
from tasks.exports.mapping import MEDIA, SPECIMEN, load_mapping
from tasks.exports.products import Product
from tasks.exports.records import Decoder, Shape, UnreadableError
from tasks.exports.where import Condition, Filter

_TYPES = {SPECIMEN: "ods:DigitalSpecimen", MEDIA: "ods:DigitalMedia"}
_json = msgspec.json.Encoder().encode


@dataclass(frozen=True)
class Recipe:
    """`target` is the kind of record that is exported. Without `with_media`, links are only counted.

    Embargoes are judged as of `now`. `highest` is known once a reading has met several versions of a record.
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
    fields_seen: set[str] = field(default_factory=set)

    def add(self, other: "Harvest") -> None:
        self.parts += other.parts
        self.read, self.matched = self.read + other.read, self.matched + other.matched
        self.links += other.links
        self.fields_seen |= other.fields_seen


@dataclass(frozen=True)
class Program:
    shape: Shape
    decoder: Decoder
    products: list[tuple[Product, MapRecord]]
    facts: MapRecord | None


def _heading(root: str) -> Shape:
    """The keys that say which record this is, and whether it may be exported."""
    shape = Shape(root, is_root=True)
    for key in ("@id", "@type", versions.VERSION, withdrawn.STATUS):
        shape.child(key)
    if root == MEDIA:
        shape.child(withdrawn.AVAILABLE)
    return shape


@lru_cache(maxsize=16)
def compiled(products: tuple[Product, ...], root: str) -> Program:
    shape = _heading(root)
    compilers = [(product, Compiler(product.tables, root, shape, product.line)) for product in products]
    is_checked = root == SPECIMEN and any(product.is_darwin_core for product in products)
    facts = Compiler(load_mapping("checks"), root, shape, tuple) if is_checked else None
    functions = [(product, compiler.finish()) for product, compiler in compilers]
    return Program(shape, Decoder(shape), functions, facts.finish() if facts else None)


def media_program(recipe: Recipe) -> Program:
    return compiled(tuple(product for product in recipe.products if product.is_darwin_core), MEDIA)


class Mapper:
    """Its methods raise UnreadableError for text that is no record of the right kind."""

    def __init__(self, recipe: Recipe, scratch: Location) -> None:
        self._recipe, self._program = recipe, compiled(recipe.products, recipe.target)
        self._media_program = media_program(recipe)
        self._filter, self._writer = Filter(recipe.where), parts.PartWriter(scratch)
        self._harvest = Harvest(self._writer.written, fields_seen=self._filter.fields_seen)
        self._statuses = withdrawn.allowed_statuses(recipe.where)
        self._headings = Decoder(_heading(recipe.target))

    def finish(self) -> Harvest:
        self._writer.flush()
        return self._harvest

    def add_record(self, data: Any) -> set[str]:
        """Returns the ids of the media that it needs."""
        shared: list[Problem] = []
        record = _decoded(self._program, data, shared) if self._filter.accepts(data) else None
        self._harvest.read += 1
        if record is None:
            # It may supersede a version that matches.
            with suppress(UnreadableError):
                self._fate(self._headings.decode(data, []), matches=False)
            return set()
        if self._fate(record) != versions.MAPPED:
            return set()
        self._harvest.matched += 1
        facts, links, failed = self._examine(record)
        self._harvest.links += len(links)
        links = links if self._recipe.with_media else set()
        for product, map_record in self._program.products:
            problems = shared + failed if product.is_darwin_core else list(shared)
            rows = map_record(record, problems)
            names = facts if product.is_darwin_core else (product.cells(rows[0][2])[1], "")
            rows.append((parts.RECORDS, "", _json((record.at_id, *names, _digest(rows))).decode()))
            self._writer.add(product.name, rows + _problem_rows(record.at_id, problems))
            if links and product.is_darwin_core:
                self._writer.add_links(product.name, record.at_id, product.line([record.at_id]), links)
        return links

    def _fate(self, record: Any, matches: bool = True, is_linked_media: bool = False) -> str:
        """Decides whether a record is mapped, or why not, and tells the flow."""
        recipe, available = self._recipe, getattr(record, "dcterms_available", None)
        reason = withdrawn.reason_to_leave_out(record.ods_status, available, self._statuses, recipe.now)
        doi = versions.doi_number(record.at_id, is_linked_media)
        rank = versions.rank_of(record.ods_version, bool(reason))
        if not matches:
            fate = versions.UNMATCHED
        elif recipe.highest and recipe.highest.supersedes(doi, rank):
            fate = versions.SUPERSEDED
        else:
            fate = reason or versions.MAPPED
        line = versions.sighting(doi, rank, is_linked_media, fate)
        self._writer.add(parts.VERSIONS, [(parts.VERSIONS, "", line)])
        return fate

    def _examine(self, record: Any) -> tuple[tuple[str, str], set[str], list[Problem]]:
        if self._program.facts is None:
            return ("", ""), set(), []
        found: dict[str, list[Any]] = {"specimen": [], "part": [], "link": []}
        for table, _, cells in self._program.facts(record, []):
            found[table].append(cells)
        facts, links = Facts(*found["specimen"][0]), {media.strip() for (media,) in found["link"]}
        problems = list(check(facts, len(found["part"])))
        if "" in links:
            problems.append((findings.MISSING_MEDIA.code, "ods:relatedResourceURI", "is empty"))
        names = facts.catalogue_number or facts.physical_id, facts.occurrence_id.strip()
        return names, links - {""}, problems

    def add_media(self, data: Any) -> None:
        """Its rows are used only if some specimen turns out to link to it."""
        shared: list[Problem] = []
        record = _decoded(self._media_program, data, shared)
        fate = self._fate(record, is_linked_media=True)
        if fate == versions.SUPERSEDED:
            return
        for product, map_record in self._media_program.products:
            if fate != versions.MAPPED:
                self._writer.add_media(product.name, record.at_id, [(parts.LEFT_OUT, "", fate)])
                continue
            problems = list(shared)
            rows = map_record(record, problems)
            rows.append((parts.FOUND, "", _digest(rows)))
            self._writer.add_media(product.name, record.at_id, rows + _problem_rows(record.at_id, problems))


def _decoded(program: Program, data: Any, problems: list[Problem]) -> Any:
    record = program.decoder.decode(data, problems)
    if record.at_type != _TYPES[program.shape.key] and record.at_type in _TYPES.values():
        raise UnreadableError(f"is an {record.at_type} where an {_TYPES[program.shape.key]} is expected")
    return record


def _digest(rows: list[Row]) -> str:
    lines = "".join(sorted({table + line for table, _, line in rows}))
    return hashlib.md5(lines.encode(), usedforsecurity=False).hexdigest()


def _problem_rows(identifier: str, problems: list[Problem]) -> list[Row]:
    return [(parts.PROBLEMS, "", _json((identifier, *problem)).decode()) for problem in problems]
