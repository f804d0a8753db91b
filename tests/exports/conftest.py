import json

import httpx
import pytest

from tests.support import search
from tests.support.sheets import Sheets
from tests.support.specimens import Collection


@pytest.fixture
def collection(disk):
    return Collection(disk)


@pytest.fixture
def any_collection(root):
    return Collection(root)


@pytest.fixture(scope="session")
def opensearch(shared):
    with search.opensearch() as url:
        yield url


@pytest.fixture
def proxy(opensearch):
    with search.Proxy(opensearch).started() as started:
        yield started
    httpx.delete(f"{opensearch}/_search/scroll/_all")


@pytest.fixture
def index(proxy, monkeypatch):
    """Loads records into new indices, which commands then read. Returns the flags for that source."""
    names = []

    def load(specimens, media=()):
        for kind, records in (("specimen", specimens), ("media", media)):
            documents = ((record["@id"], json.dumps(record)) for record in records)
            names.append(search.new_index(proxy.upstream, f"digital-{kind}", documents))
            monkeypatch.setenv(f"STACKROOM_EXPORTS__{kind.upper()}_INDEX", names[-1])
        return [f"--elasticsearch={proxy.url}"]

    yield load
    if names:
        httpx.delete(f"{proxy.upstream}/{','.join(names)}", timeout=60)


@pytest.fixture
def sheets(disk):
    return Sheets(disk)
