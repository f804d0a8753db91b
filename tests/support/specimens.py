"""Makes openDS records, exports them, and reads the result back with the standard library."""

import csv
import gzip
import io
import json
import zipfile
from dataclasses import dataclass

from flows.pipelines import load_settings
from tasks.common.storage import Location, locate
from tasks.exports.releases.private_folder import PrivateFolder, private_root
from tests.support.commands import stackroom

FILES = {"doi-list": "doi-list.csv.gz", "dwca": "dwca.zip", "dwc-dp": "dwc-dp.zip"}


def ods(**values):
    """`dwc_sex` stands for `dwc:sex`, and `at_id` for `@id`."""
    return {key.replace("at_", "@", key.startswith("at_")).replace("_", ":"): v for key, v in values.items()}


def doi(name):
    return f"https://doi.org/TEST/{name}"


def specimen(name, *media, **values):
    """One that passes every check, with links to `media`."""
    usual = {
        "at_id": doi(name),
        "at_type": "ods:DigitalSpecimen",
        "dcterms_identifier": doi(name),
        "ods_physicalSpecimenID": f"P-{name}",
        "dwc_basisOfRecord": "PreservedSpecimen",
        "ods_specimenName": "Bellis perennis",
        "ods_hasIdentifiers": [identifier("dwc:catalogNumber", f"C-{name}")],
        "ods_hasEntityRelationships": [relationship("hasDigitalMedia", doi(one)) for one in media],
    }
    return {key: value for key, value in ods(**usual | values).items() if value is not None}


def image(name, **values):
    uri = f"https://example.org/{name}.jpg"
    return ods(at_id=doi(name), at_type="ods:DigitalMedia", ac_accessURI=uri, **values)


def identifier(title, value):
    return ods(dcterms_title=title, dcterms_identifier=value)


def relationship(kind, uri, **values):
    return ods(dwc_relationshipOfResource=kind, ods_relatedResourceURI=uri, **values)


def agent(name, role="collector", **values):
    return ods(schema_name=name, ods_hasRoles=[ods(schema_roleName=role)], **values)


def event(location=None, **values):
    return ods(**values, **({"ods_hasLocation": location} if location else {}))


def at(latitude, longitude, **values):
    point = ods(dwc_decimalLatitude=latitude, dwc_decimalLongitude=longitude, **values)
    return [event(ods(ods_hasGeoreference=point))]


def identification(*names, **values):
    taxa = [ods(dwc_scientificName=name, dwc_taxonID=f"taxon:{name}") for name in names]
    return ods(ods_hasTaxonIdentifications=taxa, **values)


def json_lines(records):
    return "".join(f"{json.dumps(record)}\n" for record in records).encode()


def real(shared, name):
    return [*map(json.loads, (shared / f"exports/records/{name}.jsonl").read_text().splitlines())]


def members(data):
    if data.startswith(b"\x1f\x8b"):
        return {"doi-list.csv": gzip.decompress(data)}
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def data_files(data):
    return {name: content for name, content in members(data).items() if name.endswith("sv")}


def cells(name, content):
    if name.endswith(".tsv"):
        return [line.split("\t") for line in content.decode().split("\n")[:-1]]
    return list(csv.reader(io.StringIO(content.decode(), newline=""), strict=True))


def tables(data):
    found = {}
    for name, content in data_files(data).items():
        header, *rows = cells(name, content)
        found[name[:-4]] = [dict(zip(header, row, strict=True)) for row in rows]
    return found


def column(rows, name):
    return sorted(row[name] for row in rows)


def assert_keys_hold(data):
    """In a package every key is unique or resolves. In an archive every row has its core row."""
    found, descriptor = tables(data), members(data).get("datapackage.json")
    if not descriptor:
        core = column(found["Occurrence"], "id")
        assert len(core) == len(set(core))
        assert {row["id"] for rows in found.values() for row in rows} == set(core)
        return
    resources = json.loads(descriptor)["resources"]
    assert [resource["name"] for resource in resources] == list(found)
    for resource in resources:
        rows, schema = found[resource["name"]], resource["schema"]
        assert [field["name"] for field in schema["fields"]] == list(rows[0])
        declared = {key["fields"]: key["reference"] for key in schema.get("foreignKeys", [])}
        for field in schema["fields"]:
            name, rules = field["name"], field.get("constraints", {})
            values = [row[name] for row in rows if row[name]]
            assert not rules.get("required") or len(values) == len(rows), name
            assert not rules.get("unique") or len(values) == len(set(values)), name
            if values and name.endswith("_fk"):
                target = declared[name]
                assert set(values) <= set(column(found[target["resource"]], target["fields"])), name


@dataclass
class Collection:
    root: Location

    def __post_init__(self):
        self.specimens, self.media = self.root / "specimens.jsonl", self.root / "media.jsonl"
        self.out = self.root / "out"

    def put(self, specimens, media=()):
        self.specimens.write_bytes(json_lines(specimens))
        self.media.write_bytes(json_lines(media))
        return self

    def command(self, *arguments, source=None):
        """All three products, unless `arguments` start with some."""
        products = [] if arguments and arguments[0] in FILES else FILES
        source = source or [f"--specimens={self.specimens}", f"--media={self.media}"]
        return ["export", *products, *arguments, *source, f"--out={self.out}/", "--json"]

    def export(self, *arguments, status=0, source=None):
        return stackroom(*self.command(*arguments, source=source), status=status)

    def file(self, product, suffix=""):
        return self.out / (FILES[product] + suffix)

    def tables(self, product):
        data = self.file(product).read_bytes()
        if product != "doi-list":
            assert_keys_hold(data)
        return tables(data)

    def data_files(self):
        return {name: data_files(self.file(name).read_bytes()) for name in FILES if self.file(name).exists()}

    def private(self, product):
        return PrivateFolder.of(private_root(load_settings(), locate), self.file(product))

    def listed(self, product, what):
        text = self.private(product).report(f"{what}.csv").read_bytes().decode("utf-8-sig")
        return list(csv.DictReader(io.StringIO(text, newline="")))

    def report(self, product):
        return json.loads(self.file(product, ".report.json").read_bytes())

    def dois(self):
        return [row["dcterms:identifier"].rpartition("/")[2] for row in self.tables("doi-list")["doi-list"]]
