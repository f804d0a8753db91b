"""What `stackroom doctor` checks of the exports."""

from collections.abc import Iterator
from functools import partial

from flows.doctor import Check, check_folder
from flows.exports.preparing import open_source, spec_of
from flows.exports.requests import ExportRequest
from flows.runtime.locations import Locator
from tasks.common.errors import StackroomError
from tasks.common.settings import Settings
from tasks.exports.settings import DatasetSettings, ExportSettings


def checks(settings: Settings, locate: Locator) -> Iterator[Check]:
    """Yield a check for each dataset of the settings."""
    own = ExportSettings.of(settings)
    for name, dataset in own.datasets.items():
        yield Check(f"exports.datasets.{name}", partial(_dataset, dataset, own, locate))


def _dataset(dataset: DatasetSettings, settings: ExportSettings, locate: Locator) -> str:
    request = ExportRequest.of(dataset)
    spec = spec_of(request, settings, locate)
    check_folder(locate, str(locate(dataset.out).parent))
    if not (dataset.table or dataset.specimens or dataset.elasticsearch):
        raise StackroomError("It has no source.", "Set its table, its specimens or its elasticsearch.")
    return open_source(request, spec, settings, locate).prepare(spec).describe()
