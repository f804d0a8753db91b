"""Bad content is not an exception: it is a finding, returned to a person with a remedy."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Finding:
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
        return Finding(self.code, str(subject), message or self.meaning, self.remedy)
