"""Names, order, gaps and the rules that the shared cases leave out."""

from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tasks.newspapers.naming.names import IssueKey, PageName, compact
from tasks.newspapers.naming.scheme import default_scheme
from tasks.newspapers.packaging.sip.jobs import plan_jobs
from tasks.newspapers.packaging.sip.page_file import ranked
from tasks.newspapers.sheet.rules import ProcessingType
from tasks.newspapers.sheet.titles import TitleRow
from tests.support.library import BUGLE, DAY, ROW, names, page, pages, pdf, put, sips
from tests.support.schemas import assert_valid_mets

FIFTH = date(2021, 3, 5)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        (f"HBUED1-{DAY}-G012 v2.Pdf", ("HBU", "ED1", FIFTH, "G", 12)),
        (f"JAZZTAB-{DAY}-1.pdf", ("JAZZ", "TAB", FIFTH, "", 1)),
        (f"MASQF-{DAY}-ab12345.pdf", ("MAS", "QF", FIFTH, "ab", 1234)),
        (f"HBU-{DAY}-001.pdf", None),
        (f"HBUED1-{DAY}-XYZ1.pdf", None),
        (f"HBUED1-{DAY}-001.pdf.part", None),
    ],
)
def test_what_a_name_says(name, expected):
    assert default_scheme().page(name) == expected


@given(st.integers(0, 24), st.integers(0, 3), st.text("-_./09Aa\n\u0663\udce9", max_size=3))
def test_a_damaged_name_is_a_page_that_it_spells_or_none(at, cut, noise):
    name = f"HBUED1-{DAY}-A001.pdf"
    name = name[:at] + noise + name[at + cut :]
    day, code = default_scheme().salvage(name, {"HBU"})
    assert code == ("HBU" if name.rpartition("/")[2].startswith("HBU") else None)
    if found := default_scheme().page(name):
        assert name.startswith(f"{found.code}{found.section}-{compact(day)}-{found.letters}")


@given(
    st.dates(),
    st.text("ABab", max_size=2),
    st.integers(0, 9999),
    st.text(st.characters(exclude_characters="/")),
)
def test_no_qualifier_changes_which_page_a_file_is(day, letters, number, qualifier):
    name = f"HBUED1-{compact(day)}-{letters}{number:04}{qualifier}.pdf"
    assert default_scheme().page(name) == PageName("HBU", "ED1", day, letters, number)


@given(
    st.sets(
        st.tuples(
            st.sampled_from(["ED1", "ED2", "TAB", "XYZ"]), st.sampled_from(["", "A", "T"]), st.integers(1, 4)
        )
    ),
    st.sampled_from(["", "ED1+ED2", "ED2"]),
    st.sampled_from(["", "T"]),
    st.sampled_from(ProcessingType),
)
def test_a_job_lists_or_ignores_each_page_exactly_once(delivered, editions, letters, kind):
    unit = IssueKey(FIFTH, "HBU")
    files = sorted(page(f"{letter}{number}", f"HBU{section}") for section, letter, number in delivered)
    given_pages = [ranked(name, name, default_scheme().parts(name), unit, {}) for name in files]
    cells = {"section_codes": "ED1+ED2+TAB", "edition_discriminators": editions, "sequence_letters": letters}
    for job in plan_jobs(
        unit,
        given_pages,
        [TitleRow(1, ROW | cells | {"processing_type": kind})],
        [kind],
        [],
        default_scheme(),
    ):
        assert job.skipped or sorted(item.name for item in job.pages + job.ignored) == files


@pytest.mark.parametrize(
    ("row", "flags", "expected"),
    [
        ({}, [], pages(1, "A01", "T01")),
        ({"processing_options": "alpha_before_numeric"}, [], pages("A01", "T01", 1)),
        (
            {"processing_options": "alpha_before_numeric"},
            ["--options=numeric_before_alpha"],
            pages(1, "A01", "T01"),
        ),
        ({"sequence_letters": "T+A"}, [], pages(1, "T01", "A01")),
    ],
)
def test_the_row_sets_the_order_and_the_command_line_overrides_it(library, row, flags, expected):
    library.titles(row)
    library.deliver(pages(1, "A01", "T01"))
    library.run(*flags)
    assert sips(library.ready)[BUGLE].order == expected


@pytest.mark.parametrize(
    ("numbers", "rules", "is_ready"),
    [
        ((1, 401, 402), "", True),
        ((1, 301), "", False),
        ((401, 402), "", False),
        ((1, 401), "numeric_starts_in_hundreds_considered_sequence_skips", False),
        ((2, 9), "missing_sequence_is_ignored", True),
        ((1, 2), "manual", False),
    ],
)
def test_which_numberings_are_ready(library, numbers, rules, is_ready):
    library.deliver(pages(*numbers))
    library.run(f"--rules={rules}")
    assert (len(sips(library.ready)), len(sips(library.review))) == (is_ready, not is_ready)


def test_a_spread_can_be_made_no_excuse(library):
    library.deliver(page(1), pdf(wide=True))
    library.deliver(page(3))
    library.run("--rules=missing_sequence_double_wide_is_error")
    assert library.only_review()[0] == "missing-file-sequences"


def test_smart_substitution_lays_a_later_edition_over_the_first(library):
    row = {
        "processing_type": "parent_grouping_with_edition",
        "edition_discriminators": "ED2",
        "section_codes": "ED2",
    }
    library.titles(
        row
        | {"processing_rules": "edition_discriminators_using_smart_substitute,optional_all_sections_in_sip"}
    )
    library.deliver([*pages(1, 2), page(1, "HBUED2")])
    library.run()
    [sip] = sips(library.ready).values()
    assert (sip.order, sip.dc("coverage")) == ([page(1, "HBUED2"), page(2)], "5 [ED2]")


@pytest.mark.parametrize(("unlabelled", "coverage"), [(None, "05"), ("NEL", "5 [TAB]")])
def test_some_editions_are_not_named_in_the_coverage(library, monkeypatch, unlabelled, coverage):
    monkeypatch.setenv("STACKROOM_NEWSPAPERS__UNLABELLED_EDITIONS", unlabelled or "")
    library.titles({"edition_discriminators": "TAB", "section_codes": "TAB"})
    library.deliver(page(1, "HBUTAB"))
    library.run()
    assert [sip.dc("coverage") for sip in sips(library.ready).values()] == [coverage]


@pytest.mark.parametrize(
    ("rows", "folder"),
    [([{}, {}], "multiple-definitions"), ([{"title_code": "OLD"}], "invalid-parameters")],
)
def test_a_title_with_no_row_or_several_gives_a_folder_without_content(library, rows, folder):
    library.titles(*rows)
    put(library.issue, page(1))
    library.do("package", "--types=parent_grouping")
    [(path, sip)] = sips(library.review).items()
    assert (path, sip.folder.folders()) == (f"{folder}/unknown_ie/{DAY}_HBU_parent_grouping", [])


def test_force_skip_writes_nothing(library):
    library.deliver(page(1))
    assert library.run("--rules=force_skip").findings("JOB_SKIPPED")
    assert names(library.ready) == names(library.review) == []


def test_a_file_that_is_no_pdf_and_is_named_as_an_absent_page_holds_its_issue(library):
    put(library.issue, [page(1), "page 2.docx"])
    assert "STRAY_PAGE" in library.do("package").out
    assert sips(library.ready) == {}


def test_a_file_that_is_no_pdf_holds_an_issue_back_only_under_its_rule(library):
    put(library.issue, [page(1), "notes.docx"])
    library.do("package", "--rules=non_pdf_file_is_error")
    assert library.only_review()[0] == "has-incomprehensible-files"
    library.do("package")
    assert list(sips(library.ready)) == [BUGLE]


def test_a_page_in_another_days_folder_is_packaged_with_a_warning(library):
    put(library.issue, [page(1), page(2, day="20210306")])
    assert len(library.do("package").findings("MISPLACED_FILE")) == 1
    assert len(sips(library.ready)[BUGLE].order) == 2


def test_a_setting_replaces_the_page_unavailable_sheet(library, monkeypatch):
    put(library.root, "ours.pdf")
    monkeypatch.setenv("STACKROOM_NEWSPAPERS__PAGE_UNAVAILABLE", str(library.root / "ours.pdf"))
    library.deliver(page(1), b"")
    library.run()
    assert library.only_review()[1].streams == {page(1): pdf("ours.pdf")}


@pytest.mark.parametrize(("rules", "issued"), [("", None), ("write_numbering", "113")])
def test_issue_numbers_are_counted_on_from_the_sheet_when_asked_for(shared, library, rules, issued):
    counter = {
        "previous_issue": "100",
        "previous_issue_date": "20200201",
        "previous_issue_frequency": "Monthly",
    }
    library.titles(counter | {"has_issue_md": "1"})
    library.deliver(f"HBUED1-{DAY}-001 DPSlh.pdf")
    library.run(f"--rules={rules}")
    sip = sips(library.ready)[BUGLE]
    assert (sip.dc("issued"), sip.dc("hasFormat")) == (issued, "Double")
    assert_valid_mets(sip)
