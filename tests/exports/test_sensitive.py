"""Sensitive places stay out of everything that is published, whatever the source."""

import math
import random
import re

import pytest

from tasks.exports.sensitive.protection import Protection
from tasks.exports.tabular.terms import IDENTIFICATIONS, MEDIA, RECORDS, columns_of
from tests.support.commands import stackroom
from tests.support.sheets import assert_harvesters_read, ipt_archive, published_bytes, record
from tests.support.specimens import at, event, identification, image, ods, real, specimen

RARE = "Liparis loeselii"
PLACE = {"locality": "Fen by the sluice", "decimalLatitude": "52.71234", "decimalLongitude": "-1.48765"}
# Said here a second time, so that a term which is wrongly kept fails the test.
TELLING = (
    "ocality|verbatim(?!TaxonRank)|Remarks|Notes|habitat|footprint|georef|location|municipality|island|waterBody"
    "|associated|dynamic|[rR]eferences|Elevation|Depth|higherGeo|fieldNumber|ventID|Withheld|Generalizations"
)


def secrets(chance, terms, pattern=TELLING):
    return {
        term: f"zq{chance.getrandbits(48):x}"
        for term in terms
        if re.search(pattern, term) and chance.random() < 0.8
    }


def point(chance):
    return [f"{chance.uniform(-limit, limit):.5f}{chance.randint(1, 9)}" for limit in (89, 179)]


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_no_withheld_value_of_a_table_is_in_any_published_byte(sheets, monkeypatch, seed):
    monkeypatch.setenv("STACKROOM_EXPORTS__PUBLIC_FOLDER", str(sheets.out))
    monkeypatch.setenv("STACKROOM_EXPORTS__PUBLIC_URL", "https://example.org/")
    chance, rows, media, names, withheld, public = random.Random(seed), [], [], [], [], []
    marks = [
        {"scientificName": f"{RARE.upper()} (L.) Rich."},
        {"previousIdentifications": f"Poa | {RARE}"},
        {"genus": "Liparis", "specificEpithet": "loeselii"},
        {"scientificName": "Cyathea x", "family": "Cyatheaceae"},
        {"scientificName": "Cyathea y"},
        {"genus": "Liparis", "scientificName": "loeselii"},
        {"Sensitive?": "x"},
        {"Status": "Endangered"},
        "earlier",
        None,
    ]
    for number, mark in enumerate(marks * 2):
        latitude, longitude = point(chance)
        own = secrets(chance, columns_of(RECORDS)) | {
            "decimalLatitude": latitude,
            "decimalLongitude": longitude,
        }
        own |= {"locality": (place := f"Wood {number} of {seed}"), "preparations": f"from {place}"}
        medium = secrets(chance, columns_of(MEDIA), "title|description|comments|caption|tag")
        medium["accessURI"] = f"https://example.org/{chance.getrandbits(48):x}"
        earlier = secrets(chance, columns_of(IDENTIFICATIONS))
        rows.append(record(number, **own | (mark if isinstance(mark, dict) else {})))
        media.append({"catalogNumber": f"C{number}"} | medium)
        names.append(
            {"catalogNumber": f"C{number}", "scientificName": RARE if mark == "earlier" else "Poa"} | earlier
        )
        (withheld if mark else public).extend([*own.values(), *medium.values(), *earlier.values()])
    media.append(media[0] | {"catalogNumber": f"C{len(rows) - 1}"})  # one sheet has two specimens
    sheets.put(
        [{k: v for k, v in row.items() if k != "Sensitive?"} for row in rows],
        media=media,
        identifications=names,
    )
    if seed:
        sheets.export("dwca", "dwc-dp")  # and so an earlier version shows everything
    sheets.put(rows).protect(RARE, "Cyatheaceae")
    result = sheets.export("dwca", "dwc-dp", "--sensitive-where=Status=endangered")
    published = published_bytes(sheets.out).decode()
    assert result.counts["protected"] == 18
    assert [value for value in withheld if value in published or value in result.out] == []
    assert [value for value in public if value not in published] == []


def _marked(value, chance, withheld, key=""):
    """Return part of a real record with a value of its own in every field that could tell of a place."""
    if isinstance(value, list):
        return [_marked(one, chance, withheld, key) for one in value]
    if isinstance(value, dict):
        return {name: _marked(one, chance, withheld, name) for name, one in value.items()}
    if key.startswith("dwc:decimalL"):
        withheld.append(point(chance)[0])
        return float(withheld[-1])
    if isinstance(value, str) and re.search(f"{TELLING}|measurementValue|accessURI", key):
        withheld.append(f"zq{chance.getrandbits(48):x}")
        return withheld[-1]
    return value


def test_no_withheld_value_of_real_specimens_is_in_any_published_byte(collection, shared):
    chance, withheld = random.Random(0), []
    specimens, media = (_marked(real(shared, name), chance, withheld) for name in ("specimens", "media"))
    counts = collection.put(specimens, media).export("--sensitive-where=@id!=").counts
    assert (counts["protected"], "media" in counts, "coordinates_too_precise" in counts) == (19, False, False)
    published = published_bytes(collection.out).decode()
    assert len(withheld) > 50
    assert [value for value in withheld if value in published] == []
    for product in ("dwca", "dwc-dp"):
        assert_harvesters_read(collection.file(product).read_bytes())


@pytest.mark.slow
def test_a_specimen_is_protected_by_an_earlier_identification(collection):
    names = [identification("Poa annua", ods_isVerifiedIdentification=True), identification(f"{RARE} Rich.")]
    events = [*at(52.71234, -1.48765), event(ods(dwc_locality="Fen by the sluice"), dwc_eventType="visit")]
    rare = specimen(1, "a", ods_hasIdentifications=names, ods_hasEvents=events, dwc_verbatimLabel="sluice")
    collection.put([rare, specimen(2, "a", "b", ods_hasEvents=at(10.12345, 20))], [image("a"), image("b")])
    (taxa := collection.root / "taxa.csv").write_bytes(f"name;grid\n{RARE};1\nCypripedium;\n".encode())
    collection.export()
    result = collection.export(f"--sensitive={taxa}", "--force")
    first, second = collection.tables("dwca")["Occurrence"]
    assert (first["decimalLatitude"], first["decimalLongitude"], second["decimalLatitude"]) == (
        "52.5",
        "-1.5",
        "10.12345",
    )
    assert "1 degree grid" in first["dataGeneralizations"]
    assert [one for one in (b"sluice", b"52.7", b"a.jpg") if one in published_bytes(collection.out)] == []
    assert [finding["subject"] for finding in result.findings("TAXON_NOT_FOUND")] == ["Cypripedium"]
    assert "withholding less" in collection.export(status=1).said
    for misspelt in ("--sensitive-where=dwc:typo=x", "--where=dwc:typo!=x"):
        assert "would hold nothing back" in collection.export(misspelt, status=1).said


def test_the_true_point_lies_within_the_stated_uncertainty():
    chance = random.Random(0)
    for _ in range(500):
        exact = chance.choice([point(chance), ["90", "180"], ["-90", "-180"], ["0.1", "-0.1"]])
        protection = Protection(chance.choice([0.01, 0.1, 0.25, 1, 10]), "", "", [], [])
        north, east, metres = map(float, protection.point(*exact, "", []).values())
        a, b, c, d = map(math.radians, (north, east, *map(float, exact)))
        haversine = math.sin((a - c) / 2) ** 2 + math.cos(a) * math.cos(c) * math.sin((b - d) / 2) ** 2
        assert 2 * 6_378_137 * math.asin(math.sqrt(haversine)) <= metres
        assert (abs(north) <= 90, abs(east) <= 180) == (True, True)


@pytest.mark.slow
def test_protecting_is_never_held_and_forgetting_to_is(sheets):
    rows = [record(1, scientificName=RARE, coordinateUncertaintyInMeters="100", **PLACE), record(2, **PLACE)]
    sheets.put(rows).export()
    sheets.protect(RARE).export("--strict")
    protected = sheets.records()["C1"]
    assert [protected.get(term) for term in (*PLACE, "coordinateUncertaintyInMeters")] == [
        None,
        "52.75",
        "-1.45",
        "6641",
    ]
    assert "withheld" in protected["informationWithheld"]
    assert "generalised or withheld" in stackroom("export", "rollback", sheets.file("dwca"), status=1).said
    del sheets.flags["sensitive"]
    assert "withholding less" in sheets.export(status=1).said
    sheets.export("dwc-dp", status=1)
    assert sheets.records()["C1"] == protected


def test_doubtful_sensitive_rows_give_nothing_away(sheets):
    rows = [
        record(1, sensitive="#REF!", decimalLatitude="527.1234", decimalLongitude="1.5"),
        record(2, sensitive="y", dataGeneralizations="rounded to 50 km", **PLACE),
        record(3, sensitive="No", minimumElevationInMeters="1,250"),
        record(4, scientificName="Aloe", minimumElevationInMeters="1,987", **PLACE),
    ]
    result = sheets.put(rows, sensitive=[{"name": "Aloe", "grid": "withhold"}]).export()
    assert [row.get("decimalLatitude") for row in sheets.records().values()] == [None, "52.5", None, None]
    assert sheets.problems() == [("2", "BAD_COORDINATES"), ("4", "BAD_NUMBER")]
    assert ("527.1" in result.out, "1,987" in result.out) == (False, False)
    sheets.put([*rows, record(5, sensitive="y", occurrenceID="x:Fen by the sluice", **PLACE)]).export(
        status=1
    )
    sheets.put(rows, identifications=[{"catalogNumber": "3", "scientificName": "Aloe vera"}])
    assert "names a sensitive taxon" in str(
        sheets.export(status=1).said + str(sheets.listed("dwca", "fixes"))
    )


def test_an_archives_own_description_loses_its_box(sheets):
    eml = b"<eml><dataset><title>Fens</title><coverage><geographicCoverage>52.71234"
    eml += b"</geographicCoverage></coverage></dataset></eml>"
    core = [{"id": "1", **record(1, scientificName=RARE, **PLACE)}]
    facts = [{"id": "1", "measurementValue": "40 m from the sluice"}]
    sheets.put(ipt_archive(eml, Occurrence=core, MeasurementOrFact=facts), "old.zip").protect(RARE).export()
    published = published_bytes(sheets.out)
    assert [text for text in (b"Fens", b"52.71", b"sluice") if text in published] == [b"Fens"]


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (b"Poa annua\n", "no column called name"),
        (b"name\n", "lists no taxon"),
        (b"name,grid\nPoa,10 km\n", "the grid"),
    ],
)
def test_a_list_that_cannot_be_read_stops_the_export(sheets, content, said):
    assert said in sheets.put([record(1)], sensitive=content).export(status=2).said


def test_a_search_is_protected_and_narrowed_like_a_file(collection, index):
    records = [
        specimen(year, ods_hasEvents=[at(52.71234, 1)[0] | ods(dwc_year=year)]) for year in (1900, 1950, 2000)
    ]
    (taxa := collection.root / "taxa.csv").write_bytes(b"name\nBellis\n")
    flags = (
        f"--sensitive={taxa}",
        "--where=ods:hasEvents.dwc:year>=1950",
        "--where=ods:physicalSpecimenID!=P-2000",
    )
    assert collection.export(*flags, source=index(records)).counts["protected"] == 1
    assert collection.put(records).export(*flags).counts["unchanged"] == 3
