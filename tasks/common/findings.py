"""Bad content is not an exception: it is a finding, returned to a person with a remedy."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Finding:
    """What is wrong with one file, record or Item, and what to do about it."""

    code: str
    subject: str
    message: str
    remedy: str


@dataclass(frozen=True, slots=True)
class FindingKind:
    """One entry of a pipeline's catalogue of findings. At a gate it `holds` the release, or is a note."""

    code: str
    meaning: str
    remedy: str
    holds: bool = False

    def about(self, subject: object, message: str = "") -> Finding:
        """Return a finding of this kind. Its message is the kind's meaning unless one is given."""
        return Finding(self.code, str(subject), message or self.meaning, self.remedy)
