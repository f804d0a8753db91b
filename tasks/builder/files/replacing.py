"""What a delivery takes out of an item. Nothing here reads or writes."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass

from tasks.builder import names
from tasks.builder.files.groups import Groups, is_image, stem_of
from tasks.builder.files.inventory import File, InventoryEntry


@dataclass(frozen=True, slots=True)
class ReplacedFiles:
    """What a delivery replaces.

    `gone` leave the item. `images` and `documents` have come in place of others with other bytes.
    """

    gone: set[str]
    images: set[str]
    documents: set[str]


def outside_definition(files: Mapping[str, InventoryEntry], defining: Collection[str]) -> set[str]:
    """Return the files that are neither among those that define the item, nor made from them."""

    def stays(name: str) -> bool:
        return name in defining or any(one in defining for one in _sources(files, name))

    return {name for name in files if not stays(name)}


def _sources(files: Mapping[str, InventoryEntry], name: str) -> Iterator[str]:
    seen = {name}
    while name in files and (name := files[name].source) and name not in seen:
        seen.add(name)
        yield name


def replaced_by(
    arrived: Mapping[str, File], before: Mapping[str, InventoryEntry], groups: Groups
) -> ReplacedFiles:
    """Work out what the files that have `arrived` replace among those that the item had `before`.

    A new image replaces all that came from, or with, the old image of its page, and a new document its
    PDF, text and thumbnail.
    """
    gone, images, documents = set[str](), set[str](), set[str]()
    for name, file in arrived.items():
        if not file.arrival or file.facts.source:
            continue
        if is_image(name):
            old = [one for one in groups.with_page(name) if one in before and is_image(one)]
            if old and file.facts.md5 not in {before[one].md5 for one in old}:
                images.add(name)
                gone |= _old_page(name, old, before, groups)
        elif name in before:
            documents.add(name)
            gone |= groups.derivatives(name)
    return ReplacedFiles((gone & before.keys()) - arrived.keys(), images, documents)


def _old_page(
    new: str, old: Collection[str], before: Mapping[str, InventoryEntry], groups: Groups
) -> set[str]:
    """A TIFF of several pages goes with any of them, or the old page would be made from it again."""
    masters = {before[one].source for one in old if is_image(before[one].source)} | set(old)
    gone = groups.with_page(new) | masters
    if names.extension(new) in names.TIFFS:
        # It stands for the whole of the file of its name, with all the pages that this had.
        for master in (one for one in masters if stem_of(one) == stem_of(new)):
            gone.update(*(groups.with_page(one) for one in groups.made_from(master) if is_image(one)))
    return gone
