"""The fixity audit."""

from tasks.common.errors import StackroomError
from tasks.common.storage import Location, is_s3
from tasks.common.storage.base import ArchivedError, md5_of
from tasks.common.text import plural
from tasks.items import findings
from tasks.items.components.context import Context
from tasks.items.components.definition import Result, Trigger, component
from tasks.items.model import Item


@component(Trigger(stored_files=True), every_days=90, concurrency=2)
def fixity(item: Item, context: Context) -> Result:
    """Rereads an Item's stored files, and compares them with their recorded MD5s."""
    failures, count, archived = [], 0, 0
    for stored in item.files.values():
        folder = context.locate(stored.folder)
        for relative, recorded in stored.md5s.items():
            count += 1
            try:
                # Not Location.md5, which on S3 trusts the checksum that was stored beside the bytes.
                with (folder / relative).open() as file:
                    found = md5_of(file)
            except ArchivedError:
                if not (found := (folder / relative).stored_md5() or ""):
                    raise
                archived += 1
            except (FileNotFoundError, NotADirectoryError, IsADirectoryError):
                _must_be_mounted(folder)
                failures.append(findings.FILE_MISSING.about(folder / relative))
                continue
            if found != recorded:
                message = f"Its MD5 is {found}, not {recorded}."
                failures.append(findings.CHECKSUM_MISMATCH.about(folder / relative, message))
    unread = f" {archived} archived, so checked by the stored checksum and not read." if archived else ""
    return Result(f"{plural(count, 'file')} checked.{unread}", failures)


def _must_be_mounted(folder: Location) -> None:
    """A share that is not mounted makes every file look lost. One SIP that is gone leaves its parent."""
    if not (is_s3(str(folder)) or folder.parent.is_folder()):
        raise StackroomError(f"There is no folder {folder.parent}.", "Check that it is mounted.")
