import pytest

from tasks.common.storage import locate
from tests.support.replicas import Replicas


@pytest.fixture
def elsewhere(tmp_path_factory):
    return locate(tmp_path_factory.mktemp("elsewhere"))


@pytest.fixture
def replica(elsewhere, monkeypatch):
    """One replica on disk."""
    return Replicas(monkeypatch, elsewhere / "second")


@pytest.fixture
def replicas(elsewhere, monkeypatch):
    """Two replicas on disk."""
    return Replicas(monkeypatch, elsewhere / "second", elsewhere / "third")
