"""The packages in ../shared give the results that their README lists, with every real program and server."""

import json
import subprocess

import httpx
from jpylyzer import jpylyzer
from lxml import etree, html

from tasks.common.storage import locate
from tests.support.builder import SAMPLES, codes, contents, copy_in, labels, needs, opened, schema, values
from tests.support.commands import stackroom

BOOK, REPORTS, PRIVATE, LABEL = "SR00000001_00001", "SR00000002_00001", "SR00000003_00001", "AA00033113_00001"


def in_solr(core):
    return sorted({hit["did"] for hit in httpx.get(f"{core}/select?q=*:*&fl=did").json()["response"]["docs"]})


def test_first_and_later(any_builder, cores, shared, request, tmp_path):
    needs("tesseract", "soffice")
    builder = any_builder
    builder.configure(ocr=True, schemas=str(SAMPLES / "schemas"), **cores)
    if str(builder.root).startswith("s3:"):
        request.getfixturevalue("on_postgresql")
        builder.configure(jp2_layers=(layers := 2))
        where = ["--scheduler", request.getfixturevalue("scheduler")]
    else:
        where, layers = [], 25
    copy_in(SAMPLES / "packages/first", builder.inbound)

    first = builder.poll(*where)
    builder.run("set", BOOK, "--marc-feed")
    builder.run("start-of-day")

    assert (first.counts["loaded"], first.counts["incomplete"], codes(first)) == (4, 0, ["POSSIBLE_SSN"])
    assert not builder.inbound.walk()
    assert not builder.processing.walk()
    check_the_book(builder, tmp_path, layers)
    check_the_reports(builder)
    check_the_private_item(builder)
    check_the_label(builder)
    check_the_schemas(builder)
    assert in_solr(cores["solr_documents"]) == ["AA00033113:00001", "SR00000001:00001", "SR00000002:00001"]
    assert in_solr(cores["solr_pages"]) == ["AA00033113:00001", "SR00000001:00001"]
    [hit] = builder.run("search", "Gartenwirthschaft", "--pages").summary
    assert (hit["item"], hit["page"], hit["label"]) == (BOOK, 1, "Page 140")
    assert "[Gartenwirthschaft]" in hit["match"]

    copy_in(SAMPLES / "packages/later", builder.inbound)
    archived = contents(builder.archive)
    later = builder.poll(*where)
    builder.run("feeds")

    assert (later.counts["loaded"], later.counts["deleted"], later.counts["pages_made"]) == (2, 1, 1)
    title = "Frau und der Sozialismus (drei Seiten)"
    for name in ("rss/books_rss.xml", "all.xml", "index.html", "complete_marc.xml"):
        assert title in (builder.web / name).read_bytes().decode()
    assert title in builder.page(BOOK)
    assert [hit["item"] for hit in builder.run("search", "drei", "Seiten", "--items").summary] == [BOOK]
    assert labels(builder.mets(BOOK)) == ["Page 140", "Page 170", "Page 180"]
    [held] = builder.packages(builder.deleted)
    assert {"report.pdf", "sobek_files/delete_request/SR00000002_00001.mets"} <= set(
        contents(builder.deleted / held)
    )
    assert (builder.names(REPORTS), builder.mentions(REPORTS)) == (set(), [])
    builder.run("show", REPORTS, status=2)
    assert builder.public("rss/reports_rss.xml").findall(".//item") == []
    assert in_solr(cores["solr_documents"]) == ["AA00033113:00001", "SR00000001:00001"]
    assert (builder.show(PRIVATE)["pages"], builder.show(PRIVATE)["access"], builder.mentions(PRIVATE)) == (
        4,
        "private",
        [],
    )
    assert contents(builder.archive).items() > archived.items()
    assert stackroom("components", "run", "fixity", "--workers=0", "--json").counts["succeeded"] == 4


def check_the_book(builder, scratch, layers):
    for page in ("00001", "00002", "00003"):
        sizes = [opened(builder.read(page + ending, BOOK)).size for ending in ("thm.jpg", ".jpg", ".jp2")]
        assert sizes == [(150, 228), (630, 957), (3068, 4660)]
    assert "übergegangen" in builder.read("00001.txt", BOOK).decode()
    words = etree.fromstring(builder.read("00001.alto.xml", BOOK)).findall(
        ".//{*}String[@CONTENT='Gartenwirthschaft']"
    )
    assert [(int(word.get("HPOS")) // 100, int(word.get("VPOS")) // 100) for word in words] == [
        (8, 2),
        (21, 15),
    ]
    assert not [entry for entry in builder.root.walk() if "QC" in entry.name]
    assert not [name for name in builder.names(BOOK) if name.endswith(".tif")]
    marc = etree.fromstring(builder.read("marc.xml", BOOK))
    assert values(marc, "//marc:datafield[@tag='100']/marc:subfield/text()") == ["Bebel, August", "1840-1913"]
    assert values(marc, "//marc:datafield[@tag='245']/@*[starts-with(name(), 'ind')]") == ["1", "4"]
    assert "http://localhost:8000/SR00000001/00001" in values(
        builder.public("rss/books_rss.xml"), "//guid/text()"
    )
    [deposit] = [name for name in builder.packages(builder.archive) if name.startswith(BOOK)]
    copy = locate(scratch / "deposit")
    for name, data in contents(builder.archive / deposit).items():
        (copy / name).write_bytes(data)
    assert (copy / "00002.tif").read_bytes() == (SAMPLES / f"packages/first/{BOOK}/00002.tif").read_bytes()
    for kind in ("md5", "sha256"):
        subprocess.run(
            [f"{kind}sum", "--check", "--strict", "--quiet", f"manifest-{kind}.txt"],
            cwd=str(copy),
            check=True,
        )
    verdict = jpylyzer.checkOneFile(str(copy / "00001.jp2"))
    facts = {
        name: verdict.findtext(f".//{name}")
        for name in ("isValid", "order", "layers", "levels", "xTsiz", "codeBlockWidth")
    }
    assert list(facts.values()) == ["True", "RLCP", str(layers), "6", "1024", "64"]
    manifest = json.loads((builder.web / "SR/00/00/00/01/00001/iiif-manifest.json").read_bytes())
    assert [(canvas["width"], canvas["height"]) for canvas in manifest["items"]] == [(3068, 4660)] * 3


def check_the_reports(builder):
    made = {f"{stem}{ending}" for stem in ("report", "slides") for ending in (".pdf", "_pdf.txt", "thm.jpg")}
    assert made | {"appendix_pdf.txt", "notes_htm.txt", "data_xml.txt"} <= builder.names(REPORTS)
    assert "first slide" in builder.read("slides_pdf.txt", REPORTS).decode()
    assert (builder.show(REPORTS)["pages"], builder.show(REPORTS)["milestone"]) == (2, 4)
    assert b'tag="533"' not in builder.read("marc.xml", REPORTS)
    title = "Reports & slides <draft>: café edition"
    assert values(builder.public("rss/reports_rss.xml"), "//item/title/text()") == [title]
    assert html.fromstring(builder.page(REPORTS)).findtext(".//h1") == title


def check_the_private_item(builder):
    record = builder.show(PRIVATE)
    assert (record["pages"], record["ssn_file"], builder.mentions(PRIVATE)) == (3, "00002.txt", [])
    supplied = (SAMPLES / f"packages/first/{PRIVATE}/00002.txt").read_text()
    assert builder.read("00002.txt", PRIVATE).decode().split() == supplied.split()
    assert opened(builder.read("00003.jpg", PRIVATE)).size == (612, 1000)
    assert opened(builder.read("sobek_files/originals/00003.jpg", PRIVATE)).size == (1280, 2091)


def check_the_label(builder):
    mets = builder.mets(LABEL)
    assert {"AA00033113.jp2", "AA00033113.jpg", "AA00033113thm.jpg"} <= builder.names(LABEL)
    assert values(mets, "//sobekcm:File[@fileid='JPEG1']/@*[name() != 'fileid']") == ["557", "1000"]
    assert (len(labels(mets)), mets.findtext(".//{*}measurements")) == (1, "9 x 9 in")
    assert mets.findtext(".//{*}Coordinates") == "26.7,-81.6 "


def check_the_schemas(builder):
    for item in (BOOK, REPORTS, PRIVATE, LABEL):
        schema("package-mods-3-3.xsd").assertValid(builder.mets(item))
        schema("package-mods-3-3.xsd").assertValid(etree.fromstring(builder.read("citation_mets.xml", item)))
        schema("MARC21slim.xsd").assertValid(etree.fromstring(builder.read("marc.xml", item)))
    for name, xsd in {
        "sitemap1": "sitemap",
        "sitemap_index": "siteindex",
        "complete_marc": "MARC21slim",
    }.items():
        schema(f"{xsd}.xsd").assertValid(builder.public(f"{name}.xml"))
    assert len(builder.public("sitemap1.xml")) == 3
