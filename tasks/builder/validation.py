"""Whether a package may be loaded. Every check runs, so that one report has all its faults."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace

from tasks.builder import findings, names
from tasks.builder.checksums import bags, premis, verifying
from tasks.builder.checksums.model import Stated
from tasks.builder.files.examining import Examined, Subject
from tasks.builder.identifiers import BIBID, FIRST_VID, VID, Key, parse_key
from tasks.builder.mets.document import ListedFile, Mets, PackageClass
from tasks.builder.mets.rules import check_mets
from tasks.builder.mets.structure import Folder
from tasks.builder.moving import listing, unsafe_paths
from tasks.builder.reports import is_report
from tasks.builder.settings import InboundRules
from tasks.builder.xml_files import attribute, read_xml, xml_safe
from tasks.common.findings import Finding
from tasks.common.formats.safe_xml import BadXmlError
from tasks.common.storage import Entry, Location
from tasks.common.text import digest, printable

_ALGORITHMS = ("md5", "sha1", "sha256", "sha384", "sha512")
# The names of derivatives and of temporary files are longer than their sources'.
_LONGEST_NAME = 200


@dataclass
class Package:
    """`name` is its folder's as it was delivered, and `files` are by their names in the item.

    `stated` is what its bag, sidecars and checksum lists say.
    """

    name: str
    location: Location
    files: dict[str, Entry]
    fingerprint: str
    mets: Mets | None = None
    mets_name: str = ""
    key: Key | None = None
    package_class: PackageClass = PackageClass.FILES
    findings: list[Finding] = field(default_factory=list)
    stated: Stated = field(default_factory=Stated)

    @property
    def lacks_metadata(self) -> bool:
        return not any(
            names.is_mets(name) or names.is_misnamed_mets(name) or _is_misplaced_mets(name)
            for name in self.files
        )

    @property
    def has_changed(self) -> bool:
        """An upload that has its folder open can go on after the folder is moved."""
        now = delivered_files(self.location, self.name).values()
        return digest(self.location.name, listing(now)) != self.fingerprint

    def subjects(self, with_checksums: bool) -> list[Subject]:
        """Its files, each with the checksums that must be taken of it."""
        wanted = defaultdict[str, set[str]](set)
        for file, name in self.listed() if with_checksums else []:
            if name and _algorithm(file) in _ALGORITHMS:
                wanted[self.files[name].relative].add(_algorithm(file))
        for checksum in self.all_stated().checksums if with_checksums else []:
            for path in checksum.paths:
                wanted[path].add(checksum.algorithm)
        return [
            Subject(name, entry.location, tuple(sorted(wanted[entry.relative] - {"md5"})))
            for name, entry in self.files.items()
        ]

    def all_stated(self) -> Stated:
        """What is `stated`, and the PREMIS fixities in its METS."""
        listed = ((file, self.files[name].relative) for file, name in self.listed() if name)
        in_the_mets = premis.fixities(self.mets, self.mets_name, listed) if self.mets else ()
        return Stated([*self.stated.checksums, *in_the_mets], self.stated.files, self.stated.faults)

    def listed(self) -> Iterator[tuple[ListedFile, str | None]]:
        """Yield each file of the METS, with its name in the item if the package has it."""
        payload = bags.payload_folder([entry.relative for entry in self.files.values()])
        # A METS may list a sidecar, under the name that this had before it was set apart.
        spellings = {entry.relative.removeprefix(payload): name for name, entry in self.files.items()}
        spellings |= {name: name for name in self.files}
        folder = Folder(spellings)
        for file in self.mets.files() if self.mets else []:
            yield file, spellings.get(folder.holds(file) or "")


def delivered_files(location: Location, name: str) -> dict[str, Entry]:
    """A package's files, less litter and our own reports on it."""
    lone = location.stat()
    entries = [lone] if lone else location.walk()
    report = {stem + ending for stem in (location.name, name) for ending in names.FAILURE_FILES}
    return {
        one.relative: one
        for one in entries
        if not (names.is_junk(one.relative) or one.relative in report or is_report(one))
    }


def read_package(
    location: Location, name: str, schemas: Location | None, has_later_volumes: Callable[[str], bool]
) -> Package:
    """`location` is a folder, or a METS that stands alone."""
    delivered = delivered_files(location, name)
    stated = verifying.read_checksums(delivered)
    files = {new: delivered[path] for path, new in verifying.names_in_the_item(delivered, stated).items()}
    own = [one for one in files if not one.startswith(f"{names.VENDOR}/")]
    if len(own) == 1 and names.folded(own[0]) == names.folded(f"{name}.xml"):
        files[f"{name}.mets.xml"] = files.pop(own[0])
    fingerprint = digest(location.name, listing(delivered.values()))
    package = Package(name, location, files, fingerprint, key=parse_key(name), stated=stated)
    package.findings += [*_name_faults(package), *verifying.outside_the_payload(delivered, stated)]
    candidates = [one for one in files if names.is_mets(one)]
    if len(candidates) > 1:
        package.findings.append(findings.SEVERAL_METS.about(name, f"It has {' and '.join(candidates)}."))
    elif candidates:
        package.mets_name = candidates[0]
        _read_mets(package, schemas, has_later_volumes)
    else:
        package.findings += [
            findings.METS_MISNAMED.about(one) for one in files if names.is_misnamed_mets(one)
        ]
        # To load the files without it would pass over its restrictions.
        misplaced = findings.METS_MISNAMED.about("", "The METS is in a subfolder.")
        package.findings += [
            replace(misplaced, subject=one, remedy="Move it to the top of the package's folder.")
            for one in filter(_is_misplaced_mets, files)
        ]
    return package


def _is_misplaced_mets(name: str) -> bool:
    return "/" in name and names.is_mets(name.rpartition("/")[2]) and not names.is_of_an_earlier_load(name)


def _name_faults(package: Package) -> Iterator[Finding]:
    yield from unsafe_paths(package.location)
    counts = Counter(map(names.folded, package.files))
    for name in package.files:
        if counts[names.folded(name)] > 1:
            yield findings.BAD_FILE_NAME.about(name, "Another file has this name in other letter case.")
        elif name != printable(name) or name != xml_safe(name) or name != name.strip() or "\\" in name:
            yield findings.BAD_FILE_NAME.about(
                printable(name), "It is not UTF-8, or has a control character, a backslash or an outer space."
            )
        elif len(name.rpartition("/")[2].encode()) > _LONGEST_NAME:
            yield findings.BAD_FILE_NAME.about(name, f"It is longer than {_LONGEST_NAME} bytes.")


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


def folder_faults(package: Package, rules: InboundRules, item_exists: bool) -> Iterator[Finding]:
    """What the inbound folder and the catalogue have against it."""
    name, kind = package.name, package.package_class
    if rules.bibid_prefixes and not name.upper().startswith(tuple(rules.bibid_prefixes)):
        yield findings.PREFIX_NOT_ALLOWED.about(
            name, f"This folder allows {', '.join(rules.bibid_prefixes)}."
        )
    forbidden = {
        "packages without a METS": package.lacks_metadata and not rules.allow_folders_no_metadata,
        "metadata updates": kind is PackageClass.UPDATE and not rules.allow_metadata_updates,
        "deletes": kind is PackageClass.DELETE and not rules.allow_deletes,
    }
    for what in (what for what, applies in forbidden.items() if applies):
        yield findings.NOT_ALLOWED_HERE.about(name, f"This folder does not take {what}.")
    if not item_exists and kind is PackageClass.DELETE:
        yield findings.NO_SUCH_ITEM.about(name, "It deletes an item that the catalogue does not have.")
    elif not item_exists and package.lacks_metadata and package.mets is None:
        yield findings.NO_SUCH_ITEM.about(name, "It has no METS, and the catalogue has no item of this name.")


def file_faults(
    package: Package, examined: Mapping[str, Examined], derivable: Collection[str], with_checksums: bool
) -> Iterator[Finding]:
    """How the files differ from the METS, and from the checksums that came with them."""
    if with_checksums:
        actual = {entry.relative: examined[name].checksums for name, entry in package.files.items()}
        yield from verifying.differences(package.all_stated(), actual)
    to_come = Folder(derivable)
    for file, name in package.listed():
        if name:
            if with_checksums and name != package.mets_name:
                yield from _differences(file, name, examined[name])
        elif package.package_class is PackageClass.COMPLETE and not to_come.holds(file):
            missing = [name for name in file.spellings[:1] if name and not names.is_junk(name)]
            yield from map(findings.LISTED_FILE_MISSING.about, missing)


def _algorithm(file: ListedFile) -> str:
    by_length = dict(zip((32, 40, 64, 96, 128), _ALGORITHMS, strict=True))
    stated = attribute(file.element, "CHECKSUMTYPE").replace("-", "")
    return stated or by_length.get(len(attribute(file.element, "CHECKSUM")), "md5")


def _differences(file: ListedFile, name: str, seen: Examined) -> Iterator[Finding]:
    size, checksum, algorithm = (
        attribute(file.element, "SIZE"),
        attribute(file.element, "CHECKSUM"),
        _algorithm(file),
    )
    if size.isdecimal() and size.lstrip("0") != str(seen.facts.size).lstrip("0"):
        yield findings.FILE_DIFFERS.about(
            name, f"It has {seen.facts.size} bytes, and the METS says {size:.20}."
        )
    elif checksum and algorithm not in _ALGORITHMS:
        yield findings.METADATA_WARNING.about(name, f"Its {algorithm.upper()} checksum cannot be checked.")
    elif checksum and checksum != seen.checksums[algorithm]:
        message = (
            f"Its {algorithm.upper()} is {seen.checksums[algorithm]}, and the METS says {checksum:.128}."
        )
        yield findings.FILE_DIFFERS.about(name, message)


def in_order(found: Collection[Finding]) -> list[Finding]:
    """Faults first, in the catalogue's order."""
    places = {code: place for place, code in enumerate(findings.KINDS)}
    return sorted(
        set(found), key=lambda one: (places[one.code], names.natural_order(one.subject), one.message)
    )
