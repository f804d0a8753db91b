"""Checks the data of a PDF's streams, through each of their filters."""

from collections.abc import Callable, Iterable, Mapping

import pikepdf

from tasks.common.formats.pdf import flate, jpeg
from tasks.common.formats.pdf.facts import DamageError
from tasks.common.processes.sandbox import OverLimitError

FLATE = ("/FlateDecode", "/Fl")
_IN_FULL = {"/DCT": "/DCTDecode", "/CCF": "/CCITTFaxDecode"}
# qpdf has decrypted a stream by the time that it hands over the raw data.
_DECRYPTION = "/Crypt"
_PICTURE_FILTERS = ("/DCTDecode", "/JPXDecode", "/JBIG2Decode", "/CCITTFaxDecode")
# What one filter hands to the next is held in memory, and in a sound file is still compressed.
_MOST_BYTES_BETWEEN_FILTERS = 256 << 20
# A parser holds a page's content whole, but takes a picture a line at a time.
_MOST_BYTES, _MOST_PICTURE_BYTES = 1 << 30, 2 << 30

PictureChecks = Mapping[str, Callable[[bytes, int], bool | None]]
"""By filter, what takes a picture's data and height, and raises DamageError or says if it has a doubt."""

# The other codings have no checksum, and their decoders cost many times what all the other checks do.
_JPEG_ONLY: PictureChecks = {"/DCTDecode": jpeg.check}


def check_streams(objects: Iterable[object], pictures: PictureChecks = _JPEG_ONLY) -> bool:
    """Return whether any of these streams is in doubt.

    Raises DamageError for the first that is damaged, or OverLimitError for one that inflates too far.
    """
    is_doubtful = False
    for stream in objects:
        if isinstance(stream, pikepdf.Stream) and (filters := filters_of(stream)):
            try:
                is_doubtful |= _check(stream, filters, pictures)
            except DamageError as error:
                raise DamageError(f"{_description(stream)} is damaged: {error}") from None
    return is_doubtful


def filters_of(stream: pikepdf.Object) -> list[str]:
    """Return the names of a stream's filters, in the order in which they are undone."""
    return [str(name) for name in as_list(stream.get("/Filter"))]


def as_list(value: pikepdf.Object | None) -> list[pikepdf.Object]:
    """Return the values of an entry that may be absent, a single value or an array."""
    if value is None:
        return []
    return list(value.as_list()) if isinstance(value, pikepdf.Array) else [value]


def _check(stream: pikepdf.Stream, filters: list[str], pictures: PictureChecks) -> bool:
    data = stream.read_raw_bytes()
    for index, name in enumerate(filters):
        if not data:
            break
        if (coding := _IN_FULL.get(name, name)) in _PICTURE_FILTERS:
            check, height = pictures.get(coding), stream.get("/Height")
            return bool(check and check(data, height if isinstance(height, int) else 0))
        if name in FLATE:
            _check_flate(stream, data, is_last := index == len(filters) - 1)
            if is_last:
                break
        if name != _DECRYPTION:
            parameters = as_list(stream.get("/DecodeParms"))[index : index + 1]
            data = _decoded(data, name, parameters[0] if parameters else None)
    return False


def _check_flate(stream: pikepdf.Stream, data: bytes, is_last: bool) -> None:
    most = _MOST_PICTURE_BYTES if _is_picture(stream) else _MOST_BYTES
    if flate.check(data, most := most if is_last else _MOST_BYTES_BETWEEN_FILTERS) > most:
        where = "" if is_last else " before its last filter"
        raise OverLimitError(f"{_description(stream)} inflates to over {most >> 20:,} MiB{where}")


def _decoded(data: bytes, name: str, parameters: pikepdf.Object | None) -> bytes:
    """Undo one filter. qpdf undoes a stream's filters all at once, so it is given a stream with just one."""
    with pikepdf.new() as scratch:
        stream = scratch.make_stream(data, Filter=pikepdf.Name(name))
        if isinstance(parameters, pikepdf.Dictionary):
            numbers = {key: value for key, value in parameters.items() if isinstance(value, int)}
            stream.DecodeParms = pikepdf.Dictionary(numbers)
        try:
            return stream.read_bytes(pikepdf.StreamDecodeLevel.specialized)
        except (pikepdf.PdfError, pikepdf.DataDecodingError, RuntimeError):
            raise DamageError(f"its {name[1:]} data cannot be decoded") from None


def _is_picture(stream: pikepdf.Stream) -> bool:
    return stream.get("/Subtype") == pikepdf.Name.Image


def _description(stream: pikepdf.Stream) -> str:
    kind = "a picture" if _is_picture(stream) else "a stream"
    return f"{kind} (object {stream.objgen[0]})"
