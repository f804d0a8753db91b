"""One load of one item: from its package, or from its resource folder alone.

Nothing that the library has is touched until the new version is whole. Then come, in an order that a rerun
can pick up anywhere: the archive, the resource folder, the catalogue.
"""

import hashlib
import math
import posixpath
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, partial

from tasks.builder import archive, findings, gathering, making, merging, names, records, rescreening
from tasks.builder.catalogue import Catalogue
from tasks.builder.files import doubts
from tasks.builder.files.inventory import Archiving, File, Inventory
from tasks.builder.files.jobs import Workshop
from tasks.builder.files.plan import make_plan
from tasks.builder.gathering import Live
from tasks.builder.identifiers import Key
from tasks.builder.journal import Journal
from tasks.builder.languages import ocr_models
from tasks.builder.library import Library
from tasks.builder.making import Gathered
from tasks.builder.merging import Merged
from tasks.builder.mets.access import Access, narrowest, stated_access
from tasks.builder.mets.description import Description
from tasks.builder.mets.document import Mets
from tasks.builder.mets.rewriting import add_rights
from tasks.builder.mets.rules import check_mets
from tasks.builder.mets.structure import Folder
from tasks.builder.moving import unsafe_paths
from tasks.builder.outcome import Outcome, enter
from tasks.builder.workers import Workers
from tasks.builder.xml_files import read_xml
from tasks.common.findings import Finding
from tasks.common.formats.safe_xml import BadXmlError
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
    """A package that has passed validation. `received` is its METS as a file, and `rights` are its bag's."""

    files: Mapping[str, File]
    mets: Mets | None = None
    received: File | None = None
    archiving: Archiving | None = None
    warnings: tuple[Finding, ...] = ()
    rights: tuple[tuple[str, str], ...] = ()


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
        known = builder.catalogue.find(key)
        self._deleted = known if known and known.deleted else None
        self._volume = None if self._deleted else known
        self._live = Live(self._library.folder_of(key))
        self._archiving = delivered.archiving or self._live.inventory.archiving
        # The gate reports a suspect image, for as long as the item has it.
        self._findings = [one for one in delivered.warnings if one.code != findings.SUSPECT_IMAGE.code]
        self._is_defining = merging.defines_the_item(delivered.mets)
        self._manifest = cache(archive.md5s_in)

    def run(self) -> Outcome:
        """Raises RefusedError."""
        day, earlier = self._journal.notes.day, self._earlier_mets()
        if (mets := self._delivered.mets or earlier) is None:
            raise RefusedError(
                [findings.METS_UNREADABLE.about(self._key, "Its resource folder or METS is missing.")]
            )
        add_rights(mets, self._delivered.rights)
        asked = self._access_asked_for(mets, earlier)
        volume = records.starting_volume(self._key, self._volume, Description(mets), asked)
        if self._delivered.mets:
            self._findings += records.notes_on_access(self._volume, volume, mets, asked, day)
        if self._deleted:
            self._findings += records.keep_limits(self._deleted, volume)
        wanted_thumbnail = volume.main_thumbnail
        self._findings += records.pages_left_out(mets, earlier)
        labels = {} if self._is_defining else records.carry_over(mets, earlier)
        merged, gathered = self._gather(mets, earlier)
        files, start = gathered.files, merged.files
        arrived = [name for name, file in start.items() if file.arrival]
        replaced_words = doubts.mark_new_files(
            files, arrived, self._live.inventory, merged.lost_pages, self._settings
        )
        files |= self._received_mets()
        volume.archive = self._archive(start, gathered)
        present = Folder(files)
        gone = [name for name in (*start, *merged.left) if not present.get(name)]
        archived = {name: facts for name, facts in merged.archived.items() if not present.get(name)}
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
        self._findings += records.not_shown(mets, parts, self._delivered.files)
        self._findings += records.still_withdrawn(volume, self._delivered.files)
        written |= self._backups(written[self._key.mets_name])
        volume.loads = max(self._live.inventory.version, self._volume.loads if self._volume else 0) + 1
        inventory = Inventory(self._archiving, parts, archived, volume.loads, replaced_words=replaced_words)
        written[names.INVENTORY] = inventory.to_bytes()
        volume.owed = gathered.owed
        sizes = [facts.size for facts in parts.values()] + [len(data) for data in written.values()]
        volume.kilobytes = math.ceil(sum(sizes) / 1024)
        outcome = Outcome(
            volume,
            hashlib.md5(written[names.INVENTORY], usedforsecurity=False).hexdigest(),
            (self._volume.flags or 1) if self._volume else 0,
            wanted_thumbnail,
            records.browse_values(Description(mets)),
            self._findings,
            {"pages_made": gathered.pages_made, "pages_reused": gathered.pages_reused},
            asked,
            has_lost_files=bool(gone or changed),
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

    def _access_asked_for(self, mets: Mets, earlier: Mets | None) -> Access:
        """What the METS asks for. The item's own is not asked again, since staff may have overruled it."""
        day = self._journal.notes.day
        if self._volume is None:
            return narrowest(stated_access(one, day) for one in (mets, earlier) if one)
        asked = [stated_access(mets, day)] if self._delivered.mets or self._delivered.rights else []
        if not self._volume.screened:
            catalogue, stated = self._builder.catalogue, stated_access(earlier or mets, day)
            asked.append(rescreening.access_overlooked(self._library, catalogue, self._volume, stated))
        return narrowest(asked)

    def _gather(self, mets: Mets, earlier: Mets | None) -> tuple[Merged, Gathered]:
        """The files that the load starts from, and those that it ends with."""
        settings, merged = self._settings, self._merge(mets, earlier)
        start = merged.files
        plan = make_plan(
            start, merging.downloads_in(mets, start), settings, merging.listed_pages(mets, start)
        )
        if faults := gathering.too_many_pages(plan, settings):
            raise RefusedError(faults)
        models = ocr_models(Description(mets).languages, settings.ocr_models, settings.ocr_language)
        gathered = making.make_missing(plan, Workshop(settings, self._journal.bench, models), self._workers)
        self._findings += [*gathered.findings, *making.notes_on(start)]
        if findings.faults(self._findings):
            raise RefusedError(self._findings)
        return merged, gathered

    def _merge(self, mets: Mets, earlier: Mets | None) -> Merged:
        settings, live = self._settings, self._live
        trust = not (self._volume and not self._volume.is_vetted)
        kept, faults = gathering.examine_live(
            live, Folder(self._delivered.files), settings, self._workers, trust
        )
        delivered = self._wanted(self._delivered.files)
        dropped = merging.no_longer_listed(mets, self._received(), delivered) if self._is_defining else set()
        delivered = {name: file for name, file in delivered.items() if name not in dropped}
        known = [*live.inventory.archived, *kept, *delivered]
        merged = merging.merge(
            merging.with_pages_named_apart(self._wanted(kept), mets, known),
            gathering.as_known(merging.with_pages_named_apart(delivered, mets, known), live.inventory),
            live.inventory,
            folder=live.folder,
            settings=settings,
            is_defining=self._is_defining,
            listed=merging.listed_pages(earlier or mets, known),
            dropped=dropped,
            volume=self._volume or self._deleted,
        )
        faults = [fault for fault in findings.faults(faults) if fault.subject not in merged.left]
        if faults := faults + unsafe_paths(live.folder):
            raise RefusedError(_in_resource_folder(faults))
        before = live.inventory.archived | live.inventory.files
        lost = dropped | {name for name in merged.left if not (name in before and before[name].source)}
        if lost := {name for name in lost if names.as_delivered(name) not in delivered}:
            self._findings.append(
                findings.FILES_REPLACED.about(self._key, f"No longer in it: {names.listing(lost)}.")
            )
        return merged

    def _wanted(self, files: Mapping[str, File]) -> dict[str, File]:
        return {
            f"{names.REPLACED}/{name}" if gathering.is_rewritten(name) else name: file
            for name, file in files.items()
            if not names.matches(self._settings.omit_from_archive, name)
        }

    def _received(self) -> Iterator[Mets]:
        """The METS of each earlier delivery."""
        for name in filter(names.is_received_mets, self._live.entries):
            with suppress(BadXmlError):
                yield Mets(read_xml(self._live.entries[name].location))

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
            if name in self._delivered.files or not (file.facts.deposit or names.is_reading(name))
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
        # So is one that the METS has dropped, or that has been given another name.
        originals |= {
            name: file for name, file in self._wanted(self._delivered.files).items() if name not in start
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
            outgoing,
            partial(staging.amend, staged, self._key.folder, names=new, drop=drop, commit_files=seals),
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
