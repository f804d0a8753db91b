"""How many requests each pipeline's work makes of S3. These rows have counts in place of seconds."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from benchmarks.measure import STACKROOM, measure
from benchmarks.s3 import counted_s3, environment_for
from benchmarks.table import Options, Row
from tasks.common.processes.batches import in_threads
from tasks.common.storage import Location, locate
from tests.support.builder import BuilderLibrary, noisy_tiff
from tests.support.counting_proxy import Traffic
from tests.support.library import Library, page
from tests.support.specimens import Collection, json_lines, specimen

_ISSUES, _PAGES = 10, 40


def deliver(library: Library, days: Iterable[int], pages: int) -> None:
    names = [page(number + 1, day=f"202103{day:02}") for day in days for number in range(pages)]
    in_threads(library.deliver, names, 8)


def builder_rows(folder: Path, bucket: Location, traffic: Traffic) -> Iterator[Row]:
    environment = environment_for(folder / "builder", traffic)
    library = BuilderLibrary(bucket / "library", None)

    def poll() -> int:
        traffic.clear()
        measure([STACKROOM, *map(str, library.arguments("poll", "--settle=0"))], environment)
        return len(traffic.requests)

    poll()  # begins the library
    library.deliver(files={f"{number}.tif": noisy_tiff(number) for number in (1, 2)})
    yield Row("Requests of a poll with a package of 0.64 MB", poll(), "the most wanted", 200, 1)
    yield Row("MB that it moves", traffic.bytes / 1e6, "the most wanted", 8, 1)
    yield Row("Requests of an idle poll", poll(), "the most wanted", 10, 1)


def export_rows(folder: Path, bucket: Location, traffic: Traffic) -> Iterator[Row]:
    (source := bucket / "specimens.jsonl").write_bytes(data := json_lines(map(specimen, range(20_000))))
    command = Collection(locate(folder)).command("dwca", source=[f"--specimens={source}"])
    traffic.clear()
    measure([STACKROOM, *command], environment_for(folder / "exports", traffic))
    yield Row("MB that an export reads from S3", traffic.bytes / 1e6, "its input", len(data) / 1e6, 1.01)


def rows(folder: Path, options: Options) -> Iterator[Row]:
    with counted_s3(folder) as (bucket, traffic):
        if not options.tiny:
            yield from builder_rows(folder, bucket, traffic)
            yield from export_rows(folder, bucket, traffic)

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
