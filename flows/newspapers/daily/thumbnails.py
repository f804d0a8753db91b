"""Draws thumbnail pages, with each PDF rendered wherever a worker is free."""

from collections.abc import Sequence
from functools import partial

from flows.runtime.run import Run
from tasks.common.errors import Fault
from tasks.common.formats.contact_sheet import MOST_TILES, SheetPage, tiles_of
from tasks.common.processes.batches import batched
from tasks.newspapers.reports.thumbnail_pages import ThumbnailPage, write_page

# Rendering a page costs about as much as reading this many.
_RENDER_WEIGHT = 20


def draw_pages(run: Run, at_once: int, pages: Sequence[ThumbnailPage]) -> list[Fault | None]:
    """Draw thumbnail pages, `at_once` at a time. Return each one's fault, or None."""
    results: list[Fault | None] = []
    run.executor.expect(_RENDER_WEIGHT * sum(len(page.pdfs) for page in pages))
    for some in batched(pages, at_once):
        shown = [page.pdfs[: MOST_TILES + 1] for page in some]
        rendered = iter(
            run.executor.map(
                partial(tiles_of, run.settings.pdf.reader), [pdf for pdfs in shown for pdf in pdfs]
            )
        )
        faults: list[Fault | None] = []
        complete: list[tuple[ThumbnailPage, list[SheetPage]]] = []
        for page, pdfs in zip(some, shown, strict=True):
            files = [next(rendered) for _ in pdfs]
            faults.append(next((file for file in files if isinstance(file, Fault)), None))
            if faults[-1] is None:
                complete.append(
                    (page, [tile for file in files if not isinstance(file, Fault) for tile in file])
                )
        written = iter(run.executor.map(write_page, complete))
        results += [fault or next(written) for fault in faults]
    return results
