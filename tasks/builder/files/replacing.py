"""What a delivery takes out of an item. Nothing here reads or writes."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace

from tasks.builder import names
from tasks.builder.files.groups import Groups, Listed, is_image, stem_of
from tasks.builder.files.inventory import Facts, File


@dataclass(frozen=True, slots=True)
class Replacement:
    """`gone` leave the item. `doubted` has new facts for those that stay, but may show what has gone."""

    gone: set[str]
    doubted: dict[str, Facts]


def outside_definition(files: Mapping[str, Facts], defining: Collection[str]) -> set[str]:
    """The files that are neither among those that define the item, nor made from them."""

    def stays(name: str) -> bool:
        return name in defining or any(one in defining for one in _sources(files, name))

    return {name for name in files if not stays(name)}


def _sources(files: Mapping[str, Facts], name: str) -> Iterator[str]:
    seen = {name}
    while name in files and (name := files[name].source) and name not in seen:
        seen.add(name)
        yield name


def replaced_by(
    arrived: Mapping[str, File], before: Mapping[str, Facts], listed: Listed, cleared: Collection[str]
) -> Replacement:
    """Works out what the files that have `arrived` replace among those that the item had `before`.

    A new image replaces all that came from, or with, the old image of its page, and a new document its
    PDF, text and thumbnail. `cleared` has the MD5s of the texts whose numbers staff have cleared.
    """
    groups = Groups({name: file.facts for name, file in arrived.items()} | dict(before), listed)
    gone, new_pages, new_pdfs = set[str](), set[str](), list[str]()
    for name, file in arrived.items():
        if not file.arrival or file.facts.source:
            continue
        if not is_image(name):
            gone |= groups.derivatives(name)
            new_pdfs += [name] if names.extension(name) == ".pdf" and name in before else []
            continue
        old = [one for one in groups.with_page(name) if one in before and is_image(one)]
        if old and file.facts.md5 not in {before[one].md5 for one in old}:
            new_pages.add(stem_of(name))
            gone |= _old_page(name, old, before, groups)
    gone = (gone & before.keys()) - arrived.keys()
    staying = {name: facts for name, facts in before.items() if name not in gone and name not in arrived}
    outdated = [groups.origin(name) for name in new_pdfs]
    if new_pages:
        outdated += groups.copies_of_all_pages()
    doubted = {name: replace(staying[name], is_outdated=True) for name in outdated if name in staying}
    # A new text without the number does not take the number off the page.
    for name in (name for name in arrived.keys() & before.keys() if groups.is_on_a_page(name)):
        had_one = before[name].ssn and before[name].md5 not in cleared and not is_image(name)
        if had_one and not arrived[name].facts.ssn:
            images = [one for one in groups.with_page(name) if is_image(one) and one not in gone]
            if not new_pages.intersection(map(stem_of, groups.with_page(name))):
                doubted |= {one: replace(before[one], ssn=True) for one in images if one in before}
    return Replacement(gone, doubted)


def doubting_new_copies(files: Mapping[str, File], listed: Listed) -> dict[str, File]:
    """Marks the copies of all pages that have just come, for an item of which a page is withdrawn."""
    copies = Groups({name: file.facts for name, file in files.items()}, listed).copies_of_all_pages()
    new = {name: files[name] for name in copies if files[name].arrival}
    return {
        **files,
        **{name: replace(one, facts=replace(one.facts, is_outdated=True)) for name, one in new.items()},
    }


def _old_page(new: str, old: Collection[str], before: Mapping[str, Facts], groups: Groups) -> set[str]:
    """A TIFF of several pages goes with any of them, or the old page would be made from it again."""
    masters = {before[one].source for one in old if is_image(before[one].source)} | set(old)
    gone = groups.with_page(new) | masters
    if names.extension(new) in names.TIFFS:
        # It stands for the whole of the file of its name, with all the pages that this had.
        for master in (one for one in masters if stem_of(one) == stem_of(new)):
            gone.update(*(groups.with_page(one) for one in groups.made_from(master) if is_image(one)))
    return gone
