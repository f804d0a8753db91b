"""Checks before publishing, and the comparison with the last release."""

import json

import pytest

from tasks.items.ledger import open_ledger
from tests.support.commands import stackroom
from tests.support.specimens import FILES, at, doi, identifier, image, ods, specimen


def known_as(name, occurrence_id):
    return specimen(name, ods_hasIdentifiers=[identifier("dwc:occurrenceID", occurrence_id)])


def events_of(collection, product):
    with open_ledger() as ledger:
        history = ledger.history(f"export/{collection.file(product).canonical().lstrip('/')}")
    return [event.name for event in history]


FAULTY = {
    "MISSING_BASIS_OF_RECORD": [specimen(1, dwc_basisOfRecord=" ")],
    "UNKNOWN_BASIS_OF_RECORD": [specimen(1, dwc_basisOfRecord="Herbarium sheet")],
    "MISSING_SCIENTIFIC_NAME": [specimen(1, ods_specimenName=None)],
    "BAD_COORDINATES": [specimen(n, ods_hasEvents=at(*point)) for n, point in enumerate([(0, 0), (1, None)])],
    "VALUE_LEFT_EMPTY": [specimen(1, ods_hasEvents=at(1, 2, dwc_coordinateUncertaintyInMeters=0))],
    "ROW_LEFT_OUT": [specimen(1, ods_hasIdentifiers=[ods(dcterms_title="barcode")])],
    "MISSING_MEDIA": [specimen(1, "gone")],
    "REPEATED_OCCURRENCE_ID": [known_as(1, "urn:A"), known_as(2, "urn:a")],
    "REPEATED_ID": [known_as("a", "urn:1"), known_as("a", "urn:2")],
    "REPEATED_EVENT_ID": [specimen(n, ods_hasEvents=[ods(at_id="urn:e", dwc_year=1900 + n)]) for n in (1, 2)],
}


@pytest.mark.parametrize("code", FAULTY)
def test_a_failed_check_is_listed_and_blocks_only_a_strict_export(collection, code):
    sound = specimen("sound", dwc_basisOfRecord="PRESERVED_SPECIMEN", ods_hasEvents=at(-90, 0))
    collection.put([sound, *FAULTY[code]]).export("dwc-dp", "doi-list", "--strict", status=1)
    assert (collection.data_files(), collection.report("dwc-dp")["status"]) == ({}, "blocked")
    fixes = collection.listed("dwc-dp", "fixes")
    assert {(fix["record"], fix["code"]) for fix in fixes} == {(one["@id"], code) for one in FAULTY[code]}
    assert all(fix["catalogue_number"] and fix["field"] and fix["remedy"] for fix in fixes)

    result = collection.export("dwc-dp")

    assert result.counts[code.lower()] == len(result.findings(code)) == len(fixes)
    assert len(collection.tables("dwc-dp")["material"]) == 1 + len({one["@id"] for one in FAULTY[code]})


def test_a_coordinate_out_of_range_stays_in_the_archive_and_is_left_out_of_the_package(collection):
    collection.put([specimen(1, ods_hasEvents=at(95, 4))]).export()
    assert collection.tables("dwca")["Occurrence"][0]["decimalLatitude"] == "95"
    assert collection.tables("dwc-dp")["event"][0]["decimalLatitude"] == ""
    assert collection.report("dwca")["problems"] == {"BAD_COORDINATES": 1}


def test_of_two_records_of_one_version_every_product_has_the_last_modified(collection):
    def record(name, modified, *media):
        events = [ods(dwc_habitat=name)]
        return specimen(
            1, *media, ods_physicalSpecimenID=name, dcterms_modified=modified, ods_hasEvents=events
        )

    later, earlier = record("skull", "2021-01-01"), record("skin", "2020-01-01", "m") | {"@id": "test/1"}
    collection.put([later, earlier, dict(reversed(later.items()))], [image("m")])
    assert collection.export().counts["exported"] == 1
    for product in FILES:
        text = str(collection.tables(product))
        assert ("skull" in text, "skin" in text, ".jpg" in text) == (True, False, False)
        assert collection.report(product)["problems"] == {"REPEATED_ID": 1}
    collection.put([later, earlier, earlier | {"@id": "TEST/2"}, later | {"@id": "TEST/2"}]).export(status=1)


def test_an_age_without_an_event_gets_a_stand_in(collection):
    age = ods(chrono_verbatimChronometricAge="old")
    collection.put([specimen(1, ods_hasChronometricAges=[age])]).export("dwc-dp")
    package = collection.tables("dwc-dp")
    assert [row["eventCategory"] for row in package["event"]] == ["context"]
    assert package["material"][0]["collectionEvent_fk"] == ""


def test_a_formula_stays_text_in_the_fix_list(collection):
    number = [identifier("dwc:catalogNumber", "=1+1")]
    collection.put([specimen(1, "gone", ods_hasIdentifiers=number)]).export("dwca")
    assert collection.listed("dwca", "fixes")[0]["catalogue_number"] == "'=1+1"
    assert collection.tables("dwca")["Occurrence"][0]["catalogNumber"] == "=1+1"


def test_a_release_is_compared_with_the_last_record_by_record(any_collection):
    same = specimen("same")
    before = [
        same,
        specimen("gone"),
        specimen("edited"),
        specimen("pictured", "a"),
        known_as("renamed", "urn:1"),
    ]
    any_collection.put(before, [image("a")]).export()
    after = [
        same,
        specimen("new"),
        specimen("edited", dwc_preparations="skin"),
        before[3],
        known_as("renamed", "urn:2"),
    ]
    any_collection.put(after, [image("a", dcterms_title="Dorsal")]).export("--force")
    for product in ("dwca", "dwc-dp"):
        changes = any_collection.listed(product, "changes")
        assert [(row["change"], row["record"]) for row in changes] == [
            ("added", doi("new")),
            ("changed", doi("edited")),
            ("changed", doi("pictured")),
            ("removed", doi("gone")),
            ("renamed", doi("renamed")),
        ]
        assert (changes[-1]["previous_occurrence_id"], changes[-1]["occurrence_id"]) == ("urn:1", "urn:2")
    assert any_collection.report("doi-list")["changes"] == {
        "added": 1,
        "changed": 0,
        "removed": 1,
        "renamed": 0,
    }


def test_an_unchanged_dataset_is_not_written_again(any_collection):
    records = [specimen(1), specimen(2)]
    any_collection.put(records).export()
    versions = [any_collection.file(product).stat().version for product in FILES]
    assert any_collection.put(records[::-1]).export("--scheduled").counts["unchanged"] == 3
    assert [any_collection.file(product).stat().version for product in FILES] == versions

    any_collection.file("dwca").write_bytes(b"spoilt")
    counts = any_collection.export().counts
    assert (counts["published"], counts["unchanged"]) == (1, 2)
    assert len(any_collection.tables("dwca")["Occurrence"]) == 2


def test_a_first_export_with_no_match_writes_nothing_and_fails_if_it_is_strict(collection):
    collection.put([]).export()
    assert "No record matches" in collection.export("--strict", status=1).summary["failures"][0]["message"]
    assert collection.out.walk() == []


def test_an_export_is_an_item_that_can_be_held_and_is_audited(collection):
    collection.put([specimen(1)]).export("dwca")
    [item] = stackroom("items", "list", "--json").summary
    assert events_of(collection, "dwca") == ["checked", "exported"]
    stackroom("items", "hold", item["id"])
    assert collection.put([specimen(2)]).export("dwca").findings("ON_HOLD")
    stackroom("items", "release", item["id"])
    collection.file("dwca").write_bytes(b"rot")
    assert stackroom("components", "run", "fixity", "--json").findings("CHECKSUM_MISMATCH")


@pytest.mark.parametrize(
    ("change", "said"), [({"format": 3}, "later stackroom"), ({"fingerprint": "x"}, "damaged")]
)
def test_a_record_that_cannot_be_read_is_never_overwritten(collection, change, said):
    collection.put([specimen(1)]).export("dwca")
    record = collection.out / ".stackroom/exports/dwca.zip/release.json"
    record.write_bytes(json.dumps(json.loads(record.read_bytes()) | change).encode())
    assert said in collection.put([specimen(2)]).export("dwca", status=1).out
    assert collection.tables("dwca")["Occurrence"][0]["id"] == doi(1)
