"""Which SIPs an issue folder gives, and which pages go in each in what order. Names alone decide this."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from tasks.common.findings import FindingKind
from tasks.newspapers import findings
from tasks.newspapers.naming.names import IssueKey
from tasks.newspapers.naming.scheme import NamingScheme, default_scheme
from tasks.newspapers.packaging.sip.page_file import PageFile
from tasks.newspapers.packaging.sip.winnowing import passed_over
from tasks.newspapers.sheet.rules import Option, ProcessingType, Rule, Switch, switches_for
from tasks.newspapers.sheet.titles import BLANK_ROW, TitleRow

WITH_EDITION, PARENT, SUPPLEMENT, NUMBERED_SUPPLEMENT, WHOLE_FOLDER = ProcessingType


@dataclass(frozen=True)
class SipJob:
    """One SIP to make from an issue's folder: its row, its rules, and the pages that it takes in order.

    It takes none if it is `skipped`, or if no one row describes it, which is its `failure`. Of the files
    that it has `ignored`, those `passed_over` are left out on purpose, each for the reason given by its key.
    """

    issue: IssueKey
    type: ProcessingType
    row: TitleRow
    switches: frozenset[Switch]
    sections: tuple[str, ...] = ()
    editions: tuple[str, ...] = ()
    letters: tuple[str, ...] = ()
    edition: str | None = None
    pages: tuple[PageFile, ...] = ()
    ignored: tuple[PageFile, ...] = ()
    failure: FindingKind | None = None
    skipped: str | None = None
    passed_over: Mapping[str, str] = field(default_factory=dict)
    scheme: NamingScheme = field(default_factory=default_scheme)
    counted_issue: int | None = None
    """Its number by the file of previous issues, if it is numbered so."""

    @property
    def issue_numbers(self) -> list[tuple[str, str]]:
        """Each issue number, with its year, that the names of the title's own pages give."""
        own = (page.parts for page in self.pages if not page.rank and page.parts.issue)
        return list({(int(one.issue), one.year): (one.issue, one.year) for one in own}.values())

    @property
    def label(self) -> str:
        """Its processing type, and its edition if it has one."""
        return f"{self.type}_{self.edition}" if self.edition else self.type


def plan_jobs(
    issue: IssueKey,
    pages: Sequence[PageFile],
    rows: Sequence[TitleRow],
    types: Collection[ProcessingType],
    overrides: Sequence[Switch],
    scheme: NamingScheme,
) -> list[SipJob]:
    """Return every job of the issue, skipped ones included. `pages` are in name order."""
    present = list(dict.fromkeys(page.id.section for page in pages))
    letters = {page.id.letters for page in pages}
    named_editions = {page.parts.edition for page in pages} - {""}
    is_only_a_supplement = all(row.type_name.startswith("supplement") for row in rows)
    jobs = []
    for processing_type, row, failure in _candidates(rows, types, {*present, *named_editions}):
        job = SipJob(
            issue,
            processing_type,
            row,
            switches_for(processing_type, row.switches, overrides),
            failure=failure,
            scheme=scheme,
        )
        if failure:
            jobs.append(job)
            continue
        job = replace(
            job,
            sections=_sections(job, present, is_only_a_supplement),
            letters=_as_delivered(row.codes("sequence_letters"), letters),
        )
        jobs += _for_each_edition(job, pages, present, named_editions)
    return jobs


def _sections(job: SipJob, present: Sequence[str], is_only_a_supplement: bool) -> tuple[str, ...]:
    """Return the sections that a job takes. Pages whose names have no section are the paper's own."""
    listed = _as_delivered(job.row.codes("section_codes"), present)
    if job.type.is_supplement and not is_only_a_supplement and listed:
        return listed
    if not listed and (job.row.lists_supplements or not job.scheme.is_default):
        return tuple(sorted(present))
    return ("", *listed[1:]) if "" in present and listed and listed[0] not in present else listed


def _for_each_edition(
    job: SipJob, pages: Sequence[PageFile], present: Sequence[str], named: Collection[str]
) -> list[SipJob]:
    """Return a job for each of the row's editions, which are sections unless the names have them apart."""
    listed = _as_delivered(job.row.codes("edition_discriminators"), {*present, *named})
    if not listed or (list(present) == [""] and not named and job.type is PARENT):
        return [_fill(job, pages, present)]
    are_sections = not named or not set(listed).isdisjoint(present)
    wanted = [
        code
        for code in listed
        if code in (present if are_sections else named) or Rule.PROCESS_ALL_EDITIONS in job.switches
    ]
    if not wanted:
        return [replace(job, editions=listed, skipped=f"no page is in an edition ({'+'.join(listed)})")]
    editions = listed if are_sections else ()
    return [_fill(replace(job, editions=editions, edition=code), pages, present) for code in wanted]


def retitled(
    jobs: Sequence[SipJob],
    issue: IssueKey,
    pages: Sequence[PageFile],
    cells: Mapping[str, str],
    overrides: Sequence[Switch],
    scheme: NamingScheme,
) -> list[SipJob]:
    """Return the jobs under a title that a person gave. Where no row takes the pages, they make one SIP."""
    papers = [job for job in jobs if not job.type.is_supplement and (job.pages or job.failure)]
    if papers and not any(job.failure or job.row == BLANK_ROW for job in papers):
        return [replace(job, row=job.row.with_cells(cells)) if job in papers else job for job in jobs]
    row = BLANK_ROW.with_cells({"Magazine": "0", "processing_type": WHOLE_FOLDER.value, **cells})
    supplements = [job for job in jobs if job.type.is_supplement]
    return plan_jobs(issue, pages, [row], [WHOLE_FOLDER], overrides, scheme) + supplements


def _as_delivered(codes: Sequence[str], delivered: Collection[str]) -> tuple[str, ...]:
    """Return a row's codes as files spell them: in capitals, unless files use one as typed."""
    return tuple(dict.fromkeys(code if code in delivered else code.upper() for code in codes))


def _candidates(
    rows: Sequence[TitleRow], types: Collection[ProcessingType], present: Collection[str]
) -> list[tuple[ProcessingType, TitleRow, FindingKind | None]]:
    def rows_of(processing_type: ProcessingType) -> list[TitleRow]:
        return [row for row in rows if row.type_name == processing_type and processing_type in types]

    no_row = TitleRow(0, {})
    found: list[tuple[ProcessingType, TitleRow, FindingKind | None]] = [
        (WITH_EDITION, row, None)
        for row in rows_of(WITH_EDITION)
        if any(code in present for code in _as_delivered(row.codes("edition_discriminators"), present))
    ]
    parents = rows_of(PARENT)
    if len(parents) == 1:
        found.append((PARENT, parents[0], None))
    elif parents and not found:
        found.append((PARENT, no_row, findings.MULTIPLE_DEFINITIONS))
    elif PARENT in types and not found and {SUPPLEMENT, NUMBERED_SUPPLEMENT, WHOLE_FOLDER}.isdisjoint(types):
        found.append((PARENT, no_row, findings.INVALID_PARAMETERS))
    found += [(kind, row, None) for kind in (SUPPLEMENT, NUMBERED_SUPPLEMENT) for row in rows_of(kind)]
    if WHOLE_FOLDER in types and not found:
        row, *others = rows_of(WHOLE_FOLDER) or [BLANK_ROW]
        found.append(
            (WHOLE_FOLDER, no_row, findings.MULTIPLE_DEFINITIONS) if others else (WHOLE_FOLDER, row, None)
        )
    return found


def _fill(job: SipJob, pages: Sequence[PageFile], present: Sequence[str]) -> SipJob:
    if job.type is WHOLE_FOLDER:
        job = replace(job, sections=tuple(present))
    elif (
        job.type is WITH_EDITION
        and job.editions
        and Rule.EDITION_DISCRIMINATORS_USING_SMART_SUBSTITUTE in job.switches
    ):
        job = _substitute_base_edition(job, present)
    unwanted = passed_over(pages, job.row, job.scheme, None if job.editions else job.edition)
    wanted = [page for page in pages if page.key not in unwanted]
    listed = list(_in_order(job, _select(job, wanted, present)))
    if reason := _reason_to_skip(job, listed, present):
        return replace(job, skipped=reason)
    taken = {page.key for page in listed}
    return replace(
        job,
        pages=_with_inserts_last(job, listed),
        passed_over=unwanted,
        ignored=tuple(page for page in pages if page.key not in taken),
    )


def _with_inserts_last(job: SipJob, pages: Sequence[PageFile]) -> tuple[PageFile, ...]:
    """Return the paper, its inserts in the row's order or else by rank, then the scheme's last letters."""
    groups, last = job.row.supplement_groups, job.scheme.settings.last_letters

    def place(page: PageFile) -> tuple[bool, int]:
        code, letters = page.id.code.upper(), page.id.letters.upper()
        listed = (at for at, group in enumerate(groups, 1) if group in ((code, letters), (code, "")))
        return letters in last, page.rank and next(listed, len(groups) + page.rank)

    return tuple(sorted(pages, key=place))


def _substitute_base_edition(job: SipJob, present: Sequence[str]) -> SipJob:
    """Return the job with its base edition: a row for ED2 alone lays ED2 over ED1."""
    first = job.editions[0]
    base = min(
        (code for code in present if len(code) == len(first) and code[:-1] == first[:-1]), default=None
    )
    if base is None:
        return job
    if base == first:
        return replace(job, edition=first)
    sections = tuple(dict.fromkeys(base if code == first else code for code in job.sections))
    return replace(job, edition=first, editions=(base, *job.editions), sections=sections)


def _select(job: SipJob, pages: Sequence[PageFile], present: Sequence[str]) -> Sequence[PageFile]:
    if job.type is WHOLE_FOLDER or job.edition is None:
        return pages
    if not job.editions:
        return pages if any(page.parts.edition == job.edition for page in pages) else []
    if job.edition not in present:
        return []
    base = job.editions[0]
    wanted = {base, job.edition} | (set(job.sections) - set(job.editions))
    replated = {page.id.in_any_section for page in pages if page.id.section == job.edition != base}
    return [
        page
        for page in pages
        if page.id.section in wanted and not (page.id.section == base and page.id.in_any_section in replated)
    ]


def _in_order(job: SipJob, selected: Sequence[PageFile]) -> Iterator[PageFile]:
    def section(page: PageFile) -> str:
        return job.editions[0] if job.editions and page.id.section == job.edition else page.id.section

    groups = [
        [page for page in selected if section(page) == code and page.id.letters not in job.letters]
        for code in ([] if job.type.is_supplement and job.letters else job.sections)
    ]
    groups += [[page for page in selected if page.id.letters == letters] for letters in job.letters]
    unlettered_last = Option.ALPHA_BEFORE_NUMERIC in job.switches
    for group in groups:
        yield from sorted(
            group, key=lambda page: (unlettered_last and not page.id.letters, page.id.letters, page.id.number)
        )


def _reason_to_skip(job: SipJob, listed: Sequence[PageFile], present: Sequence[str]) -> str | None:
    if Rule.FORCE_SKIP in job.switches:
        return "the rule force_skip is on"
    if job.type.is_supplement and job.letters:
        return None if listed else f"no page has the letters {'+'.join(job.letters)}"
    if job.type.is_supplement:
        absent = [code for code in job.sections if code not in present]
        return f"no page is in section {'+'.join(absent)}" if absent else None
    if job.type is WHOLE_FOLDER:
        return None
    if Rule.REQUIRE_FIRST_SECTION_CODE_FOR_MATCH in job.switches and listed:
        first = listed[0].id.section
        if (first,) != job.sections[:1]:
            return f"the first page is in section {first}, which is not the first of section_codes"
    unlisted = [code for code in present if code not in job.sections]
    is_by_section = job.type is WITH_EDITION and job.editions
    if is_by_section and Rule.REQUIRED_ALL_SECTIONS_IN_SIP in job.switches and unlisted:
        return f"section {'+'.join(unlisted)} is not in section_codes"
    return None
