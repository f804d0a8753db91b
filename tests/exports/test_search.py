"""Exports from a search server, which is OpenSearch here."""

import base64
import itertools
import os

import httpx
import pytest

from tasks.exports.products import DOI_LIST
from tasks.exports.selection.where import FieldCondition
from tasks.exports.sources import search
from tasks.exports.spec import ExportSpec
from tests.support.commands import stackroom
from tests.support.search import open_scrolls
from tests.support.specimens import Collection, doi, event, image, ods, real, specimen

PLACE = "ods:hasEvents.ods:hasLocation.dwc:country"


@pytest.fixture(autouse=True)
def small_pages(monkeypatch):
    monkeypatch.setenv("STACKROOM_EXPORTS__PAGE_SIZE", "4")
    monkeypatch.setattr("flows.runtime.retries.SYSTEM_FAULTS.delays", (0, 0))


def found_in(country, **values):
    return {"ods_hasEvents": [event(dwc_year=1900), event(ods(dwc_country=country))], **values}


def test_a_server_and_a_file_give_the_same_files(disk, s3, index, proxy, shared, scheduler, monkeypatch):
    specimens = real(shared, "specimens")
    links = {
        link["ods:relatedResourceURI"]
        for record in specimens
        for link in record["ods:hasEntityRelationships"]
        if link["dwc:relationshipOfResource"] == "hasDigitalMedia"
    }
    media = [real(shared, "media")[0] | {"@id": link} for link in sorted(links)[1:]]
    expected = Collection(disk / "file").put(specimens, media)
    expected.export()
    source = index(specimens, media)
    for name, root, size, flag in (
        ("here", disk, 300, "--workers=0"),
        ("dask", s3, 3, f"--scheduler={scheduler}"),
    ):
        monkeypatch.setenv("STACKROOM_EXPORTS__PAGE_SIZE", str(size))
        collection = Collection(root / name)
        counts = collection.export(flag, source=source).counts
        assert (counts["exported"], counts["media"], counts["missing_media"]) == (19, 86, 1)
        assert collection.data_files() == expected.data_files()
    assert {body["slice"]["id"] for _, body in proxy.requests if "slice" in (body or {})} == {0, 1, 2, 3}
    assert [entry for entry in s3.walk() if "parts" in str(entry.location)] == []
    assert open_scrolls(proxy.upstream) == 0


def test_01_every_image_is_fetched_however_many_a_page_links_to(collection, index, proxy):
    names = [f"image-{number}" for number in range(700)]
    collection.export("dwca", source=index([specimen(1, *names), specimen(2, names[0])], map(image, names)))
    assert len(collection.tables("dwca")["Multimedia"]) == 701


def test_21_media_are_asked_for_once_and_only_if_they_are_linked(collection, index, proxy):
    source = index([specimen(1, "a", "a", "b"), specimen(2)], map(image, "abc"))
    collection.export("dwca", "--where=ods:physicalSpecimenID=P-2", source=source)
    collection.export("doi-list", source=source)
    collection.export("dwca", source=source)
    assert [body["ids"] for path, body in proxy.requests if "_mget" in path] == [[doi("a"), doi("b")]]


def test_21_a_change_to_the_index_during_the_export_is_not_seen(collection, index, proxy):
    def delete_all(path, answer):
        if "_search/scroll" in path:
            name = os.environ["STACKROOM_EXPORTS__SPECIMEN_INDEX"]
            httpx.post(f"{proxy.upstream}/{name}/_delete_by_query?refresh", json={"query": {"match_all": {}}})

    source, proxy.spoil = index(map(specimen, range(30))), delete_all
    assert collection.export("doi-list", source=source).counts["exported"] == 30


CONDITIONS = {
    "ods:topicDiscipline=botany": "13",
    "$[ods:topicDiscipline]=": "45",
    f"{PLACE}=côte d'ivoire": "1",
    "$['ods:hasEvents'][*]['ods:hasLocation']['dwc:country']=ΕΛΛΆΔΑ": "2",
    f"{PLACE}.keyword=Korea, Republic of": "3",
    f"{PLACE}=Korea": "",
    f"{PLACE}=K*": "",
    f"{PLACE}=": "45",
    "ods:hasEvents=": "5",
    "ods:hasEvents.dwc:year=1900": "1234",
    "ods:midsLevel=0": "2",
    "ods:midsLevel=none": "",
    "ods:midsLevel=": "345",
    "ods:isMarkedAsType=FALSE": "2",
    "dcterms:created=2025-05-08T13:20:20.167Z": "3",
    "ods:topicDiscipline=Botany&ods:midsLevel=1": "1",
}


def test_20_a_condition_means_the_same_on_a_server_and_in_a_file(disk, index):
    specimens = [
        specimen(1, **found_in("CÔTE D'IVOIRE", ods_topicDiscipline="Botany", ods_midsLevel=1)),
        specimen(
            2, **found_in("Ελλάδα", ods_topicDiscipline="Zoology", ods_midsLevel=0), ods_isMarkedAsType=False
        ),
        specimen(
            3,
            **found_in("Korea, Republic of", ods_topicDiscipline="Botany"),
            dcterms_created="2025-05-08T13:20:20.167Z",
        ),
        specimen(4, **found_in("")),
        specimen(5),
    ]
    for source in (None, index(specimens)):
        found = {}
        for number, conditions in enumerate(CONDITIONS):
            collection = Collection(disk / f"{bool(source)}-{number}").put(specimens)
            collection.export("doi-list", *(f"--where={one}" for one in conditions.split("&")), source=source)
            found[conditions] = "".join(sorted(collection.dois())) if collection.data_files() else ""
        assert found == CONDITIONS


def test_a_condition_finds_its_record_whatever_the_mapping(proxy):
    record = specimen(1, ods_hasEvents=[event(dwc_habitat="bog")], dwc_x=52.5, dwc_y="é" * 256)
    types = {"ods:hasEvents": {"type": "nested"}, "dwc:x": {"type": "integer"}, "dwc:y": {"type": "keyword"}}
    url = f"{proxy.upstream}/remapped"
    httpx.put(url, json={"mappings": {"properties": types}}, timeout=60).raise_for_status()
    httpx.post(f"{url}/_doc?refresh", json=record, timeout=60).raise_for_status()
    server = search.SearchServer(proxy.url, "remapped", "none", 10)
    for text in ("ods:hasEvents.dwc:habitat=bog", "dwc:x=52.5", "dwc:x=1e30", f"dwc:y={'É' * 256}"):
        assert (
            search.SearchSource(server)
            .prepare(ExportSpec((DOI_LIST,), where=(FieldCondition.parse(text),)))
            .expected
            == 1
        )
    httpx.delete(url, timeout=60)


def test_certificates_that_cannot_be_read_are_named(collection, monkeypatch):
    monkeypatch.setenv("STACKROOM_EXPORTS__CA_FILE", "absent.pem")
    assert (
        "exports.ca_file" in collection.export(source=["--elasticsearch=https://127.0.0.1:1"], status=2).out
    )


def test_20_a_field_that_the_index_lacks_is_refused(collection, index):
    result = collection.export("--where=dwc:country=Chile", source=index([specimen(1)]), status=2)
    assert "has no field dwc:country" in result.out


def timed_out(answer):
    answer["timed_out"] = True


def lost_a_shard(answer):
    answer["_shards"] |= {"successful": answer["_shards"]["total"] - 1, "failed": 1}


def ended_early(answer):
    answer["hits"]["hits"].clear()


def overloaded(answer):
    return 429


@pytest.mark.parametrize("fault", [timed_out, lost_a_shard, ended_early, overloaded])
def test_21_a_partial_search_is_read_again_or_fails_and_leaves_nothing(collection, index, proxy, home, fault):
    source = index(map(specimen, range(40)))
    proxy.spoil = lambda path, answer: fault(answer) if "_search/scroll" in path else None
    assert "Check its health" in collection.export(source=source, status=1).out
    assert (collection.out.walk(), [*home.glob("scratch/*")], open_scrolls(proxy.upstream)) == ([], [], 0)

    turns = itertools.count()
    proxy.spoil = lambda path, answer: (
        fault(answer) if "_search/scroll" in path and next(turns) == 1 else None
    )
    counts = collection.export(source=source).counts
    assert (counts["read"], counts["exported"], len(collection.dois())) == (40, 40, 40)


def test_a_slice_that_is_read_again_after_some_steps_loses_and_repeats_nothing(
    collection, index, proxy, monkeypatch
):
    monkeypatch.setattr(search, "RECORDS_PER_STEP", 4)
    source, turns = index([specimen(n, n) for n in range(80)], map(image, range(80))), itertools.count()
    proxy.spoil = lambda path, answer: 503 if "_mget" in path and next(turns) == 12 else None
    assert collection.export("dwca", source=source).counts["read"] == 80
    assert collection.report("dwca")["rows"] == {"Occurrence": 80, "Multimedia": 80}


@pytest.mark.parametrize(("kind", "status"), [("SPECIMEN", 2), ("MEDIA", 1)])
def test_a_missing_index_is_named(collection, index, monkeypatch, kind, status):
    source = index([specimen(1, "a")])
    monkeypatch.setenv(f"STACKROOM_EXPORTS__{kind}_INDEX", "misspelt")
    assert "misspelt" in collection.export(source=source, status=status).out


def test_a_password_reaches_the_server_and_nothing_else(collection, index, proxy, home, monkeypatch):
    source, proxy.authorization = index([specimen(1)]), f"Basic {base64.b64encode(b'reader:p@ss').decode()}"
    assert "exports.password" in collection.export(source=source, status=2).out
    for name in ("USERNAME", "PASSWORD"):
        monkeypatch.setenv(f"STACKROOM_EXPORTS__{name}", "")
    result = collection.export(source=[source[0].replace("//", "//reader:p%40ss@")])
    stored = [path.read_bytes() for path in home.rglob("*") if path.is_file()]
    assert [text for text in [result.out.encode(), *stored] if b"p@ss" in text or b"p%40ss" in text] == []


def test_a_server_that_is_down_or_is_another_product_is_explained(collection, opensearch):
    assert "Cannot reach" in collection.export(source=["--elasticsearch=http://127.0.0.1:1"], status=1).out
    assert opensearch in collection.export(source=[f"--elasticsearch={opensearch}"], status=2).out


def test_doctor_tries_each_dataset(index, proxy, monkeypatch):
    index([specimen(1)])
    for name, field in (("sound", PLACE), ("wrong", "country")):
        for key, value in {"ELASTICSEARCH": proxy.url, "OUT": "out/a.zip", "WHERE": f"{field}="}.items():
            monkeypatch.setenv(f"STACKROOM_EXPORTS__DATASETS__{name}__{key}", value)
    summary = stackroom("doctor", "--json", status=1).summary
    assert [failure["subject"] for failure in summary["failures"]] == ["exports.datasets.wrong"]
    assert f"{proxy.url} has 1 record for it" in [row["detail"] for row in summary["rows"]]
