"""Only a whole, sound issue reaches ready, and each hold has a decision that lets it go."""

import io

import pikepdf
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tasks.common.formats.pdf import PdfFacts
from tasks.newspapers.naming.names import IssueKey
from tasks.newspapers.naming.scheme import default_scheme
from tasks.newspapers.packaging.sip.jobs import PARENT, SipJob
from tasks.newspapers.packaging.sip.page_file import ranked
from tasks.newspapers.packaging.sip.sequence import PageSequence
from tasks.newspapers.sheet.rules import switches_for
from tasks.newspapers.sheet.titles import BLANK_ROW
from tests.support.commands import stackroom
from tests.support.deciding import ISSUE, TITLE, decide, review, undo, waiting
from tests.support.library import BUGLE, DAY, page, pages, pdf, put, sips

PRESS = {"title_code": "PRS", "title_parent": "Press"}
EDITIONS = {"edition_discriminators": "ED1+ED2", "section_codes": "ED1+TAB"}


def saved(document, **options):
    document.save(data := io.BytesIO(), **options)
    return data.getvalue()


def joined(*labels):
    whole, parts = pikepdf.new(), [pikepdf.open(io.BytesIO(pdf(label))) for label in labels]
    for part in parts:
        whole.pages.extend(part.pages)
    return saved(whole)


def blank():
    document = pikepdf.new()
    document.add_blank_page()
    return saved(document)


def codes(item=ISSUE):
    return [question["code"] for question in review(item)["questions"]]


def side_section(library):
    library.titles(EDITIONS | {"edition_discriminators": ""})
    library.deliver(pages(1, 2, block="HBUTAB"))


def later_edition(library):
    library.titles(EDITIONS)
    library.deliver(pages(1, 2, block="HBUED2"))


def copied_page(library):
    library.deliver(pages(1, 3))
    library.deliver(page(2), pdf(page(1)))


def several_pages(library):
    library.deliver(page(1))
    library.deliver(page(2), joined("a", "b", "c"))


def short_issue(library):
    for day in ("0205", "0212", "0219", "0226"):
        library.deliver(pages(1, 2, 3, 4, day=f"2021{day}"))
    library.deliver(pages(1, 2, 3))


def copied_issue(library):
    for number in (1, 2):
        library.deliver([page(number, day="20210304"), page(number)], pdf(f"page {number}"))


def short_mmsid(library):
    library.titles({"MMSID": "12345"})
    library.deliver(page(1))


@pytest.mark.parametrize(
    ("deliver", "code"),
    [
        (side_section, "NO_MAIN_SECTION"),
        (later_edition, "NO_MAIN_SECTION"),
        (lambda library: library.deliver(pages("B01", "B02")), "NO_MAIN_SECTION"),
        (copied_page, "COPIED_PAGE"),
        (copied_issue, "COPIED_ISSUE"),
        (several_pages, "SEVERAL_PAGES"),
        (short_issue, "UNUSUALLY_SHORT"),
        (short_mmsid, "BAD_CATALOGUE_RECORD"),
        (lambda library: library.deliver([page(1), f"HBUED1-{DAY}-002"]), "STRAY_PAGE"),
        (lambda library: library.deliver([page(1), f"{page(2)}.part"]), "UPLOAD_UNFINISHED"),
    ],
)
def test_a_doubt_holds_the_issue_until_it_is_accepted(library, deliver, code):
    def is_ready():
        return any(DAY in path for path in sips(library.ready))

    deliver(library)
    assert library.run("--dry-run").findings(code)
    assert library.run().findings(code)
    assert (waiting(), codes(), is_ready()) == ({ISSUE: code}, [code], False)
    decide("accept", "--digest", review()["digest"])
    library.run()
    assert (waiting(), is_ready()) == ({}, True)
    undo()
    assert (waiting(), is_ready()) == ({ISSUE: code}, False)


def test_accepting_one_problem_lifts_no_other_and_lapses_with_a_new_page(library):
    copied_page(library)
    library.deliver(page(4), joined("a", "b"))
    library.run()
    assert "--cause" in decide("accept", "--all", item=None, status=2).err
    decide("accept", "--cause=COPIED_PAGE")
    assert codes() == ["SEVERAL_PAGES"]
    library.deliver(page(5), pdf(page(3)))
    library.run()
    assert codes() == ["SEVERAL_PAGES", "COPIED_PAGE", "COPIED_PAGE"]


def test_an_insert_waits_for_its_paper_and_is_checked_for_gaps(library):
    issue = f"newspapers/{DAY}/PRS"
    library.titles(PRESS)
    library.deliver(pages(1, 3, block="HOCED1"))
    library.run()
    assert codes(issue) == ["MISSING_SEQUENCE_FILES", "NO_MAIN_SECTION"]
    library.deliver(pages(1, 2, block="PRSED1"))
    library.run()
    assert [one["message"] for one in review(issue)["questions"]] == [
        "Page 2 is missing from the insert HOC."
    ]
    decide("page-unavailable", item=issue)
    [sip] = sips(library.ready).values()
    assert sip.order == pages(1, 2, block="PRSED1") + pages(1, 2, 3, block="HOCED1")


def test_a_supplement_is_whole_without_its_paper(library):
    guide = {"processing_type": "supplement_grouping", "title_mets": "TV", "sequence_letters": "T"}
    library.titles({}, guide)
    library.deliver(pages("T01", "T02"))
    library.run()
    assert (codes(), ["supplement" in path for path in sips(library.ready)]) == (["NO_MAIN_SECTION"], [True])


@pytest.mark.parametrize(
    ("numbers", "wide", "missing"),
    [
        ((1, 2, 4, 6), {4}, ["Page 3 is missing from section ED1."]),
        ((1, 2, 4, 6), {2, 4}, []),
        ((1, 3, 5, 6), {3, 5}, []),
        ((1, 2, 5, 6), {2, 5}, []),
        ((1, 2, 6), {2}, ["Pages 4 to 5 are missing from section ED1."]),
    ],
)
def test_a_spread_is_two_pages(library, numbers, wide, missing):
    for number in numbers:
        library.deliver(page(number), pdf(str(number), wide=number in wide))
    library.run()
    assert [one["message"] for one in review()["questions"]] == missing
    assert (BUGLE in sips(library.ready)) == (not missing)


@given(st.lists(st.booleans(), min_size=1, max_size=8), st.booleans(), st.data())
def test_any_file_that_is_lost_from_among_spreads_leaves_a_gap(is_wide, by_second_number, data):
    def gaps(files):
        job = SipJob(IssueKey.of(f"{DAY}/HBU"), PARENT, BLANK_ROW, switches_for(PARENT))
        named = [
            ranked(page(number), page(number), default_scheme().parts(page(number)), None, {})
            for number in files
        ]
        pdfs = {page(number): PdfFacts(None, width, 1191) for number, width in files.items()}
        return [rest for _, rest in PageSequence(job, named, pdfs).gaps() if rest]

    files = {1: 842}
    for opening, wide in enumerate(is_wide, 1):
        left = 2 * opening
        files |= {left + by_second_number: 1684} if wide else {left: 842, left + 1: 842}
    files[2 * len(is_wide) + 2] = 842
    assert gaps(files) == []
    del files[data.draw(st.sampled_from(list(files)[:-1]))]
    assert gaps(files)


def test_sound_issues_pass_with_notes(library):
    library.deliver(page(1))
    library.deliver(pages(2, 3), blank())
    library.deliver(f"HBUED1-{DAY}-004-005.pdf", joined("4", "5"))
    protection = pikepdf.Encryption(owner="publisher", allow=pikepdf.Permissions(extract=False))
    library.deliver(page(6), saved(pikepdf.open(io.BytesIO(pdf("6"))), encryption=protection))
    library.deliver(pages(1, 3, day="20210304"))
    library.deliver([page(7), page(2, day="20210304")], pdf("An advertisement"))
    result = library.run()
    assert {one["code"] for one in result.summary["findings"]} == {"BLANK_PAGE", "COPY_PROTECTED"}
    assert len(sips(library.ready)) == 2


@pytest.mark.parametrize("earlier", ["20210304", "20190101"])
def test_a_copy_of_an_issue_is_found_after_the_original_has_gone(any_library, earlier):
    library = any_library
    for day in (earlier, DAY):
        for number in (1, 2):
            library.deliver(page(number, day=day), pdf(f"page {number}"))
        library.run("--move")
        library.ingest()
        library.do("file", "--move")
    assert waiting() == {ISSUE: "COPIED_ISSUE"}


def test_a_backlog_holds_the_copy_and_not_the_original_though_it_comes_to_the_copy_first(library):
    copied_issue(library)
    library.do("backlog", "--chunk-pages=2", "--move")
    assert (waiting(), len(sips(library.ready))) == ({ISSUE: "COPIED_ISSUE"}, 1)


@pytest.mark.parametrize(("rules", "is_ready"), [([], True), (["copy_is_error"], False)])
def test_fairfax_alone_lets_pages_be_copies(library, rules, is_ready):
    put(library.issue, pages(1, 2), pdf())
    stackroom(
        *("fairfax", "--readyForIngestion", "-c", "-s", library.sorted, "-r", library.review),
        *(f"--targetForIngestionFolder={library.ready}", f"--spreadsheet={library.spreadsheet}"),
        "--forIngestionProcessingTypes=parent_grouping",
        *(f"--forIngestionProcessingRules={rule}" for rule in rules),
    )
    assert bool(sips(library.ready)) == is_ready


@pytest.mark.parametrize(
    "cells",
    [{"MMSID": ""}, {"MMSID": "TBC"}, {"MMSID": "2210000000012836"}, {"Access": ""}, {"Access": "open"}],
    ids=str,
)
def test_a_row_with_no_usable_mmsid_or_access_holds_its_issues(library, cells):
    library.titles(cells)
    library.deliver(page(1))
    library.run()
    assert waiting() == {ISSUE: "BAD_CATALOGUE_RECORD"}
    if "" in cells.values():
        decide("accept", status=2)
    decide("set-title", *TITLE)
    [sip] = sips(library.ready).values()
    assert (sip.keys("objectIdentifierValue")[0], sip.keys("policyId")) == (TITLE[1], ["200"])


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--mmsid=1", "--access=200"], "not 8 to 19 digits"),
        ([f"--mmsid={TITLE[1]}", "--access=everyone"], "not an id such as"),
        ([f"--mmsid={TITLE[1]}"], "No row gives this issue an access policy"),
    ],
)
def test_a_title_that_cannot_be_right_is_refused(library, flags, cause):
    library.deliver(page(1, block="ZZZED1"))
    library.run()
    [pile] = waiting()
    assert cause in decide("set-title", "--title=Zed", *flags, item=pile, status=2).err
    assert sips(library.ready) == {}


def test_a_side_section_that_came_alone_is_no_guide_to_later_issues(library):
    library.deliver([*pages("B01", day="20210219"), *pages("B01", day="20210226"), page(1)])
    library.run()
    assert (list(sips(library.ready)), len(waiting())) == ([BUGLE], 2)


def test_a_side_section_does_not_make_up_for_a_main_section_that_is_cut(library):
    library.titles({"section_codes": "ED1+TAB"})
    short_issue(library)
    library.deliver(page(1, block="HBUTAB"))
    assert library.run().findings("UNUSUALLY_SHORT")[0]["message"].startswith("Section ED1 has 3 pages.")
