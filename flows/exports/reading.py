"""Has the workers read a source, whichever kind it is."""

import threading
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from functools import partial

from flows.runtime.orchestration import task
from flows.runtime.run import Run
from flows.runtime.stopping import STOPPED_BY_A_SIGNAL
from tasks.common.errors import RUN_AGAIN, Fault, StackroomError
from tasks.common.storage import LocalLocation, Location
from tasks.exports.assembly.collector import PartCollector
from tasks.exports.mapping.mapper import MapOutput
from tasks.exports.sources.source import AnySource, Partition
from tasks.exports.spec import ExportSpec

# The executor weighs work in files. So much of a source is as much work as one.
_BYTES_PER_FILE = 256 << 10
_RECORDS_PER_FILE = 10
_PARTITIONS_PER_WORKER = 3
_PARTITIONS_IN_PROCESS = 2


def read_source(run: Run, source: AnySource, collector: PartCollector) -> None:
    """Read the whole source into the collector. What goes wrong is raised, or is in the run's summary."""
    source, executor = prepare_source(source, collector.spec), run.executor
    executor.connect()
    executor.expect(source.size.bytes // _BYTES_PER_FILE + source.size.records // _RECORDS_PER_FILE)
    workers, expected = executor.worker_count, source.size.records
    if workers > 1 and not run.settings.scheduler:
        source = fetch_source(source, workers, LocalLocation(str(collector.scratch.work / "source")))
    # Such a source has a few long partitions, which all end at about the same time.
    counting = run.context.progress("read records", expected) if expected else nullcontext(lambda done: None)
    with counting as show_progress:
        reader = _PartitionReader(run, source, collector, show_progress)
        try:
            executor.run_batches(
                reader.read_batch,
                source.split(max(workers, 1)),
                on_result=reader.collect,
                batch_size=1,
                batches_at_once=_PARTITIONS_PER_WORKER * workers
                or min(_PARTITIONS_IN_PROCESS, run.settings.threads or _PARTITIONS_IN_PROCESS),
            )
        finally:
            reader.is_abandoned.set()
    if run.summary.status == "done":
        source.verify(reader.finished, run.summary)
    assert run.summary.status != "done" or all(partition.is_done for partition in reader.finished)


@task("open the source")
def prepare_source(source: AnySource, spec: ExportSpec) -> AnySource:
    """Find out how much there is to read."""
    return source.prepare(spec)


@task("fetch the source")
def fetch_source(source: AnySource, workers: int, folder: Location) -> AnySource:
    """Download what each of this machine's workers would otherwise download for itself."""
    return source.for_local_workers(workers, folder)


class _PartitionReader:
    """One reading of a source. The flow holds each partition, so it can close one whose worker is lost."""

    def __init__(
        self, run: Run, source: AnySource, collector: PartCollector, show_progress: Callable[[int], None]
    ) -> None:
        self._run, self._source, self._collector, self._show_progress = run, source, collector, show_progress
        self._read = partial(source.read, collector.spec, collector.scratch.parts)
        self._records_read: dict[int, int] = {}
        self.finished: list[Partition] = []
        # Work under way is waited for, so that no worker writes after the scratch is cleared.
        self.is_abandoned = threading.Event()

    @task("read")
    def read_batch(self, partitions: Sequence[Partition]) -> list[tuple[Partition, MapOutput] | Fault]:
        """Select, check and map the records of each partition, on the workers."""
        return [self._read_to_its_end(partition) for partition in partitions]

    def _read_to_its_end(self, start: Partition) -> tuple[Partition, MapOutput] | Fault:
        partition, total = start, MapOutput()
        try:
            while not (partition.is_done or self.is_abandoned.is_set()):
                if partition is not start and self._run.stop.is_set():
                    return Fault(STOPPED_BY_A_SIGNAL, RUN_AGAIN, worth_retrying=False)
                result = self._run.executor.call(self._read, partition)
                if isinstance(result, Fault):
                    if not result.worth_retrying:
                        self.is_abandoned.set()
                    return result
                partition, output = result
                if partition.ends_the_reading:
                    self.is_abandoned.set()
                total.add(output)
                self._records_read[id(start)] = total.read
                self._show_progress(sum([*self._records_read.values()]))
        finally:
            self._source.close(partition)
        return partition, total

    def collect(self, start: Partition, result: tuple[Partition, MapOutput]) -> None:
        """Take in the output of a partition that has been read."""
        partition, output = result
        self.finished.append(partition)
        try:
            self._collector.add(output)
        except (StackroomError, OSError) as error:
            self._run.summary.fail("the scratch location", Fault.of(error))
            self.is_abandoned.set()
