"""What the packaging of one issue is given. It travels to a worker."""

from collections.abc import Mapping
from typing import NamedTuple

from tasks.common.storage import Entry
from tasks.items.model import StoredFolder
from tasks.newspapers.naming.names import IssueKey
from tasks.newspapers.review.decisions import DecisionHistory
from tasks.newspapers.review.unsorted import AdoptedFiles
from tasks.newspapers.sheet.titles import TitleRow


class Assignment(NamedTuple):
    """An issue, its spreadsheet rows, and the paths of its folders below the ready and review roots.

    `planned` has the pages that a dry run of sorting would have put in its folder. With `afresh` the pages
    are read again even if the listings show no change. `stored` has the SIPs that the ledger knows of.
    """

    issue: IssueKey
    rows: list[TitleRow]
    in_ready: list[str]
    in_review: list[str]
    planned: list[Entry]
    afresh: bool
    decided: DecisionHistory
    adopted: AdoptedFiles
    stored: Mapping[str, StoredFolder]
    counted_issue: int | None = None
    """Its number by the file of previous issues, if a row numbers it so."""

    def __str__(self) -> str:
        return str(self.issue)
