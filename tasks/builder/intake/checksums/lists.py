"""Finds the sidecars and checksum lists among some files, and works out which file each line is about."""

import json
import posixpath
import re
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence

from tasks.builder import findings, names
from tasks.builder.intake.checksums import fciv, lines, structured_lists
from tasks.builder.intake.checksums.lines import Line, ListFormat
from tasks.builder.intake.checksums.stated import (
    ACCESS_LINE,
    EXCERPT,
    LARGEST_LIST,
    Checksum,
    StatedChecksums,
)
from tasks.builder.intake.moving import THREADS
from tasks.builder.mets.structure import FileNames
from tasks.common.errors import UsageError
from tasks.common.formats.safe_xml import BadXmlError
from tasks.common.processes.batches import in_threads
from tasks.common.storage import Entry
from tasks.common.text import decode

_ALGORITHM = r"(?:md5|sha-?(?:1|224|256|384|512))(?:sums?)?"
# Such a name means nothing else, so a file of it that cannot be read is a fault.
_CERTAIN = re.compile(
    rf"(?P<of>.*?)(?:(?:^|\.|(?<=/)|(?<=manifest-)){_ALGORITHM}(?:\.txt)?|\.exf|\.mhl|\.sfv)", re.IGNORECASE
)
# Such a name may also be that of a ship's manifest, so the content decides.
_LIKELY = re.compile(rf"{_ALGORITHM}|check[ _-]?sum|manifest|hash|fixity", re.IGNORECASE)
_TEXTS, _TABLES = ("", ".txt", ".lst", ".chk", ".sum", ".hash"), (".csv", ".tsv")
_ENDINGS = _TEXTS + _TABLES + structured_lists.ENDINGS
_FIRST_BYTES = 2048


def is_named_as_a_list(path: str) -> bool:
    """Return whether a file's name says or suggests that it holds checksums."""
    is_likely = names.extension(path) in _ENDINGS and _LIKELY.search(posixpath.basename(path))
    return bool(is_likely or _CERTAIN.fullmatch(path) or path.lower().endswith("_files.xml"))


def sniffed(file: Entry) -> ListFormat:
    """Return what a text, table, JSON or XML file is, by its first bytes."""
    name = file.name.lower()
    if names.extension(name) not in _ENDINGS or name.endswith(names.ALTO) or names.is_mets(name):
        return ListFormat.OTHER
    with file.location.stream() as stream:
        start = stream.read(_FIRST_BYTES)
    # A checksum is ASCII in any encoding, once the zeros of UTF-16 and a byte-order mark are gone.
    text = start.replace(b"\0", b"").decode("ascii", "ignore")
    if fciv.starts_like_fciv(text):
        return ListFormat.FCIV
    if name.endswith(structured_lists.ENDINGS):
        return ListFormat.DATA_TABLE if structured_lists.starts_like_records(text) else ListFormat.OTHER
    return lines.form_of(text)


def read_lists(candidates: Collection[str], files: Mapping[str, Entry]) -> StatedChecksums:
    """Return what the `candidates` that prove to be sidecars or lists state about the `files`."""
    reader, stated = _Reader(files), StatedChecksums()
    for one in in_threads(reader.read, [path for path in candidates if reader.may_be_a_list(path)], THREADS):
        stated.extend(one)
    return stated


class _Reader:
    def __init__(self, files: Mapping[str, Entry]) -> None:
        self._files, self._present = files, FileNames(files)
        self._of_stem = defaultdict[str, list[str]](list)
        for path in files:
            if not _CERTAIN.fullmatch(path):
                self._of_stem[names.folded(names.stem(path))].append(path)

    def may_be_a_list(self, path: str) -> bool:
        """Return whether a file is worth opening. A text with another file's name is a page's, and is not."""
        is_alone = len(self._of_stem.get(names.folded(names.stem(path)), ())) == 1
        ending = names.extension(path)
        is_likely = is_alone or ending in _TABLES or bool(_LIKELY.search(posixpath.basename(path)))
        return is_named_as_a_list(path) or (ending in _ENDINGS and is_likely)

    def read(self, source: str) -> StatedChecksums:
        certain, is_named = _CERTAIN.fullmatch(source), is_named_as_a_list(source)
        form = sniffed(self._files[source])
        form = ListFormat.LIST if is_named and form is not ListFormat.FCIV else form
        found = [] if form is ListFormat.OTHER else self._lines(source, form)
        sound = [line for line in found if line.algorithm]
        if not (certain or sound or form is ListFormat.FCIV):
            return StatedChecksums()
        # A sidecar is of the file beside it, even if that had another name when it was hashed.
        beside = self._beside(certain["of"], sound) if certain else ()
        about = [beside] * len(sound) if beside else [(path,) for path in self._resolved(source, sound)]
        of_files_here = [
            Checksum(source, paths, line.algorithm, line.value)
            for line, paths in zip(sound, about, strict=True)
            if paths[0] in self._files and source not in paths
        ]
        if form is ListFormat.DATA_TABLE or not (of_files_here or is_named or form is ListFormat.FCIV):
            # It stays a document of the item, and may be about other files too.
            return StatedChecksums(of_files_here)
        stated = StatedChecksums(files=[source], access=self._access_from_above(source))
        for line, paths in zip(sound, about, strict=True):
            if not (line.path or beside):
                found.append(Line(line.number))
            elif source not in paths:  # `md5sum * > all.md5` lists its own output, half written
                stated.checksums.append(Checksum(source, paths, line.algorithm, line.value))
        if spoilt := [line.number for line in found if not line.algorithm]:
            message = f"Line {min(spoilt)} is not a file's name and a checksum of a kind that we check."
            stated.faults.append(findings.BAD_CHECKSUM_FILE.about(source, message))
        elif not sound:
            message = f"It has no checksum, or is over {LARGEST_LIST >> 20} MiB."
            stated.faults.append(findings.BAD_CHECKSUM_FILE.about(source, message))
        return stated

    def _access_from_above(self, source: str) -> list[tuple[str, str]]:
        if source != EXCERPT:
            return []
        found = self._files[source].location.read_bytes().decode(errors="replace").splitlines()
        tags = (json.loads(line.removeprefix(ACCESS_LINE)) for line in found if line.startswith(ACCESS_LINE))
        return [(element, text) for element, text in tags]

    def _lines(self, source: str, form: ListFormat) -> list[Line]:
        if (entry := self._files[source]).size > LARGEST_LIST:
            return []
        data = entry.location.read_bytes()
        ending = names.extension(source)
        try:
            if form is ListFormat.FCIV or ending in (".xml", ".mhl"):
                return list(fciv.parse(data) if form is ListFormat.FCIV else structured_lists.parse_xml(data))
            parse = {".sfv": lines.parse_sfv, ".json": structured_lists.parse_json}.get(ending, lines.parse)
            return list(parse(decode(data, source)))
        except (UsageError, BadXmlError, ValueError, RecursionError):
            return []

    def _beside(self, of: str, found: Sequence[Line]) -> tuple[str, ...]:
        """The files that a sidecar may be of, by its own name. There are none if it is a list."""
        if len(named := {line.path for line in found}) != 1 or not posixpath.basename(of):
            return ()
        if path := self._present.get(of):
            return (path,)
        return () if any(named) else tuple(self._of_stem.get(names.folded(of), [of]))

    def _resolved(self, source: str, found: Sequence[Line]) -> list[str]:
        """The file that each line names. The list may have been made from above, or on another disk."""
        written = [posixpath.normpath(line.path.replace("\\", "/")).split("/") for line in found]
        shared = len(posixpath.commonprefix([parts[:-1] for parts in written]))
        readings = [
            [posixpath.normpath(posixpath.join(folder, "/".join(parts[dropped:]))) for parts in written]
            for dropped in range(shared + 1)
            for folder in dict.fromkeys([posixpath.dirname(source), ""])
        ]
        best = max(readings, key=lambda paths: sum(bool(self._present.get(path)) for path in paths))
        return [self._present.get(path) or path for path in best]
