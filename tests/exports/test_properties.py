"""What holds for any records."""

import csv
import io
import json
import tempfile
from pathlib import Path
from unittest.mock import patch

import pyarrow as pa
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from tasks.common.errors import UsageError
from tasks.common.storage import locate
from tasks.exports.assembly import external_sort, parts
from tasks.exports.mapping.compiled import compiled
from tasks.exports.mapping.mapper import Mapper
from tasks.exports.mapping.table_mappings import load_mapping
from tasks.exports.mapping.values import plain
from tasks.exports.products import PRODUCTS, csv_cells, csv_line, tsv_cells, tsv_line
from tasks.exports.selection.where import FieldCondition, RecordFilter
from tasks.exports.sources import files
from tasks.exports.spec import ExportSpec
from tests.support.specimens import Collection, doi, image, json_lines, specimen

pytestmark = pytest.mark.slow

EVERY_PRODUCT = tuple(PRODUCTS.values())
AWKWARD = st.text('ab ,"\n\r\t\\#é\x00', max_size=4)
ROWS = st.lists(AWKWARD, min_size=2, max_size=5)
SCALARS = (
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | AWKWARD
)
ANY_JSON = st.recursive(
    SCALARS, lambda inner: st.lists(inner) | st.dictionaries(AWKWARD, inner), max_leaves=3
)
NOT_EDITED = ("@id", "@type", "ods:status", "ods:hasTombstoneMetadata")
PATHS = st.sampled_from(
    [path.split(".") for path in compiled(EVERY_PRODUCT, "specimen").shape.dotted_paths()]
)


def shaped(shape, keys, value, is_wrong):
    """`value` at a path that the mappings read, or short of its end if `is_wrong`."""
    if not keys or (is_wrong and len(keys) == 1 and not shape.is_root):
        return value
    child = shape.children[keys[0]]
    inner = shaped(child, keys[1:], value, is_wrong)
    return {keys[0]: [inner] if child.is_list else inner}


def merged(one, other):
    if isinstance(one, dict) and isinstance(other, dict):
        return one | {key: merged(one.get(key), value) for key, value in other.items()}
    return one + other if isinstance(one, list) and isinstance(other, list) else other


@st.composite
def records(draw, values):
    shape, record = compiled(EVERY_PRODUCT, "specimen").shape, {}
    for keys, value, is_wrong in draw(st.lists(st.tuples(PATHS, values, st.booleans()), max_size=12)):
        record = merged(record, shaped(shape, keys, value, is_wrong and values is ANY_JSON))
    return record | {
        "@id": doi(draw(st.text('ab,"', min_size=1, max_size=2))),
        "@type": None,
        "ods:status": None,
        "ods:hasTombstoneMetadata": None,
    }


@given(ROWS)
def test_a_csv_line_is_read_back_by_anyone(row):
    line = csv_line(row)
    assert [*csv.reader(io.StringIO(line, newline=""))] == [row] == [csv_cells(line)]


@given(ROWS)
def test_a_tsv_line_has_its_cells_and_loses_only_space(row):
    line = tsv_line(row)
    assert (line.count("\n"), line.count("\r")) == (1, 0)
    assert [cell.split() for cell in tsv_cells(line)] == [cell.split() for cell in row]


@given(st.floats(allow_nan=False, allow_infinity=False))
def test_a_number_keeps_its_value_without_an_exponent(number):
    text = plain(number)
    assert (float(text), "e" in text.lower(), text.endswith(".0")) == (number, False, False)


@given(st.text("$[]'\".*a:0= \\\x01\udce9é@", max_size=12))
@example("a\\b=c")
@example("a\x01=c")
@example("a=\udce9")
def test_a_condition_is_refused_or_means_what_it_prints(text):
    try:
        condition = FieldCondition.parse(text)
    except UsageError as error:
        assert error.remedy  # noqa: PT017
    else:
        assert FieldCondition.parse(str(condition)) == condition
        record = condition.value
        for key in reversed(condition.keys):
            record = {key: [record]}
        assert RecordFilter([condition]).accepts(json.dumps(record).encode())


@pytest.mark.parametrize("name", [*PRODUCTS, "checks"])
def test_no_part_of_a_mappings_path_is_passed_over(name):
    for table in load_mapping(name).values():
        for column in (table.rows, *table.skips, *table.columns):
            spelt = " ; ".join(" + ".join(map(as_written, paths)) for paths in column.alternatives)
            assert spelt == column.source


def as_written(path):
    return ".".join([path.root, *(key if pick is None else f"{key}[{pick}]" for key, pick in path.steps)])


@given(records(ANY_JSON))
def test_no_value_at_any_path_stops_a_record(record):
    with tempfile.TemporaryDirectory() as folder:
        mapper = Mapper(ExportSpec(EVERY_PRODUCT), locate(folder))
        mapper.add_record(json.dumps(record).encode())
        [part] = mapper.finish().parts
        made = {(product, table) for product, table, _ in parts.read_part(part)}
    assert {(product.name, product.core.name) for product in EVERY_PRODUCT} <= made


@given(st.lists(st.integers(0, 40), min_size=1, max_size=20), st.integers(1, 400))
@settings(max_examples=40)
def test_however_a_file_is_cut_each_line_is_read_once(paddings, size):
    with tempfile.TemporaryDirectory() as folder, patch.object(files, "BYTES_PER_PARTITION", size + 20):
        file = locate(folder) / "records"
        file.write_bytes(json_lines({"@id": "a" + "b" * padding} for padding in paddings))
        source, spec = files.FileSource.open(file), ExportSpec(EVERY_PRODUCT[:1])
        read = [source.read(spec, locate(folder), partition) for partition in source.split(2)]
    assert sum(output.read for _, output in read) == sum(done.lines for done, _ in read) == len(paddings)


@given(st.lists(st.lists(AWKWARD, min_size=1, max_size=30), max_size=20))
@settings(max_examples=40)
def test_an_external_sort_gives_back_every_row_in_ranges_that_do_not_overlap(batches):
    with tempfile.TemporaryDirectory() as folder, patch.object(external_sort, "BYTES_PER_RANGE", 256):
        rows = external_sort.ExternalSort(Path(folder, "sort"), parts.LINES, "line")
        for batch in batches:
            rows.add(pa.table([batch, batch], parts.LINES))
        ranges = [sorted(one["line"].to_pylist()) for one in rows.ranges()]
    assert [line for one in ranges for line in one] == sorted(line for batch in batches for line in batch)
    assert sum(len(set(one)) for one in ranges) == len({line for batch in batches for line in batch})


@given(st.lists(records(st.sampled_from(["a", "a,", 'b"\n', "#", 3])), min_size=4, max_size=12), st.randoms())
@settings(max_examples=8)
def test_order_and_ranges_do_not_change_the_files_and_every_key_holds(specimens, chance):
    specimens += [specimen(number, *"abc"[number:]) for number in range(3)]
    with tempfile.TemporaryDirectory() as folder:
        plainly = Collection(locate(folder) / "plain").put(specimens, map(image, "ab"))
        plainly.export()
        chance.shuffle(specimens)
        in_pieces = Collection(locate(folder) / "pieces").put(specimens, map(image, "ba"))
        with (
            patch.object(files, "BYTES_PER_PARTITION", 700),
            patch.object(external_sort, "BYTES_PER_RANGE", 512),
        ):
            in_pieces.export()
        assert in_pieces.data_files() == plainly.data_files()
        count = len({record["@id"] for record in specimens})
        for name, product in PRODUCTS.items():
            assert len(in_pieces.tables(name)[product.core.name]) == count
            assert in_pieces.listed(name, "fixes") == plainly.listed(name, "fixes")


@st.composite
def two_states(draw):
    """The same specimens and images before and after some edits: to links, to captions and to any value."""
    values, links = st.sampled_from(["a", "b"]), st.permutations([["m"], ["n"], ["m", "n"]])
    filled = draw(records(values))
    states = []
    for _ in range(2):
        specimens = [specimen(number, *media) for number, media in enumerate(draw(links))]
        media = [image(name, dcterms_title=draw(values)) for name in "mn"]
        edited = filled | {"@id": doi("edited")}
        keys = draw(PATHS.filter(lambda keys: keys[0] not in NOT_EDITED))
        edit = shaped(compiled(EVERY_PRODUCT, "specimen").shape, keys, draw(values), False)
        states.append(([*specimens, merged(edited, edit)], media))
    return states


def pictured(*links, title="a"):
    return [specimen(n, one) for n, one in enumerate(links)], [image(n, dcterms_title=title) for n in "mn"]


@given(two_states())
@example([pictured("m", "n"), pictured("n", "m")])
@example([pictured("m", "m"), pictured("m", "m", title="b")])
@settings(max_examples=3)
def test_any_change_that_alters_a_cell_is_published(states):
    with tempfile.TemporaryDirectory() as folder:
        served, fresh = (Collection(locate(folder) / name) for name in ("served", "fresh"))
        served.put(*states[0]).export()
        before = served.data_files()
        counts = served.put(*states[1]).export("--force").counts
        fresh.put(*states[1]).export()
        assert served.data_files() == fresh.data_files()
        assert counts.get("unchanged", 0) == sum(before[name] == fresh.data_files()[name] for name in before)
