"""Strike a run at a random moment, run the same command again, and get the same result."""

import os
import random
from contextlib import nullcontext
from itertools import product
from typing import NamedTuple

from tests.faults import faults, scenes
from tests.faults.harness import Play, ended

STORAGES = "disk", "s3"
SCENES = scenes.MovedDelivery, scenes.Filing, scenes.Poll, scenes.Export, scenes.Audit
SCENES += scenes.Replication, scenes.Repair, scenes.Restore
ANYWHERE = faults.KillFlow, faults.KillFlowOnDask, faults.KillWorker
ANYWHERE += faults.StopPostgresql, faults.FillDisk, faults.RunTwice
WITH_MARKERS = scenes.LatePage, scenes.Filing, scenes.Poll
COMBINATIONS = [
    *product(WITH_MARKERS, ["disk"], [faults.EmptyRoot, faults.AliasRoot]),
    *product(WITH_MARKERS, STORAGES, [faults.LoseLedger, faults.RestoreLedger]),
    *product([scenes.MovedDelivery, scenes.Poll], ["disk"], [faults.OpenSource]),
    *product(SCENES, STORAGES, ANYWHERE),
    *product(SCENES, ["disk"], [faults.CloseFolder]),
    *product(SCENES, ["s3"], [faults.StopS3]),
    *product([scene for scene in SCENES if scene.source], STORAGES, [faults.ChangeSource]),
    *product([scenes.IndexedPoll], STORAGES, [faults.StopSolr]),
    *product([scenes.SearchExport], STORAGES, [faults.StopSearch]),
]
# On disk these are quick, so each seed draws them more than once.
DRAWS = {faults.KillFlow: 8, faults.FillDisk: 7, faults.CloseFolder: 7, faults.ChangeSource: 6}
DRAWS |= {faults.RunTwice: 3, faults.StopPostgresql: 2, faults.EmptyRoot: 7, faults.AliasRoot: 2}
DRAWS |= {faults.LoseLedger: 3, faults.RestoreLedger: 3, faults.OpenSource: 3}
SHORT_FORM = [
    (scenes.MovedDelivery, "disk", faults.KillFlowOnDask),
    (scenes.MovedDelivery, "disk", faults.KillWorker),
    (scenes.MovedDelivery, "disk", faults.RunTwice),
    (scenes.MovedDelivery, "disk", faults.ChangeSource),
    (scenes.MovedDelivery, "disk", faults.OpenSource),
    (scenes.LatePage, "disk", faults.LoseLedger),
    (scenes.Filing, "disk", faults.CloseFolder),
    (scenes.Filing, "disk", faults.AliasRoot),
    (scenes.Filing, "disk", faults.EmptyRoot),
    (scenes.Poll, "disk", faults.RestoreLedger),
    (scenes.Poll, "disk", faults.FillDisk),
    (scenes.Poll, "s3", faults.KillFlow),
    (scenes.Export, "disk", faults.RunTwice),
    (scenes.Export, "s3", faults.StopS3),
    (scenes.Audit, "disk", faults.StopPostgresql),
    (scenes.Replication, "disk", faults.RunTwice),
    (scenes.Repair, "disk", faults.FillDisk),
]


class Case(NamedTuple):
    scene: type
    storage: str
    fault: type
    seed: str

    def __str__(self):
        return f"{self.scene.__name__}-{self.storage}-{self.fault.__name__}-{self.seed}"


def pytest_generate_tests(metafunc):
    cases = [
        Case(scene, storage, fault, f"{seed}.{draw}")
        for seed in os.environ.get("FAULT_SEEDS", "").split()
        for draw in range(max(DRAWS.values()))
        for scene, storage, fault in COMBINATIONS
        if draw == 0 or (storage == "disk" and draw < DRAWS.get(fault, 0))
    ]
    metafunc.parametrize("case", cases or [Case(*combination, "0.0") for combination in SHORT_FORM], ids=str)


def test_after_a_fault_the_same_command_finishes_the_job(case, harness, record_property):
    chance = random.Random(str(case))
    fault = case.fault(harness, chance)
    play = Play(case.scene, case.storage, fault.flags, fault.postgresql)
    calm = harness.calm(play)
    chances = sum(fault.suits(moment, calm) for moment in calm.moments)
    with harness.small_disk() if case.fault is faults.FillDisk else nullcontext():
        # Threads make one run a few steps shorter than another. If it ends first, an earlier step is drawn.
        while True:
            assert chances, "the fault has no moment to strike at"
            chances = chance.randrange(chances)
            with harness.staged(play) as scene, harness.start(scene) as run:
                suitable = (moment for moment in run.moments() if fault.suits(moment, scene))
                if moment := next((one for at, one in enumerate(suitable) if at == chances), None):
                    print(f"Struck at chance {chances}: {moment}")
                    try:
                        disturb_and_recover(harness, fault, run, moment, scene, calm)
                    finally:
                        record_property("struck", [scene.pipeline, fault.kind, run.process.exitcode])
                    return


def disturb_and_recover(harness, fault, run, moment, scene, calm):
    with fault.strike(run, moment, scene):
        run.wait()
    fault.judge(run, scene, calm)
    harness.run(scene)  # at once, even if a killed run's workers are still ending
    ended(run)
    fault.assert_recovered(scene, calm)
