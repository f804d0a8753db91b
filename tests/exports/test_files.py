"""Record files as people really have them, and as they should not be."""

import gzip
import json
import random

import pytest

from tasks.exports.sources import files
from tests.support.commands import stackroom
from tests.support.specimens import Collection, at, doi, event, image, json_lines, members, ods, specimen

RECORDS = [specimen(number, "a", dwc_preparations="Präparat ½ \u2028") for number in range(3)]
TEXT = "".join(f"{json.dumps(record, ensure_ascii=False)}\n" for record in RECORDS)
SPELLINGS = {
    "byte-order mark": TEXT.encode("utf-8-sig"),
    "CRLF, blank lines and no last line end": ("\r\n" + TEXT.replace("\n", "\r\n \r\n")).rstrip().encode(),
    "UTF-16 from PowerShell": TEXT.replace("\n", "\r\n").encode("utf-16"),
    "CR alone": TEXT.replace("\n", "\r").encode(),
    "a mark before a blank line": f"\n{TEXT}".encode("utf-8-sig"),
    "a search's whole reply": json_lines([{"hits": {"hits": [{"_source": one} for one in RECORDS]}}]),
    "an API's list": json.dumps({"data": [{"attributes": one} for one in RECORDS]}, indent=1).encode(),
    "gzip": gzip.compress(TEXT.encode()),
    "gzip files joined": b"".join(gzip.compress(json_lines([record])) for record in RECORDS),
    "files with marks joined": b"".join(b"\xef\xbb\xbf" + json_lines([record]) for record in RECORDS),
    "an array": json.dumps(RECORDS).encode(),
    "indented, as jq prints": "\n".join(json.dumps(record, indent=2) for record in RECORDS).encode(),
    "search hits": json_lines({"_id": "x", "_source": record} for record in RECORDS),
    "API replies": json_lines({"data": {"attributes": record}} for record in RECORDS),
    "keys and lines in another order": json_lines(dict(reversed(one.items())) for one in RECORDS[::-1]),
    "a record twice": json_lines(RECORDS + RECORDS[:1]),
    "unknown keys, nulls and empty lists": json_lines(
        record | ods(x_y={"z": [1]}, dwc_disposition=None, ods_hasEvents=[]) for record in RECORDS
    ),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_another_spelling_gives_the_same_files(disk, spelling):
    clean, varied = (Collection(disk / name).put(RECORDS, [image("a")]) for name in ("clean", "varied"))
    varied.specimens.write_bytes(SPELLINGS[spelling])
    for collection in (clean, varied):
        assert collection.export("dwca", "--where=ods:specimenName=bellis PERENNIS").counts["exported"] == 3
    assert varied.data_files() == clean.data_files()
    assert varied.listed("dwca", "fixes") == []


@pytest.mark.parametrize("packed", [False, True])
def test_every_unreadable_line_is_named_and_nothing_is_published(any_collection, monkeypatch, packed):
    monkeypatch.setattr(files, "BYTES_PER_PARTITION", 500)
    bad = [
        b'{"@id": ',
        b"[1]",
        b'{"a": 1}',
        b'{"@id": "\xe9"}',
        b'{"a":' * 5000,
        json_lines([image("a")]).strip(),
    ]
    data = b"".join(json_lines([specimen(number)]) + line + b"\n" for number, line in enumerate(bad))
    any_collection.put([]).specimens.write_bytes(gzip.compress(data) if packed else data)
    failures = any_collection.export(status=1).summary["failures"]
    said = {int(one["subject"].rpartition(" ")[2]): one["message"] for one in failures}
    causes = ["not JSON", "not a JSON object", "no @id", "UTF-8", "nested too deeply", "an ods:DigitalMedia"]
    assert sorted(said) == [2, 4, 6, 8, 10, 12]
    assert [cause for at, cause in enumerate(causes, 1) if cause not in said[2 * at]] == []
    assert any_collection.out.walk() == []


@pytest.mark.parametrize(
    ("content", "status", "said"),
    [
        (gzip.compress(json_lines(map(specimen, range(5000))))[:-900], 1, "cut short"),
        (b"PK\x03\x04", 2, "is a zip file"),
        (b"BZh91AY", 2, "is a bzip2 file"),
        (b'{"@id": "a", "dwc:year": NaN}', 1, "NaN"),
        (b"id,name\n" + b"1,a\n" * 500, 1, "Only the first 100"),
        (b'[{"@id": "a"},\n{"@id" "b"}]', 1, "line 2 column 8"),
        (b'{"@id": "' + b"a" * (17 << 20) + b'"}\n', 1, "over 16 MiB"),
    ],
    ids=["cut short", "zip", "bzip2", "NaN from pandas", "CSV", "broken array", "endless line"],
)
def test_a_wrong_file_is_refused_with_the_cause(collection, content, status, said):
    collection.put([]).specimens.write_bytes(content)
    assert said in collection.export(status=status).out
    assert collection.out.walk() == []


def test_a_value_of_another_type_is_read_as_well_as_it_can_be_and_named(collection):
    record = specimen(
        1,
        dwc_preparations=["skin", "skull"],
        dwc_disposition={"a": 1},
        dwc_collectionCode=7,
        ods_hasEvents=event(at("52.5", 4)[0]["ods:hasLocation"], dwc_year="1900"),
    )
    collection.put([record]).export("dwca")
    [row] = collection.tables("dwca")["Occurrence"]
    names = "preparations", "disposition", "collectionCode", "decimalLatitude", "year"
    assert [row[name] for name in names] == ["skin | skull", "", "7", "52.5", "1900"]
    fixes = collection.listed("dwca", "fixes")
    assert {(fix["catalogue_number"], fix["code"]) for fix in fixes} == {("C-1", "UNEXPECTED_TYPE")}
    assert [fix["field"] for fix in fixes if "Events" in fix["field"]] == [
        "ods:hasEvents",
        "ods:hasEvents.dwc:year",
        "ods:hasEvents.ods:hasLocation.ods:hasGeoreference.dwc:decimalLatitude",
    ]


def test_text_that_looks_like_something_else_stays_as_it_is(collection):
    texts = ["007", "NA", "null", "1e5", "\\N", "a\x00b", "😀"]
    collection.put(specimen(at, dwc_preparations=text) for at, text in enumerate(texts)).export()
    assert [row["preparations"] for row in collection.tables("dwca")["Occurrence"]] == texts
    assert [row["preparations"] for row in collection.tables("dwc-dp")["material"]] == texts


def test_no_matching_record_gives_no_file_and_points_at_a_misspelt_field(collection):
    result = collection.put([specimen(1)]).export("--where=dwc:preparation=skin")
    assert collection.out.walk() == []
    assert any("No record has the field dwc:preparation" in note for note in result.summary["notes"])


def test_a_doi_list_of_media_has_an_empty_second_column(collection):
    collection.put([], map(image, "ab")).export("doi-list", "--target=Media")
    assert [[*row.values()] for row in collection.tables("doi-list")["doi-list"]] == [
        [doi("b"), ""],
        [doi("a"), ""],
    ]


def test_one_product_goes_to_the_file_that_is_named(collection):
    collection.put([specimen(1, "a")])
    result = stackroom("export", "dwca", f"--specimens={collection.specimens}", "--out=new/birds.zip")
    assert "1 link to media went unfollowed" in result.out
    assert "new/birds.zip is published" in result.out


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ("dwca", "needs one source"),
        ("dwca --specimens=s --elasticsearch=http://127.0.0.1:1", "needs one source"),
        ("dwca --elasticsearch=127.0.0.1:1", "not a server's address"),
        ("dwca --specimens=absent", "There is no file"),
        ("dwca dwcd --specimens=s", "no product dwcd"),
        ("dwca --media=s --target=media", "made of specimens"),
        ("dwca --specimens=s --where=country", "has no ="),
        ("dwca --specimens=s --where=a==b", "cannot be read"),
        ("dwca --specimens=s --where=a[0].b=c", "one element of a list"),
        ("dwca --specimens=s --eml=s", "is not EML"),
        ("dwca --specimens=s --out=s", "both read and written"),
        ("dwca dwc-dp --specimens=s --out=s", "Give a folder"),
    ],
)
def test_a_wrong_call_is_explained(collection, monkeypatch, arguments, said):
    monkeypatch.chdir(collection.root.path)
    (collection.root / "s").write_bytes(json_lines([specimen(1)]))
    first, *rest = arguments.split()
    assert said in stackroom("export", first, "--out=o", *rest, status=2).err
    assert [entry.location.name for entry in collection.root.walk()] == ["s"]


def test_an_emls_entities_are_not_followed(collection):
    secret, eml = collection.root / "secret", collection.root / "eml.xml"
    secret.write_bytes(b"hidden")
    doctype = f'<!DOCTYPE eml [<!ENTITY x SYSTEM "file://{secret}">]>'
    eml.write_bytes(f"{doctype}<eml><dataset><title>A &x;</title></dataset></eml>".encode())
    said = collection.put([specimen(1)]).export("dwc-dp", f"--eml={eml}", status=2).out
    assert ("uses entities" in said, "hidden" in said, collection.out.walk()) == (True, False, [])


def test_a_pasted_eml_is_published_as_well_formed_xml(collection):
    document = b'<?xml version="1.0"?><eml><dataset><title>Birds</title></dataset></eml>'
    (eml := collection.root / "eml.xml").write_bytes(b"\r\n" + document)
    collection.put([specimen(1)]).export("dwc-dp", f"--eml={eml}")
    published = members(collection.file("dwc-dp").read_bytes())
    assert (json.loads(published["datapackage.json"])["title"], published["eml.xml"]) == ("Birds", document)


@pytest.mark.parametrize("packed", [False, True], ids=["in ranges", "gzip for two workers"])
def test_a_file_on_s3_is_read_once(s3, disk, traffic, monkeypatch, packed):
    monkeypatch.setattr(files, "BYTES_PER_PARTITION", 300_000)
    noise = random.Random(0)
    data = json_lines(specimen(one, dwc_preparations=noise.randbytes(2000).hex()) for one in range(250))
    (source := s3 / "specimens").write_bytes(stored := gzip.compress(data, 1) if packed else data)
    flags = ["--workers=2"] if packed else []
    assert (
        Collection(disk).export("doi-list", *flags, source=[f"--specimens={source}"]).counts["exported"]
        == 250
    )
    assert len(stored) < traffic.bytes < 1.2 * len(stored)
