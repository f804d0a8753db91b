"""Gathers a package's checksums, sets their files apart from the item's, and compares them with the bytes."""

import posixpath
from collections.abc import Collection, Iterator, Mapping

from tasks.builder import findings, names
from tasks.builder.intake.checksums import bags, lists
from tasks.builder.intake.checksums.stated import StatedChecksums
from tasks.common.findings import Finding
from tasks.common.storage import Entry


def read_checksums(files: Mapping[str, Entry], candidates: Collection[str] | None = None) -> StatedChecksums:
    """Return what the bags, sidecars and lists among the `candidates` state.

    By default, among all `files`.
    """
    # What an earlier load set apart is about that delivery.
    chosen = files if candidates is None else candidates
    current = [path for path in chosen if f"/{names.BACKUPS}/" not in f"/{path.lower()}"]
    stated = StatedChecksums()
    for root in bags.bags_among(current):
        stated.extend(bags.read_bag(root, files))
    tag_files = set(stated.files)
    stated.extend(lists.read_lists([path for path in current if path not in tag_files], files))
    return stated


def names_in_the_item(paths: Collection[str], stated: StatedChecksums, payload: str) -> dict[str, str]:
    """Return the name that each delivered file takes.

    A bag's payload rises, and the checksum files go aside.
    """
    aside = set(stated.files)
    given = {
        path: path.removeprefix(payload) for path in paths if path.startswith(payload) and path not in aside
    }
    taken = set(map(names.folded, given.values()))
    for path in (path for path in paths if path not in given):
        choices = names.lettered(*posixpath.splitext(f"{names.VENDOR}/{path}"))
        given[path] = next(name for name in choices if names.folded(name) not in taken)
        taken.add(names.folded(given[path]))
    return {path: given[path] for path in paths}


def outside_the_payload(paths: Collection[str], stated: StatedChecksums, payload: str) -> Iterator[Finding]:
    """Name the files of a bag that go aside though the bag does not say that they are tag files."""
    known = {*stated.files, *(path for one in stated.checksums for path in one.paths)}
    strays = (path for path in paths if not path.startswith(payload) and path not in known)
    return map(findings.OUTSIDE_PAYLOAD.about, strays)


def differences(stated: StatedChecksums, actual: Mapping[str, Mapping[str, str]]) -> Iterator[Finding]:
    """Yield how the files differ from what is stated. `actual` has the checksums of each, by algorithm."""
    yield from stated.faults
    for source, paths, algorithm, value in stated.checksums:
        if not (found := [actual[path][algorithm] for path in paths if path in actual]):
            if not names.is_junk(paths[0]):
                yield findings.FILE_NOT_DELIVERED.about(paths[0], f"{source} lists it, but it is not there.")
        elif value not in found:
            message = f"Its {algorithm.upper()} is {found[0]}, and {source} says {value:.128}."
            yield findings.CHECKSUM_DIFFERS.about(paths[0], message)
