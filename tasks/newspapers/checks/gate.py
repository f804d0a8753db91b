"""The list of checks. A new one is a function in one of these modules, and a line here."""

from tasks.common.gate import Check, Problem, judge
from tasks.newspapers.checks import description, pages, people, wholeness
from tasks.newspapers.checks.candidate import SipCandidate
from tasks.newspapers.packaging.sip.verdicts import SipVerdict

# The first problem found names the review folder.
CHECKS: tuple[Check[SipCandidate], ...] = (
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
    pages.whole_files_are_whole,
    pages.issue_is_no_copy,
    pages.no_page_is_a_copy,
    pages.no_page_is_repeated_in_a_file,
    wholeness.length_is_usual,
    description.catalogue_record_can_be_right,
    description.issue_number_is_known,
    description.issue_number_is_its_own,
    pages.blank_pages,
    pages.copy_protection,
)


def check(candidate: SipCandidate) -> SipVerdict:
    """Return the candidate's verdict, with what the checks found."""
    if candidate.job.failure:
        return SipVerdict(problems=[Problem(candidate.job.failure)])
    verdict = candidate.verdict
    verdict.problems, verdict.notes = judge(CHECKS, candidate, candidate.survey.effects.lifted)
    verdict.invalid = verdict.files_with(*pages.INVALID)
    return verdict
