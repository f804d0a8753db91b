"""Every value of a record is in each product, or the product's report names its term."""

import json
from collections import defaultdict

import pytest

from tasks.exports.mapping import omissions
from tasks.exports.products import ARCHIVE, PACKAGE
from tests.support.mapped import mapped
from tests.support.specimens import agent, event, identification, ods, real, relationship, specimen

# All the Darwin Core terms of the real samples that a product does not hold in full.
OF_SKIPPED_LINKS = {"relationshipOfResource", "relatedResourceID", "relationshipEstablishedDate"}
NOT_HELD = {"dwca": OF_SKIPPED_LINKS, "dwc-dp": OF_SKIPPED_LINKS | {"taxonomicStatus", "verbatimTaxonRank"}}


def leaves(value, term):
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from leaves(inner, f"{term}.{key}") if key != "@type" else ()
    elif isinstance(value, list):
        for inner in value:
            yield from leaves(inner, term)
    else:
        yield term, value if isinstance(value, str) else json.dumps(value)


def rows_of(tables, doi):
    """A specimen's own rows: those that name it, and those that keys lead to from there."""
    if "Occurrence" in tables:
        return [row for rows in tables.values() for row in rows if row["id"] == doi]
    found, keys = [], {doi}
    for _ in range(4):
        found = [row for name, rows in tables.items() for row in rows if belongs(name, row, keys)]
        keys |= {
            cell for row in found for name, cell in row.items() if cell and name.endswith(("_pk", "_fk"))
        }
        keys |= {row["evidenceForOccurrenceID"] for row in found if "evidenceForOccurrenceID" in row}
    return found


def belongs(table, row, keys):
    if table == "occurrence":
        return row["occurrenceID"] in keys
    owners = (
        "materialEntity_pk",
        "materialEntity_fk",
        "subjectResourceID",
        "identification_fk",
        "event_fk",
        "media_fk",
    )
    return row[next((name for name in owners if name in row), next(iter(row)))] in keys


def test_every_value_of_the_real_samples_is_in_both_products_or_is_named(collection, shared):
    specimens, media = real(shared, "specimens"), real(shared, "media")
    specimens[0]["ods:hasEntityRelationships"] += [
        relationship("hasDigitalMedia", one["@id"]) for one in media
    ]
    collection.put(specimens, media).export("dwca", "dwc-dp")
    records = [("specimen", one["@id"], one) for one in specimens] + [
        ("media", specimens[0]["@id"], one) for one in media
    ]
    both = {product: collection.tables(product) for product in NOT_HELD}
    for product, tables in both.items():
        named, lost, followed = collection.report(product)["terms_left_out"], defaultdict(list), 0
        for kind, owner, record in records:
            cells = {cell for row in rows_of(tables, owner) for cell in row.values()}
            cells |= {part for cell in cells for part in cell.split(" | ")}
            for term, value in leaves(record, kind):
                if value in cells:
                    followed += 1
                elif not any(f"{term}.".startswith(f"{one}.") for one in named):
                    lost[term].append(value)
        assert not lost, product
        assert followed > 900
        terms = {
            term.rpartition(".dwc:")[2] for term in named if term.startswith("specimen") and ".dwc:" in term
        }
        assert terms == NOT_HELD[product]

    archive, package = both.values()
    occurrences = {row["occurrenceID"]: row for row in package["occurrence"]}
    events = {row["event_pk"]: row for row in package["event"]}
    assert len(occurrences) == len(archive["Occurrence"]) == 19
    for core, material in zip(archive["Occurrence"], package["material"], strict=True):
        occurrence = occurrences[material["evidenceForOccurrenceID"]]
        ours = events[occurrence["event_fk"]] | occurrence | material
        shared_terms = core.keys() & ours.keys() - {"eventID"}  # the package makes one if there is none
        assert {term: ours[term] for term in shared_terms} == {term: core[term] for term in shared_terms}


@pytest.mark.parametrize(
    ("values", "term", "products"),
    [
        ({"dwc_individualCount": 0}, "dwc:individualCount", {"dwca", "dwc-dp"}),
        ({'odd"key': "x"}, 'odd"key', {"dwca", "dwc-dp"}),
        (
            {"ods_hasEvents": [event(eco_protocolDescriptions="x")]},
            "ods:hasEvents.eco:protocolDescriptions",
            {"dwca", "dwc-dp"},
        ),
        ({"ods_hasEvents": [event(), event(dwc_habitat="Bog")]}, "ods:hasEvents.dwc:habitat", {"dwca"}),
        ({"ods_hasAgents": [agent("Workshop", "preparer")]}, "ods:hasAgents.schema:name", {"dwca"}),
        (
            {"ods_hasEvents": [event(ods(at_id="urn:a", dwc_locationID="urn:b"))]},
            "ods:hasEvents.ods:hasLocation.dwc:locationID",
            {"dwca", "dwc-dp"},
        ),
        ({"ods_hasEvents": [event(dwc_habitat='"Bog",\nwet')]}, "ods:hasEvents.dwc:habitat", set()),
        ({"ods_hasTags": []}, "ods:hasTags", set()),
    ],
)
def test_a_term_is_named_only_where_a_value_of_it_is_left_out(values, term, products):
    found = mapped(specimen(1), specimen(2, **values), specimen(3))
    assert {name for name in NOT_HELD if f"specimen.{term}" in found.terms_left_out(name)} == products


def test_the_terms_do_not_depend_on_order_on_other_products_or_on_records_that_are_left_out():
    taxon = identification("Aa")
    taxon["ods:hasTaxonIdentifications"][0]["dwc:taxonomicStatus"] = "accepted"
    records = [specimen(1, ods_hasTags=[]), specimen(2, ods_hasTags=["a"], ods_hasIdentifications=[taxon])]
    terms = mapped(*records).terms_left_out("dwc-dp")
    assert {
        "specimen.ods:hasTags",
        "specimen.ods:hasIdentifications.ods:hasTaxonIdentifications.dwc:taxonomicStatus",
    } <= terms
    draft = specimen(3, ods_status="Draft", dwc_secret="x")
    assert mapped(draft, *records[::-1], products=(PACKAGE,)).terms_left_out("dwc-dp") == terms


def test_past_the_limit_on_keys_the_report_says_so_and_no_record_is_lost(monkeypatch):
    monkeypatch.setattr(omissions, "MOST_KEYS", 5)
    found = mapped(*(specimen(n, **{f"key{n}": "x"}) for n in range(20)), products=(ARCHIVE,))
    assert omissions.TOO_MANY in found.terms_left_out("dwca")
    assert len(found.rows["Occurrence"]) == 20
