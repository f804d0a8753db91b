"""Checks the data of a PDF's streams, through each of their filters."""

from collections.abc import Iterable

import pikepdf

from tasks.common.pdf import flate, jpeg
from tasks.common.pdf.facts import DamageError

FLATE = ("/FlateDecode", "/Fl")
_JPEG = ("/DCTDecode", "/DCT")
# qpdf has decrypted a stream by the time that it hands over the raw data.
_DECRYPTION = "/Crypt"
# These have no checksum, and their decoders cost many times what all the other checks do.
_UNCHECKED = ("/JPXDecode", "/JBIG2Decode", "/CCITTFaxDecode", "/CCF")
# What one filter hands to the next is held in memory, and in a sound file is still compressed.
_MOST_BYTES_BETWEEN_FILTERS = 256 << 20


def check_streams(objects: Iterable[object]) -> None:
    """Raise DamageError for the first stream among these objects whose data is damaged."""
    for stream in objects:
        if isinstance(stream, pikepdf.Stream) and (filters := filters_of(stream)):
            try:
                _check(stream, filters)
            except DamageError as error:
                raise DamageError(f"{_description(stream)} is damaged: {error}") from None


def filters_of(stream: pikepdf.Object) -> list[str]:
    """Return the names of a stream's filters, in the order in which they are undone."""
    return [str(name) for name in as_list(stream.get("/Filter"))]


def as_list(value: pikepdf.Object | None) -> list[pikepdf.Object]:
    """Return the values of an entry that may be absent, a single value or an array."""
    if value is None:
        return []
    return list(value.as_list()) if isinstance(value, pikepdf.Array) else [value]


def _check(stream: pikepdf.Stream, filters: list[str]) -> None:
    data = stream.read_raw_bytes()
    for index, name in enumerate(filters):
        if not data or name in _UNCHECKED:
            return
        if name in _JPEG:
            height = stream.get("/Height")
            jpeg.check(data, height if isinstance(height, int) else 0)
            return
        if name in FLATE:
            size = flate.check(data)
            if index == len(filters) - 1:
                return
            if size > _MOST_BYTES_BETWEEN_FILTERS:
                raise DamageError(f"it swells to {size >> 20:,} MB before its last filter")
        if name != _DECRYPTION:
            parameters = as_list(stream.get("/DecodeParms"))[index : index + 1]
            data = _decoded(data, name, parameters[0] if parameters else None)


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


def _description(stream: pikepdf.Stream) -> str:
    kind = "a picture" if stream.get("/Subtype") == pikepdf.Name.Image else "a stream"
    return f"{kind} (object {stream.objgen[0]})"
