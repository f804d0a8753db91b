"""The names of folders and files that Rosetta, librarians and their scripts rely on."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence

from tasks.common.dates import DateRange
from tasks.common.storage import Location
from tasks.newspapers.findings import REVIEW_FOLDERS
from tasks.newspapers.naming.names import IssueKey, compact, issue_of_sip
from tasks.newspapers.packaging.sip.jobs import SipJob
from tasks.newspapers.settings import MARKER as MARKER
from tasks.newspapers.sheet.titles import UNKNOWN_KIND

METS = "content/mets.xml"
STREAMS = "content/streams/"
STOP = "ready-for-ingestion-STOP"
DONE = "done"
FILED_MARKER = "post-ingestion-FOLDER-COMPLETED"
FILING_STOP = "post-ingestion-STOP"

WATCHED_KINDS = ("newspaper", "magazine")
KINDS = (*WATCHED_KINDS, UNKNOWN_KIND)

UNKNOWN_TITLE = "UNKNOWN-TITLE-CODE"
UNKNOWN_DATE = "UNKNOWN-DATE"
NO_PARENT = "SUPPLEMENT-PARENT-NOT-FOUND"
IGNORED, INVALID, UNRECOGNIZED = "IGNORED", "INVALID", "UNRECOGNIZED"
SUPERSEDED, UNFINISHED = "SUPERSEDED", "UNFINISHED"
SET_ASIDE = (IGNORED, INVALID, UNRECOGNIZED, SUPERSEDED)

# File systems allow 255 bytes, and filing adds about 60 to name its log.
_LONGEST_NAME = 180


def written_last(marker: str) -> tuple[str, ...]:
    """Return the files that make a SIP whole, which are published last and withdrawn first."""
    return METS, marker


def sip_path(job: SipJob) -> str:
    """Return a SIP's path below the ready root: `<kind>/<name>`."""
    start = f"{compact(job.issue.day)}_{job.issue.code}"
    if not job.pages:
        return f"{UNKNOWN_KIND}/{safe(f'{start}_{job.type}')}"
    title = job.row.title(job.type)
    if job.type.is_supplement:
        sections = re.sub("[+,]", "-", job.row["section_codes"])
        parts = [sections, _clip(title, 80) or "NO-TITLE-METS-GIVEN", job.row.mmsid or "NO-MMSID-GIVEN"]
        tail = "_".join(part for part in parts if part)
    else:
        tail = title or "NO-TITLE-GIVEN"
    name = f"{start}_{job.label}__{tail.replace(' ', '_')}"
    # A Windows share drops a dot at the end of a name.
    return f"{job.row.kind_and_entity[0]}/{_clip(safe(name), _LONGEST_NAME).rstrip('. ')}"


def sip_paths(jobs: Sequence[SipJob]) -> list[str | None]:
    """Return each job's `sip_path`, made unique whatever its destination. A skipped job has none."""
    paths: list[str | None] = []
    for job in jobs:
        paths.append(None if job.skipped else numbered(sip_path(job), paths))
    return paths


def numbered(path: str, taken: Iterable[str | None]) -> str:
    """Return `path`, or the first of `path-2`, `path-3`... that is free even where letter case is ignored."""
    folded = {other.casefold() for other in taken if other}
    candidates = [path, *(f"{path}-{number}" for number in range(2, len(folded) + 2))]
    return next(candidate for candidate in candidates if candidate.casefold() not in folded)


def file_prefix(job: SipJob) -> str:
    """Return the start of the names of a SIP's log, state files and thumbnail page."""
    return safe(f"{job.issue.day.isoformat()}_{job.issue.code}_{job.label}")


def safe(text: str) -> str:
    """Replace the characters that some file system forbids in a name."""
    return re.sub(r'[/\\:*?"<>|\x00-\x1f]', "-", text)


def _clip(text: str, most_bytes: int) -> str:
    encoded = text.encode(errors="surrogateescape")
    return text if len(encoded) <= most_bytes else encoded[:most_bytes].decode(errors="ignore")


def filed_folder(kind: str, issue: IssueKey) -> str:
    """Return the folder, below the filed root, that an issue's SIPs go in."""
    return f"{kind}/{issue.code}/{issue.day.year}"


def ready_sips(ready: Location, days: DateRange) -> dict[IssueKey, list[str]]:
    """Return the paths of the SIP folders below the ready root, by issue."""
    return _sips(ready, KINDS, days)


def review_sips(review: Location, days: DateRange) -> dict[IssueKey, list[str]]:
    """Return the paths of the SIP folders below the review root, by issue."""
    reasons = [name for name in review.folders() if name in REVIEW_FOLDERS.values()]
    return _sips(review, (f"{reason}/{kind}" for reason in reasons for kind in KINDS), days)


def filed_sips_of(filed: Location, issue: IssueKey) -> list[Location]:
    """Return one issue's filed SIPs."""
    found = _sips(filed, (filed_folder(kind, issue) for kind in WATCHED_KINDS), DateRange())
    return [filed / path for path in found.get(issue, [])]


def filed_sips(filed: Location, days: DateRange) -> dict[IssueKey, list[str]]:
    """Return the paths of the SIP folders below the filed root, by issue."""
    titles = [f"{kind}/{code}" for kind in WATCHED_KINDS for code in (filed / kind).folders()]
    years = {f"{year:04}" for year in range(days.first.year, days.last.year + 1)}
    folders = (f"{title}/{year}" for title in titles for year in (filed / title).folders() if year in years)
    return _sips(filed, folders, days)


def _sips(root: Location, folders: Iterable[str], days: DateRange) -> dict[IssueKey, list[str]]:
    found = defaultdict(list)
    for folder in folders:
        for name in (root / folder).folders():
            if (issue := issue_of_sip(name)) and issue.day in days:
                found[issue].append(f"{folder}/{name}")
    return dict(found)


def roots_within(source: Location, *roots: Location | None) -> tuple[str, ...]:
    """Return the path prefixes below `source` that are other roots, and so are not its input."""
    return tuple(f"{path}/" for root in roots if root and (path := root.path_within(source)))
