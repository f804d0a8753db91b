"""SIGKILL just before a write: each in turn with `--every-write`, and otherwise two in the midst."""

from itertools import product

from tests.faults import scenes
from tests.faults.harness import Play
from tests.support.commands import is_killed_at, stackroom

IN_TURN = "--workers=0", "--threads=1"
NEWSPAPERS = scenes.FirstDelivery, scenes.LatePage, scenes.ResentPage, scenes.Filing


def pytest_generate_tests(metafunc):
    kinds = [*NEWSPAPERS, scenes.Poll, scenes.Export, scenes.Replication, scenes.Repair, scenes.Restore]
    on_s3 = kinds if metafunc.config.getoption("--every-write") else [scenes.ResentPage, scenes.Export]
    metafunc.parametrize(("kind", "storage"), [*product(kinds, ["disk"]), *product(on_s3, ["s3"])])


def test_after_sigkill_at_any_write_the_same_command_finishes_the_job(harness, kind, storage, pytestconfig):
    play = Play(kind, storage, IN_TURN if kind in NEWSPAPERS else ())
    calm = harness.calm(play)
    writes = sum(moment.verb == "write" for moment in calm.moments)
    assert writes > calm.least_writes
    steps = (
        range(1, writes + 1) if pytestconfig.getoption("--every-write") else [writes // 3, writes * 2 // 3]
    )
    for step in steps:
        print(f"Write {step} of {writes}")
        with harness.staged(play) as scene:
            # Threads make one run a few writes shorter than another.
            assert is_killed_at(step, scene.command) or step > writes * 0.9
            scene.assert_nothing_is_lost_or_half_made(calm)
            stackroom(*scene.command)
            harness.assert_is_as_if_undisturbed(scene, calm)
