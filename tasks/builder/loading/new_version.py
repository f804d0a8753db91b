"""Puts an item's next version together from the plan and the files that were made. It writes nothing."""

import hashlib
import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

from tasks.builder import names
from tasks.builder.derivatives import making
from tasks.builder.derivatives.making import MadeFiles
from tasks.builder.files.inventory import File, Inventory
from tasks.builder.loading import describing
from tasks.builder.loading.inputs import LoadInputs
from tasks.builder.loading.load_plan import LoadPlan
from tasks.builder.loading.outcome import Outcome
from tasks.builder.mets.description import ItemDescription
from tasks.builder.mets.structure import FileNames


@dataclass(frozen=True)
class NewVersion:
    """What the resource folder will hold: `files`, wherever they are now, and `records` to be written."""

    files: Mapping[str, File]
    records: Mapping[str, bytes]
    outcome: Outcome


def describe_version(
    inputs: LoadInputs,
    plan: LoadPlan,
    gathered: MadeFiles,
    *,
    deposit: str,
    only_archived: Collection[str],
    replaced_words: tuple[str, ...],
) -> NewVersion:
    """Return the next version, with its METS, MARC and inventory, as the gate has judged it.

    `deposit` is this load's folder in the archive, and `only_archived` are the masters that go no further.
    """
    mets, delivered, before = inputs.mets, inputs.delivered, inputs.volume
    start, present = plan.merged.files, FileNames(gathered.files)
    volume = replace(plan.volume, archive=deposit, owed=gathered.missing_programs)
    gone = [name for name in (*start, *plan.merged.left) if not present.get(name)]
    files = dict(gathered.files)
    archived = {name: facts for name, facts in plan.merged.archived.items() if not present.get(name)}
    archived |= {name: files.pop(name).facts for name in only_archived}
    parts = {name: file.facts for name, file in files.items() if names.is_content(name)}
    vouched_for = delivered.files if delivered.mets else {}
    changed = gathered.made | {
        name for name, file in start.items() if file.arrival and name not in vouched_for
    }
    written = describing.write_records(
        mets,
        volume,
        inputs.settings,
        present=parts,
        archived=archived,
        changed=changed,
        gone=gone,
        labels=plan.labels,
    )
    written |= _backups(inputs, written[inputs.key.mets_name])
    volume.loads = max(inputs.live.inventory.version, before.loads if before else 0) + 1
    inventory = Inventory(inputs.archiving, parts, archived, volume.loads, replaced_words=replaced_words)
    written[names.INVENTORY] = inventory.to_bytes()
    sizes = [facts.size for facts in parts.values()] + [len(data) for data in written.values()]
    volume.kilobytes = math.ceil(sum(sizes) / 1024)
    outcome = Outcome(
        volume=volume,
        inventory_md5=hashlib.md5(written[names.INVENTORY], usedforsecurity=False).hexdigest(),
        flags_seen=(before.flags or 1) if before else 0,
        wanted_thumbnail=plan.volume.main_thumbnail,
        browse_values=describing.browse_values(ItemDescription(mets)),
        findings=[
            *plan.findings,
            *gathered.findings,
            *making.notes_on(start),
            *describing.not_shown(mets, parts, delivered.files),
            *describing.still_withdrawn(volume, delivered.files),
        ],
        counts={"pages_made": gathered.pages_made, "pages_reused": gathered.pages_reused},
        asked=plan.asked,
        row_change=delivered.row_change,
        has_lost_files=bool(gone or changed),
    )
    return NewVersion(files, written, outcome)


def received_mets(inputs: LoadInputs) -> dict[str, File]:
    """Return the delivered METS, if there is one, under the name by which it is kept as it came."""
    if (received := inputs.delivered.received) is None:
        return {}
    return {_free_name(inputs, f"recd_{inputs.day:%Y_%m_%d}", ".mets.xml"): received}


def _backups(inputs: LoadInputs, new_mets: bytes) -> dict[str, bytes]:
    """Return each METS of the resource folder that the new one differs from, under a name to keep it by."""
    day, entries, backups = inputs.day, inputs.live.entries, dict[str, bytes]()
    stem = f"{names.BACKUPS}/{inputs.key}_{day.year}_{day.month}_{day.day}"
    for number, name in enumerate(filter(names.is_mets, entries)):
        if (old := entries[name].location.read_bytes()) != new_mets:
            backups[_free_name(inputs, f"{stem}_{number}" if number else stem, ".mets.bak")] = old
    return backups


def _free_name(inputs: LoadInputs, before: str, after: str) -> str:
    taken = FileNames([*inputs.live.entries, *inputs.delivered.files])
    return next(name for name in names.lettered(before, after) if not taken.get(name))
