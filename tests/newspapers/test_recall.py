"""No SIP leaves the ready folder while Rosetta may be reading it."""

import pytest

from tests.support.commands import stackroom
from tests.support.deciding import ISSUE, PAUSED, decide, states
from tests.support.library import BUGLE, DAY, page, pages, sips, versions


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


def test_a_decision_that_no_sip_rests_on_is_undone_with_no_flag(library):
    library.deliver(pages(1, 3, 5))
    library.run()
    decide("accept-gap", f"--file={page(3)}")
    stackroom("newspapers", "undo", ISSUE, "3", "--reason=A slip")
    assert states() == ["undone"]


def test_a_run_takes_nothing_back_unless_it_is_told_too(library):
    pile, stray = f"newspapers/unsorted/{DAY}/HBU", f"HBU {DAY} back.pdf"
    library.deliver([page(1), stray, f"HBU {DAY} proof.pdf"])
    library.run()
    decide("accept")
    assert sips(library.ready)[BUGLE].order == [page(1)]
    stackroom("newspapers", "undo", ISSUE, "3", "--reason=A slip", PAUSED)
    decide("rename", f"--file={stray}", f"--name={page(2)}", item=pile)
    decide("accept")
    assert "NOT_TAKEN_BACK" in decide("leave-out", f"--file={stray}", item=pile).out
    assert library.run().findings("NOT_TAKEN_BACK")
    assert sips(library.ready)[BUGLE].order == pages(1, 2)
    library.do("package", PAUSED)
    assert page(2) not in [name for sip in sips(library.ready).values() for name in sip.order]
