"""What the public folder says of each published file. It is public too, so it has only counts."""

import re
import zipfile
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from itertools import groupby
from pathlib import PurePosixPath

import msgspec

from tasks.common.errors import BlockedError
from tasks.common.storage import Location
from tasks.exports.metadata import eml
from tasks.exports.metadata.descriptors import EML_FILE
from tasks.exports.products import ARCHIVE, DOI_LIST, PACKAGE, PRODUCTS
from tasks.exports.releases.contents import UNREADABLE

FORMAT = 1
INDEX = "index.html"
_KINDS = {
    ARCHIVE.name: "Darwin Core Archive",
    PACKAGE.name: "Darwin Core Data Package",
    DOI_LIST.name: "DOI list",
}
_IN_A_FOLDER = {product.name + product.extension for product in PRODUCTS.values()}


@dataclass
class Version:
    """One release of a file. An earlier one `is_offered` while it shows no more than the present one."""

    number: int
    created: str
    records: int
    media: int
    md5: str
    changes: dict[str, int] | None
    is_offered: bool = True

    @property
    def moment(self) -> datetime:
        return datetime.fromisoformat(self.created)


@dataclass
class Listing:
    """A file at `path` in the public folder. Its `versions` start with the present one."""

    path: str
    product: str
    size: int
    versions: list[Version]
    title: str = ""
    description: str = ""
    creators: list[str] = field(default_factory=list)
    licence: str = ""
    licence_url: str = ""
    format: int = FORMAT

    @property
    def name(self) -> str:
        return PurePosixPath(self.path).name

    @property
    def kind(self) -> str:
        """The product, in words."""
        return _KINDS.get(self.product, "File")

    @property
    def media_type(self) -> str:
        return "application/gzip" if self.product == DOI_LIST.name else "application/zip"

    def path_of(self, version: Version) -> str:
        """Return where a version is served."""
        return self.path if version is self.versions[0] else earlier_path(self.path, version.number)

    def describe_from(self, file: Location) -> None:
        """Take the title, abstract, creators and licence from a zip's EML."""
        with (
            file.open() as content,
            suppress(*UNREADABLE, KeyError, ValueError),
            zipfile.ZipFile(content) as packed,
        ):
            about = eml.read(packed.read(EML_FILE))
            self.title, self.description, self.creators = about.title, about.description, about.creators
            if licence := about.gbif_licence:
                self.licence, self.licence_url = licence.title, licence.url


def earlier_path(path: str, number: int) -> str:
    """Return where an earlier version of the file at `path` is served."""
    return f"{path}.versions/{number}-{PurePosixPath(path).name}"


def earlier_folder(file: Location) -> Location:
    """Return the folder in which a file's earlier versions are served."""
    return (file.parent / earlier_path(file.name, 0)).parent


def page_of(path: str) -> str:
    """Return the page of a file's dataset. The products that were exported into one folder share theirs."""
    file = PurePosixPath(path)
    if file.name not in _IN_A_FOLDER:
        return f"{path}.html"
    return str(file.with_name(INDEX)) if file.parent.name else "dataset.html"


def read_listing(file: Location) -> Listing | None:
    """Return a stored listing, if there is one."""
    try:
        listing = msgspec.json.decode(file.read_bytes(), type=Listing)
    except FileNotFoundError:
        return None
    except msgspec.DecodeError:
        raise BlockedError(f"{file} is damaged.", "Delete it, and export its dataset again.") from None
    if listing.format > FORMAT:
        raise BlockedError(f"{file} is from a later stackroom.", "Upgrade this one.")
    return listing


@dataclass(frozen=True)
class Dataset:
    """The `files` that share a `page`. The first describes it."""

    page: str
    files: list[Listing]

    @property
    def main(self) -> Listing:
        return self.files[0]

    @property
    def title(self) -> str:
        return self.main.title or self.main.path

    @property
    def newest(self) -> Version:
        return max((file.versions[0] for file in self.files), key=lambda version: version.number)

    def citation(self, address: str) -> str:
        """Return how to cite it, given its page's address."""
        creators = "; ".join(self.main.creators)
        parts = f"{creators} ({self.newest.moment.year})".strip(), self.title, f"Version {self.newest.number}"
        return ". ".join(re.sub(r"\.$", "", part) for part in (*parts, "Occurrence dataset")) + f". {address}"


def datasets_of(listings: Iterable[Listing]) -> list[Dataset]:
    """Group listings by their page."""
    order = {product: at for at, product in enumerate(_KINDS)}
    in_order = sorted(listings, key=lambda one: (page_of(one.path), order.get(one.product, len(order))))
    return [Dataset(page, [*files]) for page, files in groupby(in_order, lambda one: page_of(one.path))]
