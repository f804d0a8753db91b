"""Carries out a plan, in an order that is safe to interrupt anywhere.

Copies are made before anything is replaced, since a page that --move took may exist only in an old folder.
"""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from tasks.common.errors import RUN_AGAIN, Fault, StackroomError
from tasks.common.storage import Location
from tasks.common.storage.deleting import Deletion, delete_files
from tasks.common.storage.transfer import clear_temporaries, keep_copy
from tasks.items.model import StoredFolder
from tasks.items.preservation.replicated import NotReplicatedError, Replicated
from tasks.newspapers import findings, layout
from tasks.newspapers.history.issue_items import KeptSip
from tasks.newspapers.history.packaging_record import IssueRecord, PackagedSip
from tasks.newspapers.naming.names import issue_of_sip
from tasks.newspapers.packaging.assemble import AssembledSip, assemble
from tasks.newspapers.packaging.config import PackagingConfig
from tasks.newspapers.packaging.earlier_sips import copies_of
from tasks.newspapers.packaging.planning import PackagingPlan, SipBuild
from tasks.newspapers.packaging.sip.existing import OldFolder
from tasks.newspapers.packaging.sip.mets import describe
from tasks.newspapers.packaging.sip.state_files import is_marked
from tasks.newspapers.packaging.survey import fingerprint


class PackagedIssue(NamedTuple):
    """An issue's record. `first_sips` are those that went to ready, or None if it has had any before.

    `kept_because` says why a move has left its pages in the sorted folder.
    """

    record: IssueRecord
    first_sips: list[KeptSip] | None
    kept_because: Fault | None = None


def carry_out(config: PackagingConfig, replicated: Replicated, plan: PackagingPlan) -> PackagedIssue:
    """Write an issue's SIPs, remove what they replace, and store its record."""
    survey, record = plan.survey, plan.record
    if any(plan.facts[key].md5 != version.md5 for key, version in survey.effects.files.items()):
        raise StackroomError(f"A page of {survey.issue} changed while it was being packaged.", RUN_AGAIN)
    for sip, filed_at in survey.earlier.unrecorded:
        config.records.add(survey.issue, sip, filed_at)
    for name, keys in plan.set_aside.items():
        folder = config.review.root / f"{name}/{survey.issue}"
        clear_temporaries(folder)
        for key in sorted(keys):
            keep_copy(survey.files[key].location, folder, survey.files[key].name)
    sips = [assemble(config, plan, build) for build in plan.builds]
    _replace_folders(config, plan, sips)
    built = [build.staged for build in plan.builds]
    for staged in survey.staged:
        if staged not in built and not survey.is_direct:
            staged.delete_tree()
    deleted, kept_because = set(), None
    try:
        deleted = _delete_sources(config, plan, replicated) if config.move else set()
    except NotReplicatedError as error:
        kept_because = Fault.of(error)
    sources = [entry for entry in survey.sources if entry.location not in deleted]
    # With no fingerprint the next run looks at the issue again, and deletes what was kept.
    record.fingerprint = "" if kept_because else fingerprint(config, survey.assignment, sources)
    config.records.save_issue(survey.issue, record)
    made = [
        _as_kept(config, build, sip)
        for build, sip in zip(plan.builds, sips, strict=True)
        if not build.in_review
    ]
    return PackagedIssue(record, None if survey.earlier.sips else made, kept_because)


def _as_kept(config: PackagingConfig, build: SipBuild, sip: AssembledSip) -> KeptSip:
    folder = config.ready.root / build.path
    md5s = {
        path: md5
        for path, md5 in sip.manifest.items()
        if path.startswith(layout.STREAMS) or path == layout.METS
    }
    return KeptSip(folder.name, StoredFolder(str(folder), md5s), is_filed=False, is_ingested=False)


def note_direct_writing(config: PackagingConfig, plans: Iterable[PackagingPlan]) -> None:
    """Let the workers write these plans' SIPs straight to S3, for as long as no other run takes over."""
    builds = (build for plan in plans if plan.survey.is_direct for build in plan.builds)
    for staging in {config.review if build.in_review else config.ready for build in builds}:
        if staging.can_publish_directly:
            staging.note_run()


def recover_staging(config: PackagingConfig) -> None:
    """Finish or clear whatever an interrupted run left half published."""

    def was_filed(target: Location) -> bool:
        issue = issue_of_sip(target.name)
        sips = config.records.packaged(issue) if issue else []
        return any(sip.name == target.name and sip.filed_at for sip in sips)

    if not config.dry_run:
        config.ready.recover(was_filed)
        config.review.recover()


def _replace_folders(config: PackagingConfig, plan: PackagingPlan, sips: list[AssembledSip]) -> None:
    survey = plan.survey
    giving_way = survey.old_reviews + survey.earlier.unfinished_in_ready + survey.earlier.recalled
    at_risk = {file.location for old in giving_way for file in old.files}
    # Where the bytes with each MD5 will still be once the old folders have gone.
    safe = {
        plan.facts[key].md5: entry.location
        for key, entry in survey.files.items()
        if entry.location not in at_risk
    }
    safe |= {entry.location.md5(): entry.location for entry in survey.assignment.adopted.lying if giving_way}
    replaced = [build.replaces for build in plan.builds]
    for old in survey.old_reviews if survey.earlier.recalled else ():
        if old.finished and old not in plan.retire and old not in replaced:
            safe |= _by_md5(config.review.root / old.path, old.md5s)
    # The record goes first: a SIP that a kill leaves in ready without one is recalled by the next run.
    for name in plan.record.recalled:
        config.records.remove(survey.issue, name)
    for build, sip in zip(plan.builds, sips, strict=True):
        safe |= _by_md5(_publish(config, plan, build, sip, safe), sip.manifest)
    for old in survey.earlier.recalled:
        if old.path not in plan.record.ready_seen:
            withdraw = partial(config.ready.withdraw, old.path, layout.written_last(old.marker))
            _remove(config, plan, config.ready.root, old, safe, withdraw)
    for old in plan.retire:
        _remove(
            config,
            plan,
            config.review.root,
            old,
            safe,
            partial(config.review.withdraw, old.path, layout.written_last(old.marker)),
        )
        (config.review.root / old.path).prune(up_to=config.review.root)


def _by_md5(folder: Location, md5s: dict[str, str]) -> dict[str, Location]:
    return {md5: folder / path for path, md5 in md5s.items()}


def _publish(
    config: PackagingConfig,
    plan: PackagingPlan,
    build: SipBuild,
    sip: AssembledSip,
    safe: dict[str, Location],
) -> Location:
    """Put a SIP in ready or in review, and return its folder."""
    staging, manifest = config.review if build.in_review else config.ready, sip.manifest
    staged = build.staged if sip.commit_files else staging.adopt(build.staged)
    publish = partial(
        staging.publish,
        staged,
        build.path,
        names=manifest,
        commit_files=layout.written_last(config.marker),
        replace=bool(build.replaces),
    )
    # Sister papers may carry one supplement on different days, and that is no copy.
    if not build.in_review and not build.job.type.is_supplement:
        config.records.add_front_page(plan.facts[build.job.pages[0].key].md5, build.job.issue)
    if sip.commit_files:
        md5s = {name: manifest[name] for name in sip.writers}
        staging.publish_directly(
            build.path, sip.writers, sip.commit_files, may_begin=staging.must_not_be_cleared, md5s=md5s
        )
    elif build.replaces:
        _remove(config, plan, staging.root, build.replaces, safe | _by_md5(staged, manifest), publish)
    else:
        publish()
    if not build.in_review:
        prefix = layout.STREAMS
        streams = {
            path.removeprefix(prefix): md5 for path, md5 in manifest.items() if path.startswith(prefix)
        }
        name = build.path.partition("/")[2]
        config.records.add(build.job.issue, PackagedSip(name, describe(build.job), streams, build.basis))
    return staging.root / build.path


def _remove(
    config: PackagingConfig,
    plan: PackagingPlan,
    root: Location,
    old: OldFolder,
    safe: dict[str, Location],
    remove: Callable[[], None],
) -> None:
    """Have `remove` take a folder away, once whatever in it could not be made again has a copy."""
    if [file.version for file in (root / old.path).walk()] != [file.version for file in old.files]:
        raise StackroomError(f"{root / old.path} was changed while its issue was being rebuilt.", RUN_AGAIN)
    placeholders, deletions = config.placeholder_md5s(), []
    for file in old.files:
        md5 = old.md5s.get(file.relative)
        as_written = old.state is not None and old.state.manifest.get(file.relative) == md5
        is_ours = md5 in placeholders or (as_written and not file.relative.startswith(layout.STREAMS))
        if md5 is None or file.size == 0 or is_ours:
            continue
        if (copy := safe.get(md5)) is None:
            place = f"{layout.SUPERSEDED}/{plan.survey.issue}"
            if not as_written:
                place = f"{layout.UNFINISHED}/{old.path.rpartition('/')[2]}"
            clear_temporaries(config.review.root / place)
            copy = keep_copy(file.location, config.review.root / place, file.name)
            plan.record.findings.append(findings.SUPERSEDED.about(f"{place}/{file.name}"))
        deletions.append(Deletion(file.location, [copy]))
    delete_files(deletions, remove)


def _delete_sources(config: PackagingConfig, plan: PackagingPlan, replicated: Replicated) -> set[Location]:
    survey, record = plan.survey, plan.record
    folders = [config.ready.root / path for path in record.ready_seen]
    folders += [config.review.root / path for path in record.review_seen]
    copies = copies_of(
        config, survey.issue, survey.earlier.sips, [f for f in folders if is_marked(f, config.marker)]
    )
    in_source = {entry.location for entry in survey.sources}
    held, moved = {}, {tuple(item): item for item in record.moved}
    for key, entry in survey.files.items():
        file = plan.facts[key]
        if entry.location in in_source and (copy := copies.find(entry.name, file.md5, file.size)):
            replicated.must_have(entry.location, file.md5)
            held[entry.location] = copy.location
            moved[entry.relative, file.md5, file.size] = entry.relative, file.md5, file.size
    # Noted first: a later rebuild must know to look for these pages in the SIPs.
    record.moved = list(moved.values())
    config.records.save_issue(survey.issue, replace(record, fingerprint=""))
    delete_files([Deletion(source, [copy]) for source, copy in held.items()])
    (config.source / str(survey.issue)).prune(up_to=config.source)
    return set(held)
