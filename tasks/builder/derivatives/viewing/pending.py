"""The jobs that items wait for, and the rounds in which they are done."""

import itertools
import math
import time
from collections.abc import Callable, Container, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

import msgspec

from tasks.builder.derivatives.viewing import views
from tasks.builder.derivatives.viewing.work_area import OCR, PENDING, VIEW, WorkArea
from tasks.builder.identifiers import Key, parse_key
from tasks.builder.library import Library
from tasks.common.processes.batches import batched

PAGES_PER_ROUND = 500
"""How many views are published at a time, so that the web folder's lock is soon free again."""
_BATCHES_PER_FILE = 32


class ViewKind(StrEnum):
    """What a view is of."""

    SCAN = "scan"
    PDF_PAGE = "page of a pdf"
    RECORDING = "recording"


class Source(NamedTuple):
    """A file in an item's resource folder, as the gate saw it."""

    name: str
    md5: str


class ViewJob(msgspec.Struct, frozen=True, omit_defaults=True):
    """The work on one page. `view` and `ocr` name what is to be made, and either may be empty.

    `master` is the role and path of the file that a scan was made from.
    The words of a `page` of a PDF are kept to the served `text`.
    """

    kind: ViewKind
    source: Source
    view: str
    ocr: str = ""
    master: tuple[str, str] | None = None
    page: int = 0
    text: Source | None = None


class PendingJobs(msgspec.Struct, frozen=True):
    """The jobs that an item waits for, and Tesseract's `models` for its languages."""

    jobs: list[ViewJob]
    models: str
    format: int = views.FORMAT


@dataclass(frozen=True, slots=True)
class ViewBatch:
    """Some jobs of one item."""

    key: Key
    models: str
    jobs: Sequence[ViewJob]


@dataclass
class Round:
    """The `batches` to carry out before these items are published. The `finished` ones need no more."""

    keys: list[Key] = field(default_factory=list)
    finished: list[Key] = field(default_factory=list)
    batches: list[ViewBatch] = field(default_factory=list)
    pages: int = 0


def items_with_pending_jobs(library: Library) -> list[Key]:
    """Return the items that are online without all their views. The latest comes first: someone may wait."""
    lists = sorted(library.views_folder.walk(lambda name: name == PENDING), key=lambda file: -file.modified)
    return [key for file in lists if (key := parse_key(file.relative.partition("/")[0]))]


def rounds(
    library: Library, keys: Sequence[Key], is_shown: Callable[[Key], bool], most: int | None
) -> Iterator[Round]:
    """Yield the work on up to `most` pages of these items. One that is no longer shown gets none."""
    room, current = math.inf if most is None else most, Round()
    for key in keys:
        area = WorkArea.of(library, key)
        pending = _read(area) if is_shown(key) else PendingJobs([], "")
        jobs, waiting = pending.jobs, area.listing()
        while room > 0:
            count = int(min(room, PAGES_PER_ROUND - current.pages))
            some, jobs = jobs[:count], jobs[count:]
            left = [rest for job in some if (rest := _left_of(job, waiting.keys()))]
            current.keys.append(key)
            current.batches += _in_batches(key, pending.models, left)
            current.pages, room = current.pages + max(1, len(some)), room - max(1, len(some))
            if not jobs:
                current.finished.append(key)
            if current.pages >= PAGES_PER_ROUND:
                yield current
                current = Round()
            if not jobs:
                break
        if room <= 0:
            break
    if current.keys:
        yield current


def _read(area: WorkArea) -> PendingJobs:
    """A list that is damaged or in another format counts as empty: the item's publication writes it anew."""
    with suppress(FileNotFoundError, msgspec.DecodeError):
        pending = msgspec.json.decode((area.folder / PENDING).read_bytes(), type=PendingJobs)
        if pending.format == views.FORMAT:
            return pending
    return PendingJobs([], "")


def _left_of(job: ViewJob, waiting: Container[str]) -> ViewJob | None:
    """The part of a job whose results are not in the work area yet."""
    view = "" if job.view + VIEW in waiting else job.view
    if job.kind is not ViewKind.SCAN:
        return job if view else None
    ocr = "" if job.ocr + OCR in waiting else job.ocr
    return msgspec.structs.replace(job, view=view, ocr=ocr) if view or ocr else None


def _in_batches(key: Key, models: str, jobs: Sequence[ViewJob]) -> list[ViewBatch]:
    """Batches of one job, but a few larger ones of those that share a file, which each batch fetches."""
    sharing = (list(some) for _, some in itertools.groupby(jobs, lambda job: job.master or job.source))
    return [
        ViewBatch(key, models, batch)
        for some in sharing
        for batch in batched(some, math.ceil(len(some) / _BATCHES_PER_FILE))
    ]


def clear_abandoned(library: Library, days: int) -> None:
    """Delete the views that have waited so many days with no job pending, as those of a refused package."""
    for name in library.views_folder.folders_in_use():
        area = WorkArea(library.views_folder / name)
        files = area.listing()
        newest = max((file.changed for file in files.values()), default=0) / 1e9
        if PENDING not in files and time.time() - newest > days * 86_400:
            area.clear()
