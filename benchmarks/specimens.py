"""Any number of records, varied from the real ones in ../shared so that few rows repeat."""

import json
import random
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec

SHARED = Path(__file__).resolve().parents[2] / "shared/exports"
_TAXA, _COLLECTORS = 5000, 500


def _real(name: str) -> list[dict[str, Any]]:
    if not SHARED.is_dir():
        raise SystemExit("This benchmark needs the records in ../shared/exports.")
    return [json.loads(line) for line in (SHARED / f"records/{name}.jsonl").read_text().splitlines()]


def _compact(record: dict[str, Any]) -> str:
    return json.dumps(record, separators=(",", ":"), ensure_ascii=False)


def _template(record: dict[str, Any]) -> str:
    """Each of its own identifiers, and each value that differs between specimens, gets a mark."""
    record["dcterms:modified"] = "<date>"  # no real record has it in ISO 8601, and these are to be sound
    for event in record.get("ods:hasEvents", []):
        event["dwc:eventDate"] = "<date>"
        event.setdefault("ods:hasLocation", {})["dwc:locality"] = "<distance> km north of station <place>"
        for agent in event.get("ods:hasAgents", []):
            agent["schema:name"] = "Collector <collector>"
    for identification in record.get("ods:hasIdentifications", []):
        for taxon in identification.get("ods:hasTaxonIdentifications", []):
            taxon |= {key: f"{taxon.get(key)} <taxon>" for key in ("dwc:taxonID", "dwc:scientificName")}
    own = {one["dcterms:identifier"] for one in record["ods:hasIdentifiers"]}
    text = _compact(record)
    for identifier in own | {record["ods:physicalSpecimenID"]}:
        text = text.replace(f'"{identifier}"', f'"{identifier}.<n>"')
    return re.sub(r"(doi\.org/TEST/\w{3}-\w{3}-\w{3})", r"\1-<n>", text)


def specimens(count: int) -> Iterator[tuple[str, str]]:
    """Each record's id and its JSON."""
    real, chance = _real("specimens"), random.Random(1)
    templates = [re.split("<(n|date|distance|place|collector|taxon)>", _template(one)) for one in real]
    for number in range(count):
        values = {
            "n": str(number),
            "date": f"{chance.randint(1850, 2020)}-{chance.randint(1, 12):02}-{chance.randint(1, 28):02}",
            "distance": str(chance.randrange(100)),
            "place": f"{chance.getrandbits(24):x}",
            "collector": str(chance.randrange(_COLLECTORS)),
            "taxon": str(chance.randrange(_TAXA)),
        }
        pieces = list(templates[number % len(real)])
        pieces[1::2] = map(values.__getitem__, pieces[1::2])
        yield f"{real[number % len(real)]['@id']}-{number}", "".join(pieces)


def with_repeated_ids(records: Iterator[tuple[str, str]]) -> Iterator[tuple[str, str]]:
    """The same specimens, but each shares its occurrenceID with one other."""
    for number, (identifier, text) in enumerate(records):
        shared = f'{{"dcterms:title":"dwc:occurrenceID","dcterms:identifier":"urn:catalog:{number // 2}"}}'
        record = msgspec.json.decode(text, type=dict[str, msgspec.Raw])
        record["ods:hasIdentifiers"] = msgspec.Raw(
            f"[{shared},".encode() + bytes(record["ods:hasIdentifiers"])[1:]
        )
        yield identifier, msgspec.json.encode(record).decode()


def media(count: int) -> Iterator[tuple[str, str]]:
    """A record for every link of the first `count` specimens."""
    model = _real("media")[0]
    template = _compact(model).replace(model["@id"], "<id>").replace(".att.JPG", "<n>.JPG")
    links = [
        sorted(
            {
                link["ods:relatedResourceURI"]
                for link in record["ods:hasEntityRelationships"]
                if link["dwc:relationshipOfResource"] == "hasDigitalMedia"
            }
        )
        for record in _real("specimens")
    ]
    for number in range(count):
        for at, link in enumerate(links[number % len(links)]):
            identifier = f"{link}-{number}"
            yield identifier, template.replace("<id>", identifier).replace("<n>", f"-{number}-{at}")


def write(path: Path, records: Iterator[tuple[str, str]]) -> Path:
    with path.open("w", encoding="utf-8") as file:
        file.writelines(f"{text}\n" for _, text in records)
    return path
