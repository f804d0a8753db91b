"""The defects of DiSSCo's export job, by their numbers in ../shared/exports/SPEC.md.

Those that need a search server are in test_search.py (1, 20, 21) and test_job.py (19, 20).
"""

import json
import zlib

import pytest
from lxml import etree

from tasks.exports.products import ARCHIVE, PACKAGE
from tests.support.specimens import (
    agent,
    at,
    column,
    doi,
    event,
    identification,
    identifier,
    image,
    members,
    ods,
    real,
    relationship,
    specimen,
)

pytestmark = pytest.mark.slow


@pytest.fixture
def exported(collection):
    def export(product, *specimens, media=()):
        collection.put(specimens, media).export(product)
        return collection.tables(product)

    return export


def measurements(package):
    return [row for row in package["material-assertion"] if row["assertionType"] != "basisOfRecord"]


def test_02_every_identification_keeps_its_taxon(exported, shared):
    package = exported("dwc-dp", *real(shared, "specimens"))
    named = {row["identification_fk"] for row in package["identification-taxon"] if row["scientificName"]}
    assert len(named) == 19
    assert all(row["scientificName"] for row in package["material"])


def test_03_collectors_come_from_the_event(exported, shared):
    core = exported("dwca", *real(shared, "specimens"))["Occurrence"]
    assert sum(bool(row["recordedBy"]) for row in core) == 14


def test_04_measurements_type_status_and_identifications_without_a_taxon_are_kept(exported):
    identifications = [
        identification(dwc_verbatimIdentification="a daisy"),
        identification("Bellis sylvestris", dwc_typeStatus="holotype", ods_isVerifiedIdentification=True),
    ]
    height = ods(dwc_measurementType="height", dwc_measurementValue="12")
    archive = exported(
        "dwca", specimen(1, ods_hasIdentifications=identifications, ods_hasAssertions=[height])
    )
    [core] = archive["Occurrence"]
    assert (core["scientificName"], core["typeStatus"]) == ("Bellis sylvestris", "holotype")
    assert column(archive["Identification"], "verbatimIdentification") == ["", "a daisy"]
    assert column(archive["ExtendedMeasurementOrFact"], "measurementValue") == ["12"]


def test_05_an_image_belongs_to_every_specimen_that_links_to_it(exported):
    back = [relationship("hasDigitalSpecimen", doi(3))]
    specimens = specimen(1, "sheet", "sheet"), specimen(2, "sheet"), specimen(3)
    archive = exported("dwca", *specimens, media=[image("sheet", ods_hasEntityRelationships=back)])
    assert column(archive["Multimedia"], "id") == [doi(1), doi(2)]


def test_06_specimens_with_one_local_id_stay_apart(exported):
    package = exported("dwc-dp", *(specimen(name, ods_physicalSpecimenID="1") for name in "ab"))
    owners = {row["materialEntity_fk"]: row["identifier"] for row in package["material-identifier"]}
    assert owners == {doi("a"): "C-a", doi("b"): "C-b"}
    assert column(package["material"], "materialEntityID") == ["1", "1"]


def test_07_later_events_and_the_fields_that_were_dropped_are_kept(exported):
    point = ods(dwc_verbatimLatitude="52 N", ods_hasAgents=[agent("Map room", "georeferencer")])
    events = [
        event(ods(ods_hasGeoreference=point), dwc_eventDate="1900", dwc_caste="worker"),
        event(dwc_eventDate="1950", dwc_sex="female"),
    ]
    record = specimen(
        1,
        "sheet",
        ods_hasEvents=events,
        ods_hasAgents=[agent("Workshop", "preparer")],
        ods_hasIdentifiers=[identifier("dwc:occurrenceID", "urn:1")],
    )
    package = exported("dwc-dp", record, media=[image("sheet", ods_hasAgents=[agent("Studio", "creator")])])
    events = {row["event_pk"]: row for row in package["event"]}
    by_year = {events[row["event_fk"]]["eventDate"]: row for row in package["occurrence"]}
    assert (by_year["1900"]["caste"], by_year["1900"]["occurrenceID"]) == ("worker", "urn:1")
    assert by_year["1950"]["sex"] == "female"
    first = events[by_year["1900"]["event_fk"]]
    assert (first["verbatimLatitude"], first["georeferencedBy"]) == ("52 N", "Map room")
    roles = [column(package[f"{owner}-agent-role"], "agentRole") for owner in ("material", "media")]
    assert roles == [["preparer"], ["creator"]]


def test_08_gatherings_merge_only_if_all_agrees(exported):
    def gathered(name, team, bed, sex="male"):
        place = ods(ods_hasGeologicalContext=ods(dwc_bed=bed))
        events = [event(place, dwc_eventDate="1900", dwc_sex=sex, ods_hasAgents=[agent(team, "recorder")])]
        return specimen(name, ods_hasEvents=events)

    specimens = [gathered(*row) for row in ((1, "A", "x"), (2, "A", "x"), (3, "B", "x"), (4, "A", "y"))]
    package = exported("dwc-dp", *specimens, gathered(5, "A", "x", "female"))
    events = [row["collectionEvent_fk"] for row in package["material"]]
    assert [events.index(key) for key in events] == [0, 0, 2, 3, 0]
    assert len(package["event-agent-role"]) == 3
    occurrences = column(package["occurrence"], "occurrenceID")
    assert len(set(occurrences)) == 5
    assert column(package["material"], "evidenceForOccurrenceID") == occurrences


def test_08_identifications_that_differ_only_in_their_taxon_stay_apart(exported):
    package = exported("dwc-dp", specimen(1, ods_hasIdentifications=[*map(identification, ("Aa", "Bb"))]))
    assert len({row["identification_fk"] for row in package["identification-taxon"]}) == 2


def test_09_no_value_can_pass_for_another_in_a_key(exported):
    events = [
        event(dwc_habitat="a"),
        event(dwc_habitat="a", dwc_eventRemarks="null"),
        event(dwc_habitat="a", dwc_eventRemarks="b"),
        event(dwc_habitat="a, eventRemarks=b"),
        event(dwc_habitat='a","b'),
    ]
    assert len(exported("dwc-dp", specimen(1, ods_hasEvents=events))["event"]) == 5


@pytest.mark.parametrize("order", [1, -1])
def test_10_rows_with_one_source_id_are_resolved_in_any_order_and_reported(exported, collection, order):
    code = [identifier("staff", "7")]
    specimens = [
        specimen(
            ord(name[0]),
            ods_hasAssertions=[ods(at_id="1", dwc_measurementValue=name)],
            ods_hasAgents=[agent(name, at_id="urn:team"), agent(f"{name}!", ods_hasIdentifiers=code)],
        )
        for name in ("Team", "team")[::order]
    ]
    package = exported("dwc-dp", *specimens)
    assert [row["preferredAgentName"] for row in package["agent"] if row["agent_pk"] == "urn:team"] == [
        "Team"
    ]
    assert column(measurements(package), "assertionValue") == ["Team", "team"]
    assert all(row["assertionID"].startswith("1#") for row in measurements(package))
    assert len(package["agent-identifier"]) == 2
    conflicts = [(row["record"], row["field"], row["code"]) for row in collection.listed("dwc-dp", "fixes")]
    assert conflicts == [
        ("1", "material-assertion.assertionID", "KEY_CONFLICT"),
        ("urn:team", "agent.preferredAgentName", "KEY_CONFLICT"),
    ]


def test_11_no_key_dangles(exported):
    measurers = [agent(name, "measurer", at_id=f"urn:{name}") for name in "ab"]
    height = ods(dwc_measurementValue="1", dwciri_measurementMethod="urn:ruler", ods_hasAgents=measurers)
    package = exported(
        "dwc-dp", specimen(1, "here", "gone", ods_hasAssertions=[height]), media=[image("here")]
    )
    assert column(package["material-media"], "media_fk") == [doi("here")]
    [row] = measurements(package)
    assert (row["assertionBy"], row["assertionByID"], row["assertionProtocols"]) == ("a | b", "", "urn:ruler")


def test_12_a_long_table_has_one_header_and_every_row_in_order(exported):
    package = exported("dwc-dp", *(specimen(f"{number:05}") for number in reversed(range(10_050))))
    assert [row["materialEntity_pk"] for row in package["material"]] == [
        doi(f"{n:05}") for n in range(10_050)
    ]


def test_13_columns_have_the_schemas_names_and_order(shared):
    for table in PACKAGE.tables.values():
        schema = json.loads((shared / f"exports/schemas/dwc-dp/table-schemas/{table.name}.json").read_text())
        ours = [one.name for one in table.columns]
        assert ours == [field["name"] for field in schema["fields"] if field["name"] in ours]


def test_14_the_descriptor_is_whole_and_takes_the_datasets_own_words(collection):
    eml = collection.root / "eml.xml"
    eml.write_bytes(
        b"""<eml><dataset><title>Birds "A"</title><abstract><para>Skins\nand eggs.</para></abstract>
        <licensed><licenseName>CC Zero</licenseName><identifier>CC0-1.0</identifier></licensed>
        <project><title>A project</title></project></dataset></eml>"""
    )
    collection.put([specimen(1, ods_hasEvents=at(1, 2))]).export("dwc-dp", f"--eml={eml}")
    files = members(collection.file("dwc-dp").read_bytes())
    descriptor = json.loads(files["datapackage.json"])
    assert (descriptor["title"], descriptor["description"]) == ('Birds "A"', "Skins and eggs.")
    assert descriptor["licenses"] == [{"name": "CC0-1.0", "title": "CC Zero"}]
    assert {one["path"] for one in descriptor["resources"]} == files.keys() - {"datapackage.json", "eml.xml"}
    assert files["eml.xml"] == eml.read_bytes()


def test_15_meta_xml_leads_to_the_eml_and_lists_fixed_columns(exported, collection):
    page = [identifier("abcd:recordURI", "https://example.org/1")]
    [core] = exported("dwca", specimen(1, ods_hasIdentifiers=page, ods_hasEvents=at(1, 2)))["Occurrence"]
    assert (core["eventID"], core["occurrenceID"], core["recordNumber"]) == ("", doi(1), "")
    meta = etree.fromstring(members(collection.file("dwca").read_bytes())["meta.xml"])
    assert meta.get("metadata") == "eml.xml"
    assert len(meta.findall("{*}core/{*}field")) == len(ARCHIVE.core.columns) - 1 == len(core) - 1


@pytest.mark.parametrize(
    ("product", "places", "links"),
    [("dwca", "Occurrence", "ResourceRelationship"), ("dwc-dp", "event", "resource-relationship")],
)
def test_16_dates_and_numbers_are_plain(exported, product, places, links):
    link = relationship("sameAs", "urn:2", dwc_relationshipEstablishedDate="2025-05-08T13:20:20.167Z")
    events = at(1e-5, 12.0, dwc_coordinateUncertaintyInMeters=1.2e7)
    found = exported(product, specimen(1, ods_hasEvents=events, ods_hasEntityRelationships=[link]))
    names = "decimalLatitude", "decimalLongitude", "coordinateUncertaintyInMeters"
    assert [found[places][0][name] for name in names] == ["0.00001", "12", "12000000"]
    assert column(found[links], "relationshipEstablishedDate") == ["2025-05-08T13:20:20.167Z"]


def test_17_the_doi_list_is_quoted_and_is_one_gzip_member(collection):
    collection.put([specimen(1, ods_physicalSpecimenID='a,"b"'), specimen(2)]).export("doi-list")
    unpacker = zlib.decompressobj(wbits=31)
    text = unpacker.decompress(collection.file("doi-list").read_bytes()).decode()
    assert text == f'dcterms:identifier,ods:physicalSpecimenID\n{doi(2)},P-2\n{doi(1)},"a,""b"""\n'
    assert (unpacker.eof, unpacker.unused_data) == (True, b"")


def test_18_a_citation_is_written_once_for_several_taxa(exported):
    cited = identification("Aa", "Bb", ods_hasCitations=[ods(dcterms_title="Flora")])
    archive = exported("dwca", specimen(1, ods_hasIdentifications=[cited]))
    assert (len(archive["Identification"]), len(archive["Reference"])) == (2, 1)


@pytest.mark.parametrize(("product", "table"), [("dwca", "Multimedia"), ("dwc-dp", "material-media")])
def test_19_sparse_records_are_exported(exported, product, table):
    links = [relationship("hasDigitalMedia", doi("sheet")), ods(dwc_relationshipOfResource="sameAs")]
    found = exported(
        product, specimen(1, ods_hasEntityRelationships=links), {"@id": doi(2)}, media=[image("sheet")]
    )
    assert len(found[table]) == 1
    assert len(found["Occurrence" if product == "dwca" else "material"]) == 2
