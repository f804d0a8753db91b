"""Newspapers against a plain loop."""

import json
import os
import shutil
import sys
from collections.abc import Callable, Iterator
from datetime import date, timedelta
from pathlib import Path

from benchmarks.measure import STACKROOM, Measured, clean_environment, in_turn, measure
from benchmarks.table import Options, Row
from tasks.newspapers.naming.names import compact
from tasks.newspapers.sample import page_pdf

TITLES, PAGES_AN_ISSUE, KILOBYTES = 50, 40, 295


def uncompressed_pages() -> Callable[[int], bytes]:
    """Return a maker of pages that have nothing to decode."""
    pdf = page_pdf("Benchmark", KILOBYTES)
    # Eight bytes of the photograph make each file differ.
    return lambda index: pdf[:-600] + index.to_bytes(8) + pdf[-592:]


def make_delivery(root: Path, pages: int, make_page: Callable[[int], bytes]) -> None:
    rows = [
        f"99{number:010}2836|Title {number}|parent_grouping|T{number:02}|ED1|200|0"
        for number in range(TITLES)
    ]
    header = "MMSID|title_parent|processing_type|title_code|section_codes|Access|Magazine"
    (root / "titles.csv").write_text("\n".join([header, *rows]))
    (root / "ftp").mkdir()
    for index in range(pages):
        issue, page = divmod(index, PAGES_AN_ISSUE)
        day, title = divmod(issue, TITLES)
        name = f"T{title:02}ED1-{compact(date(2016, 1, 1) + timedelta(day))}-{page + 1:03}.pdf"
        (root / "ftp" / name).write_bytes(make_page(index))


class NewspaperBenchmark:
    """A made-up delivery of so many pages, and the timed commands that work on it."""

    def __init__(self, root: Path, pages: int, make_page: Callable[[int], bytes] | None = None) -> None:
        root.mkdir(exist_ok=True)
        make_delivery(root, pages, make_page or uncompressed_pages())
        self.root, self.out, self.issues = root, root / "out", pages // PAGES_AN_ISSUE
        self.environment = clean_environment(self.out / "home")

    def fresh(self) -> "NewspaperBenchmark":
        shutil.rmtree(self.out, ignore_errors=True)
        self.out.mkdir()
        os.sync()  # what an earlier command left unwritten must not be charged to the next
        return self

    def loop(self) -> Measured:
        folders = [str(self.root / "ftp"), str(self.out / "once"), str(self.out / "twice")]
        return measure([sys.executable, "-m", "benchmarks.plain_loop", *folders], self.environment)

    def stackroom(self, *arguments: str) -> Measured:
        sheet = f"--spreadsheet={self.root / 'titles.csv'}"
        return measure([STACKROOM, *arguments, sheet, "--json"], self.environment)

    def run(self, expected: str = "sips_made_ready") -> Measured:
        folders = [f"--{name}={self.out / name}" for name in ("sorted", "ready", "review")]
        return self.checked(
            self.stackroom("newspapers", "run", f"--ftp={self.root / 'ftp'}", *folders), expected
        )

    def fairfax(self) -> Measured:
        common = ["fairfax", "-c", f"--forReviewFolder={self.out / 'review'}"]
        sort = [
            "--preProcess",
            f"--sourceFolder={self.root / 'ftp'}",
            f"--targetPreProcessingFolder={self.out / 'sorted'}",
        ]
        package = [
            "--readyForIngestion",
            f"--sourceFolder={self.out / 'sorted'}",
            f"--targetForIngestionFolder={self.out / 'ready'}",
        ]
        first = self.stackroom(*common, *sort)
        second = self.stackroom(*common, *package, "--forIngestionProcessingTypes=parent_grouping")
        both = Measured(first.seconds + second.seconds, max(first.megabytes, second.megabytes), second.output)
        return self.checked(both, "sips_made_ready")

    def checked(self, measured: Measured, count: str) -> Measured:
        counts = json.loads(measured.output)["counts"]
        if counts[count] != self.issues:
            raise SystemExit(f"Expected {count} to be {self.issues}: {counts}")
        return measured


def rows(folder: Path, options: Options) -> Iterator[Row]:
    for pages, aim in [(PAGES_AN_ISSUE, None)] if options.tiny else [(2000, None), (20_000, 0.7)]:
        benchmark = NewspaperBenchmark(folder / str(pages), pages)
        loop, run, again, fairfax = in_turn(
            options.rounds,
            lambda benchmark=benchmark: benchmark.fresh().loop(),
            lambda benchmark=benchmark: benchmark.fresh().run(),
            lambda benchmark=benchmark: benchmark.run("sips_unchanged"),
            lambda benchmark=benchmark: benchmark.fresh().fairfax(),
        )
        for what, measured, its_aim in (
            (f"`newspapers run`, {pages:,} pages", run, aim),
            ("the same again, nothing changed", again, None),
            ("`fairfax`, as two commands", fairfax, None),
        ):
            yield Row(what, measured.seconds, "plain loop", loop.seconds, its_aim, measured.megabytes)
