"""What every check is given."""

from dataclasses import dataclass
from functools import cached_property

from tasks.newspapers.packaging.sip.jobs import SipJob
from tasks.newspapers.packaging.sip.page_file import PageFile
from tasks.newspapers.packaging.sip.verdicts import Facts, SipVerdict
from tasks.newspapers.packaging.surroundings import Surroundings
from tasks.newspapers.packaging.survey import IssueSurvey


@dataclass(frozen=True)
class SipCandidate:
    """A SIP as it would be, the folder that it is made from, and what lies around that."""

    job: SipJob
    verdict: SipVerdict
    survey: IssueSurvey
    facts: Facts
    around: Surroundings

    @cached_property
    def readable(self) -> list[PageFile]:
        """The SIP's valid pages that no "page unavailable" sheet replaces."""
        replaced = set(self.verdict.replaced)
        streams = (page for page in self.verdict.streams if page.key not in replaced)
        return [page for page in streams if not self.facts[page.key].pdf.problem]

    @cached_property
    def printed(self) -> list[PageFile]:
        """The readable pages that are not blank, or all of them if all are."""
        return [page for page in self.readable if not self.facts[page.key].is_blank] or self.readable
