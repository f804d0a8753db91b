"""Saved replies that say they are part of an answer."""

import gzip
import json
from unittest.mock import patch

import pytest

from tasks.exports.sources import files
from tests.support.specimens import image, json_lines, specimen


def api(numbers, total=None, **links):
    data = [{"attributes": specimen(n)} for n in numbers]
    return {"data": data, "links": links, "meta": {"totalRecords": total}}


def search(numbers, total, **rest):
    return {"hits": {"total": total, "hits": [{"_source": specimen(n)} for n in numbers]}, **rest}


PARTIAL = {
    "links to a next page": [api([1, 2], next="?pageNumber=2")],
    "links to an earlier page": [api([3], prev="?pageNumber=1", next=None)],
    "has 2 records, and says that there are at least 3": [api([1], "3", next="2"), api([3], 3, prev="2")],
    "has 2 records, and says that there are at least 4": [search([1, 2], {"value": 4})] * 2,
    "has 1 record, and says that there are at least 2": [search([1], {"value": 1, "relation": "gte"})],
    "has 0 records, and says that there are at least 2": [search([], 2)],
    "timed out": [search([1], 1, timed_out=True)],
    "ended early": [search([1], 1, terminated_early=True)],
    "3 of its search's shards failed": [search([1], 1, _shards={"total": 5, "failed": 3})],
    "1 of its search's shards failed": [search([1], 1, _shards={"total": 5, "successful": 4, "failed": 0})],
}
WHOLE = {
    "one page": [api([1, 2, 3], 3, self="1", next=None)],
    "every page": [api([1, 2], 3, next="2"), api([3], 3, prev="1")],
    "a scroll to its empty end": [search([1, 2], 3), search([3], 3), search([], 3)],
    "a scroll of one page": [search([1, 2, 3], 3), search([], 3)],
    "two searches": [search([1, 2], 2, _shards={"total": 2, "successful": 2, "skipped": 1}), search([3], 1)],
}


@pytest.mark.parametrize("said", PARTIAL)
def test_a_partial_answer_is_refused_even_by_force(collection, said):
    collection.put([]).specimens.write_bytes(json.dumps(PARTIAL[said], indent=1).encode())
    assert said in collection.export("doi-list", "--force", status=1).out
    assert collection.data_files() == {}


@pytest.mark.parametrize("case", WHOLE)
def test_a_whole_answer_is_exported_however_its_file_is_shared(collection, case):
    collection.put([]).specimens.write_bytes(json_lines(WHOLE[case]))
    with patch.object(files, "BYTES_PER_PARTITION", 300):
        collection.export("doi-list")
    assert collection.dois() == ["3", "2", "1"]


def test_partial_media_are_refused(collection):
    reply = {"hits": {"total": {"value": 2}, "hits": [{"_source": image("a")}]}}
    collection.put([specimen(1, "a")]).media.write_bytes(gzip.compress(json_lines([reply])))
    assert "media.jsonl is only part" in collection.export("dwca", status=1).out
