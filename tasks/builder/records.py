"""The records that a load writes, and what the catalogue learns from them."""

from collections.abc import Collection, Iterator, Mapping
from datetime import date

from tasks.builder import findings, names
from tasks.builder.catalogue.aggregations import BROWSE_FIELDS
from tasks.builder.catalogue.volume import Volume
from tasks.builder.files.inventory import Facts
from tasks.builder.identifiers import Key
from tasks.builder.marc import marc_collection
from tasks.builder.mets.alignment import Alignment, main_thumbnail, page_labels, unlist
from tasks.builder.mets.description import PUBLIC, Description
from tasks.builder.mets.document import Mets
from tasks.builder.mets.rewriting import citation_of, identify, keep_structure, set_catalogue_facts
from tasks.builder.mets.structure import Folder, parts_of
from tasks.builder.xml_files import to_bytes
from tasks.common.findings import Finding
from tasks.common.settings.builder import BuilderSettings


def decide_access(
    key: Key, volume: Volume | None, descriptions: Collection[Description], day: date
) -> Volume:
    """For an item that it has, the catalogue wins. Otherwise the first description that speaks does."""
    if volume:
        return Volume(
            volume.id,
            visibility=volume.visibility,
            dark=volume.dark,
            aggregations=volume.aggregations,
            main_thumbnail=volume.main_thumbnail or next(iter(descriptions)).main_thumbnail,
        )
    stated = [description.access(day) for description in descriptions]
    first = next(iter(descriptions))
    return Volume(
        str(key),
        visibility=next((one.visibility for one in stated if one.visibility is not None), PUBLIC),
        dark=any(one.dark for one in stated),
        aggregations=first.aggregations,
        main_thumbnail=first.main_thumbnail,
    )


def overruled(volume: Volume, description: Description, day: date) -> Iterator[Finding]:
    access = description.access(day)
    if access.visibility not in (None, volume.visibility) or (access.dark and not volume.dark):
        yield findings.CATALOGUE_WINS.about(volume.id, "The METS gives other access than the catalogue has.")
    if others := [code for code in description.aggregations if code not in volume.aggregations]:
        yield findings.CATALOGUE_WINS.about(volume.id, f"The item was not added to {', '.join(others)}.")


def carry_over(mets: Mets, earlier: Mets | None) -> dict[str, str]:
    """Keeps the item's pages if the new METS has none. Returns their labels."""
    if earlier is None or earlier is mets:
        return {}
    if not mets.files() and next(mets.leaves(), None) is None:
        keep_structure(mets, earlier)
    return page_labels(earlier)


def write_records(
    mets: Mets,
    volume: Volume,
    settings: BuilderSettings,
    *,
    present: Mapping[str, Facts],
    archived: Mapping[str, Facts],
    changed: Collection[str],
    gone: Collection[str],
    labels: Mapping[str, str],
) -> dict[str, bytes]:
    """Brings `mets` into line with the files, and completes `volume` from both."""
    identify(mets, volume.key)
    unlist(mets, gone)
    Alignment(mets, {**archived, **present}, changed, labels).carry_out(settings.never_downloads)
    volume.main_thumbnail = main_thumbnail(volume.main_thumbnail, mets, present)
    set_catalogue_facts(mets, volume.aggregations, volume.visibility, volume.main_thumbnail)
    description = describe(volume, mets, present)
    return {
        names.CITATION_METS: to_bytes(citation_of(mets)),
        names.MARC: marc_collection(description, volume, settings),
        volume.key.mets_name: to_bytes(mets.root),
    }


def describe(volume: Volume, mets: Mets, present: Mapping[str, Facts]) -> Description:
    """Gives `volume` what its METS and its files say of it."""
    description, folder = Description(mets), Folder(present)
    pages, downloads = parts_of(mets, folder), parts_of(mets, folder, downloads=True)
    pdfs = [name for part in downloads for name in part.files if names.extension(name) == ".pdf"]
    volume.title, volume.byline, volume.type = description.title, description.byline, description.type
    volume.serial, volume.born_digital = (
        [list(level) for level in description.serial],
        description.born_digital,
    )
    volume.pages = len(pages) or (present[min(pdfs, key=names.natural_order)].pages if pdfs else 0)
    volume.files = len({name for part in (*pages, *downloads) for name in part.files})
    volume.text_searchable = any(page.text and present[page.text].size for page in pages)
    return description


def texts_with_ssn(present: Mapping[str, Facts]) -> dict[str, str]:
    """The MD5 of each text that may hold a Social Security number, by its name."""
    return {name: present[name].md5 for name in sorted(present, key=names.natural_order) if present[name].ssn}


def browse_values(description: Description) -> dict[str, list[str]]:
    """What the item can be browsed by."""
    return {name: description.fields[name] for name in BROWSE_FIELDS if name in description.fields}
