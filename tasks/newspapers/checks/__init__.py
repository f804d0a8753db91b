"""The checks that a SIP must pass on its way to Rosetta."""

from tasks.common.gate import Check, Problem, judge
from tasks.newspapers.checks import description, pages, people, wholeness
from tasks.newspapers.checks.candidate import Candidate
from tasks.newspapers.verdicts import Verdict

# The first problem found names the review folder.
CHECKS: tuple[Check[Candidate], ...] = (
    pages.files_are_named_like_pages,
    description.a_row_takes_every_page,
    pages.files_are_sound,
    wholeness.no_page_is_missing,
    people.nobody_has_to_approve,
    description.there_are_pages,
    wholeness.no_moved_page_is_lost,
    wholeness.upload_is_finished,
    wholeness.no_stray_belongs_here,
    wholeness.no_link_hides_pages,
    wholeness.main_section_is_there,
    pages.files_are_single_pages,
    pages.issue_is_no_copy,
    pages.no_page_is_a_copy,
    wholeness.length_is_usual,
    description.catalogue_record_can_be_right,
    pages.blank_pages,
    pages.copy_protection,
)


def check(candidate: Candidate) -> Verdict:
    """The candidate's verdict, with what the checks found."""
    if candidate.job.failure:
        return Verdict(problems=[Problem(candidate.job.failure)])
    verdict = candidate.verdict
    verdict.problems, verdict.notes = judge(CHECKS, candidate, candidate.found.effects.lifted)
    verdict.invalid = verdict.files_with(*pages.INVALID)
    return verdict
