"""Does a flow's work for each publisher that its request is about."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace

from flows.newspapers.inputs import Inputs
from flows.newspapers.requests import PublisherRequest
from flows.runtime.orchestration import current_run
from flows.runtime.run import Run
from flows.runtime.stopping import STOPPED
from tasks.common.errors import Fault, StackroomError
from tasks.common.summary import Summary


def for_each_publisher(run: Run, request: PublisherRequest, work: Callable[[Inputs], object]) -> None:
    """Do the work for each publisher in turn. One's missing folder or wrong spreadsheet stops no other."""
    publishers = Inputs.of_each(run, request)
    if len(publishers) == 1:
        work(*publishers.values())
        return
    for name, inputs in publishers.items():
        with summary_of_its_own(run) as part:
            try:
                if run.stop.is_set():
                    part.stopped.append(STOPPED.about(f"the publisher {name}"))
                else:
                    work(inputs)
            except (StackroomError, OSError) as error:
                part.fail(f"the publisher {name}", Fault.of(error))
        run.summary.rows += [{"publisher": name, **row} for row in part.rows]


@contextmanager
def summary_of_its_own(run: Run) -> Iterator[Summary]:
    """Give part of a run its own summary, for sorting's log. All but its rows then join the run's."""
    whole, part = run.summary, Summary(run.summary.operation, run.summary.dry_run)
    part.flow_run_id, run.summary = whole.flow_run_id, part
    token = current_run.set(replace(run.context, summary=part))
    try:
        yield part
    finally:
        current_run.reset(token)
        run.summary = whole
        whole.absorb(part)
