"""Compiles a mapping into one Python function from a record to its rows.

The source text comes from the mapping tables that are shipped, never from a user's input.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from graphlib import TopologicalSorter
from typing import Any

from tasks.exports import findings, values
from tasks.exports.expressions import Function, Node, Roots
from tasks.exports.findings import Problem
from tasks.exports.mapping import SPECIMEN, Column, Path, Step, Table
from tasks.exports.records import Shape, attribute

Row = tuple[str, str, Any]
"""The table, the row's key where different rows can share one, and its line."""
MapRecord = Callable[[Any, list[Problem]], list[Row]]

_REFERENCES = ("key-of", "id-of", "key-or-stand-in")
_OWN_KEYS = ("key", "copy-or-key", "first-copy-or-key")
_JOINS = {"join": " | ", "join-comma": ", ", "interval": "/"}
_HELPERS = ("accepted", "by_role", "by_title", "conforming", "key_of", "plain", "role_order", "single")


@dataclass
class _Place:
    """Where a row is: the objects from the record down to its element, and its position from 1."""

    chain: list[Node]
    position: str = "1"

    def roots(self, root: str) -> Roots:
        near = zip(("row", "parent", "grandparent"), reversed(self.chain), strict=False)
        return {root: self.chain[0], **dict(near)}


@dataclass
class Compiler:
    """Adds what it reads to `shape`. Call `finish` once every mapping for that shape has been compiled."""

    tables: dict[str, Table]
    root: str
    shape: Shape
    line: Callable[[Sequence[str]], Any]
    _code: Function = field(default_factory=Function)
    _constants: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        needs = {
            name: {column.argument for column in table.columns if column.rule in _REFERENCES}
            for name, table in self.tables.items()
        }
        self._referred_to = set().union(*needs.values())
        self._code.say("rows = []", *(f"{_made(name)} = {{}}" for name in sorted(self._referred_to)))
        record = Node("record", self._code.top, self.shape)
        for name in TopologicalSorter(needs).static_order():
            for path in self.tables[name].paths:
                if path.root == self.root:
                    with self._elements(_Place([record]), path.steps) as place:
                        self._row(self.tables[name], place)

    def finish(self) -> MapRecord:
        body = "".join(f"    {line}\n" for line in [*self._code.top.lines, "return rows"])
        names = {name: getattr(values, name) for name in _HELPERS} | self._constants
        names |= {name: shape.struct() for name, shape in self._code.blanks.items()}
        names |= {"line": self.line, "EMPTY": ("",), "NO_KEYS": ("", ""), "NO_GROUPS": {}}
        exec(compile(f"def map_record(record, problems):\n{body}", "<mapping>", "exec"), names)
        function: MapRecord = names["map_record"]
        return function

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
                if step.pick in ("", "?"):
                    position, otherwise = f"{name}_at", f"({code.blank(shape)},)" if step.pick else "()"
                    opening = f"for {position}, {name} in enumerate({found} or {otherwise}, 1):"
                else:
                    one = f"({found},)" if step.pick is None else f"{found}[:1]"
                    opening = f"for {name} in {one} if {found} else ():"
                chain.append(Node(name, loops.enter_context(code.nested(opening)), shape))
            yield _Place(chain, position)

    def _row(self, table: Table, place: _Place) -> None:
        code = self._code
        for skip in table.skips:
            code.say(f"if {self._is_skipped(skip, place)}: continue")
        # A link's own cell is added when it has been joined with its media.
        columns = [c for c in table.columns if not (table.is_per_link and c.source.startswith(SPECIMEN))]
        code.say(f"cells = [{', '.join(self._cell(table, column, place) for column in columns)}]")
        self._conditions(table, columns)
        if own_keys := [at for at, column in enumerate(columns) if column.rule in _OWN_KEYS]:
            covered = "".join(f", {part}" for part in self._covered(table, place))
            with code.nested(f"if not ({' and '.join(f'cells[{at}]' for at in own_keys)}):"):
                code.say(f"key = key_of({table.name!r}, cells{covered})")
                code.say(*(f"cells[{at}] = cells[{at}] or key" for at in own_keys))
        if table.name in self._referred_to:
            # The weak id follows the primary key in every table of the package.
            code.say(f"{_made(table.name)}[id({place.chain[-1].code})] = cells")
        key = "cells[0]" if table.keeps_one_a_key or table.suffixes_shared_ids else "''"
        code.say(f"rows.append(({table.name!r}, {key}, line(cells)))")

    def _is_skipped(self, skip: Column, place: _Place) -> str:
        roots, listed = place.roots(self.root), skip.argument.split("|")
        value = self._code.first(skip.alternatives, roots)
        if skip.rule == "written-as":
            core = next(iter(self.tables.values()))
            written = [self._code.first(c.alternatives, roots) for c in core.columns if c.name in listed]
            return f"{value} in {self._code.shared('{' + ', '.join(written) + '}', self._code.top)}"
        words = self._constant({word.lower() for word in listed})
        return f"{value}.lower() {'in' if skip.rule == 'one-of' else 'not in'} {words}"

    def _conditions(self, table: Table, columns: list[Column]) -> None:
        def cells(*rules: str) -> list[str]:
            return [f"cells[{at}]" for at, column in enumerate(columns) if column.rule in rules]

        condition = {
            "if-copied": " or ".join(cells("copy")),
            "if-any": "any(cells)",
            "if-keys": " and ".join(cells(*_REFERENCES)),
        }.get(table.rows.rule)
        if condition:
            self._code.say(f"if not ({condition}): continue")
        for at, column in enumerate(columns):
            if column.rule == "copy" and column.constraints.get("required"):
                problem = (findings.ROW_LEFT_OUT.code, f"{table.name}.{column.name}", "is empty")
                self._code.say(f"if not cells[{at}]: problems.append({problem!r}); continue")

    def _cell(self, table: Table, column: Column, place: _Place) -> str:
        code, roots, rule = self._code, place.roots(self.root), column.rule
        if rule in ("key", "const"):
            return repr(column.argument)
        if rule in _REFERENCES:
            return self._reference(column, roots)
        if rule in _JOINS:
            return f"{_JOINS[rule]!r}.join({code.all(column.alternatives, roots)})"
        if rule == "single":
            return f"single({code.all(column.alternatives, roots)})"
        if rule == "position":
            return f"str({place.position})"
        if rule == "role-order" or column.type != "string":
            return self._typed(table, column, roots)
        first = code.first(column.alternatives, roots)
        assert rule in ("copy", *_OWN_KEYS), rule
        return f"({first} if {place.position} == 1 else '')" if rule == "first-copy-or-key" else first

    def _typed(self, table: Table, column: Column, roots: Roots) -> str:
        value = self._code.find(column.alternatives[0][0], roots)
        assert value
        if column.rule == "role-order":
            role = self._code.first([[Path.parse("row.schema:roleName")]], roots)
            ranks = self._code.shared("dict()", roots["grandparent"].block)
            return f"role_order({value.code}, {ranks}, {role}, {roots['parent'].code})"
        arguments = f"{value.code}, {self._constant(column)}, '{table.name}.{column.name}', problems"
        return f"('' if {value.code} is None else conforming({arguments}))"

    def _reference(self, column: Column, roots: Roots) -> str:
        element = self._code.find(column.alternatives[0][0], roots)
        assert element
        at = 1 if column.rule == "id-of" else 0
        found = f"{_made(column.argument)}.get(id({element.code}), NO_KEYS)[{at}]"
        if column.rule != "key-or-stand-in":
            return found
        target = self.tables[column.argument]

        def add_stand_in(rows: list[Row], owner: str) -> str:
            cells = values.stand_in(target, owner)
            rows.append((target.name, "", self.line(cells)))
            return cells[0]

        return f"({found} or {self._constant(add_stand_in)}(rows, record.at_id))"

    def _covered(self, table: Table, place: _Place) -> Iterator[str]:
        """What a generated key covers besides its row's values."""
        primary = table.columns[0]
        for part in primary.source.split(" + ") if primary.rule == "key" and primary.source else []:
            if part == "position":
                yield place.position
            elif part.startswith("rows-of:"):
                yield self._rows_below(table, self.tables[part.removeprefix("rows-of:")], place)
            else:
                yield self._code.first([[Path.parse(part)]], place.roots(self.root))

    def _rows_below(self, owner: Table, table: Table, place: _Place) -> str:
        """The rows that an element gives in another table, without their key to it, and in any order."""
        found = self._code.name()
        self._code.say(f"{found} = set()")
        with self._elements(place, table.paths[0].steps[len(owner.paths[0].steps) :]) as below:
            columns = [column for column in table.columns if column.argument != owner.name]
            self._code.say(f"below = ({', '.join(self._cell(table, c, below) for c in columns)},)")
            self._code.say(f"if any(below): {found}.add(below)")
        return f"sorted({found})"


def _made(table: str) -> str:
    return f"made_{attribute(table)}"
