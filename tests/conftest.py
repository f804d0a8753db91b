import os
import tempfile
import uuid
from pathlib import Path

import pytest
from hypothesis import settings

# Before Prefect or boto3 is imported: nothing of the developer's own set-up may reach a test.
for name in [name for name in os.environ if name.startswith(("STACKROOM_", "PREFECT_", "AWS_", "DASK_"))]:
    del os.environ[name]
_SCRATCH = tempfile.TemporaryDirectory(prefix="stackroom-tests-")
os.environ |= {
    # So that child processes find these tests before the package `tests` that ocfl-py's pairtree installs.
    "PYTHONPATH": os.pathsep.join(
        filter(None, [str(Path(__file__).parents[1]), os.environ.get("PYTHONPATH")])
    ),
    "PREFECT_HOME": f"{_SCRATCH.name}/prefect",
    "PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL": "CRITICAL",
    # Thousands of runs come straight after their deliveries. The tests of watching turn it on.
    "STACKROOM_NEWSPAPERS__WATCH_SECONDS": "0",
    "AWS_ACCESS_KEY_ID": "test-key",
    "AWS_SECRET_ACCESS_KEY": "test-secret",
    "AWS_DEFAULT_REGION": "us-east-1",
    "AWS_EC2_METADATA_DISABLED": "true",
    "AWS_CONFIG_FILE": os.devnull,
    "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
    # Nothing listens here, so a test that forgets the S3 fixture cannot reach AWS.
    "AWS_ENDPOINT_URL": "http://127.0.0.1:1",
}

pytest.register_assert_rewrite("tests.support")

from flows.runtime.server import local_server  # noqa: E402
from tasks.common.storage import S3Access, locate  # noqa: E402
from tasks.items.ledger import open_ledger  # noqa: E402
from tasks.items.ledger.database import Database  # noqa: E402
from tests.support import SHARED, servers  # noqa: E402
from tests.support.builder import BuilderLibrary  # noqa: E402
from tests.support.counting_proxy import counting_proxy  # noqa: E402
from tests.support.library import Library  # noqa: E402

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=150)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="count a skipped test as failed")
    parser.addoption("--every-write", action="store_true", help="kill at each write, not at a sample")


# What `make test` does without: servers, browsers, other people's files and injected faults.
_SLOW_FIXTURES = {"shared", "s3_endpoint", "prefect_api", "scheduler", "postgresql", "new_core", "browser"}
_SLOW_PARAMETERS = {"root": "s3", "to": "s3", "ledger": "postgresql", "where": "on_postgresql"}
_SLOW_FOLDERS = {"faults", "kubernetes"}


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        parameters = item.callspec.params if hasattr(item, "callspec") else {}
        if (
            _SLOW_FIXTURES.intersection(item.fixturenames)
            or any(parameters.get(name) == value for name, value in _SLOW_PARAMETERS.items())
            or item.path.parent.name in _SLOW_FOLDERS
        ):
            item.add_marker(pytest.mark.slow)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.skipped and item.config.getoption("--no-skips"):
        report.outcome, report.longrepr = "failed", f"Skipping is not allowed: {report.longrepr}"
    return report


def pytest_unconfigure():
    _SCRATCH.cleanup()


@pytest.fixture(scope="session")
def ledger_statements():
    return []


@pytest.fixture(autouse=True)
def quick_new_ledgers(request, ledger_statements, monkeypatch):
    """Most tests make a ledger. A new one in SQLite repeats what the migrations did to the first."""
    upgrade, statements = Database._upgrade, ledger_statements

    def replay(database, transaction, migrations):
        run = transaction.connection.exec_driver_sql
        if not transaction.is_sqlite or run("SELECT 1 FROM sqlite_master").first():
            upgrade(database, transaction, migrations)
        elif statements:
            for statement in statements:
                run(statement)
            run("UPDATE identity SET id = ?", (uuid.uuid4().hex,))
        else:
            upgrade(database, transaction, migrations)
            statements.extend(
                list(transaction.connection.connection.iterdump())[1:-1]
            )  # less BEGIN and COMMIT

    if not request.node.get_closest_marker("migrations"):
        monkeypatch.setattr(Database, "_upgrade", replay)


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("STACKROOM_HOME", str(folder))
    monkeypatch.chdir(tmp_path_factory.mktemp("cwd"))
    return folder


@pytest.fixture(scope="session")
def shared():
    if not SHARED.is_dir():
        pytest.skip("needs the samples and schemas in ../shared")
    return SHARED


@pytest.fixture(scope="session")
def s3_endpoint(tmp_path_factory):
    with servers.seaweedfs(tmp_path_factory.mktemp("s3")) as endpoint:
        yield endpoint


@pytest.fixture
def s3(s3_endpoint, monkeypatch):
    """An empty prefix on the S3 server, which commands are set up to reach."""
    monkeypatch.setenv("STACKROOM_S3__ENDPOINT_URL", s3_endpoint)
    return locate(f"s3://{servers.BUCKET}/{uuid.uuid4().hex[:8]}", S3Access(s3_endpoint))


@pytest.fixture
def traffic(s3, s3_endpoint, monkeypatch):
    """The requests that commands make to S3."""
    with counting_proxy(s3_endpoint) as counted:
        monkeypatch.setenv("STACKROOM_S3__ENDPOINT_URL", counted.url)
        yield counted


@pytest.fixture
def disk(tmp_path):
    return locate(tmp_path)


@pytest.fixture(params=["disk", "s3"])
def root(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def library(disk):
    return Library(disk)


@pytest.fixture
def any_library(root):
    return Library(root)


def _quick(root, monkeypatch):
    builder = BuilderLibrary(root / "library", monkeypatch)
    builder.configure(ocr=False)
    return builder


@pytest.fixture
def builder(disk, monkeypatch):
    """A library on disk, with OCR turned off."""
    return _quick(disk, monkeypatch)


@pytest.fixture
def any_builder(root, monkeypatch):
    return _quick(root, monkeypatch)


@pytest.fixture(scope="session")
def prefect_api(tmp_path_factory):
    with local_server(tmp_path_factory.mktemp("prefect")) as url:
        yield url


@pytest.fixture(scope="session")
def scheduler(tmp_path_factory):
    with servers.dask_cluster(tmp_path_factory.mktemp("dask"), workers=2) as address:
        yield address


@pytest.fixture(scope="session")
def postgresql():
    with servers.postgresql() as address:
        yield address


@pytest.fixture
def on_postgresql(postgresql, monkeypatch):
    monkeypatch.setenv("STACKROOM_LEDGER", servers.new_database(postgresql))


@pytest.fixture(params=["sqlite", "postgresql"])
def ledger(request):
    """An empty ledger, which commands use too."""
    if request.param == "postgresql":
        request.getfixturevalue("on_postgresql")
    with open_ledger() as opened:
        yield opened


@pytest.fixture(scope="session")
def new_core(tmp_path_factory):
    with servers.solr(tmp_path_factory.mktemp("solr")) as make:
        yield make


@pytest.fixture
def browser():
    from tests.support.browser import chromium

    with chromium() as running:
        yield running
