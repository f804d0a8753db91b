"""The commands that decide about issues in review."""

from tests.support.commands import stackroom
from tests.support.library import DAY, page

ISSUE = f"newspapers/{DAY}/HBU"
TITLE = ("--mmsid", "9910000000092836", "--title", "Zed & Co", "--access=200")
PAUSED = "--rosetta-is-paused"
SECOND = page(2).replace(".pdf", "-DUPLICATE-0.pdf")


def decide(kind, *more, item=ISSUE, status=0):
    ids, more = [item] if item else [], [*more, *[PAUSED] * (kind == "replace-sip")]
    return stackroom(
        "newspapers", "decide", kind, *ids, "--reason=So it is", "--by=Ana", *more, status=status
    )


def review(item=ISSUE):
    return stackroom("newspapers", "review", item, "--json").summary


def states(item=ISSUE):
    return [decision["state"] for decision in review(item)["decisions"]]


def undo(item=ISSUE, status=0):
    number = next(one["number"] for one in review(item)["decisions"] if one["state"] == "stands")
    return stackroom("newspapers", "undo", item, number, "--reason=A slip", PAUSED, status=status)


def waiting():
    return {one["id"]: one["cause"] for one in stackroom("newspapers", "review", "--json").summary}
