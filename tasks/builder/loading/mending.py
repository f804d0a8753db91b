"""Keeps damage in a resource folder out of an item's next version, and has lost derivatives made again."""

from collections.abc import Mapping

from tasks.builder import findings, names
from tasks.builder.files.inventory import Arrival, File, Inventory
from tasks.builder.files.resource_folder import ResourceFolder
from tasks.builder.loading import archive
from tasks.builder.mets.structure import FileNames
from tasks.builder.workers import Workers
from tasks.common.findings import Finding
from tasks.common.storage import Location
from tasks.items.preservation.working.damage import is_too_alike_for_an_edit


def without_damage(
    live: ResourceFolder,
    kept: Mapping[str, File],
    delivered: FileNames,
    archive_root: Location | None,
    workers: Workers,
) -> tuple[dict[str, File], list[Finding]]:
    """Return the files that a load may start from, and findings about the others.

    A damaged derivative is left out, and its master is taken from the archive, so that it is made again.
    """
    inventory, known = live.inventory, live.inventory.files
    damaged = {
        name
        for name, file in kept.items()
        if file.arrival is Arrival.UPLOADED and name in known
        if is_too_alike_for_an_edit(name, file.facts.size, known[name].size)
    }
    found = [findings.DAMAGED_FILE.about(name) for name in sorted(damaged) if not known[name].source]
    files = {name: file for name, file in kept.items() if not (name in damaged and known[name].source)}
    # With no file of a page left, someone has taken the page out.
    in_use = {facts.source for name, facts in known.items() if name in kept}
    lost = [
        name
        for name, facts in known.items()
        if facts.source in in_use - {""} and name not in files and not delivered.get(name)
    ]
    for master in sorted({known[name].source for name in lost} & inventory.archived.keys()):
        if master in files or delivered.get(master):
            continue
        if source := _in_the_archive(master, inventory, archive_root, workers):
            files[master] = File(source, inventory.archived[master])
        else:
            message = "Files that were made from it are lost, and the archive has no sound copy of it."
            found.append(findings.DAMAGED_FILE.about(master, message))
    if lost:
        found.append(findings.MADE_AGAIN.about(names.listing(lost)))
    return files, found


def _in_the_archive(
    master: str, inventory: Inventory, root: Location | None, workers: Workers
) -> Location | None:
    facts = inventory.archived[master]
    if root and facts.deposit:
        for path, md5 in archive.md5s_in(root / facts.deposit).items():
            if md5 == facts.md5 and all(archive.holds(root / facts.deposit, {path: md5}, workers)):
                return root / facts.deposit / path
    return None
