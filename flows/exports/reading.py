"""Has the workers read a source, and takes in what they leave."""

import contextvars
import math
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass, field
from functools import partial

from flows.runtime import policies
from flows.runtime.old_stage import Stage
from flows.runtime.run import Run
from flows.runtime.stopping import STOPPED_BY_A_SIGNAL
from tasks.common.errors import RUN_AGAIN, BlockedError, Fault, StackroomError
from tasks.common.storage import Location
from tasks.exports import files
from tasks.exports.files import Piece, Reading
from tasks.exports.mapper import Harvest, Recipe
from tasks.exports.search import Cursor, Search, Server

Take = Callable[[Harvest], None]


@dataclass
class FromFiles:
    run: Run
    wholes: list[Piece]
    _readings: dict[Piece, Reading] = field(default_factory=dict)
    # Work is passed over rather than abandoned, so that no worker writes after the scratch is cleared.
    _is_pointless: bool = False

    def read(self, recipe: Recipe, scratch: Location, take: Take) -> None:
        compute = self.run.executor
        compute.connect()
        compute.expect(sum(whole.unpacked_size for whole in self.wholes) // policies.RECORD_BYTES_A_FILE)
        pieces = [piece for whole in self.wholes for piece in files.cut(whole, compute.worker_count)]
        work = partial(self._work, partial(files.read_piece, recipe, scratch))
        Stage(self.run, "read", work, partial(self._take, take), max(compute.worker_count, 1)).process(pieces)
        if self.run.summary.status == "done":
            for whole in self.wholes:
                files.must_be_unchanged(whole)
            self._report_unreadable(pieces)
        if self.run.summary.status == "done":
            for whole in self.wholes:
                its_own = (piece for piece in pieces if piece.is_media == whole.is_media)
                files.must_be_complete(whole, (self._readings[piece] for piece in its_own))

    def _work(self, read: Callable[[Piece], Reading], lot: Sequence[Piece]) -> list[Reading | Fault]:
        if self._is_pointless:
            return [Reading()] * len(lot)
        results = self.run.executor.map(read, lot)
        for result in results:
            if (
                not result.worth_retrying
                if isinstance(result, Fault)
                else len(result.unreadable) == files.MOST_UNREADABLE
            ):
                self._is_pointless = True
        return results

    def _take(self, take: Take, piece: Piece, reading: Reading) -> None:
        self._readings[piece] = reading
        try:
            take(reading.harvest)
        except (StackroomError, OSError) as error:
            self.run.summary.fail("the scratch location", Fault.of(error))
            self._is_pointless = True

    def _report_unreadable(self, pieces: list[Piece]) -> None:
        found, before = [], 0
        for piece in pieces:
            before, unit = before if piece.start else 0, "record" if piece.is_document else "line"
            found += [(str(piece), unit, before + at, why) for at, why in self._readings[piece].unreadable]
            before += self._readings[piece].lines
        remedy = "Correct or remove it: each line must be one openDS record. Nothing was published."
        for file, unit, number, why in sorted(found)[: files.MOST_UNREADABLE]:
            self.run.summary.fail(f"{file}, {unit} {number}", Fault(f"It {why}.", remedy, False))
        if len(found) >= files.MOST_UNREADABLE:
            self.run.summary.notes.append(
                f"Only the first {files.MOST_UNREADABLE} unreadable lines are named."
            )


@dataclass
class FromSearch:
    """The flow holds each slice's cursor, so that it can end every scroll whatever becomes of a worker."""

    run: Run
    server: Server
    _given_up: threading.Event = field(default_factory=threading.Event)
    _read: dict[int, int] = field(default_factory=dict)

    def read(self, recipe: Recipe, scratch: Location, take: Take) -> None:
        run, search = self.run, self.run.task("count", partial(Search.prepare, self.server, recipe))
        self._given_up.clear()
        self._read.clear()
        run.executor.connect()
        run.executor.expect(search.expected // policies.RECORDS_A_FILE)
        # Two to a worker: one is mapped while the server answers the other.
        most = min(2 * max(run.executor.worker_count, 1), policies.MOST_SLICES)
        slices = max(1, min(most, math.ceil(search.expected / self.server.page_size)))
        with run.context.progress("read", search.expected) as show, ThreadPoolExecutor(slices) as pool:

            def advance(cursor: Cursor) -> None:
                self._read[cursor.slice] = cursor.read
                show(sum([*self._read.values()]))

            work = (
                partial(self._slice, search, scratch, Cursor(at, slices), advance) for at in range(slices)
            )
            futures = [pool.submit(contextvars.copy_context().run, run.task, "read", one) for one in work]
            try:
                for future in as_completed(futures):
                    take(future.result())
            finally:
                self._given_up.set()

    def _slice(
        self, search: Search, scratch: Location, cursor: Cursor, advance: Callable[[Cursor], None]
    ) -> Harvest:
        """A slice that fails is read again from its start, since a scroll cannot go back."""
        whole = Harvest()
        try:
            while not cursor.is_done:
                if self.run.stop.is_set() or self._given_up.is_set():
                    raise BlockedError(STOPPED_BY_A_SIGNAL, RUN_AGAIN)
                result = self.run.executor.call(partial(search.step, scratch), cursor)
                if isinstance(result, Fault):
                    raise (StackroomError if result.worth_retrying else BlockedError)(
                        result.message, result.remedy
                    )
                cursor = result[0]
                whole.add(result[1])
                advance(cursor)
        finally:
            search.end(cursor)
        return whole
