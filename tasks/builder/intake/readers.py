"""The package readers. Each takes one kind of delivered folder, and gives the loader a `Package`.

To accept another kind, write a `PackageReader` and put it in `READERS`.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Protocol

from tasks.builder import findings, names
from tasks.builder.identifiers import BIBID, FIRST_VID, VID, Key, parse_key
from tasks.builder.intake.checksums import bags, verifying
from tasks.builder.intake.checksums.stated import StatedChecksums
from tasks.builder.intake.dfg.finding import Export, find_export, has_bibid
from tasks.builder.intake.dfg.reading import read_export
from tasks.builder.intake.moving import listing
from tasks.builder.intake.package import Package, delivered_files
from tasks.builder.intake.sheets.packages import describe_by_row
from tasks.builder.intake.validation import name_faults
from tasks.builder.mets.document import Mets
from tasks.builder.mets.rules import check_mets
from tasks.builder.xml_files import read_xml
from tasks.common.formats.safe_xml import BadXmlError
from tasks.common.storage import Entry, Location
from tasks.common.text import digest


@dataclass(frozen=True)
class DeliveredFolder:
    """What a reader is given. `files` are by their paths as delivered, and `stated` are their checksums.

    `schemas` is the folder of XSDs, if one is set. `has_later_volumes` says of a BibID whether the catalogue
    has more than its first volume. `payload` is the subfolder that holds the item, with a slash at its end.
    """

    name: str
    location: Location
    files: dict[str, Entry]
    stated: StatedChecksums
    schemas: Location | None
    has_later_volumes: Callable[[str], bool]
    payload: str = ""

    @cached_property
    def item_files(self) -> dict[str, Entry]:
        """The files by their names in the item: with the payload on top, and checksum files set aside."""
        renamed = verifying.names_in_the_item(self.files, self.stated, self.payload)
        files = {name: self.files[path] for path, name in renamed.items()}
        own = [name for name in files if not name.startswith(f"{names.VENDOR}/")]
        # A METS that is delivered alone may end in .xml.
        if len(own) == 1 and names.folded(own[0]) == names.folded(f"{self.name}.xml"):
            files[f"{self.name}.mets.xml"] = files.pop(own[0])
        return files

    @cached_property
    def export(self) -> Export | None:
        """Its METS files, if it is an export of Kitodo or Goobi."""
        return find_export(self.item_files)

    def new_package(self) -> Package:
        """Return a package of these files, with the faults of their names, for a reader to complete."""
        fingerprint = digest(self.location.name, listing(self.files.values()))
        package = Package(
            self.name,
            self.location,
            self.item_files,
            fingerprint,
            key=parse_key(self.name),
            stated=self.stated,
        )
        package.findings += name_faults(package)
        package.findings += verifying.outside_the_payload(self.files, self.stated, self.payload)
        return package


class PackageReader(Protocol):
    """Reads one kind of delivered folder."""

    def takes(self, folder: DeliveredFolder) -> bool:
        """Return whether the folder is of this reader's kind, be it sound or not."""

    def read(self, folder: DeliveredFolder) -> Package:
        """Return the folder's package. What is wrong with it goes in its findings, and is not raised."""


class RowReader(PackageReader):
    """Takes the files that a row of a metadata sheet names, which a poll has put together with that row."""

    def takes(self, folder: DeliveredFolder) -> bool:
        return names.DELIVERED_ROW in folder.files

    def read(self, folder: DeliveredFolder) -> Package:
        package = replace(folder, payload=bags.payload_folder(folder.files)).new_package()
        describe_by_row(package, folder.files[names.DELIVERED_ROW])
        return package


class BagReader(PackageReader):
    """Takes a BagIt bag, and has another reader read its payload."""

    def takes(self, folder: DeliveredFolder) -> bool:
        return not folder.payload and bool(bags.payload_folder(folder.files))

    def read(self, folder: DeliveredFolder) -> Package:
        return _read(replace(folder, payload=bags.payload_folder(folder.files)))


class DfgReader(PackageReader):
    """Takes an export of Kitodo or Goobi: a METS in the DFG-Viewer's profile, under any name."""

    def takes(self, folder: DeliveredFolder) -> bool:
        return folder.export is not None

    def read(self, folder: DeliveredFolder) -> Package:
        assert folder.export
        package = folder.new_package()
        read_export(package, folder.export, folder.schemas)
        if package.mets and has_bibid(package.mets, package.name):
            _identify(package, package.mets, folder.has_later_volumes)
        return package


class MetsReader(PackageReader):
    """Takes a folder with a METS, even a misnamed one, whose restrictions must not be passed over."""

    def takes(self, folder: DeliveredFolder) -> bool:
        return any(
            names.is_mets(name) or names.is_misnamed_mets(name) or _is_misplaced_mets(name)
            for name in folder.item_files
        )

    def read(self, folder: DeliveredFolder) -> Package:
        package = folder.new_package()
        candidates = list(filter(names.is_mets, package.files))
        if len(candidates) > 1:
            message = f"It has {' and '.join(candidates)}."
            package.findings.append(findings.SEVERAL_METS.about(package.name, message))
        elif candidates:
            package.mets_name = candidates[0]
            _read_mets(package, folder.schemas, folder.has_later_volumes)
        else:
            package.findings += map(
                findings.METS_MISNAMED.about, filter(names.is_misnamed_mets, package.files)
            )
            for name in filter(_is_misplaced_mets, package.files):
                fault = findings.METS_MISNAMED.about(name, "The METS is in a subfolder.")
                package.findings.append(replace(fault, remedy="Move it to the top of the package's folder."))
        return package


class PlainFolderReader(PackageReader):
    """Takes any folder, as files with no metadata. They are for the item that the folder is named after."""

    def takes(self, folder: DeliveredFolder) -> bool:
        return True

    def read(self, folder: DeliveredFolder) -> Package:
        return replace(folder.new_package(), lacks_metadata=True)


READERS: tuple[PackageReader, ...] = (
    RowReader(),
    BagReader(),
    DfgReader(),
    MetsReader(),
    PlainFolderReader(),
)
"""The first that takes a folder reads it."""


def read_package(
    location: Location,
    name: str,
    schemas: Location | None = None,
    has_later_volumes: Callable[[str], bool] = lambda bibid: False,
    only: Sequence[Entry] = (),
) -> Package:
    """Read a delivery with the reader that takes it.

    `location` is a folder, or a METS that stands alone. The delivery may be `only` some of its files.
    """
    files = {one.relative: one for one in only if not names.is_junk(one.name)} or delivered_files(
        location, name
    )
    stated = verifying.read_checksums(files)
    return _read(DeliveredFolder(name, location, files, stated, schemas, has_later_volumes))


def _read(folder: DeliveredFolder) -> Package:
    return next(reader for reader in READERS if reader.takes(folder)).read(folder)


def _is_misplaced_mets(name: str) -> bool:
    return "/" in name and names.is_mets(name.rpartition("/")[2]) and not names.is_of_an_earlier_load(name)


def _read_mets(package: Package, schemas: Location | None, has_later_volumes: Callable[[str], bool]) -> None:
    name, found = package.mets_name, package.findings
    try:
        mets = package.mets = Mets(read_xml(package.files[name].location))
    except BadXmlError as error:
        found.append(findings.METS_UNREADABLE.about(name, str(error)))
        return
    package.package_class = mets.package_class
    found += check_mets(mets, name, schemas)
    for file in mets.files():
        if any(re.match(r"/|[A-Za-z]:/", path) or ".." in path.split("/") for path in file.spellings):
            found.append(
                findings.UNSAFE_PATH.about(name, f"It lists {file.href}, which is outside the package.")
            )
    _identify(package, mets, has_later_volumes)


def _identify(package: Package, mets: Mets, has_later_volumes: Callable[[str], bool]) -> None:
    """Give a package the BibID and VID of its METS, if its folder's name agrees."""
    name, found = package.mets_name, package.findings
    bibid, vid = mets.identity
    if not BIBID.fullmatch(bibid):
        found.append(findings.BAD_IDENTIFIER.about(name, f"{bibid!r:.60} is not a BibID."))
    elif not vid and has_later_volumes(bibid):
        found.append(findings.BAD_IDENTIFIER.about(name, f"It has no VID, and {bibid} has several volumes."))
    elif vid and not VID.fullmatch(vid):
        found.append(findings.BAD_IDENTIFIER.about(name, f"{vid!r:.60} is not a VID."))
    else:
        key = Key(bibid, vid or FIRST_VID)
        given = {"OBJID": mets.object_id, "folder's name": package.name}
        right = [str(key)] if vid else [str(key), bibid]
        wrong = {what: text for what, text in given.items() if text.upper() not in right}
        found += [
            findings.NAME_MISMATCH.about(name, f"It describes {key}, but the {what} is {text!r:.80}.")
            for what, text in wrong.items()
        ]
        package.key = package.key if wrong else key
