"""Each benchmark still runs. At this size its figures mean nothing, so none is looked at."""

import subprocess
import sys

import pytest

from benchmarks import PARTS
from tests.support import PROJECT

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("part", PARTS)
def test_a_benchmark_gives_its_rows(part, shared):
    command = [sys.executable, "-m", "benchmarks", "--tiny", part]
    ended = subprocess.run(command, cwd=PROJECT, capture_output=True, text=True)
    assert ended.returncode == 0, ended.stderr
    heading, _, *rows = ended.stdout.splitlines()
    assert {row.count("|") for row in rows} == {heading.count("|")}
