"""Completes one SIP: its streams, mets.xml, state files, log and marker."""

import hashlib
import io
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from tasks.common.storage import Location, Write
from tasks.common.storage.staging import FileWriter, write_files
from tasks.common.storage.transfer import copy_verified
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


class AssembledSip(NamedTuple):
    """A complete SIP. `manifest` has the MD5 of every file by its path.

    If it is to be written straight to its place, `writers` and `commit_files` have what is to be written.
    """

    manifest: dict[str, str]
    writers: dict[str, FileWriter]
    commit_files: dict[str, bytes]


def assemble(config: PackagingConfig, plan: PackagingPlan, build: SipBuild) -> AssembledSip:
    """Complete a SIP in its staged folder, unless it can be written straight to its place."""
    job, survey = build.job, plan.survey
    streams, writers = _settle_streams(config, plan, build)
    manifest, made = {layout.STREAMS + stream.name: stream.md5 for stream in streams}, {}

    def add(path: str, data: bytes) -> None:
        made[path], manifest[path] = data, _md5(data)

    if streams:
        add(layout.METS, write_mets(job, streams, config.unlabelled_editions))
    if picture := thumbnail_page(build):
        manifest[picture.name] = _md5(data := picture.read_bytes())
        writers[picture.name] = partial(_write, data, None)
    source = config.source / str(job.issue)
    paths = {entry.relative: str(entry.location) for entry in survey.sources}
    paths |= {key: f"{source}/{entry.relative}" for key, entry in survey.files.items()}
    paths |= {entry.relative: str(entry.location) for entry in survey.assignment.adopted.files}
    facts = state_facts(job, build.verdict, str(source), paths, survey.unrecognised)
    facts |= decision_facts(survey.effects.standing)
    prefix, now = layout.file_prefix(job), timestamp()
    add(f"{prefix}{STATE}{now}.txt", lines_to_bytes(state_text(facts)))
    add(f"{prefix}_processing-log_{now}.log", lines_to_bytes(_log(plan, build, source, streams)))
    add(config.marker, b"")
    add(
        f"{prefix}{STATE}{now}.json", state_json(facts, build.basis, build.signature, manifest, config.marker)
    )
    is_direct = survey.is_direct and (config.review if build.in_review else config.ready).can_publish_directly
    if is_direct:
        made[config.marker] = made.pop(config.marker)  # to be last, as mets.xml is first
        return AssembledSip(manifest, writers, made)
    write_files(writers | {path: partial(_write, data, None) for path, data in made.items()}, build.staged)
    return AssembledSip(manifest, {}, {})


def _md5(data: bytes) -> str:
    return hashlib.md5(data, usedforsecurity=False).hexdigest()


def _write(data: bytes, modified: int | None, target: Location) -> None:
    target.write(io.BytesIO(data), Write.STAGE, modified=modified)


def _settle_streams(
    config: PackagingConfig, plan: PackagingPlan, build: SipBuild
) -> tuple[list[Stream], dict[str, FileWriter]]:
    """Return the SIP's streams, and a writer for each that was not staged as its page was read."""
    staged = {} if plan.survey.is_direct else {page.key: page for page in first_versions(build.job)}
    for key in staged.keys() & set(build.verdict.superseded):
        (build.staged / (layout.STREAMS + staged[key].name)).delete()
    streams, writers = list[Stream](), dict[str, FileWriter]()

    def add_sheet(name: str, modified: int) -> None:
        sheet = config.placeholder_bytes()
        streams.append(Stream(name, len(sheet), _md5(sheet), modified))
        writers[layout.STREAMS + name] = partial(_write, sheet, modified)

    for page in build.verdict.streams:
        file = plan.facts[page.key]
        for name in build.verdict.sheets.get(page.key, ()):
            add_sheet(name, file.modified)
        if page.key in build.verdict.replaced:
            add_sheet(page.name, file.modified)
            continue
        streams.append(Stream(page.name, file.size, file.md5, file.modified))
        if page.key not in staged:
            source = plan.survey.files[page.key]
            writers[layout.STREAMS + page.name] = partial(copy_verified, source, file.md5, file.modified)
    return streams, writers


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
