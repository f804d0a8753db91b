"""The web, the feeds and Solr, the one rule that governs them, and the schedules that write them."""

import json
from datetime import date, timedelta
from urllib.parse import unquote, urljoin, urlsplit

import httpx
import pytest
from lxml import etree, html

from flows.pipelines import load_settings
from tasks.builder import sample
from tasks.builder.identifiers import key_of
from tasks.builder.settings import BuilderSettings
from tasks.builder.solr import Cores
from tests.support.builder import ONE, SAMPLES, THREE, TWO, codes, contents, schema, tiff, values
from tests.support.commands import stackroom
from tests.support.search import Handler, serving

AWKWARD = """<script>alert("x")</script> & 'Ærø' ]]> {{ 7*7 }}"""


def texts(*pages):
    return {
        name: data
        for n, text in enumerate(pages, 1)
        for name, data in {f"{n}.tif": tiff(n), f"{n}.txt": text.encode()}.items()
    }


def found(shelf, *words):
    return [(hit["item"], hit["page"]) for hit in shelf.run("search", *words).summary]


def listed(shelf, code):
    return values(shelf.public(f"rss/{code}_rss.xml"), "//item/title/text()")


def test_what_users_write_is_text_everywhere_and_every_link_leads_somewhere(shelf):
    files = {"a&b #1 100%.tif": tiff(), "a&b #1 100%.txt": AWKWARD.encode(), 'x"<i>.csv': b"a"}
    shelf.load(
        files=files,
        title=AWKWARD,
        aggregations=["MAPS"],
        mods={"abstract": AWKWARD, "name/namePart": AWKWARD},
    )
    shelf.run("aggregation", "maps", "--name", AWKWARD)
    shelf.run("set", ONE, "--marc-feed")

    public = contents(shelf.web)
    for name in (name for name in public if name.endswith(".html")):
        page = html.fromstring(public[name].decode())
        assert page.xpath("//script | //i") == []
        assert (AWKWARD in page.text_content()) != name.startswith("logs/")
        for _, _, link, _ in page.iterlinks():
            target = urlsplit(urljoin(f"http://localhost:8000/{name}", link))
            path = unquote(target.path[1:])
            assert target.scheme == "data" or path in public or f"{path}/index.html" in public, (name, link)
    assert listed(shelf, "maps") == values(shelf.public("maps.xml"), "//Title/text()") == [AWKWARD]
    assert html.fromstring(shelf.public("rss/all_rss.xml").findtext(".//item/description")).text == AWKWARD
    assert AWKWARD in values(shelf.public("complete_marc.xml"), "//marc:subfield/text()")
    manifest = json.loads(public["TE/00/00/00/01/00001/iiif-manifest.json"])
    [painting] = manifest["items"][0]["items"][0]["items"]
    assert manifest["label"] == {"none": [AWKWARD]}
    assert unquote(urlsplit(painting["body"]["id"]).path[1:]) in public


@pytest.mark.parametrize(
    ("hide", "show"),
    [
        ("--visibility=Private", "--visibility=public"),
        ("--visibility=2", "--visibility=0"),
        ("--dark", "--no-dark"),
    ],
)
def test_an_item_that_stops_being_public_leaves_every_output_at_once(shelf, hide, show):
    shelf.load(aggregations=["MAPS"])
    shelf.run("set", ONE, "--marc-feed")
    public = shelf.mentions(ONE)
    assert {"complete_marc.xml", "sitemap1.xml", "rss/maps_short_rss.xml", "index.html"} <= set(public)
    shelf.run("set", ONE, hide)
    assert shelf.mentions(ONE) == []
    shelf.load(files={}, status="METADATA_UPDATE", visibility=0)
    shelf.run("start-of-day")
    assert shelf.mentions(ONE) == []
    shelf.run("set", ONE, show)
    assert shelf.mentions(ONE) == public


@pytest.mark.parametrize(
    ("code", "ends", "access"),
    [
        ("private", "2999-01-01", "embargoed"),
        ("Campus", "", "restricted"),
        ("private", "1 May 2001", "public"),
    ],
)
def test_a_new_item_takes_its_access_from_its_rights(shelf, code, ends, access):
    rights = f'<accessCode xmlns="{{0}}">{code}</accessCode><embargoEnd xmlns="{{0}}">{ends}</embargoEnd>'
    section = f'<METS:amdSec><METS:rightsMD ID="R"><METS:mdWrap MDTYPE="OTHER"><METS:xmlData>{rights}'
    section += "</METS:xmlData></METS:mdWrap></METS:rightsMD></METS:amdSec><METS:structMap"
    mets = sample.mets_for(key_of(ONE), "Thesis").decode()
    mets = mets.replace("<METS:structMap", section.format("http://www.fcla.edu/dls/md/rightsmd/"))
    shelf.send(ONE, {f"{ONE}.mets": mets.encode()})
    shelf.poll()
    assert (shelf.show()["access"], shelf.show()["online"]) == (access, access == "public")


@pytest.fixture
def inbox():
    messages = []

    class Hook(Handler):
        def respond(self):
            messages.append(json.loads(self.body()))
            self.answer(200)

    with serving(Hook) as url:
        yield url.replace("http", "json"), messages


def test_a_social_security_number_withholds_an_item_until_it_is_cleared(shelf, inbox, home):
    address, messages = inbox
    shelf.configure(notify_privacy=address, notify_errors=address)
    shelf.load()
    shelf.send(ONE, {"1.txt": b"000-12-3456\n"})
    shelf.send(TWO, {"1.tif": b""})
    result = shelf.poll()
    shelf.run("feeds")
    assert (shelf.show()["access"], shelf.mentions(ONE)) == ("withheld", [])
    assert sorted(message["title"][:16] for message in messages) == ["Possible Social ", TWO]
    stored = b"".join(path.read_bytes() for path in home.rglob("*") if path.is_file())
    assert b"000-12-3456" not in stored + (result.out + json.dumps(messages)).encode()

    shelf.run("set", ONE, "--clear-ssn")
    shelf.load(files={}, status="METADATA_UPDATE")
    assert (shelf.show()["online"], len(messages)) == (True, 2)
    shelf.send(ONE, {"notes.txt": b"000-65-4321\n"})
    shelf.poll()
    assert [one["ssn_file"] for one in shelf.run("list", "--ssn").summary] == ["notes.txt"]
    shelf.configure(ssn_withholds=False)
    shelf.poll()
    assert shelf.show()["online"]


def test_feeds_are_rebuilt_only_for_aggregations_that_changed(shelf, ledger):
    shelf.load(ONE, {}, "First", aggregations=["MAPS"])
    shelf.load(TWO, {}, "Second", aggregations=["books"])
    assert [shelf.run("feeds").counts["aggregations"] for _ in range(2)] == [2, 0]
    untouched = (shelf.web / "maps.xml").stat()
    shelf.load(THREE, {}, "Third", aggregations=["BOOKS"])
    assert shelf.run("feeds").counts["aggregations"] == 1
    assert (listed(shelf, "books"), (shelf.web / "maps.xml").stat()) == (["Third", "Second"], untouched)

    shelf.run("aggregation", "ATLASES", "--parents=IEX")
    shelf.run("set", ONE, "--remove=maps", "--add=atlases")
    assert [listed(shelf, code) for code in ("maps", "atlases", "iex")] == [[], ["First"], ["First"]]
    shelf.run("aggregation", "IEX", "--parents=ATLASES", status=2)
    shelf.poll()
    assert values(shelf.mets(), "//sobekcm:Aggregation/text()") == ["ATLASES"]
    assert shelf.show()["done"]


def test_site_maps_are_split_and_surplus_ones_removed(shelf, shared, monkeypatch):
    monkeypatch.setattr("tasks.builder.web.feeds.URLS_A_SITE_MAP", 2)
    for item in (ONE, TWO, THREE):
        shelf.deliver(item, {})
    shelf.poll()
    shelf.run("feeds")
    assert [len(shelf.public(f"sitemap{name}.xml")) for name in (1, 2, "_index")] == [2, 1, 2]
    shelf.run("set", ONE, TWO, THREE, "--dark")
    assert not (shelf.web / "sitemap2.xml").exists()
    schema("sitemap.xsd").assertValid(shelf.public("sitemap1.xml"))


def test_the_marc_feed_has_the_first_public_volume_of_each_marked_title(shelf, ledger):
    for item, visibility in {ONE: -1, "TE00000001_00002": 0, "TE00000001_00003": 0, TWO: 0, THREE: 0}.items():
        shelf.deliver(item, {}, visibility=visibility)
    shelf.poll()
    shelf.run("set", ONE, THREE, "--marc-feed")
    (shelf.folder(THREE) / "marc.xml").write_bytes(b"<collection/>")
    assert codes(shelf.run("start-of-day")) == ["MARC_FEED_INVALID"]
    assert values(shelf.public("complete_marc.xml"), "//*[@tag='001']/text()") == ["TE00000001_00002"]


def test_a_web_folder_that_was_emptied_is_written_again(shelf):
    shelf.load(aggregations=["MAPS"])
    shelf.run("start-of-day")
    before = set(contents(shelf.web))
    shelf.web.delete_tree()
    shelf.adopt("web")
    shelf.run("start-of-day")
    assert set(contents(shelf.web)) == before


def test_start_of_day_expires_logs_and_reads_fda_reports(any_shelf, shared):
    shelf = any_shelf
    shelf.load(files={})
    for age in (10, 11):
        (shelf.web / f"logs/incoming_{date.today() - timedelta(age):%Y_%m_%d}.html").write_bytes(b"old")
    reports = {path.name: path.read_bytes() for path in (SAMPLES / "fda").iterdir()}
    ours = reports["ingest.xml"].replace(b'PACKAGE="UF00003061"', f'PACKAGE="{ONE}"'.encode())
    reports |= {
        "a/ours.XML": ours.replace(b"<STORAGE>KRISSY</STORAGE>", b'<WARNING CODE="W"/>', 2),
        "again.xml": reports["error.xml"],
        "unknown.xml": ours.replace(ONE.encode(), TWO.encode()),
        "broken.xml": b"<REPORT",
        "ingest.brief.xml": ours,
    }
    sample.deliver(shelf.fda, "drop", reports)

    counts = shelf.run("start-of-day").counts

    assert (counts["logs_expired"], counts["fda_reports"], counts["fda_reports_unreadable"]) == (1, 6, 1)
    assert set(contents(shelf.fda)) == {"drop/broken.xml", "drop/ingest.brief.xml"}
    stored = shelf.run("fda-reports").summary
    assert [(one["ieid"], one["account"], one["warnings"]) for one in stored if one["item"]] == [
        ("E20050428_AAAAAC", "FDA", 2)
    ]
    assert {one["type"]: one["message"] for one in stored}["ERROR"] == "error validating schema foo"
    assert reports["a/ours.XML"] in contents(shelf.folder()).values()
    assert (shelf.names(TWO), shelf.history()[-1]) == (set(), ("fda_ingest", "success"))


def test_end_of_day_counts_browse_values_of_public_items(shelf, ledger):
    for item, visibility in {ONE: 0, TWO: 0, THREE: -1}.items():
        shelf.deliver(item, {}, aggregations=["MAPS"], visibility=visibility, mods={"subject/topic": "Ports"})
    shelf.poll()
    shelf.run("aggregation", "MAPS", "--parents", "IEX")
    assert shelf.run("end-of-day").counts["implied_links"] == 3
    assert shelf.run("browse", "iex", "--field=subject").summary == [
        {"field": "subject", "value": "Ports", "items": 2}
    ]


def test_an_items_old_errors_leave_the_log_when_it_loads(shelf):
    shelf.deliver(files={"1.tif": b""})
    shelf.poll()
    assert [entry["kind"] for entry in shelf.run("log", ONE).summary] == ["Error", "Error"]
    shelf.load()
    assert [(entry["kind"], entry["detail"]) for entry in shelf.run("log", ONE).summary] == [
        ("Standard", "A title"),
        ("Standard", ONE),  # the refused copy is taken off the list
    ]


def test_solr_is_caught_up_when_it_is_turned_on_and_after_an_outage(shelf, cores):
    shelf.load(files=texts("The light-\nhouse keeper\x07", "A schooner at the café"), aggregations=["MAPS"])
    shelf.load(TWO, texts("Another schooner"), visibility=2)
    assert shelf.show()["done"]
    shelf.run("search", "schooner", status=2)

    shelf.configure(**cores, solr_restricted_text=True)
    assert shelf.poll().counts["incomplete"] == 0
    assert found(shelf, "SCHOONER", "cafe") == [(ONE, None), (ONE, 2)]
    assert found(shelf, "lighthouse", "--pages", "--aggregation=maps") == [(ONE, 1)]
    assert sorted(found(shelf, "schooner", "--pages", "--restricted")) == [(ONE, 2), (TWO, 1)]
    assert found(shelf, "${absent:schooner}") == []
    for words in ("*:*", "{!lucene}did:*", '"unclosed', "pagetext:schooner", "zebra AND", "\\"):
        assert found(shelf, words) == []
    [document] = httpx.get(f"{cores['solr_documents']}/select?q=bibid:TE00000002").json()["response"]["docs"]
    assert (document["discover_ips"], document["level1facet"], document["type_facets"]) == (
        [2],
        "NONE",
        ["Book"],
    )

    shelf.configure(solr_pages="http://name:secret@127.0.0.1:1/solr/pages")
    result = shelf.load(THREE, texts("A whale"))
    assert (codes(result), "secret" in result.out) == (["SOLR_OWED"], False)
    assert (shelf.show(THREE)["online"], shelf.show(THREE)["done"]) == (True, False)
    assert shelf.history(THREE)[-1] == ("bulk_loaded", "failure")
    shelf.configure(**cores)
    shelf.poll()
    assert (found(shelf, "whale", "--pages"), shelf.history(THREE)[-1]) == (
        [(THREE, 1)],
        ("bulk_loaded", "success"),
    )

    (shelf.folder() / "2.txt").delete()
    shelf.run("flag", ONE)
    shelf.poll()
    shelf.run("set", THREE, "--dark")
    assert shelf.run("index").counts == {"documents": 2, "pages": 2}
    assert shelf.run("end-of-day").summary["notes"][-1].startswith("Optimised")
    solr = Cores.of(BuilderSettings.of(load_settings()))
    assert [solr.optimise(day) for day in (2, 31)] == list(cores.values())


def test_the_configsets_are_written(tmp_path):
    stackroom("builder", "index", "--configsets", tmp_path)
    keys = [
        etree.parse(tmp_path / f"{name}/conf/schema.xml").findtext("uniqueKey")
        for name in ("documents", "pages")
    ]
    assert keys == ["did", "pageid"]


@pytest.mark.parametrize(
    "arguments",
    [
        ["set", ONE],
        ["set", TWO, "--dark"],
        ["set", "x", "--dark"],
        ["set", ONE, "--visibility=staff"],
        ["set", ONE, "--add=../x"],
        ["set", ONE, "--milestone=9"],
        ["retry"],
        ["retry", ONE],
        ["list", "--aggregation=none"],
        ["index"],
    ],
    ids=" ".join,
)
def test_a_wrong_call_gets_a_remedy(shelf, arguments):
    shelf.load(files={})
    assert shelf.run(*arguments, status=2).summary["remedy"]
