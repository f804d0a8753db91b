"""The HTML report of a check. It is made from the archive that would be published, so it shows no more."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tasks.exports import findings
from tasks.exports.assembly.build import BuiltFile
from tasks.exports.checks import countries
from tasks.exports.checks.countries import Numbers
from tasks.exports.checks.sound_values import sound_values
from tasks.exports.pages import charts
from tasks.exports.pages.rendering import render
from tasks.exports.products import ARCHIVE
from tasks.exports.releases.contents import tables_in
from tasks.exports.tabular import arrays
from tasks.exports.tabular.arrays import Rows

_EXAMPLES = 10
_READ = (
    *("id", "decimalLatitude", "decimalLongitude", "coordinateUncertaintyInMeters", "country", "countryCode"),
    *("eventDate", "year", "dataGeneralizations"),
)


@dataclass
class _Survey:
    """The points of an archive, by the map's layer, and its records by year."""

    points: dict[str, list[Numbers]] = field(default_factory=lambda: defaultdict(list))
    years: Counter[int] = field(default_factory=Counter)

    def add(self, table: pa.Table) -> None:
        table = sound_values(table.select(_READ))
        columns = {name: table[name].combine_chunks().cast(pa.string()).fill_null("") for name in _READ}
        rows = Rows(columns, np.arange(len(table)), np.arange(len(table)))
        years = pc.utf8_slice_codeunits(rows.either("eventDate", "year"), 0, len("2000")).value_counts()
        self.years.update({int(one["values"]): one["counts"] for one in years.to_pylist() if one["values"]})
        rows = rows.take(arrays.are_filled(rows["decimalLatitude"]))
        north, east, uncertainty = (arrays.numbers(rows[name]) for name in _READ[1:4])
        layers = np.where(arrays.are_filled(rows["dataGeneralizations"]), "generalised", "exact")
        stated = arrays.listed(rows["countryCode"]), arrays.listed(rows["country"])
        layers[[at for at, _ in countries.misplaced(*stated, north, east, uncertainty)]] = "outside"
        for layer in ("exact", "generalised", "outside"):
            self.points[layer].append(np.array([north, east])[:, layers == layer])


def check_report(built: BuiltFile, counts: Mapping[str, int], notes: Sequence[str], source: str) -> bytes:
    """Return the report on an archive that was built from `source`, with the run's counts and notes."""
    survey, review = _survey(built.path), built.assembly.review
    layers = {name: np.concatenate(points, axis=1) for name, points in survey.points.items()}
    examples = defaultdict(list)
    for finding in review.examples(_EXAMPLES):
        examples[finding.code].append(finding)
    return render(
        "check.html",
        source=source,
        counts=counts,
        notes=notes,
        records=review.records,
        media=built.assembly.media,
        problems=[
            (findings.IN_THE_FIX_LIST[code], count, examples[code]) for code, count in review.problems.items()
        ],
        points={name: points.shape[1] for name, points in layers.items()},
        map=charts.world_map({name: (points[0], points[1]) for name, points in layers.items()}),
        dated=survey.years.total(),
        bars=charts.year_bars(survey.years),
        charts=charts,
    )


def _survey(archive: Path) -> _Survey:
    survey = _Survey()
    with archive.open("rb") as file:
        for table, rows in tables_in(file):
            if table != ARCHIVE.core.name:
                break
            survey.add(rows)
    return survey
