"""Where each file in the FTP folder belongs. Its path decides, but for a supplement of several papers."""

from collections.abc import Container, Iterable
from dataclasses import dataclass, replace
from datetime import date
from typing import NamedTuple

from tasks.common.findings import FindingKind
from tasks.newspapers import findings, layout
from tasks.newspapers.naming.names import IssueKey, PageName, compact
from tasks.newspapers.naming.scheme import NamingScheme
from tasks.newspapers.naming.strays import issue_in_path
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
    scheme: NamingScheme
    papers: frozenset[IssueKey] = frozenset()
    """Which papers came, of those that share a supplement."""

    def routes(self, path: str, delivered: Container[str] = ()) -> list[Route]:
        """Return each place that a file goes to, given its path below the FTP folder.

        `delivered` has the case-folded names of all files in the FTP folder.
        """
        page, name = self.scheme.read(path), self.scheme.sorted_name(path)
        if page is None:
            day, code = self.salvage(path)
            folder = f"{layout.UNKNOWN_TITLE}/{compact(day) if day else layout.UNKNOWN_DATE}"
            folder = str(IssueKey(day, code)) if day and code else folder
            return [Route(folder, name, None, findings.INVALID_PAGE_FILENAME)]
        rest, routes = name[len(page.code) :], []
        if (supplement := self.supplements.get(page.code)) and supplement.other_parents:
            routes.append(self._to_the_paper_that_came(page, name))
        elif supplement and not name.startswith(page.code):
            issue = IssueKey(page.day, supplement.parent)
            routes.append(Route(str(issue), name, issue))
        elif supplement:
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

    def salvage(self, path: str) -> tuple[date | None, str | None]:
        """Return the date and the known title code that a misnamed file's name or folders give."""
        known = self.codes | self.supplements.keys()
        day, code = self.scheme.salvage(path, known)
        if not (day and code) and "/" in path:
            return issue_in_path(path, self.scheme, known) or (day, code)
        return day, code

    def issues_of(self, path: str, delivered: Container[str] = ()) -> list[IssueKey]:
        """Return the issues that a file goes into, or may once its paper is known."""
        routes = self.routes(path, delivered)
        page = self.scheme.read(path) if routes[0].finding is findings.PARENT_NOT_FOUND else None
        return [route.issue for route in routes if route.issue] + (
            self.possible_parents(page) if page else []
        )

    def possible_parents(self, page: PageName) -> list[IssueKey]:
        """Return the issues that a page of a supplement of several papers may belong to."""
        supplement = self.supplements.get(page.code)
        codes = supplement.parents if supplement and supplement.other_parents else ()
        return [IssueKey(page.day, code) for code in codes]

    def parents_among(self, paths: Iterable[str]) -> tuple[set[IssueKey], set[IssueKey]]:
        """Return the `possible_parents` of these files, and those of them that are among the files too."""
        if not any(supplement.other_parents for supplement in self.supplements.values()):
            return set(), set()
        pages = [page for path in paths if (page := self.scheme.read(path))]
        wanted = {issue for page in pages for issue in self.possible_parents(page)}
        return wanted, wanted & {IssueKey(page.day, page.code) for page in pages}

    def with_papers(self, papers: Iterable[IssueKey]) -> "Router":
        """Return a router that knows these papers to have come."""
        return replace(self, papers=frozenset(papers))

    def _to_the_paper_that_came(self, page: PageName, name: str) -> Route:
        came = [issue for issue in self.possible_parents(page) if issue in self.papers]
        if len(came) == 1:
            return Route(str(came[0]), name, came[0])
        return Route(f"{layout.NO_PARENT}/{compact(page.day)}", name, None, findings.PARENT_NOT_FOUND)

    def _to_parent(self, day: date, code: str, rest: str) -> Route:
        issue = IssueKey(day, self.supplements[code].parent)
        stand_in_files = (
            (str(IssueKey(day, other.parent)), other_code + rest)
            for other_code, other in self.supplements.items()
            if code in other.stands_in_for
        )
        return Route(str(issue), code + rest, issue, stand_in_file=next(stand_in_files, None))
