import os

import pytest

pytest.register_assert_rewrite("tests.faults.bench", "tests.faults.faults", "tests.faults.scenes")

from tests.faults.bench import Bench  # noqa: E402
from tests.faults.tally import Tally  # noqa: E402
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


def pytest_collection_modifyitems(config, items):
    if os.environ.get("FAULT_SEEDS"):
        tally = Tally(config.cache)
        config.hook.pytest_deselected(items=[item for item in items if tally.has_passed(item.name)])
        items[:] = [item for item in items if not tally.has_passed(item.name)]


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    report = yield
    struck = dict(item.user_properties).get("struck")
    if struck and call.when == "call" and os.environ.get("FAULT_SEEDS"):
        Tally(item.config.cache).note(item.name, *struck, report.passed)
    return report


def pytest_terminal_summary(terminalreporter, config):
    if os.environ.get("FAULT_SEEDS"):
        terminalreporter.section("faults that struck")
        terminalreporter.line("\n".join(Tally(config.cache).lines()))
