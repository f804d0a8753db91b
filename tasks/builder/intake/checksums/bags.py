"""Reads BagIt bags with bagit. Their payload is hashed on the workers, on disk or in S3 alike."""

import hashlib
import posixpath
import re
import tempfile
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import Any

from tasks.builder import findings, names
from tasks.builder.intake.checksums.stated import LARGEST_LIST, Checksum, StatedChecksums
from tasks.builder.mets.structure import FileNames
from tasks.common.errors import UsageError
from tasks.common.findings import Finding
from tasks.common.storage import Entry
from tasks.common.text import decode

DECLARATION, PAYLOAD = "bagit.txt", "data/"

_TAG_FILE = re.compile(
    r"bagit\.txt|(bag|package)-info\.txt|fetch\.txt|(tag)?manifest-(?P<algorithm>[\w-]+)\.txt"
)
_TAG = re.compile(r"^([\w -]+):(.*(?:\n[ \t].*)*)", re.MULTILINE)
_ELEMENT_OF_LABEL = {
    "embargo": "embargo",
    "access(?!ion|ib)|restrict|visibility": "accessRights",
    "rights": "rights",
}
_ALGORITHMS = {name for name in hashlib.algorithms_guaranteed if not name.startswith("shake")}


def is_tag_file(name: str) -> bool:
    """Return whether BagIt gives a meaning to this name, at the top of a bag."""
    return bool(_TAG_FILE.fullmatch(name.lower()))


def bags_among(paths: Collection[str]) -> list[str]:
    """Return the folder of each bag, with a slash at its end. That of the package itself is empty."""
    return [path[: -len(DECLARATION)] for path in paths if posixpath.basename(path).lower() == DECLARATION]


def payload_folder(paths: Collection[str]) -> str:
    """Return the folder that holds the item, if the package is a bag with no METS beside its tag files."""
    if "" not in bags_among(paths) or any(names.is_mets(one) or names.is_misnamed_mets(one) for one in paths):
        return ""
    # Someone who bags a package's folder, and not what is in it, gets that folder inside the payload.
    payload = [path for path in paths if path.startswith(PAYLOAD)]
    shared = posixpath.commonpath([posixpath.dirname(path) for path in payload] or [PAYLOAD]) + "/"
    return shared if any(names.is_mets(path.removeprefix(shared)) for path in payload) else PAYLOAD


def read_bag(root: str, files: Mapping[str, Entry]) -> StatedChecksums:
    """Return what the bag in the folder `root` states. Nothing in its fetch.txt is fetched."""
    import bagit

    inside = {path.removeprefix(root): entry for path, entry in files.items() if path.startswith(root)}
    tag_files = {name: entry for name, entry in inside.items() if is_tag_file(name)}
    stated = StatedChecksums(files=[root + name for name in tag_files])
    try:
        stated.access.extend(access_tags(inside))
        bag = _opened(tag_files)
    except (bagit.BagError, UsageError, ValueError, LookupError, TypeError, AttributeError) as error:
        # bagit takes the content of bagit.txt on trust, and so fails in many ways.
        message = f"The bag cannot be read: {error!s:.200}."
        stated.faults.append(findings.BAD_CHECKSUM_FILE.about(root + DECLARATION, message))
        return stated
    present, listed = FileNames(inside), list[str]()
    for written, values in bag.entries.items():
        # BagIt 1.0 writes % as %25, which bagit leaves as it is. Tools for Windows write backslashes.
        path = written.replace("\\", "/")
        path = present.get(path) or present.get(path.replace("%25", "%")) or path
        listed.append(path)
        kind = "manifest" if path.startswith(PAYLOAD) else "tagmanifest"
        stated.checksums.extend(
            Checksum(
                f"{root}{kind}-{algorithm}.txt", (root + path,), algorithm, value.lstrip("\ufeff").lower()
            )
            for algorithm, value in values.items()
        )
    stated.faults.extend(_incomplete(root, inside, listed, str(bag.info.get("Payload-Oxum", ""))))
    return stated


def access_tags(inside: Mapping[str, Entry]) -> Iterator[tuple[str, str]]:
    """Yield the tags on access in `bag-info.txt` and its like, which bagit does not all read."""
    for name, entry in inside.items():
        if re.fullmatch(r"[^/]+-info\.txt", name.lower()) and entry.size <= LARGEST_LIST:
            for label, value in _TAG.findall(decode(entry.location.read_bytes(), name)):
                named = (one for words, one in _ELEMENT_OF_LABEL.items() if re.search(words, label.lower()))
                if (element := next(named, "")) and not re.search("holder|owner|contact", label.lower()):
                    yield element, " ".join(value.split())


def _opened(tag_files: Mapping[str, Entry]) -> Any:
    """A bagit.Bag of the tag files alone."""
    import bagit

    with tempfile.TemporaryDirectory() as folder:
        for name, entry in tag_files.items():
            algorithm = (found := _TAG_FILE.fullmatch(name.lower())) and found["algorithm"]
            if algorithm and algorithm not in _ALGORITHMS:
                raise ValueError(f"{name} is in an algorithm that we cannot check")
            if entry.size > LARGEST_LIST:
                raise ValueError(f"{name} is over {LARGEST_LIST >> 20} MiB")
            Path(folder, name.lower()).write_bytes(entry.location.read_bytes())
        try:
            bag = bagit.Bag(folder)
        except bagit.BagError as error:
            raise ValueError(str(error).replace(f"{folder}/", "").replace(f"{folder}: ", "")) from None
        if not any(bag.manifest_files()):
            raise ValueError("it has no manifest")
        return bag


def _incomplete(root: str, present: Collection[str], listed: list[str], oxum: str) -> Iterator[Finding]:
    payload = {path for path in listed if path.startswith(PAYLOAD)}
    unlisted = [path for path in present if path.startswith(PAYLOAD) and path not in payload]
    yield from (findings.NOT_IN_MANIFEST.about(root + path) for path in unlisted)
    count = re.fullmatch(r"\d+\.(\d{1,9})", oxum)
    if count and int(count[1]) > len(payload) + len(unlisted):
        message = f"Its Payload-Oxum counts {count[1]} files, and the manifest has {len(payload)}."
        yield findings.FILE_NOT_DELIVERED.about(f"{root}bag-info.txt", message)
