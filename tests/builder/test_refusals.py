"""Refused packages leave the list when a good copy loads or staff dismiss them, and their files stay."""

import pytest

from flows.builder.editing import dismiss_packages
from flows.builder.requests import DismissRequest
from tasks.builder import sample
from tasks.builder.identifiers import key_of
from tasks.builder.intake import refusals
from tasks.builder.intake.dismissing import awaiting_staff
from tasks.items.shown import ChangedSinceShownError
from tests.support.builder import ONE, TWO, contents, tiff

pytestmark = pytest.mark.slow

BROKEN = {"1.tif": tiff(1), "2.tif": tiff(2)[:500]}


def refuse(builder, item=ONE, files=BROKEN, **described):
    builder.deliver(item, files, **described)
    assert builder.poll().counts["refused"] == 1


def test_a_good_copy_takes_the_refused_ones_off_the_list_and_deletes_nothing(builder):
    for item in (ONE, ONE, TWO):
        refuse(builder, item)

    builder.load(files={"1.tif": tiff(1), "2.tif": tiff(2)})

    assert (awaiting_staff(builder.failures), len(builder.packages(builder.failures))) == ([TWO], 3)
    assert contents(builder.failures / ONE).items() >= BROKEN.items()
    assert [row["package"] for row in builder.run("retry", "--all").summary["rows"]] == [TWO]


def test_a_load_that_does_not_do_the_refused_work_leaves_it_listed(builder):
    builder.load()
    refuse(builder, status="REPLACEMENT")
    builder.load(files={}, title="A better title", status="METADATA_UPDATE")
    builder.load(files={"3.tif": tiff(3)}, status="PARTIAL")
    assert awaiting_staff(builder.failures) == [ONE]

    builder.load(files={"1.tif": tiff(1), "2.tif": tiff(2)}, status="PARTIAL")
    assert awaiting_staff(builder.failures) == []


def test_another_items_package_under_the_wrong_name_stays_listed(builder):
    refuse(builder, TWO, {"9.tif": tiff(9)}, folder=ONE)
    builder.load()
    assert awaiting_staff(builder.failures) == [ONE]


def test_staff_dismiss_a_package_and_can_still_retry_it(builder):
    refuse(builder)
    refuse(builder, TWO, folder="no identifier")
    assert "There is no" in builder.run("dismiss", ONE, "absent", status=2).out
    assert len(awaiting_staff(builder.failures)) == 2

    for _ in range(2):
        builder.run("dismiss", ONE.lower(), "no identifier", "--by=Ana", "--reason=Sent in error")

    assert awaiting_staff(builder.failures) == []
    assert contents(builder.failures / ONE).items() >= BROKEN.items()
    assert builder.history().count(("dismissed", "success")) == 1
    assert "Ana: Sent in error" in builder.run("log").out
    builder.run("retry", ONE)
    builder.poll()
    assert awaiting_staff(builder.failures) == [ONE]


def test_a_dismissal_covers_only_what_was_shown(builder):
    refuse(builder)
    package = builder.failures / ONE
    shown = refusals.refusal_digest(package, refusals.read_refusal(package).findings)
    request = DismissRequest(library=str(builder.root), packages=[ONE], shown=[shown])
    (package / "1.tif").write_bytes(b"")
    builder.run("retry", ONE)
    builder.poll()

    with pytest.raises(ChangedSinceShownError):
        dismiss_packages.fn(request)
    assert awaiting_staff(builder.failures) == [ONE]


@pytest.mark.parametrize("is_retried", [True, False])
def test_the_reports_on_a_renamed_folder_are_not_the_items_files(builder, is_retried):
    files = {"1.tif": tiff(), "ship.log.json": b'{"wind": "south"}'}
    builder.send("Box 1", files | {f"{ONE}.mets.xml": sample.mets_for(key_of(ONE), "A title")})
    assert builder.poll().counts["refused"] == 1

    assert (builder.failures / "Box 1").rename_to((builder.failures if is_retried else builder.inbound) / ONE)
    if is_retried:
        assert refusals.read_refusal(builder.failures / ONE).findings[0].code == "NAME_MISMATCH"
        builder.run("retry", ONE)

    assert builder.poll().counts["loaded"] == 1
    assert not [name for name in contents(builder.root) if "Box 1" in name]
    assert "ship.log.json" in builder.names()
