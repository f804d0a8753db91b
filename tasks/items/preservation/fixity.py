"""The fixity component: it reads an Item's working copy, and repairs nothing."""

from tasks.common.settings import ComponentSettings, Settings
from tasks.common.text import plural
from tasks.items.components.context import Context, collections_of
from tasks.items.components.definition import Result, Trigger, component
from tasks.items.model import Item
from tasks.items.preservation.working.damage import check_folder


@component(Trigger(stored_files=True), every_days=90, concurrency=2)
def fixity(item: Item, context: Context) -> Result:
    """Rereads an Item's stored files, and compares them with their recorded MD5s."""
    collections, failures, readings = collections_of(context), [], []
    for folder in collections.folders_of(item, {}):
        bad, read = check_folder(folder, folder.recorded(), collections.places)
        failures += [file.finding() for file in bad]
        readings += read
    return Result(checked_note(len(readings), sum(one.is_archived for one in readings)), failures)


def checked_note(files: int, archived: int) -> str:
    """Return the note of a fixity event."""
    unread = f" {archived} archived, so checked by the stored checksum and not read." if archived else ""
    return f"{plural(files, 'file')} checked.{unread}"


def audit_days(settings: Settings) -> float:
    """Return how many days may pass between two readings of a copy."""
    return fixity_settings(settings).every_days or float("inf")


def fixity_settings(settings: Settings) -> ComponentSettings:
    """Return the component's settings, which the preservation audit follows too."""
    given = settings.components.get(fixity.name)
    return (fixity.with_settings(given) if given else fixity).settings
