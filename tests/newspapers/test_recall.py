"""No SIP leaves the ready folder while Rosetta may be reading it."""

import pytest

from tests.support.commands import stackroom
from tests.support.deciding import ISSUE, PAUSED, decide, states
from tests.support.library import BUGLE, page, pages, versions


@pytest.mark.parametrize(
    "command", [["undo", ISSUE, "3"], ["decide", "replace-sip", ISSUE]], ids=lambda one: one[0]
)
def test_a_sip_is_taken_back_only_if_rosetta_is_paused_and_nothing_has_it_open(library, command):
    def attempt(*more, status):
        return stackroom("newspapers", *command, "--reason=A slip", *more, status=status)

    library.deliver(pages(1, 3))
    library.run()
    decide("accept-gap")
    if "decide" in command:
        library.deliver(page(4))
        library.run()
    before = versions(library.ready)
    assert PAUSED in attempt(status=2).err
    with (library.ready / f"{BUGLE}/content/mets.xml").open():
        assert "A program is reading" in attempt(PAUSED, status=2).err
    assert (versions(library.ready), states()) == (before, ["stands"])
    attempt(PAUSED, status=0)
    assert versions(library.ready) != before


def test_a_sip_that_rosetta_has_taken_cannot_be_replaced(library):
    library.deliver(page(1))
    library.run()
    library.deliver(page(2))
    library.run()
    library.ingest()
    said = decide("replace-sip", status=2).err
    assert ("too late to replace" in said, "Amend the issue in Rosetta" in said) == (True, True)


def test_a_decision_that_no_sip_rests_on_is_undone_with_no_flag(library):
    library.deliver(pages(1, 3, 5))
    library.run()
    decide("accept-gap", f"--file={page(3)}")
    stackroom("newspapers", "undo", ISSUE, "3", "--reason=A slip")
    assert states() == ["undone"]
