"""Refused packages leave the list when a good copy loads or staff dismiss them, and their files stay."""

import pytest

from flows.builder.editing import dismiss_packages
from flows.builder.requests import DismissRequest
from tasks.builder import refusals, sample
from tasks.builder.dismissing import awaiting_staff
from tasks.builder.identifiers import key_of
from tasks.items.shown import ChangedSinceShownError
from tests.support.builder import ONE, TWO, contents, tiff

BROKEN = {"1.tif": tiff(1), "2.tif": tiff(2)[:500]}


def refuse(shelf, item=ONE, files=BROKEN, **described):
    shelf.deliver(item, files, **described)
    assert shelf.poll().counts["refused"] == 1


def test_a_good_copy_takes_the_refused_ones_off_the_list_and_deletes_nothing(shelf):
    for item in (ONE, ONE, TWO):
        refuse(shelf, item)

    shelf.load(files={"1.tif": tiff(1), "2.tif": tiff(2)})

    assert (awaiting_staff(shelf.failures), len(shelf.packages(shelf.failures))) == ([TWO], 3)
    assert contents(shelf.failures / ONE).items() >= BROKEN.items()
    assert [row["package"] for row in shelf.run("retry", "--all").summary["rows"]] == [TWO]


def test_a_load_that_does_not_do_the_refused_work_leaves_it_listed(shelf):
    shelf.load()
    refuse(shelf, status="REPLACEMENT")
    shelf.load(files={}, title="A better title", status="METADATA_UPDATE")
    shelf.load(files={"3.tif": tiff(3)}, status="PARTIAL")
    assert awaiting_staff(shelf.failures) == [ONE]

    shelf.load(files={"1.tif": tiff(1), "2.tif": tiff(2)}, status="PARTIAL")
    assert awaiting_staff(shelf.failures) == []


def test_another_items_package_under_the_wrong_name_stays_listed(shelf):
    refuse(shelf, TWO, {"9.tif": tiff(9)}, folder=ONE)
    shelf.load()
    assert awaiting_staff(shelf.failures) == [ONE]


def test_staff_dismiss_a_package_and_can_still_retry_it(shelf):
    refuse(shelf)
    refuse(shelf, TWO, folder="no identifier")
    assert "There is no" in shelf.run("dismiss", ONE, "absent", status=2).out
    assert len(awaiting_staff(shelf.failures)) == 2

    for _ in range(2):
        shelf.run("dismiss", ONE.lower(), "no identifier", "--by=Ana", "--reason=Sent in error")

    assert awaiting_staff(shelf.failures) == []
    assert contents(shelf.failures / ONE).items() >= BROKEN.items()
    assert shelf.history().count(("dismissed", "success")) == 1
    assert "Ana: Sent in error" in shelf.run("log").out
    shelf.run("retry", ONE)
    shelf.poll()
    assert awaiting_staff(shelf.failures) == [ONE]


def test_a_dismissal_covers_only_what_was_shown(shelf):
    refuse(shelf)
    package = shelf.failures / ONE
    shown = refusals.refusal_digest(package, refusals.read_refusal(package).findings)
    request = DismissRequest(library=str(shelf.root), packages=[ONE], shown=[shown])
    (package / "1.tif").write_bytes(b"")
    shelf.run("retry", ONE)
    shelf.poll()

    with pytest.raises(ChangedSinceShownError):
        dismiss_packages.fn(request)
    assert awaiting_staff(shelf.failures) == [ONE]


@pytest.mark.parametrize("is_retried", [True, False])
def test_the_reports_on_a_renamed_folder_are_not_the_items_files(shelf, is_retried):
    files = {"1.tif": tiff(), "ship.log.json": b'{"wind": "south"}'}
    shelf.send("Box 1", files | {f"{ONE}.mets.xml": sample.mets_for(key_of(ONE), "A title")})
    assert shelf.poll().counts["refused"] == 1

    assert (shelf.failures / "Box 1").rename_to((shelf.failures if is_retried else shelf.inbound) / ONE)
    if is_retried:
        assert refusals.read_refusal(shelf.failures / ONE).findings[0].code == "NAME_MISMATCH"
        shelf.run("retry", ONE)

    assert shelf.poll().counts["loaded"] == 1
    assert not [name for name in contents(shelf.root) if "Box 1" in name]
    assert "ship.log.json" in shelf.names()
