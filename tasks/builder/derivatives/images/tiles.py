"""Cuts a page into the files of a static IIIF image service: version 3, level 0."""

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

from tasks.builder.derivatives.images.coding import fitted, shrunk, to_jpeg
from tasks.builder.derivatives.images.picture import Size

if TYPE_CHECKING:
    from PIL.Image import Image

SIDE = 1024
"""Large tiles mean few files: a page of 3,000 by 4,500 pixels has 25."""
INFO = "info.json"
LARGEST = "full/max/0/default.jpg"
_QUALITY = 75


class Tile(NamedTuple):
    """One tile. `box` is its left, top, right and bottom in the page once that is reduced by `factor`."""

    path: str
    factor: int
    box: tuple[int, int, int, int]


def scale_factors(size: Size) -> list[int]:
    """Return the powers of two up to the first at which one tile holds the whole page."""
    factors = [1]
    while max(size) > SIDE * factors[-1]:
        factors.append(2 * factors[-1])
    return factors


def tiles_of(size: Size) -> Iterator[Tile]:
    """Yield the tiles of a page, from the finest level to the coarsest."""
    for factor in scale_factors(size):
        step = SIDE * factor
        for y in range(0, size[1], step):
            for x in range(0, size[0], step):
                covered = min(step, size[0] - x), min(step, size[1] - y)
                region = "full" if covered == size else f"{x},{y},{covered[0]},{covered[1]}"
                width, height = (math.ceil(length / factor) for length in covered)
                left, top = x // factor, y // factor
                box = left, top, left + width, top + height
                yield Tile(f"{region}/{width},{height}/0/default.jpg", factor, box)


def service_files(size: Size) -> list[str]:
    """Return the paths of all the images of a page's service."""
    return [*(tile.path for tile in tiles_of(size)), LARGEST]


def cut(pixels: "Image") -> dict[str, bytes]:
    """Return the images of a page's service by their paths. They have no metadata."""
    files, level, finer, factor = {}, pixels, pixels, 1
    for tile in tiles_of(pixels.size):
        if tile.factor > factor:
            finer, level, factor = level, level.reduce(2), tile.factor
        files[tile.path] = to_jpeg(level.crop(tile.box), _QUALITY, is_compact=False)
    files[LARGEST] = to_jpeg(shrunk(finer, fitted(pixels.size, (SIDE, SIDE))), _QUALITY)
    return files


def service(address: str) -> dict[str, Any]:
    """Return how a manifest names the service at this address."""
    return {"id": address, "type": "ImageService3", "profile": "level0"}


def info(address: str, size: Size) -> dict[str, Any]:
    """Return the `info.json` of the service at this address."""
    factors = scale_factors(size)
    width, height = (math.ceil(length / factors[-1]) for length in size)
    return {
        "@context": "http://iiif.io/api/image/3/context.json",
        **service(address),
        "protocol": "http://iiif.io/api/image",
        "width": size[0],
        "height": size[1],
        "maxWidth": SIDE,
        "maxHeight": SIDE,
        "sizes": [{"width": width, "height": height}],
        "tiles": [{"width": SIDE, "height": SIDE, "scaleFactors": factors}],
    }
