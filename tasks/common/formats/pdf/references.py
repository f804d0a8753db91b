"""Checks that what a page draws is in the file.

PDF reads a reference to a missing object as null, so qpdf gives no warning and a viewer shows a gap.
"""

import mmap
import re
import warnings
from collections.abc import Collection, Iterator
from typing import BinaryIO

import pikepdf

from tasks.common.formats.pdf.facts import DamageError
from tasks.common.formats.pdf.streams import as_list

# The operators that may name a resource, each with the resource's category.
_CATEGORIES = {
    "Do": "/XObject",
    "Tf": "/Font",
    "sh": "/Shading",
    "gs": "/ExtGState",
    **dict.fromkeys(("cs", "CS"), "/ColorSpace"),
    **dict.fromkeys(("scn", "SCN"), "/Pattern"),
}
_BUILT_IN = {"/DeviceGray", "/DeviceRGB", "/DeviceCMYK", "/Pattern"}
# What a picture, font or shading cannot be drawn rightly without.
_PARTS = {
    *("/ColorSpace", "/SMask", "/Mask", "/Shading", "/Function", "/Encoding"),
    *("/DescendantFonts", "/FontDescriptor", "/FontFile", "/FontFile2", "/FontFile3"),
}
_DEEPEST_PART = 5
_WRITTEN_AS_NULL = re.compile(rb"(/\w{1,20})\s{1,20}null")

Entries = dict[str, pikepdf.Object | None]


def check_references(pdf: pikepdf.Pdf, file: BinaryIO) -> None:
    """Raise DamageError if a page's content, or something that it draws, is missing."""
    if _Search().problem(pdf) and (problem := _Search(_written_as_null(pdf, file)).problem(pdf)):
        raise DamageError(problem)


def _written_as_null(pdf: pikepdf.Pdf, file: BinaryIO) -> set[str]:
    """Return the keys that the file itself sets to null. Once parsed, they look like missing objects."""
    with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        keys = set(_WRITTEN_AS_NULL.findall(data))
    for one in pdf.objects:
        if isinstance(one, pikepdf.Stream) and one.get("/Type") == pikepdf.Name.ObjStm:
            keys.update(_WRITTEN_AS_NULL.findall(one.read_bytes()))
    return {key.decode() for key in keys}


class _Search:
    """Looks for missing objects. Under a key that is `optional`, null means only that there is none."""

    def __init__(self, optional: Collection[str] = ()) -> None:
        self._optional = optional

    def problem(self, pdf: pikepdf.Pdf) -> str | None:
        for number, page in enumerate(pdf.pages, 1):
            own = self._entries(page.obj)
            if "/Contents" in own and (own["/Contents"] is None or None in as_list(own["/Contents"])):
                return f"the content of page {number} is missing from the file"
            resources = self._entries(own.get("/Resources"))
            # Parsing a page costs more than all the checks together, so it is done only on a doubt.
            # qpdf has by now put an empty dictionary in the place of resources that are missing.
            is_in_doubt = not resources or self._lacks_something(resources, set())
            if is_in_doubt and (name := next(self._missing(page.obj, resources, set()), None)):
                return f"page {number} draws {name}, which is missing from the file in whole or in part"
        return None

    def _entries(self, value: pikepdf.Object | None) -> Entries:
        """Return a dictionary's entries, with the null ones, which its own methods hide."""
        if isinstance(value, pikepdf.Stream):
            value = value.stream_dict
        entries: Entries = dict(value.as_dict().items()) if isinstance(value, pikepdf.Dictionary) else {}
        return {key: one for key, one in entries.items() if one is not None or key not in self._optional}

    def _lacks_something(self, resources: Entries, seen: set[tuple[int, int]]) -> bool:
        """Return whether a resource is missing, here or in a form, whether or not it is drawn."""
        for category in resources.keys() & _CATEGORIES.values():
            listed = resources[category]
            if listed is None or any(map(self._is_incomplete, self._entries(listed).values())):
                return True
        for xobject in self._entries(resources.get("/XObject")).values():
            if isinstance(xobject, pikepdf.Stream) and xobject.objgen not in seen:
                seen.add(xobject.objgen)
                own = self._entries(xobject).get("/Resources", pikepdf.Dictionary())
                if own is None or self._lacks_something(self._entries(own), seen):
                    return True
        return False

    def _is_incomplete(self, resource: pikepdf.Object | None, depth: int = 0) -> bool:
        """Return whether a resource is missing, or one of its parts is."""
        if resource is None or depth == _DEEPEST_PART:
            return resource is None
        if isinstance(resource, pikepdf.Array):
            return any(self._is_incomplete(part, depth + 1) for part in resource.as_list())
        parts = (part for key, part in self._entries(resource).items() if key in _PARTS)
        return any(self._is_incomplete(part, depth + 1) for part in parts)

    def _missing(
        self, owner: pikepdf.Object, resources: Entries, seen: set[tuple[int, int]]
    ) -> Iterator[str]:
        """Yield the names of the missing resources that a page or form draws, at any depth."""
        for category, name in sorted(_drawn_by(owner)):
            resource = self._entries(resources.get(category)).get(name)
            own = self._entries(resource)
            if resource is None or self._is_incomplete(resource):
                yield name
            elif own.get("/Subtype") == pikepdf.Name.Form and resource.objgen not in seen:
                seen.add(resource.objgen)
                # A form with no resources of its own uses the page's.
                inner = self._entries(own["/Resources"]) if "/Resources" in own else resources
                yield from self._missing(resource, inner, seen)


def _drawn_by(owner: pikepdf.Object) -> set[tuple[str, str]]:
    """Return the category and name of each resource that a page or form uses."""
    with warnings.catch_warnings(action="ignore"):
        instructions = pikepdf.parse_content_stream(owner, " ".join(_CATEGORIES))
    return {
        (_CATEGORIES[str(one.operator)], str(operand))
        for one in instructions
        for operand in one.operands
        if isinstance(operand, pikepdf.Name) and str(operand) not in _BUILT_IN
    }
