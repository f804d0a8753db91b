"""Takes the rows of a batch to processing, each as a package, and then puts its sheet away."""

import posixpath
import re
from collections.abc import Container, Sequence
from datetime import date
from functools import cached_property, partial

from msgspec.structs import replace

from tasks.builder import findings, names
from tasks.builder.catalogue import Catalogue
from tasks.builder.catalogue.log import BuilderLog
from tasks.builder.gate.closing import close_as_asked
from tasks.builder.gate.notices import tell_of_faults
from tasks.builder.identifiers import Key
from tasks.builder.intake.checksums.stated import EXCERPT
from tasks.builder.intake.moving import Mover
from tasks.builder.intake.package import Package
from tasks.builder.intake.processing import free_name, packages_in
from tasks.builder.intake.sheets.access import limits_access
from tasks.builder.intake.sheets.assigning import Collections, give_keys, prefix_of, settle_rows
from tasks.builder.intake.sheets.batches import Batch
from tasks.builder.intake.sheets.describing import mets_of
from tasks.builder.intake.sheets.packages import notes_if_unchanged
from tasks.builder.intake.sheets.planning import BatchPlan, PlannedRow, plan_batch
from tasks.builder.intake.sheets.progress import LeftBehind, Progress, ProgressFile
from tasks.builder.intake.sheets.records import RowRecord, read_record
from tasks.builder.intake.sheets.register import KnownItem, Register
from tasks.builder.library import InboundFolder, Library
from tasks.common.errors import Fault
from tasks.common.findings import Finding
from tasks.common.processes.batches import attempt
from tasks.common.storage.base import RECORDS
from tasks.common.summary import Summary
from tasks.common.text import digest, printable

_LONGEST_FOLDER_NAME = 60
_LEFT = "left in inbound"


class BatchTaker:
    """Takes the batches of one poll, and adds what it did to the summary.

    `closed` gains the items that a row has closed although it could not be loaded.
    """

    _progress: ProgressFile

    def __init__(self, library: Library, catalogue: Catalogue, mover: Mover, summary: Summary) -> None:
        self._library, self._catalogue, self._mover, self._summary = library, catalogue, mover, summary
        self.closed: list[Key] = []

    @cached_property
    def _register(self) -> Register:
        return Register(self._library, self._catalogue)

    @cached_property
    def _collections(self) -> Collections:
        return Collections(self._catalogue)

    def begin(self, folder: InboundFolder, batches: Sequence[Batch]) -> None:
        """Start on an inbound folder that has these batches, once its other packages are in processing."""
        vars(self).pop("_register", None)
        self._progress = ProgressFile(folder)
        self._progress.keep_only([batch.path for batch in batches])

    def take(self, folder: InboundFolder, batch: Batch, room: int | None, half_moved: Container[str]) -> None:
        """Move a batch's sound rows to processing, until that holds `room` packages. The rest stays."""
        before, found = self._progress.get(batch.path), list(batch.sheet.findings)
        if not batch.is_as_listed:
            self._summary.count(waiting=1)
            return
        if not prefix_of(folder.rules):
            message = "This folder allows only some BibIDs, and has no sheet_prefix for those of rows."
            found.append(findings.PREFIX_NOT_ALLOWED.about(batch.name, message))
        plan = plan_batch(batch, folder.rules.perform_checksum, before.taken, before.passed_over)
        # Once its rows are being mended, a sheet is no longer the one that was listed.
        found += [] if before.version else plan.sheet_faults()
        if findings.faults(found):
            self._note(batch, None, _LEFT, batch.name)
            self._report(batch, found)
            return
        plan.origins = before.origins
        due = [row for row in plan.rows if _is_due(row, before, batch.version)]
        sound = self._sound_rows(plan, due, before, found)
        later = self._for_later(folder, [row for row, _ in sound], room, half_moved)
        sound = [(row, record) for row, record in sound if row.record.row not in later]
        if sound:
            found += give_keys(sound, self._register, prefix_of(folder.rules))
            self._register.save()
        progress = replace(
            before,
            taken=before.taken | {row.record.path for row, _ in sound if row.files},
            passed_over=frozenset(printable(batch.within(file.relative)) for file in plan.unnamed),
            origins=plan.origins,
            doubted=frozenset(row.digest for row in due if row.rivals),
        )
        self._progress.put(batch.path, progress)
        left = later | {row.record.row for row in due if row.faults}
        for row, record in sound:
            if isinstance(fault := attempt(partial(self._take_row, folder, plan, row), record)[0], Fault):
                self._summary.fail(row.row.subject, fault)
                left.add(record.row)
        done = frozenset(row.digest for row in plan.rows if row.record.row not in left)
        self._progress.put(batch.path, replace(progress, version=batch.version, done=done))
        self._summary.count(waiting=len(later))
        self._report(batch, [*found, *plan.unnamed_findings()])
        if not (left or plan.unnamed or batch.closed) and batch.is_as_listed:
            self._put_away(folder, plan)

    def close_early(self, folder: InboundFolder, batch: Batch) -> None:
        """Give items the limits that a batch's rows ask for, while it waits for files that may yet come."""
        before, today = self._progress.get(batch.path), date.today()
        if before.closed_early == batch.version or not prefix_of(folder.rules):
            return
        if any(limits_access(row.record, today) for row in batch.sheet.rows):
            plan = plan_batch(batch, False, before.taken, before.passed_over)
            due = [row for row in plan.rows if _is_due(row, before, batch.version)]
            for row, record in settle_rows(plan, due, self._register, before):
                if limits_access(row.record, today):
                    self._summary.findings += self._close(row, record)
        self._progress.put(batch.path, replace(before, closed_early=batch.version))

    def _for_later(
        self, folder: InboundFolder, rows: Sequence[PlannedRow], room: int | None, half_moved: Container[str]
    ) -> set[int]:
        """The numbers of the rows past the poll's limit, and of those whose last move is unfinished."""
        stuck = {
            row.record.row
            for row in rows
            if row.key
            and any(str(folder.processing / one) in half_moved for one in self._register.packages_of(row.key))
        }
        if room is None:
            return stuck
        with_files = [row.record.row for row in rows if row.files]
        return stuck.union(with_files[max(0, room - len(packages_in(folder.processing))) :])

    def _sound_rows(
        self, plan: BatchPlan, due: Sequence[PlannedRow], before: Progress, found: list[Finding]
    ) -> list[tuple[PlannedRow, RowRecord]]:
        """Return the rows that can be taken, with their records. `found` gains the others' faults."""
        sound = []
        found += [row.package_note for row in due if row.is_for_a_package]
        for row, record in settle_rows(plan, due, self._register, before) if due else ():
            if row.faults:
                found += [*row.faults, *self._close(row, record)]
                self._note(plan.batch, row.key, _LEFT, row.record.label)
            else:
                if row.key and limits_access(record, date.today()) and self._catalogue.is_held(row.key):
                    # Its package will wait, perhaps behind others that no poll looks past.
                    found += self._close(row, record)
                sound.append((row, record))
        return sound

    def _close(self, row: PlannedRow, record: RowRecord) -> list[Finding]:
        """Less access takes effect even if the row that asks for it has a fault."""
        today = date.today()
        may_close_its_rival = row.may_be_a_correction and limits_access(record, today)
        if key := row.rivals[0] if may_close_its_rival else row.key:
            record = replace(record, has_files=False, named_files=[])
            package = Package(str(key), self._library.resources, {}, "", key=key, row=record)
            package.mets = mets_of(record, key, today)
            if found := close_as_asked(self._catalogue, package, [], today):
                self.closed.append(key)
            return found
        online = (one for one in row.rivals if (volume := self._catalogue.get(one)) and volume.online)
        message = (
            f"{row.row.subject} asks for less access, and may be about this item, which is still online."
        )
        return [findings.STILL_ONLINE.about(one, message) for one in online if limits_access(record, today)]

    def _take_row(self, folder: InboundFolder, plan: BatchPlan, row: PlannedRow, record: RowRecord) -> None:
        assert row.key
        record = replace(record, item=str(row.key), collections=self._collections.codes_of(record))
        if item := self._register.known(row.key):
            _bring_up_to_date(item, record)
            if not row.files and self._needs_no_load(plan.batch, item, record):
                return
        texts = {names.DELIVERED_ROW: record.to_json()}
        if row.files and (excerpt := plan.checksums.excerpt(row.folder, row.paths)):
            texts[EXCERPT] = excerpt.decode()
        source = folder.inbound / row.folder if row.folder else folder.inbound
        target = folder.processing / free_name(str(row.key), self._register.packages_of(row.key))
        self._mover.move_files(source, row.files, target, texts)
        self._register.note_package(row.key, target)

    def _needs_no_load(self, batch: Batch, item: KnownItem, record: RowRecord) -> bool:
        """Whether a row that came without files has nothing to change. If so, the summary says why."""
        if not item.is_alive:
            result = "its files are in failures" if item.refused else "was deleted"
        elif item.waiting or not item.volume:
            # After a kill, the row may be in processing already.
            is_the_same = (
                record.says_the_same(item.record) and record.states_access == item.record.states_access
            )
            return is_the_same and not item.refused
        elif (notes := notes_if_unchanged(record, item.loaded, item.volume)) is None:
            return False
        else:
            result = "unchanged"
            self._summary.findings += notes
            self._summary.count(unchanged=1)
        self._note(batch, item.key, result, record.label)
        return True

    def _note(self, batch: Batch, key: Key | None, result: str, detail: str) -> None:
        name = str(key or printable(batch.path) or batch.name)
        self._summary.rows.append({"package": name, "class": "row", "result": result, "detail": detail})
        if result == _LEFT:
            self._summary.count(left_in_inbound=1)

    def _report(self, batch: Batch, found: list[Finding]) -> None:
        """Every summary and the desk have the findings. The log and staff's messages have them once."""
        self._summary.findings += found
        before = self._progress.get(batch.path)
        lasting = [one for one in found if findings.faults([one]) or one.code == findings.NOT_IN_SHEET.code]
        told = digest(sorted(map(str, lasting))) if lasting else ""
        if lasting and told != before.told:
            log = BuilderLog(self._catalogue)
            log.write(
                "Part of a batch stays in its inbound folder.", detail=batch.name, found=lasting, failed=True
            )
            title = f"Part of {batch.name} was not loaded"
            self._summary.findings += tell_of_faults(self._library.settings, title, lasting)
        left = LeftBehind.of(batch.sheets[0].relative, lasting) if lasting else None
        self._progress.put(batch.path, replace(before, told=told, left=left))

    def _put_away(self, folder: InboundFolder, plan: BatchPlan) -> None:
        """Move a sheet that has done its work to the archive, with the checksum lists of its batch alone."""
        batch, library = plan.batch, self._library
        root = library.archive / "sheets" if library.archive else library.resources / f"{RECORDS}/sheets"
        name = re.sub(r"[^\w-]+", "-", posixpath.basename(batch.path) or "inbound")[:_LONGEST_FOLDER_NAME]
        choices = (root / one for one in names.lettered(f"{date.today():%Y%m%d}_{name}"))
        target = next(one for one in choices if not one.is_folder())
        is_alone = batch.path and not (batch.packages or batch.batches)
        files = [
            one._replace(relative=batch.within(one.relative))
            for one in (*batch.sheets, *(plan.lists if is_alone else ()))
        ]
        self._mover.move_files(folder.inbound / batch.path if batch.path else folder.inbound, files, target)
        self._progress.drop(batch.path)
        self._summary.notes.append(
            f"Kept in {target}: {printable(names.listing([one.relative for one in files]))}."
        )


def _is_due(row: PlannedRow, before: Progress, version: str) -> bool:
    """A row that was dealt with is due only with files, or to limit access once its sheet is saved anew."""
    is_limiting = version != before.version and limits_access(row.record, date.today())
    return bool(row.files or row.faults or row.digest not in before.done or is_limiting)


def _bring_up_to_date(item: KnownItem, record: RowRecord) -> None:
    """Give an item's refused packages its newest row, or a retry would bring an older one back."""
    for package in item.refused:
        if old := read_record(file := package / names.DELIVERED_ROW):
            file.write_bytes(
                replace(record, has_files=old.has_files, named_files=old.named_files).to_json().encode()
            )
