"""The builder against ImageMagick and the tesseract command: `python -m benchmarks.builder`.

It reads the real scans in ../shared/builder/scans.
"""

import argparse
import json
import os
import re
import resource
import shutil
import statistics
import subprocess
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from functools import partial
from pathlib import Path

import psutil
import pyvips

from benchmarks import builder_library
from benchmarks.measure import STACKROOM, clean_environment, measure
from tasks.builder import sample
from tasks.builder.files import images
from tasks.builder.files.jobs import Recipe, make_page
from tasks.builder.files.plan import Role
from tasks.builder.identifiers import Key
from tasks.common.settings.builder import BuilderSettings
from tasks.common.storage import locate

SCANS = Path(__file__).parents[2] / "shared/builder/scans"
KEY = Key("BE00000001", "00001")
# German pages with ground truth: bitonal roman type at 600 dpi, and colour Fraktur.
PAGES = (
    *("bebel_frau_1879_0146.tif", "bebel_frau_1879_0176.tif", "bebel_frau_1879_0186.tif"),
    *("clauren_mimil_1815_0023.jpg", "laube_europa0202_1837_0105.jpg"),
)


def as_tiff(name: str) -> bytes:
    path = SCANS / name
    return path.read_bytes() if name.endswith(".tif") else pyvips.Image.new_from_file(path).tiffsave_buffer()


def image_magick(master: Path, layers: int, bands: int) -> None:
    """The same three files. ImageMagick keeps its own wavelet and number of levels."""
    rates = ",".join(f"{rate:.1f}" for rate in images.layer_rates(layers, bands))
    coding = {"rate": rates, "progression-order": "RLCP"}
    jp2 = [word for name, value in coding.items() for word in ("-define", f"jp2:{name}={value}")]
    stem = master.with_suffix("")
    for options in (
        ["-resize", "150x300", "-quality", "85", f"{stem}thm.jpg"],
        ["-resize", "630x1000", "-quality", "85", f"{stem}.jpg"],
        ["-depth", "8", *jp2, "-extract", "1024x1024", f"{stem}.jp2"],
    ):
        subprocess.run(["convert", master, *options], check=True)


def cpu_seconds(work: Callable[[], object], rounds: int) -> float:
    def used() -> float:
        return sum(
            sum(resource.getrusage(who)[:2]) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)
        )

    times = []
    for _ in range(rounds):
        before = used()
        work()
        times.append(used() - before)
    return statistics.median(times)


def derivatives(root: Path, rounds: int) -> None:
    master = root / "colour.tif"
    master.write_bytes(as_tiff("ruempler_gartenbau_1882_0018.jpg"))
    print("| Layers | ImageMagick, CPU s | stackroom, CPU s | Ratio |\n|---|---|---|---|")
    for layers in (25, 8, 1):
        recipe = Recipe.of(BuilderSettings(jp2_layers=layers), master.name, 0, "")

        def ours(recipe: Recipe = recipe) -> None:
            with master.open("rb") as file:
                made = make_page(file, recipe, [Role.THUMBNAIL, Role.JPEG, Role.JP2])
            for role, data in made.files.items():
                (root / f"ours{role}").write_bytes(data)

        theirs, own = (
            cpu_seconds(lambda layers=layers: image_magick(master, layers, 3), rounds),
            cpu_seconds(ours, rounds),
        )
        print(f"| {layers} | {theirs:.2f} | {own:.2f} | {own / theirs:.2f} |", flush=True)


def recall(folder: Path, pages: dict[str, str]) -> float:
    """The share of the ground truth's words that were found, whatever their order and case."""
    found = total = 0
    for name, source in pages.items():
        truth, read = (
            Counter(re.findall(r"\w+", path.read_text().lower()))
            for path in ((SCANS / source).with_suffix(".gt.txt"), (folder / name).with_suffix(".txt"))
        )
        found, total = found + (truth & read).total(), total + truth.total()
    return 100 * found / total


def serial_loop(folder: Path, pages: dict[str, str]) -> dict[str, float]:
    """Seconds for the loop that makes the same files, and for two that make do with less."""
    spent = Counter[str]()
    plain = {name: value for name, value in os.environ.items() if name != "OMP_THREAD_LIMIT"}
    for name, source in pages.items():
        master, bands = folder / name, 1 if source.endswith(".tif") else 3
        command = ["tesseract", master, master.with_suffix(""), "-l", "deu"]
        ocr = partial(subprocess.run, command, check=True, capture_output=True)
        steps = {
            "25 layers": partial(image_magick, master, 25, bands),
            "1 layer": partial(image_magick, master, 1, bands),
            "1 thread": partial(ocr, env=plain | {"OMP_THREAD_LIMIT": "1"}),
            "threads": partial(ocr, env=plain),
        }
        for step, work in steps.items():
            started = time.perf_counter()
            work()
            spent[step] += time.perf_counter() - started
    return {
        "serial loop": spent["25 layers"] + spent["threads"],
        "the same, with one JPEG 2000 layer": spent["1 layer"] + spent["threads"],
        "the same, and `OMP_THREAD_LIMIT=1`": spent["1 layer"] + spent["1 thread"],
    }


def package(root: Path, count: int, loop_pages: int) -> None:
    pages = {f"{number + 1:05}.tif": PAGES[number % len(PAGES)] for number in range(count)}
    files = {name: as_tiff(source) for name, source in pages.items()}
    mets = sample.mets_for(KEY, "Benchmark", files, mods={"language/languageTerm": "ger"})
    sample.deliver(locate(root / "library/inbound"), str(KEY), files | {KEY.mets_name: mets})
    sample.deliver(locate(root), "loop", files)
    psutil.cpu_percent(percpu=True)
    command = [STACKROOM, "builder", "poll", f"--library={root / 'library'}", "--settle=0", "--json"]
    ours = measure(command, clean_environment(root / "home"))
    busy = " and ".join(f"{share:.0f}%" for share in psutil.cpu_percent(percpu=True))
    if (counts := json.loads(ours.output)["counts"])["pages_made"] != count or counts["incomplete"]:
        raise SystemExit(f"The package was not completed: {ours.output}")
    own_recall = recall(root / "library/resources" / KEY.folder, pages)
    print("| Command | Seconds | Of stackroom's | Word recall |\n|---|---|---|---|")
    print(f"| `builder poll` | {ours.seconds:.0f} | 1.00 | {own_recall:.1f}% |", flush=True)
    looped = dict(list(pages.items())[:loop_pages])
    for name, sampled in serial_loop(root / "loop", looped).items():
        seconds = sampled * count / len(looped)
        share = recall(root / "loop", looped)
        print(f"| {name} | {seconds:.0f} | {seconds / ours.seconds:.2f} | {share:.1f}% |")
    print(f"The cores were {busy} busy, and the peak was {ours.megabytes:.0f} MB.", flush=True)


def main() -> None:
    parts = ["derivatives", "package", "library"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--pages", type=int, default=40)
    parser.add_argument("--loop-pages", type=int, help="time the loop on this many pages, and scale it up")
    parser.add_argument("--items", type=int, nargs="+", default=[0, 30_000, 300_000])
    given = parser.parse_args()
    if {"derivatives", "package"} & set(given.only) and not (SCANS.is_dir() and shutil.which("convert")):
        raise SystemExit(f"This needs ImageMagick, and the scans in {SCANS}.")
    work: dict[str, Callable[[Path], None]] = {
        "derivatives": lambda root: derivatives(root, given.rounds),
        "package": lambda root: package(root, given.pages, given.loop_pages or given.pages),
        "library": lambda root: builder_library.run(root, given.items, given.rounds),
    }
    for name in given.only:
        with tempfile.TemporaryDirectory(prefix="stackroom-benchmark-") as folder:
            work[name](Path(folder))
        print()


if __name__ == "__main__":
    main()
