"""Carries out one job on a worker. Its results wait in the work folder, where a rerun finds them."""

import functools
import hashlib
import io
import itertools
import math
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field, replace
from typing import BinaryIO

import msgspec

from tasks.builder import findings, names
from tasks.builder.derivatives import office, programs
from tasks.builder.derivatives.pages import JobOutput, PageSettings, make_page, read_scanned_page
from tasks.builder.derivatives.planning import TEXT_ROLES, DerivativeJob, JobKind, OutputRole
from tasks.builder.derivatives.tesseract import Engine
from tasks.builder.derivatives.viewing import views
from tasks.builder.derivatives.viewing.work_area import WorkArea
from tasks.builder.files.examining import pdf_reader, refusal, sandboxed, screened, supplied_text
from tasks.builder.files.inventory import SCREENING, InventoryEntry
from tasks.builder.library import FORMAT
from tasks.builder.screening import text
from tasks.builder.screening.ssn import has_ssn
from tasks.builder.screening.words import digest_of_words
from tasks.builder.settings import BuilderSettings
from tasks.common.errors import RUN_AGAIN, StackroomError
from tasks.common.findings import Finding
from tasks.common.processes.batches import batched
from tasks.common.processes.liveness import scratch_folder
from tasks.common.processes.sandbox import CrashError, OverLimitError, UnparsableError
from tasks.common.storage import LocalLocation, Location, Write
from tasks.common.storage.base import md5_of, stamp_of
from tasks.common.text import digest

_BATCHES_PER_FILE = 32
_RECEIPT = "done.json"
_OCR = TEXT_ROLES | {OutputRole.ALTO}


@dataclass(frozen=True, slots=True)
class JobContext:
    """What an item's jobs share: its work `folder`, Tesseract's `models`, and where its `views` wait."""

    settings: BuilderSettings
    folder: Location
    models: str
    views: WorkArea

    def folder_for(self, job: DerivativeJob) -> Location:
        """Return the folder of a job's results. Its name changes with anything that shapes them."""
        how = self.settings.model_dump(
            include={
                "thumbnail_width",
                "thumbnail_height",
                "jpeg_width",
                "jpeg_height",
                "jp2_layers",
                "htj2k",
            }
        )
        return self.folder / digest(
            job.kind, job.name, job.md5, job.page, job.outputs, self.models, how, SCREENING
        )

    def result_of(self, job: DerivativeJob, role: OutputRole) -> Location:
        """Return where one of a job's outputs is kept. On S3 its ending gives its copies their type."""
        return self.folder_for(job) / f"{role.name.lower()}.{role.value.rpartition('.')[2]}"


@dataclass(frozen=True, slots=True)
class JobResult:
    """What a job made, or why it could not. `lacking` are the programs that some of its outputs wait for."""

    made: dict[OutputRole, InventoryEntry] = field(default_factory=dict)
    finding: Finding | None = None
    lacking: tuple[str, ...] = ()
    reused: bool = False
    is_suspect: bool = False
    format: int = FORMAT


def in_batches(jobs: Sequence[DerivativeJob]) -> list[Sequence[DerivativeJob]]:
    """Return the jobs in batches of one, but those of a file with very many pages in a few larger ones.

    Each batch fetches its file anew.
    """
    of_one_file = (list(some) for _, some in itertools.groupby(jobs, lambda job: (job.kind, job.name)))
    return [
        batch for some in of_one_file for batch in batched(some, math.ceil(len(some) / _BATCHES_PER_FILE))
    ]


def run_jobs(context: JobContext, batch: Sequence[DerivativeJob]) -> list[JobResult]:
    """Run some jobs that have one source file, and reuse the results that are already there."""
    with ExitStack() as stack:
        changed = StackroomError(f"{batch[0].location} changed while its item was being loaded.", RUN_AGAIN)

        @functools.cache
        def opened() -> tuple[BinaryIO, tuple[int, int]]:
            file = stack.enter_context(batch[0].location.open())
            stamp = stamp_of(file)
            if md5_of(file) != batch[0].md5:
                raise changed
            return file, stamp

        def source() -> BinaryIO:
            file, stamp = opened()
            if stamp_of(file) != stamp:
                raise changed
            return file

        return [_run_job(context, job, source) for job in batch]


def _run_job(context: JobContext, job: DerivativeJob, source: Callable[[], BinaryIO]) -> JobResult:
    lacking = tuple(programs.lacking(_needs(context, job), context.settings))
    receipt = context.folder_for(job) / _RECEIPT
    if (earlier := _finished(context, job, receipt)) and earlier.lacking == lacking:
        return replace(earlier, reused=True)
    if lacking and job.kind in (JobKind.OFFICE, JobKind.SCANNED_PAGE):
        return JobResult(lacking=lacking)
    roles = [role for role in job.outputs if not (lacking and role in _OCR)]
    try:
        made = _make(context, job, roles, source())
    except UnparsableError as error:
        if job.kind is JobKind.PAGE or isinstance(error, OverLimitError):
            return JobResult(finding=refusal(_subject(job), error))
        made = JobOutput(problem=str(error))
    source()  # once more: what is kept under the source's checksum must have been made from those bytes
    for role, data in made.files.items():
        keep_result(context.result_of(job, role), data)
    problem = made.problem and findings.NOT_CONVERTED.about(_subject(job), f"{made.problem.rstrip('.')}.")
    facts = {role: _facts(job, role, made) for role in made.files}
    _leave_for_the_web(context.views, job, made, facts)
    done = JobResult(facts, problem or None, lacking, is_suspect=made.suspect)
    if not problem:
        receipt.write_bytes(msgspec.json.encode(done), Write.STAGE)
    return done


def _leave_for_the_web(
    area: WorkArea, job: DerivativeJob, made: JobOutput, facts: Mapping[OutputRole, InventoryEntry]
) -> None:
    """Keep a page's view and OCR under the names of the file that will be served, to spare decoding that."""
    is_served = job.kind is JobKind.SCANNED_PAGE or _is_served_itself(job)
    md5 = facts[OutputRole.JP2].md5 if OutputRole.JP2 in facts else job.md5 if is_served else ""
    if md5 and made.view:
        area.keep_view(views.scan_name(md5), made.view)
    if md5 and made.alto and OutputRole.ALTO not in facts:
        area.keep_ocr(views.ocr_name(md5, job.page if job.kind is JobKind.SCANNED_PAGE else 0), made.alto)


def _is_served_itself(job: DerivativeJob) -> bool:
    return names.extension(job.name) in (".jp2", *names.JPEGS) and not names.is_record(job.name)


def keep_result(file: Location, data: bytes) -> None:
    """Write a file in the work folder."""
    if isinstance(file, LocalLocation):
        file.delete()  # an earlier result may share its bytes with a published file
    file.write_bytes(data, Write.STAGE)


def _subject(job: DerivativeJob) -> str:
    return f"{job.name}, page {job.page + 1}" if job.page else job.name


def _needs(context: JobContext, job: DerivativeJob) -> list[str]:
    if job.kind is JobKind.OFFICE:
        return [office.package_for(names.extension(job.name))]
    uses_ocr = job.kind in (JobKind.PAGE, JobKind.SCANNED_PAGE) and TEXT_ROLES.intersection(job.outputs)
    return programs.packages_for_ocr(context.models) if uses_ocr else []


def _finished(context: JobContext, job: DerivativeJob, receipt: Location) -> JobResult | None:
    """Nothing in the work folder is synced, so after a power cut only the checksums can tell."""
    with suppress(FileNotFoundError, msgspec.DecodeError):
        done = msgspec.json.decode(receipt.read_bytes(), type=JobResult)
        are_whole = (context.result_of(job, role).md5() == facts.md5 for role, facts in done.made.items())
        if done.format == FORMAT and all(are_whole):
            return done
    return None


def facts_of(data: bytes, source: str, is_text: bool) -> InventoryEntry:
    """Return the facts of a file that we have made."""
    md5 = hashlib.md5(data, usedforsecurity=False).hexdigest()
    ssn = is_text and has_ssn(data.decode())
    words = digest_of_words(data.decode()) if is_text else ""
    return InventoryEntry(
        len(data), md5, source=source, ssn=ssn, screened=SCREENING, words=words, is_blank=not data
    )


def _facts(job: DerivativeJob, role: OutputRole, made: JobOutput) -> InventoryEntry:
    is_of_our_pdf = job.kind is JobKind.OFFICE and role is not OutputRole.PDF
    source = (
        "" if job.kind is JobKind.CLEANING else job.outputs[OutputRole.PDF] if is_of_our_pdf else job.name
    )
    facts = facts_of(made.files[role], source, role in TEXT_ROLES)
    if role is OutputRole.PDF and made.pdf:
        return replace(made.pdf, size=facts.size, md5=facts.md5, source=source)
    width, height = made.sizes.get(role, (0, 0))
    return replace(facts, width=width, height=height, pages=int(role in made.sizes))


def _make(context: JobContext, job: DerivativeJob, roles: list[OutputRole], file: BinaryIO) -> JobOutput:
    settings, ending = context.settings, names.extension(job.name)
    if job.kind in (JobKind.PAGE, JobKind.SCANNED_PAGE):
        return _from_page(context, job, roles, file)
    if job.kind is JobKind.PDF:
        return _from_pdf(settings, roles, file)
    if job.kind is JobKind.OFFICE:
        with scratch_folder() as scratch:
            pdf = sandboxed(settings, office.convert, file, settings.libreoffice, ending, scratch)
            if isinstance(pdf, str):
                return JobOutput(problem=pdf)
            with pdf.open("rb") as converted:
                made = _from_pdf(settings, roles, converted)
                made.files[OutputRole.PDF] = pdf.read_bytes()
                counted = InventoryEntry(0, "", pages=pdf_reader(settings).page_count(converted) or 0)
                made.pdf, _ = screened(settings, job.outputs[OutputRole.PDF], converted, counted)
            return made
    words = (
        supplied_text(file)[1].text
        if job.kind is JobKind.CLEANING
        else sandboxed(settings, text.from_markup, file, ending)
    )
    return JobOutput({OutputRole.TEXT: text.clean(words).encode()})


def _from_page(context: JobContext, job: DerivativeJob, roles: list[OutputRole], file: BinaryIO) -> JobOutput:
    settings, function = context.settings, make_page if job.kind is JobKind.PAGE else read_scanned_page
    engine = Engine.of(settings, context.models) if TEXT_ROLES.intersection(roles) else Engine("", "")
    options = PageSettings.of(settings, names.as_delivered(job.name), job.page, engine)
    is_the_largest = OutputRole.JP2 in roles or (OutputRole.JPEG in roles and _is_served_itself(job))
    options = replace(options, with_view=is_the_largest)
    try:
        return sandboxed(settings, function, file, options, roles)
    except CrashError:
        if not engine.folder:
            raise
    # If it was Tesseract that crashed, that is no fault of the file. As a program it can do so alone.
    return sandboxed(settings, function, file, replace(options, engine=engine.as_program()), roles)


def _from_pdf(settings: BuilderSettings, roles: Collection[OutputRole], file: BinaryIO) -> JobOutput:
    from PIL import Image

    made, reader = JobOutput(), pdf_reader(settings)
    if OutputRole.TEXT in roles:
        made.files[OutputRole.TEXT] = text.clean(reader.metadata_and_text(file)[1]).encode()
    if OutputRole.THUMBNAIL in roles:
        cover = made.files[OutputRole.THUMBNAIL] = reader.cover(
            file, settings.thumbnail_width, settings.thumbnail_height
        )
        made.sizes[OutputRole.THUMBNAIL] = Image.open(io.BytesIO(cover)).size
    return made
