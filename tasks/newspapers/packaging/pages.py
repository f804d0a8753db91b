"""The work on each page: read it once, and checksum, validate and stage it from that one reading."""

import os
from collections import defaultdict
from typing import NamedTuple

from tasks.common.antivirus import infection_of
from tasks.common.formats.pdf import PdfFacts, PdfReader
from tasks.common.processes.sandbox import UnparsableError
from tasks.common.storage import Location, Write
from tasks.common.storage.base import md5_of
from tasks.newspapers import layout
from tasks.newspapers.naming.names import PageName
from tasks.newspapers.packaging.sip.jobs import SipJob
from tasks.newspapers.packaging.sip.page_file import PageFile
from tasks.newspapers.packaging.sip.verdicts import FileFacts
from tasks.newspapers.packaging.survey import IssueSurvey


class PageWork(NamedTuple):
    """A file to read, whether to validate it, and where to stage copies of it."""

    source: Location
    inspect: bool
    copies: list[Location]

    def __str__(self) -> str:
        return str(self.source)


def first_versions(job: SipJob) -> list[PageFile]:
    """Return the first version of each page. It is staged at once, since it is seldom superseded."""
    first: dict[PageName, PageFile] = {}
    for page in job.pages:
        first.setdefault(page.id, page)
    return list(first.values())


def page_work(survey: IssueSurvey, dry_run: bool) -> list[PageWork]:
    """Return the work for each of `survey.files`, in their order."""
    listed = {page.key for job in survey.jobs for page in job.pages}
    copies = defaultdict(list)
    for job, staged in zip(survey.jobs, survey.staged, strict=True):
        for page in [] if dry_run or survey.is_direct else first_versions(job):
            copies[page.key].append(staged / (layout.STREAMS + page.name))
    return [PageWork(entry.location, key in listed, copies[key]) for key, entry in survey.files.items()]


def read_page(reader: PdfReader, clamd: str | None, work: PageWork) -> FileFacts:
    """Checksum, stage and validate one file. One in which the virus scanner finds anything is not valid."""
    with work.source.open() as file:
        status = os.fstat(file.fileno())
        md5 = md5_of(file)
        for copy in work.copies:
            copy.write(file, Write.STAGE, modified=status.st_mtime_ns)
        if clamd and work.inspect and (infection := infection_of(clamd, work.source)):
            pdf = PdfFacts(f"the virus scanner found {infection}")
        else:
            pdf = reader.inspect(file) if work.inspect else PdfFacts()
        try:
            digests = reader.page_digests(file) if pdf.pages > 1 and not pdf.problem else ()
        except UnparsableError as error:
            pdf, digests = PdfFacts(f"its pages cannot be read one by one ({error})"), ()
    return FileFacts(status.st_size, md5, status.st_mtime_ns, pdf, digests)
