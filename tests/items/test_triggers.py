"""Each condition against its definition in plain Python, in SQL and in Solr."""

import itertools
import time

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tasks.items.model import ItemUpdate, StoredFolder
from tasks.items.search.index import Index
from tests.support.items import done, due, edit, state, step, work

pytestmark = pytest.mark.slow

NAMES = ("x", "y", "step")
# What the newest event of a name can be: absent, or whether it succeeded and whether it is up to date.
KINDS = (None, *itertools.product((True, False), repeat=2))
WORLD = {
    f"item {number}, 'n\\": dict(zip(NAMES, kinds, strict=True))
    for number, kinds in enumerate(itertools.product(KINDS, repeat=3))
}
TYPES = {item: {"p", "p_q"} if number % 3 else {"pxq"} for number, item in enumerate(WORLD)}
DEFINITIONS = {
    "past_successful": lambda event: event and event[0],
    "past_failed": lambda event: event and not event[0],
    "future": lambda event: not event,
    "old": lambda event: not event or not event[1],
    "up_to_date": lambda event: event and event[1],
    "outdated": lambda event: event and not event[1],
}

triggers = st.builds(
    lambda conditions, **others: (
        {kind: [name for its, name in conditions if its == kind] for kind in DEFINITIONS} | others
    ),
    st.lists(st.tuples(st.sampled_from(list(DEFINITIONS)), st.sampled_from(NAMES)), max_size=3),
    types=st.lists(st.sampled_from(["p", "p_q", "pxq"]), max_size=2),
    items=st.sampled_from([[], [], list(WORLD)[::2]]),
    accept_older=st.booleans(),
)
one_world = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])


@pytest.fixture
def world(ledger):
    for item, events in WORLD.items():
        ledger.put(item, TYPES[item])
        for up_to_date in (False, True):
            for name, event in events.items():
                if event and event[1] == up_to_date:
                    ledger.record(item, name, success=not event[0])  # only the newest counts
                    ledger.record(item, name, success=event[0])
            if not up_to_date:
                edit(ledger, item)
    return ledger


def wanted(trigger, fresh_prerequisites=True):
    conditions = [(kind, name) for kind in DEFINITIONS for name in trigger[kind]] + [("old", "step")]
    if fresh_prerequisites and "step" not in trigger["future"] and not trigger["accept_older"]:
        asked_for_old = [*trigger["old"], *trigger["outdated"], "step"]
        conditions += [
            ("up_to_date", name) for name in trigger["past_successful"] if name not in asked_for_old
        ]
    return [
        item
        for item, events in WORLD.items()
        if all(DEFINITIONS[kind](events[name]) for kind, name in conditions)
        and TYPES[item] >= set(trigger["types"])
        and item in (trigger["items"] or WORLD)
    ]


@one_world
@given(trigger=triggers, item=st.sampled_from(list(WORLD)))
def test_the_ledger_selects_what_the_trigger_means_and_explains_the_rest(world, trigger, item):
    assert due(world, step(**trigger)) == wanted(trigger)
    its_state, reasons = state(world, step(**trigger), item)
    assert (its_state == "due") == (item in wanted(trigger))
    assert bool(reasons) == (its_state not in ("due", "done"))


@pytest.fixture
def index(world, new_core):
    index = Index(world.database, new_core(), 60)
    index.catch_up()
    return index


@one_world
@given(trigger=triggers)
def test_solr_proposes_what_the_trigger_means(index, trigger):
    proposed = [item for page in index.candidates(step(**trigger)) for item in page]
    assert proposed == wanted(trigger, fresh_prerequisites=False)


def test_a_periodic_component_wants_stored_files_again_in_time_or_when_they_move(ledger, new_core):
    audit, index = step(settings={"every_days": 1}, stored_files=True), Index(ledger.database, new_core(), 60)
    ledger.put("no files")
    for item, days in (("moved", 0), ("recent", 0.9), ("stale", 1.1)):
        ledger.update([ItemUpdate(item, files={"copy": StoredFolder("here", {})})])
        work(ledger, audit, item, done(at=time.time() - days * 86_400))
    ledger.update([ItemUpdate("moved", files={"copy": StoredFolder("there", {})})])
    index.catch_up()
    assert due(ledger, audit) == next(index.candidates(audit)) == ["moved", "stale"]
    assert ledger.get("moved").revision == 1
