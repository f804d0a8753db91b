"""A small invented herbarium for the demo, with a few mistakes put in on purpose."""

import csv
import io
import json
import random
from typing import Any

from tasks.common.formats.tables import csv_bytes
from tasks.common.storage import Location

SPECIMENS, MEDIA = "specimens.jsonl", "media.jsonl"
TABLE, COLUMNS, SENSITIVE = "orchids.csv", "columns.csv", "sensitive.csv"
_COUNT, _ROWS = 40, 24
_DOI = "https://doi.org/10.5555/demo"  # a prefix that is kept for examples
_LICENCE = "https://creativecommons.org/publicdomain/zero/1.0/"
_PLANTS = {
    "Armeria maritima": "Plumbaginaceae",
    "Crambe maritima": "Brassicaceae",
    "Eryngium maritimum": "Apiaceae",
    "Glaucium flavum": "Papaveraceae",
}
_PLACES = ('Shingle bank, by the "old" lighthouse', "Dunes north of the harbour,\nseaward side", "Salt marsh")
_COLLECTORS = ("Coastal survey", "Herbarium field class")
_HEADINGS = ("Cat. No.", "Species", "Collector", "Date", "Country", "Locality", "Lat", "Long", "Cabinet")
_ORCHIDS = (
    ("Ophrys apifera Huds.", "Chalk pit by the railway"),
    ("Dactylorhiza praetermissa (Druce) So\u00f3", "Wet meadow below the mill"),
    ("Anacamptis pyramidalis (L.) Rich.", "Roadside verge"),
    ("Liparis loeselii (L.) Rich.", "Fen, 40 m east of the second sluice"),
)
_MAPPING = (
    ("column", "term", "value"),
    ("Cat. No.", "catalogNumber", ""),
    ("Species", "scientificName", ""),
    ("Collector", "recordedBy", ""),
    ("Date", "eventDate", ""),
    ("Lat", "decimalLatitude", ""),
    ("Long", "decimalLongitude", ""),
    ("", "occurrenceID", "DEMO:orchids:{Cat. No.}"),
    ("", "basisOfRecord", "PreservedSpecimen"),
    ("", "license", _LICENCE),
)


def write_sample(folder: Location) -> None:
    """Write the specimens and their media into a folder."""
    chance = random.Random(0)
    specimens = [_specimen(number, chance) for number in range(1, _COUNT + 1)]
    specimens[6]["ods:hasEvents"][0]["ods:hasLocation"]["ods:hasGeoreference"]["dwc:decimalLatitude"] = 529.7
    del specimens[11]["dwc:basisOfRecord"]
    # The last specimen's image has no record.
    for name, records in ((SPECIMENS, specimens), (MEDIA, [*map(_image, range(1, _COUNT))])):
        (folder / name).write_bytes("".join(f"{json.dumps(record)}\n" for record in records).encode())


def write_sample_table(folder: Location) -> None:
    """Write a spreadsheet as a curator might keep it, the mapping of its columns, and the sensitive taxa."""
    chance = random.Random(0)
    rows = [_row(number, chance) for number in range(1, _ROWS + 1)]
    rows[4][3] = "03/06/1987"
    rows[9][6], rows[9][7] = rows[9][7], rows[9][6]
    text = io.StringIO()
    csv.writer(text, delimiter=";").writerows([["Orchids of the Demo Herbarium"], [], _HEADINGS, *rows])
    (folder / TABLE).write_bytes(text.getvalue().encode())
    (folder / COLUMNS).write_bytes(csv_bytes(_MAPPING))
    (folder / SENSITIVE).write_bytes(csv_bytes([["name"], ["Liparis loeselii"], ["Cypripedium"]]))


def _row(number: int, chance: random.Random) -> list[str]:
    name, place = _ORCHIDS[number % len(_ORCHIDS)]
    day = f"{chance.randint(13, 30)}/06/{chance.randint(1960, 2020)}"
    point = (f"{chance.uniform(*ends):.4f}".replace(".", ",") for ends in ((52.4, 52.8), (0.5, 1.5)))
    collector, cabinet = chance.choice(_COLLECTORS), f"C{number // 10 + 1}"
    return [f"{number:04}", name, collector, day, "United Kingdom", place, *point, cabinet]


def _specimen(number: int, chance: random.Random) -> dict[str, Any]:
    name, family = chance.choice([*_PLANTS.items()])
    taxon = {"dwc:scientificName": name, "dwc:family": family, "dwc:kingdom": "Plantae"}
    place = {
        "dwc:decimalLatitude": round(chance.uniform(52.9, 53), 4),
        "dwc:decimalLongitude": round(chance.uniform(0.5, 1.1), 4),
    }
    collector = {
        "@type": "schema:Organization",
        "schema:name": chance.choice(_COLLECTORS),
        "ods:hasRoles": [{"schema:roleName": "collector"}],
    }
    event = {
        "dwc:eventDate": f"{chance.randint(1950, 2020)}-07-{chance.randint(1, 31):02}",
        "ods:hasAgents": [collector],
        "ods:hasLocation": {"dwc:locality": chance.choice(_PLACES), "ods:hasGeoreference": place},
    }
    link = {"dwc:relationshipOfResource": "hasDigitalMedia", "ods:relatedResourceURI": _image(number)["@id"]}
    return {
        "@id": f"{_DOI}-specimen-{number:03}",
        "@type": "ods:DigitalSpecimen",
        "ods:physicalSpecimenID": f"DEMO-{number:03}",
        "ods:organisationName": "Demo Herbarium",
        "ods:topicDiscipline": "Botany",
        "dwc:basisOfRecord": "PreservedSpecimen",
        "dcterms:license": _LICENCE,
        "ods:hasIdentifiers": [
            {"dcterms:title": "dwc:catalogNumber", "dcterms:identifier": f"DEMO-{number:03}"}
        ],
        "ods:hasIdentifications": [{"ods:hasTaxonIdentifications": [taxon]}],
        "ods:hasEvents": [event],
        "ods:hasEntityRelationships": [link],
    }


def _image(number: int) -> dict[str, Any]:
    return {
        "@id": f"{_DOI}-image-{number:03}",
        "@type": "ods:DigitalMedia",
        "dcterms:type": "StillImage",
        "dcterms:format": "image/jpeg",
        "dcterms:rights": _LICENCE,
        "ac:accessURI": f"https://example.org/sheets/{number:03}.jpg",
    }
