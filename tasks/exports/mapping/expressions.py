"""Turns a mapping's paths into Python expressions, each step of which is evaluated once."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import NamedTuple

from tasks.exports.mapping.decoding import Shape, attribute
from tasks.exports.mapping.table_mappings import FieldPath, Step
from tasks.exports.mapping.taxa import RANKS

_READ_BY_PICKS = {
    "role": ("ods:hasRoles[].schema:roleName", "ods:hasRoles[].schema:position"),
    "title": ("dcterms:title", "ods:identifierStatus"),
    "accepted": ("ods:isVerifiedIdentification", "dwc:dateIdentified", "ods:identificationType"),
    "collecting": ("dwc:eventType",),
    "common": tuple(f"dwc:{term}" for term in (*RANKS, "scientificName", "taxonRank", "nomenclaturalCode")),
}
_READ_OF_THE_OWNER = {"common": ("dwc:verbatimIdentification", "dwc:identificationQualifier")}


@dataclass
class Block:
    """The lines at one level of indentation, and the `names` of the expressions evaluated there."""

    lines: list[str] = field(default_factory=list)
    names: dict[str, str] = field(default_factory=dict)


class Node(NamedTuple):
    """An expression for one value or object, or for `many`. `block` is where it can first be evaluated.

    It `is_partial` if the way to it passes over some elements of a list.
    """

    code: str
    block: Block
    shape: Shape
    many: bool = False
    is_partial: bool = False


Roots = Mapping[str, Node]
"""The objects that paths may start at, such as `specimen` and `row`."""


class FunctionBody:
    """The body of a function that is being written. Absent objects become blanks, so no step can fail."""

    def __init__(self) -> None:
        self.top = self.block = Block()
        self.blanks: dict[str, Shape] = {}
        self._numbers = itertools.count()

    def name(self) -> str:
        """Return an unused name for a variable."""
        return f"v{next(self._numbers)}"

    def emit(self, *lines: str) -> None:
        """Add lines to the current block."""
        self.block.lines += lines

    @contextmanager
    def nested(self, opening: str) -> Iterator[Block]:
        """Open an indented block below the line `opening`."""
        outer, self.block = self.block, Block()
        yield self.block
        # Added last, so that what the block needs from outside is evaluated before it.
        outer.lines += [opening, *(f"    {line}" for line in self.block.lines)]
        self.block = outer

    @contextmanager
    def loop(self, name: str, elements: str) -> Iterator[Block]:
        """Open a loop over what may be None. It counts from 1 in `<name>_at` if its body reads that."""
        with (
            self.nested(f"if {name}_all := {elements}:") as outer,
            self.nested(f"for {name} in {name}_all:") as block,
        ):
            yield block
            if any(f"{name}_at" in line for line in block.lines):
                outer.lines.append(f"{name}_at = 0")
                block.lines.insert(0, f"{name}_at += 1")

    def shared(self, code: str, block: Block) -> str:
        """Return the name of a variable that has an expression's value, evaluated once in `block`."""
        if code not in block.names:
            block.names[code] = self.name()
            block.lines.append(f"{block.names[code]} = {code}")
        return block.names[code]

    def blank(self, shape: Shape) -> str:
        """Return the name of the empty struct that stands for an absent object."""
        name = f"blank{id(shape)}"
        self.blanks[name] = shape
        return name

    def find(self, path: FieldPath, roots: Roots) -> Node | None:
        """Return the expression for a path, or None if it starts at another kind of record."""
        node = roots.get(path.root)
        for number, step in enumerate(path.steps, 1):
            node = node and self._step(node, step, number == len(path.steps))
        return node

    def _step(self, node: Node, step: Step, is_last: bool) -> Node:
        owner = self.shared(node.code, node.block) if not node.code.isidentifier() else node.code
        if node.many:
            return self._values(node._replace(code=owner), step.key.split("|"))
        shape, found = node.shape.child(step.key, step.pick is not None), f"{owner}.{attribute(step.key)}"
        if step.pick is None:
            code = found if is_last else f"({found} or {self.blank(shape)})"
            return Node(code, node.block, shape, is_partial=node.is_partial)
        kind, _, wanted = step.pick.partition("=")
        for path in _READ_BY_PICKS.get(kind, ()):
            self.read(shape, path)
        for path in _READ_OF_THE_OWNER.get(kind, ()):
            self.read(node.shape, path)
        if kind == "*":
            code = f"([x for x in {found} if x] if {found} else ())"
            return Node(code, node.block, shape, many=True, is_partial=node.is_partial)
        if wanted:
            groups = self.shared(f"(by_{kind}({found}) if {found} else NO_GROUPS)", node.block)
            return Node(f"{groups}.get({wanted.lower()!r}, ())", node.block, shape, True, is_partial=True)
        chosen = {
            "0": f"{found}[0] if {found}",
            "only": f"{found}[0] if {found} and len({found}) == 1",
            "common": f"({found}[0] if len({found}) == 1 else common_taxon({owner})) if {found}",
            "accepted": f"accepted({found}) if {found}",
            "collecting": f"(collecting({found}) or {self.blank(shape)}) if {found}",
        }
        code = self.shared(f"({chosen[kind]} else {self.blank(shape)})", node.block)
        return Node(code, node.block, shape, is_partial=True)

    def _values(self, objects: Node, keys: Sequence[str]) -> Node:
        """Return the texts of many objects: of each, the first of `keys` that is not blank."""
        first, *_ = map(objects.shape.child, keys)
        tests = " or ".join(f"((x := e.{attribute(key)}) and not x.isspace())" for key in keys)
        # The test spares most records a comprehension.
        code = f"([x for e in {objects.code} if {tests}] if {objects.code} else ())"
        return Node(code, objects.block, first, many=True, is_partial=objects.is_partial)

    def read(self, shape: Shape, path: str) -> None:
        """Have a path below `shape` decoded, for a function that takes whole objects."""
        for step in FieldPath.parse(f"row.{path}").steps:
            shape = shape.child(step.key, step.pick is not None)

    def first(self, alternatives: Sequence[Sequence[FieldPath]], roots: Roots) -> str:
        """Return an expression for the first text that is not blank, or else an empty one."""
        nodes = [node for paths in alternatives for path in paths if (node := self.find(path, roots))]
        codes = []
        for node in nodes:
            if node.many:
                codes.append(f"({node.code} or EMPTY)[0]")
            elif not node.shape.is_text:
                codes.append(f"({node.code} is not None and plain({node.code}))")
            elif node is nodes[-1]:
                codes.append(node.code)
            else:
                codes.append(f"({node.code} and not {node.code}.isspace() and {node.code})")
        return f"({' or '.join([*codes, repr('')])})"

    def of_agents(self, alternatives: Sequence[Sequence[FieldPath]], roots: Roots, is_single: bool) -> str:
        """Return a sequence of texts, from the first alternative that has agents, even if these yield none.

        If it `is_single`, several agents yield none, since one's id does not stand for a team.
        """
        code = "()"
        for [path] in reversed(alternatives):
            if agents := self.find(path._replace(steps=path.steps[:-1]), roots):
                found, texts = self.shared(agents.code, agents.block), self.all([[path]], roots)
                texts = f"({texts} if len({found}) == 1 else ())" if is_single else texts
                code = f"({texts} if {found} else {code})"
        return code

    def all(self, alternatives: Sequence[Sequence[FieldPath]], roots: Roots) -> str:
        """Return an expression for the texts of the first alternative that yields any."""
        codes = []
        for paths in alternatives:
            nodes = [node for path in paths if (node := self.find(path, roots))]
            if len(nodes) == 1 and nodes[0].many:
                codes.append(nodes[0].code)
            elif any(node.many for node in nodes):
                listed = "".join(f"{'*' if node.many else ''}{node.code}," for node in nodes)
                codes.append(f"[*filter(None, ({listed}))]")
            elif nodes:
                each = [node.code for node in nodes]
                codes.append(f"(({' or '.join(each)}) and [*filter(None, ({', '.join(each)},))])")
        return f"({' or '.join([*codes, '()'])})"
