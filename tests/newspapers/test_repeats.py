"""A second click is told that the thing is done, wherever the first one's work overtakes it."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from flows.newspapers.daily import packaging
from flows.newspapers.requests import DecideRequest, UndoRequest
from flows.newspapers.review import deciding, opening, undoing
from flows.runtime import guard
from tasks.newspapers.review import cases, decision_rules
from tests.support.deciding import ISSUE, SECOND, TITLE, decide, review, states
from tests.support.library import BUGLE, page, pages, pdf, sips

pytestmark = pytest.mark.slow

PATIENCE = 120
SIGNED = {"by": "Ana", "reason": "So it is"}
# What the second click is about to do when the first does all its work.
STEPS = {
    "list the folders": (opening.CaseOpener, "open"),
    "read the decisions": (opening, "read_case"),
    "read the issue's folder": (cases, "survey_issue"),
    "read the pages": (cases, "_read_pages"),
    "record": (deciding, "record_decisions"),
    "rebuild": (deciding, "package_again"),
}


def before_first(monkeypatch, owner, name, interruption):
    """Has `interruption` happen just before the next call of a function."""
    function = getattr(owner, name)

    def interrupted(*arguments, **keywords):
        monkeypatch.setattr(owner, name, function)
        interruption()
        return function(*arguments, **keywords)

    monkeypatch.setattr(owner, name, interrupted)


def click_on_the_gap(library, with_a_digest=True):
    library.deliver(pages(1, 3))
    library.run("--move")
    shown = [review()["digest"]] if with_a_digest else None
    request = DecideRequest(kind="accept-gap", items=[ISSUE], shown=shown, **SIGNED)
    return lambda: deciding.decide_issues.fn(request).notes[-1]


@pytest.mark.parametrize("with_a_digest", [True, False])
@pytest.mark.parametrize("step", STEPS)
def test_a_click_that_another_overtakes_is_already_decided(library, monkeypatch, step, with_a_digest):
    click, said = click_on_the_gap(library, with_a_digest), []
    before_first(monkeypatch, *STEPS[step], lambda: said.append(click()))
    said.append(click())
    assert sorted("already decided" in note for note in said) == [False, True]
    assert (states(), list(sips(library.ready))) == (["stands"], [BUGLE])


def test_a_click_that_fails_during_the_rebuild_waits_for_its_end(library, monkeypatch):
    click = click_on_the_gap(library)
    is_rebuilt, is_waited_for = threading.Event(), threading.Event()

    def first_click_gets_half_way():
        first.append(pool.submit(click))
        assert is_rebuilt.wait(PATIENCE)

    def pause():
        is_rebuilt.set()
        assert is_waited_for.wait(PATIENCE)

    before_first(monkeypatch, cases, "_read_pages", first_click_gets_half_way)
    before_first(monkeypatch, packaging.Packaging, "_record", pause)
    monkeypatch.setattr(guard._log, "warning", lambda *message: is_waited_for.set())
    first = []
    with ThreadPoolExecutor(1) as pool:
        assert "already decided" in click()
    assert "Accepted the gap" in first[0].result()


@pytest.mark.parametrize(
    ("delivery", "decision"),
    [
        (pages(1, 3), ["accept-gap", f"--file={page(3)}"]),
        ([*pages(1, 2), page(2)], ["choose-version", f"--file={SECOND}"]),
        (pages(1, 3), ["rename", f"--file={page(3)}", f"--name={page(2)}"]),
        (pages(1, 3), ["leave-out", f"--file={page(3)}"]),
    ],
)
def test_a_click_is_already_decided_even_once_the_files_are_cleared_away(library, delivery, decision):
    for number, name in enumerate(delivery):
        library.deliver(f"{number}/{name}", pdf(str(number)))
    library.run()
    command = [*decision, "--digest", review()["digest"]]
    assert "already decided" not in decide(*command).out
    assert "already decided" in decide(*command).out
    library.ingest()
    library.do("file", "--move")
    library.issue.delete_tree()
    assert "already decided" in decide(*command).out
    decide("set-title", *TITLE, status=2)


def test_a_click_is_already_decided_while_more_pages_are_arriving(library):
    library.deliver(pages(1, 3, 5))
    library.run()
    decide("accept-gap", f"--file={page(3)}")
    library.deliver(page(6))
    library.run("--settle=600")
    assert "already decided" in decide("accept-gap", f"--file={page(3)}").out
    assert "were arriving" in decide("accept-gap", f"--file={page(5)}", status=1).out


@pytest.mark.parametrize(
    "step", [(cases, "_read_pages"), (decision_rules, "beyond_recall")], ids=lambda one: one[1]
)
def test_an_undo_that_another_overtakes_is_already_undone(library, monkeypatch, step):
    click_on_the_gap(library)()
    number = review()["decisions"][0]["number"]
    request = UndoRequest(item=ISSUE, number=number, rosetta_is_paused=True, **SIGNED)
    before_first(monkeypatch, *step, lambda: undoing.undo_decision.fn(request))
    assert "already undone" in undoing.undo_decision.fn(request).notes[-1]
    assert (states(), sips(library.ready)) == (["undone"], {})
