"""The builder's deployments."""

from collections.abc import Iterator

from prefect.schedules import Interval

from flows import builder
from flows.builder import idle
from flows.deployments import Deployment, cron
from tasks.builder.settings import BuilderSettings
from tasks.common.settings import Settings


def deployments(settings: Settings) -> Iterator[Deployment]:
    """Yield the builder's day where a library is set, and the flows that people start."""
    own = BuilderSettings.of(settings)
    if own.is_set_up:
        start = cron(own.start_of_day, settings, "builder.start_of_day")
        end = cron(own.end_of_day, settings, "builder.end_of_day")
        yield Deployment(builder.start_of_day, "daily", start, {})
        yield Deployment(builder.poll, "scheduled", Interval(own.poll_seconds), {}, idle.poll_has_work)
        feeds = Interval(own.feeds_seconds)
        yield Deployment(builder.update_feeds, "scheduled", feeds, {}, idle.feeds_have_work)
        yield Deployment(builder.end_of_day, "daily", end, {})
    yield Deployment(builder.retry_packages)
    yield Deployment(builder.change_items)
    yield Deployment(builder.index_items)
