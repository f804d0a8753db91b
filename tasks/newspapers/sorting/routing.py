"""Where each file in the FTP folder belongs. Its path alone decides."""

from collections.abc import Container
from dataclasses import dataclass
from datetime import date
from typing import NamedTuple

from tasks.common.findings import FindingKind
from tasks.newspapers import findings, layout
from tasks.newspapers.naming.names import IssueKey, compact
from tasks.newspapers.naming.scheme import STANDARD_SCHEME, NamingScheme
from tasks.newspapers.sheet.supplements import Supplements


class Route(NamedTuple):
    """One place that a file goes to.

    `folder` is below the sorted root, or below the review root if there is a `finding`.

    Where another supplement can stand in for this one, `stand_in_file` is that file's folder and name.
    """

    folder: str
    name: str
    issue: IssueKey | None = None
    finding: FindingKind | None = None
    stands_in: bool = False
    stand_in_file: tuple[str, str] | None = None


@dataclass(frozen=True)
class Router:
    """Routes files by the spreadsheet's title codes, the supplement table and the naming scheme."""

    codes: frozenset[str]
    supplements: Supplements
    scheme: NamingScheme = STANDARD_SCHEME

    def routes(self, path: str, delivered: Container[str] = ()) -> list[Route]:
        """Return each place that a file goes to, given its path below the FTP folder.

        `delivered` has the case-folded names of all files in the FTP folder.
        """
        page, name = self.scheme.read(path), self.scheme.sorted_name(path)
        if page is None:
            day, code = self.scheme.salvage(path, self.codes | self.supplements.keys())
            folder = f"{layout.UNKNOWN_TITLE}/{compact(day) if day else layout.UNKNOWN_DATE}"
            folder = str(IssueKey(day, code)) if day and code else folder
            return [Route(folder, name, None, findings.INVALID_PAGE_FILENAME)]
        rest, routes = name[len(page.code) :], []
        if supplement := self.supplements.get(page.code):
            for code in supplement.stands_in_for:
                if (code + rest).casefold() not in delivered:
                    routes.append(self._to_parent(page.day, code, rest)._replace(stands_in=True))
            routes.append(self._to_parent(page.day, page.code, rest))
        if page.code in self.codes and not (supplement and supplement.parent == page.code):
            issue = IssueKey(page.day, page.code)
            routes.append(Route(str(issue), name, issue))
        return routes or [
            Route(f"{layout.UNKNOWN_TITLE}/{compact(page.day)}", name, None, findings.UNKNOWN_TITLE_CODE)
        ]

    def issues_of(self, path: str, delivered: Container[str] = ()) -> list[IssueKey]:
        """Return the issues that a file goes into."""
        return [route.issue for route in self.routes(path, delivered) if route.issue]

    def _to_parent(self, day: date, code: str, rest: str) -> Route:
        issue = IssueKey(day, self.supplements[code].parent)
        stand_in_files = (
            (str(IssueKey(day, other.parent)), other_code + rest)
            for other_code, other in self.supplements.items()
            if code in other.stands_in_for
        )
        return Route(str(issue), code + rest, issue, stand_in_file=next(stand_in_files, None))
