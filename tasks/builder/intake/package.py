"""The one kind of package that the loader takes."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from tasks.builder import names
from tasks.builder.files.examining import FileToExamine
from tasks.builder.identifiers import Key
from tasks.builder.intake.checksums import bags, premis
from tasks.builder.intake.checksums.stated import StatedChecksums
from tasks.builder.intake.dfg.records import Anchor, WorkRecord
from tasks.builder.intake.moving import listing
from tasks.builder.intake.refusals import is_report
from tasks.builder.intake.sheets.records import RowChange, RowRecord
from tasks.builder.mets.document import ListedFile, Mets, PackageClass
from tasks.builder.mets.structure import FileNames
from tasks.builder.xml_files import attribute
from tasks.common.findings import Finding
from tasks.common.storage import Entry, Location
from tasks.common.text import digest

ALGORITHMS = ("md5", "sha1", "sha256", "sha384", "sha512")


@dataclass
class Package:
    """A delivery as the loader takes it, whichever reader read it.

    `name` is its folder's as it was delivered, and `files` are by their names in the item. `mets` describes
    the item, and `mets_name` is the file that it came in, if any. `stated` is what its bag, sidecars and
    checksum lists say. `lacks_metadata` is true of a folder that has nothing but files. `row` is that of a
    metadata sheet, if one describes it, and `row_change` is what that does beyond its METS.
    """

    name: str
    location: Location
    files: dict[str, Entry]
    fingerprint: str
    mets: Mets | None = None
    mets_name: str = ""
    key: Key | None = None
    package_class: PackageClass = PackageClass.FILES
    findings: list[Finding] = field(default_factory=list)
    stated: StatedChecksums = field(default_factory=StatedChecksums)
    lacks_metadata: bool = False
    row: RowRecord | None = None
    row_change: RowChange | None = None
    work: WorkRecord | None = None
    """What an export is of, if that is all there is to know its item by."""
    work_names: list[str] = field(default_factory=list)
    """The names by which an anchor may know an export."""
    anchors: list[Anchor] = field(default_factory=list)
    """Those that came in it, with a volume or alone."""

    @property
    def has_changed(self) -> bool:
        """An upload that has its folder open can go on after the folder is moved."""
        now = delivered_files(self.location, self.name).values()
        return digest(self.location.name, listing(now)) != self.fingerprint

    def subjects(self, with_checksums: bool) -> list[FileToExamine]:
        """Return its files, each with the checksums that must be taken of it."""
        wanted = defaultdict[str, set[str]](set)
        for file, name in self.listed() if with_checksums else []:
            if name and algorithm_of(file) in ALGORITHMS:
                wanted[self.files[name].relative].add(algorithm_of(file))
        for checksum in self.all_stated().checksums if with_checksums else []:
            for path in checksum.paths:
                wanted[path].add(checksum.algorithm)
        return [
            FileToExamine(name, entry.location, tuple(sorted(wanted[entry.relative] - {"md5"})))
            for name, entry in self.files.items()
        ]

    def all_stated(self) -> StatedChecksums:
        """Return what is `stated`, and the PREMIS fixities in its METS."""
        listed = ((file, self.files[name].relative) for file, name in self.listed() if name)
        in_the_mets = premis.fixities(self.mets, self.mets_name, listed) if self.mets else ()
        return StatedChecksums([*self.stated.checksums, *in_the_mets], self.stated.files, self.stated.faults)

    def listed(self) -> Iterator[tuple[ListedFile, str | None]]:
        """Yield each file of the METS, with its name in the item if the package has it."""
        payload = bags.payload_folder([entry.relative for entry in self.files.values()])
        # A METS may list a sidecar, under the name that this had before it was set apart.
        spellings = {entry.relative.removeprefix(payload): name for name, entry in self.files.items()}
        spellings |= {name: name for name in self.files}
        folder = FileNames(spellings)
        for file in self.mets.files() if self.mets else []:
            yield file, spellings.get(folder.holds(file) or "")


def delivered_files(location: Location, name: str) -> dict[str, Entry]:
    """Return a package's files, less litter and our own reports on it."""
    entries = location.walk() or filter(None, [location.stat()])
    report = {stem + ending for stem in (location.name, name) for ending in names.FAILURE_FILES}
    return {
        one.relative: one
        for one in entries
        if not (names.is_junk(one.relative) or one.relative in report or is_report(one))
    }


def algorithm_of(file: ListedFile) -> str:
    """Return the algorithm of a listed file's checksum: as the METS names it, or else by its length."""
    by_length = dict(zip((32, 40, 64, 96, 128), ALGORITHMS, strict=True))
    stated = attribute(file.element, "CHECKSUMTYPE").replace("-", "")
    return stated or by_length.get(len(attribute(file.element, "CHECKSUM")), "md5")
