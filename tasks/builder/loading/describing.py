"""The records that a load writes, and what the catalogue learns from them."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping

from tasks.builder import findings, names
from tasks.builder.catalogue.aggregations import BROWSE_FIELDS
from tasks.builder.catalogue.holds import hold_for
from tasks.builder.catalogue.volume import Volume
from tasks.builder.files.groups import Groups
from tasks.builder.files.inventory import SCREENING, InventoryEntry
from tasks.builder.files.withdrawing import brought_up_to_date, hidden_files
from tasks.builder.gate.checks import CHECKS, ItemToPublish
from tasks.builder.identifiers import Key
from tasks.builder.intake.sheets.records import RowChange
from tasks.builder.marc import marc_collection
from tasks.builder.mets import dfg
from tasks.builder.mets.access import Access
from tasks.builder.mets.alignment import Alignment, main_thumbnail, unlist
from tasks.builder.mets.description import ItemDescription
from tasks.builder.mets.document import Mets
from tasks.builder.mets.rewriting import citation_of, identify, set_catalogue_facts
from tasks.builder.mets.structure import FileNames, downloads_in, listed_pages, parts_of
from tasks.builder.settings import BuilderSettings
from tasks.builder.xml_files import to_bytes
from tasks.common.findings import Finding
from tasks.common.gate import judge

_SETTLED_BY_STAFF = (
    *("visibility", "dark", "embargo_until", "embargo_visibility"),
    *("aggregations", "main_thumbnail", "withdrawn", "accepted"),
)


def starting_volume(
    key: Key, volume: Volume | None, description: ItemDescription, asked: Access, row: RowChange | None = None
) -> Volume:
    """Return the item as staff left it, or else as its METS has it, with no more access than is asked."""
    if volume is None:
        start = Volume(str(key), aggregations=description.aggregations)
    else:
        start = Volume(volume.id, **{name: getattr(volume, name) for name in _SETTLED_BY_STAFF})
        if row:
            row.apply_to(start)
    start.main_thumbnail = start.main_thumbnail or description.main_thumbnail
    start.narrow_to(asked)
    return start


def write_records(
    mets: Mets,
    volume: Volume,
    settings: BuilderSettings,
    *,
    present: Mapping[str, InventoryEntry],
    archived: Mapping[str, InventoryEntry],
    changed: Collection[str],
    gone: Collection[str],
    labels: Mapping[str, str],
) -> dict[str, bytes]:
    """Bring `mets` into line with the files, complete `volume` from both, and have the gate judge them."""
    files = {**archived, **present}
    identify(mets, volume.key)
    dfg.arrange(mets)
    # In this order, so that a page keeps its place when all its files are replaced.
    Alignment(mets, files, changed, labels).carry_out(settings.never_downloads)
    unlist(mets, gone)
    dfg.drop_dead_links(mets)
    groups = Groups(files, listed_pages(mets, files))
    volume.withdrawn = brought_up_to_date(volume.withdrawn, files, groups)
    shown = present.keys() - hidden_files(volume.withdrawn)
    volume.main_thumbnail = main_thumbnail(volume.main_thumbnail, mets, shown)
    set_catalogue_facts(mets, volume.aggregations, volume.visibility, volume.main_thumbnail)
    marc = marc_collection(describe(volume, mets, present), volume, settings)
    candidate = ItemToPublish(
        volume.key.mets_name, mets, marc, files, groups, downloads_in(mets, present), settings
    )
    volume.holds = [hold_for(problem, volume.id) for problem in judge(CHECKS, candidate).holds]
    volume.screened = SCREENING
    return {
        names.CITATION_METS: to_bytes(citation_of(mets)),
        names.MARC: marc,
        volume.key.mets_name: to_bytes(mets.root),
    }


def not_shown(
    mets: Mets, present: Mapping[str, InventoryEntry], delivered: Collection[str]
) -> Iterator[Finding]:
    """Name the delivered files that are neither pages nor downloads, and whose words are not shown."""
    groups = Groups(present, pages := listed_pages(mets, present))
    shown = downloads_in(mets, present).union(*pages)
    tiffs = defaultdict(list)
    for name in sorted(name for name in delivered if names.extension(name) in names.TIFFS):
        tiffs[names.page_stem(name)].append(name)
    for first, *others in tiffs.values():
        for name in others:
            yield findings.NOT_SHOWN.about(
                name, f"It names the same page as {first}. Rename it if it is another."
            )
    for name in delivered:
        if name in present and name not in shown and not groups.is_on_a_page(name):
            is_used = names.is_searchable_text(name) or names.is_thumbnail(name) or groups.made_from(name)
            yield from () if is_used else (findings.NOT_SHOWN.about(name),)
        elif names.is_record(name) and not names.is_of_an_earlier_load(name):
            yield findings.NOT_SHOWN.about(name, "It has the name of a record of ours, so it is only kept.")


def still_withdrawn(volume: Volume, delivered: Collection[str]) -> Iterator[Finding]:
    """Say that delivered files are not shown, since staff withdrew those that they replace."""
    if hidden := hidden_files(volume.withdrawn).intersection(delivered):
        yield findings.STILL_WITHDRAWN.about(volume.id, f"Not shown: {names.listing(hidden)}.")


def describe(volume: Volume, mets: Mets, present: Mapping[str, InventoryEntry]) -> ItemDescription:
    """Give `volume` what its METS and its files say of it."""
    description, folder = ItemDescription(mets), FileNames(present)
    pages, downloads = parts_of(mets, folder), parts_of(mets, folder, downloads=True)
    pdfs = [name for part in downloads for name in part.files if names.extension(name) == ".pdf"]
    volume.title, volume.byline, volume.type = description.title, description.byline, description.type
    volume.serial, volume.born_digital = (
        [list(level) for level in description.serial],
        description.born_digital,
    )
    counted = pdfs if names.are_numbered(pdfs) else [min(pdfs, key=names.natural_order)]
    volume.pages = len(pages) or sum(present[name].pages for name in counted)
    volume.files = len({name for part in (*pages, *downloads) for name in part.files})
    volume.text_searchable = any(page.text and present[page.text].size for page in pages)
    return description


def browse_values(description: ItemDescription) -> dict[str, list[str]]:
    """Return what the item can be browsed by."""
    return {name: description.fields[name] for name in BROWSE_FIELDS if name in description.fields}
