"""Finds the METS of an export, which may have any name, and the anchors beside it."""

import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field

from tasks.builder import names
from tasks.builder.identifiers import BIBID, VID
from tasks.builder.intake.dfg.anchors import limits_of
from tasks.builder.mets import dfg
from tasks.builder.mets.description import ItemDescription
from tasks.builder.mets.document import Mets, find
from tasks.builder.xml_files import read_xml
from tasks.common.formats.safe_xml import BadXmlError
from tasks.common.storage import Entry, Location

_HEAD = 16_384
_FIRST_ELEMENT = re.compile(r"<(?:[\w.-]+:)?([\w.-]+)[\s/>]")
_BESIDE_ITS_METS = re.compile(
    r"(.+)_(media|master|tif|jpg|jp2|alto|txt|ocr|xml|pdf|src|wc|mix|cms|ugc|altocrowd|txtcrowd|downloadimages)"
)
_COMMENT = re.compile(r"<!--.*?(-->|\Z)", re.DOTALL)


@dataclass
class Export:
    """The METS files at the top of a folder, by name: of `works` with pages, of `anchors`, and `others`."""

    works: dict[str, Mets] = field(default_factory=dict)
    anchors: dict[str, Mets] = field(default_factory=dict)
    others: list[str] = field(default_factory=list)
    unreadable: dict[str, str] = field(default_factory=dict)
    """Why each of these cannot be read."""


def root_name(file: Location) -> str:
    """Return the name of an XML file's first element, from its beginning alone. The rest may be damaged."""
    with suppress(FileNotFoundError), file.open() as opened:
        head = opened.read(_HEAD).replace(b"\0", b"").decode("latin-1")
        if found := _FIRST_ELEMENT.search(_COMMENT.sub("", head)):
            return found[1]
    return ""


def _is_mets(name: str, file: Entry) -> bool:
    if "/" in name or names.is_mets(name):
        return names.is_mets(name)
    return (
        names.extension(name) == ".xml" and not names.is_record(name) and root_name(file.location) == "mets"
    )


def find_export(files: Mapping[str, Entry]) -> Export | None:
    """Return the METS files among these, unless none is of Kitodo or Goobi."""
    export, pages = Export(), {names.page_stem(name) for name in files if names.is_page_image(name)}
    for name, file in files.items():
        # To open the ALTO of every page would be slow. But a lone map may have the name of its METS.
        is_of_a_page = len(pages) > 1 and names.page_stem(name) in pages and not names.is_mets(name)
        if is_of_a_page or not _is_mets(name, file):
            continue
        try:
            mets = Mets(read_xml(file.location))
        except BadXmlError as error:
            export.unreadable[name] = str(error)
            continue
        if dfg.is_in_profile(mets) and not _is_ours(mets):
            export.works[name] = mets
        elif dfg.is_anchor(mets) and not has_bibid(mets):
            export.anchors[name] = mets
        else:
            export.others.append(name)
    if any(map(names.is_mets, [*export.others, *export.unreadable])):
        return None
    # A process's folder has the program's own meta.xml beside the export.
    if described := {name: one for name, one in export.works.items() if not is_internal(one)}:
        export.others += sorted(export.works.keys() - described.keys())
        export.works = described
    return export if export.works or export.anchors or export.unreadable else None


def has_bibid(mets: Mets, folder: str = "") -> bool:
    """Return whether a METS names its item as SobekCM does. A catalogue's number may look like a BibID."""
    stated = find(mets.root, "METS:dmdSec//sobekcm:bibDesc/sobekcm:BibID") is not None
    bibid, vid = mets.identity
    return stated or bool(BIBID.fullmatch(bibid) and (VID.fullmatch(vid) or bibid == folder.upper()))


def is_internal(mets: Mets) -> bool:
    """Return whether a METS is a working file of Kitodo or Goobi, which only a ruleset explains."""
    has_own_fields = any(one.get("name") for one in mets.root.iter("{*}metadata"))
    titles = (ItemDescription(mets, mods).title for mods in dfg.mods_by_section(mets).values())
    return has_own_fields and not any(titles)


def _is_ours(mets: Mets) -> bool:
    """A resource folder may be delivered again, and its METS already lists the files as they are."""
    return mets.status == "PARTIAL" and find(mets.root, "METS:amdSec//sobekcm:FileInfo") is not None


def keeps_its_folder_whole(files: Iterable[Entry]) -> bool:
    """Return whether the files at the top of a folder make one package of it, with all its subfolders.

    An open anchor does not, since it may lie above the folders of its volumes.
    """
    export = find_export({file.name: file for file in files})
    return bool(
        export and (export.works or export.unreadable or any(map(limits_of, export.anchors.values())))
    )


def take_loose_exports(files: list[Entry], folders: dict[str, list[Entry]]) -> dict[str, list[Entry]]:
    """Take the exports that have no folder of their own out of an inbound folder's `files` and `folders`.

    Goobi puts `x.xml`, `x_anchor.xml`, `x_media/` and `x_alto/` side by side. Returns the files of each `x`.
    """
    by_name, exports = {file.name: file for file in files}, dict[str, list[Entry]]()
    for folder in list(folders):
        if (named := _BESIDE_ITS_METS.fullmatch(folder)) and (mets := by_name.get(f"{named[1]}.xml")):
            anchor = by_name.get(f"{named[1]}_anchor.xml")
            exports.setdefault(named[1], [mets, anchor] if anchor else [mets]).extend(folders.pop(folder))
    taken = {file.relative for its in exports.values() for file in its}
    files[:] = [file for file in files if file.relative not in taken]
    return exports
