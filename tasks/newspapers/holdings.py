"""What preservation keeps of an issue: its SIPs, its pages in sorted and review, and its records."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass

from tasks.common.storage import Location
from tasks.common.storage.base import RECORDS
from tasks.common.text import digest
from tasks.items.ledger import Ledger
from tasks.items.model import Item, StoredFolder
from tasks.items.preservation.working.holdings import Holdings, KeptFolder, Places, Rows
from tasks.newspapers import layout
from tasks.newspapers.history.issue_items import TYPE, issue_of
from tasks.newspapers.naming.names import IssueKey
from tasks.newspapers.review import unsorted

_RESTORED = f"{RECORDS}/restored"
_WRITTEN_LAST = layout.written_last(layout.MARKER)


@dataclass(frozen=True)
class _ReadySip(KeptFolder):
    """A SIP in ready. Rosetta takes whatever appears there, so one that it may have had goes beside it."""

    def place_to_restore(self, paths: Collection[str]) -> Location:
        kind = self.folder.parent
        return (
            self.folder
            if layout.DONE in paths
            else kind.parent / f"{_RESTORED}/{kind.name}/{self.folder.name}"
        )


class NewspaperHoldings(Holdings):
    """A collection's issues and unsorted files."""

    types = (TYPE, unsorted.TYPE)

    def folders_of(self, item: Item, places: Places, its_rows: Rows) -> list[KeptFolder]:
        roles, issue = places.by_role(item.id), issue_of(item)
        folders = [_sip(name, places.locate(stored.folder), stored) for name, stored in item.files.items()]
        if unsorted.TYPE in item.types:
            path, names = item.content.get("folder"), item.content.get("files")
            is_known = path and "review" in roles and (names or not issue)
            return (
                [KeptFolder("review", roles["review"] / str(path), others=names, may_be_removed=True)]
                if is_known
                else []
            )
        return [*folders, *_pages(item, issue, roles), *_records(item, issue, roles)] if issue else folders

    def leftovers_of(self, item: Item, places: Places) -> list[KeptFolder]:
        """Filing without --move leaves a SIP in ready, and a restore may have put one beside it."""
        ready = places.by_role(item.id).get("ready")
        return [
            KeptFolder(name, ready / f"{beside}{kind}/{name}", written_last=_WRITTEN_LAST)
            for name in {*item.content.get("ready", ()), *item.files}
            for beside in ("", f"{_RESTORED}/")
            for kind in layout.KINDS
            if ready
        ]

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
            written_last=_WRITTEN_LAST,
        )
    return KeptFolder(
        name,
        folder,
        stored.md5s,
        generation=digest(stored.md5s),
        may_be_edited=True,
        written_last=(layout.FILED_MARKER,),
    )


def _pages(item: Item, issue: IssueKey, roles: Mapping[str, Location]) -> Iterator[KeptFolder]:
    """After --move these may be the only copies. Staff clear them away, so nothing is expected of them."""
    if "sorted" in roles:
        yield KeptFolder("sorted", roles["sorted"] / str(issue), may_be_removed=True)
    if review := roles.get("review"):
        for path in (*item.content.get("review", ()), *(f"{name}/{issue}" for name in layout.SET_ASIDE)):
            yield KeptFolder(f"review/{path}", review / path, may_be_removed=True, written_last=_WRITTEN_LAST)


def _records(item: Item, issue: IssueKey, roles: Mapping[str, Location]) -> Iterator[KeptFolder]:
    if root := roles.get("records") or (roles["ready"] / RECORDS if "ready" in roles else None):
        md5s = sorted({md5 for stored in item.files.values() for md5 in stored.md5s.values()})
        others = [f"issues/{issue}.json", *(f"front-pages/{md5[:2]}/{md5}" for md5 in md5s)]
        yield KeptFolder("records", root, others=others, is_record=True)
        yield KeptFolder(
            f"numbers/{issue.code}",
            root,
            others=[f"numbers/{issue.code}.json"],
            is_record=True,
            is_shared=True,
        )
        yield KeptFolder("packaged", root / f"packaged/{issue}", is_record=True)
