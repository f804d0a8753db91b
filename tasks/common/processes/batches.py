"""What a worker runs: one function over a batch of items, each failing alone."""

import gc
import pickle
import resource
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from typing import TypeVar

from tasks.common.errors import Fault

Item = TypeVar("Item")
Result = TypeVar("Result")

_OPEN_FILES = 10_240


def batched(items: Sequence[Item], size: int) -> Iterator[Sequence[Item]]:
    """Yield the items in slices of this size."""
    return (items[start : start + size] for start in range(0, len(items), size))


def function_name(function: Callable[..., object]) -> str:
    """Return the name of a function, or of the one inside a partial."""
    return getattr(function, "func", function).__name__


def attempt(function: Callable[[Item], Result], item: Item) -> tuple[Result | Fault, float]:
    """The item's result or fault, and the seconds it took."""
    started = time.perf_counter()
    result: Result | Fault
    try:
        result = function(item)
    except Exception as error:  # noqa: BLE001 - one item's failure must not stop the others
        result = Fault.of(error)
    return result, time.perf_counter() - started


def in_threads(function: Callable[[Item], Result], items: Sequence[Item], threads: int) -> list[Result]:
    """Return the function's result for each item, in order, using up to this many threads."""
    if threads == 1 or len(items) <= 1:
        return [function(item) for item in items]
    with ThreadPoolExecutor(min(threads, len(items))) as pool:
        return list(pool.map(function, items))


def run_pickled_batch(batch: bytes, threads: int) -> bytes:
    """Run a batch on a Dask worker.

    Bytes in and out, since Dask would otherwise walk and copy every item on the way.
    """
    allow_many_open_files()
    collect_seldom()
    function, items = pickle.loads(batch)
    return pickle.dumps(in_threads(partial(attempt, function), items, threads))


def collect_seldom() -> None:
    """Make garbage collection rarer.

    At the default of 700, searching Prefect's and Dask's objects for cycles takes a fifth of the time.
    """
    gc.set_threshold(10_000)


def allow_many_open_files() -> None:
    """Raise the limit on open files. Hundreds of threads need more than the usual soft limit of 1,024."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = _OPEN_FILES if hard == resource.RLIM_INFINITY else min(_OPEN_FILES, hard)
    if 0 <= soft < wanted:
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
