"""What a delivery keeps from the public stays from it, in whichever form that is said."""

import hashlib
from datetime import date

import pytest

from tasks.builder.mets.access import stated_access
from tasks.builder.mets.document import Mets
from tasks.builder.mets.restrictions import restrictions
from tasks.builder.xml_files import parse_xml, to_bytes
from tests.support.builder import ONE, codes, jpeg, mets_with

MODS = 'xmlns="http://www.loc.gov/mods/v3"'


def read(xml):
    return Mets(parse_xml(mets_with(xml)))


@pytest.mark.parametrize(
    ("is_held", "statements"),
    [
        (True, ["Ask the elders first.", "NetID holders", "For use by the Smith family", "Tier 3"]),
        (True, ["Harvard Library Card Holders Only", "Come to the library", "Permission of the donor"]),
        (True, ["© 2020 Jane Doe. Viewing is arranged by the curator.", "Copyright Ann Roe; suppressed"]),
        (False, ["© 2020 Jane Doe", "(c) Jane Doe", "CC BY-NC 4.0", "No known restrictions.", "Unknown"]),
        (False, ["http://rightsstatements.org/vocab/InC/1.0/", "Open Government Licence v3.0"]),
        (False, ["All rights reserved. Write to us for more.", "Courtesy of Ann Roe", "Harbour Museum"]),
        (False, ["For personal, non-commercial use only.", "info:eu-repo/semantics/openAccess"]),
    ],
)
def test_rights_wait_unless_they_are_plainly_open_or_of_copyright(is_held, statements):
    held = [one for one in statements if restrictions(read(f"<rights>{one}</rights>"))]
    assert held == (statements if is_held else [])


@pytest.mark.parametrize(
    ("xml", "until", "holds"),
    [
        ("<fileEmbargoedTill>2040-02-03</fileEmbargoedTill>", "2040-02-03", []),
        ("<embargoPeriod>24 months</embargoPeriod>", "", ["Embargo: 24 months"]),
        ('<dateOther type="embargo">indefinite</dateOther>', "", ["Embargo: indefinite"]),
        ("<isEmbargoed>false</isEmbargoed><embargoReason>A patent</embargoReason>", "", []),
    ],
)
def test_any_field_named_for_an_embargo_counts(xml, until, holds):
    mets = read(xml)
    assert (stated_access(mets, date(2021, 3, 5)).embargo_until, restrictions(mets)) == (until, holds)


def test_what_is_marked_private_is_not_shown(builder):
    builder.load_with(
        f'<note {MODS} displayLabel="Staff note">Hush</note><note {MODS}>Gift</note>'
        f'<name {MODS} displayLabel="Confidential source"><namePart>Hush</namePart></name>'
    )
    assert (builder.serving("Hush"), "Gift" in builder.page()) == ([], True)


def test_private_marc_fields_are_not_shown(builder):
    fields = [
        ("245", 0, "a", "Log"),
        ("541", 0, "a", "Hush"),
        ("561", 1, "a", "Gift"),
        ("852", 0, "x", "Hush"),
    ]
    record = "".join(
        f'<datafield tag="{tag}" ind1="{first}" ind2=" ">'
        f'<subfield code="{code}">{text}</subfield></datafield>'
        for tag, first, code, text in fields
    )
    mets = (
        f'<mets xmlns="http://www.loc.gov/METS/" OBJID="{ONE}"><dmdSec ID="D"><mdWrap MDTYPE="MARC"><xmlData>'
        f'<record xmlns="http://www.loc.gov/MARC21/slim">{record}</record>'
        "</xmlData></mdWrap></dmdSec><structMap><div/></structMap></mets>"
    )
    builder.send(ONE, {f"{ONE}.mets.xml": mets.encode()})
    builder.poll()
    assert (builder.serving("Hush"), bool(builder.serving("Gift"))) == ([], True)


def test_each_file_for_restricted_use_waits(builder):
    for name in ("consent.csv", "another.csv"):
        files = {name: b"tar,40"}
        mets = parse_xml(mets_with("", files=files))
        mets.find(".//{*}fileGrp").set("USE", "restricted")
        builder.send(ONE, files | {f"{ONE}.mets.xml": to_bytes(mets)})
        assert ("RESTRICTED" in codes(builder.poll()), builder.mentions(ONE)) == (True, [])
        builder.run("set", ONE, "--accept=RESTRICTED")
        assert builder.show()["online"]


@pytest.mark.parametrize(
    "xml",
    [
        "<accessRights>Closed</accessRights>",
        "<embargoEnd>2099-01-01</embargoEnd>",
        "<accessCode>?</accessCode>",
        "",
    ],
)
def test_a_refused_package_still_closes_its_item(builder, xml):
    builder.load(files={})
    result = builder.load_with(xml, files={"1.tif": b"No image"}, status="REPLACEMENT")
    assert (result.counts["refused"], "TAKEN_OFF_THE_WEB" in codes(result)) == (1, bool(xml))
    assert bool(builder.mentions(ONE)) == (not xml)


def test_a_folder_that_takes_no_updates_closes_nothing_and_says_so(builder):
    builder.load(files={})
    builder.with_rules(allow_metadata_updates=False)
    result = builder.load_with("<accessRights>Closed</accessRights>", status="METADATA_UPDATE")
    assert ("STILL_ONLINE" in codes(result), builder.show()["online"]) == (True, True)


@pytest.mark.parametrize(
    ("name", "tags", "found"),
    [
        ("aptrust-info.txt", "Access: Restricted", ["RESTRICTED"]),
        ("bag-info.txt", "Embargo-Until: 2099-01-01", ["EMBARGOED"]),
        ("bag-info.txt", "Access: Open\nAccession-Number: 4\nRights: Public\n  domain", []),
    ],
)
def test_a_bag_can_close_its_item(builder, name, tags, found):
    mets, path = mets_with(""), f"data/{ONE}.mets.xml"
    texts = {
        "bagit.txt": "BagIt-Version: 0.97\nTag-File-Character-Encoding: UTF-8\n",
        "manifest-md5.txt": f"{hashlib.md5(mets).hexdigest()}  {path}\n",
        name: tags,
    }
    builder.send(ONE, {path: mets} | {one: text.encode() for one, text in texts.items()})
    assert [code for code in codes(builder.poll()) if code != "OUTSIDE_PAYLOAD"] == found
    assert builder.show()["online"] == (not found)


def test_an_update_that_leaves_out_a_page_says_that_it_stays(builder):
    builder.configure(ocr=False)
    builder.load(files={"1.jpg": jpeg(1), "2.jpg": jpeg(2)})
    update = mets_with("", files={"1.jpg": jpeg(1)}, status="METADATA_UPDATE")
    builder.send(ONE, {f"{ONE}.mets.xml": update})
    [finding] = builder.poll().findings("PAGES_KEPT")
    assert finding["message"].endswith("kept: 2.jpg.")


def test_a_bag_above_several_packages_closes_each(builder):
    items = ONE, ONE.replace("_00001", "_00002")
    files = {f"data/{key}/{key}.mets.xml": mets_with("").replace(ONE.encode(), key.encode()) for key in items}
    files = {path: mets.replace(b">00001<", f">{path[-14:-9]}<".encode()) for path, mets in files.items()}
    texts = {
        "bagit.txt": "BagIt-Version: 0.97\nTag-File-Character-Encoding: UTF-8\n",
        "manifest-md5.txt": "".join(
            f"{hashlib.md5(mets).hexdigest()}  {path}\n" for path, mets in files.items()
        ),
        "bag-info.txt": "Access: Restricted\n",
    }
    builder.send("batch", files | {name: text.encode() for name, text in texts.items()})
    assert len(builder.poll().findings("RESTRICTED")) == 2
