"""What an anchor of Kitodo or Goobi does to the volumes of its work."""

import pytest

from tasks.builder.intake.dfg.anchors import limits_of, name_in
from tasks.builder.mets.document import Mets
from tasks.builder.mets.wording import is_open_licence, means_closed
from tasks.builder.xml_files import parse_xml
from tests.support.builder import codes, jpeg
from tests.support.dfg import anchor, export, record

CLOSED = '<mods:accessCondition type="restriction on access">Gesperrt</mods:accessCondition>'
ABOVE = '<mets:div TYPE="multivolume_work"><mets:mptr xlink:href="https://x.invalid/m?id={}"/>{{}}</mets:div>'


def send_volume(builder, number, work="PPN100", beside=None):
    mets = export(
        mods=record(f"PPN{number}"), title=f"Band {number}", above=ABOVE.format(work), labels=["i"], links={}
    )
    files = {"x.xml": mets, "DEFAULT/1.jpg": jpeg(number)}
    builder.send(f"volume {number}", files | ({"x_anchor.xml": beside} if beside else {}))


def online(builder):
    return {row["title"]: row["access"] == "public" for row in builder.run("list").summary}


@pytest.mark.slow
def test_an_anchor_closes_earlier_and_later_volumes_until_an_open_one_comes(builder):
    send_volume(builder, 1, beside=anchor("Werke", record("PPN100")))
    send_volume(builder, 2, work="PPN200")
    builder.poll()
    builder.send("whole", {"whole.xml": anchor("Werke", record("PPN100") + CLOSED)})
    send_volume(builder, 3)
    assert {"ANCHOR_ALONE", "TAKEN_OFF_THE_WEB"} <= set(codes(builder.poll()))
    assert not builder.serving("Band 1")

    (builder.resources / ".stackroom/anchors.json").delete()
    send_volume(builder, 4)
    builder.poll()
    send_volume(builder, 5, beside=anchor("Werke", record("PPN100")))
    builder.poll()
    assert online(builder) == {f"Band {number}": number in (2, 5) for number in range(1, 6)}
    assert builder.show("ITEM000001_00004")["title"] == "Band 5"


def test_all_that_would_close_a_volume_does_so_from_its_anchor():
    mods = '<mods:note type="access">Nur intern</mods:note>'
    mods += '<mods:dateOther type="embargo">2999-01-01</mods:dateOther>'
    limits = limits_of(Mets(parse_xml(anchor("Werke", mods))))
    assert limits == [("accessRights", "Nur intern"), ("embargoEnd", "2999-01-01")]


@pytest.mark.parametrize(
    ("address", "names"),
    [
        ("https://x.invalid/viewer2/sourcefile?id=PPN123&format=v2020", ["ppn123"]),
        ("https://x.invalid/data/Werke_123/Werke_123_anchor.xml", ["werke_123"]),
        ("https://x.invalid/PPN123/mets.xml", ["ppn123"]),
        ("https://host123.invalid/mets.xml", []),
        ("https://x.invalid/ZDB123/1900.xml", []),
    ],
)
def test_only_a_name_that_tells_works_apart_is_taken_from_an_address(address, names):
    assert name_in(address) == names


@pytest.mark.parametrize(
    ("wording", "is_closed"),
    [
        ("Aus urheberrechtlichen Gründen nur an den Rechnern der Bibliothek", True),
        ("Urheberrechtlich geschützt - Anzeige nur im Haus", True),
        ("Urheberrecht: nur vor Ort nutzbar", True),
        ("Urheberrechtlich geschützt, Nutzung im Hochschulnetz", True),
        ("CC BY 4.0, Freigabe ab 01.01.2090", True),
        ("Nutzung nach § 60e Abs. 4 UrhG", True),
        ("Lizenzpflichtig", True),
        ("Reproduktion nur mit Genehmigung der Bibliothek", False),
        ("Rechte vorbehalten - Freier Zugang", False),
    ],
)
def test_german_notices_of_copyright_close_only_if_they_say_where_or_when(wording, is_closed):
    assert means_closed(wording) == is_closed


def test_a_licence_is_known_by_its_german_name():
    assert is_open_licence("Namensnennung - Weitergabe unter gleichen Bedingungen 4.0 International")
