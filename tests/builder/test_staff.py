"""What staff decide is signed, and what is withdrawn is seen nowhere."""

import pytest

from tasks.builder.web.feeds import Feeds
from tasks.items.ledger import open_ledger
from tests.support.builder import ONE, TWO
from tests.support.commands import stackroom

pytestmark = pytest.mark.slow

SIGNED = ("--by=Ana", "--reason=So it is")


def signatures(name):
    with open_ledger() as ledger:
        return [
            (one.agent, one.report["why"]) for one in ledger.history(f"library/{ONE}") if one.name == name
        ]


def test_a_change_says_who_and_why(builder):
    builder.load(files={})
    builder.run("set", ONE, "--dark", *SIGNED)
    assert signatures("edited") == [("Ana", "So it is")]
    assert "by" in builder.run("set", ONE, "--no-dark", "--by= ", status=2).summary["message"]


@pytest.mark.parametrize("spoilt", [None, b"", b"[1]", b'{"item": 5, "findings": [{}]}'])
def test_a_retry_says_who_and_why_whatever_became_of_the_report(builder, spoilt):
    builder.deliver(files={"1.tif": b""})
    builder.send("no name", {"a.mets.xml": b"<mets"})
    builder.poll()
    if spoilt is not None:
        (builder.failures / f"{ONE}/{ONE}.log.json").write_bytes(spoilt)
    builder.run("retry", "--all", *SIGNED)
    assert signatures("retried") == [("Ana", "So it is")]
    assert "no name (Ana: So it is)" in [entry["detail"] for entry in builder.run("log").summary]


def test_a_restart_leaves_a_flag_for_a_number_as_it_is(ledger, builder):
    def flagged():
        stackroom("items", "restart", f"library/{ONE}", "--from=loaded")
        return len(stackroom("items", "list", "--failed=ssn_check", "--json").summary)

    for number in (b"000-12-3456", b"000-65-4321"):
        builder.load(files={"1.txt": number})
        assert flagged() == 1
        builder.run("set", ONE, "--clear-ssn")
        assert flagged() == 0


@pytest.mark.parametrize(
    "delivery",
    [{"files": {}, "status": "DELETE"}, {"files": {"1.txt": b"000-12-3456"}}],
    ids=["delete", "number"],
)
def test_a_poll_takes_what_it_withdraws_out_of_the_lists(ledger, builder, delivery):
    builder.load(files={}, aggregations=["MAPS"])
    builder.run("feeds")
    builder.load(TWO, {})
    assert "all.xml" in set(builder.mentions(ONE)) - set(builder.mentions(TWO))
    builder.deliver(**delivery)
    builder.poll()
    assert builder.mentions(ONE) == []
    assert builder.poll().summary["stored_at"] is builder.run("feeds").summary["stored_at"] is None


def test_the_next_poll_finishes_the_lists_that_one_could_not(builder, monkeypatch):
    def fail(*arguments):
        raise PermissionError(13, "Permission denied")

    builder.load(files={})
    builder.run("feeds")
    builder.deliver(files={}, status="DELETE")
    with monkeypatch.context() as patch:
        patch.setattr(Feeds, "write_site_maps", fail)
        builder.poll(status=1)
    builder.poll()
    assert builder.mentions(ONE) == []
