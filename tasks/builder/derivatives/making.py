"""Has the workers make the files that an item lacks, and takes in the results."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from tasks.builder import findings, names
from tasks.builder.derivatives.jobs import JobContext, JobResult, facts_of, in_batches, keep_result, run_jobs
from tasks.builder.derivatives.planning import DerivativeJob, DerivativePlan, JobKind, OutputRole, text_of_pdf
from tasks.builder.files.inventory import Arrival, File, InventoryEntry
from tasks.builder.mets.structure import FileNames
from tasks.builder.screening import text
from tasks.builder.workers import Workers
from tasks.common.findings import Finding
from tasks.common.text import decode, digest


@dataclass
class MadeFiles:
    """The files of an item's next version.

    `unfinished` are the sources of work that is pending or came to nothing, which must not be deleted.
    """

    files: dict[str, File]
    made: set[str] = field(default_factory=set)
    unfinished: set[str] = field(default_factory=set)
    missing_programs: list[list[str]] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    pages_made: int = 0
    pages_reused: int = 0

    def add(self, name: str, file: File) -> None:
        """Take in a file that we made. A supplied one of that name goes among the backups."""
        if (old := self.files.get(name)) and not old.facts.source:
            self.files[f"{names.REPLACED}/{name}"] = old
        self.files[name] = file
        self.made.add(name)

    def run(self, jobs: Sequence[DerivativeJob], context: JobContext, workers: Workers) -> list[JobResult]:
        """Carry out jobs, and note what they found and what they lacked."""
        results = list(itertools.chain(*workers.map_singly(partial(run_jobs, context), in_batches(jobs))))
        for job, done in zip(jobs, results, strict=True):
            if done.finding:
                self.findings.append(done.finding)
            if done.lacking and list(done.lacking) not in self.missing_programs:
                self.missing_programs.append(list(done.lacking))
            if job.kind is JobKind.PAGE and done.made:
                self.pages_reused += done.reused
                self.pages_made += not done.reused
        return results


def make_missing(plan: DerivativePlan, context: JobContext, workers: Workers) -> MadeFiles:
    """Carry out a plan, and then read the scanned pages of the PDFs, those just made among them."""
    gathered = MadeFiles({name: file for name, file in plan.files.items() if name not in plan.obsolete})
    files = gathered.files
    for job, done in zip(plan.jobs, gathered.run(plan.jobs, context, workers), strict=True):
        if done.is_suspect:
            files[job.name] = replace(files[job.name], facts=replace(files[job.name].facts, is_suspect=True))
        for role, name in job.outputs.items():
            if role in done.made:
                facts = done.made[role]
                if job.kind is JobKind.CLEANING:
                    facts = replace(
                        facts, md5_as_delivered=job.md5, outdated_by=files[name].facts.outdated_by
                    )
                gathered.add(name, File(context.result_of(job, role), facts, Arrival.DELIVERED))
                continue
            gathered.unfinished.add(job.name)
            # What was made from the file's earlier version would hide that work is pending.
            if name in files and files[name].facts.source:
                del files[name]
    if context.settings.ocr:
        _read_scanned_pdfs(gathered, context, workers)
    return gathered


def pdfs_awaiting_ocr(files: Mapping[str, InventoryEntry]) -> dict[str, str]:
    """Return the PDFs with scanned pages that have not been read, each with the name of its text."""
    folder = FileNames(files)
    scanned = (name for name, facts in files.items() if facts.scanned and not names.is_record(name))
    texts = {name: folder.get(text_of_pdf(name)) or text_of_pdf(name) for name in scanned}
    return {name: its for name, its in texts.items() if not (its in files and files[its].has_ocr)}


def _read_scanned_pdfs(gathered: MadeFiles, context: JobContext, workers: Workers) -> None:
    files = gathered.files
    waiting = pdfs_awaiting_ocr({name: file.facts for name, file in files.items()})
    jobs = [
        DerivativeJob(
            JobKind.SCANNED_PAGE,
            name,
            files[name].location,
            files[name].facts.md5,
            {OutputRole.TEXT: its_text},
            page,
        )
        for name, its_text in waiting.items()
        for page in files[name].facts.scanned
    ]
    results = zip(jobs, gathered.run(jobs, context, workers), strict=True) if jobs else ()
    for name, of_one_pdf in itertools.groupby(results, lambda result: result[0].name):
        pages = list(of_one_pdf)
        if all(done.made for _, done in pages):
            parts = [files[waiting[name]].location] if waiting[name] in files else []
            parts += [context.result_of(job, OutputRole.TEXT) for job, _ in pages]
            data = text.clean("\n\n".join(decode(part.read_bytes(), name) for part in parts)).encode()
            facts = replace(facts_of(data, name, is_text=True), has_ocr=True)
            keep_result(whole := context.folder / f"{digest(name, facts.md5)}/text.txt", data)
            gathered.add(waiting[name], File(whole, facts, Arrival.DELIVERED))


def notes_on(files: Mapping[str, File]) -> list[Finding]:
    """Return warnings about files that have just come: locked PDFs, and texts in other encodings."""
    found = []
    for name, file in files.items():
        if file.arrival and not names.is_record(name):
            if names.extension(name) == OutputRole.PDF and not file.facts.pages:
                found.append(findings.NOT_CONVERTED.about(name, "It needs a password."))
            if file.facts.encoding:
                found.append(findings.TEXT_ENCODING.about(name, f"It was read as {file.facts.encoding}."))
    return found
