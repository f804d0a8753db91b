"""Completes one staged SIP folder: its streams, mets.xml, state files, log and marker."""

import hashlib
import io
from collections.abc import Iterator

from tasks.common.errors import RUN_AGAIN, StackroomError
from tasks.common.storage import Location, Write
from tasks.common.storage.transfer import copy
from tasks.common.text import lines_to_bytes, timestamp
from tasks.newspapers import findings, layout
from tasks.newspapers.packaging.config import PackagingConfig
from tasks.newspapers.packaging.pages import first_versions
from tasks.newspapers.packaging.planning import PackagingPlan, SipBuild
from tasks.newspapers.packaging.sip.mets import Stream, write_mets
from tasks.newspapers.packaging.sip.state_files import (
    STATE,
    decision_facts,
    state_facts,
    state_json,
    state_text,
)
from tasks.newspapers.packaging.sip.verdicts import wants_thumbnail_page


def thumbnail_page(build: SipBuild) -> Location | None:
    """Return where the job's thumbnail page must be staged before `assemble`, if it has one."""
    wanted = wants_thumbnail_page(build.job, build.verdict)
    return build.staged / f"{layout.file_prefix(build.job)}_thumbnail_page.jpeg" if wanted else None


def assemble(config: PackagingConfig, plan: PackagingPlan, build: SipBuild) -> dict[str, str]:
    """Complete a staged SIP, and return the MD5 of every file in it by its path."""
    job, survey = build.job, plan.survey
    streams = _settle_streams(config, plan, build)
    manifest = {layout.STREAMS + stream.name: stream.md5 for stream in streams}

    def add(path: str, data: bytes) -> None:
        (build.staged / path).write_bytes(data, Write.STAGE)
        manifest[path] = _md5(data)

    if streams:
        add(layout.METS, write_mets(job, streams, config.unlabelled_editions))
    if picture := thumbnail_page(build):
        manifest[picture.name] = picture.md5()
    source = config.source / str(job.issue)
    paths = {entry.relative: str(entry.location) for entry in survey.sources}
    paths |= {key: f"{source}/{entry.relative}" for key, entry in survey.files.items()}
    paths |= {entry.relative: str(entry.location) for entry in survey.assignment.adopted.files}
    facts = state_facts(job, build.verdict, str(source), paths, survey.unrecognised)
    facts |= decision_facts(survey.effects.standing)
    prefix, now = layout.file_prefix(job), timestamp()
    add(f"{prefix}{STATE}{now}.txt", lines_to_bytes(state_text(facts)))
    add(f"{prefix}_processing-log_{now}.log", lines_to_bytes(_log(plan, build, source, streams)))
    add(layout.MARKER, b"")
    add(f"{prefix}{STATE}{now}.json", state_json(facts, build.basis, build.signature, manifest))
    return manifest


def _md5(data: bytes) -> str:
    return hashlib.md5(data, usedforsecurity=False).hexdigest()


def _settle_streams(config: PackagingConfig, plan: PackagingPlan, build: SipBuild) -> list[Stream]:
    """Correct what was staged before the pages were known: superseded, empty and missing pages."""
    staged = {page.key: page for page in first_versions(build.job)}
    for key in staged.keys() & set(build.verdict.superseded):
        (build.staged / (layout.STREAMS + staged[key].name)).delete()
    streams, sheets = [], build.verdict.sheets
    for page in build.verdict.streams:
        file, target = plan.facts[page.key], build.staged / (layout.STREAMS + page.name)
        streams += [_stage_sheet(config, build, name, file.modified) for name in sheets.get(page.key, ())]
        stream = Stream(page.name, file.size, file.md5, file.modified)
        if page.key in build.verdict.replaced:
            stream = _stage_sheet(config, build, page.name, file.modified)
        elif page.key not in staged:
            copy(plan.survey.files[page.key].location, target, Write.STAGE)
            if target.md5() != file.md5:
                raise StackroomError(f"{page.name} changed while its issue was being packaged.", RUN_AGAIN)
        streams.append(stream)
    return streams


def _stage_sheet(config: PackagingConfig, build: SipBuild, name: str, modified: int) -> Stream:
    sheet = config.placeholder_bytes()
    (build.staged / (layout.STREAMS + name)).write(io.BytesIO(sheet), Write.STAGE, modified=modified)
    return Stream(name, len(sheet), _md5(sheet), modified)


def _log(plan: PackagingPlan, build: SipBuild, source: Location, streams: list[Stream]) -> Iterator[str]:
    job = build.job
    yield f"INFO {timestamp()} Packaging {source} as {job.label}, by row {job.row.number or 'none'}."
    for finding in plan.record.findings:
        if finding.code == findings.MISPLACED_FILE.code:
            yield f"WARNING {finding.subject}: {finding.message}"
    for position, stream in enumerate(streams, 1):
        yield f"INFO {position:04} {stream.name}, {stream.size} bytes, MD5 {stream.md5}"
    yield from (f"INFO Ignored {page.key}" for page in job.ignored)
    yield from (f"INFO Superseded {key}" for key in build.verdict.superseded)
    yield from (f'WARNING "Page unavailable" stands in for {key}' for key in build.verdict.replaced)
    yield from (f"WARNING {note.kind.code}: {note.message}" for note in build.verdict.notes)
    for problem in build.verdict.problems:
        yield f"ERROR {problem.kind.code}: {problem.message} {', '.join(problem.files)}"
    yield f"INFO Goes to {'review' if build.in_review else 'ready'} as {build.path}"
