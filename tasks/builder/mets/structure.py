"""An item's pages and downloads, as its METS has them."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from tasks.builder import names
from tasks.builder.mets.document import ListedFile, Mets, file_ids, find_all


class FileNames:
    """File names, found in whatever case they are asked for."""

    def __init__(self, present: Iterable[str]) -> None:
        self._names = {names.folded(name): name for name in present}

    def get(self, name: str) -> str | None:
        """Return a name as the file spells it, or None."""
        return self._names.get(names.folded(name))

    def holds(self, file: ListedFile) -> str | None:
        """Return the name of the file that a METS lists, or None if it is not here."""
        return next(filter(None, map(self.get, file.spellings)), None)


@dataclass(frozen=True, slots=True)
class Part:
    """A page or a download. `files` are those in the folder, and `links` are URLs."""

    label: str
    division: str
    files: tuple[str, ...]
    links: tuple[str, ...]

    def first(self, test: Callable[[str], bool]) -> str | None:
        """Return the first of its files that passes a test."""
        return next(filter(test, self.files), None)

    def image(self, *extensions: str) -> str | None:
        """Return its first page image with one of these extensions."""
        return self.first(lambda name: names.is_page_image(name) and names.extension(name) in extensions)

    @property
    def jpeg(self) -> str | None:
        """The name of its JPEG, if it has one."""
        return self.image(*names.JPEGS)

    @property
    def thumbnail(self) -> str | None:
        """The name of its thumbnail, if it has one."""
        return self.first(names.is_thumbnail)

    @property
    def text(self) -> str | None:
        """The name of its plain text, if it has any."""
        return self.first(lambda name: names.extension(name) == ".txt")

    @property
    def alto(self) -> str | None:
        """The name of its ALTO file, if it has one."""
        return self.first(lambda name: name.lower().endswith(names.ALTO))


def parts_of(mets: Mets, folder: FileNames, downloads: bool = False) -> list[Part]:
    """Return an item's pages, or its `downloads`, each with those of its files that are present."""
    listed = {file.element.get("ID"): file for file in mets.files()}
    parts = []
    for number, leaf in enumerate(mets.leaves(downloads), 1):
        files = [listed[identifier] for identifier in file_ids(leaf) if identifier in listed]
        *divisions, _ = [above.get("LABEL", "") for above in leaf.iterancestors("{*}div")] or [""]
        parts.append(
            Part(
                leaf.get("LABEL", "").strip() or ("" if downloads else f"Page {number}"),
                next(filter(None, divisions), ""),
                tuple(filter(None, map(folder.holds, files))),
                tuple(file.href.strip() for file in files if not file.spellings),
            )
        )
    return parts


def picture_sizes(mets: Mets, folder: FileNames) -> dict[str, tuple[int, int]]:
    """Return the width and height that a METS states for each image."""
    stated = {
        one.get("fileid"): (one.get("width", ""), one.get("height", ""))
        for one in find_all(mets.root, "METS:amdSec//sobekcm:FileInfo/sobekcm:File")
    }
    sizes = {}
    for file in mets.files():
        width, height = stated.get(file.element.get("ID"), ("", ""))
        if (name := folder.holds(file)) and width.isdecimal() and height.isdecimal():
            sizes[name] = int(width), int(height)
    return sizes


def listed_pages(mets: Mets, present: Iterable[str]) -> list[tuple[str, ...]]:
    """Return the files of each page of a METS."""
    return [page.files for page in parts_of(mets, FileNames(present))]


def downloads_in(mets: Mets, present: Iterable[str]) -> set[str]:
    """Return the files that a METS offers as they are."""
    return {name for part in parts_of(mets, FileNames(present), downloads=True) for name in part.files}
