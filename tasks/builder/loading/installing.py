"""Replaces the content of an item's resource folder by its next version, in a way that a rerun can finish."""

import posixpath
from collections.abc import Mapping
from functools import cache, partial

from tasks.builder import names
from tasks.builder.files.inventory import File
from tasks.builder.loading import archive
from tasks.builder.loading.inputs import LoadContext, LoadInputs
from tasks.builder.loading.journal import LoadJournal
from tasks.builder.loading.new_version import NewVersion
from tasks.builder.mets.structure import FileNames
from tasks.common.storage import Location, Write
from tasks.common.storage.deleting import Deletion, delete_files
from tasks.common.storage.staging import FileWriter, Staging
from tasks.common.storage.transfer import place


class Installer:
    """Installs the version of one load. It deletes a file that we did not make only once that has a copy."""

    def __init__(self, context: LoadContext, inputs: LoadInputs, journal: LoadJournal) -> None:
        self._context, self._inputs, self._journal = context, inputs, journal
        self._live, self._workers = inputs.live, context.workers
        self._manifest = cache(archive.md5s_in)

    def install(self, version: NewVersion) -> None:
        """Put a version in the resource folder. Its outcome is noted in the journal before it appears."""
        staging = Staging(self._context.library.resources)
        last = [names.INVENTORY, self._inputs.key.mets_name]
        if staging.can_publish_directly and not self._live.entries:
            self._write_in_place(version, staging, last)
        else:
            self._stage_and_amend(version, staging, last)

    def _write_in_place(self, version: NewVersion, staging: Staging, last: list[str]) -> None:
        writers: dict[str, FileWriter] = {
            name: partial(place, file.location) for name, file in version.files.items()
        }
        writers |= {name: partial(_write, data) for name, data in version.records.items() if name not in last}
        self._note(version)
        staging.publish_directly(
            self._inputs.key.folder, writers, {name: version.records[name] for name in last}
        )

    def _stage_and_amend(self, version: NewVersion, staging: Staging, last: list[str]) -> None:
        inputs, live, files, staged = self._inputs, self._live, version.files, staging.new_folder()
        moving = {name: file.location for name, file in files.items() if file.location != live.folder / name}
        drop = [
            name
            for name in live.entries
            if name not in files and name not in version.records
            if names.is_rewritten(name) or names.is_content(name)
        ]
        outgoing = self._outgoing([*drop, *(live.entries.keys() & moving.keys())], files, moving, staged)
        delivered = inputs.delivered.md5s
        self._workers.map(
            _place, [(source, staged / name, source in delivered) for name, source in moving.items()]
        )
        for name, data in version.records.items():
            (staged / name).write_bytes(data, Write.STAGE)
        self._note(version)
        new = [*moving, *version.records]
        delete_files(
            outgoing,
            partial(staging.amend, staged, inputs.key.folder, names=new, drop=drop, commit_files=last),
        )

    def _note(self, version: NewVersion) -> None:
        inputs, self._journal.notes.outcome = self._inputs, version.outcome
        self._journal.save()
        if inputs.volume and not inputs.volume.flags:
            # Until the catalogue knows the new files, none of them may reach the web.
            with self._context.catalogue.editing([inputs.key]) as [edit]:
                edit.volume.flags += 1
        self._context.check_locks()

    def _outgoing(
        self, going: list[str], files: Mapping[str, File], moving: dict[str, Location], staged: Location
    ) -> list[Deletion]:
        """The files that this version drops or replaces and that we did not make, each with a copy.

        One that neither the new version nor the archive has joins `moving`, to be kept among the backups.
        """
        live, deletions, uploads = self._live, [], {}
        omitted = partial(names.matches, self._inputs.settings.omit_from_archive)
        going = [name for name in going if not (names.is_rewritten(name) or omitted(name))]
        staying = {
            file.facts.md5: (staged if name in moving else live.folder) / name for name, file in files.items()
        }
        sources = [live.entries[name].location for name in going]
        for name, source, md5 in zip(going, sources, self._workers.map(_md5, sources), strict=True):
            if (known := live.inventory.files.get(name)) and known.source and known.md5 == md5:
                continue
            if (copy := staying.get(md5) or self._in_the_archive(name, md5)) is None:
                taken = FileNames([*live.entries, *moving])
                stem, extension = posixpath.splitext(
                    f"{names.REPLACED}/{name.removeprefix(names.REPLACED + '/')}"
                )
                kept = next(one for one in names.lettered(stem, extension) if not taken.get(one))
                moving[kept], copy = source, staged / kept
            elif not known and md5 not in staying:
                uploads[source] = md5
            deletions.append(Deletion(source, [copy]))
        if uploads:
            # A master that staff put here is a source, as a delivered one is.
            replicated = self._context.replicate([self._context.catalogue.item_id(self._inputs.key)])
            for source, md5 in uploads.items():
                replicated.must_have(source, md5)
        return deletions

    def _in_the_archive(self, name: str, md5: str) -> Location | None:
        """A copy that has just been read back, in this load's deposits or in the one that the file names."""
        known, root = self._live.inventory.files.get(name), self._context.library.archive
        if root is None:
            return None
        for deposit in filter(None, (*self._journal.notes.deposits, known.deposit if known else "")):
            for path in (path for path, its in self._manifest(root / deposit).items() if its == md5):
                if all(archive.holds(root / deposit, {path: md5}, self._workers)):
                    return root / deposit / path
        return None


def _write(data: bytes, file: Location) -> None:
    file.write_bytes(data)


def _md5(file: Location) -> str:
    return file.md5()


def _place(move: tuple[Location, Location, bool]) -> None:
    """A delivered file is copied, since a link would keep its sender's ownership and permissions."""
    source, target, is_delivered = move
    place(source, target, may_link=not is_delivered)
