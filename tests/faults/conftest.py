import os

import pytest

pytest.register_assert_rewrite("tests.faults.harness", "tests.faults.faults", "tests.faults.scenes")

from tests.faults.harness import FaultHarness  # noqa: E402
from tests.faults.tally import Tally  # noqa: E402
from tests.support import search  # noqa: E402


@pytest.fixture(scope="session")
def _harness(tmp_path_factory):
    return FaultHarness(tmp_path_factory.mktemp("harness"))


@pytest.fixture
def harness(_harness, request):
    _harness.service = request.getfixturevalue
    return _harness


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
