"""Checks for issues that a person must approve."""

from collections.abc import Iterator

from tasks.common.gate import Problem
from tasks.common.text import plural
from tasks.newspapers.checks.candidate import SipCandidate
from tasks.newspapers.findings import MANUAL_PROCESSING_REQUIRED
from tasks.newspapers.review.unsorted import is_adopted
from tasks.newspapers.sheet.rules import Rule


def nobody_has_to_approve(sip: SipCandidate) -> Iterator[Problem]:
    """Find an issue that needs approval: by its title's rule, or for where its pages came from."""
    survey = sip.survey
    if survey.effects.approved:
        return
    if Rule.MANUAL in sip.job.switches:
        yield Problem(MANUAL_PROCESSING_REQUIRED)
    # Nobody can tell whether these were taken out on purpose, or with a folder that was cleared or lost.
    names = {name for name, _, _ in survey.vanished}
    vanished = tuple(page.key for page in sip.job.pages if page.key in names)
    # Files are renamed one at a time, and the first must not go to Rosetta as a whole issue.
    if survey.files and all(is_adopted(key) and key in survey.effects.renamed for key in survey.files):
        detail = "All its pages are renamed files. Approve it once none is left to add."
        yield Problem(MANUAL_PROCESSING_REQUIRED, detail=detail)
    elif vanished:
        detail = (
            f"{plural(len(vanished), 'page')} left the sorted folder, and came from its earlier review "
            "folder. Approve it with them, or leave them out."
        )
        yield Problem(MANUAL_PROCESSING_REQUIRED, vanished, detail)
