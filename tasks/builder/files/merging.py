"""Chooses the files that an item's next version starts from, among those it has and those delivered."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

from tasks.builder import names
from tasks.builder.catalogue.volume import Volume
from tasks.builder.files import doubts, replacing
from tasks.builder.files.groups import Groups, Listed, is_image, stem_of
from tasks.builder.files.inventory import File, Inventory, InventoryEntry
from tasks.builder.files.withdrawing import hidden_files
from tasks.builder.mets.description import ItemDescription
from tasks.builder.mets.document import HREF, Mets, PackageClass, find
from tasks.builder.mets.structure import FileNames, listed_pages
from tasks.builder.settings import BuilderSettings
from tasks.common.storage import Location


@dataclass(frozen=True, slots=True)
class MergedFiles:
    """The `files` that an item's next version starts from.

    `archived` are the masters that still belong to the item, though only the archive has them. `left` are the
    names of the files that no longer do, or that came and were not taken.
    """

    files: dict[str, File]
    archived: dict[str, InventoryEntry]
    left: set[str]
    lost_pages: list[dict[str, File]]
    """The earlier files of each page that was replaced or dropped."""


def defines_the_item(mets: Mets | None) -> bool:
    """Return whether a delivered METS says what the whole item is, so that nothing else stays in it."""
    if mets is None or mets.package_class is not PackageClass.COMPLETE:
        return False
    return mets.status == "REPLACEMENT" or bool(mets.files())


def wanted(files: Mapping[str, File], settings: BuilderSettings) -> dict[str, File]:
    """Return the files that a load keeps. One with the name of a record of ours goes among the backups."""
    return {
        f"{names.REPLACED}/{name}" if names.is_rewritten(name) else name: file
        for name, file in files.items()
        if not names.matches(settings.omit_from_archive, name)
    }


def no_longer_listed(mets: Mets, once: set[str], delivered: Mapping[str, File]) -> set[str]:
    """Return the delivered files that an earlier delivery's METS `once` listed, and this one has dropped.

    People take a page out of the METS, and leave its scan in the folder.
    """
    folder = FileNames(delivered)
    if not (listed := set(filter(None, map(folder.holds, mets.files())))):
        return set()
    groups = Groups({name: file.facts for name, file in delivered.items()}, listed_pages(mets, delivered))
    # Of a page that is still listed, only the files that were dropped go.
    dropped = (group for name in once - listed if listed.isdisjoint(group := groups.showing_the_same(name)))
    return (once - listed).union(*dropped)


def merge(
    kept: Mapping[str, File],
    delivered: Mapping[str, File],
    inventory: Inventory,
    *,
    folder: Location,
    settings: BuilderSettings,
    is_defining: bool,
    listed: Listed,
    dropped: Collection[str],
    volume: Volume | None,
) -> MergedFiles:
    """Merge a delivery into the item in `folder`. `dropped` came with it, but are no longer in its METS."""
    arrived = {name: file for name, file in kept.items() if file.arrival} | dict(delivered)
    before = inventory.archived | inventory.files
    before |= {name: file.facts for name, file in kept.items() if not file.arrival}
    arriving = {name: file.facts for name, file in arrived.items()}
    groups = Groups(arriving | before, listed)
    replacement = replacing.replaced_by(arrived, before, groups)
    gone = replacement.gone.union(dropped)
    if is_defining:
        gone |= replacing.outside_definition(before | arriving, delivered)
    files = {name: file for name, file in {**kept, **delivered}.items() if name not in gone}
    replacement, lost_pages = replace(replacement, gone=gone), []
    if volume:
        earlier = {name: File(folder / name, facts) for name, facts in before.items()}
        lost_pages = doubts.pages_lost(files, earlier, groups, replacement)
        withdrawn = list(filter(is_image, hidden_files(volume.withdrawn)))
        files = doubts.with_outdated_marked(files, earlier, groups, replacement, withdrawn, settings)
        files = doubts.with_numbers_carried(files, before, groups, volume.ssn_cleared)
    archived = {name: facts for name, facts in inventory.archived.items() if name not in gone}
    return MergedFiles(files, archived, gone, lost_pages)


def with_pages_named_apart(files: Mapping[str, File], mets: Mets, known: Collection[str]) -> dict[str, File]:
    """Rename `rhythm.jpg` to `rhythm.jpeg`, in the METS too, unless it is a `known` file's thumbnail."""
    folder = FileNames(files)
    owners = {stem_of(name) for name in known if not names.is_thumbnail(name)}
    owners |= {f"{stem}_pdf" for stem in owners} | {"main", stem_of(ItemDescription(mets).main_thumbnail)}
    listed_pictures = (list(filter(_is_picture, page)) for page in listed_pages(mets, known))
    accompanied = {name for pictures in listed_pictures if pictures[1:] for name in pictures}

    def is_a_page(name: str) -> bool:
        own = names.folded(names.stem(name))
        if source := files[name].facts.source:
            return stem_of(source) == own
        return stem_of(name) not in owners and (own in owners or name not in accompanied)

    renamed = {
        name: names.jpeg_name(names.stem(name))
        for name in files
        if names.is_thumbnail(name) and not names.is_record(name) and is_a_page(name)
        if not folder.get(names.jpeg_name(names.stem(name)))
    }
    for listed in mets.files():
        location = find(listed.element, "METS:FLocat")
        if (name := folder.holds(listed)) in renamed and location is not None:
            location.set(HREF, renamed[name])
    others = {name: file for name, file in files.items() if name not in renamed}
    return others | {new: files[name] for name, new in renamed.items()}


def _is_picture(name: str) -> bool:
    return names.extension(name) in names.IMAGES
