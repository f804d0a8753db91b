"""From a source to finished files on local disk. What becomes of them is the caller's business."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial

from flows.exports.reading import read_source
from flows.runtime.orchestration import task
from flows.runtime.retries import NO_RETRY
from flows.runtime.run import Run
from flows.runtime.stopping import STOPPED_BY_A_SIGNAL
from tasks.common.errors import RUN_AGAIN, BlockedError, StackroomError
from tasks.exports.assembly.build import Build
from tasks.exports.assembly.collector import PartCollector
from tasks.exports.assembly.scratch import Scratch
from tasks.exports.database import open_database
from tasks.exports.metadata.product_metadata import ProductMetadata
from tasks.exports.products import Product
from tasks.exports.settings import ExportSettings
from tasks.exports.sources.source import AnySource
from tasks.exports.spec import ExportSpec

_MOST_READINGS = 3


@contextmanager
def build_products(
    run: Run, source: AnySource, spec: ExportSpec, metadata: ProductMetadata, scratch: Scratch
) -> Iterator[Build | None]:
    """Yield the files, which last until the block ends. If reading failed, yield None."""
    run.executor.threads_per_worker = 1  # mapping holds the interpreter, and each thread its own rows
    with _read_until_settled(run, source, spec, scratch) as collected:
        run.executor.release_workers()  # their memory is free for the sorting
        if run.summary.status != "done":
            yield None
            return
        build = Build(collected, metadata)
        build.check_reading(has_checked_fields=spec.is_of_a_table)
        for product in spec.products if build.total.matched else ():
            write_file(run, build, product)
        build.summarise(run.summary)
        if not source.refuses_unknown_fields:
            run.summary.notes += build.unknown_field_notes()
        yield build


@contextmanager
def _read_until_settled(
    run: Run, source: AnySource, spec: ExportSpec, scratch: Scratch
) -> Iterator[PartCollector]:
    """Read the source, and read it again if a record that was used turns out not to count."""
    memory_mb = ExportSettings.of(run.settings).memory_mb
    for _ in range(_MOST_READINGS):
        with scratch.cleared(), open_database(scratch.work, memory_mb) as database:
            staged = stage_source(run, source, spec, scratch)
            collector = PartCollector(spec, scratch, database, staged.layout)
            read_source(run, staged, collector)
            is_read = run.summary.status == "done"
            if not (is_read and (resolved := collector.versions.resolve_for_rereading(spec.resolved))):
                yield collector
                return
        spec = replace(spec, resolved=resolved)
    raise StackroomError("Records got new versions each time that the source was read.", RUN_AGAIN)


@task("stage the source")
def stage_source(run: Run, source: AnySource, spec: ExportSpec, scratch: Scratch) -> AnySource:
    """Copy what only the flow can read, such as a query's rows, to where the workers reach it."""
    return source.stage(spec, scratch, partial(_check_stop, run))


def _check_stop(run: Run) -> None:
    if run.stop.is_set():
        raise BlockedError(STOPPED_BY_A_SIGNAL, RUN_AGAIN)


@task("write", NO_RETRY)
def write_file(run: Run, build: Build, product: Product) -> None:
    """Sort a product's rows, and write its file on local disk."""
    _check_stop(run)
    with run.context.display.progress(f"write {product.name}", len(product.tables)) as show_progress:
        build.write(product, show_progress)
