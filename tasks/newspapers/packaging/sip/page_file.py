"""One file of a page, and its place among the paper and its inserts."""

from typing import NamedTuple

from tasks.newspapers.naming.names import IssueKey, NameParts, PageName
from tasks.newspapers.sheet.supplements import Supplements


class PageFile(NamedTuple):
    """A well-named file. Pages of a higher `rank`, the inserts, go further back in the SIP.

    `key` tells apart files of one name in different subfolders. `id` is the page that its `parts` name.
    """

    key: str
    name: str
    id: PageName
    parts: NameParts
    rank: int = 0


def ranked(key: str, name: str, parts: NameParts, issue: IssueKey, supplements: Supplements) -> PageFile:
    """Return a page with its rank. A supplement goes at the back everywhere but in its own folder."""
    code = parts.page.code
    appended = code in supplements and code != issue.code
    return PageFile(key, name, parts.page, parts, supplements[code].rank if appended else 0)
