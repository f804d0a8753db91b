"""Identifies a file's PRONOM format with Siegfried, and says if the file is not what it should be."""

import os
import posixpath
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, BinaryIO, NamedTuple

from tasks.common.processes import sandbox
from tasks.common.processes.liveness import scratch_folder
from tasks.common.storage import Location
from tasks.items import findings

UNKNOWN = "UNKNOWN"
# Signatures lie near a file's ends. Siegfried would read all of a TIFF, at a quarter of hashing speed.
_BYTES_AT_EACH_END = 128 << 10
_CONTAINERS = (b"PK", b"\xd0\xcf")
# By PRONOM identifier, what jpylyzer calls them: Part 1, and High-Throughput JPEG 2000.
_JPEG_2000 = {"x-fmt/392": "jp2", "fmt/1964": "jph"}
_LARGEST_BOX = 16 << 20
_SECONDS, _MEGABYTES = 600, 4096
TEXTS = (".txt", ".csv", ".tsv", ".xml", ".html", ".htm", ".json", ".hocr")
# Endings whose every format has a signature, so that a file which matches none is something else.
_WITH_A_SIGNATURE = (
    *(".tif", ".tiff", ".jpg", ".jpeg", ".jp2", ".png", ".gif", ".bmp", ".webp", ".pdf", ".zip", ".epub"),
    *(".docx", ".xlsx", ".pptx", ".odt", ".ods", ".odp", ".wav", ".flac", ".ogg", ".mp4", ".mkv", ".avi"),
)


class Format(NamedTuple):
    """A file's PRONOM identifier and format name, and the code and message of what is wrong with it."""

    puid: str = UNKNOWN
    name: str = ""
    flag: str = ""
    message: str = ""


def extension(name: str) -> str:
    """Return a name's ending in lower case, with its dot."""
    return posixpath.splitext(name)[1].lower()


def identify(file: Location, name: str, size: int) -> Format:
    """Return the format of a file of this name and size."""
    if not size:
        return Format(name="Empty file", flag=findings.EMPTY_FILE.code, message=findings.EMPTY_FILE.meaning)
    ending = extension(name)
    ending = ending if ending[1:].isalnum() and ending.isascii() and len(ending) < 20 else ""
    with _enough_of(file, size) as content:
        try:
            return sandbox.parse(_identify, content, ending, seconds=_SECONDS, megabytes=_MEGABYTES)
        except sandbox.UnparsableError as error:
            return Format(flag=findings.INVALID_FILE.code, message=f"It could not be identified: {error}.")


@contextmanager
def _enough_of(file: Location, size: int) -> Iterator[BinaryIO]:
    """Yield the file's two ends, or all of it if it is small, a container or a JP2."""
    if size > 2 * _BYTES_AT_EACH_END:
        with file.stream(0, _BYTES_AT_EACH_END) as content:
            start = content.read(_BYTES_AT_EACH_END)
        if not (start.startswith(_CONTAINERS) or start[4:8] == b"jP  "):
            with (
                tempfile.TemporaryFile(buffering=0) as ends,
                file.stream(size - _BYTES_AT_EACH_END) as content,
            ):
                ends.write(start + content.read(_BYTES_AT_EACH_END))
                yield ends
            return
    with file.open() as whole:
        yield whole


def _identify(file: BinaryIO, ending: str) -> Format:
    import pygfried

    with scratch_folder() as folder:
        # Siegfried takes a path, and goes by its ending too.
        os.symlink(f"/dev/fd/{file.fileno()}", path := f"{folder}/file{ending}")
        match = pygfried.identify(path, detailed=True)["files"][0]["matches"][0]
    found = Format(match["id"], f"{match['format']} {match['version']}".strip())
    if found.puid == UNKNOWN or "extension only" in match["warning"]:
        if ending in _WITH_A_SIGNATURE:
            return Format(flag=findings.WRONG_FORMAT.code, message=f"It is not a whole {ending} file.")
    elif found.puid in _JPEG_2000 and ending == ".jp2":
        pass  # the builder gives both kinds this ending, so that a page has one address
    elif "extension mismatch" in match["warning"] and _is_misleading(ending, match["class"], match["mime"]):
        return found._replace(flag=findings.WRONG_FORMAT.code, message=f"It is {found.name}, not {ending}.")
    if found.puid in _JPEG_2000 and (failed := _failed_jp2_tests(file, _JPEG_2000[found.puid])):
        return found._replace(flag=findings.INVALID_FILE.code, message=f"It fails jpylyzer's {failed}.")
    return found


def _is_misleading(ending: str, its_class: str, media_type: str) -> bool:
    """One kind of text may go by another's ending, and an ending of someone's own says nothing."""
    is_text = its_class.startswith("Text") or media_type.startswith("text/") or "xml" in media_type
    return ending in _WITH_A_SIGNATURE or (ending in TEXTS and not is_text)


def _failed_jp2_tests(file: BinaryIO, kind: str) -> str:
    from jpylyzer.boxvalidator import BoxValidator

    options = {
        "validationFormat": kind,
        "verboseFlag": False,
        "nullxmlFlag": False,
        "packetmarkersFlag": False,
    }
    result = BoxValidator(
        options, "JP2", _Range(file.fileno(), range(os.fstat(file.fileno()).st_size))[:]
    ).validate()
    failed = [test.tag for test in result.tests.iter() if test.text is False]
    return "" if result.isValid else ", ".join(dict.fromkeys(failed[:3])) or "tests"


class _Range:
    """A part of a file that slices like bytes. jpylyzer would otherwise hold the whole image, twice."""

    def __init__(self, descriptor: int, offsets: range) -> None:
        self._descriptor, self._offsets = descriptor, offsets

    def __len__(self) -> int:
        return len(self._offsets)

    def __getitem__(self, part: slice) -> Any:
        offsets = self._offsets[part]
        if len(offsets) > _LARGEST_BOX:
            return _Range(self._descriptor, offsets)
        return os.pread(self._descriptor, len(offsets), offsets.start)
