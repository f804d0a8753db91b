"""The EML that is built from the settings and the records, and the checks of one that is supplied."""

import json
import shutil
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st
from lxml import etree

from flows.exports import ExportRequest, export_specimens
from tasks.common.errors import UsageError
from tasks.common.storage import locate
from tasks.exports.checks import record_checker
from tasks.exports.metadata import coverage, eml, eml_schema, licences
from tasks.exports.metadata.eml_writing import DatasetDescription, StatedMetadata
from tasks.exports.settings import DatasetSettings
from tests.support.mapped import mapped
from tests.support.specimens import at, event, members, real, specimen

CC0, BY, NC = licences.CC0, licences.CC_BY, licences.CC_BY_NC


def built(*specimens, **stated):
    description = DatasetDescription(
        StatedMetadata(**stated), mapped(*specimens).output.coverage, len(specimens)
    )
    return description.document("urn:a", datetime(2020, 1, 2, tzinfo=UTC))


def texts(document, path):
    return etree.fromstring(document).xpath(f"dataset/{path}/text()")


@pytest.mark.parametrize(
    ("text", "licence"),
    [
        *(
            (one, CC0)
            for one in (
                "CC0",
                "cc0-1.0",
                "CC0 1.0 Universal",
                "https://creativecommons.org/publicdomain/zero/1.0/",
            )
        ),
        *((one, BY) for one in ("CC BY 4.0", "CC_BY_4_0", "https://spdx.org/licenses/CC-BY-4.0.html")),
        *((one, NC) for one in ("CC-BY-NC", "https://creativecommons.org/licenses/by-nc/4.0/deed.en")),
        *((text, one) for one in (CC0, BY, NC) for text in one[1:]),
        *(
            (one, None)
            for one in (
                "All rights reserved",
                "CC BY-SA 4.0",
                "CC BY-NC-ND 4.0",
                "CC BY 3.0",
                "not CC0",
                "0",
                "",
            )
        ),
        ("https://creativecommons.org/publicdomain/mark/1.0/", None),
    ],
)
def test_a_licence_is_known_however_it_is_spelt(text, licence):
    assert licences.recognised(text) == licence


@pytest.mark.parametrize(
    ("own", "stated", "licence"),
    [
        (["CC0", CC0.url], None, CC0),
        (["CC0", "CC BY-NC 4.0", "CC BY 4.0"], None, NC),
        (["CC0", None], None, None),
        (["CC0", "All rights reserved"], None, None),
        ([None], BY, BY),
    ],
)
def test_the_licence_is_the_stated_one_or_covers_every_record(own, stated, licence):
    records = (specimen(at, dcterms_license=text) for at, text in enumerate(own))
    assert eml.read(built(*records, licence=stated)).gbif_licence == licence


def test_the_coverage_leaves_out_wrong_values_other_events_and_withdrawn_records():
    document = built(
        specimen(
            1,
            ods_hasEvents=[
                at(-10.5, 20)[0] | {"dwc:eventDate": "1900-02"},
                at(80, 80)[0] | {"dwc:eventDate": "1800"},
            ],
        ),
        specimen(2, ods_hasEvents=[at(5, -30)[0] | {"dwc:year": 1950}]),
        specimen(3, ods_hasEvents=[at(500, 100)[0] | {"dwc:eventDate": "2999"}]),
        specimen(4, ods_hasEvents=[at(60, 60)[0] | {"dwc:eventDate": "2000"}], ods_status="Draft"),
    )
    assert texts(document, "coverage//boundingCoordinates/*") == ["-30", "20", "5", "-10.5"]
    assert texts(document, "coverage//calendarDate") == ["1900-02-01", "1950-12-31"]


@given(st.lists(st.lists(st.integers(0, 300), max_size=300), max_size=4), st.randoms())
def test_coverage_is_the_same_in_any_order_and_bounded(lots, chance):
    def gathered():
        whole = coverage.Coverage()
        for lot in lots:
            whole.add(coverage.Coverage({"family": set(map(str, lot))}))
        return whole.listed("family")

    first, names = gathered(), sorted({str(one) for lot in lots for one in lot})
    chance.shuffle(lots)
    assert gathered() == first == (names if len(names) <= coverage.MOST_NAMES else [])


@pytest.mark.parametrize(
    "stated", [{}, {"contact_name": "Curator"}, {"title": "<A> & \x00", "contact_email": "a@example.org"}]
)
def test_a_built_eml_is_valid_whatever_is_known(shared, stated):
    odd = specimen(
        2,
        ods_organisationName="A\x01 & B",
        ods_hasEvents=[event({"dwc:country": "Peru"}, dwc_eventDate="0999-01-02")],
    )
    for records in ([specimen(1)], [odd, specimen(3, ods_organisationName="C")]):
        assert eml_schema.faults(built(*records, **stated), locate(str(shared / "exports/schemas"))) == []


def test_the_real_samples_get_an_eml_that_gbif_takes(collection, shared, monkeypatch):
    for name, value in {
        "CONTACT_NAME": "Head of Collections",
        "CONTACT_EMAIL": "data@example.org",
        "ABSTRACT": "Types.",
    }.items():
        monkeypatch.setenv(f"STACKROOM_EXPORTS__{name}", value)
    summary = collection.put(real(shared, "specimens")).export("dwc-dp").summary
    files = members(collection.file("dwc-dp").read_bytes())
    document, descriptor = files["eml.xml"], json.loads(files["datapackage.json"])
    about = eml.read(document)
    assert about.faults == eml_schema.faults(document, locate(str(shared / "exports/schemas"))) == []
    assert not [note for note in summary["notes"] if "EML" in note]
    assert (about.gbif_licence, descriptor["licenses"][0]["name"]) == (CC0, "CC0-1.0")
    assert "Naturalis Biodiversity Center" in about.creators
    assert about.description.startswith("Types.\n\n19 specimen records of ")
    assert texts(document, "contact/electronicMailAddress") == ["data@example.org"]
    assert {"Plantae", "Aves", "Euphorbiaceae"} <= set(texts(document, "coverage//taxonRankValue"))
    assert "El Salvador; " in texts(document, "coverage//geographicDescription")[0]
    assert texts(document, "coverage//calendarDate") == ["1930-05-20", "2006-08-22"]
    assert descriptor["profile"] == "https://dwc-prerelease.rs.tdwg.org/dwc-dp/1.0_DEV/dwc-dp-profile.json"


def test_an_eml_that_cannot_be_completed_says_what_to_set(collection, monkeypatch):
    notes = " ".join(collection.put([specimen(1)]).export("dwca").summary["notes"])
    assert "exports.licence" in notes
    assert "exports.publisher" in notes
    monkeypatch.setenv("STACKROOM_EXPORTS__LICENCE", "CC BY-SA")
    collection.export("dwca", status=2)


@pytest.mark.parametrize(
    ("name", "lacks", "is_valid"),
    [
        ("kew", ["intellectualRights"], True),
        ("luxembourg", [], True),
        ("rbins", [], True),
        ("naturalis", [], False),
        ("naturalis-tunicata-edited", ["creator", "contact"], False),
    ],
)
def test_institutions_own_documents_are_judged_rightly(shared, name, lacks, is_valid):
    document = (shared / f"exports/records/eml/{name}.xml").read_bytes()
    assert [element for element, _ in eml.read(document).faults] == lacks
    assert (eml_schema.faults(document, locate(str(shared / "exports/schemas"))) == []) == is_valid


def test_an_invalid_eml_is_in_the_fix_list_and_fails_a_strict_export(collection, shared, monkeypatch):
    monkeypatch.setenv("STACKROOM_EXPORTS__SCHEMA_FOLDER", str(shared / "exports/schemas"))
    (supplied := collection.root / "eml.xml").write_bytes(
        b"<eml><dataset><title>Birds</title></dataset></eml>"
    )
    collection.put([specimen(1)]).export("dwca", f"--eml={supplied}", "--strict", status=1)
    assert not collection.file("dwca").exists()
    fields = ["abstract", "contact", "creator", "eml", "intellectualRights", "line 1"]
    assert [(row["code"], row["field"]) for row in collection.listed("dwca", "fixes")] == [
        ("INVALID_EML", one) for one in fields
    ]


def test_a_schema_that_imports_by_address_is_completed_from_the_folder(shared, tmp_path):
    schemas, document = shared / "exports/schemas", built(specimen(1))
    shutil.copytree(schemas / eml_schema.FOLDER, tmp_path / eml_schema.FOLDER, copy_function=shutil.copyfile)
    for file in tmp_path.glob("*/1.3/*.xsd"):
        file.write_bytes(file.read_bytes().replace(b"../../dwc-text/xml.xsd", b"http://127.0.0.1:9/xml.xsd"))
    with pytest.raises(UsageError, match=r"xml\.xsd"):
        eml_schema.faults(document, locate(str(tmp_path)))
    shutil.copyfile(schemas / "dwc-text/xml.xsd", tmp_path / eml_schema.FOLDER / "xml.xsd")
    assert eml_schema.faults(document, locate(str(tmp_path))) == []


def test_a_dataset_has_its_own_title_and_licence(collection, monkeypatch):
    monkeypatch.setenv("STACKROOM_EXPORTS__TITLE", "Everything")
    collection.put([specimen(1, dcterms_license="CC BY-NC 4.0")])
    dataset = DatasetSettings(
        specimens=str(collection.specimens), out=f"{collection.out}/", title="Birds", licence="CC0"
    )
    summary = export_specimens.fn(ExportRequest.of(dataset))
    about = eml.read(members(collection.file("dwca").read_bytes())["eml.xml"])
    assert (about.title, about.gbif_licence) == ("Birds", CC0)
    assert "The EML gives the licence CC0-1.0, but some records state CC BY-NC 4.0." in summary.notes


def test_coverage_is_whole_however_often_it_is_merged(monkeypatch):
    monkeypatch.setattr(record_checker, "_SPECIMENS_KEPT", 2)
    found = mapped(
        *(specimen(n, ods_hasEvents=at(n, -n), dwc_datasetName=f"{n}") for n in range(1, 8))
    ).output.coverage
    assert (found.latitudes, found.longitudes, found.listed("datasetName")) == (
        [1, 7],
        [-7, -1],
        list("1234567"),
    )
