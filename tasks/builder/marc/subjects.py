"""Subjects, genres and places."""

import re
from collections.abc import Iterator

from pymarc import Field

from tasks.builder.marc.field import Part, at, field
from tasks.builder.mets.description import ItemDescription, name_in, title_in
from tasks.builder.mets.document import find
from tasks.builder.xml_files import attribute, local_name
from tasks.common.formats.safe_xml import Element, text_of

_THESAURI = {"lcsh": "0", "lcshac": "1", "mesh": "2", "nal": "3", "csh": "5", "rvm": "6", "": "4"}
_SUBDIVISIONS = {"topic": "x", "occupation": "x", "geographic": "z", "temporal": "y", "genre": "v"}
_ALONE = {"temporal": "648", "geographic": "651", "genre": "655", "occupation": "656"}
_NAMES = {"corporate": "610 2", "conference": "611 2"}
_PLACES = {"a": "country", "b": "state", "c": "county", "d": "city"}


def fields(description: ItemDescription) -> Iterator[Field]:
    """Yield the fields for subjects, genres and places."""
    for subject in description.elements("subject"):
        yield from _subject(subject)
    for genre in description.elements("genre"):
        if text_of(genre) and attribute(genre, "authority") != "marcgt":
            yield _with_thesaurus("655 _", genre, [("a", text_of(genre))])


def _with_thesaurus(start: str, element: Element, parts: list[Part]) -> Field:
    authority = attribute(element, "authority")
    indicator = _THESAURI.get(authority, "7")
    return field(start + indicator, *parts, ("2", authority if indicator == "7" else ""))


def _subject(subject: Element) -> Iterator[Field]:
    stated = re.match("SUBJ([67][0-9]{2})", subject.get("ID", ""))
    tag = stated[1] if stated else ""
    if (place := find(subject, "mods:hierarchicalGeographic")) is not None:
        levels = [(code, at(place, level)) for code, level in _PLACES.items()]
        yield field("662" if tag == "662" else "752", *levels)
        return
    terms = [
        (local_name(one), text_of(one))
        for one in subject
        if local_name(one) in _SUBDIVISIONS and text_of(one)
    ]
    name, title = find(subject, "mods:name"), find(subject, "mods:titleInfo")
    first: list[Part]
    if name is not None and name_in(name):
        start = _NAMES.get(attribute(name, "type"), "600 1")
        first = [("a", name_in(name)), ("d", at(name, "namePart[@type='date']"))]
    elif title is not None and title_in(title)[1]:
        start, first = f"630 {min(len(title_in(title)[0]), 9)}", [("a", title_in(title)[1])]
    elif terms:
        kinds = {kind for kind, _ in terms}
        own = "656" if "occupation" in kinds else _ALONE.get(terms[0][0], "650") if len(kinds) == 1 else "650"
        lead = next((kind for kind, alone in _ALONE.items() if alone == (tag or own)), "topic")
        terms.sort(key=lambda term: term[0] != lead)
        start, first = f"{own} _", [("a", terms.pop(0)[1])]
    else:
        return
    rest = [(_SUBDIVISIONS[kind], text) for kind, text in terms]
    yield _with_thesaurus(tag + start[3:] if tag else start, subject, [*first, *rest])
