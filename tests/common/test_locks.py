"""Locks on roots, which bind every host alike."""

import json
import time

import psutil
import pytest

from tasks.common.errors import BlockedError
from tasks.common.storage import locate
from tasks.common.storage.locks import lock_roots
from tasks.items.ledger import open_ledger
from tests.support.commands import finish, start
from tests.support.library import contents, pages, sips
from tests.support.servers import wait_until


def refuse(root):
    raise TimeoutError(root)


def patiently(root):
    time.sleep(0.1)


def test_a_second_run_waits_for_a_root_until_the_first_lets_go(root):
    with lock_roots([root], 60, refuse), pytest.raises(TimeoutError), lock_roots([root], 60, refuse):
        pass
    with lock_roots([root, root], 60, refuse):
        assert contents(root) == {}


def test_a_lock_is_released_though_its_file_cannot_be_removed(tmp_path):
    root, moved = tmp_path / "root", tmp_path / "moved"
    with lock_roots([locate(root)], 60, refuse):
        root.rename(moved)
    with lock_roots([locate(moved)], 60, refuse):
        assert (moved / ".staging/lock").exists()
    assert not any(moved.iterdir())


def test_a_live_holder_keeps_its_lock_on_s3_past_the_lease(s3):
    give_up_at = time.monotonic() + 4

    def for_a_while(root):
        (patiently if time.monotonic() < give_up_at else refuse)(root)

    with lock_roots([s3], 2, refuse) as check:
        with pytest.raises(TimeoutError), lock_roots([s3], 2, for_a_while):
            pass
        check()


def test_a_lock_of_another_host_is_respected_until_its_lease_lapses(s3):
    theirs = {"host": "another host", "pid": 2**22 + 1, "seconds": 1, "beat": 0}
    (s3 / ".staging/locks/theirs").write_bytes(json.dumps(theirs).encode())
    with pytest.raises(TimeoutError), lock_roots([s3], 60, refuse):
        pass
    with lock_roots([s3], 5, patiently) as check:
        [ours] = (s3 / ".staging/locks").walk()
        ours.location.delete()
        time.sleep(0.6)  # it is looked for ten times in a lease
        with pytest.raises(BlockedError, match="lost its lock"):
            check()


@pytest.fixture
def issues(any_library):
    for day in range(1, 29):
        for month in (1, 2):
            any_library.deliver(pages(1, day=f"2021{month:02}{day:02}"))
    any_library.do("sort")
    return any_library


@pytest.mark.slow
def test_two_hosts_at_once_make_each_sip_once(issues, tmp_path_factory, home, monkeypatch):
    monkeypatch.setenv("STACKROOM_LEDGER", str(home / "ledger.sqlite"))
    homes = [str(tmp_path_factory.mktemp("host")) for _ in range(2)]
    runs = [start(*issues.command("package"), STACKROOM_HOME=home) for home in homes]
    assert sorted(finish(run).counts["sips_made_ready"] for run in runs) == [0, 56]


@pytest.mark.parametrize("root", ["s3"], indirect=True)
def test_a_frozen_run_is_taken_over_and_writes_nothing_when_it_wakes(issues):
    frozen = start(*issues.command("package", "--threads=1"), STACKROOM_LEASE_SECONDS="3")
    wait_until(lambda: sips(issues.ready))
    # Frozen in a transaction, it would hold up the other run until the database ended that.
    with open_ledger() as ledger, ledger.database.writing():
        psutil.Process(frozen.pid).suspend()
    try:
        finish(start(*issues.command("package")))
        before = {path: contents(sip.folder) for path, sip in sips(issues.ready).items()}
    finally:
        psutil.Process(frozen.pid).resume()
    assert "lost its lock" in finish(frozen, status=1).out
    assert len(before) == 56
    assert {path: contents(sip.folder) for path, sip in sips(issues.ready).items()} == before
