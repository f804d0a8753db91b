"""Reading and rewriting METS, and MARC from it."""

from collections import Counter
from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st
from lxml import etree

from tasks.builder import findings, sample
from tasks.builder.catalogue.volume import Volume
from tasks.builder.identifiers import Key, parse_key
from tasks.builder.loading import describing
from tasks.builder.marc import is_valid, marc_collection
from tasks.builder.mets.access import stated_access
from tasks.builder.mets.description import ItemDescription
from tasks.builder.mets.document import Mets
from tasks.builder.mets.rules import check_mets
from tasks.builder.settings import BuilderSettings
from tasks.builder.xml_files import parse_xml, xml_safe
from tasks.common.storage import locate
from tests.support.builder import ONE, SAMPLES, labels, schema, tiff, values

REAL = {
    "AA00033113_00001.mets.xml": (1, 4),
    "AA00036368_00001.mets.xml": (2, 8),
    "AA00034428_00001.mets.xml": (0, 0),
    "AA00033121_00001.mets.xml": (1, 4),
    "AA00053892_00001.mets": (0, 0),
    "UF00079945_00073.mets": (8, 32),
    "1914062501.xml": (8, 32),
    "UF00004034_00001.mets": (1, 5),
    "UF00000006_00001.mets": (1, 3),
    "UF00015180_01664.mets": (66, 330),
    "FS00000105_00001.mets.xml": (344, 329),
    "UF00078185_00029.xml": (3, 23),
    "NF00000068_00033.xml": (16, 29),
}
KEY = Key("TE00000001", "00001")
# What a service METS says differently on purpose.
_CHANGED = {("metsHdr", "RECORDSTATUS"), ("mdWrap", "OTHERMDTYPE"), ("subject", "ID")}


def statements(root):
    """Every element, attribute, text and comment, each with the path to it."""
    found = Counter(("comment", comment.text) for comment in root.xpath("//comment()"))
    for element in root.iter(etree.Element):
        path = tuple(etree.QName(one).localname for one in (element, *element.iterancestors()))
        found[path, (element.text or "").strip()] += 1
        found.update((path, *pair) for pair in element.items() if (path[0], pair[0]) not in _CHANGED)
    return found


@pytest.mark.parametrize("name", REAL)
def test_a_real_mets_is_read_and_rewritten_with_nothing_lost(shared, name):
    data = (SAMPLES / "mets" / name).read_bytes()
    mets = Mets(parse_xml(data))
    description = ItemDescription(mets)
    assert (sum(1 for _ in mets.leaves()), len(mets.files())) == REAL[name]
    assert findings.faults(check_mets(mets, name, locate(SAMPLES / "schemas"))) == []
    key = parse_key("_".join(mets.identity))

    volume = describing.starting_volume(key, None, description, stated_access(mets, date.today()))
    written = describing.write_records(
        mets, volume, BuilderSettings(), present={}, archived={}, changed=(), gone=(), labels={}
    )

    has_remote_images = name == "FS00000105_00001.mets.xml"
    assert [hold["code"] for hold in volume.holds] == (["EMPTY_PAGES"] if has_remote_images else [])
    service = etree.fromstring(written[key.mets_name])
    assert statements(parse_xml(data)) - statements(service) == Counter()
    for tree in (service, etree.fromstring(written["citation_mets.xml"])):
        schema("package-mods-3-6.xsd").assertValid(tree)
    marc = etree.fromstring(written["marc.xml"])
    schema("MARC21slim.xsd").assertValid(marc)
    assert (
        values(marc, "//marc:datafield[@tag='245']/marc:subfield[@code='a']/text()")[0][:8]
        == volume.title[:8]
    )


def test_real_records_load_as_metadata_updates(builder, shared):
    for name in ("UF00079945_00073.mets", "AA00034428_00001.mets.xml", "FS00000105_00001.mets.xml"):
        data = (
            (SAMPLES / "mets" / name)
            .read_bytes()
            .replace(b'RECORDSTATUS="NEW"', b'RECORDSTATUS="metadata_update"')
        )
        (builder.inbound / name).write_bytes(data)
    assert builder.poll().counts["loaded"] == 3
    issue = builder.show("UF00079945_00073")
    assert (issue["type"], issue["pages"], [label for label, _ in issue["serial"]][:2]) == (
        "Newspaper",
        8,
        ["1914", "June"],
    )
    assert (builder.show("AA00034428_00001")["access"], builder.show("FS00000105_00001")["pages"]) == (
        "private",
        344,
    )


def described_by(kind, xml):
    wrap = f'<dmdSec ID="D"><mdWrap MDTYPE="{kind}"><xmlData>{xml}</xmlData></mdWrap></dmdSec>'
    text = f'<mets OBJID="{KEY}" xmlns="http://www.loc.gov/METS/">{wrap}<structMap><div/></structMap></mets>'
    return ItemDescription(Mets(parse_xml(text.encode())))


@pytest.mark.parametrize(
    ("xml", "access"),
    [
        (
            '<VisibilityRestrictions xmlns="https://example.org/sobekcm">-1</VisibilityRestrictions>',
            (-1, False),
        ),
        ("<AccessCode>Private</AccessCode>", (None, True)),
        ("<accessCode>public</accessCode><accessCode>campus</accessCode>", (1, False)),
        ("<accessCode>private</accessCode><embargoEnd>2001-05-01Z</embargoEnd>", (None, False)),
    ],
)
def test_a_slip_in_a_restriction_does_not_publish_the_item(xml, access):
    stated = stated_access(described_by("OTHER", xml).mets, date(2021, 3, 5))
    assert (stated.visibility, stated.dark) == access


def marc_lines(description, **volume):
    record = etree.fromstring(marc_collection(description, Volume(str(KEY), **volume), BuilderSettings()))[0]
    assert is_valid(record)
    return [record[0].text] + [
        f"{field.get('tag')} "
        + (f"{field.get('ind1')}{field.get('ind2')}".replace(" ", "_") if len(field) else field.text)
        + "".join(f" ${part.get('code')} {part.text}" for part in field)
        for field in record[1:]
    ]


def from_mods(xml, **volume):
    title = "<titleInfo><title>T</title></titleInfo>"
    return marc_lines(
        described_by("MODS", f'<mods xmlns="http://www.loc.gov/mods/v3">{title}{xml}</mods>'), **volume
    )


@pytest.mark.parametrize(
    ("mods", "line"),
    [
        ("<typeOfResource>cartographic</typeOfResource>", "00000nem a22000003a 4500"),
        ("<typeOfResource>text</typeOfResource><genre>newspaper</genre>", "00000nas a22000003a 4500"),
        ("<typeOfResource>still image</typeOfResource>", "006 m     o  c        "),
        (
            "<typeOfResource>text</typeOfResource><language><languageTerm>German</languageTerm></language><originInfo>"
            '<dateIssued encoding="marc" point="start">1879</dateIssued><place>'
            '<placeTerm type="code" authority="marccountry">gw</placeTerm></place>'
            '<dateIssued encoding="marc" point="end">1890</dateIssued></originInfo>',
            "008 000101d18791890gw      o           ger d",
        ),
        ('<identifier type="OCLC">123</identifier>', "776 1_ $c Original $w (OCoLC)123"),
        ('<identifier type="aleph">123</identifier>', "035 9_ $a 000000123"),
        ('<identifier type="doi">10.1/a|b</identifier>', "024 7_ $a 10.1/a|b $2 doi"),
        ("<identifier>x</identifier>", "024 8_ $a x"),
        ('<classification authority="ddc">500</classification>', "082 04 $a 500"),
        (
            "<language><languageTerm>de</languageTerm></language><language><languageTerm>fra</languageTerm></language>",
            "041 __ $a ger $a fre",
        ),
        (
            '<name type="corporate"><namePart>Co</namePart>'
            "<role><roleTerm>Main Entity</roleTerm></role></name>",
            "110 2_ $a Co",
        ),
        ("<name><namePart>N</namePart><affiliation>U</affiliation></name>", "720 __ $a N $u U"),
        ('<titleInfo type="alternative"><title>A</title></titleInfo>', "246 3_ $a A"),
        (
            '<note type="statement of responsibility">by N</note>',
            "245 00 $a T $h [electronic resource] $c by N",
        ),
        ("<originInfo><publisher>P</publisher></originInfo>", "260 __ $a [S.l.] $b P"),
        (
            "<physicalDescription><extent>9 p. : ill. ; 2 cm</extent></physicalDescription>",
            "300 __ $a 9 p. $b ill. $c 2 cm",
        ),
        ('<note type="funding">F</note>', "536 __ $a F"),
        (
            '<accessCondition type="use and reproduction">https://example.org/c</accessCondition>',
            "540 __ $u https://example.org/c",
        ),
        (
            '<subject authority="lcsh"><geographic>G</geographic><topic>S</topic></subject>',
            "650 _0 $a S $z G",
        ),
        ("<subject><geographic>G</geographic></subject>", "651 _4 $a G"),
        (
            '<subject ID="SUBJ651_2" authority="x"><topic>S</topic><geographic>G</geographic></subject>',
            "651 _7 $a G $x S $2 x",
        ),
        ("<subject><hierarchicalGeographic><city>C</city></hierarchicalGeographic></subject>", "752 __ $d C"),
        (
            '<relatedItem type="preceding"><titleInfo><title>E</title></titleInfo></relatedItem>',
            "780 00 $t E",
        ),
    ],
)
def test_mods_becomes_marc(mods, line):
    assert line in from_mods(mods)


def test_marc_leaves_out_internal_notes_and_a_dark_thumbnail():
    note = '<note type="internal comments">secret</note>'
    assert [
        line
        for line in from_mods(note, main_thumbnail="1thm.jpg", dark=True)
        if "secret" in line or "thm" in line
    ] == []
    assert from_mods(note, main_thumbnail="1thm.jpg")[-1].startswith("992 04")


def test_dublin_core_describes_an_item():
    names = {"title": "Harbour", "creator": "Surveyor", "type": "Image", "language": "es", "subject": "Ports"}
    xml = "".join(
        f'<{name} xmlns="http://purl.org/dc/elements/1.1/">{text}</{name}>' for name, text in names.items()
    )
    description = described_by("DC", xml)
    assert (description.title, description.type, description.languages) == ("Harbour", "Photograph", ["spa"])
    assert {"720 __ $a Surveyor", "650 _4 $a Ports"} <= set(marc_lines(description))


@given(st.text(min_size=1).map(lambda text: " ".join(xml_safe(text).split())).filter(bool))
def test_any_title_reaches_marc_as_it_is(title):
    description = ItemDescription(Mets(parse_xml(sample.mets_for(KEY, title))))
    assert f"245 00 $a {title} $h [electronic resource]" in marc_lines(description)


def test_new_pages_are_added_in_natural_order(builder):
    builder.load(files={})
    builder.send(
        ONE,
        {name: tiff(number) for number, name in enumerate(["10.tif", "2.TIF", "v1.p2.tiff", "v1.p1.tif"])},
    )
    builder.poll()
    jpegs = {
        file.get("ID"): file[0].values()[-1]
        for file in builder.mets().iterfind(".//{*}file[@MIMETYPE='image/jpeg']")
    }
    order = [jpegs[one] for one in values(builder.mets(), "//METS:fptr/@FILEID") if one in jpegs]
    assert order == ["2.jpg", "10.jpg", "v1.p1.jpg", "v1.p2.jpg"]
    assert labels(builder.mets()) == [f"Page {number}" for number in range(1, 5)]
