"""A collection's own tables, as people keep them."""

import gzip
import io
import sqlite3
from contextlib import closing
from datetime import datetime

import openpyxl
import pytest
import sqlalchemy

from flows.exports import ExportRequest
from tasks.exports.tabular import staging
from tests.support import servers
from tests.support.commands import stackroom
from tests.support.sheets import Sheets, as_csv, ipt_archive, published_bytes, record
from tests.support.specimens import column, members

HEADER = "occurrenceID,catalogNumber,basisOfRecord,scientificName,locality,decimalLatitude,decimalLongitude"
CLEAN = f"{HEADER}\na,007,Occurrence,Bellis,For\u00eat,52.5,1.25\nb,008,Occurrence,Poa,NA,,\n"
MEANT = {
    "007": {"id": "a", "occurrenceID": "a", "scientificName": "Bellis", "locality": "For\u00eat"}
    | {"decimalLatitude": "52.5", "decimalLongitude": "1.25"},
    "008": {"id": "b", "occurrenceID": "b", "scientificName": "Poa", "locality": "NA"},
}
MEANT = {key: row | {"catalogNumber": key, "basisOfRecord": "Occurrence"} for key, row in MEANT.items()}
SEMICOLONS = CLEAN.replace(",", ";").replace(".", ",")


def workbook(rows, formats=(), **others):
    book = openpyxl.Workbook()
    for title, own in {"Sheet": rows, **others}.items():
        sheet = book[title] if title in book else book.create_sheet(title)
        for row in own:
            sheet.append(row)
    for cell, number_format in formats:
        book["Sheet"][cell].number_format = number_format
    book.save(file := io.BytesIO())
    return file.getvalue()


@pytest.mark.parametrize(
    "saved",
    [
        gzip.compress(CLEAN.encode()),
        f"Herbarium;;;\n\n{SEMICOLONS};;;;;;\n\n".replace("\n", "\r\n").encode("cp1252"),
        CLEAN.replace(",", "\t").encode("utf-16"),
        CLEAN.replace("catalogNumber", " Catalog  number")
        .replace("locality", "dwc:LOCALITY")
        .encode("utf-8-sig"),
        CLEAN.replace(",", ", ").replace("Poa", '"Poa"').encode() + b"Total,2,,,,,\n",
        CLEAN.replace("\nb,", f",,\n{HEADER}\n \n b ,").encode(),
    ],
    ids=[
        "gzip",
        "title and semicolons",
        "unicode text",
        "headings",
        "spaces and a total",
        "stray cells and header",
    ],
)
def test_a_file_as_people_save_it_gives_the_same_records(sheets, saved):
    sheets.put(saved).export()
    assert (sheets.records(), sheets.problems()) == (MEANT, [])


def test_a_workbook_is_read_as_excel_shows_it(sheets):
    header = ["occurrenceID", "catalogNumber", "eventDate", "decimalLatitude", "decimalLongitude"]
    rows = [["Title"], [], header, ["a", 7, datetime(1987, 6, 3), 1e-05, 0.1 + 0.2], [], ["b", "08", 31931]]
    rows += [["c", 9, datetime(1987, 6, 1)], ["d", 10, "03/06/1987", "#REF!"]]
    content = workbook(rows, [("B4", "00000"), ("C7", "mmm-yy")], Notes=[["Ask the curator"]])
    result = sheets.put(content, "table.xlsx").export()
    records = sheets.records()
    assert {name: row.get("eventDate") for name, row in records.items()} == (
        {"00007": "1987-06-03", "08": "1987-06-03", "9": "1987-06", "10": None}
    )
    assert (records["00007"]["decimalLatitude"], records["00007"]["decimalLongitude"]) == ("0.00001", "0.3")
    assert records["10"]["verbatimEventDate"] == "03/06/1987"
    assert {("8", "AMBIGUOUS_DATE"), ("8", "DAMAGED_CELL")} < set(sheets.problems())
    assert "the sheet Sheet was read, and not Notes" in result.out


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (b"catalogNumber,locality\n1,x\n", "no column for occurrenceID"),
        (b"occurrenceID,locality,Locality\n1,x,y\n", "two columns for locality"),
        (
            b'occurrenceID,locality,sex\n1,"Big wood,male\n2,x,male\n3,the "Oak",male\n',
            "row 2: a double quote",
        ),
        (b'occurrenceID,sex,locality\n1,male,"Big wood\n2,male,x\n', "row 2: a double quote"),
        (b"", "has no header"),
        (b"PK\x03\x04 and no more", "cannot be read as an xlsx"),
        (workbook([["occurrenceID", "sensitive"], ["a", "=1+1"]]), "never calculated"),
        (workbook([["occurrenceID"], ["a"]], More=[["occurrenceID"], ["b"]]), "on several sheets"),
        (ipt_archive(Event=[{"id": "1"}]), "no Occurrence core"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_table_that_cannot_be_meant_is_refused_with_its_cause(sheets, content, said):
    assert said in sheets.put(content).export(status=2).said
    assert not sheets.file("dwca").exists()


@pytest.mark.slow
def test_a_mapping_renames_sets_joins_and_translates(sheets):
    rows = [
        {
            "No.": "007",
            "Genus": "Poa",
            "Sp": "annua",
            "Sex": "M",
            "When": "03/06/1987",
            "Locality": "Shelf 3",
        },
        {
            "No.": "008",
            "Genus": "Poa",
            "Sp": "",
            "Sex": "",
            "When": "",
            "Price": "SECRET",
            "Individual count": "2",
        },
    ]
    mapping = [
        {"column": "no", "term": "Catalog Number"},
        {"term": "occurrenceID", "value": "urn:x:{No.}"},
        {"term": "scientificName", "value": "{Genus} {Sp}"},
        {"term": "basisOfRecord", "value": "PreservedSpecimen"},
        {"column": "Sex", "term": "sex", "translate": "m=male; (empty)=unknown"},
        {"column": "When", "term": "eventDate", "format": "month/day/year"},
        {"column": "Locality", "term": ""},
    ]
    result = sheets.put(rows, columns=mapping).export("dwca", "dwc-dp", "--where=Price!=free")
    terms = ("occurrenceID", "scientificName", "genus", "sex", "eventDate", "individualCount", "references")
    assert [[*map(row.get, terms)] for row in sheets.records().values()] == [
        ["urn:x:007", "Poa annua", "Poa", "male", "1987-03-06", None, None],
        ["urn:x:008", "Poa", "Poa", "unknown", None, "2", None],
    ]
    assert "are not published: Locality, Price." in result.out
    assert [text for text in (b"SECRET", b"Price", b"Shelf") if text in published_bytes(sheets.out)] == []
    package = sheets.tables("dwc-dp")
    assert column(package["material"], "digitalSpecimenID") == ["", ""]
    assert ("individualCount", "2") in [
        (r["assertionType"], r["assertionValue"]) for r in package["material-assertion"]
    ]


@pytest.mark.parametrize(
    ("rule", "said"),
    [
        ({"column": "catalogNumber", "term": "catalogueNumber"}, "Did you mean catalogNumber?"),
        ({"column": "Nowhere", "term": "locality"}, "has no column Nowhere"),
        ({"column": "", "term": "occurrenceID", "value": "same"}, "no column for occurrenceID"),
        ({"column": "catalogNumber", "term": "sex", "translate": "m male"}, "has no ="),
        ({"column": "catalogNumber", "term": "eventDate", "format": "backwards"}, "is not a format"),
    ],
)
def test_a_wrong_mapping_is_refused(sheets, rule, said):
    assert said in sheets.put([record(1)], columns=[rule]).export(status=2).said


@pytest.mark.parametrize("name", ["columns.csv", "columns.xlsx"])
def test_a_starter_mapping_works_as_it_is_and_is_never_replaced(sheets, name):
    rows = [
        {"Cat No": "01", "Species": "Poa annua", "Colector": "x", "Lat": "-1,5", "Long": "2", "Notes": "=A1"}
    ]
    sheets.put(rows, media=[{"Cat No": "01", "URL": "https://example.org/1.jpg"}])
    command = "export", "columns", *sheets.source, f"--out={sheets.root / name}"
    stackroom(*command)
    assert "may have your corrections" in stackroom(*command, status=2).said
    sheets.flags["columns"] = sheets.root / name
    assert sheets.export().counts["media"] == 1
    assert sheets.records()["01"] == record(1, scientificName="Poa annua") | {
        **dict.fromkeys(("id", "occurrenceID", "catalogNumber"), "01"),
        "decimalLatitude": "-1.5",
        "decimalLongitude": "2",
    }


@pytest.mark.slow
def test_rows_fail_the_same_checks_as_specimens_by_their_number(sheets):
    faults = {
        "MISSING_BASIS_OF_RECORD": {"basisOfRecord": ""},
        "UNKNOWN_BASIS_OF_RECORD": {"basisOfRecord": "Sheet"},
        "MISSING_SCIENTIFIC_NAME": {"scientificName": "", "locality": "two\nlines"},
        "BAD_COORDINATES": {"decimalLatitude": "0.0", "decimalLongitude": "0"},
        "BAD_DATE": {"dateIdentified": "1999-02-30"},
        "DATES_DISAGREE": {"eventDate": "1999-02-03", "month": "March"},
        "UNKNOWN_COUNTRY_CODE": {"countryCode": "UK"},
        "NEGATIVE_UNCERTAINTY": {"coordinateUncertaintyInMeters": "-1"},
        "MINIMUM_ABOVE_MAXIMUM": {"minimumDepthInMeters": "10", "maximumDepthInMeters": "9,5"},
        "COORDINATES_TOO_PRECISE": {"dataGeneralizations": "to 10 km", "locality": "52.1234, 1.2345"},
        "CONTROL_CHARACTER": {"habitat": "a\x85b"},
        "BAD_MODIFIED_DATE": {"modified": "yesterday"},
        "BAD_NUMBER": {"individualCount": "many"},
        "OUTSIDE_COUNTRY": {"country": "Chile", "decimalLatitude": "33.4", "decimalLongitude": "-70.6"},
    }
    sheets.put([record(at, **fault) for at, fault in enumerate(faults.values())]).export()
    assert sheets.problems() == [(str(at), code) for at, code in enumerate(faults, 2)]
    assert "checks failed" in sheets.export("--strict", status=1).said


def test_rows_that_cannot_be_records_hold_even_a_first_export(sheets):
    rows = [record(1), record(1), record(2), record(2, sex="male"), record(3, occurrenceID=""), record(4)]
    sheets.put(as_csv(rows) + b"\nTotal,5\n")
    assert sheets.export(status=1).findings("HAS_UNUSABLE_ROWS")[0]["message"].startswith("4 rows")
    assert sheets.problems() == [(row, "UNUSABLE_ROW") for row in ("4", "5", "6", "9")]
    assert not sheets.file("dwca").exists()
    sheets.export("--force")
    assert [*sheets.records()] == ["C1", "C2", "C4"]
    sheets.put([*rows, record(5, occurrenceID=""), record(6, occurrenceID="")]).export(status=1)


def test_the_order_of_rows_and_the_size_of_parts_change_nothing(sheets, monkeypatch):
    rows = [record(at, locality="x" * 4000, eventID="e", year="1999") for at in range(300)]
    assert sheets.put(rows).export().counts["exported"] == 300
    monkeypatch.setattr(staging, "BYTES_PER_PART", 1)
    assert sheets.put(rows[::-1]).export().counts["unchanged"] == 1


@pytest.mark.slow
def test_further_tables_are_joined_by_their_key(root, monkeypatch):
    media = [
        {"catalogNumber": "C1", "accessURI": "https://example.org/1.jpg", "license": "CC0"},
        {"catalogNumber": "C2", "accessURI": "https://example.org/1.jpg", "license": "CC0"},
        {"catalogNumber": "C2", "accessURI": "https://example.org/later.jpg", "available": "2999-01-01"},
        {"catalogNumber": "C9", "accessURI": "https://example.org/9.jpg"},
    ]
    names = [
        {
            "catalogNumber": "C2",
            "scientificName": "Poa annua",
            "dateIdentified": "2001",
            "identifiedBy": "A | B",
        },
        {"catalogNumber": "C2", "scientificName": "Poa trivialis", "dateIdentified": "1950"},
    ]
    rows = [record(1, occurrenceStatus="absent"), record(2, scientificName="")]
    sheets = Sheets(root).put(rows, media=media, identifications=names)
    counts = sheets.export("dwca", "dwc-dp").counts
    assert (counts["media"], counts["left_out_embargoed_media"]) == (1, 1)
    assert sheets.problems() == [("5", "UNMATCHED_ROW")]
    assert sheets.records()["C2"]["scientificName"] == "Poa annua"
    archive, package = sheets.tables("dwca"), sheets.tables("dwc-dp")
    assert (
        column(archive["Multimedia"], "id")
        == column(package["material-media"], "materialEntity_fk")
        == ["id-1", "id-2"]
    )
    assert column(archive["Identification"], "scientificName") == ["Poa annua", "Poa trivialis"]
    assert column(package["identification"], "identifiedBy") == ["", "", "A | B"]
    assert column(package["occurrence"], "occurrenceStatus") == ["detected", "notDetected"]
    sheets.write("media", media[:1]).export(status=1)


@pytest.mark.slow
def test_workers_of_a_cluster_give_the_same_files(sheets, scheduler):
    sheets.put([record(1), record(2, scientificName="Poa")]).protect("Poa").export("dwca", "dwc-dp")
    assert sheets.export("dwca", "dwc-dp", f"--scheduler={scheduler}").counts["unchanged"] == 2


@pytest.mark.slow
def test_an_archive_is_read_by_its_descriptor(sheets):
    eml = b"<eml><dataset><title>Old</title></dataset></eml>"
    archive = ipt_archive(
        eml,
        {"institutionCode": "DEMO"},
        Occurrence=[{"id": "1", **record(1, locality='"Big" wood')}],
        Multimedia=[{"id": "1", "identifier": "https://example.org/1.jpg"}],
        MeasurementOrFact=[{"id": "1", "measurementType": "height", "measurementValue": "3"}],
        Permit=[{"id": "1", "permitText": "x"}],
    )
    result = sheets.put(archive, "old.zip").export("dwca", "dwc-dp")
    assert sheets.records()["C1"] == record(1, id="id-1", locality='"Big" wood', institutionCode="DEMO")
    found = sheets.tables("dwca")
    assert column(found["Multimedia"], "accessURI") == ["https://example.org/1.jpg"]
    assert column(found["ExtendedMeasurementOrFact"], "id") == ["id-1"]
    assert "height" in column(sheets.tables("dwc-dp")["material-assertion"], "assertionType")
    assert members(sheets.file("dwca").read_bytes())["eml.xml"] == eml
    assert "The extension Permit" in result.out


@pytest.mark.parametrize("is_in_place", [False, True])
def test_a_first_export_shows_the_identifiers_that_differ_from_ipts(sheets, is_in_place):
    old = [{"id": at, **record(at)} for at in range(30)]
    old[3]["informationWithheld"] = "locality"
    if is_in_place:
        sheets.file("dwca").write_bytes(ipt_archive(Occurrence=old))
    else:
        sheets.write("last-release", ipt_archive(Occurrence=old), "ipt.zip")
    rows = [record(at) for at in range(31)]
    sheets.put([record(0, occurrenceID="new"), *rows[1:]]).export(status=1)
    assert [hold["code"] for hold in sheets.report("dwca")["holds"]] == [
        "CHANGES_IDENTIFIERS",
        "REVEALS_PLACES",
    ]
    changes = [
        (r["change"], r["occurrence_id"], r["previous_occurrence_id"])
        for r in sheets.listed("dwca", "changes")
    ]
    assert changes == [("added", "id-30", ""), ("renamed", "new", "id-0")]
    rows[3]["sensitive"] = "yes"
    assert "1 added, 0 changed, 0 removed, 0 renamed" in sheets.put(rows).export().out
    assert "1 renamed" in sheets.put([record(0, occurrenceID="new"), *rows[1:]]).export().out


def test_a_query_is_read_and_cannot_write(sheets):
    with closing(sqlite3.connect(path := str(sheets.root / "c.db"))) as database:
        database.executescript(
            "CREATE TABLE s (n, lat REAL); INSERT INTO s VALUES ('007', 1e-5), ('008', NULL);"
            "CREATE TABLE m (n, uri); INSERT INTO m VALUES ('007', 'https://example.org/1.jpg')"
        )
    sheets.flags = {
        "table": f"sqlite:///{path}",
        "media-query": "SELECT n AS occurrenceID, uri AS accessURI FROM m",
    }
    for writing in (
        "DELETE FROM s",
        "SELECT 1; DELETE FROM s",
        "WITH x AS (SELECT 1) DELETE FROM s RETURNING n",
    ):
        sheets.export(f"--query={writing}", status=2)
    query = (
        "SELECT n occurrenceID, n catalogNumber, lat decimalLatitude FROM s WHERE n LIKE '0%' AND ':x' <> '';"
    )
    assert sheets.export(f"--query={query}").counts["media"] == 1
    assert [row.get("decimalLatitude") for row in sheets.records().values()] == ["0.00001", None]


def test_postgresql_is_only_read_and_its_password_is_told_to_nobody(sheets, postgresql, home):
    url = sqlalchemy.make_url(servers.new_database(postgresql))
    url = url.set(password=url.password or "hunter2")
    with sqlalchemy.create_engine(url, poolclass=sqlalchemy.NullPool).begin() as connection:
        connection.exec_driver_sql("CREATE SEQUENCE counter")
    sheets.flags = {"table": url.render_as_string(hide_password=False)}
    query = "SELECT n AS occurrenceID, n AS catalogNumber, DATE '1999-04-03' AS eventDate, '5%' AS habitat"
    results = [
        sheets.export("--query=SELECT nextval('counter') AS occurrenceID", status=2),
        sheets.export(f"--query={query} FROM generate_series(1, 3) AS n", "--verbose"),
    ]
    assert "read-only" in results[0].said
    assert (sheets.records()["3"]["eventDate"], sheets.records()["3"]["habitat"]) == ("1999-04-03", "5%")
    for wrong in (
        sheets.flags["table"] + "?hunter2=hunter2",
        "nodriver://u:hunter2@h/d",
        "x://u:p@hunter2@h",
    ):
        sheets.flags["table"] = wrong
        results.append(sheets.export("--query=SELECT 1", status=None))
    stored = b"".join(file.read_bytes() for file in home.rglob("*") if file.is_file())
    told = "".join(result.said for result in results).encode() + stored + published_bytes(sheets.out)
    assert (url.password.encode() in told, b"hunter2" in told) == (False, False)


def test_a_flow_takes_no_address_with_a_password():
    with pytest.raises(ValueError, match=r"exports\.databases"):
        ExportRequest(products=["dwca"], out="x", table="postgresql://u:p@h/d", query="SELECT 1")


def test_a_table_is_never_overwritten_and_has_no_doi_list(sheets):
    table = sheets.put([record(1)]).flags["table"]
    assert (
        "both read and written"
        in stackroom("export", "dwca", f"--table={table}", f"--out={table}", status=2).said
    )
    assert "no DOI" in sheets.export("dwca", "doi-list", status=2).said
