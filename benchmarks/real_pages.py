"""Newspapers on pages like real ones, against a plain loop and against `qpdf --check`."""

import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import pikepdf

from benchmarks.measure import Measured, in_turn, measure
from benchmarks.newspapers import PAGES_AN_ISSUE, NewspaperBenchmark
from benchmarks.page_maker import PageMaker
from benchmarks.table import Options, Row

PAGES, MANY_PAGES = 2000, 6000
# qpdf takes minutes over them all, and its time for one page does not depend on the others.
PAGES_FOR_THE_PROGRAM, PAGES_FOR_THE_LIBRARY = 50, 200


def qpdf_loop(benchmark: NewspaperBenchmark, way: str, pages: int) -> Measured:
    """Time qpdf on a sample of the pages, and scale the result by their share of the bytes."""
    files = sorted((benchmark.root / "ftp").iterdir())
    sample = files[:: max(1, len(files) // pages)]
    scale = sum(file.stat().st_size for file in files) / sum(file.stat().st_size for file in sample)
    command = [sys.executable, "-m", "benchmarks.qpdf_loop", way, *map(str, sample)]
    measured = measure(command, benchmark.environment)
    return Measured(measured.seconds * scale, cpu_seconds=measured.cpu_seconds * scale)


def rows(folder: Path, options: Options) -> Iterator[Row]:
    if not shutil.which("qpdf"):
        raise SystemExit("This part needs qpdf, which `make bench` installs.")
    pages = MANY_PAGES if options.large else options.size(PAGES, PAGES_AN_ISSUE)
    benchmark = NewspaperBenchmark(folder, pages, PageMaker().page)
    loop, run, program, library = in_turn(
        options.rounds,
        lambda: benchmark.fresh().loop(),
        lambda: benchmark.fresh().run(),
        lambda: qpdf_loop(benchmark, "program", options.size(PAGES_FOR_THE_PROGRAM, 1)),
        lambda: qpdf_loop(benchmark, "library", options.size(PAGES_FOR_THE_LIBRARY, 1)),
    )
    # qpdf's versions differ several times over in speed, so each row names its own.
    version = subprocess.check_output(["qpdf", "--version"], text=True).split()[2]
    what = f"`newspapers run`, {pages:,} pages like real ones"
    yield Row(what, run.seconds, "plain loop", loop.seconds, 2, run.megabytes)
    yield Row("the same", run.seconds, f"`qpdf --check` {version}", program.seconds, 0.1)
    yield Row("the same", run.seconds, f"qpdf {pikepdf.__libqpdf_version__} in pikepdf", library.seconds, 0.1)
    yield Row("the same, CPU", run.cpu_seconds, "plain loop", loop.cpu_seconds)
    yield Row("the same, CPU", run.cpu_seconds, f"`qpdf --check` {version}", program.cpu_seconds)
