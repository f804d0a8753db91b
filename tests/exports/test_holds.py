"""A worse file does not replace a better one until a person says so."""

import csv
import io
import re
import zipfile
from datetime import UTC, datetime
from functools import partial
from unittest.mock import patch

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tasks.exports.products import ARCHIVE, PACKAGE
from tasks.exports.releases import contents
from tasks.exports.spec import ExportSpec
from tasks.items.ledger import open_ledger
from tests.support.commands import stackroom
from tests.support.specimens import FILES, agent, at, doi, event, identifier, image, specimen

pytestmark = pytest.mark.slow

EML = b"<eml><dataset><title>Ours</title></dataset></eml>"
IMAGES = [image(f"m{n}") for n in range(20)]
LATER = {"dcterms_modified": "2020-01-01"}


def herbarium(numbers=range(20), prefix="urn", **values):
    def one(n):
        named = {"ods_hasIdentifiers": [identifier("dwc:occurrenceID", f"{prefix}:{n}")]}
        return specimen(n, f"m{n}", **named | {"dwc_preparations": "sheet"} | values)

    return [*map(one, numbers)]


def holds(collection, product="dwca"):
    return {hold["code"] for hold in collection.report(product)["holds"]}


def item_of(collection, product="dwca"):
    return f"export/{collection.file(product).canonical().lstrip('/')}"


def allow(collection, *flags, status=0):
    return stackroom("export", "allow", collection.file("dwca"), *flags, status=status)


WORSE = {
    "a source cut short": ("LOSES_RECORDS", herbarium(range(17)), IMAGES),
    "new occurrenceIDs": ("LOSES_RECORDS", herbarium(range(3), "new") + herbarium(range(3, 20)), IMAGES),
    "an empty media file": ("LOSES_ROWS", herbarium(), []),
    "a field gone": (
        "LOSES_VALUES",
        herbarium(range(3), dwc_preparations=None) + herbarium(range(3, 20)),
        IMAGES,
    ),
    "placeholders": ("LOSES_VALUES", herbarium(ods_specimenName="NULL"), IMAGES),
    "a repeat": ("GBIF_WOULD_REFUSE", [*herbarium(), herbarium()[0] | {"@id": doi("twin")}], IMAGES),
    "no basisOfRecord": ("GBIF_WOULD_REFUSE", herbarium() + herbarium([20], dwc_basisOfRecord=""), IMAGES),
    "a field gone, among new records": (
        "LOSES_VALUES",
        herbarium(range(3), dwc_preparations=None) + herbarium(range(3, 30)),
        IMAGES,
    ),
    "some withdrawn": (
        "WITHDRAWS_RECORDS",
        herbarium(range(3), ods_status="Draft") + herbarium(range(3, 20)),
        IMAGES,
    ),
    "an embargo": ("WITHDRAWS_RECORDS", herbarium(), [one | {"dcterms:available": "2999"} for one in IMAGES]),
    "a rival": ("RECORDS_DISAGREE", [*herbarium(), *herbarium([0], dwc_preparations="jar", **LATER)], IMAGES),
    "a rival image": ("RECORDS_DISAGREE", herbarium(), [*IMAGES, image("m0", dcterms_title="A", **LATER)]),
    "a hidden place": (
        "REVEALS_PLACES",
        herbarium() + herbarium([20], dwc_informationWithheld="Locality", dwc_verbatimLabel="52.1234 4.5678"),
        IMAGES,
    ),
    "all withdrawn": ("NOTHING_MATCHES", herbarium(ods_status="Tombstone"), IMAGES),
}


@pytest.mark.parametrize("case", WORSE)
def test_a_worse_file_is_held_back_until_it_is_forced(collection, case):
    code, specimens, media = WORSE[case]
    collection.put(herbarium(), IMAGES).export("dwca")
    released = collection.data_files()
    result = collection.put(specimens, media).export("dwca", status=1)
    assert (collection.data_files(), collection.report("dwca")["status"]) == (released, "held_back")
    assert (holds(collection), len(result.findings("HELD_BACK"))) == ({code}, 1)
    assert "--force" in result.summary["failures"][0]["remedy"]
    collection.export("dwca", "--force")
    assert collection.data_files() != released


def test_hiding_one_place_does_not_make_up_for_revealing_another(collection):
    def revealing(number):
        label = {one: "52.1234 4.5678" if one == number else "A meadow" for one in (20, 21)}
        hidden = [
            herbarium([one], dwc_informationWithheld="Locality", dwc_verbatimLabel=label[one])
            for one in label
        ]
        return collection.put(herbarium() + hidden[0] + hidden[1], IMAGES)

    revealing(20).export("dwca")
    revealing(21).export("dwca", status=1)
    assert holds(collection) == {"REVEALS_PLACES"}


@pytest.mark.parametrize(
    ("first", "picture"),
    [
        ({"ods_version": 2, "ods_specimenName": "Corrected"}, {}),
        ({"ods_status": "Tombstone"}, {}),
        ({"ods_status": "Draft"}, {}),
        ({"dwc_informationWithheld": "Coordinates"}, {}),
        ({}, {"ods_version": 2, "ods_status": "Tombstone"}),
    ],
)
def test_an_older_dump_does_not_undo_a_newer_one(collection, first, picture):
    collection.put(herbarium(), IMAGES).export("dwca")
    collection.put(herbarium([0], **first) + herbarium(range(1, 20)), [image("m0", **picture), *IMAGES[1:]])
    collection.export("dwca")
    collection.put(herbarium(range(1, 20)), IMAGES[1:]).export("dwca")
    collection.put(herbarium(), IMAGES).export("dwca", status=1)
    assert holds(collection) == {"GOES_BACK"}
    collection.export("dwca", "--force")
    assert collection.put(herbarium(range(21)), IMAGES).export("dwca").counts["published"] == 1


def test_a_new_draft_and_a_higher_version_may_become_public(collection):
    waiting = herbarium([1], ods_status="Draft") + herbarium([2], ods_status="Tombstone")
    collection.put(herbarium([0]) + waiting, [image("m0", dcterms_available="2999")]).export("dwca")
    collection.put(
        herbarium([0, 1]) + herbarium([2], ods_version=2), [image("m0", ods_version=2), *IMAGES[1:]]
    )
    assert collection.export("dwca").counts["published"] == 1


def test_an_embargo_ends_with_time_and_not_with_an_older_file(collection):
    waiting = [image("m0", dcterms_available="2999"), IMAGES[1]]
    collection.put(herbarium([0, 1]), waiting).export("dwca")
    collection.put(herbarium([0, 1]), IMAGES).export("dwca", status=1)
    assert holds(collection) == {"GOES_BACK"}
    with patch(
        "flows.exports.preparing.ExportSpec", partial(ExportSpec, now=datetime(2999, 1, 2, tzinfo=UTC))
    ):
        assert collection.put(herbarium([0, 1]), waiting).export("dwca").counts["media"] == 2


def test_values_that_turn_unsound_are_lost_and_unsound_ones_may_go(collection):
    def placed(numbers, latitude, longitude, date):
        return herbarium(numbers, ods_hasEvents=[at(latitude, longitude)[0] | {"dwc:eventDate": date}])

    good = placed(range(3, 20), 5, 0, "1999-04-03")
    collection.put(placed(range(3), 5, 6, "1999") + good, IMAGES).export("dwca", "dwc-dp")
    collection.put(placed(range(3), 0, 0, "1999-02-31") + good, IMAGES).export("dwca", "dwc-dp", status=1)
    for product, table in (("dwca", "Occurrence"), ("dwc-dp", "event")):
        assert {hold["message"] for hold in collection.report(product)["holds"]} == {
            f"The column {table}.{name} loses 3 of 20 values."
            for name in ("eventDate", "decimalLatitude", "decimalLongitude")
        }
    collection.export("dwca", "--force")
    assert collection.put(herbarium(range(3)) + good, IMAGES).export("dwca").counts["published"] == 1


def test_a_cleared_value_is_a_correction_and_a_hold_tells_of_what_stays_public(collection):
    collection.put(herbarium([0], dwc_disposition="on loan") + herbarium(range(1, 20)), IMAGES).export("dwca")
    collection.put(herbarium(), IMAGES).export("dwca")
    collection.put(herbarium([0], ods_status="Tombstone") + herbarium(range(1, 20)), [])
    assert "still has 1 record that the source has withdrawn" in collection.export("dwca", status=1).out


def test_a_withdrawal_binds_a_new_product_and_a_run_with_another_private_folder(
    collection, monkeypatch, tmp_path
):
    collection.put(herbarium([0], ods_status="Tombstone") + herbarium([1]), IMAGES).export("dwca")
    collection.put(herbarium([0, 1]), IMAGES).export("doi-list", status=1)
    assert (holds(collection, "doi-list"), collection.file("doi-list").exists()) == ({"GOES_BACK"}, False)
    monkeypatch.setenv("STACKROOM_EXPORTS__PRIVATE_FOLDER", str(tmp_path / "another"))
    collection.put(herbarium([1]), IMAGES).export("dwca")
    collection.put(herbarium([0, 1]), IMAGES).export("dwca", status=1)
    assert holds(collection) == {"HISTORY_MISSING"}
    collection.put(herbarium([0], ods_status="Tombstone") + herbarium([1, 2]), IMAGES).export("dwca")


def test_what_a_held_run_saw_withheld_returns_neither_by_rollback_nor_from_an_older_dump(collection):
    for numbers in (range(20), range(1, 20)):
        collection.put(herbarium(numbers), IMAGES).export("dwca")
    hiding = herbarium([0], ods_version=2, dwc_informationWithheld="Coordinates") + herbarium(range(1, 20))
    collection.put(hiding, []).export("dwca", status=1)
    assert "since been generalised" in stackroom("export", "rollback", collection.out, status=1).out
    collection.put(herbarium(), IMAGES).export("dwca", status=1)
    assert holds(collection) == {"GOES_BACK"}
    assert collection.put(hiding, IMAGES).export("dwca").counts["published"] == 1


def test_an_eml_that_gbif_would_newly_refuse_is_held_back(collection):
    licensed = herbarium(dcterms_license="CC0-1.0")
    collection.put(licensed, IMAGES).export("dwca")
    collection.put(herbarium([0]) + licensed[1:], IMAGES).export("dwca", status=1)
    assert holds(collection) == {"GBIF_WOULD_REFUSE_EML"}
    (eml := collection.root / "eml.xml").write_bytes(EML)
    collection.put(licensed, IMAGES).export("dwca", f"--eml={eml}", status=1)
    assert holds(collection) == {"GBIF_WOULD_REFUSE_EML"}


def test_what_goes_with_a_record_or_merges_is_no_loss(collection):
    def collected(numbers, name, **values):
        return herbarium(numbers, ods_hasEvents=[event(ods_hasAgents=[agent(name)], **values)])

    rare, rest = collected([0], "Banks", dwc_habitat="Bog"), collected(range(3, 20), "Smith")
    pictures = [image("m3", dcterms_title="The only title"), *IMAGES[4:]]
    collection.put(rare + collected([1], "Smiht") + herbarium([2]) + rest, pictures).export()
    collection.put(
        [rare[0] | {"ods:status": "Tombstone"}, *collected([1], "Smith"), *rest], IMAGES[4:]
    ).export()
    reasons = {row["record"]: row["reason"] for row in collection.listed("dwc-dp", "changes")}
    assert reasons == {doi(0): "withdrawn", doi(1): "", doi(2): "missing", doi(3): ""}


def test_an_allowance_is_not_for_the_images_or_values_of_other_records(collection):
    def export(unplaced, images, status):
        specimens = [herbarium([n], ods_hasEvents=at(None if n in unplaced else 5, 6))[0] for n in range(20)]
        return collection.put(specimens, images).export("dwc-dp", status=status)

    export((), IMAGES, 0)
    export(range(5), IMAGES[5:], 1)
    assert "event.decimalLatitude loses 5 of 20 values" in stackroom("export", "allow", collection.out).out
    export(range(5), IMAGES[:15], 1)
    stackroom("export", "allow", collection.out)
    export(range(5, 10), IMAGES[:15], 1)


def test_the_totals_are_compared_if_the_last_file_is_gone(collection):
    collection.put(herbarium(), IMAGES).export("dwca")
    collection.file("dwca").delete()
    collection.put(herbarium(), []).export("dwca", status=1)
    assert holds(collection) == {"LOSES_ROWS"}


def test_a_tenth_may_go_and_old_faults_may_stay(collection):
    collection.put(herbarium(dwc_basisOfRecord=""), IMAGES).export()
    assert (
        collection.put(herbarium(range(18), dwc_basisOfRecord=""), IMAGES).export().counts["published"] == 3
    )


def test_a_faulty_first_export_that_was_killed_before_its_record_is_finished(collection):
    collection.put(herbarium(dwc_basisOfRecord=""), IMAGES).export("dwca")
    (collection.out / ".stackroom/exports/dwca.zip/release.json").delete()
    assert collection.export("dwca").counts["published"] == 1


@pytest.mark.parametrize("has_a_record", [True, False])
def test_a_supplied_eml_and_the_values_are_missed_even_with_no_record(collection, has_a_record):
    (eml := collection.root / "eml.xml").write_bytes(EML)
    collection.put(herbarium(), IMAGES).export("dwc-dp", f"--eml={eml}")
    if not has_a_record:
        (collection.out / ".stackroom/exports").delete_tree()
    collection.put(herbarium(dwc_preparations=None), IMAGES).export("dwc-dp", status=1)
    assert holds(collection, "dwc-dp") == {"LOSES_EML", "LOSES_VALUES"}


def test_an_allowance_covers_every_product_and_no_more_than_was_read(collection):
    def export(numbers, images, status):
        return collection.put(herbarium(numbers), IMAGES[:images]).export("--scheduled", status=status)

    export(range(20), 20, 0)
    released = collection.data_files()
    [failure] = export(range(20), 10, 1).summary["failures"]
    shown = re.search(r"--shown \w+", failure["remedy"])[0].split()
    assert (holds(collection), holds(collection, "doi-list")) == ({"LOSES_ROWS"}, set())
    allow(collection, *shown)
    assert export(range(20), 9, 1).counts["held_back"] == 3
    assert "has changed since it was shown" in allow(collection, *shown, status=2).err
    assert collection.data_files() == released

    assert allow(collection, "--reason=They were blurred.").out.count("loses 11 of 20 rows") > 1
    assert export(range(21), 9, 0).counts["published"] == len(FILES)
    assert "not held back" in allow(collection, status=2).err


def test_an_allowance_is_for_those_very_records_and_can_be_taken_back(collection):
    collection.put(herbarium(), IMAGES).export("dwca")
    collection.put(herbarium(range(10)), IMAGES).export("dwca", status=1)
    allow(collection)
    collection.put(herbarium(range(10, 20)), IMAGES).export("dwca", status=1)
    allow(collection)
    allow(collection, "--take-back")
    assert "no allowance" in allow(collection, "--take-back", status=2).err
    collection.export("dwca", status=1)
    stackroom("items", "restart", item_of(collection))
    assert len(stackroom("items", "list", "--failed=held_back", "--json").summary) == 1
    allow(collection, "--by=Ana", "--reason=Sold")
    stackroom("items", "restart", item_of(collection), "--from=checked")
    assert collection.export("dwca").counts["published"] == 1
    with open_ledger() as ledger:
        decided = [event for event in ledger.history(item_of(collection)) if event.name.startswith("allow")]
    assert [event.name for event in decided] == ["allowed", "allowed", "allowance_taken_back", "allowed"]
    assert (decided[-1].agent, decided[-1].report["why"]) == ("Ana", "Sold")


@pytest.mark.parametrize("product", [ARCHIVE, PACKAGE], ids=lambda product: product.name)
@given(st.lists(st.lists(st.text('a,"\n\t\\', max_size=3), min_size=2, max_size=2), min_size=1, max_size=9))
@settings(max_examples=30)
def test_values_are_counted_as_any_reader_would_count_them(product, rows):
    rows = [["key", *row] for row in rows]
    text, file = "".join(map(product.line, [["id", "a", "b"], *rows])), io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr(product.core.name + product.table_extension, text)
    dialect = {"delimiter": "\t", "quoting": csv.QUOTE_NONE} if product is ARCHIVE else {}
    read = [*csv.DictReader(io.StringIO(text, newline=""), **dialect)]
    with patch.object(contents, "_BYTES_AT_ONCE", 7):
        counted = contents.count_contents(file)
    filled = {name: count for name in read[0] if (count := sum(bool(row[name]) for row in read))}
    assert (counted.records, counted.values) == (len(rows), {product.core.name: filled})
