"""Claims: what a publisher owes for a period, as a table and as a letter. They name no folder of ours."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from datetime import date, timedelta
from itertools import groupby
from typing import NamedTuple

from tasks.common.dates import DateRange
from tasks.common.findings import Finding
from tasks.common.storage.transfer import original_name
from tasks.common.text import printable
from tasks.newspapers import findings
from tasks.newspapers.history.packaging_record import IssueRecord
from tasks.newspapers.naming.names import IssueKey
from tasks.newspapers.naming.pattern import WEEKDAYS
from tasks.newspapers.naming.scheme import NamingScheme
from tasks.newspapers.packaging import fates
from tasks.newspapers.reports.arrivals import missed_days
from tasks.newspapers.review.decisions import Decision, DecisionKind
from tasks.newspapers.sheet.titles import Titles
from tasks.newspapers.sorting.routing import Router

COLUMNS = ("date", "title_code", "title", "problem", "file", "detail")
MISSING_ISSUE, MISSING_PAGES, DAMAGED_FILE = "missing issue", "missing pages", "damaged file"
# What the publisher is told of each finding. With no words, the finding's own are plain enough.
_CLAIMED = {
    findings.INVALID_PDF.code: (DAMAGED_FILE, "The file is damaged."),
    findings.FILE_OF_LENGTH_ZERO.code: (DAMAGED_FILE, "The file is empty."),
    findings.NO_MAIN_SECTION.code: (MISSING_PAGES, "The main part of the paper did not arrive."),
    findings.UNUSUALLY_SHORT.code: (
        MISSING_PAGES,
        "It is shorter than usual, so its last pages may be missing.",
    ),
    findings.UPLOAD_UNFINISHED.code: (MISSING_PAGES, "The upload of a page did not finish."),
    findings.COPIED_PAGE.code: ("wrong page", ""),
    findings.COPIED_ISSUE.code: ("wrong page", ""),
}
_GAP = re.compile(r"([A-Za-z]*[0-9]+(?: to [A-Za-z]*[0-9]+)?) before (.+?\.pdf)(?:; |\.$)", re.IGNORECASE)


class Claim(NamedTuple):
    """One thing that is missing or damaged. A zip may have no day and no title code."""

    day: date | None
    code: str
    problem: str
    file: str
    detail: str


def missing_issues(
    arrived: Iterable[IssueKey], titles: Titles, period: DateRange, today: date
) -> Iterator[Claim]:
    """Yield the issues that did not come on their title's usual days. Today's may yet."""
    by_code, last = defaultdict(set), min(period.last, today - timedelta(1))
    for issue in arrived:
        by_code[issue.code].add(issue.day)
    for code, days in by_code.items() if period.first <= last else ():
        frequency = " ".join(row["Frequency"] for row in titles.all_rows(code)[:1]).lower()
        stated = [number for number, name in enumerate(WEEKDAYS) if name in frequency]
        for day in missed_days(days, DateRange(period.first, last), stated):
            if titles.rows_for(IssueKey(day, code)):
                yield Claim(day, code, MISSING_ISSUE, "", "An issue was due, and did not arrive.")


def claims_of_issue(
    issue: IssueKey, record: IssueRecord, decisions: Sequence[Decision], scheme: NamingScheme
) -> Iterator[Claim]:
    """Yield what an issue lacks: what holds it back, and what it was let through without."""
    for finding in record.findings:
        yield from (Claim(issue.day, issue.code, *claim) for claim in _claimed(issue, finding, scheme))
    present = {scheme.page(_name(key)) for key in record.files}
    in_use = {md5 for md5, _, why in record.files.values() if why != fates.SUPERSEDED}
    for decision in decisions:
        if decision.expected and (after := scheme.page(decision.pages[0])):
            numbers = range(decision.expected, after.number)
            if lacking := [number for number in numbers if after._replace(number=number) not in present]:
                pages = " to ".join(f"{after.letters}{n}" for n in dict.fromkeys([lacking[0], lacking[-1]]))
                yield Claim(issue.day, issue.code, MISSING_PAGES, "", _gap_in_words(pages, decision.pages[0]))
        elif decision.kind is DecisionKind.PAGE_UNAVAILABLE and decision.md5 in in_use:
            yield Claim(issue.day, issue.code, DAMAGED_FILE, _name(decision.file), "The file is damaged.")


def _claimed(issue: IssueKey, finding: Finding, scheme: NamingScheme) -> Iterator[tuple[str, str, str]]:
    if finding.code == findings.MISSING_SEQUENCE_FILES.code:
        for pages, after in _GAP.findall(finding.message):
            # Numbers that start at 0 hold an issue, and lack nothing.
            if (page := scheme.page(after)) is None or page.number:
                yield MISSING_PAGES, "", _gap_in_words(pages, after)
    elif finding.code in _CLAIMED:
        problem, words = _CLAIMED[finding.code]
        yield (
            problem,
            _name(finding.subject) if finding.subject.startswith(f"{issue}/") else "",
            words or finding.message,
        )


def _gap_in_words(pages: str, after: str) -> str:
    start = f"Pages {pages} are" if " " in pages else f"Page {pages} is"
    return f"{start} missing, before {after}."


def _name(key: str) -> str:
    """Return a file's name as it was delivered."""
    return original_name(re.sub(r" \([0-9a-f]{32}\)$", "", key).rpartition("/")[2])


def claims_for_zip(path: str, why: str, router: Router, listed: Collection[IssueKey] = ()) -> list[Claim]:
    """Return the claims for a bad zip, one for each issue `listed` in it, or for a damaged file in a zip."""
    if listed:
        return [Claim(issue.day, issue.code, DAMAGED_FILE, path, why) for issue in listed]
    page = router.scheme.read(path)
    day, code = (page.day, page.code) if page else router.salvage(path)
    return [Claim(day, code or "", DAMAGED_FILE, path, why)]


def claim_rows(claims: Iterable[Claim], titles: Titles) -> list[dict[str, str]]:
    """Return claims as rows of COLUMNS, by title and date."""
    rows = []
    for claim in set(claims):
        known = sorted(titles.all_rows(claim.code), key=lambda row: row.type_name.startswith("supplement"))
        title = known[0].title(known[0].type_name) if known else claim.code
        cells = (claim.day.isoformat() if claim.day else "", claim.code, title, *claim[2:])
        rows.append(dict(zip(COLUMNS, cells, strict=True)))
    return sorted(rows, key=lambda row: (not row["title"], row["title"], *row.values()))


def letter(rows: Sequence[dict[str, str]], period: DateRange) -> str:
    """Return a plain letter that asks for what these rows list."""
    span = f"{_in_words(period.first)} to {_in_words(period.last)}"
    if not rows:
        return f"Nothing is known to be missing or damaged from {span}.\n"
    lines = [f"Subject: Missing and damaged files, {span}", "", "Dear publisher,", ""]
    lines += ["We have checked your deliveries for this period. Could you please send the following again?"]
    for title, its_rows in groupby(rows, lambda row: row["title"]):
        lines += ["", title or "Other files"]
        for row in its_rows:
            day = date.fromisoformat(row["date"]) if row["date"] else None
            parts = (f"{day:%A} {_in_words(day)}" if day else "", row["file"], row["detail"])
            lines.append(f"  - {': '.join(filter(None, parts))}")
    lines += ["", "Please send the files in the usual way, under their usual names."]
    lines += ["If an issue or a page was not published, please tell us so.", "", "With thanks,"]
    return "".join(f"{printable(line)}\n" for line in lines)


def _in_words(day: date) -> str:
    return f"{day.day} {day:%B %Y}"
