"""Late pages, second versions, and issues that must never be ingested twice."""

import time

import pytest

from tasks.common.storage import transfer
from tests.support.library import BUGLE, DAY, MARKER, contents, names, page, pages, pdf, put, sips, versions

pytestmark = pytest.mark.slow

IN_REVIEW = f"missing-file-sequences/{BUGLE}"
FILED = f"newspaper/HBU/2021/{BUGLE.partition('/')[2]}"
LONG_AGO = 1_600_000_000 * 10**9


def hand_over(folder, target):
    """What a librarian does who accepts a SIP."""
    for entry in folder.walk():
        transfer.copy(entry.location, target / entry.relative)
    folder.delete_tree()


@pytest.mark.parametrize("move", [[], ["--move"]], ids=["copy", "move"])
def test_a_late_page_rebuilds_the_issue_and_its_review_folder_goes(any_library, move):
    library = any_library
    library.deliver(pages(1, 3, 5))
    library.run(*move)
    library.deliver(page(2))
    library.run(*move)
    assert sips(library.review)[IN_REVIEW].order == pages(1, 2, 3, 5)
    library.deliver(page(4))
    library.run(*move)
    assert sips(library.ready)[BUGLE].streams == {name: pdf(name) for name in pages(1, 2, 3, 4, 5)}
    assert names(library.review) == []
    assert len(names(library.ftp)) == len(names(library.issue)) == (0 if move else 5)


@pytest.mark.parametrize("edited", ["content/mets.xml", "my notes.txt"])
def test_a_review_folder_that_someone_edited_is_kept_and_they_are_told(any_library, edited):
    library = any_library
    library.deliver(pages(1, 3))
    library.run()
    put(library.review / IN_REVIEW, edited, b"an hour's work")
    before = contents(library.review)
    library.deliver(page(2))
    assert library.run().findings("REVIEW_FOLDER_KEPT")[0]["subject"] == IN_REVIEW
    assert (contents(library.review), list(sips(library.ready))) == (before, [BUGLE])


def test_looking_at_a_review_folder_is_not_editing_it(library):
    library.deliver(pages(1, 3))
    library.run()
    put(library.review / IN_REVIEW, ["Thumbs.db", "content/.DS_Store"], b"litter")
    library.deliver(page(2))
    library.run()
    assert library.review.folders() == [".stackroom"]


@pytest.mark.parametrize("move", [[], ["--move"]], ids=["copy", "move"])
@pytest.mark.parametrize("broken", [b"", pdf()[:999]], ids=["empty", "invalid"])
def test_a_valid_page_supersedes_a_broken_one_which_is_kept_aside(any_library, broken, move):
    library = any_library
    library.deliver(page(1), broken, LONG_AGO)
    library.run(*move)
    assert sips(library.ready) == {}
    library.deliver(page(1))
    for _ in range(2):
        library.run(*move)
        assert sips(library.ready)[BUGLE].streams == {page(1): pdf(page(1))}
        assert contents(library.review) == {f"SUPERSEDED/{DAY}/HBU/{page(1)}": broken}


@pytest.mark.parametrize("move", [[], ["--move"]], ids=["copy", "move"])
def test_two_valid_versions_are_duplicates_and_both_are_kept(library, move):
    library.deliver(pages(1, 3))
    library.run(*move)
    library.deliver(page(1), pdf("corrected"))
    library.run(*move)
    assert library.only_review()[0] == "duplicate-files"
    assert {pdf("corrected"), pdf(page(1))} <= set(contents(library.root).values())


@pytest.mark.parametrize("wrong", [page(1), f"HBUED1-{DAY}-001-DUPLICATE-0.pdf"])
def test_setting_the_wrong_duplicate_aside_settles_it_though_ftp_still_has_it(library, wrong):
    library.deliver([page(1), f"resent/{page(1)}"])
    library.run()
    hand = library.review / f"SUPERSEDED/{DAY}/HBU/{wrong}"
    (library.issue / wrong).rename_to(hand)
    library.run()
    [kept] = sips(library.ready)[BUGLE].streams.values()
    assert {kept, hand.read_bytes()} == {pdf(page(1)), pdf(f"resent/{page(1)}")}
    assert sips(library.review) == {}


@pytest.mark.parametrize(
    "change",
    [
        lambda library: library.deliver(page(3)),
        lambda library: library.deliver(page(1), pdf("corrected")),
        lambda library: library.titles({"MMSID": "9910000000992836"}),
        lambda library: library.titles({"title_parent": "Renamed"}),
    ],
    ids=["late page", "new version", "MMSID", "title"],
)
@pytest.mark.parametrize("filed", [False, True], ids=["in ready", "filed"])
def test_a_change_after_packaging_goes_to_review_and_ready_stays_as_it_is(library, change, filed):
    library.deliver(pages(1, 2))
    library.run()
    if filed:
        library.ingest()
        library.do("file", "--move")
    before = versions(library.ready)
    change(library)
    for _ in range(2):
        library.run()
        assert (library.only_review()[0], versions(library.ready)) == ("changed-after-packaging", before)


def test_a_sip_that_a_librarian_accepted_is_left_alone_and_not_made_again(any_library):
    library = any_library
    library.deliver(pages(1, 3))
    library.run()
    hand_over(library.review / IN_REVIEW, library.ready / BUGLE)
    before = versions(library.ready)
    library.run()
    assert (versions(library.ready), sips(library.review)) == (before, {})
    library.deliver(page(2))
    library.run()
    assert (versions(library.ready), library.only_review()[0]) == (before, "changed-after-packaging")


def test_a_sip_that_another_tool_made_is_recognised_by_its_pages(library):
    put(library.ready / BUGLE, MARKER, b"")
    put(library.ready / f"{BUGLE}/content/streams", pages(1, 2))
    before = versions(library.ready)
    library.deliver(pages(1, 2))
    assert library.run().counts["sips_unchanged"] == 1
    assert (versions(library.ready), names(library.review)) == (before, [])


def test_an_unfinished_folder_in_ready_is_rebuilt_and_its_only_copies_are_kept(any_library):
    library = any_library
    put(library.ready / f"{BUGLE}/content/streams", pages(1, 9))
    library.deliver(pages(1, 2))
    library.run()
    assert list(sips(library.ready)[BUGLE].streams) == pages(1, 2)
    assert list(contents(library.review).values()) == [pdf(page(9))]


def test_a_filed_issue_is_not_made_again_and_the_record_can_be_rebuilt(any_library):
    library = any_library
    library.deliver(pages(1, 2))
    library.run()
    library.ingest()
    library.do("file", "--move")
    assert library.run().counts["sips_unchanged"] == 1
    library.ready.delete_tree()
    library.adopt("ready")
    assert library.do("rebuild-record").counts["recorded"] == 1
    assert library.do("rebuild-record").counts["recorded"] == 0
    assert library.run().counts["sips_unchanged"] == 1
    assert names(library.ready) == names(library.review) == []
    assert list(sips(library.filed)) == [FILED]


def test_a_sip_that_vanished_from_ready_is_made_again_only_once_it_is_forgotten(any_library):
    library = any_library
    library.deliver(page(1))
    library.run()
    for file in (library.ready / BUGLE).walk():
        file.location.delete()
    assert library.run().findings("NO_LONGER_IN_READY")
    library.deliver(page(1))
    assert library.run().findings("NO_LONGER_IN_READY")
    library.do("forget", "2021-03-05", "HBU")
    assert library.run().counts["sips_made_ready"] == 1


def test_a_review_folder_that_was_deleted_is_made_again(library):
    library.deliver(pages(1, 3))
    library.run()
    (library.review / IN_REVIEW).delete_tree()
    library.run()
    assert list(sips(library.review)) == [IN_REVIEW]


def test_adding_a_missing_title_to_the_sheet_releases_its_issue(library):
    library.titles({"title_code": "OLD"})
    put(library.issue, page(1))
    library.do("package")
    assert library.only_review()[0] == "no-matching-definition"
    library.titles({})
    library.do("package")
    assert (list(sips(library.ready)), names(library.review)) == ([BUGLE], [])


def test_an_unchanged_issue_is_not_read_again(any_library):
    any_library.deliver(pages(1, 2), modified=LONG_AGO)
    time.sleep(0.02)  # a copy counts as known only if the clock has ticked since its source was written
    assert "read_page" in any_library.run("--timings").err
    steps = any_library.run("--timings").err
    assert "read_page" not in steps
    assert "sort_bundle" not in steps


def test_a_page_replaced_with_one_of_the_same_size_and_time_is_still_noticed(library):
    library.deliver(page(1), pdf(), LONG_AGO)
    library.do("sort")
    library.deliver(page(1), pdf().replace(b"\xe2\xe3", b"\xe3\xe2", 1), LONG_AGO)
    assert library.do("sort").counts["duplicates"] == 1


def test_settle_holds_back_the_whole_issue_of_a_page_that_is_still_arriving(library):
    library.deliver([page(1), page(1, day="20210306")], modified=LONG_AGO)
    time.sleep(2.1)
    library.deliver(page(2), modified=time.time_ns() + 600 * 10**9)  # recent however slow the run is
    assert library.run("--settle=2").findings("STILL_ARRIVING")
    assert (names(library.issue), BUGLE in sips(library.ready), len(sips(library.ready))) == (
        [page(1)],
        False,
        1,
    )
    library.run()
    assert sips(library.ready)[BUGLE].order == pages(1, 2)


def test_settle_leaves_new_files_in_each_stage(any_library):
    any_library.deliver(page(1))
    assert any_library.do("sort", "--settle=600").counts["transferred"] == 0
    put(any_library.issue, page(1))
    assert any_library.do("package", "--settle=600").findings("STILL_ARRIVING")
    assert sips(any_library.ready) == {}


def test_a_row_that_now_names_the_same_pages_otherwise_does_not_package_them_again(library):
    library.deliver(pages(1, 2))
    library.run()
    library.titles({"edition_discriminators": "ED1"})
    library.run()
    assert (list(sips(library.ready)), names(library.review)) == ([BUGLE], [])


def test_move_deletes_only_what_reached_a_sip_or_a_set_aside_folder(library):
    library.titles({"processing_rules": "optional_all_sections_in_sip"})
    put(library.issue, [page(1), page(1, "HBUXYZ"), "notes.txt"])
    library.do("package", "--move")
    assert names(library.issue) == [page(1, "HBUXYZ"), "notes.txt"]
    library.do("package", "--move", "--rules=handle_ignored")
    assert names(library.issue) == ["notes.txt"]
    assert names(library.review) == [f"IGNORED/{DAY}/HBU/{page(1, 'HBUXYZ')}"]


def test_after_move_a_late_page_is_joined_to_the_pages_of_the_filed_sip(any_library):
    library = any_library
    library.deliver(pages(1, 2))
    library.run("--move")
    library.ingest()
    library.do("file", "--move")
    library.deliver(page(3))
    library.run("--move")
    reason, sip = library.only_review()
    assert (reason, sip.order) == ("changed-after-packaging", pages(1, 2, 3))


def test_after_move_a_rebuild_keeps_the_pages_that_it_no_longer_wants(any_library):
    library = any_library
    library.titles({"section_codes": "ED1+TAB"})
    library.deliver([*pages(1, 3), page(1, "HBUTAB")])
    library.run("--move")
    library.titles({"processing_rules": "optional_all_sections_in_sip"})
    library.deliver(page(2))
    library.run("--move")
    assert sips(library.ready)[BUGLE].order == pages(1, 2, 3)
    assert list(contents(library.review).values()) == [pdf(page(1, "HBUTAB"))]
