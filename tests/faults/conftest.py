import pytest

pytest.register_assert_rewrite("tests.faults.bench", "tests.faults.faults", "tests.faults.scenes")

from tests.faults.bench import Bench  # noqa: E402
from tests.support import search  # noqa: E402


@pytest.fixture(scope="session")
def _bench(tmp_path_factory):
    return Bench(tmp_path_factory.mktemp("bench"))


@pytest.fixture
def bench(_bench, request):
    _bench.service = request.getfixturevalue
    return _bench


@pytest.fixture(scope="session")
def search_proxy(shared):
    with search.opensearch() as url, search.Proxy(url).started() as proxy:
        yield proxy
