"""Finds a name that patterns could read in two ways.

Each pattern becomes an automaton with a state for each character, and two are walked in step. Free text takes
only what no other part can, so a reading with text where another has a part is no rival.
"""

from collections import defaultdict, deque
from itertools import groupby
from typing import NamedTuple

from tasks.newspapers.naming.syntax import TEXT, Piece, Pieces

_START = -1
# Two states, and whether the readings that led to them differ.
_Pair = tuple[int, int, bool]


class Ambiguity(NamedTuple):
    """A name, and its two readings in words."""

    name: str
    one: str
    other: str


class _Automaton:
    def __init__(self, pieces: Pieces) -> None:
        self.states: list[Piece] = []
        self.next: dict[int, list[int]] = defaultdict(list)
        self.ends = self._add(pieces, {_START})

    def _add(self, pieces: Pieces, ends: set[int]) -> set[int]:
        for piece in pieces:
            ends = (
                self._add_run(piece, ends)
                if isinstance(piece, Piece)
                else ends | self._add(piece.pieces, ends)
            )
        return ends

    def _add_run(self, piece: Piece, before: set[int]) -> set[int]:
        ends = set() if piece.least else set(before)
        for count in range(1, (piece.most or 1) + 1):
            self.states.append(piece)
            state = len(self.states) - 1
            for earlier in before | ({state} if piece.most is None else set()):
                self.next[earlier].append(state)
            before = {state}
            if count >= piece.least:
                ends.add(state)
        return ends


def find_ambiguity(first: Pieces, second: Pieces) -> Ambiguity | None:
    """Return the shortest name that two patterns, or one given twice, would read differently."""
    one, other = _Automaton(first), _Automaton(second)
    start = (_START, _START, False)
    came_from: dict[_Pair, _Pair] = {start: start}
    pending = deque([start])
    while pending:
        left, right, differs = pair = pending.popleft()
        if differs and left in one.ends and right in other.ends:
            steps = []
            while pair != start:
                steps.append((one.states[pair[0]], other.states[pair[1]]))
                pair = came_from[pair]
            return _described(steps[::-1])
        for onward in ((a, b) for a in one.next[left] for b in other.next[right]):
            mine, theirs = one.states[onward[0]], other.states[onward[1]]
            parts_here = _meaning(mine) != _meaning(theirs)
            if mine.characters.members.isdisjoint(theirs.characters.members):
                continue
            if parts_here and TEXT in (mine.key, theirs.key):
                continue
            if (step := (*onward, differs or parts_here)) not in came_from:
                came_from[step] = pair
                pending.append(step)
    return None


def _meaning(piece: Piece) -> str:
    names = {"Y": "year", "y": "year", "m": "month", "b": "month", "B": "month", "d": "day", "j": "day"}
    return names.get(piece.key[-1], "weekday") if piece.key.startswith("%") else piece.key


def _described(steps: list[tuple[Piece, Piece]]) -> Ambiguity:
    letters = []
    for mine, theirs in steps:
        shared = mine.characters.members & theirs.characters.members
        liked = (one for one in (mine.typed, theirs.typed, "A", "1") if one in shared or one == "/")
        letters.append(next(liked, min(shared)))

    def reading(side: int) -> str:
        runs = groupby(zip(steps, letters, strict=True), lambda step: _meaning(step[0][side]))
        return ", ".join(f"{key} {''.join(letter for _, letter in run)}" for key, run in runs if key)

    return Ambiguity("".join(letters), reading(0), reading(1))
