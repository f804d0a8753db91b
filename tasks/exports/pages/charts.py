"""Lays out the map and the chart by year, which the report draws as SVG."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from tasks.exports.checks import countries
from tasks.exports.checks.countries import Numbers

WIDTH, MAP_HEIGHT, CHART_HEIGHT = 960, 480, 200
_PIXELS_PER_DOT = 5
_LEAST_DEGREES = 4
_MOST_BARS, _MOST_LABELS = 160, 12


class Map(NamedTuple):
    """The countries as one SVG `path`, and the pixels of each layer of points."""

    path: str
    layers: dict[str, list[tuple[int, int]]]


def world_map(layers: Mapping[str, tuple[Numbers, Numbers]]) -> Map | None:
    """Fit a map to layers of latitudes and longitudes. Points that would overlap are one dot."""
    import shapely

    filled = {name: points for name, points in layers.items() if len(points[0])}
    if not filled:
        return None
    (south, north), (west, east) = (
        (min(one[axis].min() for one in filled.values()), max(one[axis].max() for one in filled.values()))
        for axis in (0, 1)
    )
    middle, centre = (south + north) / 2, (west + east) / 2
    squeeze = max(math.cos(math.radians(middle)), 0.3)
    scale = 0.85 * min(
        MAP_HEIGHT / max(north - south, _LEAST_DEGREES), WIDTH / max((east - west) * squeeze, 1)
    )

    def pixels(points: Numbers) -> Numbers:
        return np.asarray(
            (points - (centre, middle)) * (scale * squeeze, -scale) + (WIDTH / 2, MAP_HEIGHT / 2)
        )

    drawn = shapely.transform(np.array(countries.outlines()), pixels)
    parts = shapely.get_parts(shapely.clip_by_rect(drawn, -2, -2, WIDTH + 2, MAP_HEIGHT + 2))
    rings = shapely.get_rings(shapely.simplify(parts, 0.4, preserve_topology=False))
    corners = (shapely.get_coordinates(ring) for ring in rings)
    path = "".join(f"M{' '.join(f'{x:.1f},{y:.1f}' for x, y in ring)}Z" for ring in corners)
    dots = {}
    for name, (latitudes, longitudes) in filled.items():
        places = pixels(np.column_stack([longitudes, latitudes])).astype(np.int32)
        _, first = np.unique(places // _PIXELS_PER_DOT @ (1, WIDTH), return_index=True)
        dots[name] = [(x, y) for x, y in places[first].tolist()]
    return Map(path, dots)


class Bar(NamedTuple):
    """The `records` of some `years`, and where their bar is. Few bars have a `label`."""

    years: str
    records: int
    x: float
    width: float
    height: float
    label: str


def year_bars(years: Mapping[int, int]) -> list[Bar]:
    """Return a bar for each year, or for each decade if there are too many."""
    if not years:
        return []
    step = 1 if max(years) - min(years) < _MOST_BARS else 10
    starts = range(min(years) // step * step, max(years) + 1, step)
    counts = [sum(years.get(year, 0) for year in range(start, start + step)) for start in starts]
    width = WIDTH / max(len(starts), _MOST_LABELS)
    every = step * next(one for one in (1, 2, 5, 10, 20, 50, 100) if len(starts) / one <= _MOST_LABELS)
    return [
        Bar(
            f"{start}s" if step > 1 else str(start),
            count,
            round(at * width, 1),
            round(width, 1),
            round(max(count / max(counts) * CHART_HEIGHT, bool(count)), 1),
            "" if start % every else str(start),
        )
        for at, (start, count) in enumerate(zip(starts, counts, strict=True))
    ]
