"""The thirteen races of a system of autonomous components, on SQLite and on PostgreSQL."""

import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest.mock import patch

import pytest

from tasks.common.errors import Fault, StackroomError
from tasks.common.storage import S3Access
from tasks.items.components.context import Context, stage_outputs
from tasks.items.ledger import claiming, open_ledger
from tests.support.commands import finish, start
from tests.support.items import (
    add,
    begin,
    done,
    due,
    edit,
    install,
    intervene,
    items,
    results,
    run,
    runner,
    stall,
    state,
    step,
    work,
    worked,
)
from tests.support.servers import is_alive, wait_until

pytestmark = pytest.mark.slow

STEP = step()
ERROR = Fault("The share is down.", "Mount it.")


def test_1_an_item_edited_during_the_work_stays_due(ledger):
    ledger.put("a")
    with runner(ledger, STEP) as claimer:
        claims = begin(claimer, "a")
        edit(ledger, "a")
        claimer.settle(claims, [done()])
    assert (results(ledger, "a"), due(ledger, STEP)) == ([("success", 1)], ["a"])


def test_2_a_components_own_edit_does_not_trigger_it(ledger):
    ledger.put("a")
    work(ledger, STEP, "a", done(words=12))
    assert (ledger.get("a").content, results(ledger, "a")) == ({"words": 12}, [("success", 2)])
    assert due(ledger, STEP) == []


def test_2_an_edit_beside_anothers_is_not_credited_and_overwrites_nothing(ledger):
    ledger.put("a")
    with runner(ledger, STEP) as claimer:
        claims = begin(claimer, "a")
        ledger.put("a", content={"title": "theirs"})
        claimer.settle(claims, [done(title="ours", words=12)])
    assert ledger.get("a").content == {"title": "theirs", "words": 12}
    assert (results(ledger, "a"), due(ledger, STEP)) == ([("success", 1)], ["a"])


def test_2_components_that_retrigger_each_other_are_parked(ledger):
    ledger.put("a")
    ping, pong = step("ping", {"rounds": 3}), step("pong", {"rounds": 3})
    for number in range(20):
        for player in (ping, pong):
            if due(ledger, player):
                work(ledger, player, "a", done(ball=f"{player.name} {number}"))
    assert (ledger.get("a").revision, state(ledger, ping, "a")[0]) == (7, "parked")
    assert ledger.history("a")[-1].report["findings"][0]["code"] == "RETRIGGERING"
    edit(ledger, "a")
    assert work(ledger, ping, "a", done(ball="a new game")).succeeded == 1


def test_3_no_clock_decides_order_or_staleness(ledger):
    ledger.put("a")
    work(ledger, STEP, "a", done(at=time.time() + 10**8))
    edit(ledger, "a")
    assert due(ledger, STEP) == ["a"]
    work(ledger, STEP, "a", done(success=False, at=5))
    assert (due(ledger, STEP), due(ledger, step("after", past_failed="step"))) == ([], ["a"])


def test_3_events_of_one_instant_are_all_kept(ledger):
    ledger.put("a")
    for name in ("first", "second"):
        work(ledger, step(name), "a", done(at=1000))
    assert [event.name for event in ledger.history("a")] == ["first", "second"]
    assert len({event.id for event in ledger.history("a")}) == 2


def test_3_a_lease_goes_by_the_databases_clock(ledger):
    ledger.put("a")
    with runner(ledger, STEP) as first:
        claims = begin(first, "a")
        with patch("time.time", return_value=time.time() + 10**6), runner(ledger, STEP) as second:
            second.take_over()
            assert begin(second, "a") == []
        assert first.settle(claims, [done()]).succeeded == 1


def test_4_no_append_is_lost(ledger):
    ledger.put("a")

    def append_many(name):
        with open_ledger() as own:
            for _ in range(25):
                own.record("a", name)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(append_many, "wxyz"))
    assert [event.sequence for event in ledger.history("a")] == list(range(1, 101))


def test_5_a_claim_rechecks_what_an_index_proposed(ledger):
    ids = add(ledger, 4)
    work(ledger, STEP, ids[0])
    intervene(ledger, "set_held", ids[1], held=True)
    intervene(ledger, "delete", ids[2])
    with runner(ledger, STEP) as claimer:
        assert [claim.item for claim in claimer.claim([*ids, "unknown"])] == [ids[3]]


def test_6_paging_skips_nothing_as_items_leave_the_set(ledger, monkeypatch):
    monkeypatch.setattr(claiming, "PAGE", 3)
    ids = add(ledger, 20)
    edit(ledger, ids[0])
    intervene(ledger, "delete", *ids[4:7])
    seen = []
    with runner(ledger, STEP) as claimer:
        for page in claimer.candidates():
            assert len(page) <= 3
            claimer.settle(begin(claimer, *page), [done()] * len(page))
            seen += page
    assert seen == [*ids[1:4], *ids[7:], ids[0]]


def test_7_an_item_that_kills_the_run_is_parked_and_its_neighbours_are_not_charged(ledger, monkeypatch):
    install(
        monkeypatch,
        """
        @component(Trigger(), attempts=2, backoff_seconds=0)
        def step(item):
            if item.id == "item-00004":
                note("poison")
                os.kill(os.getppid(), signal.SIGKILL)
                time.sleep(60)
        """,
    )
    ids = add(ledger, 12)
    # Once in company, which is not counted, then twice alone.
    for _ in range(3):
        finish(start("components", "run", "step"), status=-9)
    assert finish(start("components", "run", "step", "--json"), status=1).counts["parked"] == 1
    assert worked() == ["poison"] * 3
    assert [results(ledger, item)[0][0] for item in ids] == ["success"] * 4 + ["failure"] + ["success"] * 7
    assert [found["id"] for found in items("list", "--state=parked")] == [ids[4]]


def test_7_items_queued_or_running_beside_a_death_keep_their_attempts(ledger):
    fragile = step(settings={"attempts": 1})
    ids = add(ledger, 3)
    with runner(ledger, fragile) as dead:
        dead.start(dead.claim(ids)[:2])
    with runner(ledger, fragile) as claimer:
        assert claimer.take_over().parked == 0
        assert [claim.alone for claim in claimer.claim(ids)] == [True, True, False]


def test_8_a_content_failure_waits_and_an_error_is_retried_after_a_backoff(ledger):
    bad, unlucky = add(ledger, 2)
    work(ledger, STEP, bad, done(success=False))
    work(ledger, STEP, unlucky, ERROR)
    assert (due(ledger, STEP), results(ledger, unlucky)) == ([], [])
    assert [state(ledger, STEP, item)[0] for item in (bad, unlucky)] == ["failed", "retrying"]
    edit(ledger, bad)
    assert due(ledger, STEP) == [bad]


def test_8_an_outage_pauses_the_component_and_fails_no_item(ledger, monkeypatch):
    install(
        monkeypatch,
        """
        @component(Trigger(), attempts=2, pause_after=3)
        def step(item):
            note(item.id)
            Path("share").read_text()
        """,
    )
    ids = add(ledger, 40)
    assert "paused" in run(status=1).summary["stopped"][0]["message"]
    assert "paused until" in run(status=1).summary["stopped"][0]["message"]
    assert worked() == ids[:3]
    for _ in range(3):
        run("step", "--resume", status=1)
    assert items("list", "--state=failed") == []
    Path("share").touch()
    assert run("step", "--resume").counts["succeeded"] == 40


def test_9_a_stalled_holder_can_neither_record_nor_publish(ledger, tmp_path):
    def writes(claim, text):
        context = Context(S3Access(), str(tmp_path / "scratch"), ("step", claim.item, claim.token))
        context.output(tmp_path / "out/a.txt").write_text(text)
        return done()._replace(outputs=stage_outputs(context))

    ledger.put("a")
    with runner(ledger, STEP) as stalled, runner(ledger, STEP) as successor:
        [old] = begin(stalled, "a")
        stall(ledger, stalled)
        successor.take_over()
        [new] = begin(successor, "a")
        late, current = writes(old, "late"), writes(new, "current")
        assert stalled.settle([old], [late]).refused == 1
        assert not (tmp_path / "out/a.txt").exists()
        assert successor.settle([new], [current]).succeeded == 1
        assert successor.settle([new], [done()]).refused == 1
        with pytest.raises(StackroomError, match="stalled"):
            stalled.claim(["a"])
    assert {path.name for path in (tmp_path / "out").rglob("*")} == {"a.txt", ".staging"}
    assert (tmp_path / "out/a.txt").read_text() == "current"
    assert results(ledger, "a") == [("success", 1)]


def test_9_a_live_holder_keeps_its_queued_and_running_items_past_the_lease(ledger):
    ids = add(ledger, 2)
    with runner(ledger, STEP, seconds=2) as slow:
        slow.start(slow.claim(ids)[:1])
        time.sleep(3)
        with runner(ledger, STEP) as other:
            other.take_over()
            assert other.claim(ids) == []


def test_10_an_item_that_takes_too_long_is_ended_with_its_programs(ledger, monkeypatch):
    install(
        monkeypatch,
        """
        @component(Trigger(), timeout_seconds=1)
        def step(item):
            if item.id == "item-00003":
                program = subprocess.Popen(["sleep", "20"])
                note(f"{os.getpid()} {program.pid}")
                program.wait()
        """,
    )
    ids = add(ledger, 8)
    summary = run(status=1).summary
    assert [(failure["subject"], failure["message"][:20]) for failure in summary["failures"]] == [
        (ids[3], "It did not finish in")
    ]
    assert (summary["counts"]["succeeded"], results(ledger, ids[3])) == (7, [])
    for pid in map(int, worked()):
        wait_until(lambda pid=pid: not is_alive(pid), 5)


def test_10_items_that_were_not_started_are_released_and_reported_as_such(ledger, monkeypatch):
    install(monkeypatch, "@component(Trigger())\ndef step(item): time.sleep(2)")
    ids = add(ledger, 5)
    counts = run("step", "--run-seconds=1.5").counts
    assert (counts["succeeded"], counts["not_started"]) == (1, 4)
    assert due(ledger, STEP) == ids[1:]


def test_11_a_restart_keeps_history_revokes_leases_and_resets_attempts(ledger):
    ledger.put("a")
    mended, broken, later, erring = (step(name) for name in ("mended", "broken", "later", "erring"))
    work(ledger, mended, "a", done(success=False))
    ledger.record("a", "mended")
    work(ledger, broken, "a", done(success=False))
    work(ledger, later, "a")
    work(ledger, erring, "a", ERROR)
    with runner(ledger, STEP) as claimer:
        claims = begin(claimer, "a")
        preview = items("restart", "--state=failed", "--dry-run")
        assert preview["rows"] == [{"id": "a", "change": "supersedes broken (#3), later (#4)"}]
        assert len(ledger.history("a")) == 4
        assert (
            items("restart", "--state=failed", "--reason=Rescanned", "--by=night shift")["rows"]
            == preview["rows"]
        )
        assert claimer.settle(claims, [done()]).refused == 1
    *earlier, restart = ledger.history("a")
    assert [event.superseded for event in earlier] == [False, False, True, True]
    assert (restart.agent, restart.report["note"], restart.report["start"]) == (
        "night shift",
        "Rescanned",
        "broken",
    )
    assert [bool(due(ledger, of)) for of in (mended, broken, later, erring)] == [False, True, True, True]


def test_12_a_success_on_older_content_is_no_prerequisite_for_a_repeating_component(ledger):
    ledger.put("a")
    work(ledger, step("validated"), "a")
    edit(ledger, "a")
    repeating = step(past_successful="validated")
    assert due(ledger, repeating) == []
    assert state(ledger, repeating, "a") == (
        "waiting",
        ["past_successful: validated succeeded on an earlier revision"],
    )
    assert due(ledger, step(past_successful="validated", accept_older=True)) == ["a"]
    assert due(ledger, step(past_successful="validated", future="step")) == ["a"]


def test_13_a_hold_stops_new_work_for_all_components_and_lets_running_work_finish(ledger):
    running, queued, unclaimed = ids = add(ledger, 3)
    with runner(ledger, STEP) as claimer:
        first, second = claimer.claim([running, queued])
        claimer.start([first])
        intervene(ledger, "set_held", *ids, held=True)
        assert claimer.start([second]) == claimer.claim([unclaimed]) == due(ledger, step("other")) == []
        assert claimer.settle([first], [done()]).succeeded == 1
    intervene(ledger, "set_held", *ids, held=False)
    assert due(ledger, STEP) == [queued, unclaimed]


def test_13_a_late_result_does_not_bring_a_deleted_item_back(ledger):
    ledger.put("a")
    with runner(ledger, STEP) as claimer:
        claims = begin(claimer, "a")
        intervene(ledger, "delete", "a")
        assert claimer.settle(claims, [done(words=12)]).refused == 1
    assert (ledger.get("a"), [event.name for event in ledger.history("a")]) == (None, ["deleted"])
