"""The BibIDs that exports of Kitodo and Goobi are assigned."""

import pytest

from tasks.builder.intake.dfg.matching import Likeness, likeness
from tasks.builder.intake.dfg.records import WorkRecord
from tests.support.builder import codes, jpeg
from tests.support.dfg import CONTENTS, anchor, contents_of, export, published, record, urn

FIRST, SECOND = "ITEM000001_00001", "ITEM000002_00001"


def scans(start=0, folder="DEFAULT"):
    return {f"{folder}/{number}.jpg": jpeg(start + number) for number in (1, 2, 3)}


def loaded(builder):
    return sorted(row["package"] for row in builder.poll().summary["rows"] if row["result"] == "loaded")


@pytest.mark.slow
def test_a_work_keeps_its_bibid_even_when_the_ledger_and_register_are_lost(builder, monkeypatch, tmp_path):
    builder.send("batch/trees", {"trees.xml": export(mods=record("PPN1")), **scans()})
    assert loaded(builder) == [FIRST]
    builder.send("plants", {"mets.xml": export(mods=record("PPN2"), title="Kräuter"), **scans(3)})
    assert loaded(builder) == [SECOND]

    monkeypatch.setenv("STACKROOM_HOME", str(tmp_path / "another home"))
    (builder.resources / ".stackroom/rows.json").delete()
    builder.rebuild()
    builder.send(
        "again", {"meta.xml": export(mods=urn(1) + record("PPN1"), title="Die Waldbäume"), **scans(6)}
    )
    assert loaded(builder) == [FIRST]
    update = export(mods=urn(1), labels=["a", "b", "c"], header='RECORDSTATUS="METADATA_UPDATE"')
    builder.send("labels", {"mets.xml": update})
    assert loaded(builder) == [FIRST]
    item = published(builder, FIRST)
    assert [(page.label, page.jpeg) for page in item.pages] == [
        ("a", "1.jpg"),
        ("b", "2.jpg"),
        ("c", "3.jpg"),
    ]
    assert contents_of(item.chapters) == CONTENTS
    assert builder.show(FIRST)["online"]
    assert builder.show(SECOND)["title"] == "Kräuter"
    assert not builder.packages(builder.processing)


def test_another_work_under_the_same_identifier_waits_for_a_person(builder):
    builder.send("trees", {"mets.xml": export(), **scans()})
    builder.send("trees again", {"mets.xml": export(), **scans()})
    builder.send("letters", {"mets.xml": export(title="Reiseskizzen"), **scans(3)})
    result = builder.poll()
    assert (result.counts["loaded"], codes(result)) == (2, ["WORK_IN_DOUBT"])
    assert builder.show(FIRST)["title"] == "Waldbäume"

    (builder.failures / "letters/mets.xml").write_bytes(export(title="Reiseskizzen", mods=record("PPN2")))
    builder.run("retry", "letters")
    assert loaded(builder) == [SECOND]


@pytest.mark.slow
def test_a_withdrawn_page_stays_so_in_another_file_group_and_a_refused_export_still_closes(builder):
    builder.send("trees", {"mets.xml": export(), **scans()})
    builder.poll()
    builder.run("set", FIRST, "--withdraw-page", "3")
    larger = {f"MAX/{number}_MAX.jpg": jpeg(5 + number, f"larger {number}") for number in (1, 2, 3)}
    builder.send("trees", {"mets.xml": export({"MAX": "MAX/{}_MAX.jpg"}), **larger})
    builder.poll()
    assert builder.serving("larger 2")
    assert not builder.serving("larger 3")

    builder.send("trees", {"mets.xml": export(rights="<dv:license>nur im Lesesaal</dv:license>")})
    assert {"IMAGES_NOT_DELIVERED", "RESTRICTED"} <= set(codes(builder.poll()))
    assert not builder.show(FIRST)["online"]


@pytest.mark.slow
def test_issues_that_lie_loose_in_the_inbound_folder_share_their_newspaper_s_bibid(builder):
    for day in (1, 2):
        above = (
            '<mets:div TYPE="newspaper" LABEL="Anzeiger"><mets:mptr xlink:href="anchor.xml"/>'
            '<mets:div TYPE="year"><mets:mptr xlink:href="1850.xml"/><mets:div TYPE="month">'
            f'<mets:div TYPE="day" ORDERLABEL="1850-03-0{day}">{{}}{"</mets:div>" * 4}'
        )
        mets = export({"PRESENTATION": "file:///viewer/media/{}.jpg"}, title="", above=above, kind="issue")
        files = {f"a{day}.xml": mets, f"a{day}_anchor.xml": anchor("Anzeiger", record("ZDB1"))}
        for name, data in (files | scans(3 * day, f"a{day}_media")).items():
            (builder.inbound / name).write_bytes(data)
    assert loaded(builder) == [FIRST, "ITEM000001_00002"]
    about = published(builder, "ITEM000001_00002").description
    assert (about.title, about.date, about.type) == ("Anzeiger, 1850-03-02", "1850-03-02", "Newspaper")
    assert not builder.inbound.walk()


def work(title="Werke, Band 1", scans="abc", place="", owner="Ulm", **identifiers):
    listed = {scheme: [text] for scheme, text in identifiers.items()}
    return WorkRecord(identifiers=listed, title=title, owner=owner, series="", place=place, scans=list(scans))


@pytest.mark.parametrize(
    ("new", "verdict"),
    [
        (work("Quite another title", record="1"), Likeness.SAME),
        (work("Werke. Band 1", "xyz", urn="u", purl="moved"), Likeness.SAME),
        (work(scans="ayz", record="1", urn="of a second copy"), Likeness.OTHER),
        (work(scans="xyz", place="2", record="1"), Likeness.OTHER),
        (work("Reiseskizzen", "xyz", owner="Kiel", record="1"), Likeness.OTHER),
        (work("Werke, Band 2", "xyz", record="1"), Likeness.DOUBTFUL),
        (work(scans="xyz", owner="Kiel", record="1"), Likeness.DOUBTFUL),
    ],
)
def test_more_than_an_identifier_must_agree(new, verdict):
    assert likeness(new, work(place="1", record="1", urn="u", purl="p")) is verdict
