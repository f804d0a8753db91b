"""Turns a mapping's paths into Python expressions, each step of which is evaluated once."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import NamedTuple

from tasks.exports.mapping import Path, Step
from tasks.exports.records import Shape, attribute


@dataclass
class Block:
    lines: list[str] = field(default_factory=list)
    names: dict[str, str] = field(default_factory=dict)


class Node(NamedTuple):
    """An expression for one value or object, or for `many`. `block` is where it can first be evaluated."""

    code: str
    block: Block
    shape: Shape
    many: bool = False


Roots = Mapping[str, Node]
"""The objects that paths may start at, such as `specimen` and `row`."""


class Function:
    """The body of a function that is being written. Absent objects become blanks, so no step can fail."""

    def __init__(self) -> None:
        self.top = self.block = Block()
        self.blanks: dict[str, Shape] = {}
        self._numbers = itertools.count()

    def name(self) -> str:
        return f"v{next(self._numbers)}"

    def say(self, *lines: str) -> None:
        self.block.lines += lines

    @contextmanager
    def nested(self, opening: str) -> Iterator[Block]:
        outer, self.block = self.block, Block()
        yield self.block
        # Added last, so that what the block needs from outside is evaluated before it.
        outer.lines += [opening, *(f"    {line}" for line in self.block.lines)]
        self.block = outer

    def shared(self, code: str, block: Block) -> str:
        if code not in block.names:
            block.names[code] = self.name()
            block.lines.append(f"{block.names[code]} = {code}")
        return block.names[code]

    def blank(self, shape: Shape) -> str:
        name = f"blank{id(shape)}"
        self.blanks[name] = shape
        return name

    def find(self, path: Path, roots: Roots) -> Node | None:
        """None for a path that starts at another kind of record."""
        node = roots.get(path.root)
        for number, step in enumerate(path.steps, 1):
            node = node and self._step(node, step, number == len(path.steps))
        return node

    def _step(self, node: Node, step: Step, is_last: bool) -> Node:
        shape, name = node.shape.child(step.key, step.pick is not None), attribute(step.key)
        owner = self.shared(node.code, node.block) if not node.code.isidentifier() else node.code
        if node.many:
            # Only values are read from many objects. The test spares most records a comprehension.
            code = f"([x for e in {owner} if (x := e.{name})] if {owner} else ())"
            return Node(code, node.block, shape, many=True)
        found = f"{owner}.{name}"
        if step.pick is None:
            return Node(found if is_last else f"({found} or {self.blank(shape)})", node.block, shape)
        kind, _, wanted = step.pick.partition("=")
        if kind == "*":
            return Node(f"([x for x in {found} if x] if {found} else ())", node.block, shape, many=True)
        if wanted:
            if kind == "role":
                shape.child("ods:hasRoles", is_list=True).child("schema:roleName")
            else:
                shape.child("dcterms:title")
            groups = self.shared(f"(by_{kind}({found}) if {found} else NO_GROUPS)", node.block)
            return Node(f"{groups}.get({wanted.lower()!r}, ())", node.block, shape, many=True)
        if kind == "accepted":
            shape.child("ods:isVerifiedIdentification")
        chosen = {
            "0": f"{found}[0] if {found}",
            "only": f"{found}[0] if {found} and len({found}) == 1",
            "accepted": f"accepted({found}) if {found}",
        }
        return Node(f"({chosen[kind]} else {self.blank(shape)})", node.block, shape)

    def first(self, alternatives: Sequence[Sequence[Path]], roots: Roots) -> str:
        """Text: the first value that is found, or an empty one."""
        codes = []
        for node in (self.find(path, roots) for paths in alternatives for path in paths):
            if node and node.many:
                codes.append(f"({node.code} or EMPTY)[0]")
            elif node:
                spelt = f"({node.code} is not None and plain({node.code}))"
                codes.append(node.code if node.shape.is_text else spelt)
        return f"({' or '.join([*codes, repr('')])})"

    def all(self, alternatives: Sequence[Sequence[Path]], roots: Roots) -> str:
        """A sequence of texts, from the first alternative that yields any."""
        codes = []
        for paths in alternatives:
            nodes = [node for path in paths if (node := self.find(path, roots))]
            if len(nodes) == 1 and nodes[0].many:
                codes.append(nodes[0].code)
            elif nodes:
                listed = "".join(f"{'*' if node.many else ''}{node.code}," for node in nodes)
                codes.append(f"[*filter(None, ({listed}))]")
        return f"({' or '.join(codes) or '()'})"
