"""Checks that a SIP has all of its issue."""

import re
import statistics
from collections.abc import Iterator

from tasks.common.gate import Problem
from tasks.common.text import plural
from tasks.newspapers import findings
from tasks.newspapers.checks.candidate import SipCandidate
from tasks.newspapers.checks.lengths import FEWEST_COMPARED, Extent, extent_of, is_unusually_short
from tasks.newspapers.naming.names import is_pdf
from tasks.newspapers.naming.strays import Suspect
from tasks.newspapers.packaging.sip.jobs import WHOLE_FOLDER, SipJob
from tasks.newspapers.sheet.rules import Rule
from tasks.newspapers.sorting.zips import is_named_as_a_zip

_FRONT_LETTERS = {"", "A", "a"}
_EDITION = re.compile("ED[0-9]")


def no_page_is_missing(sip: SipCandidate) -> Iterator[Problem]:
    """Find gaps in the page numbers that no decision has settled."""
    if gaps := [gap for gap in sip.verdict.gaps if not gap.is_settled]:
        after = {*(gap.after.key for gap in gaps), *sip.verdict.beside_spreads}
        files = tuple(page.key for page in sip.verdict.streams if page.key in after)
        missing = "; ".join(f"{gap.pages} before {gap.after.name}" for gap in gaps)
        yield Problem(findings.MISSING_SEQUENCE_FILES, files, f"Expected page {missing}.")


def no_moved_page_is_lost(sip: SipCandidate) -> Iterator[Problem]:
    """Find pages that --move took, and that are now nowhere."""
    present = {page.id for page in sip.survey.pages}
    if lost := [
        name for name in sip.survey.lost if (page := sip.job.scheme.page(name)) and page not in present
    ]:
        detail = f"{plural(len(lost), 'page')} that --move took can no longer be found: {', '.join(lost)}."
        yield Problem(findings.MISSING_SEQUENCE_FILES, detail=detail)


def upload_is_finished(sip: SipCandidate) -> Iterator[Problem]:
    """Find an upload to the issue that is unfinished or was given up."""
    if page := sip.around.unsorted:
        detail = f"{page.place} was not sorted: it was still being written, or sorting did not finish."
        yield Problem(findings.UPLOAD_UNFINISHED, detail=detail, evidence=page)
    for stray in (one for one in sip.around.strays if one.file.is_an_upload):
        # What a failed try left is older than the page that came after it.
        sent = [sip.facts[page.key].modified for page in stray.versions(sip.survey.pages)]
        if max(sent, default=0) <= stray.file.modified:
            ending = "has not finished" if stray.file.modified else "was given up, and its page has not come"
            detail = f"The upload {stray.file.name} {ending}."
            yield Problem(findings.UPLOAD_UNFINISHED, detail=detail, evidence=stray.file)


def no_stray_belongs_here(sip: SipCandidate) -> Iterator[Problem]:
    """Find a file outside the issue whose name suggests that it is one of its pages."""
    for stray in sip.around.strays:
        if not stray.file.is_an_upload and _seems_to_belong(stray, sip):
            letters, number = stray.reading.letters, stray.reading.number
            if not any(page.id.letters == letters for page in sip.survey.pages):
                letters = letters.removeprefix("P")
            what, folder = (
                "part" if number is None else f"page {letters}{number}",
                stray.file.place.rpartition("/")[0],
            )
            detail = f"{stray.file.name} seems to be {what} of this issue. It lies in {folder}."
            yield Problem(findings.STRAY_PAGE, detail=detail, evidence=(stray.file.name, stray.file.size))


def no_link_hides_pages(sip: SipCandidate) -> Iterator[Problem]:
    """Find a link or a zip, broken or unlistable, in which pages of the issue may lie."""
    for link in sip.around.links:
        detail = (
            f"Pages may lie behind the link {link}, which is broken or cannot be listed. Mend or remove it."
        )
        if is_named_as_a_zip(link):
            detail = f"Pages may lie in {link}, which cannot be unpacked. Have it sent again, or remove it."
        yield Problem(findings.STRAY_PAGE, detail=detail, evidence=link)


def _seems_to_belong(stray: Suspect, sip: SipCandidate) -> bool:
    pages = sip.survey.pages
    if stray.is_mistyped:
        return stray.would_continue(pages)
    if not is_pdf(stray.file.name):
        # A checksum or picture of a page that is absent shows that there is such a page.
        return stray.reading.number is not None and not stray.versions(pages) and not _is_covered(stray, sip)
    return sip.around.md5s.get(stray.file.place) not in {file.md5 for file in sip.facts.values()}


def _is_covered(stray: Suspect, sip: SipCandidate) -> bool:
    """Return whether a spread, or a decision to leave it out, accounts for the stray's page."""
    left_out = (sip.job.scheme.page(sip.survey.files[key].name) for key in sip.survey.effects.left_out)
    return any(page and page.number == stray.reading.number for page in left_out) or any(
        page.key in sip.verdict.beside_spreads for page in stray.versions(sip.survey.pages, -1)
    )


def main_section_is_there(sip: SipCandidate) -> Iterator[Problem]:
    """Find an insert, side section or later edition without its paper. A supplement needs none."""
    job = sip.job
    if job.type.is_supplement or not sip.verdict.streams:
        return
    main = _main_section(job)
    taken = (page for page in sip.survey.pages if page.key not in job.passed_over)
    own = [page.id for page in taken if not page.rank and main in (None, page.id.section)]
    front = {*_FRONT_LETTERS, *job.scheme.settings.front_letters, *_usual_front_letters(sip)}
    if not any(page.letters in front for page in own):
        parts = {f"{page.id.code}{page.id.section} {page.id.letters}".strip() for page in sip.verdict.streams}
        absent = (
            f"the front pages of {main or job.issue.code}"
            if own
            else f"section {main}"
            if main
            else job.issue.code
        )
        yield Problem(
            findings.NO_MAIN_SECTION, detail=f"It has {', '.join(sorted(parts))}, but not {absent}."
        )


def _usual_front_letters(sip: SipCandidate) -> set[str]:
    """Return the page letters that a title has for weeks begun with, if not the usual ones."""
    before = {letters for extent in sip.around.earlier for _, letters in extent}
    if len(sip.around.earlier) < FEWEST_COMPARED or before & _FRONT_LETTERS:
        return set()
    set_apart = {code.upper() for row in sip.survey.assignment.rows for code in row.codes("sequence_letters")}
    return set(sorted(before - set_apart)[:1])


def _main_section(job: SipJob) -> str | None:
    """Return the section that the SIP must have, or None if any will do."""
    if job.type is WHOLE_FOLDER:
        return None
    if "" in job.sections:
        return ""
    if not job.editions:
        return next(
            (code for code in job.sections if _EDITION.fullmatch(code)), next(iter(job.sections), None)
        )
    base = job.editions[0]
    is_laid_over = Rule.EDITION_DISCRIMINATORS_USING_SMART_SUBSTITUTE in job.switches and base[-1].isdigit()
    return f"{base[:-1]}1" if is_laid_over and base == job.edition and not job.editions[1:] else base


def length_is_usual(sip: SipCandidate) -> Iterator[Problem]:
    """Find an issue that is short beside the title's earlier ones for that weekday."""
    job = sip.job
    if Rule.SHORT_ISSUE_IS_ERROR not in job.switches or not sip.around.earlier:
        return
    own = (page for page in job.pages if page.id.code == job.issue.code)
    if any(page.parts.is_whole and sip.facts[page.key].pdf.problem for page in job.pages):
        return
    now = extent_of(
        page.id._replace(number=sip.facts[page.key].pdf.pages if page.parts.is_whole else page.parts.last)
        for page in own
    )
    # The main section alone too, or an occasional side section would make up for its lost pages.
    main = None if job.type.is_supplement else _main_section(job)
    for what, only in (("It", None), *([(f"Section {main}", main)] if main else [])):
        count = _length(job, now, only)
        earlier = [length for extent in sip.around.earlier if (length := _length(job, extent, only))]
        if count and is_unusually_short(count, earlier):
            least, most, usual = min(earlier), max(earlier), statistics.median_low(earlier)
            had = f"{least} each" if least == most else f"{least} to {most}, and usually {usual}"
            before = f"The {len(earlier)} {job.issue.day:%A}s before it had {had}."
            detail = f"{what} has {plural(count, 'page')}. {before}"
            yield Problem(findings.UNUSUALLY_SHORT, detail=detail, evidence=count)
            return


def _length(job: SipJob, extent: Extent, only: str | None) -> int:
    """Count the pages that such a job takes from an issue of that extent, or `only` from one section."""
    lengths: dict[tuple[str, str], int] = {}
    ignored = {code.upper() for code in job.row.codes("ignore_sequence")}
    for (section, letters), last in extent.items():
        if letters.upper() in ignored:
            continue
        if job.type.is_supplement and job.letters:
            is_taken = letters in job.letters
        elif section in job.editions:
            is_taken = section in (job.editions[0], job.edition)
        else:
            is_taken = job.type is WHOLE_FOLDER or section in job.sections
        if is_taken and (only in (None, section) or section in job.editions):
            series = "" if section in job.editions else section, letters
            lengths[series] = max(last, lengths.get(series, 0))
    return sum(lengths.values())
