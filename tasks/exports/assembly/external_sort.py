"""Rows on local disk, which come back in ranges that each fit in memory.

DuckDB alone runs out of memory when it sorts gigabytes of wide rows within a job's limit.
"""

from bisect import bisect_left
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

import pyarrow as pa

BYTES_PER_RANGE = 32 << 20
_SAMPLES_PER_RANGE = 128
_LONGEST_SAMPLE = 300
_WRITING = pa.ipc.IpcWriteOptions(compression="lz4", use_threads=False)
_READING = pa.ipc.IpcReadOptions(use_threads=False)


class ExternalSort:
    """Sorts more rows than fit in memory, by splitting them into ranges on local disk.

    Rows with one value in the column `by` come back in one range. It can be read once.
    """

    def __init__(self, path: Path, schema: pa.Schema, by: str) -> None:
        self._path, self._schema, self._by = path, schema, by
        self._writer = pa.ipc.new_file(str(path), schema, options=_WRITING)
        self._samples: list[str] = []
        self.bytes = 0

    def add(self, rows: pa.Table) -> None:
        """Write rows to the disk."""
        self._writer.write_table(rows)
        step, size = BYTES_PER_RANGE // _SAMPLES_PER_RANGE, rows.nbytes
        for offset in range(-self.bytes % step, size, step):
            self._samples.append(rows[self._by][offset * len(rows) // size].as_py()[:_LONGEST_SAMPLE])
        self.bytes += size

    def ranges(self, descending: bool = False) -> Iterator[pa.Table]:
        """Yield the ranges in order of `by`. The rows within a range are not sorted."""
        self._writer.close()
        bounds = sorted(set(sorted(self._samples)[_SAMPLES_PER_RANGE::_SAMPLES_PER_RANGE]))
        if not bounds:
            yield from self._loads()
            return
        path = self._path.with_suffix(".split")
        numbers = self._split(bounds, path)
        with pa.OSFile(str(path)) as file:
            reader = pa.ipc.open_file(file, options=_READING)
            for wanted in filter(None, reversed(numbers) if descending else numbers):
                yield pa.Table.from_batches(map(reader.get_batch, wanted), self._schema)
        path.unlink()

    def _split(self, bounds: list[str], path: Path) -> list[list[int]]:
        """Cut each load at the bounds. Return the numbers of the batches that make up each range."""
        numbers: list[list[int]] = [[] for _ in range(len(bounds) + 1)]
        with pa.ipc.new_file(str(path), self._schema, options=_WRITING) as writer:
            for load in self._loads(BYTES_PER_RANGE):
                rows = load.sort_by(self._by).combine_chunks()
                cuts = [bisect_left(rows[self._by], bound, key=pa.StringScalar.as_py) for bound in bounds]
                for batches, (start, end) in zip(numbers, pairwise([0, *cuts, len(rows)]), strict=True):
                    if start < end:
                        batches.append(writer.stats.num_record_batches)
                        writer.write_table(rows[start:end])
        return numbers

    def _loads(self, most_bytes: float = float("inf")) -> Iterator[pa.Table]:
        with pa.OSFile(str(self._path)) as file:
            reader, batches, size = pa.ipc.open_file(file, options=_READING), [], 0
            for number in range(reader.num_record_batches):
                batches.append(reader.get_batch(number))
                size += batches[-1].nbytes
                if size >= most_bytes or number + 1 == reader.num_record_batches:
                    yield pa.Table.from_batches(batches, self._schema)
                    batches, size = [], 0
        self._path.unlink()
