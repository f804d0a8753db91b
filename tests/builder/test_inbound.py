"""Which folders of an inbound folder are packages."""

import pytest

from tasks.builder import sample
from tasks.builder.identifiers import key_of
from tasks.builder.intake.inbound import find_deliveries, packages_at
from tests.support.builder import ONE, TWO, codes, tiff

BIBID = key_of(ONE).bibid
FOLDERS = [ONE, f"batch/{ONE.lower()}", f"{BIBID}/00001", f"{BIBID}/VID00001", key_of(ONE).folder]


def found_among(disk, *paths):
    sample.deliver(disk, "inbound", dict.fromkeys(paths, b"x"))
    deliveries, _ = find_deliveries((disk / "inbound").walk())
    return sorted((one.path, one.name) for one in deliveries)


@pytest.mark.parametrize("folder", FOLDERS)
@pytest.mark.parametrize("files", [["tiff/1.tif"], ["tiff/1.tif", "ocr/alto/1.xml"], ["00002/1.tif"]])
def test_the_folder_that_is_named_for_an_item_is_the_package(disk, folder, files):
    assert found_among(disk, *(f"{folder}/{name}" for name in files)) == [(folder, ONE)]
    for place in (folder, folder.rpartition("/")[0]):
        assert [one.name for one in packages_at(disk / f"inbound/{place}".rstrip("/"))] == [ONE]


def test_a_folder_that_only_holds_items_is_no_package(disk):
    found = found_among(disk, f"{ONE}/{ONE}/tiff/1.tif", f"{ONE}/{TWO}/1.tif", f"{TWO}/tiff/Thumbs.db")
    assert found == [(f"{ONE}/{ONE}", ONE), (f"{ONE}/{TWO}", TWO)]


def test_a_page_in_a_subfolder_replaces_its_page_but_not_past_a_mets_in_another(builder):
    builder.load(files={"tiff/1.tif": tiff(1)})
    before = builder.served()["tiff/1.jpg"]
    builder.send(ONE, {"tiff/1.tif": tiff(9)})
    assert builder.poll().counts["loaded"] == 1
    assert builder.served()["tiff/1.jpg"] != before

    builder.send(
        ONE, {"tiff/1.tif": tiff(2), f"mets/{ONE}.mets.xml": sample.mets_for(key_of(ONE), "A title")}
    )
    assert (codes(builder.poll()), builder.packages(builder.failures)) == (["METS_MISNAMED"], [ONE])
