"""Times a whole command, and watches the memory of all its processes."""

import os
import resource
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

STACKROOM = str(Path(sys.executable).with_name("stackroom"))


def clean_environment(home: Path) -> dict[str, str]:
    others = {
        name: value for name, value in os.environ.items() if not name.startswith(("PREFECT_", "STACKROOM_"))
    }
    return others | {"STACKROOM_HOME": str(home), "PREFECT_HOME": str(home / "prefect")}


class Measured(NamedTuple):
    seconds: float
    megabytes: float = 0
    output: str = ""
    cpu_seconds: float = 0


def measure(command: list[str], environment: dict[str, str]) -> Measured:
    """Memory is the peak of the summed resident sizes, so shared libraries count once for each process."""
    started, peak = time.perf_counter(), 0
    cpu_before = _cpu_of_children()
    process = psutil.Popen(command, env=environment, stdout=subprocess.PIPE, text=True)
    while True:
        with suppress(psutil.NoSuchProcess):
            family = [process, *process.children(recursive=True)]
            peak = max(peak, sum(member.memory_info().rss for member in family))
        with suppress(subprocess.TimeoutExpired):
            output, _ = process.communicate(timeout=0.5)
            break
    if process.returncode:
        raise SystemExit(f"{' '.join(command)} exited with {process.returncode}:\n{output[-2000:]}")
    return Measured(time.perf_counter() - started, peak / 10**6, output, _cpu_of_children() - cpu_before)


def _cpu_of_children() -> float:
    """Return the CPU seconds of all the descendants that have ended and been waited for."""
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def in_turn(rounds: int, *commands: Callable[[], Measured]) -> list[Measured]:
    """Each command's median time and highest peak. They take turns, so that noise falls on all alike."""
    results = zip(*([command() for command in commands] for _ in range(rounds)), strict=True)
    return [
        Measured(
            statistics.median(run.seconds for run in runs),
            max(run.megabytes for run in runs),
            runs[-1].output,
            statistics.median(run.cpu_seconds for run in runs),
        )
        for runs in results
    ]
