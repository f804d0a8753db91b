"""What preservation keeps of an issue: its SIPs, its pages in sorted and review, and the record of its packaging."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass

from tasks.common.storage import Entry, Location
from tasks.common.storage.base import RECORDS
from tasks.common.text import digest
from tasks.items.ledger import Ledger
from tasks.items.model import Item, StoredFolder
from tasks.items.preservation.working.holdings import Holdings, KeptFolder, Places, Rows
from tasks.newspapers import layout
from tasks.newspapers.history.issue_items import TYPE, issue_of
from tasks.newspapers.naming.names import IssueKey
from tasks.newspapers.review import unsorted


@dataclass(frozen=True)
class _ReadySip(KeptFolder):
    """A SIP in ready. Rosetta takes whatever appears there, so one that it may have had goes beside it."""

    def place_to_restore(self, paths: Collection[str]) -> Location:
        kind = self.folder.parent
        return (
            self.folder
            if layout.DONE in paths
            else kind.parent / f"{RECORDS}/restored/{kind.name}/{self.folder.name}"
        )


@dataclass(frozen=True)
class _Unsorted(KeptFolder):
    """The files of the group with this `key`. Other groups may have files in the same folder."""

    key: str = ""

    def listing(self) -> dict[str, Entry]:
        group = unsorted.find_unsorted_groups(self.folder.parent.parent).get(self.key)
        return group.files if group else {}


class NewspaperHoldings(Holdings):
    """A collection's issues and unsorted files."""

    types = (TYPE, unsorted.TYPE)

    def folders_of(self, item: Item, places: Places, its_rows: Rows) -> list[KeptFolder]:
        roles, issue = places.by_role(item.id), issue_of(item)
        folders = [_sip(name, places.locate(stored.folder), stored) for name, stored in item.files.items()]
        if unsorted.TYPE in item.types:
            path, key = item.content.get("folder"), item.id.partition("/")[2]
            return (
                [_Unsorted("review", roles["review"] / path, others=(), may_be_removed=True, key=key)]
                if path and "review" in roles
                else []
            )
        return [*folders, *_pages(item, issue, roles), *_records(item, issue, roles)] if issue else folders

    def take_down(self, ledger: Ledger, places: Places, item: str) -> None:
        """Leave its content, which has only its date and code, and keeps it from being packaged again."""


def _sip(name: str, folder: Location, stored: StoredFolder) -> KeptFolder:
    if folder.parent.name in layout.KINDS:
        return _ReadySip(
            name,
            folder,
            stored.md5s,
            may_be_edited=True,
            may_be_removed=True,
            written_last=layout.WRITTEN_LAST,
        )
    return KeptFolder(
        name, folder, stored.md5s, generation=digest(stored.md5s), written_last=(layout.FILED_MARKER,)
    )


def _pages(item: Item, issue: IssueKey, roles: Mapping[str, Location]) -> Iterator[KeptFolder]:
    """After --move these may be the only copies. Staff clear them away, so nothing is expected of them."""
    if "sorted" in roles:
        yield KeptFolder("sorted", roles["sorted"] / str(issue), may_be_removed=True)
    if review := roles.get("review"):
        for path in (*item.content.get("review", ()), *(f"{name}/{issue}" for name in layout.SET_ASIDE)):
            yield KeptFolder(
                f"review/{path}", review / path, may_be_removed=True, written_last=layout.WRITTEN_LAST
            )


def _records(item: Item, issue: IssueKey, roles: Mapping[str, Location]) -> Iterator[KeptFolder]:
    if root := roles.get("records") or (roles["ready"] / RECORDS if "ready" in roles else None):
        md5s = sorted({md5 for stored in item.files.values() for md5 in stored.md5s.values()})
        others = [f"issues/{issue}.json", *(f"front-pages/{md5[:2]}/{md5}" for md5 in md5s)]
        yield KeptFolder("records", root, others=others, is_record=True)
        yield KeptFolder("packaged", root / f"packaged/{issue}", is_record=True)
