"""Our output against the official schemas, other people's readers, and the specification's mapping."""

import csv
import itertools
import json
import re

import frictionless
import jsonschema
import pytest
import referencing
from dwca.read import DwCAReader
from lxml import etree

from tasks.exports.mapping.table_mappings import load_mapping
from tasks.exports.products import ARCHIVE, PACKAGE
from tests.support.specimens import cells, doi, event, image, members, ods, real, relationship, specimen

ROLES = ("collector", "identifier", "creator", "publisher", "measurer", "rights-owner")
# Where we go beyond the specification. test_values.py and test_agreement.py cover these.
OUR_COLUMNS = {"typifiedName", "taxonFormula", "Occurrence.discipline"}
OUR_VALUES = {"Occurrence.typeStatus", "material.typeStatus", "event.eventCategory"}
OUR_VALUES |= {"occurrence.organismQuantity", "occurrence.organismQuantityType"}
TITLES = ("dwc:catalogNumber", "dwc:recordNumber", "dwc:occurrenceID", "other")


def full_record(shared, kind):
    """Every field of the openDS schema, each with a value of its own."""
    folder, numbers = shared / "exports/schemas/opends", itertools.count()

    def make(schema, key, place, depth):
        if reference := schema.get("$ref"):
            schema = json.loads((folder / reference.partition("fdo-type/")[2]).read_text())
        if schema.get("type") == "array":
            size = {"ods:hasAgents": len(ROLES), "ods:hasRoles": 1, "ods:hasIdentifiers": 4}.get(key, 2)
            is_deep = depth > 3 and key not in ("ods:hasAgents", "ods:hasRoles") and key.startswith("ods:has")
            places = [place] if key == "ods:hasRoles" else range(0 if is_deep else size)
            return [make(schema["items"], key, at, depth) for at in places]
        if schema.get("type") == "object":
            made = {name: make(one, name, place, depth + 1) for name, one in schema["properties"].items()}
            return made | ({"dcterms:title": TITLES[place]} if key == "ods:hasIdentifiers" else {})
        if key == "schema:roleName":
            return ROLES[place]
        spare = next(numbers)
        number = 1 if key == "dwc:coordinatePrecision" else 1 + spare % 11
        return {"boolean": bool(place), "integer": number, "number": number}.get(
            schema.get("type"), f"v{spare}"
        )

    return make(json.loads(next(folder.glob(f"{kind}/0.4.0/{kind}.json")).read_text()), "", 0, 0)


@pytest.fixture
def full(collection, shared):
    record, media = full_record(shared, "digital-specimen"), full_record(shared, "digital-media")
    record["@id"], media["@id"] = doi("full"), doi("full-image")
    record["ods:status"] = media["ods:status"] = "Active"
    media["dcterms:available"] = "2001-02-03"
    # The specification names a specimen after the first of several taxa, and we do not.
    record["ods:hasIdentifications"][1]["ods:hasTaxonIdentifications"][1:] = []
    for other in record["ods:hasIdentifications"][2:]:
        other["ods:isVerifiedIdentification"] = False
    record["ods:hasEntityRelationships"].append(relationship("hasDigitalMedia", media["@id"]))
    collection.put([record], [media]).export()
    return {"specimen": record, "media": media}


def specified(shared, product):
    name = "dwca" if product is ARCHIVE else "dwcdp"
    with (shared / f"exports/{name}-mapping.csv").open(newline="") as file:
        lines = list(csv.DictReader(file))
    grouped = itertools.groupby(lines, lambda line: line.get("table") or line["file"].removesuffix(".tsv"))
    return {table: list(group) for table, group in grouped}


def chains(path, roots):
    """The specification's notation, read slowly and plainly: each match, after the objects that hold it."""
    found = [[roots[root]]] if (root := path.partition(".")[0]) in roots else []
    for key, brackets, pick in re.findall(r"\.([^.\[]+)(\[([^\]]*)\])?", path):
        found = [
            [*chain, value]
            for chain in found
            if key in chain[-1]
            for value in (picked(chain[-1][key], pick) if brackets else [chain[-1][key]])
        ]
    return found


def picked(elements, pick):
    kind, _, wanted = pick.partition("=")
    if kind == "role":
        return [e for e in elements if wanted in [role["schema:roleName"] for role in e["ods:hasRoles"]]]
    if kind == "title":
        return [element for element in elements if element["dcterms:title"] == wanted]
    if kind == "collecting":
        return elements[:1]  # none of the full record's events has a known type
    if kind == "accepted":
        return [*(element for element in elements if element["ods:isVerifiedIdentification"]), *elements][:1]
    return {"0": elements[:1], "only": elements if len(elements) == 1 else []}.get(kind, elements)


def specified_cell(line, roots):
    if line["rule"].startswith("const:"):
        return line["rule"].removeprefix("const:")
    options = (
        [json.dumps(chain[-1]).strip('"') for path in option.split(" + ") for chain in chains(path, roots)]
        for option in line["source"].split(" ; ")
    )
    values = next(filter(None, options), [""])
    if line["rule"] == "single":
        return values[0] if len(values) == 1 else ""
    separator = {"join": " | ", "join-comma": ", ", "interval": "/"}.get(line["rule"])
    return separator.join(values) if separator else values[0]


@pytest.mark.parametrize(("product", "fields"), [(ARCHIVE, 277), (PACKAGE, 339)], ids=["dwca", "dwc-dp"])
def test_every_column_holds_what_the_specification_says(full, collection, shared, product, fields):
    mapping, files = specified(shared, product), members(collection.file(product.name).read_bytes())
    assert sum(len(lines) - 1 for lines in mapping.values()) == fields
    collection.tables(product.name)
    for table, (rows, *lines) in mapping.items():
        name = table + product.table_extension
        header, *written = cells(name, files[name])
        kept = [at for at, one in enumerate(header) if not {one, f"{table}.{one}"} & OUR_COLUMNS]
        terms = [product.tables[table].columns[at].term for at in kept]
        header, *written = ([row[at] for at in kept] for row in (header, *written))
        written = [row for row in written if not {one.term for one in product.tables[table].terms} & set(row)]
        if product is PACKAGE:
            assert header == [line["field"] for line in lines]
        else:
            assert terms[1:] == [one["term"] for one in lines[1:]]
        # Keys have tests of their own.
        copied = [
            at
            for at, line in enumerate(lines)
            if not re.search("key|id-of|position|-id", line["rule"])
            and f"{table}.{header[at]}" not in OUR_VALUES
        ]
        expected = set()
        for chain in (chain for path in rows["source"].split(" + ") for chain in chains(path, full)):
            roots = dict(zip(("row", "parent", "grandparent"), chain[::-1], strict=False))
            roots |= {rows["source"]: full["media"]} if rows["source"] == "media" else {}
            roots |= full if table in ("Multimedia", "material-media") else {}
            roots |= {kind: record for kind, record in full.items() if record is chain[0]}
            is_skipped = table == "Identifier" and chain[-1]["dcterms:title"] != "other"
            if not is_skipped and chain[-1].get("dwc:relationshipOfResource") != "hasDigitalMedia":
                expected.add(tuple(specified_cell(lines[at], roots) for at in copied))
        assert {tuple(row[at] for at in copied) for row in written} == expected, table
    assert not {"UNEXPECTED_TYPE", "VALUE_LEFT_EMPTY", "ROW_LEFT_OUT"} & set(
        collection.report(product.name)["problems"]
    )


def test_the_checks_read_what_the_archive_writes():
    written = {column.name: column.source for column in ARCHIVE.core.columns}
    checked = {column.name: column.source for column in load_mapping("checks")["specimen"].columns}
    assert checked.pop("statedOccurrenceID") == written["occurrenceID"]
    assert checked.items() <= written.items()


@pytest.fixture(params=["real", "full"])
def published(request, collection, shared):
    """The number of specimens."""
    if request.param == "full":
        request.getfixturevalue("full")
        return 1
    examples = shared / "exports/records/examples"
    specimens = real(shared, "specimens")
    specimens += [json.loads(path.read_text()) for path in examples.glob("specimen-*")]
    specimens += [json.loads((examples / "digital-specimen-example.json").read_text())]
    collection.put(specimens, real(shared, "media")).export("--where=dcterms:title=")
    return 21


def test_an_archive_passes_the_schemas_and_is_read_by_the_dwca_reader(published, collection, shared):
    files, schemas = members(collection.file("dwca").read_bytes()), shared / "exports/schemas"
    for name, schema in (
        ("meta.xml", "dwc-text/tdwg_dwc_text.xsd"),
        ("eml.xml", "eml-gbif-profile/1.3/eml.xsd"),
    ):
        etree.XMLSchema(file=str(schemas / schema)).assertValid(etree.fromstring(files[name]))
    with DwCAReader(str(collection.file("dwca"))) as archive:
        assert len(archive.rows) == published
        assert archive.metadata.find("dataset/title").text.startswith(("Specimen export", "v"))
        assert not any(archive.orphaned_extension_rows().values())
        rows = collection.report("dwca")["rows"]
        assert sum(1 + len(row.extensions) for row in archive.rows) == sum(rows.values())


def test_a_package_passes_the_profile_and_frictionless(published, collection, shared, tmp_path):
    files, schemas = members(collection.file("dwc-dp").read_bytes()), shared / "exports/schemas/dwc-dp"
    descriptor = json.loads(files["datapackage.json"])
    base = referencing.Resource.from_contents(json.loads((schemas / "data-package.json").read_text()))
    registry = referencing.Registry().with_resource(
        "https://specs.frictionlessdata.io/schemas/data-package.json", base
    )
    jsonschema.validate(
        descriptor, json.loads((schemas / "dwc-dp-profile.json").read_text()), registry=registry
    )
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    del descriptor["profile"]  # or frictionless would download it
    report = frictionless.Package.from_descriptor(descriptor, basepath=str(tmp_path)).validate()
    assert report.valid, report.flatten(["type", "note"])
    assert {task.name: task.stats["rows"] for task in report.tasks} == collection.report("dwc-dp")["rows"]
    assert collection.report("dwc-dp")["records"] == published


def test_the_inline_schemas_agree_with_the_official_ones(full, collection, shared):
    resources = json.loads(members(collection.file("dwc-dp").read_bytes())["datapackage.json"])["resources"]
    assert len(resources) == 27
    for resource in resources:
        path = shared / f"exports/schemas/dwc-dp/table-schemas/{resource['name']}.json"
        ours, official = resource["schema"], json.loads(path.read_text())
        theirs = {field["name"]: field for field in official["fields"]}
        for field in ours["fields"]:
            other = theirs.pop(field["name"])
            rules = other.get("constraints", {})
            assert (field["type"], field.get("constraints", {})) == (other["type"], rules), field["name"]
            assert field["dcterms:isVersionOf"] == other["dcterms:isVersionOf"]
        assert ours.get("primaryKey") == official.get("primaryKey")
        keys = [
            key
            for key in official.get("foreignKeys", [])
            if key["fields"] not in theirs and key["reference"]["resource"] in PACKAGE.tables
        ]
        assert sorted(ours.get("foreignKeys", []), key=str) == sorted(keys, key=str)


def test_the_official_descriptions_are_used_if_they_are_at_hand(collection, shared, monkeypatch):
    folder = shared / "exports/schemas/dwc-dp/table-schemas"
    monkeypatch.setenv("STACKROOM_EXPORTS__SCHEMA_FOLDER", str(folder))
    collection.put(real(shared, "specimens")).export("dwc-dp")
    text = members(collection.file("dwc-dp").read_bytes())["datapackage.json"]
    ours = json.loads(text)["resources"][0]["schema"]["fields"][0]
    assert (
        ours["description"] == json.loads((folder / "material.json").read_text())["fields"][0]["description"]
    )
    assert b'"pending"' not in text


@pytest.mark.parametrize("name", ["kew", "luxembourg", "naturalis", "naturalis-tunicata-edited", "rbins"])
def test_an_institutions_eml_goes_in_unchanged(collection, shared, name):
    eml = shared / f"exports/records/eml/{name}.xml"
    collection.put([specimen(1)]).export("dwca", "dwc-dp", f"--eml={eml}")
    archive, package = (members(collection.file(product).read_bytes()) for product in ("dwca", "dwc-dp"))
    assert archive["eml.xml"] == package["eml.xml"] == eml.read_bytes()
    descriptor = json.loads(package["datapackage.json"])
    jsonschema.validate(
        descriptor, json.loads((shared / "exports/schemas/dwc-dp/data-package.json").read_text())
    )
    assert descriptor["title"] == etree.parse(eml).xpath("normalize-space(dataset/title)")


def test_a_bare_quote_and_a_line_break_do_not_shift_a_row(collection):
    place = ods(dwc_locality='"5 km N\r\nof\tthe mill', dwc_country="Chile")
    collection.put([specimen(number, ods_hasEvents=[event(place)]) for number in (1, 2)]).export()
    with DwCAReader(str(collection.file("dwca"))) as archive:
        read = [[row.data[f"http://rs.tdwg.org/dwc/terms/{key[4:]}"] for key in place] for row in archive]
    assert read == [['"5 km N  of the mill', "Chile"]] * 2
    assert [row["locality"] for row in collection.tables("dwc-dp")["event"]] == [place["dwc:locality"]]


def test_no_key_leads_to_a_table_that_was_not_written(collection):
    collection.put([specimen(1)]).export("dwc-dp")
    resources = json.loads(members(collection.file("dwc-dp").read_bytes())["datapackage.json"])["resources"]
    targets = [key["reference"] for one in resources for key in one["schema"].get("foreignKeys", [])]
    assert [one["name"] for one in resources] == [
        "material",
        "event",
        "occurrence",
        "material-identifier",
        "material-assertion",
    ]
    assert {target["resource"] for target in targets} == {"material", "event"}


def test_no_extension_row_outlives_its_core_row(collection):
    specimens = [specimen(1, "a", dwc_preparations="skin"), specimen(2, "b")]
    collection.put(specimens, map(image, "abc")).export("--where=dwc:preparations=skin")
    assert [row["id"] for row in collection.tables("dwca")["Multimedia"]] == [doi(1)]
    assert [row["media_pk"] for row in collection.tables("dwc-dp")["media"]] == [doi("a")]


def test_created_is_text_and_a_numeric_date_in_a_record_is_named(collection):
    collection.put([specimen(1, dcterms_created=1746710420.167, dcterms_modified=1746710420)]).export(
        "dwc-dp"
    )
    created = json.loads(members(collection.file("dwc-dp").read_bytes())["datapackage.json"])["created"]
    assert re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ", created)
    assert collection.tables("dwc-dp")["material"][0]["modified"] == "1746710420"
    fix, spelling = collection.listed("dwc-dp", "fixes")
    assert (fix["record"], fix["field"], fix["code"]) == (doi(1), "dcterms:modified", "UNEXPECTED_TYPE")
    assert spelling["code"] == "BAD_MODIFIED_DATE"
