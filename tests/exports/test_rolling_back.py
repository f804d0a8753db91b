"""Earlier releases are kept away from the served folder, and can be published again."""

import io

import pyarrow.parquet as pq
import pytest

from tests.support.commands import stackroom
from tests.support.mounts import move_folder
from tests.support.specimens import FILES, at, doi, image, members, specimen

pytestmark = pytest.mark.slow


def export(collection, *names, products=(), **values):
    collection.put([specimen(name, **values) for name in names]).export(*products, "--force")
    return {name: collection.file(name).read_bytes() for name in FILES if collection.file(name).exists()}


def roll_back(collection, *flags, status=0):
    result = stackroom("export", "rollback", collection.out, *flags, "--json", status=status)
    return (
        result if status else {name: collection.file(name).read_bytes() for name in collection.data_files()}
    )


def releases(collection):
    rows = stackroom("export", "releases", collection.file("dwca"), "--json").summary["rows"]
    return {row["release"]: row["state"] for row in rows}


def test_a_rollback_undoes_the_newest_publication_and_is_not_undone_by_the_next_run(any_collection):
    first = export(any_collection, 1, 2)
    second = export(any_collection, 1, 2, 3)
    export(any_collection, 1, 2, 3, ods_specimenName="Wrong")
    assert roll_back(any_collection, "--reason=Wrong names") == second
    report = any_collection.report("dwca")
    assert (report["status"], report["records"]) == ("rolled_back", 3)
    assert any_collection.export("--scheduled", status=1).findings("WAS_ROLLED_BACK")
    assert stackroom("components", "run", "fixity", "--json").counts["succeeded"] == 3

    export(any_collection, 1, 2, 3, 4)
    assert roll_back(any_collection) == second
    assert roll_back(any_collection, "--to=1") == first
    assert "before this one is kept" in roll_back(any_collection, status=2).out
    assert any_collection.put([*map(specimen, (1, 2))]).export().counts["unchanged"] == 3


def test_only_the_last_releases_are_kept_and_they_follow_a_folder_that_moves(collection, monkeypatch):
    monkeypatch.setenv("STACKROOM_EXPORTS__KEEP_RELEASES", "2")
    files = [export(collection, *range(count), products=["dwca"]) for count in (1, 2, 3, 4)]
    assert releases(collection) == {2: "kept", 3: "kept", 4: "published"}
    assert "is not kept" in roll_back(collection, "--to=1", status=2).out
    move_folder(collection.out, collection.root / "moved")
    collection.out = collection.root / "moved"
    assert roll_back(collection) == files[2]
    (collection.private("dwca").folder_of(2) / "dwca.zip").write_bytes(b"rot")
    assert "damaged" in roll_back(collection, status=1).out
    assert collection.file("dwca").read_bytes() == files[2]["dwca"]


def test_a_dataset_that_was_ended_comes_back(collection):
    before = export(collection, 1, products=["dwca"])
    assert (export(collection, products=["dwca"]), collection.report("dwca")["status"]) == ({}, "removed")
    assert not stackroom("components", "run", "fixity", "--json").summary["findings"]
    assert roll_back(collection) == before


def test_a_rollback_brings_back_no_withdrawn_record_unasked(collection):
    picture = image("a", dcterms_identifier=doi("a"))
    collection.put([specimen(1, "a"), specimen(2)], [picture]).export("dwca")
    withdrawn = {"ods_status": "Tombstone"}
    collection.put([specimen(1, "a"), specimen(2, **withdrawn)], [image("a", **withdrawn)])
    collection.export("dwca", "--force")
    assert "would bring back 2 records" in roll_back(collection, status=1).out
    export(collection, 1, products=["dwca"], dwc_preparations="skin")
    assert "would bring back 2 records" in roll_back(collection, "--to=1", status=1).out
    roll_back(collection, "--to=1", "--force")
    assert len(collection.tables("dwca")["Occurrence"]) == 2


@pytest.mark.parametrize("product", ["dwca", "dwc-dp"])
@pytest.mark.parametrize("said_before", [None, "Generalised"])
def test_a_rollback_shows_no_place_that_has_since_been_hidden(collection, product, said_before):
    exact = specimen(1, ods_hasEvents=at(52.123456, 4.123456), dwc_informationWithheld=said_before)
    hidden = specimen(1, ods_hasEvents=at(52.1, 4.1), dwc_informationWithheld="Generalised")
    for specimens in ([exact, specimen(2)], [hidden, specimen(2)], [hidden]):
        collection.put(specimens).export(product, "--force")
    assert "generalised or withheld in 1 record" in roll_back(collection, "--to=1", status=1).out
    assert "brings back 1 removed record" in stackroom("export", "rollback", collection.out, "--json").out


@pytest.mark.parametrize("product", ["dwca", "dwc-dp"])
def test_a_rollback_restores_no_image_address_that_a_later_version_replaced(collection, product):
    first = image("a", ods_version=1)
    redacted = first | {"ods:version": 2, "ac:accessURI": "https://example.org/redacted.jpg"}
    for picture in (first, redacted, redacted | {"ods:version": 3, "dcterms:format": "image/jpeg"}):
        collection.put([specimen(1, "a")], [picture]).export(product)
    assert "1 record in an older version" in stackroom("export", "rollback", collection.out, "--json").out
    assert "replaced in 1 media record" in roll_back(collection, status=1).out
    roll_back(collection, "--force")
    assert collection.report(product)["status"] == "rolled_back"


def test_a_product_that_still_has_a_withdrawn_record_is_named(collection):
    collection.put([specimen(1), specimen(2)]).export("dwca", "dwc-dp")
    result = collection.put([specimen(1), specimen(2, ods_status="Tombstone")]).export("dwca", "--force")
    assert "dwc-dp.zip still has 1 record" in result.out


def everything_in(folder):
    """The text of every file, hidden and packed ones too."""
    entries = [*folder.walk(), *(folder / ".stackroom").walk()]
    for entry in entries:
        data = entry.location.read_bytes()
        if entry.name.endswith(".parquet"):
            data = str(pq.read_table(io.BytesIO(data)).to_pylist()).encode()
        yield from members(data).values() if entry.name in FILES.values() else [data]


def test_the_served_folder_names_no_record_that_is_not_in_its_files(collection):
    collection.put([specimen(1), specimen("secret-1")]).export()
    collection.put([specimen(1, "secret-2"), specimen("secret-3", ods_status="Draft")]).export("--force")
    assert "secret-1" in str(collection.listed("dwca", "changes"))
    assert not any(b"secret" in data for data in everything_in(collection.out))
    collection.put([specimen("secret-4", dwc_basisOfRecord="")]).export(status=1)
    assert "secret-4" in str(collection.listed("dwca", "fixes"))
    assert not any(b"secret" in data for data in everything_in(collection.out))
    assert collection.report("dwca")["changes"]["added"] == 1


def test_a_private_folder_may_not_be_served(collection, monkeypatch):
    monkeypatch.setenv("STACKROOM_EXPORTS__PRIVATE_FOLDER", str(collection.out / "private"))
    assert "not served" in collection.put([specimen(1)]).export(status=2).out
