"""Components for tests, and a runner's steps taken one at a time."""

import json
import os
import textwrap
import time
from contextlib import contextmanager
from pathlib import Path

from tasks.items import Trigger, component
from tasks.items.components.outcomes import Done
from tasks.items.ledger import interventions, monitor
from tasks.items.ledger.claiming import Claimer
from tasks.items.ledger.history import Agent
from tasks.items.ledger.leases import lease_on
from tasks.items.ledger.schema import holders
from tasks.items.model import FAILURE, SUCCESS, ItemUpdate
from tests.support.commands import stackroom

_IMPORTS = """
import os, signal, subprocess, time
from pathlib import Path
from tasks.items import *
from tasks.items.ledger import open_ledger

def note(text):
    with open("worked.log", "a") as log:
        log.write(text + "\\n")
"""


def step(name="step", settings=None, **trigger):
    return component(Trigger(**trigger), name=name, **settings or {})(lambda item: None)


def install(monkeypatch, source):
    """Makes the components in `source` known to commands."""
    path = Path("parts.py").absolute()
    path.write_text(
        _IMPORTS.replace("worked.log", str(path.with_name("worked.log"))) + textwrap.dedent(source)
    )
    monkeypatch.setenv("STACKROOM_ITEMS__MODULES", str(path))


def worked():
    """What the installed components have passed to `note`."""
    return Path("worked.log").read_text().split() if os.path.exists("worked.log") else []


def run(*arguments, status=0):
    return stackroom("components", "run", *arguments or ["step"], "--json", status=status)


def items(*arguments, status=0):
    return stackroom("items", *arguments, "--json", status=status).summary


def add(ledger, count):
    ids = [f"item-{number:05}" for number in range(count)]
    ledger.update([ItemUpdate(item, ["thing"]) for item in ids])
    return ids


def edit(ledger, item, key="text"):
    ledger.put(item, content={key: os.urandom(4).hex()})


def done(success=True, at=None, **changes):
    now = time.time() if at is None else at
    return Done(SUCCESS if success else FAILURE, now, now, changes=json.dumps(changes))


@contextmanager
def runner(ledger, of, seconds=600):
    with lease_on(ledger.database, of.name, seconds, exclusive=False) as lease:
        yield Claimer(ledger.database, of, lease)


def due(ledger, of):
    with runner(ledger, of) as claimer:
        return [item for page in claimer.candidates() for item in page]


def begin(claimer, *ids):
    return claimer.start(claimer.claim(ids))


def work(ledger, of, item, outcome=None):
    with runner(ledger, of) as claimer:
        [claim] = begin(claimer, item)
        return claimer.settle([claim], [outcome or done()])


def stall(ledger, claimer):
    """As if its heartbeat had stopped long ago."""
    with ledger.database.writing() as transaction:
        transaction.execute(holders.update().where(holders.c.id == claimer.lease.id).values(expires=0))


def intervene(ledger, action, *ids, **arguments):
    with ledger.database.writing() as transaction:
        return getattr(interventions, action)(
            transaction, ids, interventions.Intervention(Agent("tester")), **arguments
        )


def state(ledger, of, item):
    with ledger.database.reading() as transaction:
        return monitor.explain(transaction, item, of)


def results(ledger, item, name="step"):
    return [(event.outcome, event.revision) for event in ledger.history(item) if event.name == name]
