"""What a user is told when memory runs out."""

from unittest.mock import Mock

import pytest

from flows.runtime import cluster
from tasks.common.errors import BlockedError, Fault


@pytest.mark.parametrize(
    "error", [MemoryError(), RuntimeError("can't start new thread"), OSError(12, "No memory")]
)
def test_running_out_of_memory_gets_a_plain_message(error):
    fault, by_dask = Fault.of(error), RuntimeError("Nanny failed to start.")
    by_dask.__cause__ = error
    assert Fault.of(by_dask) == fault
    assert fault.message.startswith("There is not enough memory")
    assert ("--workers" in fault.remedy, fault.trace) == (True, "")


def test_workers_that_die_as_they_start_get_a_remedy(monkeypatch, tmp_path):
    monkeypatch.setattr(cluster, "LocalCluster", Mock(side_effect=RuntimeError("Nanny failed to start.")))
    with (
        pytest.raises(BlockedError, match=r"want of memory.*fewer --workers"),
        cluster.local_client(2, tmp_path),
    ):
        pass
