"""A run's queue of claimed Items, refilled pass after pass until one finds nothing."""

import logging
import time
from collections import deque
from collections.abc import Callable, Iterator

from flows.runtime.run import Run
from tasks.items import findings
from tasks.items.components.definition import Component
from tasks.items.components.outcomes import Claim
from tasks.items.ledger.claiming import Claimer
from tasks.items.search.index import Index
from tasks.items.search.solr import IndexUnavailableError

_log = logging.getLogger("stackroom")

_SECONDS_BETWEEN_PASSES = 30.0


class Queue:
    """`before_a_pass` takes over dead runs' claims, and `stop` says that no more Items are wanted."""

    def __init__(
        self,
        run: Run,
        component: Component,
        claimer: Claimer,
        index: Index | None,
        before_a_pass: Callable[[], None],
        stop: Callable[[], bool],
    ) -> None:
        self._run, self._component, self._claimer, self._index = run, component, claimer, index
        self._before_a_pass, self._stop = before_a_pass, stop
        self.claims: deque[Claim] = deque()
        self._proposed: list[str] = []
        self._from_index = False
        self._pages: Iterator[list[str]] | None = None
        self._look_again_at, self._worth_a_last_look = 0.0, True

    def note_progress(self) -> None:
        """Work may have made more Items due, and others may have changed meanwhile."""
        self._worth_a_last_look = True

    def refill(self, under_way: set[str]) -> None:
        """Claim further Items if the queue is running low."""
        length = self._component.settings.queue_length
        if len(self.claims) > length // 2:
            return
        in_hand = under_way | {claim.item for claim in self.claims}
        while (room := length - len(self.claims)) > 0 and not self._stop() and self._propose(bool(under_way)):
            ids, self._proposed = self._proposed[:room], self._proposed[room:]
            claimed = self._claimer.claim([item for item in ids if item not in in_hand])
            self.claims += claimed
            in_hand.update(claim.item for claim in claimed)
            if self._from_index:
                self._run.summary.count(proposed_by_solr=len(claimed))

    def _propose(self, is_busy: bool) -> bool:
        while not self._proposed and not self._stop():
            if self._pages is None:
                is_idle = not (is_busy or self.claims)
                if not ((is_idle and self._worth_a_last_look) or time.monotonic() > self._look_again_at):
                    return False
                self._pages, self._worth_a_last_look = self._one_pass(), False
            page = next(self._pages, None)
            if page is None:
                self._pages, self._look_again_at = None, time.monotonic() + _SECONDS_BETWEEN_PASSES
            self._proposed = page or []
        return bool(self._proposed)

    def _one_pass(self) -> Iterator[list[str]]:
        self._before_a_pass()
        if self._index:
            self._from_index = True
            try:
                self._index.catch_up(stop=self._stop)
                yield from self._index.candidates(self._component)
            except IndexUnavailableError as error:
                _log.warning("%s", error.message)
                self._run.summary.findings.append(
                    findings.INDEX_UNAVAILABLE.about(self._index.name, error.message)
                )
                self._index = None
        # Whatever the index lacks or lags on, the ledger has.
        self._from_index = False
        yield from self._claimer.candidates()
