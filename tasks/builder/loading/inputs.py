"""What a load starts from: the library, the delivery, and the item as it stands."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date

from tasks.builder import findings, names
from tasks.builder.catalogue import Catalogue
from tasks.builder.catalogue.volume import Volume
from tasks.builder.files import gathering, merging
from tasks.builder.files.inventory import Archiving, File
from tasks.builder.files.resource_folder import ResourceFolder
from tasks.builder.gate import rescreening
from tasks.builder.identifiers import Key
from tasks.builder.intake.moving import unsafe_paths
from tasks.builder.intake.sheets.records import RowChange
from tasks.builder.intake.validation import infections
from tasks.builder.library import Library
from tasks.builder.loading.mending import without_damage
from tasks.builder.mets.access import Access, stated_access
from tasks.builder.mets.document import Mets
from tasks.builder.mets.rewriting import add_rights
from tasks.builder.mets.rules import check_mets
from tasks.builder.mets.structure import FileNames
from tasks.builder.settings import BuilderSettings
from tasks.builder.workers import Workers
from tasks.builder.xml_files import read_xml
from tasks.common.findings import Finding
from tasks.common.formats.safe_xml import BadXmlError
from tasks.common.storage import Location
from tasks.items.preservation.replicated import Replicate


class RefusedError(Exception):
    """The content is at fault, and nothing was changed."""

    def __init__(self, found: list[Finding]) -> None:
        super().__init__(found)
        self.findings = found


@dataclass(frozen=True, slots=True)
class LoadContext:
    """What all the work of one poll shares. `check_locks` raises if the poll has lost its right to write.

    `clamd` is the address of the virus scanner, if one is set.
    """

    library: Library
    catalogue: Catalogue
    workers: Workers
    check_locks: Callable[[], None]
    replicate: Replicate
    clamd: str | None


@dataclass(frozen=True, slots=True)
class ValidPackage:
    """A package that has passed validation. `received` is its METS as a file, and `rights` are its bag's."""

    files: Mapping[str, File]
    mets: Mets | None = None
    received: File | None = None
    archiving: Archiving | None = None
    warnings: tuple[Finding, ...] = ()
    rights: tuple[tuple[str, str], ...] = ()
    row_change: RowChange | None = None

    @property
    def md5s(self) -> dict[Location, str]:
        """The MD5 of each of its files as it was read, the METS among them."""
        return {file.location: file.facts.md5 for file in (*self.files.values(), self.received) if file}


@dataclass(frozen=True)
class LoadInputs:
    """All that a load reads before it decides.

    `volume` is the item in the catalogue, unless it is new or `deleted`. `mets` is the delivered METS, or
    else the `earlier` one of the resource folder.
    """

    key: Key
    day: date
    settings: BuilderSettings
    delivered: ValidPackage
    volume: Volume | None
    deleted: Volume | None
    live: ResourceFolder
    mets: Mets
    earlier: Mets | None
    kept: dict[str, File]
    """The files of the resource folder that no delivered file has the name of."""
    kept_faults: list[Finding]
    """What is wrong with those files."""
    made_again: list[Finding]
    """The derivatives that were lost or damaged."""
    unsafe: list[Finding]
    """The links and devices in the resource folder."""
    listed_before: set[str]
    """The delivered files that the METS of an earlier delivery listed, if `mets` defines the item."""
    overlooked: Access | None
    """For an item that was never screened, the limits on access that its catalogue may lack."""

    @property
    def archiving(self) -> Archiving:
        """Which of the item's files the archive takes."""
        return self.delivered.archiving or self.live.inventory.archiving


def read_inputs(context: LoadContext, key: Key, day: date, delivered: ValidPackage) -> LoadInputs:
    """Read the item's catalogue entry and resource folder. Raises RefusedError if there is no METS to use."""
    library, settings = context.library, context.library.settings
    known, live = context.catalogue.find(key), ResourceFolder(library.folder_of(key))
    volume, deleted = (None, known) if known and known.deleted else (known, None)
    earlier = _earlier_mets(live, key, is_replaced=delivered.mets is not None)
    if (mets := delivered.mets or earlier) is None:
        raise RefusedError([findings.METS_UNREADABLE.about(key, "Its resource folder or METS is missing.")])
    add_rights(mets, delivered.rights)
    overlooked = None
    if volume and not volume.screened:
        stated = stated_access(earlier or mets, day)
        overlooked = rescreening.access_overlooked(library, context.catalogue, volume, stated)
    trust = volume is None or volume.is_vetted
    kept, found = gathering.examine_resource_folder(
        live, FileNames(delivered.files), settings, context.workers, trust
    )
    uploaded = {name: file.location for name, file in kept.items() if file.arrival}
    found += infections(context.clamd, uploaded, context.workers)
    kept, damage = without_damage(live, kept, FileNames(delivered.files), library.archive, context.workers)
    found += damage
    listed_before = set[str]()
    if merging.defines_the_item(delivered.mets):
        listed_before = _listed_before(live, FileNames(merging.wanted(delivered.files, settings)))
    return LoadInputs(
        key=key,
        day=day,
        settings=settings,
        delivered=delivered,
        volume=volume,
        deleted=deleted,
        live=live,
        mets=mets,
        earlier=earlier,
        kept=kept,
        kept_faults=findings.faults(found),
        made_again=[one for one in damage if one.code == findings.MADE_AGAIN.code],
        unsafe=unsafe_paths(live.folder),
        listed_before=listed_before,
        overlooked=overlooked,
    )


def _earlier_mets(live: ResourceFolder, key: Key, is_replaced: bool) -> Mets | None:
    """Return the resource folder's METS. A damaged one is a fault, unless the package replaces it."""
    if (name := live.mets_name(key.mets_name)) is None:
        return None
    try:
        mets = Mets(read_xml(live.entries[name].location))
        faults = findings.faults(check_mets(mets, name, None))
    except BadXmlError as error:
        faults = [findings.METS_UNREADABLE.about(name, str(error))]
    if faults and not is_replaced:
        raise RefusedError(in_resource_folder(faults))
    return None if faults else mets


def _listed_before(live: ResourceFolder, delivered: FileNames) -> set[str]:
    listed = set[str]()
    for name in filter(names.is_received_mets, live.entries):
        with suppress(BadXmlError):
            received = Mets(read_xml(live.entries[name].location))
            listed.update(filter(None, map(delivered.holds, received.files())))
    return listed


def in_resource_folder(faults: list[Finding]) -> list[Finding]:
    """Return the faults, each saying that it is in the resource folder and not in the package."""
    return [replace(fault, subject=f"{fault.subject} in the resource folder") for fault in faults]
