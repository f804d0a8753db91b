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

import pikepdf
import pyvips

from benchmarks.measure import STACKROOM, Measured, clean_environment, measure
from benchmarks.table import Options, Row
from tasks.builder import names, sample
from tasks.builder.derivatives import images
from tasks.builder.derivatives.images import tiles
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


def as_tiff(name: str, tiny: bool, copy: int = 0) -> bytes:
    """A scan. Each further `copy` has a speck of its own in a corner: equal pages would share their tiles."""
    path = SCANS / name
    if tiny:
        return pyvips.Image.new_from_file(path).crop(600, 1000, 900, 300).tiffsave_buffer()
    if not copy:
        is_tiff = name.endswith(".tif")
        return path.read_bytes() if is_tiff else pyvips.Image.new_from_file(path).tiffsave_buffer()
    scan = pyvips.Image.new_from_file(path).copy_memory()
    ink = [0 if sum(scan(0, 0)) > 128 * scan.bands else 255] * scan.bands
    coding = {"bitdepth": 1, "compression": "ccittfax4"} if scan.bands == 1 else {}
    return scan.draw_rect(ink, 0, 0, copy, 1, fill=True).tiffsave_buffer(**coding)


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


def load(root: Path, files: dict[str, bytes], htj2k: bool) -> Measured:
    """Poll a new library that has been sent the scans, and check that all was made and is online."""
    mets = sample.mets_for(KEY, "Benchmark", files, mods={"language/languageTerm": "ger"})
    sample.deliver(locate(root / "library/inbound"), str(KEY), files | {KEY.mets_name: mets})
    command = [STACKROOM, "builder", "poll", f"--library={root / 'library'}", "--settle=0", "--json"]
    ours = measure(command, clean_environment(root / "home") | {"STACKROOM_BUILDER__HTJ2K": str(htj2k)})
    if (counts := json.loads(ours.output)["counts"])["pages_made"] != len(files) or counts["incomplete"]:
        raise SystemExit(f"The package was not completed: {ours.output}")
    views = root / "library/web" / KEY.folder / names.VIEWS
    services = {info.parent: json.loads(info.read_bytes()) for info in views.glob("*/info.json")}
    wanted = [
        folder / path
        for folder, info in services.items()
        for path in tiles.service_files((info["width"], info["height"]))
    ]
    with pikepdf.open(views / f"{KEY}.pdf") as pdf:
        if {len(services), len(pdf.pages)} != {len(files)} or not all(path.exists() for path in wanted):
            raise SystemExit("A page lacks its tiles, or is not in the PDF.")
    return ours


def package(root: Path, count: int, loop_pages: int, tiny: bool) -> Iterator[Row]:
    pages = {f"{number + 1:05}.tif": PAGES[number % len(PAGES)] for number in range(count)}
    files = {
        name: as_tiff(source, tiny, number // len(PAGES))
        for number, (name, source) in enumerate(pages.items())
    }
    plain, fast = load(root / "plain", files, htj2k=False), load(root / "fast", files, htj2k=True)
    own, own_fast = (
        recall(root / one / "library/resources" / KEY.folder, pages) for one in ("plain", "fast")
    )
    sample.deliver(locate(root), "loop", files)
    looped = dict(list(pages.items())[:loop_pages])
    loops = {name: spent * count / len(looped) for name, spent in serial_loop(root / "loop", looped).items()}
    (serial, serial_seconds), (one_layer, one_layer_seconds), (tuned, tuned_seconds) = loops.items()
    what = f"`builder poll`, {count} scans, with tiles and a PDF; {own:.1f}% of words"
    serial += f"; {recall(root / 'loop', looped):.1f}%"
    yield Row(what, plain.seconds, serial, serial_seconds, 0.25, plain.megabytes)
    yield Row("the same", plain.seconds, one_layer, one_layer_seconds, None, plain.megabytes)
    yield Row("the same", plain.seconds, tuned, tuned_seconds, round(1 / 2.6, 3), plain.megabytes)
    what = f"the same, with `htj2k`; {own_fast:.1f}% of words"
    yield Row(what, fast.seconds, "that last loop", tuned_seconds, 1 / 4, fast.megabytes)


def rows(folder: Path, options: Options) -> Iterator[Row]:
    if not (SCANS.is_dir() and shutil.which("convert")):
        raise SystemExit(f"This needs ImageMagick, and the scans in {SCANS}.")
    yield from package(folder, options.size(40, 1), 40 if options.large else len(PAGES), options.tiny)
    yield from derivatives(folder, options.rounds, options.tiny)
