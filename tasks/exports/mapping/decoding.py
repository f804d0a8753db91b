"""Decodes openDS records into structs that hold only what the mappings read."""

import math
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Annotated, Any

import msgspec

from tasks.exports import findings
from tasks.exports.findings import Problem
from tasks.exports.mapping.values import plain

# What openDS 0.4.0 does not type as text.
_BOOLEANS = {"ods:isVerifiedIdentification", "ods:isPeerReviewed"}
_NUMBERS = re.compile(
    r"dwc:(m..imum\w+InMeters|\w+DayOfYear|year|month|day|sampleSizeValue|decimalL\w+|\w+SpatialFit)"
    r"|dwc:coordinate(UncertaintyInMeters|Precision)|chrono:((earliest|latest)ChronometricAge|\w+InYears)"
    r"|exif:Pixel.Dimension|ac:frameRate|schema:position|ods:version"
)
_NUMERAL = re.compile(r"\s*[+-]?(\d{1,40}\.?\d*|\.\d+)([eE][+-]?\d{1,3})?\s*", re.ASCII)
_ID = Annotated[str, msgspec.Meta(pattern=r"^\S+( \S+)*\Z")]
# How Elasticsearch and DiSSCo's API wrap a record.
_WRAPPERS = ("_source", "data", "attributes")
_BYTES_SHOWN = 30
# A whole surrogate pair, half of one, or any other escape.
_ESCAPE = re.compile(rb"\\ud[89ab]\w\w\\ud[c-f]\w\w|(\\ud[89a-f][0-9a-f]{2})|\\.", re.IGNORECASE)


class UnreadableError(Exception):
    """The text is no record. The message says why, to follow the line's number."""


class PageError(UnreadableError):
    """The text is a server's reply with a list of records."""

    def __init__(self, records: list[Any], reply: dict[str, Any]) -> None:
        super().__init__("is a list of records where one is expected")
        self.records, self.reply = records, reply


def attribute(key: str) -> str:
    """Return the Python name for a record's key, such as `dwc_sex` for `dwc:sex`."""
    return re.sub(r"\W", "_", key.replace("@", "at_"))


@dataclass(eq=False)
class Shape:
    """A key of the record, and the keys below it that are read. It is fixed once `struct` is used."""

    key: str
    is_list: bool = False
    children: dict[str, "Shape"] = field(default_factory=dict)
    is_root: bool = False

    def child(self, key: str, is_list: bool = False) -> "Shape":
        """Return the shape of a key below this one, and add it if it is new."""
        return self.children.setdefault(key, Shape(key, is_list))

    @property
    def is_text(self) -> bool:
        """Whether the key's value is text, and not a boolean or a number."""
        return self.key not in _BOOLEANS and not _NUMBERS.fullmatch(self.key)

    @cached_property
    def struct(self) -> type[msgspec.Struct]:
        """The struct of these keys, which passes over any others."""
        return self.struct_of(lambda child: child.struct)

    def struct_of(
        self, below: Callable[["Shape"], type[msgspec.Struct]], others: dict[str, Any] | None = None
    ) -> type[msgspec.Struct]:
        """Return a struct of these keys.

        `below` makes the structs of its objects. Given `others` and their types, it refuses the rest.
        """
        fields: list[Any] = [
            (attribute(key), _ID)
            if self.is_root and key == "@id"
            else (attribute(key), child.type_of(below(child) if child.children else child.scalar), None)
            for key, child in self.children.items()
        ]
        names = {attribute(key): key for key in self.children}
        for number, (key, kind) in enumerate((others or {}).items()):
            fields.append((f"other_{number}", kind, None))
            names[f"other_{number}"] = key
        is_strict = others is not None
        return msgspec.defstruct(
            attribute(self.key), fields, rename=names, kw_only=True, gc=False, forbid_unknown_fields=is_strict
        )

    @property
    def scalar(self) -> Any:
        """The type of one value of this key."""
        return str if self.is_text else bool if self.key in _BOOLEANS else int | float

    def type_of(self, element: Any) -> Any:
        """Return the type of this key, given that of one element."""
        return (list[element] if self.is_list else element) | None

    def dotted_paths(self) -> Iterator[str]:
        """Yield the path to each value that is read."""
        for key, child in self.children.items():
            yield from [f"{key}.{path}" for path in child.dotted_paths()] or [key]


def parse(data: Any) -> dict[str, Any]:
    """Return the whole record as dictionaries, which takes five times as long as a struct."""
    try:
        record = msgspec.json.decode(data)
    except UnicodeDecodeError:
        raise UnreadableError("is not UTF-8") from None
    except RecursionError:
        raise UnreadableError("is nested too deeply") from None
    except msgspec.DecodeError as error:
        raise UnreadableError(f"is not JSON ({_with_its_place(error, bytes(data))})") from None
    if not isinstance(record, dict):
        raise UnreadableError("is not a JSON object")
    for wrapper in _WRAPPERS:
        if "@id" not in record and isinstance(record.get(wrapper), dict):
            record = record[wrapper]
    hits = record.get("hits")
    listed = hits.get("hits") if isinstance(hits, dict) else record.get("data")
    if "@id" not in record and isinstance(listed, list):
        raise PageError(listed, record)
    return dict(record)


def _with_its_place(error: msgspec.DecodeError, data: bytes) -> str:
    """Describe a fault by the text around it, which says more than a byte's number."""
    fault = str(error).removeprefix("JSON is malformed: ")
    if half := next((escape for escape in _ESCAPE.finditer(data) if escape[1]), None):
        return f"{half[0].decode()} is half of a character, such as an emoji that was cut"
    if found := re.search(r" \(byte (\d+)\)$", fault):
        near = data[max(int(found[1]) - _BYTES_SHOWN, 0) : int(found[1]) + _BYTES_SHOWN]
        return f"{fault[: found.start()]} near {near.decode(errors='ignore').strip()!r}"
    return fault


class Decoder:
    """Decodes JSON into the struct of a shape."""

    def __init__(self, shape: Shape) -> None:
        self._shape, self._decode = shape, msgspec.json.Decoder(shape.struct).decode

    def decode(self, data: Any, problems: list[Problem]) -> Any:
        """Return a record as a struct.

        A value of an unexpected type is read as well as it can be, and added to `problems`.
        """
        try:
            return self._decode(data)
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
            record = parse(data)
        identifier = record.get("@id") or record.get("dcterms:identifier")
        if not (isinstance(identifier, str) and identifier.strip()):
            raise UnreadableError("has no @id")
        return _object(self._shape, record | {"@id": " ".join(identifier.split())}, "", problems)


def _object(shape: Shape, data: dict[str, Any], path: str, problems: list[Problem]) -> Any:
    values = {
        attribute(key): _value(shape.children[key], value, path + key, problems)
        for key, value in data.items()
        if key in shape.children and value is not None and value != ""
    }
    return shape.struct(**values)


def _value(shape: Shape, value: Any, path: str, problems: list[Problem]) -> Any:
    if shape.is_list != isinstance(value, list):
        _report(problems, path, value, "a list" if shape.is_list else "one value")
    elements = value if isinstance(value, list) else [value]
    read = [_element(shape, element, path, problems) for element in elements if element is not None]
    read = [element for element in read if element is not None]
    if shape.is_list:
        return read
    return " | ".join(map(plain, read)) if len(read) > 1 and not shape.children else next(iter(read), None)


def _element(shape: Shape, value: Any, path: str, problems: list[Problem]) -> Any:
    if shape.children:
        if isinstance(value, dict):
            return _object(shape, value, f"{path}.", problems)
        _report(problems, path, value, "an object")
        return None
    expected = "text" if shape.is_text else "true or false" if shape.key in _BOOLEANS else "a number"
    with suppress(msgspec.ValidationError):
        return msgspec.convert(value, shape.scalar)
    _report(problems, path, value, expected)
    if isinstance(value, dict | list):
        return None
    text = plain(value)
    if shape.key in _BOOLEANS:
        return {"true": True, "1": True, "false": False, "0": False}.get(text.strip().lower(), text)
    if not shape.is_text and _NUMERAL.fullmatch(text) and math.isfinite(float(text)):
        return float(text)
    return text


def _report(problems: list[Problem], path: str, value: Any, expected: str) -> None:
    found = msgspec.json.encode(value).decode()
    problems.append((findings.UNEXPECTED_TYPE.code, path, f"{found:.100} is not {expected}"))
