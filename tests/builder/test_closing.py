"""What a delivery keeps from the public stays from it, in whichever form that is said."""

from datetime import date

import pytest

from tasks.builder.mets.access import stated_access
from tasks.builder.mets.document import Mets
from tasks.builder.mets.restrictions import restrictions
from tasks.builder.xml_files import parse_xml, to_bytes
from tests.support.builder import ONE, codes, mets_with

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


def test_what_is_marked_private_is_not_shown(shelf):
    shelf.load_with(
        f'<note {MODS} displayLabel="Staff note">Hush</note><note {MODS}>Gift</note>'
        f'<name {MODS} displayLabel="Confidential source"><namePart>Hush</namePart></name>'
    )
    assert (shelf.serving("Hush"), "Gift" in shelf.page()) == ([], True)


def test_private_marc_fields_are_not_shown(shelf):
    fields = [
        ("245", 0, "a", "Log"),
        ("541", 0, "a", "Hush"),
        ("561", 1, "a", "Gift"),
        ("852", 0, "x", "Hush"),
    ]
    record = "".join(
        f'<datafield tag="{tag}" ind1="{first}" ind2=" "><subfield code="{code}">{text}</subfield></datafield>'
        for tag, first, code, text in fields
    )
    mets = (
        f'<mets xmlns="http://www.loc.gov/METS/" OBJID="{ONE}"><dmdSec ID="D"><mdWrap MDTYPE="MARC"><xmlData>'
        f'<record xmlns="http://www.loc.gov/MARC21/slim">{record}</record>'
        "</xmlData></mdWrap></dmdSec><structMap><div/></structMap></mets>"
    )
    shelf.send(ONE, {f"{ONE}.mets.xml": mets.encode()})
    shelf.poll()
    assert (shelf.serving("Hush"), bool(shelf.serving("Gift"))) == ([], True)


def test_each_file_for_restricted_use_waits(shelf):
    for name in ("consent.csv", "another.csv"):
        files = {name: b"tar,40"}
        mets = parse_xml(mets_with("", files=files))
        mets.find(".//{*}fileGrp").set("USE", "restricted")
        shelf.send(ONE, files | {f"{ONE}.mets.xml": to_bytes(mets)})
        assert ("RESTRICTED" in codes(shelf.poll()), shelf.mentions(ONE)) == (True, [])
        shelf.run("set", ONE, "--accept=RESTRICTED")
        assert shelf.show()["online"]
