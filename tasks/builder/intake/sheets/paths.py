"""Finds the folder or files that a row names."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from itertools import accumulate

from tasks.builder import names
from tasks.builder.intake.sheets.values import without_zeros

# A sheet may leave out such a folder if it is the only one beside it.
_CONTAINERS = ("data", "files", "images", "masters", "objects", "scans")
_SIDECARS = (".md5", ".sha1", ".sha224", ".sha256", ".sha384", ".sha512")


def with_folders_above(path: str) -> list[str]:
    """Return the folders that a path lies in, from the top, and then the path."""
    return list(accumulate(path.split("/"), "{}/{}".format))


def parts_of(cell: str) -> list[str]:
    """Return the paths of a cell that has several."""
    return [part.strip() for part in re.split("[;|]", cell) if part.strip()]


def is_outside(cell: str) -> bool:
    """Return whether a cell names something other than what lies below the sheet's folder."""
    return any(
        re.match(r"/|~/|[A-Za-z]:/|\w+://", part) or ".." in part.split("/") or not comparable(part)
        for part in parts_of(cell)
    )


def comparable(path: str) -> str:
    """Return a form that is the same however a path is typed."""
    steps = (" ".join(step.split()) for step in names.folded(path).split("/"))
    return "/".join(step for step in steps if step not in ("", "."))


def without_extension(path: str) -> str:
    """Return a path without its extension. The end of `vol.1` is none."""
    return re.sub(r"\.[a-z][a-z0-9]{1,3}$", "", path)


def as_excel_saves(path: str) -> str:
    """Return a comparable path whose numbers have lost the zeros before them."""
    return "/".join(map(without_zeros, comparable(path).split("/")))


def name_of(path: str) -> str:
    """Return the comparable name of a folder or file, without its extension or the folders above it."""
    return as_excel_saves(without_extension(posixpath.basename(as_excel_saves(path))))


class PathFinder:
    """The files of a batch, by their paths from its sheet's folder."""

    def __init__(self, paths: Iterable[str]) -> None:
        self.below = defaultdict[str, list[str]](list)
        """The files at or below each file and folder."""
        self._exact, self._loose = defaultdict[str, list[str]](list), defaultdict[str, list[str]](list)
        for path in paths:
            for one in with_folders_above(path):
                self.below[one].append(path)
        for path in self.below:
            self._exact[comparable(path)].append(path)
            stems = [path] if self.is_folder(path) else [names.stem(path), names.page_stem(path)]
            for stem in set(map(as_excel_saves, stems)):
                self._loose[stem].append(path)
        folders = [path for path in self.below if "/" not in path and self.is_folder(path)]
        self._container = folders[0] if len(folders) == 1 and folders[0].lower() in _CONTAINERS else ""

    def is_folder(self, path: str) -> bool:
        """Return whether a path of the batch is a folder's."""
        return self.below[path] != [path]

    def find(self, cell: str, passed_over: Collection[str] = ()) -> tuple[list[str], list[str]]:
        """Return the folder or files that a cell names, and those of its parts that name nothing.

        What was `passed_over` is found only by its very name. Raises ValueError if a part may mean several.
        """
        if whole := self._find(cell, passed_over):
            return whole, []
        found = {part: self._find(part, passed_over) for part in parts_of(cell)}
        paths = dict.fromkeys(path for some in found.values() for path in some)
        return list(paths), [part for part, some in found.items() if not some]

    def _find(self, part: str, passed_over: Collection[str]) -> list[str]:
        if part in self.below:
            return [part]
        for path in dict.fromkeys([part, posixpath.join(self._container, part)]):
            found = self._exact.get(comparable(path), [])
            if path != part or not found:
                found = found or self._loose.get(as_excel_saves(path), [])
                found = [one for one in found if self.below[one][0] not in passed_over]
            found = [one for one in found if names.page_stem(one) == comparable(path)] or found
            is_one_page = len(set(map(names.page_stem, found))) == 1 and not any(map(self.is_folder, found))
            if len(found) > 1 and not (is_one_page and len(set(map(comparable, found))) == len(found)):
                raise ValueError(f"{part} may mean {names.listing(found)}. Give the whole name.")
            if found:
                return found
        return []

    def sidecars(self, file: str) -> list[str]:
        """Return the files beside this one that have only its checksum."""
        return [one for ending in _SIDECARS for one in self._exact.get(comparable(file + ending), [])]
