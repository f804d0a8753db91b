"""Compiles a mapping into one Python function from records to their rows.

The source text comes from the mapping tables that are shipped, never from a user's input.
"""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from graphlib import TopologicalSorter
from typing import Any

from tasks.exports import findings
from tasks.exports.findings import Problem
from tasks.exports.mapping import choices, taxa, values
from tasks.exports.mapping.decoding import Shape, attribute
from tasks.exports.mapping.expressions import FunctionBody, Node, Roots
from tasks.exports.mapping.table_mappings import Column, FieldPath, Step, TableMapping

Row = tuple[str, str, Any]
"""The table, the row's key where different rows can share one, and its line."""
MapRecords = Callable[[Sequence[Any], Sequence[list[Problem]]], list[list[Row]]]
"""Gives the rows of each record, and adds to each record's problems."""

_REFERENCES = ("key-of", "id-of", "key-or-stand-in")
_OWN_KEYS = ("key", "copy-or-key", "identifier-or-key")
_JOINS = {"join": " | ", "join-comma": ", ", "interval": "/"}
_TYPE_RULES = ("type-status", "typified-name")
_READ_FOR_TYPES = (
    "dwc:typeStatus",
    "dwc:verbatimIdentification",
    "ods:hasTaxonIdentifications[].dwc:scientificName",
)
_WHOLLY_COPIED = ("copy", "copy-or-key", "taxon-formula", "is-accepted", *_JOINS)


@dataclass
class _Place:
    """Where a row is: the objects from the record down to its element, and its position from 1.

    `is_other` for an event that is not the collecting event.
    """

    chain: list[Node]
    position: str = "1"
    is_other: bool = False

    def roots(self, root: str) -> Roots:
        near = zip(("row", "parent", "grandparent"), reversed(self.chain), strict=False)
        return {root: self.chain[0], **dict(near)}


@dataclass
class Compiler:
    """Writes the Python function for one mapping.

    Adds what it reads to `shape`. Call `finish` once every mapping for that shape has been compiled.

    `whole` are the keys whose every value is written. Of the others that it reads, some may not be.
    """

    tables: dict[str, TableMapping]
    root: str
    shape: Shape
    line: Callable[[Sequence[str]], Any]
    whole: set[Shape] = field(default_factory=set)
    _code: FunctionBody = field(default_factory=FunctionBody)
    _constants: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        needs = {
            name: {column.argument for column in table.columns if column.rule in _REFERENCES}
            for name, table in self.tables.items()
        }
        self._referred_to = set().union(*needs.values())
        self._code.emit(*(f"{_made(name)} = {{}}" for name in sorted(self._referred_to)))
        record = Node("record", self._code.top, self.shape)
        for name in TopologicalSorter(needs).static_order():
            for path in self.tables[name].paths:
                if path.root == self.root:
                    with self._elements(_Place([record]), path.steps) as place:
                        self._row(self.tables[name], place)
                    self._terms(self.tables[name], record, path)
                    self._code.emit("yield")

    def finish(self) -> MapRecords:
        """Return the function, ready to be called."""
        body = "".join(f"    {line}\n" for line in [*self._code.top.lines, "yield"])
        names = vars(values) | vars(choices) | vars(taxa) | self._constants
        names |= {name: shape.struct() for name, shape in self._code.blanks.items()}
        names |= {"line": self.line, "EMPTY": ("",), "NO_KEYS": ("", ""), "NO_GROUPS": {}}
        exec(compile(f"def steps(record, problems, rows):\n{body}", "<mapping>", "exec"), names)
        steps = names["steps"]

        def map_records(records: Sequence[Any], problems: Sequence[list[Problem]]) -> list[list[Row]]:
            # All the records go through one table before the next, whose code then stays in the cache.
            rows: list[list[Row]] = [[] for _ in records]
            deque(zip(*map(steps, records, problems, rows), strict=True), maxlen=0)
            return rows

        return map_records

    def _constant(self, value: object) -> str:
        self._constants[name := self._code.name()] = value
        return name

    @contextmanager
    def _elements(self, start: _Place, steps: Sequence[Step]) -> Iterator[_Place]:
        code, chain, position = self._code, list(start.chain), start.position
        with ExitStack() as loops:
            if not steps:  # a loop all the same, so that a row is skipped with `continue`
                loops.enter_context(code.nested("for _ in EMPTY:"))
            for step in steps:
                shape = chain[-1].shape.child(step.key, step.pick is not None)
                found, name = f"{chain[-1].code}.{attribute(step.key)}", code.name()
                is_partial = chain[-1].is_partial
                if step.pick in ("", "?"):
                    position = f"{name}_at"
                    loop = code.loop(name, f"({found} or ({code.blank(shape)},))" if step.pick else found)
                elif step.pick is None:
                    loop = code.loop(name, f"({found} and ({found},))")
                else:
                    chosen = code.find(FieldPath("row", (Step(step.key, "collecting"),)), {"row": chain[-1]})
                    assert chosen
                    elements, is_partial = f"({chosen.code},)", True
                    if step.pick == "other":
                        are_more = f"{found} and (len({found}) > 1 or {found}[0] is not {chosen.code})"
                        position, elements = f"({name}_at + 1)", f"({are_more} and others({found}))"
                    loop = code.loop(name, elements)
                chain.append(Node(name, loops.enter_context(loop), shape, is_partial=is_partial))
            yield _Place(chain, position, any(step.pick == "other" for step in steps))

    def _row(self, table: TableMapping, place: _Place) -> None:
        code = self._code
        for skip in table.skips:
            code.emit(f"if {self._is_skipped(skip, place)}: continue")
        columns = table.own_columns
        code.emit(f"cells = [{', '.join(self._cell(table, column, place) for column in columns)}]")
        self._conditions(table, columns, place)
        self._append(table, columns, place)
        self._note_whole([] if table.skips else columns, place)

    def _append(self, table: TableMapping, columns: list[Column], place: _Place) -> None:
        """Give `cells` their keys, and add them to the rows."""
        code = self._code
        if own_keys := [at for at, column in enumerate(columns) if column.rule in _OWN_KEYS]:
            covered = "".join(f", {part}" for part in self._covered(table, place))
            with code.nested(f"if not ({' and '.join(f'cells[{at}]' for at in own_keys)}):"):
                code.emit(f"key = key_of({table.name!r}, cells{covered})")
                code.emit(*(f"cells[{at}] = cells[{at}] or key" for at in own_keys))
        if table.name in self._referred_to:
            # The weak id follows the primary key in every table of the package.
            code.emit(f"{_made(table.name)}[id({place.chain[-1].code})] = cells")
        key = "cells[0]" if table.keeps_one_a_key or table.suffixes_shared_ids else "''"
        code.emit(f"rows.append(({table.name!r}, {key}, line(cells)))")

    def _note_whole(self, columns: Sequence[Column], place: _Place) -> None:
        for column in columns:
            paths = column.alternatives[0] if column.rule in _WHOLLY_COPIED else []
            nodes = (self._code.find(path, place.roots(self.root)) for path in paths)
            self.whole |= {node.shape for node in nodes if node and not node.is_partial}

    def _terms(self, table: TableMapping, record: Node, path: FieldPath) -> None:
        """Make an assertion of each value that has no column."""
        if not table.terms:
            return
        code = self._code
        with self._elements(_Place([record]), path.steps[:-1]) as owner:
            place = _above_its_rows(owner)
            for term in table.terms:
                value = code.first(term.alternatives, place.roots(self.root))
                known = {
                    "assertionType": repr(term.term.rpartition("/")[2]),
                    "assertionTypeIRI": repr(term.term),
                    "assertionValue": "value",
                    **{c.name: self._cell(table, c, place) for c in table.columns if c.target},
                }
                with code.nested(f"if (value := {value}) and not value.isspace():"):
                    code.emit(f"cells = [{', '.join(known.get(c.name, repr('')) for c in table.columns)}]")
                    self._append(table, table.columns, place)
            self._note_whole(table.terms, place)

    def _is_skipped(self, skip: Column, place: _Place) -> str:
        roots, listed = place.roots(self.root), skip.argument.split("|")
        value = self._code.first(skip.alternatives, roots)
        if skip.rule == "written-as":
            core = next(iter(self.tables.values()))
            written = [self._code.first(c.alternatives, roots) for c in core.columns if c.name in listed]
            return f"{value} in {self._code.shared('{' + ', '.join(written) + '}', self._code.top)}"
        words = self._constant({word.lower() for word in listed})
        # The usual spelling is found at once.
        return f"({value} in {self._constant(set(listed))} or {value}.strip().lower() in {words})"

    def _conditions(self, table: TableMapping, columns: list[Column], place: _Place) -> None:
        def cells(*rules: str) -> list[str]:
            return [f"cells[{at}]" for at, column in enumerate(columns) if column.rule in rules]

        own = [f"cells[{at}]" for at, column in enumerate(columns) if column.source.startswith("row.")]
        condition = {
            "collecting-or-copied": " or ".join(own) if place.is_other else "",
            "if-any": "any(cells)",
            "if-keys": " and ".join(cells(*_REFERENCES)),
        }.get(table.rows.rule)
        if condition:
            self._code.emit(f"if not ({condition}): continue")
        for at, column in enumerate(columns):
            is_own_id = column.source == f"{self.root}.@id"  # no record is decoded without one
            if column.rule == "copy" and column.constraints.get("required") and not is_own_id:
                problem = (findings.ROW_LEFT_OUT.code, f"{table.name}.{column.name}", "is empty")
                self._code.emit(f"if not cells[{at}].strip(): problems.append({problem!r}); continue")

    def _cell(self, table: TableMapping, column: Column, place: _Place) -> str:
        code, roots, rule = self._code, place.roots(self.root), column.rule
        if rule in ("key", "const"):
            return repr(column.argument)
        if column.argument == "collecting" and place.is_other:
            return "''"
        if rule in _REFERENCES:
            return self._reference(column, place)
        if rule in _TYPE_RULES:
            return self._typification(table, column, roots)
        if rule == "event-category":
            return f"event_category({roots['row'].code}, {self._node(column, roots).code})"
        if rule in _JOINS:
            return (
                f"({_JOINS[rule]!r}.join(many) if (many := {code.all(column.alternatives, roots)}) else '')"
            )
        if rule in ("single", "join-ids"):
            return f"' | '.join({code.of_agents(column.alternatives, roots, rule == 'single')})"
        if rule == "position":
            return f"str({place.position})"
        if rule == "is-accepted":
            return self._acceptance(table, column, roots)
        if rule == "role-order" or column.type != "string":
            return self._typed(table, column, roots)
        return self._text(column, roots)

    def _text(self, column: Column, roots: Roots) -> str:
        code, rule = self._code, column.rule
        if rule == "copy-or-key" and column.is_primary:
            # An id such as "unknown" would make one row of all who have it.
            each = (code.first([paths], roots) for paths in column.alternatives)
            ids = (f"((x := {one}) not in PLACEHOLDERS and x.strip() and x)" for one in each)
            return f"({' or '.join(ids)} or '')"
        first = code.first(column.alternatives, roots)
        if rule == "taxon-formula":
            code.read(roots["row"].shape, "ods:hasTaxonIdentifications[]")
            return f"taxon_formula({first}, {roots['row'].code}.ods_hasTaxonIdentifications)"
        assert rule in ("copy", "identifier", *_OWN_KEYS), rule
        return f"identifier({first})" if rule.startswith("identifier") else first

    def _acceptance(self, table: TableMapping, column: Column, roots: Roots) -> str:
        chosen = self._code.find(FieldPath.parse(f"{self.root}.ods:hasIdentifications[accepted]"), roots)
        assert chosen
        is_replaced = f"{roots['row'].code} is not {chosen.code} and is_superseded({roots['row'].code})"
        return f"('false' if {is_replaced} else {self._typed(table, column, roots)})"

    def _node(self, column: Column, roots: Roots) -> Node:
        node = self._code.find(column.alternatives[0][0], roots)
        assert node
        return node

    def _typification(self, table: TableMapping, column: Column, roots: Roots) -> str:
        code, identifications = self._code, self._node(column, roots)
        for path in _READ_FOR_TYPES:
            code.read(identifications.shape, path)
        types = code.shared(f"typifications({identifications.code})", identifications.block)
        if column.rule == "typified-name":
            return f"(typified_name({types}) if {types} else '')"
        [name] = [other for other in table.columns if other.name == column.argument]
        return f"(type_status({types}, {code.first(name.alternatives, roots)}) if {types} else '')"

    def _typed(self, table: TableMapping, column: Column, roots: Roots) -> str:
        value = self._node(column, roots)
        if column.rule == "role-order":
            role = self._code.first([[FieldPath.parse("row.schema:roleName")]], roots)
            ranks = self._code.shared("dict()", roots["grandparent"].block)
            return f"role_order({value.code}, {ranks}, {role}, {roots['parent'].code})"
        arguments = f"{value.code}, {self._constant(column)}, '{table.name}.{column.name}', problems"
        return f"('' if {value.code} is None else conforming({arguments}))"

    def _reference(self, column: Column, place: _Place) -> str:
        roots = place.roots(self.root)
        element = self._node(column, roots)
        at = 1 if column.rule == "id-of" else 0
        found = f"{_made(column.argument)}.get(id({element.code}), NO_KEYS)[{at}]"
        if column.rule != "key-or-stand-in":
            return found
        target = self.tables[column.argument]
        copied = ", ".join(
            f"{at}: {self._cell(target, other, place)}"
            for at, other in enumerate(target.columns)
            if other.rule == "copy" and other.source.startswith(self.root)
        )

        def add_stand_in(rows: list[Row], owner: str, copied: dict[int, str]) -> str:
            cells = values.stand_in(target, owner, copied)
            rows.append((target.name, "", self.line(cells)))
            return cells[0]

        return f"({found} or {self._constant(add_stand_in)}(rows, record.at_id, {{{copied}}}))"

    def _covered(self, table: TableMapping, place: _Place) -> Iterator[str]:
        """Yield what a generated key covers besides its row's values."""
        primary = table.columns[0]
        for part in primary.source.split(" + ") if primary.rule == "key" and primary.source else []:
            if part == "position":
                yield place.position
            elif part.startswith("rows-of:"):
                yield self._rows_below(table, self.tables[part.removeprefix("rows-of:")], place)
            else:
                yield self._code.first([[FieldPath.parse(part)]], place.roots(self.root))

    def _rows_below(self, owner: TableMapping, table: TableMapping, place: _Place) -> str:
        """Return an expression for an element's rows in another table, without their key to it."""
        found = self._code.name()
        self._code.emit(f"{found} = []")
        with self._elements(place, table.paths[0].steps[len(owner.paths[0].steps) :]) as below:
            columns = [column for column in table.columns if column.argument != owner.name]
            self._code.emit(f"below = ({', '.join(self._cell(table, c, below) for c in columns)},)")
            self._code.emit(f"if any(below): {found}.append(below)")
        roots = _above_its_rows(place).roots(self.root)
        for term in table.terms:
            value = self._code.first(term.alternatives, roots)
            self._code.emit(f"if value := {value}: {found}.append(({term.term!r}, value))")
        return f"(sorted(set({found})) if len({found}) > 1 else {found})"


def _above_its_rows(owner: _Place) -> _Place:
    """Return the place of a row that has no element of its own, and whose `parent` is the owner."""
    return _Place([*owner.chain, owner.chain[-1]])


def _made(table: str) -> str:
    return f"made_{attribute(table)}"
