"""The faults of SIP Generation Fairfax, numbered as in docs/how-to/move-from-fairfax.md."""

import pytest

from tests.support.commands import stackroom
from tests.support.library import BUGLE, DAY, contents, names, page, pages, pdf, put, sips, versions

DOMINION = {"title_code": "DOM"}
EDITIONS = {"edition_discriminators": "ED1+ED2"}
GAP = "missing-file-sequences"


def test_f1_an_insert_does_not_hide_a_missing_page(library):
    library.titles(DOMINION)
    library.deliver(pages(1, 2, 4, block="DOMED1") + pages(1, 2, 3, 4, block="HWEED1"))
    library.run()
    reason, sip = library.only_review()
    assert reason == GAP
    assert sip.state["exceptions"][0]["files"] == [f"{library.sorted}/{DAY}/DOM/{page(4, 'DOMED1')}"]


def test_f2_a_second_version_of_a_later_editions_page_is_a_duplicate(library):
    library.titles(EDITIONS)
    library.deliver([*pages(1, 2), page(1, "HBUED2"), f"HBUED2-{DAY}-001 v2.pdf"])
    library.run()
    reason, sip = library.only_review()
    assert (reason, sip.state["currentEdition"]) == ("duplicate-files", "ED2")
    assert [sip.state["currentEdition"] for sip in sips(library.ready).values()] == ["ED1"]


def test_f2_an_inserts_page_sent_in_two_editions_is_no_duplicate(library):
    library.titles(DOMINION | EDITIONS)
    library.deliver([page(1, block) for block in ("DOMED1", "DOMED2", "HWEED1", "HWEED2")])
    library.run()
    assert [sip.order for sip in sips(library.ready).values()] == [
        [page(1, "DOMED1"), page(1, "HWEED1")],
        [page(1, "DOMED2"), page(1, "HWEED2")],
    ]


def test_f3_life_is_checked_for_gaps_in_its_own_sip(library):
    library.titles(DOMINION, {"title_code": "LID"})
    library.deliver(pages(1, block="DOMED1") + pages(1, 3, block="LIDED1"))
    library.run()
    held = {sip.state["titleCode"]: path.partition("/")[0] for path, sip in sips(library.review).items()}
    assert (held, sips(library.ready)) == ({"DOM": GAP, "LID": GAP}, {})


def test_f4_an_unreadable_pdf_beside_a_gap_gives_both_findings(library):
    library.deliver(pages(1, 4))
    library.deliver(page(2), b"not a PDF")
    library.run()
    assert library.only_review()[1].exceptions == ["INVALID_PDF", "MISSING_SEQUENCE_FILES"]


@pytest.mark.parametrize(("following", "is_ready"), [(4, True), (5, False)])
def test_f5_a_wide_page_excuses_one_missing_number_only(library, following, is_ready):
    library.deliver(pages(1, following))
    library.deliver(page(2), pdf(wide=True))
    library.run()
    assert (len(sips(library.ready)), len(sips(library.review))) == (is_ready, not is_ready)


def test_f6_impossible_dates_and_odd_names_go_to_review_and_stop_nothing(library):
    odd = ["HBUED1-20210231-001.pdf", "HBUED1-20211305-001.pdf", "scan.PDF"]
    library.deliver([*odd, page(1)])
    library.run()
    assert names(library.review) == [f"UNKNOWN-TITLE-CODE/UNKNOWN-DATE/{name}" for name in odd]
    assert list(sips(library.ready)) == [BUGLE]


def test_f6_an_odd_name_in_an_issues_folder_holds_that_issue_back(library):
    put(library.issue, [page(1), "HBUED1-20211305-001.pdf", "deep/scan.pdf"])
    library.do("package")
    reason, sip = library.only_review()
    assert (reason, len(sip.state["unrecognizedFiles"])) == ("invalid-filenames", 2)


def test_f7_a_folder_that_yields_nothing_is_reported_with_its_pages(library):
    library.titles(EDITIONS | {"section_codes": "ED1+TAB"})
    library.deliver(pages(1, 2, block="HBUTAB"))
    result = library.run()
    assert "no page is in an edition" in result.findings("JOB_SKIPPED")[0]["message"]
    assert len(result.findings("NOT_IN_ANY_SIP")) == 2


@pytest.mark.slow
def test_f7_a_failed_folder_gives_exit_status_1_and_stops_no_other(library):
    library.titles({}, {"title_code": "MAG", "Magazine": "1"})
    library.deliver([page(1), page(1, "MAGED1")])
    put(library.ready, "magazine", b"a file where a folder is needed")
    [failure] = library.run(status=1).summary["failures"]
    assert failure["subject"] == f"{DAY}/MAG"
    assert list(sips(library.ready)) == [BUGLE]


def test_f8_a_title_stays_out_of_the_path_and_hrefs_are_escaped(library):
    library.titles({"title_parent": '../A/B: <C> & "D"+E?'})
    library.deliver(f"HBUED1-{DAY}-001 ā&%#.pdf")
    library.run()
    [(path, sip)] = sips(library.ready).items()
    assert path == f"newspaper/{DAY}_HBU_parent_grouping__..-A-B-_-C-_&_-D-+E-"
    assert sip.dc("title") == '../A/B: <C> & "D"+E?'
    assert sip.mets.xpath("//@*[local-name()='href']") == [f"HBUED1-{DAY}-001%20%C4%81&%25%23.pdf"]


def test_f9_a_rerun_touches_nothing_and_the_source_is_never_written(any_library):
    library = any_library
    put(library.issue, pages(1, 2))
    put(library.sorted / "20210306/HBU", pages(1, 3, day="20210306"))
    source = versions(library.sorted)
    library.do("package")
    before = versions(library.root)
    assert library.do("package").counts["sips_unchanged"] == 2
    assert (versions(library.root), versions(library.sorted)) == (before, source)


def test_f9_two_jobs_with_one_name_get_a_folder_each(library):
    week = {"processing_type": "supplement_grouping", "title_mets": "TV"}
    library.titles(week | {"sequence_letters": "T"}, week | {"sequence_letters": "V"})
    library.deliver(pages("T01", "V01"))
    for _ in range(2):
        library.run()
        name = f"newspaper/{DAY}_HBU_supplement_grouping__ED1_TV_9910000000012836"
        made = {path: sip.order for path, sip in sips(library.ready).items()}
        assert made == {name: pages("T01"), f"{name}-2": pages("V01")}


def test_f10_a_moved_life_page_reaches_its_parent_and_its_own_folder(any_library):
    any_library.titles(DOMINION, {"title_code": "LID"})
    any_library.deliver(name := page(1, "LIDED1"))
    any_library.do("sort", "--move")
    assert names(any_library.sorted / DAY) == [f"DOM/{name}", f"LID/{name}"]
    assert names(any_library.ftp) == []


@pytest.mark.parametrize("late", [False, True])
@pytest.mark.parametrize("move", [[], ["--move"]])
def test_f10_fpd_stands_in_only_where_the_real_page_is_absent(library, late, move):
    fpd, fpp, fpw = (page(1, f"{code}ED1") for code in ("FPD", "FPP", "FPW"))
    library.deliver(fpd)
    if late:
        library.do("sort", *move)
    library.deliver(fpp)
    for _ in range(2):
        library.do("sort", *move)
        expected = {f"DOM/{fpd}": pdf(fpd), f"PRS/{fpp}": pdf(fpp), f"WAT/{fpw}": pdf(fpd)}
        assert contents(library.sorted / DAY) == expected


def test_f11_reruns_add_no_more_duplicates_and_empty_files_compare(any_library):
    any_library.deliver(page(2), b"")
    for version in ("first", "second", "second", "third", "second"):
        any_library.deliver(page(1), pdf(version))
        any_library.do("sort")
    assert contents(any_library.issue) == {
        page(1): pdf("first"),
        f"HBUED1-{DAY}-001-DUPLICATE-0.pdf": pdf("second"),
        f"HBUED1-{DAY}-001-DUPLICATE-1.pdf": pdf("third"),
        page(2): b"",
    }


def test_f12_a_sheet_needs_no_sequence_letters_column(library):
    assert b"sequence_letters" not in library.spreadsheet.read_bytes()
    library.deliver(pages(1, "A01"))
    library.run()
    assert sips(library.ready)[BUGLE].order == pages(1, "A01")


@pytest.mark.parametrize(
    ("flag", "message"),
    [
        ("--types=parent_groupin", "Did you mean parent_grouping?"),
        ("--rules=manual,automatic", "are opposites"),
        ("--options=alpha_first", "no processing option"),
    ],
)
def test_f12_a_mistyped_or_contradictory_name_is_a_wrong_call(library, flag, message):
    library.deliver(page(1))
    assert message in library.run(flag, status=2).err
    assert not library.sorted.is_folder()


def test_f13_sips_without_done_are_found_at_any_depth(any_library):
    any_library.deliver(page(1))
    any_library.run()
    assert any_library.do("file").counts["filed"] == 0
    assert any_library.do("file", "--without-done").counts["filed"] == 1


def test_f13_a_filed_twin_is_skipped_and_a_different_one_keeps_the_source(any_library):
    library = any_library
    library.deliver(page(1))
    library.run()
    library.ingest()
    library.do("file")
    assert library.do("file").counts["already_there"] == 1
    put(library.ready / f"{BUGLE}/content/streams", page(1), pdf("changed"))
    before = versions(library.root)
    assert "differs in" in library.do("file", "--move", status=1).summary["failures"][0]["message"]
    assert versions(library.root) == before


def test_f14_reports_know_each_section_every_date_change_and_all_supplements(library):
    library.titles({"title_code": "HUN", "section_codes": "ED1+TAB"})
    library.deliver([page(1, "HUNTAB", day) for day in ("20210105", "20210205", "20220205")])
    library.deliver(page(1, "HHTED1"))
    common = "fairfax", "-s", library.ftp, "--spreadsheet", library.spreadsheet
    listing = stackroom(*common, "-l").out
    assert listing.count("-" * 80) == 3
    assert (
        "Unrecognised title codes:\n\nRecognised title and section codes:\n    HUN/ED1\n    HUN/TAB\n"
        in listing
    )
    audit = stackroom(*common, "--statisticalAudit", "-e", "2021-02-05").out
    assert audit.count("|0\n") == 30
    assert "2022" not in audit


def test_f15_without_c_only_the_roots_must_exist(library):
    put(library.issue, page(1))
    command = [
        *("fairfax", "--readyForIngestion", "-s", library.sorted, "-r", library.review),
        *("--targetForIngestionFolder", library.ready, "--spreadsheet", library.spreadsheet),
        "--forIngestionProcessingTypes=parent_grouping",
    ]
    assert "There is no folder" in stackroom(*command, status=2).err
    library.ready.make_folder()
    library.review.make_folder()
    stackroom(*command)
    assert list(sips(library.ready)) == [BUGLE]
