"""A metadata sheet as people save it, and what its cells mean."""

import io
import random
from datetime import date, datetime

import openpyxl
import pytest
from openpyxl.comments import Comment

from tasks.builder.identifiers import is_institution, parse_code
from tasks.builder.intake.sheets.access import CELL_NOTE, may_limit_access, row_access
from tasks.builder.intake.sheets.paths import PathFinder, is_outside
from tasks.builder.intake.sheets.reading import read_sheets
from tasks.builder.intake.sheets.values import collection_code, is_ambiguous_date, iso_day
from tasks.common.formats.tables import csv_bytes


def read(disk, **files):
    for ending, data in files.items():
        (disk / f"metadata.{ending}").write_bytes(data)
    return read_sheets(disk.walk())


def saved(book):
    book.save(file := io.BytesIO())
    return file.getvalue()


def workbook(*rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    return book


def test_a_sheet_says_the_same_however_it_is_saved(disk):
    chance = random.Random(21)
    columns = [
        (["Folder", "FILE NAME", "path "], "box 1\\a"),
        (["dc:title", "Title*", " TITLE"], "#1 Café de l'été, à Genève"),
        (["Creator(s)", "dc.contributor.author", "Authors"], "Müller, Zoë"),
        (["Subjects", "Subject 1", "dcterms:subject"], "Ships"),
    ]
    for _ in range(20):
        chance.shuffle(columns)
        separator, ending = chance.choice(",;\t|"), chance.choice(["\n", "\r\n", "\r"])
        rows = [[chance.choice(headings) for headings, _ in columns], [], [f"{cell} " for _, cell in columns]]
        lines = ["Our scans", *(separator.join(f'"{cell}"' for cell in row) for row in rows)]
        data = ending.join(lines).encode(chance.choice(["utf-8", "utf-8-sig", "utf-16", "cp1252"]))
        [row] = read(disk, csv=data).rows
        assert (row.record.row, row.record.path, row.fault) == (4, "box 1/a", "")
        assert row.record.cells == {
            "title": "#1 Café de l'été, à Genève",
            "creator": "Müller, Zoë",
            "subject": "Ships",
        }


def test_a_workbook_is_read_as_it_is_shown(disk):
    book = workbook(["file", "title", "date"], [12, 1984.0, datetime(1950, 4, 1)], ["b", "B"], ["c", "#REF!"])
    book.active["A2"].number_format, book.active["C2"].number_format = "0000", "mmm yyyy"
    book.active.row_dimensions[3].hidden = True
    book.create_sheet("Help").append(["Fill in the title"])
    first, hidden, broken = read(disk, xlsx=saved(book)).rows
    assert (first.record.path, first.record.cells) == ("0012", {"title": "1984", "date": "1950-04"})
    assert ("hidden" in hidden.fault, "formula" in broken.fault) == (True, True)


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"xlsx": saved(workbook(["file", "title"], ["a", "=A2"]))}, "never calculated"),
        (
            {"xlsx": saved(workbook(["file", "title"], ["a", "A"])), "csv": b"file,title\na,B"},
            "not say the same",
        ),
        ({"xls": b"\xd0\xcf\x11\xe0 and so on"}, "cannot be read"),
        ({"csv": b""}, "headings"),
    ],
    ids=["formula", "both", "xls", "empty"],
)
def test_a_sheet_that_cannot_be_trusted_has_no_rows(disk, files, cause):
    sheet = read(disk, **files)
    assert (sheet.rows, cause in sheet.findings[0].message) == ([], True)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ({"Access": "Open access"}, "open"),
        ({"Access": "CLOSED"}, "closed"),
        *(
            ({"Access": cell}, "unclear")
            for cell in ("", "none", "open?", "not open", "1950-01-01", "embargo")
        ),
        ({"Access": "closed until 1 June 2040"}, "2040-06-01"),
        ({"Access": "embargoed", "Embargo": "2040-06-01"}, "2040-06-01"),
        *(({"Embargo": cell}, "open") for cell in ("", "no", "2001")),
        *(({"Embargo": cell}, "unclear") for cell in ("yes", "03/04/2040", "2040", "50 years from 1990")),
        *(({"Restrictions": cell}, "open") for cell in ("", "None")),
        ({"Restrictions": "Ask the donor", "Access": "open"}, "unclear"),
        ({"Public?": "Yes"}, "open"),
        *(({heading: cell}, "unclear") for heading in ("Public?", "Acess") for cell in ("no", "")),
        ({"Do not publish": "yes"}, "unclear"),
        ({"Status": "draft"}, "unclear"),
        ({"Notes": "Do not publish before her death"}, "unclear"),
        ({"Private notes": "Paid 5", "Accession date": "1990", "Copyright year": "1950"}, "open"),
    ],
)
def test_only_what_plainly_means_open_is_open(disk, cells, expected):
    [row] = read(disk, csv=csv_bytes([["file", "title", *cells], ["a", "A", *cells.values()]])).rows
    asked, unread = row_access(row.record, date(2030, 1, 1))
    assert (
        "unclear" if unread else "closed" if asked.visibility else asked.embargo_until or "open"
    ) == expected
    assert asked.visibility or not unread


def test_only_a_certain_day_is_rewritten():
    days = ("25/04/1950", "April 25, 1950", "1950/4/25", "1950-04-25 00:00:00", "19500425")
    assert set(map(iso_day, days)) == {"1950-04-25"}
    assert not any(
        map(iso_day, ("ca. 1900", "1880s", "n.d.", "1914-18", "12-14 May 1950", "03/04/1950", "25/4/50"))
    )
    assert list(map(is_ambiguous_date, ("03/04/1950", "18378", "1950"))) == [True, True, False]


def test_every_name_gives_a_collection_a_code_of_its_own():
    given = [
        "Irish letters",
        "All",
        "Sitemap",
        "地図",
        "写真",
        "???",
        "x" * 90,
        "x" * 91,
        "Maps & charts",
        "Été",
    ]
    found = {collection_code(name, {}) for name in given}
    assert len(found) == len(given)
    assert all(parse_code(code) == code and not is_institution(code) and code != "ALL" for code in found)


def test_a_cell_finds_its_files_and_no_others():
    finder = PathFinder(["Box 1/1.tif", "0012.tif", "0012.txt", "00120.tif", "7.jpg", "07.jpg", "a;b.pdf"])
    found = [finder.find(cell)[0] for cell in ("./box  1/", "12", "0012.TIF", "7", "a;b.pdf", "1.tif")]
    assert found == [["Box 1"], ["0012.tif", "0012.txt"], ["0012.tif"], ["7.jpg"], ["a;b.pdf"], []]
    with pytest.raises(ValueError, match="may mean"):
        finder.find("007")
    assert all(map(is_outside, ("../a", "a; b/../../c", "/etc", "C:/scans", ".")))


def test_a_merged_cell_counts_for_each_row_that_it_spans(disk):
    book = workbook(["file", "title", "embargo"], ["a", "A", date(2099, 1, 2)], ["b", "B"], [], ["c", "C"])
    book.active.merge_cells("C2:C4")
    asked = [row_access(row.record, date.today())[0] for row in read(disk, xlsx=saved(book)).rows]
    assert [one.embargo_until for one in asked] == ["2099-01-02", "2099-01-02", ""]


def test_a_note_on_a_cell_may_close_its_row(disk):
    notes = {"Ann:\nPrivate": True, "The donor says it must not be\npublished": True, "Check the date": False}
    book = workbook(["file", "title", "access"], *([name, "A", "open"] for name in "abc"))
    for number, note in enumerate(notes, 2):
        book.active.cell(number, 2).comment = Comment(note, "Ann")
    rows = read(disk, xlsx=saved(book)).rows
    assert [bool(row_access(row.record, date.today())[0].visibility) for row in rows] == [*notes.values()]


@pytest.mark.parametrize(
    ("heading", "cell", "closes"),
    [
        ("Remarks", "Donor asked that this is not published", True),
        ("Remarks", "The family doesn't want it online", True),
        (CELL_NOTE, "Gesperrt bis 2040", True),
        ("Remarks", "A poem that was not published in her lifetime", False),
    ],
)
def test_a_remark_may_close_its_row(heading, cell, closes):
    assert may_limit_access(heading, cell) is closes
