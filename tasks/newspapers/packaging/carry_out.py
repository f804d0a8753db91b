"""Carries out a plan, in an order that is safe to interrupt anywhere.

Copies are made before anything is replaced, since a page that --move took may exist only in an old folder.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from tasks.common.errors import RUN_AGAIN, StackroomError
from tasks.common.storage import Location
from tasks.common.storage.deleting import Deletion, delete_files
from tasks.common.storage.transfer import clear_temporaries, keep_copy
from tasks.newspapers import findings, layout
from tasks.newspapers.jobs import SUPPLEMENT
from tasks.newspapers.mets import describe
from tasks.newspapers.packaging.assemble import assemble
from tasks.newspapers.packaging.decide import Build, Plan
from tasks.newspapers.packaging.existing import OldFolder
from tasks.newspapers.packaging.order import PackagingOrder
from tasks.newspapers.packaging.survey import copies_of, fingerprint
from tasks.newspapers.records import PackagedSip, UnitRecord


def carry_out(order: PackagingOrder, plan: Plan) -> UnitRecord:
    found, record = plan.found, plan.record
    if any(plan.facts[key].md5 != version.md5 for key, version in found.effects.files.items()):
        raise StackroomError(f"A page of {found.unit} changed while it was being packaged.", RUN_AGAIN)
    for sip, filed_at in found.unrecorded:
        order.records.add(found.unit, sip, filed_at)
    for name, keys in plan.set_aside.items():
        folder = order.review.root / f"{name}/{found.unit}"
        clear_temporaries(folder)
        for key in sorted(keys):
            keep_copy(found.files[key].location, folder, found.files[key].name)
    manifests = [assemble(order, plan, build) for build in plan.builds]
    _replace_folders(order, plan, manifests)
    built = [build.staged for build in plan.builds]
    for staged in found.staged:
        if staged not in built:
            staged.delete_tree()
    sources = found.sources
    if order.move:
        deleted = _delete_sources(order, plan)
        sources = [entry for entry in sources if entry.location not in deleted]
    record.fingerprint = fingerprint(order, found.assignment, sources)
    order.records.save_unit(found.unit, record)
    return record


def _replace_folders(order: PackagingOrder, plan: Plan, manifests: list[dict[str, str]]) -> None:
    found = plan.found
    giving_way = found.old_reviews + found.unfinished_in_ready + found.recalled
    at_risk = {file.location for old in giving_way for file in old.files}
    # Where the bytes with each MD5 will still be once the old folders have gone.
    safe = {
        plan.facts[key].md5: entry.location
        for key, entry in found.files.items()
        if entry.location not in at_risk
    }
    safe |= {entry.location.md5(): entry.location for entry in found.assignment.adopted.lying if giving_way}
    replaced = [build.replaces for build in plan.builds]
    for old in found.old_reviews if found.recalled else ():
        if old.finished and old not in plan.retire and old not in replaced:
            safe |= _by_md5(order.review.root / old.path, old.md5s)
    # The record goes first: a SIP that a kill leaves in ready without one is recalled by the next run.
    for name in plan.record.recalled:
        order.records.remove(found.unit, name)
    for build, manifest in zip(plan.builds, manifests, strict=True):
        safe |= _by_md5(_publish(order, plan, build, manifest, safe), manifest)
    for old in found.recalled:
        if old.path not in plan.record.ready_seen:
            withdraw = partial(order.ready.withdraw, old.path, layout.SEALS)
            _remove(order, plan, order.ready.root, old, safe, withdraw)
    for old in plan.retire:
        _remove(
            order, plan, order.review.root, old, safe, partial(order.review.withdraw, old.path, layout.SEALS)
        )
        (order.review.root / old.path).prune(up_to=order.review.root)


def _by_md5(folder: Location, md5s: dict[str, str]) -> dict[str, Location]:
    return {md5: folder / path for path, md5 in md5s.items()}


def _publish(
    order: PackagingOrder, plan: Plan, build: Build, manifest: dict[str, str], safe: dict[str, Location]
) -> Location:
    """Returns the folder that it has made."""
    staging = order.review if build.in_review else order.ready
    staged = staging.adopt(build.staged)
    publish = partial(
        staging.publish, staged, build.path, names=manifest, seals=layout.SEALS, replace=bool(build.replaces)
    )
    # Sister papers may carry one supplement on different days, and that is no copy.
    if not build.in_review and build.job.type is not SUPPLEMENT:
        order.records.add_front_page(plan.facts[build.job.pages[0].key].md5, build.job.unit)
    if build.replaces:
        _remove(order, plan, staging.root, build.replaces, safe | _by_md5(staged, manifest), publish)
    else:
        publish()
    if not build.in_review:
        prefix = layout.STREAMS
        streams = {
            path.removeprefix(prefix): md5 for path, md5 in manifest.items() if path.startswith(prefix)
        }
        name = build.path.partition("/")[2]
        order.records.add(build.job.unit, PackagedSip(name, describe(build.job), streams, build.basis))
    return staging.root / build.path


def _remove(
    order: PackagingOrder,
    plan: Plan,
    root: Location,
    old: OldFolder,
    safe: dict[str, Location],
    remove: Callable[[], None],
) -> None:
    """Has `remove` take a folder away, once whatever in it could not be made again has a copy."""
    if [file.version for file in (root / old.path).walk()] != [file.version for file in old.files]:
        raise StackroomError(f"{root / old.path} was changed while its issue was being rebuilt.", RUN_AGAIN)
    placeholders, deletions = order.placeholder_md5s(), []
    for file in old.files:
        md5 = old.md5s.get(file.relative)
        as_written = old.state is not None and old.state.manifest.get(file.relative) == md5
        is_ours = md5 in placeholders or (as_written and not file.relative.startswith(layout.STREAMS))
        if md5 is None or file.size == 0 or is_ours:
            continue
        if (copy := safe.get(md5)) is None:
            place = f"{layout.SUPERSEDED}/{plan.found.unit}"
            if not as_written:
                place = f"{layout.UNFINISHED}/{old.path.rpartition('/')[2]}"
            clear_temporaries(order.review.root / place)
            copy = keep_copy(file.location, order.review.root / place, file.name)
            plan.record.findings.append(findings.SUPERSEDED.about(f"{place}/{file.name}"))
        deletions.append(Deletion(file.location, [copy]))
    delete_files(deletions, remove)


def _delete_sources(order: PackagingOrder, plan: Plan) -> set[Location]:
    found, record = plan.found, plan.record
    folders = [order.ready.root / path for path in record.ready_seen]
    folders += [order.review.root / path for path in record.review_seen]
    copies = copies_of(order, found.unit, found.earlier, [f for f in folders if (f / layout.MARKER).exists()])
    in_source = {entry.location for entry in found.sources}
    held, moved = {}, {tuple(item): item for item in record.moved}
    for key, entry in found.files.items():
        file = plan.facts[key]
        if entry.location in in_source and (copy := copies.find(entry.name, file.md5, file.size)):
            held[entry.location] = copy.location
            moved[entry.relative, file.md5, file.size] = entry.relative, file.md5, file.size
    # Noted first: a later rebuild must know to look for these pages in the SIPs.
    record.moved = list(moved.values())
    order.records.save_unit(found.unit, replace(record, fingerprint=""))
    delete_files([Deletion(source, [copy]) for source, copy in held.items()])
    (order.source / str(found.unit)).prune(up_to=order.source)
    return set(held)
