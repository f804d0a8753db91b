"""What became of each file of an issue folder, so that none goes unseen."""

from collections.abc import Iterator, Mapping

from tasks.common.findings import Finding
from tasks.newspapers import findings
from tasks.newspapers.history.packaging_record import SipOutcome
from tasks.newspapers.packaging.sip.jobs import SipJob
from tasks.newspapers.packaging.sip.verdicts import FileFacts, SipVerdict
from tasks.newspapers.packaging.survey import IssueSurvey

PACKAGED, IN_REVIEW, DUPLICATE, IGNORED = "packaged", "in review", "duplicate", "ignored"
BEST_FIRST = (PACKAGED, IN_REVIEW, DUPLICATE, IGNORED)
SUPERSEDED = "superseded by a valid version"
NOT_CHOSEN, LEFT_OUT = "another version was chosen", "left out by a decision"


class Fates:
    """Collects the fate of each of an issue's files. One can be in several jobs; its best fate counts."""

    def __init__(self, survey: IssueSurvey, facts: Mapping[str, FileFacts]) -> None:
        self._survey, self._facts = survey, facts
        self._fates = dict.fromkeys(survey.effects.left_out, (IGNORED, LEFT_OUT))

    def note(self, job: SipJob, verdict: SipVerdict, outcome: SipOutcome) -> None:
        """Add what one job did with the files."""
        for page in verdict.streams:
            self._set(page.key, IN_REVIEW if outcome.reasons else PACKAGED, outcome.path)
        for problem in verdict.problems:
            if problem.kind is findings.DUPLICATE_FILE:
                self._set(problem.files[0], DUPLICATE, problem.detail)
            elif outcome.reasons and problem.kind in (
                findings.INVALID_PAGE_FILENAME,
                findings.UNPROCESSABLE_FILES,
            ):
                for key in problem.files:
                    self._set(key, IN_REVIEW, f"holds back {outcome.path}")
        for key in verdict.superseded:
            self._set(key, IGNORED, NOT_CHOSEN if key in self._survey.effects.rejected else SUPERSEDED)
        for page in job.ignored:
            replated = job.edition and page.id.section in job.editions
            why = (
                "another edition's page"
                if replated
                else f"no row takes it from section {page.id.section}".removesuffix(" from section ")
            )
            self._set(page.key, IGNORED, job.passed_over.get(page.key, why))

    def _set(self, key: str, fate: str, why: str) -> None:
        known = self._fates.get(key)
        if known is None or BEST_FIRST.index(fate) < BEST_FIRST.index(known[0]):
            self._fates[key] = fate, why

    def by_key(self) -> dict[str, tuple[str, str, str]]:
        """Return each file's MD5, fate and explanation."""
        reasons = "; ".join(dict.fromkeys(job.skipped for job in self._survey.jobs if job.skipped))
        unplaced = IGNORED, reasons or "no spreadsheet row applies"
        pdfs = {key: (self._facts[key].md5, *self._fates.get(key, unplaced)) for key in self._survey.files}
        return pdfs | dict.fromkeys(self._survey.not_pdfs, ("", IGNORED, "not a PDF"))

    def findings(self) -> Iterator[Finding]:
        """Yield a finding for each file that was superseded, reached no SIP or is misplaced."""
        issue = self._survey.issue
        for key, (md5, fate, why) in self.by_key().items():
            if why == SUPERSEDED:
                yield findings.SUPERSEDED.about(f"{issue}/{key}")
            elif md5 and fate == IGNORED and why not in (NOT_CHOSEN, LEFT_OUT):
                yield findings.NOT_IN_ANY_SIP.about(f"{issue}/{key}", f"It reached no SIP: {why}.")
        for page in self._survey.pages:
            if page.id.day != issue.day or (page.id.code != issue.code and not page.rank):
                yield findings.MISPLACED_FILE.about(f"{issue}/{page.key}")
