"""Whether a package may be loaded. Every check runs, so that one report has all its faults."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from functools import partial

from tasks.builder import findings, names
from tasks.builder.files.examining import ExaminedFile
from tasks.builder.intake.checksums import verifying
from tasks.builder.intake.moving import unsafe_paths
from tasks.builder.intake.package import ALGORITHMS, Package, algorithm_of
from tasks.builder.mets.document import ListedFile, PackageClass
from tasks.builder.mets.structure import FileNames
from tasks.builder.settings import InboundRules
from tasks.builder.workers import Workers
from tasks.builder.xml_files import attribute, xml_safe
from tasks.common.antivirus import infection_of
from tasks.common.findings import Finding
from tasks.common.storage import Location
from tasks.common.text import printable

# The names of derivatives and of temporary files are longer than their sources'.
_LONGEST_NAME = 200


def name_faults(package: Package) -> Iterator[Finding]:
    """Yield a fault for each link, and each file name that cannot be used."""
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


def infections(clamd: str | None, files: Mapping[str, Location], workers: Workers) -> list[Finding]:
    """Return a fault for each infected file, if a virus scanner is set. Raises if that gives no verdict."""
    verdicts = workers.map(partial(infection_of, clamd), list(files.values())) if clamd else []
    return [
        findings.INFECTED.about(name, f"clamd found {one}.")
        for name, one in zip(files, verdicts, strict=False)
        if one
    ]


def folder_faults(package: Package, rules: InboundRules, item_exists: bool) -> Iterator[Finding]:
    """Yield what the inbound folder and the catalogue have against it."""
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
    package: Package, examined: Mapping[str, ExaminedFile], derivable: Collection[str], with_checksums: bool
) -> Iterator[Finding]:
    """Yield how the files differ from the METS, and from the checksums that came with them."""
    if with_checksums:
        actual = {entry.relative: examined[name].checksums for name, entry in package.files.items()}
        yield from verifying.differences(package.all_stated(), actual)
    to_come = FileNames(derivable)
    for file, name in package.listed():
        if name:
            if with_checksums and name != package.mets_name:
                yield from _differences(file, name, examined[name])
        elif package.package_class is PackageClass.COMPLETE and not to_come.holds(file):
            missing = [name for name in file.spellings[:1] if name and not names.is_junk(name)]
            yield from map(findings.LISTED_FILE_MISSING.about, missing)


def _differences(file: ListedFile, name: str, seen: ExaminedFile) -> Iterator[Finding]:
    size, checksum, algorithm = (
        attribute(file.element, "SIZE"),
        attribute(file.element, "CHECKSUM"),
        algorithm_of(file),
    )
    if size.isdecimal() and size.lstrip("0") != str(seen.facts.size).lstrip("0"):
        yield findings.FILE_DIFFERS.about(
            name, f"It has {seen.facts.size} bytes, and the METS says {size:.20}."
        )
    elif checksum and algorithm not in ALGORITHMS:
        yield findings.METADATA_WARNING.about(name, f"Its {algorithm.upper()} checksum cannot be checked.")
    elif checksum and checksum != seen.checksums[algorithm]:
        message = (
            f"Its {algorithm.upper()} is {seen.checksums[algorithm]}, and the METS says {checksum:.128}."
        )
        yield findings.FILE_DIFFERS.about(name, message)
