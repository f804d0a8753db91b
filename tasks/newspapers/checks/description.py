"""Checks of the spreadsheet row that describes a SIP."""

from collections.abc import Iterator

from tasks.common.gate import Problem
from tasks.newspapers import findings
from tasks.newspapers.checks.candidate import SipCandidate
from tasks.newspapers.sheet.identifiers import doubts
from tasks.newspapers.sheet.rules import Option, Rule
from tasks.newspapers.sheet.titles import BLANK_ROW


def a_row_takes_every_page(sip: SipCandidate) -> Iterator[Problem]:
    """Find an issue that no row describes, and pages in a section that its row does not list."""
    job = sip.job
    if job.row == BLANK_ROW:
        yield Problem(findings.NO_MATCHING_SIP_DEFINITION)
    others = [
        page
        for page in job.ignored
        if page.id.section not in job.editions and page.key not in job.passed_over
    ]
    if Rule.REQUIRED_ALL_SECTIONS_IN_SIP not in job.switches:
        listed = {*job.sections, *job.editions}
        others = [page for page in others if page.id.section.upper() in listed - {page.id.section}]
    if others:
        sections = "+".join(sorted({page.id.section for page in others}))
        detail = f"Section {sections or '(none)'} is not in the row's section_codes."
        yield Problem(findings.UNPROCESSABLE_FILES, tuple(page.key for page in others), detail)


def there_are_pages(sip: SipCandidate) -> Iterator[Problem]:
    """Find a SIP that would have no pages."""
    if not sip.verdict.streams:
        yield Problem(findings.NO_MATCHING_SIP_DEFINITION, detail="The SIP would have no pages.")


def catalogue_record_can_be_right(sip: SipCandidate) -> Iterator[Problem]:
    """Find an MMSID or access policy that is missing or cannot be right."""
    row, may_be_text = sip.job.row, Rule.MMSID_MAY_BE_TEXT in sip.job.switches
    if row != BLANK_ROW and sip.verdict.streams and (found := doubts(row.mmsid, row.access, may_be_text)):
        source = f"Row {row.number}" if row.number else "The title that was set"
        detail = f"{source} has {' and '.join(found)}."
        yield Problem(findings.BAD_CATALOGUE_RECORD, detail=detail, evidence=(row.mmsid, row.access))


def issue_number_is_known(sip: SipCandidate) -> Iterator[Problem]:
    """Find pages that name different issues, and an issue that must have a number and has none."""
    job = sip.job
    numbers = ["/".join(filter(None, number)) for number in job.issue_numbers]
    if numbers[1:]:
        detail = f"Its pages name the issues {' and '.join(numbers)}."
    elif numbers or not job.pages:
        return
    elif Option.ISSUE_ONLY_IN_SIP in job.switches:
        detail = "Its row has issue_only_in_sip, and its names have no issue number."
    elif Option.DC_ISSUED_FIELD in job.switches and job.counted_issue is None:
        detail = f"No file of previous issues has an issue of {job.issue.code} on or before {job.issue.day}."
    else:
        return
    yield Problem(findings.ISSUE_NUMBER_IN_DOUBT, detail=detail)


def issue_number_is_its_own(sip: SipCandidate) -> Iterator[Problem]:
    """Find an issue number that the title has under another date too, as when a page is sent again later."""
    is_in_the_sip = not sip.job.switches.isdisjoint({Option.ISSUE_ONLY_IN_SIP, Option.DC_ISSUED_FIELD})
    for number, year in sip.job.issue_numbers:
        # With no year, and no use in the SIP, the number may be any that the names happen to repeat.
        if (year or is_in_the_sip) and (days := sip.around.same_number.get((int(number), year))):
            named = "/".join(filter(None, (number, year)))
            detail = f"Files dated {' and '.join(map(str, days))} name the issue {named} too."
            yield Problem(findings.ISSUE_NUMBER_IN_DOUBT, detail=detail)
