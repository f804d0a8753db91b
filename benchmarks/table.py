"""The one table of results. Every figure stands beside a baseline from the same run."""

import math
from typing import NamedTuple

HEADING = "| What | Seconds | Baseline | Its seconds | Ratio | Aim | Peak MB |\n|---|---|---|---|---|---|---|"


class Options(NamedTuple):
    """`large` adds the sizes that take an hour. `tiny` only shows that each part still runs."""

    rounds: int
    large: bool
    tiny: bool

    def size(self, usual: int, tiny: int) -> int:
        """Return the size to use."""
        return tiny if self.tiny else usual

    def at_least(self, rounds: int) -> int:
        """Return the rounds for something too quick to be timed once."""
        return self.size(max(rounds, self.rounds), 1)


class Row(NamedTuple):
    """`aim` is the highest ratio that is wanted."""

    what: str
    seconds: float
    baseline: str
    baseline_seconds: float
    aim: float | None = None
    megabytes: float | None = None

    def __str__(self) -> str:
        ratio = self.seconds / self.baseline_seconds if self.baseline_seconds else math.inf
        aim = "" if self.aim is None else f"{self.aim:g}{', missed' if ratio > self.aim else ''}"
        cells = (
            self.what,
            _figure(self.seconds),
            self.baseline,
            _figure(self.baseline_seconds),
            _figure(ratio),
        )
        return f"| {' | '.join(cells)} | {aim} | {f'{self.megabytes:,.0f}' if self.megabytes else ''} |"


def _figure(value: float) -> str:
    return f"{value:.0f}" if value >= 10 else f"{value:#.2g}"
