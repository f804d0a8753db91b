"""The pages and files that staff have taken from the public, while their item stays online."""

from collections.abc import Mapping
from typing import TypedDict

from tasks.builder import names
from tasks.builder.files.groups import Groups, is_image, stem_of
from tasks.builder.files.inventory import InventoryEntry


class Withdrawal(TypedDict):
    """The `files` that go with one that staff named. `md5s` know them if they come under other names."""

    files: list[str]
    md5s: list[str]


def withdrawal_of(name: str, files: Mapping[str, InventoryEntry], groups: Groups) -> Withdrawal:
    """Return what withdrawing this file takes from the public."""
    going = groups.withdrawn_with(name)
    # Texts and thumbnails are alike on many pages, and a TIFF of several stands for other pages too.
    telling = [one for one in going if not (groups.is_text(one) or names.is_thumbnail(one))]
    if telling and not groups.is_on_a_page(name):
        # A document that is saved again has other bytes, but the same text.
        telling += [one for one in going if groups.is_text(one) and not files[one].is_blank]
    md5s = {files[one].md5 for one in telling if not (is_image(one) and files[one].pages > 1)}
    return Withdrawal(files=sorted(going), md5s=sorted(md5s))


def brought_up_to_date(
    withdrawn: Mapping[str, Withdrawal], files: Mapping[str, InventoryEntry], groups: Groups
) -> dict[str, Withdrawal]:
    """Add the files that have joined a withdrawn page or document since, or that are copies of it."""
    by_name = {_identity(name): name for name in files} if withdrawn else {}
    by_md5: dict[str, list[str]] = {}
    for name, facts in files.items() if withdrawn else ():
        by_md5.setdefault(facts.md5, []).append(name)
    current = {}
    for name, earlier in withdrawn.items():
        same = [one for md5 in earlier["md5s"] for one in by_md5.get(md5, [])]
        same += [groups.origin(one) for one in same if not groups.is_on_a_page(one)]
        same += filter(None, [by_name.get(_identity(name))])
        going = set(earlier["files"]).union(*map(groups.withdrawn_with, same))
        current[name] = Withdrawal(files=sorted(going), md5s=earlier["md5s"])
    return current


def hidden_files(withdrawn: Mapping[str, Withdrawal]) -> set[str]:
    """Return the names of all the files that are withdrawn."""
    return {name for withdrawal in withdrawn.values() for name in withdrawal["files"]}


def _identity(name: str) -> tuple[bool, str]:
    return (True, stem_of(name)) if is_image(name) else (False, names.folded(name))
