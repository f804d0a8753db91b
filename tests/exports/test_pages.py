"""The report of a check, and the public folder's pages, feeds and earlier versions."""

import json
import re
from pathlib import Path

import pytest
from lxml import etree, html

from tasks.exports import sample
from tasks.exports.pages.public_folder import PublicFolder
from tests.support.commands import stackroom
from tests.support.sheets import Sheets, ipt_archive, published_bytes, record
from tests.support.specimens import at, specimen, tables

URL = "https://example.org/data"


def made_public(root, monkeypatch):
    monkeypatch.setenv("STACKROOM_EXPORTS__PUBLIC_FOLDER", str(root / "public"))
    monkeypatch.setenv("STACKROOM_EXPORTS__PUBLIC_URL", URL)
    sheets = Sheets(root)
    sheets.out = root / "public/my plants"
    return sheets


@pytest.fixture
def public(disk, monkeypatch):
    return made_public(disk, monkeypatch)


def earlier(sheets):
    return [entry.name for entry in (sheets.out / "dwca.zip.versions").walk()]


@pytest.mark.slow
def test_a_check_lists_rows_and_draws_no_sensitive_point(sheets):
    sample.write_sample_table(sheets.root)
    names = {"table": sample.TABLE, "columns": sample.COLUMNS, "sensitive": sample.SENSITIVE}
    sheets.flags = {flag: sheets.root / name for flag, name in names.items()}
    sheets.write("last-release", ipt_archive(Occurrence=[{"id": "x", "catalogNumber": "0001"}]), "ipt.zip")
    assert "1 check failed" in stackroom("export", "check", *sheets.source, "--strict", status=1).said
    fixes = Path("export-check/fixes.csv").read_text().splitlines()
    assert [line.split(",")[1] for line in fixes[1:]] == ["8", "13", ""]
    assert (
        "renamed,0001,DEMO:orchids:0001,DEMO:orchids:0001,x" in Path("export-check/changes.csv").read_text()
    )
    page = html.parse("export-check/report.html").getroot()
    words = " ".join(page.text_content().split())
    assert re.findall(r"(\d+) (?:exact|generalised|outside their)", words) == ["17", "6", "1"]
    assert sum(int(title.text.split()[1]) for title in page.xpath("//rect/title")) == 23
    assert ("sluice" in words, page.xpath("//@src"), page.xpath("//a/@href")) == (False, [], ["fixes.csv"])
    assert sorted(file.name for file in Path().rglob("*")) == [
        "changes.csv",
        "export-check",
        "fixes.csv",
        "report.html",
    ]


@pytest.mark.slow
def test_specimens_are_checked_against_their_country_too(collection):
    [event] = at(33.4, -70.6)
    event["ods:hasLocation"]["dwc:country"] = "Chile"
    collection.put([specimen(1, ods_hasEvents=[event])])
    result = stackroom("export", "check", f"--specimens={collection.specimens}", "--strict", "--json")
    assert "sign of the latitude" in result.findings("OUTSIDE_COUNTRY")[0]["message"]


@pytest.mark.slow
def test_pages_and_feeds_lead_to_each_dataset(root, monkeypatch):
    monkeypatch.setenv("STACKROOM_EXPORTS__TITLE", "Plants <b>&</b> more")
    sheets = made_public(root, monkeypatch).put([record(1, license="CC0-1.0", institutionCode="DEMO")])
    sheets.export("dwca", "dwc-dp")
    stackroom("export", "dwca", *sheets.source, f"--out={root}/public/birds.zip")
    folder, address = root / "public", f"{URL}/my%20plants/dwca.zip"
    index = html.fromstring((folder / "index.html").read_bytes())
    assert index.xpath("//td/a/@href") == ["birds.zip.html", "my%20plants/index.html"]
    page = html.fromstring((sheets.out / "index.html").read_bytes())
    assert page.findtext(".//h1") == "Plants <b>&</b> more"
    assert page.findtext(".//blockquote").startswith("DEMO (20")
    assert "../my%20plants/dwc-dp.zip" in page.xpath("//a/@href")
    assert address in etree.fromstring((folder / "rss.xml").read_bytes()).xpath("//item/enclosure/@url")
    catalogue = json.loads((folder / "dcat.json").read_bytes())
    archive, _ = catalogue["dcat:dataset"][1]["dcat:distribution"]
    assert archive["dcat:downloadURL"] == {"@id": address}
    assert int(archive["dcat:byteSize"]["@value"]) == sheets.file("dwca").stat().size
    sheets.export("dwca", "dwc-dp", "--where=catalogNumber=none", "--force")
    assert (b"my%20plants" in published_bytes(folder), (sheets.out / "index.html").exists()) == (False, False)


ROWS = [record(at, locality=f"Place-{at}.") for at in range(20)]


@pytest.mark.slow
@pytest.mark.parametrize(
    "later",
    [ROWS[1:], [record(0, locality="Somewhere"), *ROWS[1:]], [ROWS[0] | {"sensitive": "yes"}, *ROWS[1:]]],
    ids=["removed", "reworded", "protected"],
)
def test_earlier_versions_stay_only_until_something_is_taken_back(public, later):
    public.put(ROWS[:-1]).export()
    public.put([*ROWS[:-2], ROWS[-2] | {"scientificName": "Poa"}, ROWS[-1]]).export()
    assert earlier(public) == ["1-dwca.zip"]
    assert len(tables((public.out / "dwca.zip.versions/1-dwca.zip").read_bytes())["Occurrence"]) == 19
    public.put(later).export()
    assert (earlier(public), b"Place-0." in published_bytes(public.out)) == ([], False)
    assert (public.out / "index.html").read_bytes().count(b"no longer offered") == 2


@pytest.mark.slow
def test_a_rerun_finishes_the_pages_and_a_rollback_takes_its_release_away(public, monkeypatch):
    public.put(ROWS[:-2]).export()
    public.put(ROWS[:-1]).export()
    with monkeypatch.context() as patch:
        patch.setattr(PublicFolder, "list_file", lambda *_: (_ for _ in ()).throw(PermissionError(13, "No")))
        public.put(ROWS).export(status=1)
    assert public.export().counts["unchanged"] == 1
    assert earlier(public) == ["1-dwca.zip", "2-dwca.zip"]
    stackroom("export", "rollback", public.file("dwca"))
    assert (earlier(public), b"Place-19." in published_bytes(public.out)) == (["1-dwca.zip"], False)
    for name in ("FOLDER", "URL"):
        monkeypatch.delenv(f"STACKROOM_EXPORTS__PUBLIC_{name}")
    public.put(ROWS[1:-1]).export()
    assert earlier(public) == []


def test_the_public_folder_takes_nothing_private_and_replaces_nobodys_page(public):
    assert "not for the public" in public.put(ROWS, "public/table.csv").export(status=2).said
    (public.root / "public/index.html").write_bytes(b"Ours")
    assert "not written by stackroom" in public.put(ROWS).export(status=2).said
    assert (
        "not for the public"
        in stackroom("export", "check", *public.source, f"--out={public.out}", status=2).said
    )
