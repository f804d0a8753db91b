"""Components that take their candidates from a real Solr."""

from pathlib import Path

import pysolr
import pytest

from flows.runtime.server import free_port
from tasks.common.errors import UsageError
from tasks.items.search.solr import Core
from tests.support.items import add, edit, install, intervene, items, results, run


@pytest.fixture
def solr(new_core, monkeypatch):
    monkeypatch.setenv("STACKROOM_ITEMS__SOLR", url := new_core())
    install(monkeypatch, "@component(Trigger(types='thing'))\ndef step(item): pass")
    return pysolr.Solr(url, always_commit=True)


def test_candidates_are_paged_well_past_a_thousand_hits(ledger, solr):
    ids = add(ledger, 3500)
    counts = run().counts
    assert counts["proposed_by_solr"] == counts["succeeded"] == 3500
    edit(ledger, ids[1234])
    assert run().counts["proposed_by_solr"] == 1
    assert solr.search("succeeded:step").hits == 3500
    assert results(ledger, ids[1234]) == [("success", 1), ("success", 2)]


def test_the_index_mirrors_items_and_their_newest_events(ledger, solr):
    kept, gone = add(ledger, 2)
    ledger.record(kept, "approved")
    assert items("index")["counts"] == {"sent": 2, "in_the_index": 2}
    ledger.record(kept, "approved", success=False)
    intervene(ledger, "delete", gone)
    assert items("index")["counts"] == {"sent": 2, "in_the_index": 1}
    [document] = solr.search("types:thing").docs
    assert (document["id"], document["failed"], document["sequence_approved"]) == (kept, ["approved"], 2)
    assert items("index")["counts"]["sent"] == 0


def test_an_item_that_the_index_lost_or_is_wrong_about_is_handled_rightly(ledger, solr):
    lost, finished = add(ledger, 2)
    items("index")
    [before] = solr.search(f'id:"{finished}"').docs
    ledger.record(finished, "step")
    items("index")
    solr.add([before | {"_version_": 0}])
    solr.delete(id=lost)
    assert run().counts["succeeded"] == 1
    assert results(ledger, lost) == results(ledger, finished) == [("success", 1)]
    assert solr.search(f'id:"{lost}"').hits == 1


def test_an_emptied_core_is_filled_again(ledger, solr):
    add(ledger, 3)
    items("index")
    solr.delete(q="*:*")
    assert items("index")["counts"] == {"sent": 3, "in_the_index": 3}


def test_work_goes_on_through_an_outage_and_the_index_catches_up(ledger, solr, monkeypatch):
    add(ledger, 3)
    with monkeypatch.context() as outage:
        outage.setenv("STACKROOM_ITEMS__SOLR", f"http://user:hush@127.0.0.1:{free_port()}/solr/items")
        result = run()
        assert (result.counts["succeeded"], len(result.findings("INDEX_UNAVAILABLE"))) == (3, 1)
        assert "hush" not in result.out + result.err
    run()
    assert solr.search("succeeded:step").hits == 3


@pytest.mark.parametrize("page", ["items/", "#/items", "#/items/query?q=*:*"])
def test_a_cores_address_may_be_copied_from_solrs_own_pages(page):
    assert Core(f"http://127.0.0.1:1/solr/{page}", "items.solr", "").name == "http://127.0.0.1:1/solr/items"


def test_a_password_that_breaks_the_address_is_not_shown():
    with pytest.raises(UsageError, match="%23") as caught:
        Core("http://user:hush#1@127.0.0.1:1/solr/items", "items.solr", "")
    assert "hush" not in str(caught.value)


def test_the_configset_can_be_written_out():
    items("index", "--configset=items")
    assert sorted(path.name for path in Path("items/conf").iterdir()) == ["schema.xml", "solrconfig.xml"]
