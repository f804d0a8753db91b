"""Makes the views that items went online without, outside the web folder's lock, and then publishes them."""

from collections.abc import Callable, Collection, Sequence
from functools import partial

from flows.builder.site import Site
from flows.builder.workers import FILES_PER_PAGE
from flows.runtime.executor import InterruptedWorkError
from flows.runtime.orchestration import task
from flows.runtime.stopping import STOPPED, STOPPED_BY_A_SIGNAL
from tasks.builder.catalogue import queries
from tasks.builder.derivatives.viewing.jobs import make_views
from tasks.builder.derivatives.viewing.pending import ViewBatch, items_with_pending_jobs, rounds
from tasks.builder.derivatives.viewing.work_area import PENDING, WorkArea
from tasks.builder.identifiers import Key
from tasks.common.errors import Fault
from tasks.common.text import plural

_FEW_PAGES = 12


def tile_pages(site: Site, first: Collection[Key], most: int, reason_to_stop: Callable[[], str]) -> None:
    """Tile all the pages that the `first` items lack, and then up to `most` pages of other items."""
    pending, chosen = items_with_pending_jobs(site.library), set(first)
    parts = (
        ([key for key in pending if key in chosen], None),
        ([key for key in pending if key not in chosen], most),
    )
    _work_off(site, parts, reason_to_stop)


def tile_a_few_pages(site: Site, keys: Collection[Key]) -> None:
    """Tile the first pages that these items lack, while someone waits. Polls do the rest."""
    pending = [key for key in keys if (WorkArea.of(site.library, key).folder / PENDING).exists()]
    _work_off(site, [(pending, _FEW_PAGES)], lambda: STOPPED_BY_A_SIGNAL if site.run.stop.is_set() else "")


def _work_off(
    site: Site, parts: Sequence[tuple[list[Key], int | None]], reason_to_stop: Callable[[], str]
) -> None:
    """Each of the `parts` is some items, and the most pages of theirs to tile."""
    left, is_shown = {key for keys, _ in parts for key in keys}, partial(queries.is_shown, site.catalogue)
    try:
        for one in (one for keys, most in parts for one in rounds(site.library, keys, is_shown, most)):
            failed = _tile(site, one.batches, reason_to_stop)
            site.catalogue.make_due_on_the_web(one.keys)
            site.catch_up(one.keys)
            left -= set(one.finished) - failed
    except InterruptedWorkError as error:
        site.summary.stopped.append(STOPPED.about("tiling", str(error)))
    if left:
        site.summary.count(untiled=len(left))
        site.summary.notes.append(f"Later polls will go on tiling the pages of {plural(len(left), 'item')}.")


@task("tile pages")
def _tile(site: Site, batches: Sequence[ViewBatch], reason_to_stop: Callable[[], str]) -> set[Key]:
    """Make pages' tiles and word boxes from the files that are served. Return the items that met a fault."""
    executor, failed = site.run.executor, set[Key]()
    executor.connect()
    executor.expect(FILES_PER_PAGE * sum(len(batch.jobs) for batch in batches), wait=False)
    results = executor.map_singly(partial(make_views, site.library), batches, reason_to_stop)
    for batch, result in zip(batches, results, strict=True):
        if not isinstance(result, Fault):
            site.summary.count(pages_tiled=len(batch.jobs))
            site.summary.findings += result
        elif batch.key not in failed:
            failed.add(batch.key)
            site.summary.fail(f"tile {batch.key}", result)
    return failed
