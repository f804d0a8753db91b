"""Newspapers against a plain loop: `python -m benchmarks.newspapers`."""

import argparse
import json
import os
import shutil
import statistics
import sys
import tempfile
from datetime import date, timedelta
from pathlib import Path

from benchmarks.measure import STACKROOM, Measured, clean_environment, measure
from tasks.newspapers.names import compact
from tasks.newspapers.sample import page_pdf

TITLES = 50


def make_delivery(root: Path, pages: int, pages_an_issue: int, kilobytes: int) -> None:
    rows = [
        f"99{number:010}2836|Title {number}|parent_grouping|T{number:02}|ED1|200|0"
        for number in range(TITLES)
    ]
    header = "MMSID|title_parent|processing_type|title_code|section_codes|Access|Magazine"
    (root / "titles.csv").write_text("\n".join([header, *rows]))
    (root / "ftp").mkdir()
    pdf = page_pdf("Benchmark", kilobytes)
    for index in range(pages):
        issue, page = divmod(index, pages_an_issue)
        day, title = divmod(issue, TITLES)
        name = f"T{title:02}ED1-{compact(date(2016, 1, 1) + timedelta(day))}-{page + 1:03}.pdf"
        # Eight bytes of the photograph make each file differ.
        (root / "ftp" / name).write_bytes(pdf[:-600] + index.to_bytes(8) + pdf[-592:])


class Bench:
    def __init__(self, root: Path, issues: int) -> None:
        self.root, self.out, self.issues = root, root / "out", issues
        self.environment = clean_environment(self.out / "home")

    def fresh(self) -> "Bench":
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


def compare(
    folder: Path, pages: int, pages_an_issue: int, kilobytes: int, rounds: int
) -> dict[str, list[Measured]]:
    results: dict[str, list[Measured]] = {
        "plain loop": [],
        "newspapers run": [],
        "rerun": [],
        "fairfax, two commands": [],
    }
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        make_delivery(Path(scratch), pages, pages_an_issue, kilobytes)
        bench = Bench(Path(scratch), -(-pages // pages_an_issue))
        for _ in range(rounds):
            results["plain loop"].append(bench.fresh().loop())
            results["newspapers run"].append(bench.fresh().run())
            results["rerun"].append(bench.run("sips_unchanged"))
            results["fairfax, two commands"].append(bench.fresh().fairfax())
    return results


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pages", type=int, nargs="+", default=[2000, 20_000], help="each is a delivery")
    parser.add_argument("--pages-an-issue", type=int, default=40)
    parser.add_argument("--kilobytes", type=int, default=295)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument(
        "--folder", type=Path, default=tempfile.gettempdir(), help="needs 3 times the delivery"
    )
    given = parser.parse_args()
    print("| Pages | Command | Median seconds | Range | Of the loop | Peak MB |\n|---|---|---|---|---|---|")
    for pages in given.pages:
        results = compare(given.folder, pages, given.pages_an_issue, given.kilobytes, given.rounds)
        loop = statistics.median(result.seconds for result in results["plain loop"])
        for name, measured in results.items():
            times, peak = (
                [result.seconds for result in measured],
                max(result.megabytes for result in measured),
            )
            median = statistics.median(times)
            spread = f"{min(times):.1f} to {max(times):.1f}"
            print(f"| {pages:,} | {name} | {median:.1f} | {spread} | {median / loop:.2f} | {peak:.0f} |")


if __name__ == "__main__":
    main()
