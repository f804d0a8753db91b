"""One load of one item: from its package, or from its resource folder alone.

Nothing that the library has is touched until the new version is whole. Then come, in an order that a rerun
can pick up anywhere: the archive, the resource folder, the catalogue.
"""

import hashlib
import math
import posixpath
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cache, partial

from tasks.builder import archive, findings, gathering, names, records
from tasks.builder.catalogue import Catalogue
from tasks.builder.files.inventory import Archiving, File, Inventory
from tasks.builder.files.jobs import Workshop
from tasks.builder.files.plan import make_plan
from tasks.builder.gathering import Gathered, Live
from tasks.builder.identifiers import Key
from tasks.builder.journal import Journal
from tasks.builder.languages import ocr_models
from tasks.builder.library import Library
from tasks.builder.mets.description import Description
from tasks.builder.mets.document import Mets
from tasks.builder.mets.rules import check_mets
from tasks.builder.mets.structure import Folder
from tasks.builder.moving import unsafe_paths
from tasks.builder.outcome import Outcome, enter
from tasks.builder.workers import Workers
from tasks.builder.xml_files import read_xml
from tasks.common.findings import Finding
from tasks.common.safe_xml import BadXmlError
from tasks.common.storage import Location, Write
from tasks.common.storage.deleting import Deletion, delete_files
from tasks.common.storage.staging import Staging
from tasks.common.storage.transfer import place
from tasks.items.model import StoredFolder


class RefusedError(Exception):
    """The content is at fault, and nothing was changed."""

    def __init__(self, found: list[Finding]) -> None:
        super().__init__(found)
        self.findings = found


@dataclass(frozen=True, slots=True)
class Builder:
    """What all the work of one poll shares. `check_locks` raises if the poll has lost its right to write."""

    library: Library
    catalogue: Catalogue
    workers: Workers
    check_locks: Callable[[], None]


@dataclass(frozen=True, slots=True)
class Delivered:
    """A package that has passed validation. `received` is its METS as a file."""

    files: Mapping[str, File]
    mets: Mets | None = None
    received: File | None = None
    archiving: Archiving | None = None
    warnings: tuple[Finding, ...] = ()


def unsaved_outcome(builder: Builder, key: Key, journal: Journal) -> Outcome | None:
    """That of an interrupted run which got as far as the resource folder."""
    outcome, inventory = journal.notes.outcome, builder.library.folder_of(key) / names.INVENTORY
    return outcome if outcome and inventory.exists() and inventory.md5() == outcome.seal else None


def save(builder: Builder, key: Key, journal: Journal, outcome: Outcome, what: str) -> None:
    root = builder.library.archive
    found = {name: archive.md5s_in(root / name) for name in journal.notes.deposits} if root else {}
    deposits = {name: StoredFolder(str(root / name), md5s) for name, md5s in found.items() if md5s and root}
    with builder.catalogue.editing([key]) as [edit]:
        if edit.volume.load != journal.notes.token:
            enter(edit, outcome, journal.notes.token, what, deposits)


class Load:
    def __init__(self, builder: Builder, key: Key, journal: Journal, delivered: Delivered) -> None:
        self._builder, self._key, self._journal, self._delivered = builder, key, journal, delivered
        self._library, self._settings, self._workers = (
            builder.library,
            builder.library.settings,
            builder.workers,
        )
        self._volume = builder.catalogue.get(key)
        self._live = Live(self._library.folder_of(key))
        self._archiving = delivered.archiving or self._live.inventory.archiving
        self._findings = list(delivered.warnings)
        self._manifest = cache(archive.md5s_in)

    def run(self) -> Outcome:
        """Raises RefusedError."""
        day, earlier = self._journal.notes.day, self._earlier_mets()
        if (mets := self._delivered.mets or earlier) is None:
            raise RefusedError(
                [findings.METS_UNREADABLE.about(self._key, "Its resource folder or METS is missing.")]
            )
        descriptions = [Description(one) for one in (mets, earlier) if one]
        volume = records.decide_access(self._key, self._volume, descriptions, day)
        if self._volume and self._delivered.mets:
            self._findings += records.overruled(self._volume, descriptions[0], day)
        wanted_thumbnail, labels = volume.main_thumbnail, records.carry_over(mets, earlier)
        start, gathered = self._gather(mets)
        files = gathered.files
        gone = [name for name in start if name not in files]
        files |= self._received_mets()
        volume.archive = self._archive(start, gathered)
        present = Folder(files)
        archived = {
            name: facts for name, facts in self._live.inventory.archived.items() if not present.get(name)
        }
        archived |= {name: files.pop(name).facts for name in self._deletable(gathered)}
        parts = {name: file.facts for name, file in files.items() if names.is_content(name)}
        vouched_for = self._delivered.files if self._delivered.mets else {}
        changed = gathered.made | {
            name for name, file in start.items() if file.arrival and name not in vouched_for
        }
        written = records.write_records(
            mets,
            volume,
            self._settings,
            present=parts,
            archived=archived,
            changed=changed,
            gone=gone,
            labels=labels,
        )
        written |= self._backups(written[self._key.mets_name])
        inventory = Inventory(self._archiving, parts, archived, self._live.inventory.version + 1)
        written[names.INVENTORY] = inventory.to_bytes()
        volume.owed = gathered.owed
        sizes = [facts.size for facts in parts.values()] + [len(data) for data in written.values()]
        volume.kilobytes = math.ceil(sum(sizes) / 1024)
        outcome = Outcome(
            volume,
            hashlib.md5(written[names.INVENTORY], usedforsecurity=False).hexdigest(),
            (self._volume.flags or 1) if self._volume else 0,
            wanted_thumbnail,
            records.texts_with_ssn(parts),
            records.browse_values(descriptions[0]),
            self._findings,
            {"pages_made": gathered.pages_made, "pages_reused": gathered.pages_reused},
        )
        self._publish(files, written, outcome)
        return outcome

    def _earlier_mets(self) -> Mets | None:
        """A package's own METS can replace a damaged one."""
        if (name := self._live.mets_name(self._key.mets_name)) is None:
            return None
        try:
            mets = Mets(read_xml(self._live.entries[name].location))
            faults = findings.faults(check_mets(mets, name, None))
        except BadXmlError as error:
            faults = [findings.METS_UNREADABLE.about(name, str(error))]
        if faults and not self._delivered.mets:
            raise RefusedError(_in_resource_folder(faults))
        return None if faults else mets

    def _gather(self, mets: Mets) -> tuple[dict[str, File], Gathered]:
        """The files that the load starts from, and those that it ends with."""
        settings, live = self._settings, self._live
        delivered = gathering.as_known(self._delivered.files, live.inventory)
        trust = not (self._volume and not self._volume.is_vetted)
        kept, faults = gathering.examine_live(live, Folder(delivered), settings, self._workers, trust)
        faults += unsafe_paths(live.folder)
        start = {
            f"{names.REPLACED}/{name}" if gathering.is_rewritten(name) else name: file
            for name, file in (kept | delivered).items()
            if not names.matches(settings.omit_from_archive, name)
        }
        plan = make_plan(start, gathering.downloads_in(mets, start), settings)
        if faults := _in_resource_folder(faults) + gathering.too_many_pages(plan, settings):
            raise RefusedError(faults)
        models = ocr_models(Description(mets).languages, settings.ocr_models, settings.ocr_language)
        gathered = gathering.make_missing(
            plan, Workshop(settings, self._journal.bench, models), self._workers
        )
        self._findings += [*gathered.findings, *gathering.locked_pdfs(start)]
        if findings.faults(self._findings):
            raise RefusedError(self._findings)
        return start, gathered

    def _free_name(self, before: str, after: str) -> str:
        taken = Folder([*self._live.entries, *self._delivered.files])
        return next(name for name in names.lettered(before, after) if not taken.get(name))

    def _received_mets(self) -> dict[str, File]:
        received = self._delivered.received
        return (
            {self._free_name(f"recd_{self._journal.notes.day:%Y_%m_%d}", ".mets.xml"): received}
            if received
            else {}
        )

    def _backups(self, new_mets: bytes) -> dict[str, bytes]:
        day, backups = self._journal.notes.day, dict[str, bytes]()
        for number, name in enumerate(filter(names.is_mets, self._live.entries)):
            if (old := self._live.entries[name].location.read_bytes()) != new_mets:
                stem = f"{names.BACKUPS}/{self._key}_{day.year}_{day.month}_{day.day}"
                backups[self._free_name(f"{stem}_{number}" if number else stem, ".mets.bak")] = old
        return backups

    def _deletable(self, gathered: Gathered) -> list[str]:
        """Once `_archive` has run, each of these has a copy that was read back in this load."""
        return [
            name
            for name, file in gathered.files.items()
            if self._library.archive and self._archiving.takes(name) and file.facts.deposit
            if names.matches(self._settings.delete_after_archive, name)
            if not (names.is_record(name) or name in gathered.unfinished)
        ]

    def _archive(self, start: Mapping[str, File], gathered: Gathered) -> str:
        """Deposits what is new, as it was delivered. Returns where, if there was anything."""
        root, files = self._library.archive, gathered.files
        if root is None:
            return ""
        for name in self._deletable(gathered):
            facts = files[name].facts
            if name in self._delivered.files or not all(
                archive.holds(root / facts.deposit, {name: facts.md5}, self._workers)
            ):
                files[name] = replace(files[name], facts=replace(facts, deposit=""))
        new = {
            name: file
            for name, file in files.items()
            if name in self._delivered.files or not file.facts.deposit
        }
        new = {
            name: file for name, file in new.items() if name in start or not name.startswith(names.BACKUPS)
        }
        # A supplied file that we cleaned or shrank is deposited as it came.
        originals = {
            name: start[name]
            for name in new
            if name in start and name in gathered.made and not start[name].facts.source
        }
        if not (
            chosen := {name: file for name, file in (new | originals).items() if self._archiving.takes(name)}
        ):
            return ""
        self._builder.check_locks()
        notes = self._journal.notes
        stem, catalogue = f"{self._key}_{notes.day:%Y%m%d}", self._builder.catalogue
        on_record = item.files if (item := catalogue.ledger.get(catalogue.item_id(self._key))) else {}
        folder = archive.deposit(
            root, stem, chosen, self._workers, on_record, notes.deposits, self._journal.save
        )
        for name, file in files.items():
            if name in chosen or (
                name.startswith(f"{names.ORIGINALS}/") and name.removeprefix(f"{names.ORIGINALS}/") in chosen
            ):
                files[name] = replace(file, facts=replace(file.facts, deposit=folder))
        return str(root / folder)

    def _publish(self, files: Mapping[str, File], written: Mapping[str, bytes], outcome: Outcome) -> None:
        live, staging = self._live, Staging(self._library.resources)
        staged = staging.new_folder()
        moving = {name: file.location for name, file in files.items() if file.location != live.folder / name}
        drop = [
            name
            for name in live.entries
            if name not in files
            and name not in written
            and (gathering.is_rewritten(name) or names.is_content(name))
        ]
        outgoing = self._outgoing([*drop, *(live.entries.keys() & moving.keys())], files, moving, staged)
        delivered = {
            file.location for file in (*self._delivered.files.values(), self._delivered.received) if file
        }
        self._workers(
            _place, [(source, staged / name, source in delivered) for name, source in moving.items()]
        )
        for name, data in written.items():
            (staged / name).write_bytes(data, Write.STAGE)
        self._journal.notes.outcome = outcome
        self._journal.save()
        if self._volume and not self._volume.flags:
            # Until the catalogue knows the new files, none of them may reach the web.
            with self._builder.catalogue.editing([self._key]) as [edit]:
                edit.volume.flags += 1
        self._builder.check_locks()
        seals = [names.INVENTORY, self._key.mets_name]
        new = [*moving, *written]
        delete_files(
            outgoing, partial(staging.amend, staged, self._key.folder, names=new, drop=drop, seals=seals)
        )

    def _outgoing(
        self, going: list[str], files: Mapping[str, File], moving: dict[str, Location], staged: Location
    ) -> list[Deletion]:
        """The files that this version drops or replaces and that we did not make, each with a copy.

        One that neither the new version nor the archive has joins `moving`, to be kept among the backups.
        """
        live, deletions = self._live, []
        omitted = partial(names.matches, self._settings.omit_from_archive)
        going = [name for name in going if not (gathering.is_rewritten(name) or omitted(name))]
        staying = {
            file.facts.md5: (staged if name in moving else live.folder) / name for name, file in files.items()
        }
        sources = [live.entries[name].location for name in going]
        for name, source, md5 in zip(going, sources, self._workers(_md5, sources), strict=True):
            if (known := live.inventory.files.get(name)) and known.source and known.md5 == md5:
                continue
            if (copy := staying.get(md5) or self._in_the_archive(name, md5)) is None:
                taken = Folder([*live.entries, *moving])
                stem, extension = posixpath.splitext(
                    f"{names.REPLACED}/{name.removeprefix(names.REPLACED + '/')}"
                )
                kept = next(one for one in names.lettered(stem, extension) if not taken.get(one))
                moving[kept], copy = source, staged / kept
            deletions.append(Deletion(source, [copy]))
        return deletions

    def _in_the_archive(self, name: str, md5: str) -> Location | None:
        """A copy that has just been read back, in this load's deposits or in the one that the file names."""
        known, root = self._live.inventory.files.get(name), self._library.archive
        if root is None:
            return None
        for deposit in filter(None, (*self._journal.notes.deposits, known.deposit if known else "")):
            for path in (path for path, its in self._manifest(root / deposit).items() if its == md5):
                if all(archive.holds(root / deposit, {path: md5}, self._workers)):
                    return root / deposit / path
        return None


def _md5(file: Location) -> str:
    return file.md5()


def _place(move: tuple[Location, Location, bool]) -> None:
    """A delivered file is copied, since a link would keep its sender's ownership and permissions."""
    source, target, is_delivered = move
    place(source, target, may_link=not is_delivered)


def _in_resource_folder(faults: list[Finding]) -> list[Finding]:
    return [replace(fault, subject=f"{fault.subject} in the resource folder") for fault in faults]
