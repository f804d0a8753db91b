"""Which name, type status, event and identifier a specimen is published with, in both products."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tasks.exports.mapping import values
from tasks.exports.products import tsv_cells, tsv_line
from tests.support.mapped import mapped
from tests.support.specimens import agent, doi, event, identification, identifier, ods, specimen


def named(name, verified=None, date=None, status=None, verbatim=None):
    given = {"ods_isVerifiedIdentification": verified, "dwc_dateIdentified": date, "dwc_typeStatus": status}
    return identification(name, **given, dwc_verbatimIdentification=verbatim)


@pytest.mark.parametrize(
    ("identifications", "status", "typified"),
    [
        ([named("Aa a", False, status="holotype"), named("Bb b", True)], "holotype of Aa a", "Aa a"),
        ([named("Aa a", True, status="holotype")], "holotype", "Aa a"),
        ([named("Aa", True, status="holotype", verbatim="Aa a L.")], "holotype of Aa a L.", "Aa a L."),
        ([named("Bb b", True, status="Isotype of Aa a")], "Isotype of Aa a", "Aa a"),
        (
            [named("Aa a", status="syntype | lectotype"), named("Bb b", True, status="paratype")],
            "syntype of Aa a | lectotype of Aa a | paratype of Bb b",
            "Aa a | Bb b",
        ),
        (
            [named("Aa a", status="holotype"), named("Bb b", True, status="not a type")],
            "holotype of Aa a",
            "Aa a",
        ),
        ([named("Aa a", True, status="NOTATYPE")], "NOTATYPE", ""),
        ([ods(dwc_typeStatus="holotype")], "holotype", ""),
        ([named("Aa a", status=" ")], "", ""),
    ],
)
def test_a_type_keeps_its_status_with_the_name_that_it_typifies(identifications, status, typified):
    found = mapped(specimen(1, ods_hasIdentifications=identifications))
    for row in (found.one("Occurrence"), found.one("material")):
        assert (row["typeStatus"], row["typifiedName"]) == (status, typified)


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize(
    "identifications",
    [
        [named("Old", False, "1890"), named("Current", None, "2020")],
        [named("Old", None, "1890"), named("Current", None, "2020-03")],
        [named("Rejected", False, "2020"), named("Current", None, "1890")],
        [named("Later", None, "2020"), named("Current", True, "1890")],
        [named("Old", False, "1890"), named("Current", False, "2020")],
        [named("Old", None, "31/12/1999"), named("Current", None, "3 May 2001")],
        [named("Old", True, "1900"), named("Current", True, "2020")],
        [
            named("Jurassic", True) | {"ods:identificationType": "StratigraphicIdentification"},
            named("Current"),
        ],
        [named("Undated"), named("Current", None, "1890")],
    ],
)
def test_the_current_name_is_the_verified_one_or_else_the_newest(identifications, order):
    found = mapped(specimen(1, ods_hasIdentifications=identifications[::order]))
    assert found.one("Occurrence")["scientificName"] == found.one("material")["scientificName"] == "Current"


@pytest.mark.parametrize(
    ("types", "chosen"),
    [
        (["Observation", "Collecting"], "1901"),
        ([None, "collecting event"], "1901"),
        (["Observation", None], "1901"),
        (["Collection management", "Gathering"], "1901"),
        (["Loan", "Observation"], "1901"),
        (["Observation", "Observation"], "1900"),
        (["Tissue collection", "Collecting"], "1901"),
        (["Georeferencing"], ""),
        (["Accession"], ""),
    ],
)
def test_the_collecting_event_is_chosen_by_its_type(types, chosen):
    events = [
        event(dwc_eventType=kind, dwc_eventDate=f"190{at}", dwc_sex="male") for at, kind in enumerate(types)
    ]
    found = mapped(specimen(1, ods_hasEvents=events, dwc_organismQuantity="7"))
    dates = {row["event_pk"]: row["eventDate"] for row in found.rows["event"]}
    assert (
        found.one("Occurrence")["eventDate"]
        == dates.get(found.one("material")["collectionEvent_fk"], "")
        == chosen
    )
    collected = [
        row["eventDate"] for row in found.rows["event"] if row["eventCategory"] == "material collection"
    ]
    assert collected == ([chosen] if chosen else [])
    [counted] = [row for row in found.rows["occurrence"] if row["organismQuantity"]]
    assert (counted["occurrenceID"], dates[counted["event_fk"]]) == (doi(1), chosen)
    assert found.problems == {"dwca": {("EVENTS_NOT_EXPORTED", "ods:hasEvents")}}


def test_collectors_are_in_their_order_and_superseded_identifiers_give_way():
    def collector(name, role, position):
        return ods(schema_name=name, ods_hasRoles=[ods(schema_roleName=role, schema_position=position)])

    team = [collector("Second", "collector", 2), collector("First", "recordedBy", 1)]
    numbers = [
        identifier("dwc:catalogNumber", number) | {"ods:identifierStatus": status}
        for number, status in (("Old", "Superseded"), ("Other", "Alternative"), ("New", "Preferred"))
    ]
    found = mapped(specimen(1, ods_hasEvents=[event(ods_hasAgents=team)], ods_hasIdentifiers=numbers))
    core, material = found.one("Occurrence"), found.one("material")
    assert core["recordedBy"] == material["collectedBy"] == "First | Second"
    assert core["catalogNumber"] == material["catalogNumber"] == "New"


def test_each_agent_gives_its_own_identifier():
    def team(role):
        return [
            agent("A", role, schema_identifier="urn:a"),
            agent("B", role, at_id="urn:b"),
            agent("C", role),
        ]

    identified = [identification("Aa", ods_hasAgents=team("identifier"))]
    found = mapped(
        specimen(1, ods_hasEvents=[event(ods_hasAgents=team("collector"))], ods_hasIdentifications=identified)
    )
    core = found.one("Occurrence")
    assert core["recordedByID"] == core["identifiedByID"] == "urn:a | urn:b"
    assert found.one("material")["collectedByID"] == ""  # it holds one id, and neither stands for the team
    assert {"urn:a", "urn:b"} <= {row["agentID"] for row in found.rows["agent"]}


@pytest.mark.parametrize(
    ("identifiers", "written"),
    [
        ({"dwc:occurrenceID": " \t"}, doi(1)),
        ({"dwc:occurrenceID": "\xa0", "abcd:unitID": "B 10"}, "B 10"),
        ({"dwc:occurrenceID": " a b\n"}, "a b"),
        ({"dwc:occurrenceID": "a\tb"}, "a%09b"),
        ({}, doi(1)),
    ],
)
def test_both_products_give_one_occurrence_id_which_is_never_blank(identifiers, written):
    found = mapped(specimen(1, ods_hasIdentifiers=[identifier(*pair) for pair in identifiers.items()]))
    assert found.one("Occurrence")["occurrenceID"] == found.one("occurrence")["occurrenceID"] == written
    assert found.one("material")["evidenceForOccurrenceID"] == written
    assert (("CONTROL_CHARACTER", "occurrenceID") in found.problems["dwca"]) == ("%" in written)


@given(st.lists(st.text("ab \t\r\n", max_size=5), max_size=8))
def test_identifiers_that_differ_within_stay_apart_in_an_archive(texts):
    written = tsv_cells(tsv_line(["id", *map(values.identifier, texts)]))[1:]
    assert len(set(written)) == len({text.strip() for text in texts})


def test_a_value_with_no_column_is_an_assertion_and_keeps_events_apart():
    def trapped(name, protocol):
        identified = [identification("Aa a", dwc_identificationQualifier="cf.")]
        events = [event(dwc_samplingProtocol=protocol, dwc_sampleSizeValue=0)]
        return specimen(name, ods_hasEvents=events, ods_hasIdentifications=identified)

    rows = mapped(trapped(1, "net"), trapped(2, "light")).rows
    assert {row["taxonFormula"] for row in rows["identification"]} == {"A cf."}
    for owner, expected in zip(rows["material"], ("net", "light"), strict=True):
        said = [row for row in rows["event-assertion"] if row["event_fk"] == owner["collectionEvent_fk"]]
        said += [
            row
            for row in rows["material-assertion"]
            if row["materialEntity_fk"] == owner["materialEntity_pk"]
        ]
        assert {row["assertionType"]: row["assertionValue"] for row in said} == {
            "samplingProtocol": expected,
            "sampleSizeValue": "0",
            "basisOfRecord": "PreservedSpecimen",
            "identificationQualifier": "cf.",
        }


def test_a_specimen_with_no_event_keeps_its_occurrence_and_its_dataset():
    found = mapped(specimen(1, dwc_organismQuantity="777", dwc_datasetName="Birds"))
    stand_in = found.one("event")
    assert (stand_in["eventCategory"], stand_in["datasetName"]) == ("context", "Birds")
    assert (found.one("occurrence")["event_fk"], found.one("occurrence")["organismQuantity"]) == (
        stand_in["event_pk"],
        "777",
    )


@pytest.mark.parametrize(
    ("names", "verbatim", "name", "rank"),
    [
        (["Salix alba", "Salix fragilis"], "S. alba x fragilis", "Salix alba \u00d7 Salix fragilis", ""),
        (["Salix alba", "Salix fragilis"], "S. alba or fragilis", "Salix", "genus"),
        (["Salix alba", "Populus nigra"], "", "Salicaceae", "family"),
        (["Salix alba", "Salix alba"], "", "Salix alba", "species"),
    ],
)
def test_a_specimen_of_several_taxa_is_not_published_as_the_first(names, verbatim, name, rank):
    both = identification(*names, dwc_verbatimIdentification=verbatim)
    for taxon in both["ods:hasTaxonIdentifications"]:
        taxon |= ods(dwc_family="Salicaceae", dwc_taxonRank="species", dwc_specificEpithet="any")
    found = mapped(specimen(1, ods_hasIdentifications=[both], ods_specimenName=names[0]))
    for row in (found.one("Occurrence"), found.one("material")):
        assert (row["scientificName"], row["taxonRank"], bool(row["taxonID"])) == (
            name,
            rank,
            rank == "species",
        )
    assert found.one("Occurrence")["family"] == "Salicaceae"
    assert {row["scientificName"] for row in found.rows["identification-taxon"]} == set(names)


@pytest.mark.parametrize(
    ("in_the_field", "in_the_archive", "in_the_package"),
    [
        ([agent("A", at_id="urn:a")], "urn:a", "urn:a"),
        ([agent("A", at_id="urn:a"), agent("B")], "urn:a", ""),
        ([agent("B")], "", ""),
        ([], "urn:c", "urn:c"),
    ],
)
def test_a_collectors_id_stands_for_nobody_else(in_the_field, in_the_archive, in_the_package):
    events = [event(ods_hasAgents=in_the_field)]
    found = mapped(specimen(1, ods_hasEvents=events, ods_hasAgents=[agent("C", at_id="urn:c")]))
    assert found.one("Occurrence")["recordedByID"] == in_the_archive
    assert found.one("material")["collectedByID"] == in_the_package


@pytest.mark.parametrize(
    "kinds",
    [
        ("Added to collection", "Collecting"),
        ("Collection move", "Field trip"),
        ("Collection care", "Gathering"),
    ],
)
def test_an_event_is_not_the_collecting_event_for_the_word_alone(kinds):
    events = [
        event(dwc_eventType=kind, dwc_year=year) for kind, year in zip(kinds, (2020, 1990), strict=True)
    ]
    assert mapped(specimen(1, ods_hasEvents=events)).one("Occurrence")["year"] == "1990"


@pytest.mark.parametrize("date", ["9999", "2202-01-01", "May 2202"])
def test_a_date_in_the_future_does_not_choose_the_name(date):
    names = [identification("Old", dwc_dateIdentified=date), identification("New", dwc_dateIdentified="2020")]
    assert mapped(specimen(1, ods_hasIdentifications=names)).one("Occurrence")["scientificName"] == "New"


def test_the_package_accepts_one_name():
    verified = {"ods_isVerifiedIdentification": True}
    names = [identification(f"Of {year}", dwc_dateIdentified=year, **verified) for year in ("1990", "2020")]
    rows = mapped(specimen(1, ods_hasIdentifications=names)).rows["identification"]
    accepted = {row["scientificName"]: row["isAcceptedIdentification"] for row in rows}
    assert accepted == {"Of 1990": "false", "Of 2020": "true"}


def test_an_id_of_unknown_does_not_make_two_people_one():
    people = [agent(name, schema_identifier="unknown") for name in ("Zed", "Brown")]
    assert len({row["agent_pk"] for row in mapped(specimen(1, ods_hasAgents=people)).rows["agent"]}) == 2
