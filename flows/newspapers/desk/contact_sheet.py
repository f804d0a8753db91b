"""An issue's pages in their order, with its gaps, as tiles."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from tasks.common.text import plural
from tasks.newspapers.history.packaging_record import SipOutcome
from tasks.newspapers.packaging.sip.jobs import SipJob
from tasks.newspapers.packaging.sip.verdicts import SipVerdict
from tasks.newspapers.review.cases import ReviewCase


class PageTile(NamedTuple):
    """One page or gap, as the desk shows it.

    `key` is None for a gap. `style` is good, bad, settled or aside.
    """

    label: str
    key: str | None
    style: str
    note: str = ""


class SipSheet(NamedTuple):
    """The tiles of one SIP, and where that SIP is."""

    heading: str
    place: str
    tiles: list[PageTile]


def sheets(case: ReviewCase) -> list[SipSheet]:
    """Return a sheet for each of a case's SIPs, and one for its other files."""
    found = [
        SipSheet(_heading(job), _place(case, outcome), [*_tiles(case, job, verdict)])
        for job, verdict, outcome in (case.plan.verdicts if case.plan else ())
        if job.pages
    ]
    shown = {tile.key for sheet in found for tile in sheet.tiles}
    if others := [_other(case, key) for key in case.files if key not in shown]:
        found.append(SipSheet("Other files" if found else "Files", "", others))
    return found


def _place(case: ReviewCase, outcome: SipOutcome) -> str:
    """Return where the SIP is. The plan's own path is only where it would go."""
    assignment = case.plan.survey.assignment if case.plan else None
    if outcome.reasons:
        return f"review/{outcome.path}" if assignment and outcome.path in assignment.in_review else ""
    if assignment and outcome.path in assignment.in_ready:
        return f"ready/{outcome.path}"
    name = outcome.path.rpartition("/")[2]
    earlier = [sip for sip in (case.plan.survey.earlier.sips if case.plan else ()) if sip.name == name]
    if filed_at := next((sip.filed_at for sip in earlier if sip.filed_at), None):
        return f"filed in {filed_at}"
    return "its SIP has left the ready folder" if earlier else "not packaged yet"


def _heading(job: SipJob) -> str:
    if job.type.is_supplement:
        return f"Supplement: {job.row.title(job.type)}"
    return f"Edition {job.edition}" if job.edition else "Pages"


def _tiles(case: ReviewCase, job: SipJob, verdict: SipVerdict) -> Iterator[PageTile]:
    gaps = {gap.after.id: gap for gap in verdict.gaps if gap.missing}
    versions = Counter(page.id for page in job.pages if page.key not in verdict.superseded)
    several_runs = len({(page.id.code, page.id.section) for page in job.pages}) > 1
    for page in job.pages:
        if gap := gaps.pop(page.id, None):
            note = {None: "Missing", False: "Missing, accepted", True: "“Page unavailable” sheet"}[
                gap.is_filled
            ]
            yield PageTile(gap.pages, None, "settled" if gap.is_settled else "bad", note)
        run = page.id.code if page.rank else page.id.section
        label = f"{run} {page.id.label}" if several_runs else page.id.label
        if page.parts.is_whole:
            pdf = case.facts[page.key].pdf
            label = f"{page.id.code} {page.id.section}".strip() + (
                "" if pdf.problem else f", {plural(pdf.pages, 'page')}"
            )
        yield PageTile(label, page.key, *_page_status(case, page.key, verdict, versions[page.id]))


def _page_status(case: ReviewCase, key: str, verdict: SipVerdict, versions: int) -> tuple[str, str]:
    effects, problem = case.effects, case.facts[key].pdf.problem
    if key in verdict.superseded:
        return "aside", "Not chosen" if key in effects.rejected else "Replaced by a valid version"
    if versions > 1:
        return "bad", f"One of {versions} versions"
    for keys, note in (
        (effects.unavailable, "“Page unavailable” sheet"),
        (effects.accepted, "Accepted as it is"),
        (effects.chosen, "Chosen"),
    ):
        if key in keys:
            return "settled", note
    if problem:
        return "bad", f"Not valid: {problem}"
    return ("settled", "Name corrected") if key in effects.renamed else ("good", "")


def _other(case: ReviewCase, key: str) -> PageTile:
    name, effects = case.files[key].name, case.effects
    if key in effects.left_out:
        return PageTile(name, key, "aside", "Left out")
    if key in effects.renamed:
        return PageTile(name, key, "settled", f"Now {effects.renamed[key]}")
    is_asked_about = any(key in question.files for question in case.questions)
    return PageTile(
        name, key, "bad" if is_asked_about else "good", "" if case.unsorted_group else "In no SIP"
    )
