"""The newspapers' deployments."""

from collections.abc import Iterator

from flows import newspapers
from flows.deployments import Deployment, cron
from tasks.common.settings import Settings
from tasks.newspapers.settings import NewspaperSettings


def deployments(settings: Settings) -> Iterator[Deployment]:
    """Yield the daily run and filing where their folders are set, and the flows that people start."""
    own = NewspaperSettings.of(settings)
    publishers = own.each_publisher().values()
    if any(one.ftp and one.sorted and one.ready and one.review and one.spreadsheet for one in publishers):
        schedule = cron(own.run_cron, settings, "newspapers.run_cron")
        request = {"move": own.move, "recent_days": own.run_days}
        yield Deployment(newspapers.sort_and_package, "daily", schedule, request)
    if any(one.ready and one.filed for one in publishers):
        schedule = cron(own.file_cron, settings, "newspapers.file_cron")
        yield Deployment(newspapers.file_ingested, "daily", schedule, {"move": own.move})
    yield Deployment(newspapers.sort_and_package)
    yield Deployment(newspapers.work_through_backlog)
    yield Deployment(newspapers.reconcile)
