"""The exports' deployments."""

from collections.abc import Iterator

from flows import exports
from flows.deployments import Deployment, cron
from tasks.common.settings import Settings
from tasks.exports.settings import ExportSettings


def deployments(settings: Settings) -> Iterator[Deployment]:
    """Yield one for each dataset of the settings, and the flows that people start."""
    for name, dataset in ExportSettings.of(settings).datasets.items():
        request = exports.ExportRequest.of(dataset).model_dump(exclude_defaults=True)
        schedule = cron(dataset.cron, settings, f"exports.datasets.{name}.cron")
        yield Deployment(exports.export_specimens, name, schedule, request)
    yield Deployment(exports.export_specimens)
    yield Deployment(exports.allow_export)
