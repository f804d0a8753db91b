"""What is listed for review is what needs a person, no more and no less."""

from unittest.mock import patch

import pytest

from flows.newspapers import inputs
from tasks.newspapers import layout
from tests.support.deciding import ISSUE, TITLE, decide, review, undo, waiting
from tests.support.items import items
from tests.support.library import BUGLE, DAY, Library, page, pages, pdf, sips

GAP = {ISSUE: "MISSING_SEQUENCE_FILES"}
NAMELESS = "newspapers/unsorted/UNKNOWN-TITLE-CODE/UNKNOWN-DATE"


def clear_away(library):
    for folder in (library.ftp, library.sorted):
        for file in folder.walk():
            file.location.delete()
    library.issue.delete_tree()
    library.only_review()[1].folder.delete_tree()


def test_what_is_restarted_stays_listed(library):
    library.deliver([*pages(1, 3), "a.pdf"])
    library.run()
    listed = waiting()
    assert items("restart", "--all", "--dry-run")["counts"] == {"items": 2}
    assert (items("restart", "--all")["counts"]["items"], waiting()) == (2, listed)
    for verb in ("hold", "restart", "release"):
        items(verb, "--all")
    assert (len(listed), waiting()) == (2, listed)


def test_a_restart_says_so_if_the_issue_cannot_be_packaged_again(library):
    library.deliver(pages(1, 3))
    library.run()
    library.sorted.delete_tree()
    [failure] = items("restart", ISSUE, status=1)["failures"]
    assert "There is no folder" in failure["message"]


@pytest.mark.parametrize("flags", [[], ["--move"]], ids=["copied", "moved"])
def test_an_issue_whose_files_were_all_deleted_leaves_the_list_until_they_return(any_library, flags):
    library = any_library
    library.deliver(pages(1, 3))
    library.run(*flags)
    library.run(*flags)
    assert waiting() == GAP
    clear_away(library)
    library.run("--dry-run")
    assert waiting() == GAP
    assert "has left review" in "".join(library.run(*flags, "--from=2022-01-01").summary["notes"])
    assert (waiting(), items("list", "--succeeded=packaged")) == ({}, [])
    library.deliver(pages(1, 3))
    library.run(*flags)
    assert waiting() == GAP


def test_an_issue_whose_later_change_was_deleted_is_ready_again(library):
    library.deliver(page(1))
    library.run()
    library.deliver(page(2))
    library.run()
    assert waiting() == {ISSUE: "CHANGED_AFTER_PACKAGING"}
    clear_away(library)
    library.run()
    assert (waiting(), len(items("list", "--succeeded=packaged")), [*sips(library.ready)]) == ({}, 1, [BUGLE])


def test_a_run_that_cannot_see_an_issues_files_leaves_it_listed(library, disk):
    library.deliver(pages(1, 3))
    library.run("--move")
    Library(disk / "trial").run()
    library.review.rename_to(disk / "unmounted")
    library.run("--move", status=2)
    assert waiting() == GAP


def test_reconcile_follows_the_decisions_about_unsorted_files(library):
    def fates():
        rows = library.do("reconcile").summary["rows"]
        return {row["file"].rpartition("/")[2]: row["fate"] for row in rows if "HBU" not in row["file"]}

    zed = page(1, "ZZZED1")
    library.deliver([*pages(1, 3), "a.pdf", "b.pdf", "c.pdf", zed])
    library.run()
    decide("rename", "--file=a.pdf", "--name", page(2), item=NAMELESS)
    decide("leave-out", "--file=b.pdf", item=NAMELESS)
    decide("set-title", *TITLE, item=f"newspapers/unsorted/UNKNOWN-TITLE-CODE/{DAY}/ZZZ")
    assert fates() == {"a.pdf": "packaged", "b.pdf": "ignored", "c.pdf": "in review", zed: "packaged"}
    undo(NAMELESS)
    library.deliver("a.pdf", pdf("another"))
    assert fates() == {"a.pdf": "waiting", "b.pdf": "in review", "c.pdf": "in review", zed: "packaged"}


def test_a_group_costs_no_more_listings_than_one_issue(library):
    for day in range(1, 6):
        library.deliver(pages(1, 3, day=f"2021030{day}"))
    library.run()
    with patch.object(layout, "review_sips", wraps=layout.review_sips) as listing:
        decide("accept-gap", "--all", item=None)
    assert (listing.call_count, len(sips(library.ready))) == (2, 5)


def test_the_spreadsheet_is_read_again_only_once_it_has_changed(library):
    library.deliver(pages(1, 3))
    library.run()
    with patch.object(inputs, "read_sheet", wraps=inputs.read_sheet) as reading:
        review()
        library.titles({"title_parent": "Eagle"})
        assert review() == review()
    assert reading.call_count == 1
