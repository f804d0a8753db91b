"""The ledger's rules, on both databases."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest
import sqlalchemy as sa
from alembic import command
from alembic.autogenerate import compare_metadata
from alembic.config import Config
from alembic.migration import MigrationContext

from flows.pipelines import load_settings
from flows.runtime.server import free_port
from tasks.builder.catalogue import schema as catalogue
from tasks.common.errors import BlockedError, Fault, StackroomError, UsageError
from tasks.items.ledger import attention, ledger_address, migrations, open_ledger, schema
from tasks.items.ledger.database import Database
from tasks.items.model import IdempotentEvent, ItemUpdate
from tests.support.commands import stackroom
from tests.support.items import add, due, edit, intervene, runner, state, step, work

pytestmark = pytest.mark.migrations


def test_the_migrations_make_the_tables_that_the_code_expects(ledger):
    with ledger.database.reading() as transaction:
        context = MigrationContext.configure(transaction.connection)
        assert (compare_metadata(context, catalogue.metadata), context.get_current_revision()) == (
            [],
            schema.VERSION,
        )


@pytest.mark.parametrize("where", ["home", "on_postgresql"])
def test_the_failures_of_an_older_ledger_gain_their_causes(request, where):
    request.getfixturevalue(where)
    with closing(Database(ledger_address(load_settings()))) as old, old.writing() as transaction:
        config = Config(attributes={"connection": transaction.connection})
        config.set_main_option("script_location", migrations.__path__[0])
        command.upgrade(config, "0002")
        for item, outcome, report in (
            ("a", "failure", '{"findings": [{"code": "GAP"}]}'),
            ("b", "success", "{}"),
        ):
            for table, row in (
                (schema.items, (item, " ", 1, 1, 0, False, False, "{}", "{}")),
                (schema.events, (item, 1, "id", "step", outcome, 1, False, True, "x", "", 0, 0, report)),
                (schema.newest, (item, "step", 1, outcome, 1, False, True, 0)),
            ):
                transaction.insert_rows(table, table.c.keys()[: len(row)], [row])
    with open_ledger() as ledger, ledger.database.reading() as transaction:
        assert (attention.causes(transaction), len(ledger.history("b"))) == ({("step", "GAP"): 1}, 1)


@pytest.mark.parametrize("where", ["home", "on_postgresql"])
def test_several_may_create_the_ledger_at_once(request, where):
    request.getfixturevalue(where)

    def create(name):
        with open_ledger() as ledger:
            ledger.put(name)
            ledger.put("shared", content={name: 1})

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(create, "abcd"))
    with open_ledger() as ledger:
        assert (len(ledger.items("abcd")), ledger.get("shared").revision) == (4, 4)


def test_a_ledger_from_a_newer_release_is_refused(ledger):
    with ledger.database.writing() as transaction:
        transaction.execute(sa.text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(BlockedError, match="newer stackroom"), open_ledger():
        pass


def test_the_revision_rises_with_each_change_and_only_then(ledger):
    revisions = []
    for types, content in [("book", {"a": 1, "b": [2]}), ("book", {"b": [2]}), ((), {"a": 2}), ("Map", {})]:
        ledger.put("a", types, content)
        revisions.append(ledger.get("a").revision)
    assert revisions == [1, 1, 2, 3]
    assert (ledger.get("a").types, ledger.get("a").content) == (("book", "map"), {"a": 2, "b": [2]})


def test_writing_history_never_modifies_the_item(ledger):
    ledger.put("a", content={"state": "published"})
    before = ledger.get("a")
    ledger.record("a", "approved")
    work(ledger, step(), "a")
    ledger.update([ItemUpdate("a", new_events=[IdempotentEvent("seen")])])
    intervene(ledger, "restart", "a", start="step")
    intervene(ledger, "set_held", "a", held=True)
    after = ledger.get("a")
    assert (after.revision, after.modified, len(ledger.history("a"))) == (before.revision, before.modified, 5)


@pytest.mark.parametrize("statement", ["UPDATE events SET outcome = 'failure'", "DELETE FROM events"])
def test_the_database_itself_keeps_history_append_only(ledger, statement):
    ledger.put("a")
    ledger.record("a", "approved")
    with pytest.raises(StackroomError, match="append-only"), ledger.database.writing() as transaction:
        transaction.execute(sa.text(statement))


def test_a_restart_from_an_event_makes_it_due_and_leaves_facts_standing(ledger):
    ledger.put("a")
    ledger.record("a", "approved")
    ledger.record("a", "step")
    ledger.record("a", "step")
    ledger.update([ItemUpdate("a", new_events=[IdempotentEvent("ingested", lasting=True)])])
    ledger.record("a", "approved", success=False)
    intervene(ledger, "restart", "a", start="step")
    outcomes = {name: event.outcome for name, event in ledger.get("a").events.items()}
    assert outcomes == dict.fromkeys(("approved", "ingested", "restarted"), "success")
    assert due(ledger, step()) == ["a"]


def test_repeated_errors_park_an_item_and_a_new_revision_gives_it_a_clean_record(ledger):
    erring, error = step(settings={"attempts": 3, "backoff_seconds": 0}), Fault("No.", "Mend it.")
    [item] = add(ledger, 1)
    for _ in range(2):
        assert [work(ledger, erring, item, error).parked for _ in range(3)] == [0, 0, 1]
        assert (due(ledger, erring), state(ledger, erring, item)[0]) == ([], "parked")
        edit(ledger, item)


def test_a_queued_item_is_not_started_once_it_has_changed_or_been_barred(ledger):
    changed, barred, same = ids = add(ledger, 3)
    careful = step(future="stopped")
    with runner(ledger, careful) as claimer:
        queued = claimer.claim(ids)
        edit(ledger, changed)
        ledger.record(barred, "stopped")
        assert [claim.item for claim in claimer.start(queued)] == [same]
        assert due(ledger, careful) == [changed]


def test_any_text_survives_in_content_and_reports(ledger):
    text, item = "\0 \udce9 '; DROP TABLE items; -- %s ? \\ 新聞", "a/%_' \"ō"
    ledger.put(item, content={text: text})
    ledger.record(item, "seen", note=text)
    assert (ledger.get(item).content, ledger.history(item)[0].report) == ({text: text}, {"note": text})


@pytest.mark.parametrize(
    "arguments",
    [
        ("",),
        ("a\nb",),
        (" a",),
        ("a" * 401,),
        (7,),
        ("a", ["no/slash"]),
        ("a", [], {"x": object()}),
        ("a", [], {"x": float("nan")}),
    ],
)
def test_what_cannot_be_stored_is_refused_whole(arguments):
    with open_ledger() as ledger:
        with pytest.raises(UsageError):
            ledger.put(*arguments)
        assert ledger.get("a") is None


@pytest.mark.parametrize(
    ("address", "status", "cause"),
    [
        ("postgresql://user:hush@127.0.0.1:{port}/items", 1, "Cannot use the ledger postgresql://127.0.0.1"),
        ("postgresql://user:hush@hush@127.0.0.1:{port}/items", 2, "%40"),
        ("mysql://user:hush@127.0.0.1/items", 2, "cannot be kept at mysql://"),
        ("host=127.0.0.1 password=hush", 2, "no postgresql://"),
        ("notes.txt/ledger.sqlite", 1, "notes.txt"),
        ("notes.txt", 1, "not a database"),
    ],
)
def test_a_ledger_that_cannot_be_used_is_named_without_its_password(monkeypatch, address, status, cause):
    Path("notes.txt").write_text("Not a ledger. " * 100)
    monkeypatch.setenv("STACKROOM_LEDGER", address.format(port=free_port()))
    result = stackroom("items", "list", status=status)
    assert cause in result.err
    assert "hush" not in result.err + result.out
