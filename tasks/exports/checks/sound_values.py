"""Empties the cells of a finished file that fail a check, since a harvester cannot use them."""

from collections.abc import Callable
from datetime import UTC, date, datetime, timedelta
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from tasks.exports.checks import rules
from tasks.exports.mapping.values import PLACEHOLDERS

_LATITUDE, _LONGITUDE = "decimalLatitude", "decimalLongitude"
_KEYS = ("_pk", "_fk", "occurrenceID", "OccurrenceID")
_PLACEHOLDERS = pa.array([*PLACEHOLDERS], pa.binary())
_NUMBER = r"^-?\d{1,3}(\.\d+)?$"


def sound_values(rows: pa.Table) -> pa.Table:
    """Return the rows without their placeholders, and their unsound dates, points, codes and addresses."""
    masks = {}
    for name, cells in zip(rows.column_names[1:], rows.columns[1:], strict=True):
        if cells.null_count < len(cells) and not name.endswith(_KEYS):
            are_placeholders = pc.is_in(cells, _PLACEHOLDERS)
            if pc.any(are_placeholders).as_py():
                rows = _keeping(rows, name, pc.invert(are_placeholders))
    for name, is_sound in _tests().items():
        if name in rows.column_names:
            texts = rows[name].unique().drop_null().to_pylist()
            if unsound := [text for text in texts if not is_sound(text.decode(errors="replace"))]:
                masks[name] = pc.invert(pc.is_in(rows[name], pa.array(unsound, pa.binary())))
    if {_LATITUDE, _LONGITUDE} <= {*rows.column_names}:
        masks[_LATITUDE] = masks[_LONGITUDE] = _are_points(rows[_LATITUDE], rows[_LONGITUDE])
    for name, mask in masks.items():
        rows = _keeping(rows, name, mask)
    return rows


def _keeping(rows: pa.Table, name: str, mask: pa.ChunkedArray) -> pa.Table:
    return rows.set_column(rows.column_names.index(name), name, pc.if_else(mask, rows[name], None))


def _tests() -> dict[str, Callable[[str], bool]]:
    today = (datetime.now(UTC) + timedelta(days=1)).date()  # in any zone
    return {
        **dict.fromkeys(("eventDate", "dateIdentified", "georeferencedDate"), partial(_is_date, today)),
        "year": partial(_is_from_1_to, today.year),
        "month": partial(_is_from_1_to, 12),
        "day": partial(_is_from_1_to, 31),
        "countryCode": rules.is_country_code,
        "basisOfRecord": rules.is_basis_of_record,
        "accessURI": lambda text: not any(rules.address_problems(text)),
    }


def _is_date(today: date, text: str) -> bool:
    return rules.checked_date("", text, today, []) is not None


def _is_from_1_to(most: int, text: str) -> bool:
    return text.isdecimal() and len(text) <= len("2000") and 1 <= int(text) <= most


def _are_points(latitudes: pa.ChunkedArray, longitudes: pa.ChunkedArray) -> pa.ChunkedArray:
    """Return which rows `rules.coordinate_faults` passes, for a whole column at once."""
    north, east = (
        pc.abs(pc.if_else(pc.match_substring_regex(cells, _NUMBER), cells, None).cast(pa.float64()))
        for cells in (latitudes, longitudes)
    )
    is_in_range = pc.and_(pc.less_equal(north, 90), pc.less_equal(east, 180))
    return pc.and_(is_in_range, pc.greater(pc.add(north, east), 0))
