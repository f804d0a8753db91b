"""How many requests the newspapers' daily work makes of S3. These rows have counts in place of seconds."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from benchmarks.measure import STACKROOM, measure
from benchmarks.s3 import counted_s3, environment_for
from benchmarks.table import Options, Row
from tasks.common.processes.batches import in_threads
from tests.support.library import Library, page

_ISSUES, _PAGES = 10, 40


def deliver(library: Library, days: Iterable[int], pages: int) -> None:
    names = [page(number + 1, day=f"202103{day:02}") for day in days for number in range(pages)]
    in_threads(library.deliver, names, 8)


def rows(folder: Path, options: Options) -> Iterator[Row]:
    with counted_s3(folder) as (bucket, traffic):

        def requests(library: Library, *command: str) -> int:
            traffic.clear()
            environment = environment_for(folder / library.root.name, traffic)
            measure([STACKROOM, *library.command(*command, f"--filed={library.filed}")], environment)
            return len(traffic.requests)

        for flags, most in [([], (1500, 700)), (["--move"], (2400, 1200))][: options.size(2, 0)]:
            deliver(library := Library(bucket / f"daily{len(flags)}"), range(1, _ISSUES + 1), _PAGES)
            for command, aim in zip(("run", "file"), most, strict=True):
                what = f"Requests of `{' '.join([command, *flags])}`, {_ISSUES * _PAGES} pages"
                yield Row(what, requests(library, command, *flags), "the most wanted", aim, 1)
                library.ingest()

        library, costs = Library(bucket / "history"), []
        for earlier, today in [(range(1, 3), 3), (range(4, 21), 21)][: options.size(2, 1)]:
            deliver(library, earlier, 2)
            requests(library, "run")
            library.ingest()
            requests(library, "file")
            deliver(library, [today], 2)
            costs.append([requests(library, command) for command in ("run", "file")])
        for what, early, late in zip(
            ("a day's `run`", "`file` with nothing new"), costs[0], costs[-1], strict=True
        ):
            yield Row(f"Requests of {what}, after 20 issues", late, "after 2", early, 1.3)
