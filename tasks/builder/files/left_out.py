"""The files of an item that a row's folder has come again without.

A folder with only the pages that were scanned again says nothing of the others. One that looks like the whole
item may have had a page taken out on purpose, or have been copied in part, so a person must say which.
"""

from collections.abc import Collection, Mapping
from dataclasses import replace

from tasks.builder import names
from tasks.builder.files.inventory import File, Inventory, InventoryEntry
from tasks.builder.files.merging import MergedFiles


def supplied_files(inventory: Inventory) -> dict[str, InventoryEntry]:
    """Return the files of an item that we did not make, by the names that they came with."""
    files = inventory.archived | inventory.files
    return {names.as_delivered(name): one for name, one in files.items() if not one.source}


def not_sent_again(sent: Collection[str], inventory: Inventory) -> list[str]:
    """Return an item's supplied files that none of those `sent` stands for."""
    folded = set(map(names.folded, sent))
    pages = {names.page_stem(name) for name in folded if names.is_page_image(name)}
    return [
        name
        for name in supplied_files(inventory)
        if names.folded(name) not in folded
        and not (names.is_page_image(name) and names.page_stem(name) in pages)
    ]


def left_out_of(sent: Mapping[str, str], inventory: Inventory) -> set[str]:
    """Return the files that await a person once a folder has come with these names and MD5s.

    It looks whole if it has a file that was no news, or has most of the item's pages.
    """
    supplied, stems = supplied_files(inventory), set(map(names.page_stem, sent))
    pages = set(map(names.page_stem, supplied))
    known = {one.md5_as_delivered or one.md5 for one in supplied.values() if one.size}
    looks_whole = not known.isdisjoint(sent.values()) or 2 * len(pages & stems) > len(pages)
    # Sending a page that was left out says nothing of the others.
    is_making_up = all(name in supplied and supplied[name].is_left_out for name in sent)
    return {
        name
        for name, one in supplied.items()
        if names.page_stem(name) not in stems and (one.is_left_out or (looks_whole and not is_making_up))
    }


def with_left_out_marked(merged: MergedFiles, sent: Mapping[str, File], inventory: Inventory) -> MergedFiles:
    """Mark the files that a row's folder has left out, and unmark those that it has brought again."""
    md5s = {name: file.facts.md5 for name, file in sent.items() if names.is_content(name)}
    left_out = left_out_of(md5s, inventory)

    def marked(name: str, facts: InventoryEntry) -> InventoryEntry:
        return replace(facts, is_left_out=not facts.source and names.as_delivered(name) in left_out)

    return replace(
        merged,
        files={name: replace(file, facts=marked(name, file.facts)) for name, file in merged.files.items()},
        archived={name: marked(name, facts) for name, facts in merged.archived.items()},
    )
