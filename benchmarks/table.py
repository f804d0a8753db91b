"""The one table of results. Every figure stands beside a baseline from the same run."""

from typing import NamedTuple

HEADING = "| What | Seconds | Baseline | Its seconds | Ratio | Aim | Peak MB |\n|---|---|---|---|---|---|---|"


class Options(NamedTuple):
    """`large` adds the sizes that take an hour."""

    rounds: int
    large: bool


class Row(NamedTuple):
    """`aim` is the highest ratio that is wanted."""

    what: str
    seconds: float
    baseline: str
    baseline_seconds: float
    aim: float | None = None
    megabytes: float | None = None

    def __str__(self) -> str:
        ratio = self.seconds / self.baseline_seconds
        aim = "" if self.aim is None else f"{self.aim:g}{', missed' * (ratio > self.aim)}"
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
