"""The web, the feeds and Solr, the one rule that governs them, and the schedules that write them."""

import json
import re
from datetime import date, timedelta
from urllib.parse import unquote, urljoin, urlsplit

import httpx
import pytest
from lxml import etree, html

from flows.pipelines import load_settings
from tasks.builder import sample
from tasks.builder.identifiers import key_of
from tasks.builder.settings import BuilderSettings
from tasks.builder.web.solr import Cores
from tests.support.builder import ONE, SAMPLES, THREE, TWO, codes, contents, schema, tiff, values
from tests.support.commands import stackroom
from tests.support.search import Handler, serving

pytestmark = pytest.mark.slow

AWKWARD = """<script>alert("x")</script> & 'Ærø' ]]> {{ 7*7 }}"""


def texts(*pages):
    return {
        name: data
        for n, text in enumerate(pages, 1)
        for name, data in {f"{n}.tif": tiff(n), f"{n}.txt": text.encode()}.items()
    }


def found(builder, *words):
    return [(hit["item"], hit["page"]) for hit in builder.run("search", *words).summary]


def listed(builder, code):
    return values(builder.public(f"rss/{code}_rss.xml"), "//item/title/text()")


def test_what_users_write_is_text_everywhere_and_every_link_leads_somewhere(builder):
    files = {"a&b #1 100%.tif": tiff(), "a&b #1 100%.txt": AWKWARD.encode(), 'x"<i>.csv': b"a"}
    builder.load(
        files=files,
        title=AWKWARD,
        aggregations=["MAPS"],
        mods={"abstract": AWKWARD, "name/namePart": AWKWARD},
    )
    builder.run("aggregation", "maps", "--name", AWKWARD)
    builder.run("set", ONE, "--marc-feed")

    public = contents(builder.web)
    for name in (name for name in public if name.endswith(".html")):
        page = html.fromstring(public[name].decode())
        assert page.xpath("//script[not(@src or @type='application/ld+json')] | //i") == []
        assert (AWKWARD in page.text_content()) != name.startswith(
            ("logs/", "browse/subjects", "search.html")
        ), name
        for _, _, link, _ in page.iterlinks():
            target = urlsplit(urljoin(f"http://localhost:8000/{name}", link))
            path = unquote(target.path[1:])
            assert target.scheme == "data" or path in public or f"{path}/index.html" in public, (name, link)
    assert listed(builder, "maps") == values(builder.public("maps.xml"), "//Title/text()") == [AWKWARD]
    assert html.fromstring(builder.public("rss/all_rss.xml").findtext(".//item/description")).text == AWKWARD
    assert AWKWARD in values(builder.public("complete_marc.xml"), "//marc:subfield/text()")
    manifest = json.loads(public["TE/00/00/00/01/00001/iiif-manifest.json"])
    [painting] = manifest["items"][0]["items"][0]["items"]
    assert manifest["label"] == {"none": [AWKWARD]}
    assert unquote(urlsplit(painting["body"]["id"]).path[1:]) in public


def without_digests(names):
    return [re.sub(r"^search/\w+/", "search/", name) for name in names]


@pytest.mark.parametrize(
    ("hide", "show"),
    [
        ("--visibility=Private", "--visibility=public"),
        ("--visibility=2", "--visibility=0"),
        ("--dark", "--no-dark"),
    ],
)
def test_an_item_that_stops_being_public_leaves_every_output_at_once(builder, hide, show):
    builder.load(aggregations=["MAPS"])
    builder.run("set", ONE, "--marc-feed")
    public = builder.mentions(ONE)
    assert {"complete_marc.xml", "sitemap1.xml", "rss/maps_short_rss.xml", "index.html"} <= set(public)
    builder.run("set", ONE, hide)
    assert builder.mentions(ONE) == []
    builder.load(files={}, status="METADATA_UPDATE", visibility=0)
    builder.run("start-of-day")
    assert builder.mentions(ONE) == []
    builder.run("set", ONE, show)
    assert without_digests(builder.mentions(ONE)) == without_digests(public)


@pytest.mark.parametrize(
    ("code", "ends", "access"),
    [
        ("private", "2999-01-01", "embargoed"),
        ("Campus", "", "restricted"),
        ("private", "1 May 2001", "public"),
    ],
)
def test_a_new_item_takes_its_access_from_its_rights(builder, code, ends, access):
    rights = f'<accessCode xmlns="{{0}}">{code}</accessCode><embargoEnd xmlns="{{0}}">{ends}</embargoEnd>'
    section = f'<METS:amdSec><METS:rightsMD ID="R"><METS:mdWrap MDTYPE="OTHER"><METS:xmlData>{rights}'
    section += "</METS:xmlData></METS:mdWrap></METS:rightsMD></METS:amdSec><METS:structMap"
    mets = sample.mets_for(key_of(ONE), "Thesis").decode()
    mets = mets.replace("<METS:structMap", section.format("http://www.fcla.edu/dls/md/rightsmd/"))
    builder.send(ONE, {f"{ONE}.mets": mets.encode()})
    builder.poll()
    assert (builder.show()["access"], builder.show()["online"]) == (access, access == "public")


@pytest.fixture
def inbox():
    messages = []

    class Hook(Handler):
        def respond(self):
            messages.append(json.loads(self.body()))
            self.answer(200)

    with serving(Hook) as url:
        yield url.replace("http", "json"), messages


def test_a_social_security_number_withholds_an_item_until_it_is_cleared(builder, inbox, home):
    address, messages = inbox
    builder.configure(notify_privacy=address, notify_errors=address)
    builder.load()
    builder.send(ONE, {"1.txt": b"000-12-3456\n"})
    builder.send(TWO, {"1.tif": b""})
    result = builder.poll()
    builder.run("feeds")
    assert (builder.show()["access"], builder.mentions(ONE)) == ("withheld", [])
    assert sorted(message["title"][:16] for message in messages) == ["Possible Social ", TWO]
    stored = b"".join(path.read_bytes() for path in home.rglob("*") if path.is_file())
    assert b"000-12-3456" not in stored + (result.out + json.dumps(messages)).encode()

    builder.run("set", ONE, "--clear-ssn")
    builder.load(files={}, status="METADATA_UPDATE")
    assert (builder.show()["online"], len(messages)) == (True, 2)
    builder.send(ONE, {"notes.txt": b"000-65-4321\n"})
    builder.poll()
    assert [one["ssn_file"] for one in builder.run("list", "--ssn").summary] == ["notes.txt"]
    builder.configure(ssn_withholds=False)
    builder.poll()
    assert builder.show()["online"]


def test_feeds_are_rebuilt_only_for_aggregations_that_changed(builder, ledger):
    builder.load(ONE, {}, "First", aggregations=["MAPS"])
    builder.load(TWO, {}, "Second", aggregations=["books"])
    assert [builder.run("feeds").counts["aggregations"] for _ in range(2)] == [2, 0]
    untouched = (builder.web / "maps.xml").stat()
    builder.load(THREE, {}, "Third", aggregations=["BOOKS"])
    assert builder.run("feeds").counts["aggregations"] == 1
    assert (listed(builder, "books"), (builder.web / "maps.xml").stat()) == (["Third", "Second"], untouched)

    builder.run("aggregation", "ATLASES", "--parents=IEX")
    builder.run("set", ONE, "--remove=maps", "--add=atlases")
    assert [listed(builder, code) for code in ("maps", "atlases", "iex")] == [[], ["First"], ["First"]]
    builder.run("aggregation", "IEX", "--parents=ATLASES", status=2)
    builder.poll()
    assert values(builder.mets(), "//sobekcm:Aggregation/text()") == ["ATLASES"]
    assert builder.show()["done"]


def test_site_maps_are_split_and_surplus_ones_removed(builder, shared, monkeypatch):
    monkeypatch.setattr("tasks.builder.web.feeds.URLS_PER_SITE_MAP", 2)
    for item in (ONE, TWO, THREE):
        builder.deliver(item, {})
    builder.poll()
    builder.run("feeds")
    assert [len(builder.public(f"sitemap{name}.xml")) for name in (1, 2, "_index")] == [2, 1, 2]
    builder.run("set", ONE, TWO, THREE, "--dark")
    assert not (builder.web / "sitemap2.xml").exists()
    schema("sitemap.xsd").assertValid(builder.public("sitemap1.xml"))


def test_the_marc_feed_has_the_first_public_volume_of_each_marked_title(builder, ledger):
    for item, visibility in {ONE: -1, "TE00000001_00002": 0, "TE00000001_00003": 0, TWO: 0, THREE: 0}.items():
        builder.deliver(item, {}, visibility=visibility)
    builder.poll()
    builder.run("set", ONE, THREE, "--marc-feed")
    (builder.folder(THREE) / "marc.xml").write_bytes(b"<collection/>")
    assert codes(builder.run("start-of-day")) == ["MARC_FEED_INVALID"]
    assert values(builder.public("complete_marc.xml"), "//*[@tag='001']/text()") == ["TE00000001_00002"]


def test_a_web_folder_that_was_emptied_is_written_again(builder):
    builder.load(aggregations=["MAPS"])
    builder.run("start-of-day")
    before = set(contents(builder.web))
    builder.web.delete_tree()
    builder.adopt("web")
    builder.run("start-of-day")
    builder.poll()  # for the tiles
    assert set(contents(builder.web)) == before


def test_start_of_day_expires_logs_and_reads_fda_reports(any_builder, shared):
    builder = any_builder
    builder.load(files={})
    for age in (10, 11):
        (builder.web / f"logs/incoming_{date.today() - timedelta(age):%Y_%m_%d}.html").write_bytes(b"old")
    reports = {path.name: path.read_bytes() for path in (SAMPLES / "fda").iterdir()}
    ours = reports["ingest.xml"].replace(b'PACKAGE="UF00003061"', f'PACKAGE="{ONE}"'.encode())
    reports |= {
        "a/ours.XML": ours.replace(b"<STORAGE>KRISSY</STORAGE>", b'<WARNING CODE="W"/>', 2),
        "again.xml": reports["error.xml"],
        "unknown.xml": ours.replace(ONE.encode(), TWO.encode()),
        "broken.xml": b"<REPORT",
        "ingest.brief.xml": ours,
    }
    sample.deliver(builder.fda, "drop", reports)

    counts = builder.run("start-of-day").counts

    assert (counts["logs_expired"], counts["fda_reports"], counts["fda_reports_unreadable"]) == (1, 6, 1)
    assert set(contents(builder.fda)) == {"drop/broken.xml", "drop/ingest.brief.xml"}
    stored = builder.run("fda-reports").summary
    assert [(one["ieid"], one["account"], one["warnings"]) for one in stored if one["item"]] == [
        ("E20050428_AAAAAC", "FDA", 2)
    ]
    assert {one["type"]: one["message"] for one in stored}["ERROR"] == "error validating schema foo"
    assert reports["a/ours.XML"] in contents(builder.folder()).values()
    assert (builder.names(TWO), builder.history()[-1]) == (set(), ("fda_ingest", "success"))


def test_end_of_day_counts_browse_values_of_public_items(builder, ledger):
    for item, visibility in {ONE: 0, TWO: 0, THREE: -1}.items():
        builder.deliver(
            item, {}, aggregations=["MAPS"], visibility=visibility, mods={"subject/topic": "Ports"}
        )
    builder.poll()
    builder.run("aggregation", "MAPS", "--parents", "IEX")
    assert builder.run("end-of-day").counts["implied_links"] == 3
    assert builder.run("browse", "iex", "--field=subject").summary == [
        {"field": "subject", "value": "Ports", "items": 2}
    ]


def test_an_items_old_errors_leave_the_log_when_it_loads(builder):
    builder.deliver(files={"1.tif": b""})
    builder.poll()
    assert [entry["kind"] for entry in builder.run("log", ONE).summary] == ["Error", "Error"]
    builder.load()
    assert [(entry["kind"], entry["detail"]) for entry in builder.run("log", ONE).summary] == [
        ("Standard", "A title"),
        ("Standard", ONE),  # the refused copy is taken off the list
    ]


def test_solr_is_caught_up_when_it_is_turned_on_and_after_an_outage(builder, cores):
    builder.load(files=texts("The light-\nhouse keeper\x07", "A schooner at the café"), aggregations=["MAPS"])
    builder.load(TWO, texts("Another schooner"), visibility=2)
    assert builder.show()["done"]
    builder.run("search", "schooner", status=2)

    builder.configure(**cores, solr_restricted_text=True)
    assert builder.poll().counts["incomplete"] == 0
    assert found(builder, "SCHOONER", "cafe") == [(ONE, None), (ONE, 2)]
    assert found(builder, "lighthouse", "--pages", "--aggregation=maps") == [(ONE, 1)]
    assert sorted(found(builder, "schooner", "--pages", "--restricted")) == [(ONE, 2), (TWO, 1)]
    assert found(builder, "${absent:schooner}") == []
    for words in ("*:*", "{!lucene}did:*", '"unclosed', "pagetext:schooner", "zebra AND", "\\"):
        assert found(builder, words) == []
    [document] = httpx.get(f"{cores['solr_documents']}/select?q=bibid:TE00000002").json()["response"]["docs"]
    assert (document["discover_ips"], document["level1facet"], document["type_facets"]) == (
        [2],
        "NONE",
        ["Book"],
    )

    builder.configure(solr_pages="http://name:secret@127.0.0.1:1/solr/pages")
    result = builder.load(THREE, texts("A whale"))
    assert (codes(result), "secret" in result.out) == (["SOLR_OWED"], False)
    assert (builder.show(THREE)["online"], builder.show(THREE)["done"]) == (True, False)
    assert builder.history(THREE)[-1] == ("bulk_loaded", "failure")
    builder.configure(**cores)
    builder.poll()
    assert (found(builder, "whale", "--pages"), builder.history(THREE)[-1]) == (
        [(THREE, 1)],
        ("bulk_loaded", "success"),
    )

    (builder.folder() / "2.txt").delete()
    builder.run("flag", ONE)
    builder.poll()
    builder.run("set", THREE, "--dark")
    assert builder.run("index").counts == {"documents": 2, "pages": 2}
    assert builder.run("end-of-day").summary["notes"][-1].startswith("Optimised")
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
def test_a_wrong_call_gets_a_remedy(builder, arguments):
    builder.load(files={})
    assert builder.run(*arguments, status=2).summary["remedy"]
