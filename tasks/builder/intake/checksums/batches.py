"""A bag or list that lies above several packages. Each package is given the lines that are about it."""

import json
import posixpath
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import accumulate

from tasks.builder import findings, names
from tasks.builder.intake.checksums import bags, lists
from tasks.builder.intake.checksums.lines import ListFormat
from tasks.builder.intake.checksums.stated import ACCESS_LINE, CRC32, EXCERPT, Checksum, StatedChecksums
from tasks.builder.intake.checksums.verifying import read_checksums
from tasks.common.findings import Finding
from tasks.common.storage import Entry


def may_state_checksums(file: Entry) -> bool:
    """Return whether a file that is in no package may be about those below it."""
    if bags.is_tag_file(file.name) or lists.is_named_as_a_list(file.relative):
        return True
    with suppress(OSError):  # it is reported as a stray either way
        return lists.sniffed(file) is not ListFormat.OTHER
    return False


def _folders_above(path: str) -> Iterator[str]:
    return accumulate(path.split("/")[:-1], "{}/{}".format)


class BatchChecksums:
    """What the `strays` of a folder state about all its `files`."""

    def __init__(self, files: Sequence[Entry], strays: Sequence[Entry]) -> None:
        candidates = [one.relative for one in strays if may_state_checksums(one)]
        files = files if candidates else ()
        present = {one.relative: one for one in files if not (names.is_junk(one.name) or one.name == EXCERPT)}
        self._stated = read_checksums(present, candidates) if candidates else StatedChecksums()
        self._access = {
            root: list(
                bags.access_tags(
                    {
                        path.removeprefix(root): one
                        for path, one in present.items()
                        if posixpath.dirname(path) == root.rstrip("/")
                    }
                )
            )
            for root in bags.bags_among(candidates)
            if self._stated.access
        }
        self._below = defaultdict[str, list[Checksum]](list)
        for checksum in self._stated.checksums:
            # A list that stayed behind has no say over a later delivery in another folder.
            if checksum.paths[0].startswith(posixpath.join(posixpath.dirname(checksum.source), "")):
                for path in (*_folders_above(checksum.paths[0]), checksum.paths[0]):
                    self._below[path].append(checksum)

    def above(self, folder: str) -> list[Finding]:
        """Return faults for unreadable checksum files above a package, and for files its bag omits."""
        folders = {"", *_folders_above(folder)} if folder else set()
        return [
            fault
            for fault in self._stated.faults
            if f"{fault.subject}/".startswith(f"{folder}/")
            or (fault.code == findings.BAD_CHECKSUM_FILE.code and posixpath.dirname(fault.subject) in folders)
        ]

    def about(self, folder: str, files: Sequence[str] = ()) -> list[Checksum]:
        """Return the checksums of a package's folder, or of only these files in it, with paths from there."""
        return [
            one._replace(paths=(one.paths[0].removeprefix(f"{folder}/"),))
            for path in files or [folder]
            for one in self._below.get(path, [])
        ]

    def excerpt(self, folder: str, files: Sequence[str] = ()) -> bytes:
        """Return those checksums, and the access tags of the bags above, as a list of the package's own."""
        checksums = self.about(folder, files)
        sources = [f"# From {source!a}\n" for source in sorted({one.source for one in checksums})]
        tags = (tag for root, tags in self._access.items() if f"{folder}/".startswith(root) for tag in tags)
        access = [f"{ACCESS_LINE}{json.dumps(tag)}\n" for tag in tags]
        return "".join([*sources, *access, *map(_as_line, checksums)]).encode(errors="replace")


def _as_line(checksum: Checksum) -> str:
    """As md5sum writes it. Eight digits could be anything, so a CRC is labelled, as ExactFile does it."""
    between = " ?CRC32*" if checksum.algorithm == CRC32 else "  "
    return f"{checksum.value}{between}{checksum.paths[0]}\n"
