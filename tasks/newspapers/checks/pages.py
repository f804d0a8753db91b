"""Checks of the files that a SIP would hold."""

from collections.abc import Iterator, Sequence

from tasks.common.gate import Problem
from tasks.common.text import plural
from tasks.newspapers import findings
from tasks.newspapers.checks.candidate import SipCandidate
from tasks.newspapers.naming.names import is_litter
from tasks.newspapers.packaging.sip.page_file import PageFile
from tasks.newspapers.sheet.rules import Rule

INVALID = (findings.DUPLICATE_FILE, findings.FILE_OF_LENGTH_ZERO, findings.INVALID_PDF)


def files_are_named_like_pages(sip: SipCandidate) -> Iterator[Problem]:
    """Find misnamed PDFs and, if the rules say so, files that are not PDFs."""
    yield from (Problem(findings.INVALID_PAGE_FILENAME, (key,)) for key in sip.survey.unrecognised)
    others = tuple(key for key in sip.survey.not_pdfs if not is_litter(key.rpartition("/")[2]))
    if others and Rule.NON_PDF_FILE_IS_ERROR in sip.job.switches:
        yield Problem(findings.INCOMPREHENSIBLE_FILE, others)


def files_are_sound(sip: SipCandidate) -> Iterator[Problem]:
    """Find second versions of a page, empty files and invalid PDFs."""
    used = {page.id: page for page in sip.verdict.streams}
    superseded, decided = set(sip.verdict.superseded), sip.survey.effects
    for page in (page for page in sip.job.pages if page.key not in superseded):
        file, key = sip.facts[page.key], (page.key,)
        if (first := used[page.id]) is not page:
            yield Problem(findings.DUPLICATE_FILE, key, f"It is the same page as {first.key}.")
        elif page.key in decided.unavailable or page.key in decided.accepted:
            continue
        elif file.size == 0:
            yield Problem(findings.FILE_OF_LENGTH_ZERO, key)
        elif file.pdf.problem:
            yield Problem(findings.INVALID_PDF, key, f"Not a valid PDF: {file.pdf.problem}.")


def files_are_single_pages(sip: SipCandidate) -> Iterator[Problem]:
    """Find a file that has more pages than its name says."""
    is_checked = sip.job.switches >= {Rule.SEVERAL_PAGES_IN_A_FILE_IS_ERROR, Rule.IS_MULTI_PDF_FILES}
    for page in (page for page in sip.readable if is_checked and not page.parts.is_whole):
        count = sip.facts[page.key].pdf.pages
        if count > 1 and count != page.parts.last - page.id.number + 1:
            detail = f"It has {count:,} pages, and is named as page {page.id.label}."
            yield Problem(findings.SEVERAL_PAGES, (page.key,), detail)


def whole_files_are_whole(sip: SipCandidate) -> Iterator[Problem]:
    """Find a file of a whole issue or section that is blank, or that came with single pages of the same."""
    for whole in (page for page in sip.readable if page.parts.is_whole):
        beside = [
            page
            for page in sip.verdict.streams
            if not page.parts.is_whole
            and page.id.code == whole.id.code
            and whole.id.section in ("", page.id.section)
            and whole.id.letters in ("", page.id.letters)
        ]
        if beside:
            detail = f"{whole.name} should have every page, yet {_named(beside)} came too."
            yield Problem(findings.NOT_A_WHOLE_ISSUE, _keys([whole, *beside]), detail)
        elif sip.facts[whole.key].is_blank:
            detail = f"Nothing is printed on any page of {whole.name}."
            yield Problem(findings.NOT_A_WHOLE_ISSUE, (whole.key,), detail)


def no_page_is_a_copy(sip: SipCandidate) -> Iterator[Problem]:
    """Find a page that has the same bytes as another in the SIP."""
    first: dict[str, PageFile] = {}
    for page in sip.printed if Rule.COPY_IS_ERROR in sip.job.switches else ():
        other = first.setdefault(sip.facts[page.key].md5, page)
        # An insert may come once with each edition.
        if other is not page and not (page.rank and other.id.in_any_section == page.id.in_any_section):
            yield Problem(
                findings.COPIED_PAGE, (page.key, other.key), f"{page.name} is a copy of {other.name}."
            )


def no_page_is_repeated_in_a_file(sip: SipCandidate) -> Iterator[Problem]:
    """Find a page that a file of several pages has twice."""
    for page in sip.readable if Rule.COPY_IS_ERROR in sip.job.switches else ():
        first: dict[str, int] = {}
        for number, digest in enumerate(sip.facts[page.key].page_digests, 1):
            if digest and first.setdefault(digest, number) != number:
                detail = f"Page {number} of {page.name} is a copy of its page {first[digest]}."
                yield Problem(findings.COPIED_PAGE, (page.key,), detail)
                break


def issue_is_no_copy(sip: SipCandidate) -> Iterator[Problem]:
    """Find an issue whose front page, or most of whose pages, are another's. An advertisement may recur."""
    own = [page for page in sip.printed if not page.rank]
    for issue, md5s in sorted(sip.around.alike.items()) if Rule.COPY_IS_ERROR in sip.job.switches else ():
        same = [page for page in own if sip.facts[page.key].md5 in md5s]
        if same and (same[0] is own[0] or 2 * len(same) > len(own)):
            share = f"{len(same):,} of its {plural(len(own), 'page')} {'are' if same[1:] else 'is'}"
            detail = f"{share} the same as in {issue.code} of {issue.day}, from page {same[0].id.label}."
            if same[0].parts.is_whole:
                detail = f"{same[0].name} is the same file as in {issue.code} of {issue.day}."
            yield Problem(findings.COPIED_ISSUE, (same[0].key,), detail, evidence=len(same))
            return


def blank_pages(sip: SipCandidate) -> Iterator[Problem]:
    """Note pages on which nothing is printed."""
    facts = sip.facts
    for page in sip.readable:
        if numbers := [str(at) for at, digest in enumerate(facts[page.key].page_digests, 1) if not digest]:
            detail = f"Nothing is printed on page {', '.join(numbers[:20])} of {page.name}."
            yield Problem(findings.BLANK_PAGE, (page.key,), detail)
    if blank := [
        page for page in sip.readable if facts[page.key].is_blank and not facts[page.key].page_digests
    ]:
        yield Problem(findings.BLANK_PAGE, _keys(blank), f"Nothing is printed on {_named(blank)}.")


def copy_protection(sip: SipCandidate) -> Iterator[Problem]:
    """Note pages whose use the publisher has restricted."""
    if protected := [page for page in sip.readable if sip.facts[page.key].pdf.is_copy_protected]:
        detail = f"The publisher has restricted the use of {_named(protected)}."
        yield Problem(findings.COPY_PROTECTED, _keys(protected), detail)


def _keys(pages: Sequence[PageFile]) -> tuple[str, ...]:
    return tuple(page.key for page in pages)


def _named(pages: Sequence[PageFile]) -> str:
    return pages[0].name + (f" and {len(pages) - 1:,} more" if pages[1:] else "")
