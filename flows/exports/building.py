"""From a source to finished files on local disk. What becomes of them is the caller's business."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from flows.exports.reading import FromFiles, FromSearch
from flows.runtime.orchestration import task
from flows.runtime.retries import NO_RETRY
from flows.runtime.run import Run
from flows.runtime.stopping import STOPPED_BY_A_SIGNAL
from tasks.common.errors import RUN_AGAIN, BlockedError, StackroomError
from tasks.common.storage import LocalLocation, Location
from tasks.common.storage.base import STAGING
from tasks.common.text import digest, plural
from tasks.exports.assembly import Assembly
from tasks.exports.database import Database, open_database
from tasks.exports.mapper import Harvest, Recipe
from tasks.exports.mapping import MEDIA
from tasks.exports.parts import DEPICTIONS, MENTIONS, VERSIONS, read_part
from tasks.exports.settings import ExportSettings
from tasks.exports.versions import Versions
from tasks.exports.writing import Metadata, write_product

_EXAMPLES = 5
_MOST_READINGS = 3


@dataclass(frozen=True)
class Scratch:
    """`work` is the flow's own. The workers write their `parts`."""

    work: Path
    parts: Location

    @classmethod
    def choose(cls, run: Run, named: str | None, default: Path, out: Location, key: str) -> "Scratch":
        """The same `key` gives the same places, so that a run clears what a killed one left."""
        name, named = f"export-{digest(key)}", named or ExportSettings.of(run.settings).scratch
        chosen = run.locate(named) if named else None
        work = (Path(chosen.path) if isinstance(chosen, LocalLocation) else default) / name
        if chosen is None:
            chosen = out / STAGING if run.settings.scheduler else LocalLocation(str(default))
        return cls(work, chosen / f"{name}/parts")

    @contextmanager
    def cleared(self) -> Iterator[None]:
        self._clear()
        self.work.mkdir(parents=True)
        try:
            yield
        finally:
            with suppress(StackroomError, OSError):  # the next run clears it
                self._clear()

    def _clear(self) -> None:
        shutil.rmtree(self.work, ignore_errors=True)
        self.parts.delete_tree()
        ours = self.parts.parent
        ours.prune(up_to=ours.parent.parent if ours.parent.name == STAGING else None)


@dataclass(frozen=True)
class Built:
    assembly: Assembly
    path: Path
    left_out: dict[str, int]
    terms_left_out: list[str]

    def report(self) -> dict[str, Any]:
        review = self.assembly.review
        counts = {"records": review.records, "media": self.assembly.media}
        return {
            "product": self.assembly.product.name,
            **counts,
            "rows": self.assembly.rows,
            "problems": review.problems,
            "left_out": self.left_out,
            "terms_left_out": self.terms_left_out,
        }


@dataclass
class Building:
    run: Run
    recipe: Recipe
    metadata: Metadata
    scratch: Scratch
    source: FromFiles | FromSearch
    _total: Harvest = field(default_factory=Harvest)
    left_out: dict[str, int] = field(default_factory=dict)
    """How many records were withdrawn or superseded, by reason. It is known once the source is read."""
    withdrawn: Sequence[int] = ()
    """The `doi_number` of each record that is not for the public."""
    database: Database = field(init=False)
    """It is open while the files are."""

    @contextmanager
    def files(self) -> Iterator[list[Built]]:
        """None are made if no record matches, or if reading failed."""
        run = self.run
        run.executor.threads_per_worker = 1  # mapping holds the interpreter, and each thread its own rows
        with self._read() as assemblies:
            run.executor.release_workers()  # their memory is free for the sorting
            is_read = run.summary.status == "done"
            built = [self._write(assembly) for assembly in assemblies if is_read and self._total.matched]
            if is_read:
                self._summarise(built)
            yield built

    @contextmanager
    def _read(self) -> Iterator[list[Assembly]]:
        """Reads the source, and reads it again if something that was used turns out not to count."""
        run, work, recipe = self.run, self.scratch.work, self.recipe
        for _ in range(_MOST_READINGS):
            with (
                self.scratch.cleared(),
                open_database(work, ExportSettings.of(run.settings).memory_mb) as database,
            ):
                assemblies = {product.name: Assembly(product, work, database) for product in recipe.products}
                self._total, versions = Harvest(), Versions(database)
                self.source.read(recipe, self.scratch.parts, partial(self._take, assemblies, versions))
                if run.summary.status != "done" or not (highest := versions.to_read_again(recipe.highest)):
                    self.left_out, self.withdrawn = versions.left_out(), versions.withdrawn()
                    self.database = database
                    yield list(assemblies.values())
                    return
            recipe = replace(recipe, highest=highest)
        raise StackroomError("Records got new versions each time that the source was read.", RUN_AGAIN)

    def _take(self, assemblies: dict[str, Assembly], versions: Versions, harvest: Harvest) -> None:
        for part in harvest.parts:
            try:
                for product, table, rows in read_part(part):
                    if table == MENTIONS:
                        versions.add_mentions(rows)
                    elif table == DEPICTIONS:
                        versions.add_depictions(rows)
                    elif product == VERSIONS:
                        versions.add(rows)
                    else:
                        assemblies[product].add(table, rows)
            except FileNotFoundError:
                raise BlockedError(
                    f"What a worker wrote in {self.scratch.parts} is not there.",
                    "Name a location that the workers and the flow share, with --scratch s3://bucket/prefix.",
                ) from None
            part.delete()
        self._total.add(harvest)

    def _write(self, assembly: Assembly) -> Built:
        if self.run.stop.is_set():
            raise BlockedError(STOPPED_BY_A_SIGNAL, RUN_AGAIN)
        product, assembly.coverage = assembly.product, self._total.coverage
        path = self.scratch.work / f"{product.name}{product.extension}"
        with self.run.context.display.progress(f"write {product.name}", len(product.tables)) as show:
            task("write", NO_RETRY)(write_product)(assembly, self.metadata, path, show)
        own = {f"{reason}_media": count for reason, count in sorted(assembly.media_left_out.items())}
        if self._total.dropped_links and product.is_darwin_core:
            own["relationship"] = self._total.dropped_links
        terms = sorted(term for name, term in self._total.terms_left_out if name == product.name)
        terms = [term for term in terms if assembly.media or not term.startswith(MEDIA)]
        return Built(assembly, path, self.left_out | own, terms)

    def _summarise(self, built: list[Built]) -> None:
        summary, total = self.run.summary, self._total
        reviews = [one.assembly.review for one in built]
        summary.count(read=total.read, exported=max((review.records for review in reviews), default=0))
        if media := max((one.assembly.media for one in built), default=0):
            summary.count(media=media)
        left_out = self.left_out | {reason: count for one in built for reason, count in one.left_out.items()}
        summary.count(**{f"left_out_{reason}": count for reason, count in left_out.items()})
        for code in sorted({code for review in reviews for code in review.problems}):
            summary.count(**{code.lower(): max(review.problems.get(code, 0) for review in reviews)})
        for one in built:
            name = one.assembly.product.name
            summary.rows += [
                {"product": name, "table": table, "rows": rows} for table, rows in one.assembly.rows.items()
            ]
            summary.findings += one.assembly.review.examples(_EXAMPLES)
        if described := [one.assembly for one in built if one.assembly.product.is_darwin_core]:
            summary.notes += self.metadata.remarks(described[0])
        summary.notes += self._remarks(
            total.matched - max((review.distinct_records for review in reviews), default=0)
        )

    def _remarks(self, repeats: int) -> Iterator[str]:
        if not self._total.matched:
            yield "No record matches, so no file was written."
        if repeats:
            yield f"{plural(repeats, 'record')} repeated another exactly, and each was written once."
        if self._total.links and not self.recipe.with_media:
            yield f"{plural(self._total.links, 'link')} to media went unfollowed. Give --media for them."
        for name in sorted({condition.field for condition in self.recipe.where} - self._total.fields_seen):
            if self._total.read and isinstance(self.source, FromFiles):
                yield f"No record has the field {name}. Check its spelling and its path."
