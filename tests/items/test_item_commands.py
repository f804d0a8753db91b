"""`stackroom items` and `stackroom components list`."""

import csv
import io
from unittest.mock import patch

import pytest
from lxml import etree

from tasks.items.ledger import monitor, open_ledger
from tests.support.commands import program, stackroom
from tests.support.items import add, install, items, run


@pytest.fixture
def builder(ledger, monkeypatch):
    install(
        monkeypatch,
        """
        @component(Trigger(types="book", past_successful="approved"), version="2.1")
        def step(item):
            if item.content.get("torn"):
                return Result("<b>\\0", [Finding("TORN", "page 1 & 2", "It is\\x1b torn.", "Scan it again.")])
        """,
    )
    for item in ("=book/fine", "Book/new", "book/torn", "book/held"):
        ledger.put(item, "book", {"torn": item.endswith("torn")})
    ledger.put("map/100%", "map")
    items("record", "approved", "=book/fine", "book/torn", "book/held")
    items("hold", "book/held", "--reason=Rights query")
    run()
    return ledger


def ids(*filters):
    return [item["id"] for item in items("list", *filters)]


@pytest.mark.slow
def test_filters_select_items(builder):
    assert ids() == ["=book/fine", "Book/new", "book/held", "book/torn", "map/100%"]
    assert ids("--type=Map") == ids("--search=%") == ids("--after=book/torn") == ["map/100%"]
    assert (
        ids("--search=BOOK/", "--without=approved")
        == ids("--component=step", "--state=waiting")
        == ["Book/new"]
    )
    assert ids("--failed=step") == ids("--state=failed") == ["book/torn"]
    assert ids("--succeeded=step") == ids("--limit=1") == ids("--state=DONE") == ["=book/fine"]
    assert (ids("--state=held"), ids("--state=due")) == (["book/held"], [])


def test_a_long_list_is_whole_as_json_and_paged_as_a_table(ledger, monkeypatch):
    monkeypatch.setattr(monitor, "PAGE", 7)
    added = add(ledger, 105)
    assert ids() == added
    assert stackroom("items", "list").out.endswith(f"100 Items; for more, add --after {added[99]}.\n")
    assert items("hold", "--all")["counts"]["items"] == 105


@pytest.mark.slow
def test_csv_has_a_column_for_each_component_and_no_formula(builder):
    rows = list(csv.DictReader(io.StringIO(stackroom("items", "list", "--csv").out)))
    assert [(row["id"], row["component:step"]) for row in rows[:2]] == [
        ("'=book/fine", "done"),
        ("Book/new", "waiting"),
    ]
    events = list(
        csv.DictReader(io.StringIO(stackroom("items", "show", "book/torn", "--event=step", "--csv").out))
    )
    assert [(event["outcome"], event["agent_version"]) for event in events] == [("failure", "2.1")]


@pytest.mark.slow
def test_components_are_listed_with_counts_by_state(builder):
    [row] = csv.DictReader(io.StringIO(stackroom("components", "list", "step", "--csv").out))
    assert [row[state] for state in ("due", "waiting", "held", "failed", "done")] == ["0", "1", "1", "1", "1"]
    items("release", "book/held")
    [counts] = stackroom("components", "list", "step", "--json").summary
    assert (counts["due"], counts["oldest_wait"]) == (1, items("show", "book/held")["modified"])


@pytest.mark.slow
def test_show_says_what_keeps_an_item_waiting(builder):
    for item, reason in {
        "Book/new": "past_successful: approved has not succeeded",
        "book/held": "it is on hold",
        "book/torn": "waits for a restart or a new revision",
        "map/100%": "types: it is not a book",
    }.items():
        assert reason in stackroom("items", "show", item).out
    assert "TORN page 1 & 2: It is\\x1b torn." in stackroom("items", "show", "book/torn").out


def test_history_exports_as_valid_premis(builder, shared):
    schema = etree.XMLSchema(file=str(shared / "items/premis.xsd"))
    items("restart", "book/torn")
    one, every = (
        etree.fromstring(program("items", *command).out.encode())
        for command in (["show", "book/torn", "--premis"], ["export"])
    )
    schema.assertValid(one)
    schema.assertValid(every)
    assert one.xpath("//*[local-name()='eventType']/text()") == ["approved", "step", "restarted"]
    assert "superseded: by a restart" in one.xpath("//*[local-name()='eventDetail']/text()")
    assert (len(every.findall("{*}object")), len(every.findall("{*}event"))) == (5, 7)


def test_a_restart_starts_from_the_failure_that_was_asked_for(builder):
    builder.record("book/torn", "later", success=False)
    assert items("restart", "--failed=later")["rows"] == [
        {"id": "book/torn", "change": "supersedes later (#3)"}
    ]


def test_a_misspelt_event_is_pointed_out(builder):
    assert "no Item has an event named aproved" in stackroom("items", "list", "--without=aproved").err


@pytest.mark.slow
def test_a_change_by_filter_is_previewed_on_a_terminal(builder):
    with patch("flows.items.commands.actions._can_ask", return_value=True):
        refused = stackroom("items", "restart", "--from=step", "--all", typed="n\n", status=2)
        assert "book/torn  supersedes step (#2)" in refused.err
        assert ids("--state=due") == []
        stackroom("items", "restart", "--from=step", "--all", typed="y\n")
    assert ids("--state=due") == ["=book/fine", "book/torn"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("show torn", "Did you mean book/torn?"),
        ("hold book/torn absent", "There is no Item absent."),
        ("restart", "Give an ID, a filter, or --all."),
        ("restart --search=", "Give an ID, a filter, or --all."),
        ("list --component=stepp", "Did you mean step?"),
        ("list --failed=a;b", "cannot be the name"),
        ("record restarted book/torn", "Choose another name."),
        ("export --type=none", "No Item matches"),
        ("index", "No Solr core is set."),
    ],
)
def test_a_wrong_call_is_explained_and_changes_nothing(monkeypatch, arguments, cause):
    install(monkeypatch, "@component(Trigger())\ndef step(item): pass")
    with open_ledger() as ledger:
        ledger.put("book/torn")
        assert cause in stackroom("items", *arguments.split(), status=2).err
        assert ledger.history("book/torn") == []
