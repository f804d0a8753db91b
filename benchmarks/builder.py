"""The builder against ImageMagick and the tesseract command.

It reads the real scans in ../shared/builder/scans.
"""

import json
import os
import re
import resource
import shutil
import statistics
import subprocess
import time
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import pyvips

from benchmarks.measure import STACKROOM, clean_environment, measure
from benchmarks.table import Options, Row
from tasks.builder import sample
from tasks.builder.derivatives import images
from tasks.builder.derivatives.pages import PageSettings, make_page
from tasks.builder.derivatives.planning import OutputRole
from tasks.builder.derivatives.tesseract import Engine
from tasks.builder.identifiers import Key
from tasks.builder.settings import BuilderSettings
from tasks.common.storage import locate

SCANS = Path(__file__).parents[2] / "shared/builder/scans"
KEY = Key("BE00000001", "00001")
# German pages with ground truth: bitonal roman type at 600 dpi, and colour Fraktur.
PAGES = (
    *("bebel_frau_1879_0146.tif", "bebel_frau_1879_0176.tif", "bebel_frau_1879_0186.tif"),
    *("clauren_mimil_1815_0023.jpg", "laube_europa0202_1837_0105.jpg"),
)


def as_tiff(name: str, tiny: bool) -> bytes:
    path = SCANS / name
    if tiny:
        return pyvips.Image.new_from_file(path).crop(600, 1000, 900, 300).tiffsave_buffer()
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


def derivatives(root: Path, rounds: int, tiny: bool) -> Iterator[Row]:
    master = root / "colour.tif"
    master.write_bytes(as_tiff("ruempler_gartenbau_1882_0018.jpg", tiny))
    for layers in (25, 1):
        options = PageSettings.of(BuilderSettings(jp2_layers=layers), master.name, 0, Engine("", ""))

        def ours(options: PageSettings = options) -> None:
            with master.open("rb") as file:
                made = make_page(file, options, [OutputRole.THUMBNAIL, OutputRole.JPEG, OutputRole.JP2])
            for role, data in made.files.items():
                (root / f"ours{role}").write_bytes(data)

        theirs, own = (
            cpu_seconds(lambda layers=layers: image_magick(master, layers, 3), rounds),
            cpu_seconds(ours, rounds),
        )
        yield Row(f"A colour page's derivatives, `jp2_layers` {layers}, CPU", own, "ImageMagick", theirs, 0.5)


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


def package(root: Path, count: int, loop_pages: int, tiny: bool) -> Iterator[Row]:
    pages = {f"{number + 1:05}.tif": PAGES[number % len(PAGES)] for number in range(count)}
    files = {name: as_tiff(source, tiny) for name, source in pages.items()}
    mets = sample.mets_for(KEY, "Benchmark", files, mods={"language/languageTerm": "ger"})
    sample.deliver(locate(root / "library/inbound"), str(KEY), files | {KEY.mets_name: mets})
    sample.deliver(locate(root), "loop", files)
    command = [STACKROOM, "builder", "poll", f"--library={root / 'library'}", "--settle=0", "--json"]
    ours = measure(command, clean_environment(root / "home"))
    if (counts := json.loads(ours.output)["counts"])["pages_made"] != count or counts["incomplete"]:
        raise SystemExit(f"The package was not completed: {ours.output}")
    own_recall = recall(root / "library/resources" / KEY.folder, pages)
    looped = dict(list(pages.items())[:loop_pages])
    loops = serial_loop(root / "loop", looped)
    what, their_recall = (
        f"`builder poll`, {count} scans; {own_recall:.1f}% of words",
        recall(root / "loop", looped),
    )
    for (name, sampled), aim in zip(loops.items(), (0.25, None, None), strict=True):
        name += f"; {their_recall:.1f}%" if aim else ""
        yield Row(
            what if aim else "the same",
            ours.seconds,
            name,
            sampled * count / len(looped),
            aim,
            ours.megabytes,
        )


def rows(folder: Path, options: Options) -> Iterator[Row]:
    if not (SCANS.is_dir() and shutil.which("convert")):
        raise SystemExit(f"This needs ImageMagick, and the scans in {SCANS}.")
    yield from package(folder, options.size(40, 1), 40 if options.large else len(PAGES), options.tiny)
    yield from derivatives(folder, options.rounds, options.tiny)
