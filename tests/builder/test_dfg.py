"""Exports of Kitodo and Goobi, whose METS is in the DFG-Viewer's profile."""

import hashlib
import random
import re

import pytest

from tasks.builder.intake.readers import read_package
from tasks.builder.mets import dfg
from tasks.builder.mets.contents import labels_in, linked_chapters, still_shown
from tasks.builder.mets.description import ItemDescription
from tasks.builder.mets.document import Mets
from tasks.builder.mets.restrictions import restrictions
from tasks.builder.mets.structure import FileNames, parts_of
from tasks.builder.xml_files import parse_xml
from tests.support.builder import ONE, SAMPLES, codes, contents, jpeg, needs, printed, schema, tiff
from tests.support.commands import stackroom
from tests.support.dfg import CHAPTERS, CONTENTS, alto, anchor, contents_of, export, manifest, published
from tests.support.library import pdf

REMOTE = "https://elsewhere.invalid"
NAMED = {"root": f'OBJID="{ONE}"'}


def each(pattern, make=jpeg, pages=(1, 2, 3)):
    return {pattern.format(number): make(number) for number in pages}


def words(number):
    return alto(f"Seite Nummer{number}")


def read(disk, files, name="process"):
    for path, data in files.items():
        (disk / f"{name}/{path}").write_bytes(data)
    return read_package(disk / name, name)


def sources(package):
    """The delivered path of each file that is a part of the item."""
    parts = (one for one in package.files if not one.startswith("sobek_files/") and one != package.mets_name)
    return {name: package.files[name].relative for name in parts}


@pytest.mark.slow
def test_an_export_keeps_its_order_labels_chapters_and_words_through_every_change(builder):
    groups = {use: f"jpgs/{use.lower()}/{{}}.jpg" for use in ("DEFAULT", "MAX", "THUMBS")}
    groups |= {"FULLTEXT": "ocr/alto/{}.xml", "DOWNLOAD": REMOTE + "/{}.pdf"}
    files = {"mets.xml": export(groups, **NAMED), **each("ocr/alto/{}.xml", words)}
    files |= each("jpgs/max/{}.jpg", lambda n: jpeg(n, f"largest copy {n}"))
    files |= each("jpgs/default/{}.jpg") | each("jpgs/thumbs/{}.jpg")

    def as_delivered():
        item = published(builder, ONE)
        assert [page.label for page in item.pages] == ["[1]", "xi", "[3]"]
        assert contents_of(item.chapters) == CONTENTS
        assert not item.downloads
        for number, page in enumerate(item.pages, 1):
            assert f"largest copy {number}".encode() in builder.read(page.jpeg)
            assert builder.read(page.alto) == words(number)
            assert item.texts[page.text].split() == ["Seite", f"Nummer{number}"]

    for _ in range(2):
        builder.send(ONE, files)
        assert codes(builder.poll()) == []
        as_delivered()
    assert builder.show()["title"] == "Waldbäume"
    assert [one["label"]["none"] for one in manifest(builder, ONE)["items"]] == [["[1]"], ["xi"], ["[3]"]]
    assert not builder.serving("elsewhere.invalid")
    archived = set(contents(builder.archive).values())
    assert all(data in archived for data in files.values())

    builder.run("flag", ONE)
    builder.load(files={}, title="Corrected", status="METADATA_UPDATE")
    as_delivered()

    builder.run("set", ONE, "--withdraw-page", "3")
    builder.poll()
    assert builder.serving("Erster Theil")
    assert not builder.serving("Anhang")
    assert not builder.serving("Nummer3")


@pytest.mark.parametrize(
    ("addresses", "delivered", "chosen"),
    [
        (["file:///opt/viewer/media/x/{}.tif"], ["images/master_x_media/{}.tif", "images/x_media/{}.tif"], 1),
        (["file:/usr/local/kitodo/7/images/x_tif/{}.tif"], ["x_tif/{}.tif"], 0),
        (["D:\\export\\scans\\{}.tif"], ["scans/{}.tif"], 0),
        (["../../scans/{}.tif"], ["{}.tif"], 0),
        ([REMOTE + "/content/x/800/0/{}.jpg"], ["x_media/{}.tif", "thumbs/{}.jpg"], 0),
        ([REMOTE + "/iiif/x%2F{}.tif/full/!800,800/0/default.jpg?a=b"], ["x_media/{}.tif"], 0),
        ([REMOTE + "/jpegs/{}.tif.medium.jpg"], ["jpegs/{}.tif.medium.jpg"], 0),
        ([REMOTE + "/default/{}.jpg", REMOTE + "/max/{}.jpg"], ["default/{}.jpg"], 0),
    ],
)
def test_an_address_means_the_file_that_came_beside_it(disk, addresses, delivered, chosen):
    files = {name: data for one in delivered for name, data in each(one).items()}
    package = read(disk, {"7.xml": export(dict(zip(("DEFAULT", "MAX"), addresses, strict=False))), **files})
    ending = delivered[chosen].rpartition(".")[2]
    assert sources(package) == {f"{n}.{ending}": delivered[chosen].format(n) for n in (1, 2, 3)}
    assert package.findings == []


@pytest.mark.parametrize(
    ("groups", "files"),
    [
        ({"DEFAULT": REMOTE + "/{}.jpg"}, {}),
        ({"DEFAULT": REMOTE + "/{}.jpg"}, each("{}.jpg", pages=(1, 3))),
        ({"DEFAULT": REMOTE + "/{}.jpg", "THUMBS": "THUMBS/{}.jpg"}, each("THUMBS/{}.jpg")),
        ({"DEFAULT": REMOTE + "/{}/page.jpg"}, {"page.jpg": jpeg()}),
        ({"DEFAULT": "{}/page.jpg"}, each("{}/page.jpg", pages=(1, 2))),
    ],
)
def test_a_page_without_its_own_image_refuses_the_export(disk, groups, files):
    found = read(disk, {"mets.xml": export(groups), **files}).findings
    assert "IMAGES_NOT_DELIVERED" in [one.code for one in found]


def test_a_file_outside_the_package_is_never_read(disk):
    for name, data in each("private/{}.jpg").items():
        (disk / name).write_bytes(data)
    package = read(disk, {"mets.xml": export({"DEFAULT": f"file://{disk}/private/{{}}.jpg"})})
    assert [one.code for one in package.findings] == ["IMAGES_NOT_DELIVERED"]
    assert not sources(package)


def test_a_partial_package_is_not_published_with_empty_pages(builder):
    mets = export({"DEFAULT": REMOTE + "/{}.jpg"}, header='RECORDSTATUS="PARTIAL"', **NAMED)
    builder.send(ONE, {"mets.xml": mets, "1.jpg": jpeg()})
    assert "EMPTY_PAGES" in codes(builder.poll())
    assert not builder.show()["online"]
    builder.send(ONE, each("{}.tif", tiff, pages=(2, 3)))
    assert codes(builder.poll()) == []
    assert [builder.show()[name] for name in ("online", "pages")] == [True, 3]


def test_a_number_in_a_chapter_s_label_holds_the_item(builder):
    mets = export(chapters=CHAPTERS.replace("Von Bäumen", "SSN 536-90-4399"), **NAMED)
    builder.send(ONE, {"mets.xml": mets, **each("DEFAULT/{}.jpg")})
    assert "POSSIBLE_SSN" in codes(builder.poll())
    assert not builder.serving("4399")


@pytest.mark.slow
def test_our_own_ocr_screens_a_page_that_came_with_alto(builder):
    needs("tesseract")
    builder.configure(ocr=True)
    mets = export({"MAX": "{}.tif", "FULLTEXT": "text/{}.xml"}, labels=["1"], chapters="", links={}, **NAMED)
    builder.send(ONE, {"mets.xml": mets, "1.tif": printed("SSN 536-90-4399"), "text/1.xml": words(1)})
    assert "POSSIBLE_SSN" in codes(builder.poll())


def test_check_verifies_even_the_copies_that_are_not_shown(disk):
    files = each("DEFAULT/{}.jpg") | each("MAX/{}.tif", tiff)
    stated = f'ID="DEFAULT2" CHECKSUMTYPE="MD5" CHECKSUM="{hashlib.md5(jpeg(2)).hexdigest()}"'.encode()
    mets = export({"DEFAULT": "DEFAULT/{}.jpg", "MAX": "MAX/{}.tif"}).replace(
        b' ID="DEFAULT2"', b" " + stated
    )
    read(disk, {"meta.xml": mets, "scan.log": b"Scanned by Kim", **files})
    assert codes(stackroom("builder", "check", disk / "process", "--json")) == ["NOT_IN_THE_METS"]
    (disk / "process/DEFAULT/2.jpg").write_bytes(jpeg(9))
    assert "FILE_DIFFERS" in codes(stackroom("builder", "check", disk / "process", "--json", status=1))


@pytest.mark.parametrize(
    ("files", "code"),
    [
        ({"a.xml": export(), "b.xml": export()}, "SEVERAL_METS"),
        ({"x_anchor.xml": anchor("Werke")}, "ANCHOR_ALONE"),
        ({"x.xml": export(), "x_anchor.xml": anchor("Werke")[:-9]}, "METS_UNREADABLE"),
        (
            {"meta.xml": re.sub(rb"<mods:titleInfo>.*?</mods:titleInfo>", b'<metadata name="T"/>', export())},
            "NOT_AN_EXPORT",
        ),
    ],
)
def test_a_folder_without_one_usable_mets_says_so(disk, files, code):
    assert [one.code for one in read(disk, files | each("DEFAULT/{}.jpg")).findings] == [code]


def test_check_takes_a_folder_of_exports_as_a_poll_would(disk):
    for name in ("a", "b"):
        read(disk, {f"{name}.xml": export(), **each(name + "_media/{}.jpg")})
    read(disk, {"mets.xml": export(), **each("DEFAULT/{}.jpg", pages=(1, 2))}, "process/c")
    rows = stackroom("builder", "check", disk / "process", "--json", status=1).summary["rows"]
    results = {row["package"]: row["result"] for row in rows}
    assert results == {"a": "ready to deliver", "b": "ready to deliver", "c": "would be refused"}


@pytest.mark.slow
def test_pages_that_were_born_as_pdfs_keep_their_labels_and_chapters(builder):
    mets = export({"PRESENTATION": "file:///m/{}.pdf"}, **NAMED)
    builder.send(ONE, {"x.xml": mets, **each("x_media/{}.pdf", lambda number: pdf(f"Seite{number}"))})
    assert codes(builder.poll()) == []
    assert [one["label"]["none"] for one in manifest(builder, ONE)["items"]] == [["[1]"], ["xi"], ["[3]"]]
    builder.run("set", ONE, "--withdraw-page", "3")
    builder.poll()
    assert builder.serving("Seite2")
    assert (builder.serving("Seite3"), builder.serving("Anhang")) == ([], [])


def condition(wording, kind="restriction on access"):
    return f'<mods:accessCondition type="{kind}">{wording}</mods:accessCondition>'


@pytest.mark.parametrize("kind", ["restriction on access", "use and reproduction", "dv"])
@pytest.mark.parametrize(
    ("wording", "is_held"),
    [
        *((one, False) for one in ("OPENACCESS", "Open Access", "Public Domain Mark 1.0", "pdm", "cc0")),
        *(
            (one, False)
            for one in ("cc-by-nc-sa", "CC BY-SA 4.0 International", "Freier Zugang", "gemeinfrei")
        ),
        ("https://creativecommons.org/licenses/by-nd/3.0/de/", False),
        *(
            (one, True)
            for one in ("RESTRICTED", "Lesesaal", "gesperrt", "Campuslizenz", "MOVINGWALL", "intern")
        ),
        ("CC BY 4.0, nur im Lesesaal", True),
        ("Rechte vorbehalten - Zugang nach Autorisierung", True),
        ("Urheberrechtlich geschützt, kein freier Zugang", True),
    ],
)
def test_only_what_is_plainly_open_passes(kind, wording, is_held):
    said = (
        {"rights": f"<dv:license>{wording}</dv:license>"}
        if kind == "dv"
        else {"mods": condition(wording, kind)}
    )
    assert bool(restrictions(Mets(parse_xml(export(**said))))) == is_held


def test_goobi_s_own_field_is_honoured_and_reserved_rights_close_nothing():
    field = '<mods:extension><metadata name="AccessLicense">Lesesaal</metadata></mods:extension>'
    mets = export(mods=field, rights="<dv:license>reserved</dv:license>")
    assert restrictions(Mets(parse_xml(mets))) == ["Lesesaal"]


def test_a_volume_takes_its_title_and_restrictions_from_its_anchor(disk):
    above = f'<mets:div TYPE="multivolume_work"><mets:mptr xlink:href="{REMOTE}/w.xml"/>{{}}</mets:div>'
    part = "<mods:part><mods:detail><mods:number>Band 2</mods:number></mods:detail></mods:part>"
    mets = export(title="", mods=part, above=above, kind="volume")
    files = {"x.xml": mets, "x_anchor.xml": anchor("Werke", condition("Lesesaal")), **each("DEFAULT/{}.jpg")}
    package = read(disk, files)
    assert (ItemDescription(package.mets).title, restrictions(package.mets)) == (
        "Werke, Band 2",
        ["Lesesaal"],
    )
    dfg.arrange(package.mets)
    assert contents_of(linked_chapters(package.mets)) == CONTENTS


@pytest.mark.parametrize("seed", range(5))
def test_a_chapter_is_shown_for_as_long_as_one_of_its_pages_is(seed):
    chance, pages = random.Random(seed), range(1, 9)
    links = {f"C{n}": chance.sample(pages, chance.randint(1, 3)) for n in range(10)}
    depth = chance.randint(1, 9)
    divs = [f'<mets:div ID="{name}" LABEL="{name}"' for name in links]
    chapters = ">".join(divs[:depth]) + ">" + "/>".join([*divs[depth:], ""]) + "</mets:div>" * depth
    dfg.arrange(mets := Mets(parse_xml(export(labels=list("abcdefgh"), chapters=chapters, links=links))))
    withdrawn, own = set(chance.sample(pages, 6)), list(links.values())
    within = [own[n:] if n < depth else [own[n]] for n in range(10)]
    expected = [f"C{n}" for n in range(10) if set().union(*within[n]) - withdrawn]
    assert list(labels_in(still_shown(linked_chapters(mets), withdrawn))) == expected


def real(name):
    if not (file := SAMPLES / "other-mets" / name).exists():
        pytest.skip("needs Kitodo's samples in ../shared")
    return file.read_bytes()


@pytest.mark.slow
def test_kitodo_s_own_export_is_taken_with_its_images_and_not_without(disk):
    mets = real("kitodo-local.xml")
    texts = {name.decode(): real("alto.xml") for name in re.findall(rb'href="(FULLTEXT/[^"]+)"', mets)}
    for name, files in {
        "remote": {"x.xml": real("kitodo-remote.xml")},
        "local": {"x.xml": mets, **texts},
    }.items():
        assert [one.code for one in read(disk, files, name).findings] == ["IMAGES_NOT_DELIVERED"]

    package = read(disk, each("tif/{:08}.tif", tiff, range(1, 57)), "local")
    assert (package.findings, restrictions(package.mets)) == ([], [])
    assert package.work.identifiers["urn"] == ["urn:nbn:de:bsz:14-db-id18526856978"]
    pages = parts_of(package.mets, FileNames(package.files))
    assert [page.files for page in pages] == [(f"{n:08}.tif", f"{n:08}.alto.xml") for n in range(1, 57)]
    schema("mets.xsd").assertValid(package.mets.root)
