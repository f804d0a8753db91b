"""Checks for issues that a person must approve."""

from collections.abc import Iterator

from tasks.common.gate import Problem
from tasks.common.text import plural
from tasks.newspapers.checks.candidate import Candidate
from tasks.newspapers.findings import MANUAL_PROCESSING_REQUIRED
from tasks.newspapers.rules import Rule
from tasks.newspapers.unsorted import is_adopted


def nobody_has_to_approve(sip: Candidate) -> Iterator[Problem]:
    found = sip.found
    if found.effects.approved:
        return
    if Rule.MANUAL in sip.job.switches:
        yield Problem(MANUAL_PROCESSING_REQUIRED)
    # Nobody can tell whether these were taken out on purpose, or with a folder that was cleared or lost.
    names = {name for name, _, _ in found.vanished}
    vanished = tuple(page.key for page in sip.job.pages if page.key in names)
    # Files are renamed one at a time, and the first must not go to Rosetta as a whole issue.
    if found.files and all(is_adopted(key) and key in found.effects.renamed for key in found.files):
        detail = "All its pages are renamed files. Approve it once none is left to add."
        yield Problem(MANUAL_PROCESSING_REQUIRED, detail=detail)
    elif vanished:
        detail = (
            f"{plural(len(vanished), 'page')} left the sorted folder, and came from its earlier review "
            "folder. Approve it with them, or leave them out."
        )
        yield Problem(MANUAL_PROCESSING_REQUIRED, vanished, detail)
