"""Tells lost bytes from black paint in uncompressed pixels, where both are zeros."""

import re
from collections.abc import Iterator

from tasks.common.formats.pdf.facts import DamageError

ZEROED = "it has a block of zeros where part of the picture should be"
BLOCK = 4096
_NOT_ZERO = re.compile(rb"[^\0]|\Z")
# A few dark pixels may lie beside a black bar by chance.
_FEW_BYTES = 24
_EDGE_BYTES = 6  # a row may end in three of padding
_ROWS_OF_AN_EDGE, _GAPS_IN_A_PICTURE = 32, 0.1
_LARGEST_BORDER = 1 / 3  # of the picture's height


def runs(data: bytes | bytearray, start: int = 0) -> Iterator[tuple[int, int]]:
    """Yield where each run of zeros that is at least a block long starts and stops."""
    while (start := data.find(bytes(BLOCK), start)) >= 0:
        following = _NOT_ZERO.search(data, start + BLOCK)
        stop = following.start() if following else len(data)
        yield start, stop
        start = stop


def check_rows(data: bytes | bytearray, row_length: int, end: int | None) -> bool:
    """Raise DamageError if whole blocks of zeros cut through the picture. Return if others leave a doubt.

    `end` is where in the file the rows stop, if they are the picture's own and only zeros follow them.
    """
    is_doubtful = False
    for start, stop in runs(data):
        if _is_lost_block(data, row_length, start, stop):
            raise DamageError(ZEROED)
        is_end = end is not None and stop == len(data)
        if stop - start < row_length:
            continue  # it may be a drawn line
        first_row, last_row = start - start % row_length, stop - stop % row_length
        above = data[max(0, first_row - row_length) : first_row]
        below = data[last_row + row_length : last_row + 2 * row_length]
        # A transfer that stopped in a file of full size leaves the same as painting out the page's foot.
        is_from_a_block = end is not None and (end - stop + start) % BLOCK == 0
        is_lost_end = is_end and (stop - start > _LARGEST_BORDER * len(data) or is_from_a_block)
        is_doubtful |= (
            (is_lost_end and _spans_the_page(above))
            or (is_end and (is_from_a_block or _stops_within_borders(data, row_length, start)))
            or _is_cut(above, above[start % row_length :], data[first_row:start])
            or _is_cut(below, below[: stop % row_length], data[stop : last_row + row_length])
        )
    return is_doubtful


def _stops_within_borders(data: bytes | bytearray, row_length: int, stop: int) -> bool:
    """Whether a picture with zeros at its sides, as black borders or white margins, ends too soon at `stop`.

    It does if its straight edge breaks off within a row, or if the border below it is much the wider one.
    """
    last_row = (stop - 1) - (stop - 1) % row_length
    first = last_row - _ROWS_OF_AN_EDGE * row_length
    if first < 0:
        return False
    rows = [data[start : start + row_length] for start in range(first, last_row, row_length)]
    # Lines of print have gaps, and may end anywhere on a page.
    parts = [row.strip(b"\0") for row in rows]
    if any(2 * len(part) < row_length or part.count(0) > _GAPS_IN_A_PICTURE * len(part) for part in parts):
        return False
    edges = [len(row.rstrip(b"\0")) for row in rows]
    starts = [
        row_length - len(row.lstrip(b"\0")) for row in (rows[-1], data[last_row : last_row + row_length])
    ]
    is_straight = max(edges) - min(edges) < _FEW_BYTES and abs(starts[0] - starts[1]) < _FEW_BYTES
    top = _NOT_ZERO.search(data)
    excess = len(data) - stop - (top.start() if top else 0)
    return is_straight and (
        min(edges) - (stop - last_row) >= _FEW_BYTES or excess > _LARGEST_BORDER * len(data)
    )


def _is_lost_block(data: bytes | bytearray, row_length: int, start: int, stop: int) -> bool:
    first_row_stop, last_row_start = start + -start % row_length, stop - stop % row_length
    # Dark pixels beside a block lengthen the run. One that stays in its row may be a drawn line.
    slack = 64 if first_row_stop < stop else 6
    if (stop - start) % BLOCK > slack:
        return False
    head, tail = (start, min(stop, first_row_stop)), (max(start, last_row_start), stop)
    above = data[max(0, head[0] - row_length) : max(0, head[1] - row_length)]
    below = data[tail[0] + row_length : tail[1] + row_length]
    beside = [pixels for pixels in (above, below) if pixels]
    is_whole_rows = head[0] == head[1] or tail[0] == tail[1]
    return bool(beside) and not is_whole_rows and all(2 * pixels.count(0) < len(pixels) for pixels in beside)


def _is_cut(neighbour: bytes | bytearray, beside_zeros: bytes | bytearray, rest: bytes | bytearray) -> bool:
    """Whether the picture stops short in the middle of a row, which the edge of a painted bar does not.

    `rest` is what is left of that row, `neighbour` the whole row next to it, and `beside_zeros` the part of
    that which touches the zeros.
    """
    is_mid_row = min(len(beside_zeros), len(rest)) >= _FEW_BYTES
    return is_mid_row and _spans_the_page(neighbour) and _is_picture(beside_zeros) and _is_picture(rest)


def _spans_the_page(row: bytes | bytearray) -> bool:
    return _is_picture(row) and any(row[:_EDGE_BYTES]) and any(row[-_EDGE_BYTES:])


def _is_picture(pixels: bytes | bytearray) -> bool:
    """Half of the bytes of a deep sample may be zero."""
    return 2 * pixels.count(0) <= len(pixels) + 1
