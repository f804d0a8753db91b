"""The spreadsheet and the supplement table, as librarians keep them."""

import csv
import io
import json
from datetime import date, datetime

import openpyxl
import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from tasks.common.errors import UsageError
from tasks.common.formats.tables import MOST_ROWS, Table
from tasks.common.storage import locate
from tasks.newspapers.sheet.files import read_sheet, sheet_bytes
from tasks.newspapers.sheet.mistakes import find_mistakes
from tasks.newspapers.sheet.numbering import numbering
from tasks.newspapers.sheet.supplements import load_supplements
from tasks.newspapers.sheet.titles import rows_of
from tests.support.commands import stackroom
from tests.support.library import ROW, page, sips

TITLE = "Café, \u201cNews\u201d; it\u2019s"
CELLS = ROW | {"title_parent": TITLE}
HEADER, VALUES = list(CELLS), list(CELLS.values())


def as_csv(rows=(HEADER, VALUES), encoding="utf-8", **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue().encode(encoding)


def as_xlsx(*rows):
    workbook, file = openpyxl.Workbook(), io.BytesIO()
    for row in rows:
        workbook.create_sheet("Notes").append(["an unrelated sheet"])
        workbook.active.append(row)
    workbook.save(file)
    return file.getvalue()


FORMS = {
    "pipe": as_csv(delimiter="|", lineterminator="|\n"),
    "comma with a BOM": as_csv(encoding="utf-8-sig"),
    "semicolon from Windows": as_csv(delimiter=";", encoding="cp1252"),
    "tab as Unicode text": as_csv(delimiter="\t", encoding="utf-16"),
    "all quoted": as_csv(delimiter="|", quoting=csv.QUOTE_ALL),
    "old Mac lines": as_csv(lineterminator="\r"),
    "title and empty rows": as_csv([["Titles, 2021"], [], HEADER, [""] * 7, ["# old"], VALUES, []]),
    "other case": as_csv(
        [
            [name.replace("_", " ").upper() for name in HEADER],
            [*VALUES[:2], "Parent Grouping", "hbu", "ed1", "200.0", "0"],
        ]
    ),
    "MMSID guarded": as_csv([HEADER, [f'="{VALUES[0]}"', *VALUES[1:]]]),
    "xlsx": as_xlsx(["Titles"], [], HEADER, [*VALUES[:5], 200, 0]),
    "JSON": json.dumps([{"row-1": CELLS}]).encode(),
    "JSON with numbers": json.dumps(
        [CELLS | {"MMSID": int(VALUES[0]), "Access": 200, "Magazine": 0}]
    ).encode(),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_usual_form_gives_the_same_sip(library, form):
    library.spreadsheet.write_bytes(FORMS[form])
    library.deliver(page(1))
    assert library.run().summary["findings"] == []
    [sip] = sips(library.ready).values()
    keys = [sip.keys(key) for key in ("objectIdentifierValue", "policyId", "IEEntityType")]
    assert (sip.dc("title"), keys) == (TITLE, [[ROW["MMSID"]], ["200"], ["NewspaperIE"]])


PLAIN = "|".join(ROW), "|".join(ROW.values())
TYPED = {
    "a title in brackets": as_csv([["[Draft] Titles"], ROW, ROW.values()]),
    "a column of row numbers": as_csv([["#", *ROW], ["1", *ROW.values()], ["# a remark"]]),
    "the same in a workbook": as_xlsx(["#", *ROW], [1, *ROW.values()]),
    "a wrapped heading": as_csv([["Notes\n(internal)", *ROW, "More"], ["a", *ROW.values()]]),
    "wrapped column names": as_csv([[name.replace("_", "\n") for name in ROW], ROW.values()]),
    "pipes saved by Excel": f"{PLAIN[0]},,\r\n,,\r\n{PLAIN[1]},,\r\n".encode(),
    "pasted from a web page": as_csv(
        [ROW, (ROW | {"MMSID": f"\u200e{ROW['MMSID']}\u200b", "title_code": "\uff28BU"}).values()]
    ),
    "a tick box": as_csv([ROW, (ROW | {"Magazine": "FALSE"}).values()]),
    "a pasted line break": as_xlsx([*ROW], [*(ROW | {"title_parent": "Bugle_x000D_\n"}).values()]),
}


def row_of(disk, data):
    (disk / "sheet").write_bytes(data)
    table = read_sheet(disk / "sheet")
    [row] = rows_of(table)
    return row, [mistake.message for mistake in find_mistakes(table)]


@pytest.mark.parametrize("form", TYPED)
def test_a_sheet_as_it_is_really_kept_gives_the_same_row(disk, form):
    row, mistakes = row_of(disk, TYPED[form])
    read = row.mmsid, row.title(row.type_name), row.code, row.access, row.kind_and_entity[0]
    assert (read, mistakes) == ((ROW["MMSID"], "Bugle", "HBU", "200", "newspaper"), [])


def test_lists_and_counters_are_read_as_they_are_typed(disk):
    cells = ROW | {"section_codes": "ED1 \u2013 TAB; QFS", "processing_rules": "manual\nwrite_numbering"}
    cells |= {"has_issue_md": "TRUE", "previous_issue": "7.0", "previous_issue_date": "20210105.0"}
    cells |= {"previous_issue_frequency": "monthly"}
    row, mistakes = row_of(disk, as_csv([cells, cells.values()]))
    assert (row.codes("section_codes"), row.switches) == (
        ["ED1", "TAB", "QFS"],
        ["manual", "write_numbering"],
    )
    assert (numbering(row, date(2021, 3, 5)), mistakes) == ({"issue": 9}, [])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"title_parent": "#N/A"}, "title_parent is #N/A, the error of a formula"),
        ({"MMSID": '"991"'}, "has a double quote"),
        ({"Processing rule": "manual"}, "no processing_rules column. Is it Processing rule?"),
        ({"has_issue_md": "x"}, "has_issue_md is not 0 or 1"),
        ({"valid_from": "04-Mar-65"}, "could mean more than one day"),
        ({"valid_from": "44260"}, "a spreadsheet's count of days"),
    ],
)
def test_what_would_be_misread_is_named(disk, change, message):
    cells = ROW | change
    _, [mistake] = row_of(disk, "\n".join(map("|".join, [cells, cells.values()])).encode())
    assert message in mistake


@pytest.mark.parametrize(
    "sheet",
    [
        *(
            as_csv([HEADER, ["991234", "Other", *VALUES[2:3], "OTH", *VALUES[4:]], [mmsid, *VALUES[1:]]])
            for mmsid in (
                "9.91796E+15",
                "9,91796E+15",
                "9917963133502830",
                "9,917,963,133,502,830",
                "#VALUE!",
            )
        ),
        as_xlsx(["Titles"], HEADER, [9917963133502836, *VALUES[1:]]),
    ],
    ids=["scientific", "decimal comma", "rounded", "grouped", "error value", "number cell"],
)
def test_an_mmsid_that_excel_damaged_is_refused_with_its_row(library, sheet):
    library.spreadsheet.write_bytes(sheet)
    library.deliver(page(1))
    assert "row 3 (HBU): MMSID" in library.run(status=2).err
    assert not library.ready.is_folder()


@pytest.mark.parametrize("title", ["Kaikōura Star", "Te Reo o Tūhoe", "Łódź", "Новости", "新聞"])
def test_a_title_in_any_script_is_read_from_plain_utf8(library, title):
    library.titles({"title_parent": title})
    assert rows_of(read_sheet(library.spreadsheet))[0]["title_parent"] == title


def test_a_title_pasted_with_no_break_spaces_names_the_same_sip(library):
    library.titles({"title_parent": "The\xa0Bugle"})
    library.deliver(page(1))
    library.run()
    assert [sip.folder.name.rpartition("__")[2] for sip in sips(library.ready).values()] == ["The_Bugle"]


def test_a_library_whose_ids_end_in_zero_can_say_so(library, monkeypatch):
    monkeypatch.setenv("STACKROOM_NEWSPAPERS__MMSID_SUFFIX", "2830")
    library.titles({"MMSID": "9917963133502830"})
    library.deliver(page(1))
    assert library.run().counts["sips_made_ready"] == 1


@pytest.mark.parametrize("last", ["2021-03-04", "20210304", "4 March 2021", datetime(2021, 3, 4)])
def test_a_title_can_change_its_mmsid_on_a_date(library, last):
    library.spreadsheet.write_bytes(
        as_xlsx(
            [*HEADER, "valid_from", "valid_to"],
            ["99100002836", *VALUES[1:], None, last],
            ["99200002836", *VALUES[1:], "2021-03-05"],
        )
    )
    library.deliver([page(1, day="20210304"), page(1)])
    library.run()
    assert [sip.keys("objectIdentifierValue") for sip in sips(library.ready).values()] == [
        ["99100002836"],
        ["99200002836"],
    ]


def test_check_lists_each_mistake_with_its_row(library):
    library.titles(
        {"processing_rules": "manaul"},
        {},
        {"title_code": "AAA", "processing_type": "parent_groupng"},
        {"title_code": "BBB", "valid_from": "03/04/2021"},
        {"title_code": "CCC", "Magazine": "yes"},
    )
    text = stackroom("newspapers", "check", library.spreadsheet, status=2).out
    for mistake in (
        "row 2 (HBU): processing_rules names 'manaul', which is unknown",
        "Did you mean manual?",
        "row 3 (HBU): Row 2 covers the same pages",
        "row 4 (AAA): There is no processing type",
        "row 5 (BBB): valid_from: '03/04/2021' could mean more than one day",
        "row 6 (CCC): Magazine is not 0 or 1",
    ):
        assert mistake in text


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "no header row"),
        (b"name,age\nAnn,3", "no header row"),
        (b"[{", "not valid JSON"),
        (b'[{"row-1": {"title_code": "A"}, "row-1": {}}]', "'row-1' twice"),
        (b"[" * 100_000, "not valid JSON"),
        (b"PK\x03\x04 cut short", "xlsx"),
        (b'title_code,processing_type\n"open', "row 2: a double quote"),
        (b"title_code,processing_type\n" + b"a,b\n" * (MOST_ROWS + 1), "50,000 rows"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_no_spreadsheet_is_refused_with_the_cause(library, data, message):
    library.spreadsheet.write_bytes(data)
    assert message in stackroom("newspapers", "check", library.spreadsheet, status=2).err


def test_the_production_sheet_has_no_error_and_converts_both_ways(shared, root):
    folder = shared / "newspapers/spreadsheet"
    [original], [twin] = folder.glob("*.csv"), folder.glob("*.json")
    counts = stackroom("newspapers", "check", original, "--json").counts
    assert (counts["rows"], counts["title_codes"], counts["errors"]) == (72, 67, 0)
    source = original
    for name in ("a.json", "b.xlsx", "c.csv", "d.json"):
        stackroom("newspapers", "convert", source, source := root / name)
    assert (
        json.loads((root / "a.json").read_bytes())
        == json.loads(source.read_bytes())
        == json.loads(twin.read_text())
    )


def test_converting_never_replaces_another_file_unasked(library):
    (target := library.root / "out.json").write_bytes(b"mine")
    assert "--overwrite" in stackroom("newspapers", "convert", library.spreadsheet, target, status=2).err
    assert target.read_bytes() == b"mine"


scratch_is_reused = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
cell = st.text(st.characters(categories=["L", "N", "P", "S", "Zs"], exclude_characters="|"), max_size=12)


@pytest.mark.slow
@scratch_is_reused
@given(st.lists(cell.map(str.strip), min_size=1, max_size=4), st.sampled_from(["csv", "json", "xlsx"]))
@example(["Ù"], "csv")
@example(["Ù"], "json")
def test_any_cell_survives_conversion_as_text(disk, cells, extension):
    table = Table(["title_code", "processing_type", "Notes"], [(0, ["HBU", "x", text]) for text in cells])
    (disk / "sheet").write_bytes(sheet_bytes(table, f"sheet.{extension}"))
    assert [row["Notes"] for row in rows_of(read_sheet(disk / "sheet"))] == cells


@scratch_is_reused
@given(st.sampled_from(sorted(FORMS)), st.integers(0, 200), st.binary(min_size=1, max_size=6))
def test_a_damaged_sheet_is_read_or_refused_with_a_remedy(disk, form, position, noise):
    (disk / "sheet").write_bytes(FORMS[form][:position] + noise + FORMS[form][position:])
    try:
        remedies = [mistake.remedy for mistake in find_mistakes(read_sheet(disk / "sheet"))]
    except UsageError as error:
        remedies = [error.remedy]
    assert all(remedies)


def test_the_built_in_supplements_are_the_national_librarys(shared):
    assert load_supplements(None) == load_supplements(locate(shared / "newspapers/supplements.json"))


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({"code": "LID"}, "not a list"),
        ([{"code": "LID", "parent": "DOM"}], "entry 1: its rank"),
        ([{"code": "LID", "parent": "../x", "rank": 1}], "entry 1: its parent"),
        ([{"code": "FPD", "parent": "DOM", "rank": 1, "stands_in_for": ["FPP"]}], "stands in for FPP"),
        ([{"code": "FPD", "parent": "DOM", "rank": 1, "stands_for": ["FPP"]}], "probably stands_in_for"),
    ],
)
def test_a_wrong_supplement_table_is_refused_with_its_entry(library, table, message):
    (file := library.root / "supplements.json").write_bytes(json.dumps(table).encode())
    assert message in library.run(f"--supplements={file}", status=2).err
