"""What `stackroom doctor` checks of the exports."""

from collections.abc import Iterator
from functools import partial

from flows.doctor import Check, check_folder
from flows.exports.requests import ExportRequest
from flows.exports.sources import recipe_of
from flows.runtime.locations import Locator
from tasks.common.errors import StackroomError
from tasks.common.settings import Settings
from tasks.common.text import plural
from tasks.exports import files
from tasks.exports.search import Search, Server
from tasks.exports.settings import DatasetSettings, ExportSettings


def checks(settings: Settings, locate: Locator) -> Iterator[Check]:
    """Yield a check for each dataset of the settings."""
    own = ExportSettings.of(settings)
    for name, dataset in own.datasets.items():
        yield Check(f"exports.datasets.{name}", partial(_dataset, dataset, own, locate))


def _dataset(dataset: DatasetSettings, settings: ExportSettings, locate: Locator) -> str:
    recipe = recipe_of(ExportRequest.of(dataset))
    check_folder(locate, str(locate(dataset.out).parent))
    if dataset.elasticsearch:
        search = Search.prepare(Server.at(dataset.elasticsearch, settings), recipe)
        return f"{search.server.url} has {plural(search.expected, 'record')} for it"
    if not dataset.specimens:
        raise StackroomError("It has no source.", "Set its specimens or its elasticsearch.")
    found = [files.examine(locate(name), False) for name in (dataset.specimens, dataset.media) if name]
    return f"{' and '.join(map(str, found))} can be read"
