"""What happens to one package, or to one item that needs more work, from its validation to its log entry."""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import date
from functools import partial

from tasks.builder import events, findings, names
from tasks.builder.catalogue.holds import as_finding
from tasks.builder.catalogue.log import BuilderLog
from tasks.builder.catalogue.volume import Volume
from tasks.builder.files import gathering
from tasks.builder.files.inventory import SCREENING, Archiving
from tasks.builder.findings import in_order
from tasks.builder.gate import rescreening
from tasks.builder.gate.closing import close_as_asked
from tasks.builder.gate.notices import tell_of_faults, tell_of_holds
from tasks.builder.gate.review import why_not_public
from tasks.builder.identifiers import FIRST_VID, Key
from tasks.builder.intake import dismissing, refusals
from tasks.builder.intake.moving import Mover
from tasks.builder.intake.package import Package, delivered_files
from tasks.builder.intake.processing import ClaimedPackage
from tasks.builder.intake.readers import read_package
from tasks.builder.intake.validation import folder_faults, infections
from tasks.builder.loading import rows
from tasks.builder.loading.discarding import LoadedPackage, discard, plan_discarding
from tasks.builder.loading.inputs import LoadContext, RefusedError, ValidPackage
from tasks.builder.loading.journal import LoadJournal
from tasks.builder.loading.load import load_item, save, unsaved_outcome
from tasks.builder.loading.outcome import Outcome
from tasks.builder.mets.document import PackageClass
from tasks.builder.mets.rewriting import new_mets
from tasks.builder.settings import InboundRules
from tasks.common.errors import Fault, StackroomError
from tasks.common.findings import Finding
from tasks.common.text import plural, printable
from tasks.items.findings import ON_HOLD
from tasks.items.preservation.replicated import NotReplicatedError

LOADED, REFRESHED, DELETED, REFUSED, HELD = "loaded", "refreshed", "deleted", "refused", "held"
UNCHANGED = "unchanged"
_REQUEST = f"{names.BACKUPS}/delete_request"


@dataclass(frozen=True, slots=True)
class HandlingResult:
    """What became of a package or an item. `result` is one of the words above, such as LOADED."""

    name: str
    result: str
    package_class: PackageClass
    key: Key | None
    findings: list[Finding] = field(default_factory=list)
    counts: dict[str, int] = field(default_factory=dict)
    detail: str = ""
    kept_because: Fault | None = None
    """Why a package that was loaded must stay in processing for now."""

    @property
    def changes_the_outputs(self) -> bool:
        """Whether the web and Solr should catch up with its item now. Even a refusal can close one."""
        closing = (findings.TAKEN_OFF_THE_WEB.code, findings.ACCESS_NARROWED.code)
        return self.result != REFUSED or any(one.code in closing for one in self.findings)


class Handler:
    """Works on the packages and items of one poll. Several threads may use it, each for another item."""

    def __init__(self, context: LoadContext, mover: Mover) -> None:
        self._context, self._mover = context, mover
        self._library, self._catalogue, self._settings = (
            context.library,
            context.catalogue,
            context.library.settings,
        )
        self._log = BuilderLog(context.catalogue)

    def read(self, claimed: ClaimedPackage) -> Package:
        """Read a package, and add what its inbound folder and the catalogue have against it."""
        package = read_package(
            claimed.location, claimed.name, self._library.schemas, self._catalogue.has_later_volumes
        )
        rules = claimed.folder.rules
        if package.work:
            rules = _as_assigned(package, claimed)
        if (
            package.lacks_metadata
            and not package.key
            and rules.new_item_prefix
            and rules.allow_folders_no_metadata
        ):
            self._describe(package, rules.new_item_prefix)
            rules = rules.model_copy(update={"bibid_prefixes": []})
        volume = self._catalogue.find(package.key) if package.key else None
        if package.row:
            rules = rows.rules_for(rules)
            rows.fit_to_item(package, volume, self._library)
        # A delete that was interrupted has already marked its item.
        exists = volume is not None and (
            not volume.deleted or volume.load == self._journal(claimed, package).notes.token
        )
        package.findings += folder_faults(package, rules, exists)
        return package

    def _describe(self, package: Package, prefix: str) -> None:
        """Make a new archival item of a folder with an ordinary name."""
        key = package.key = Key(self._catalogue.reserve_bibid(prefix, package.fingerprint), FIRST_VID)
        package.mets = new_mets(
            key, package.name, self._settings.institution_code, self._settings.institution
        )
        plain = {name: names.without_extra_dots(name) for name in package.files}
        if len(set(map(names.folded, plain.values()))) == len(plain):
            package.files = {plain[name]: entry for name, entry in package.files.items()}

    def _journal(self, claimed: ClaimedPackage, package: Package) -> LoadJournal:
        assert package.key
        return LoadJournal(self._library, package.key, package.fingerprint, claimed.folder_name)

    def handle(self, claimed: ClaimedPackage, package: Package) -> HandlingResult:
        """Load a package, carry out its delete, or refuse it. One whose Item is on hold is left."""
        key = package.key
        if key and self._catalogue.is_held(key):
            return HandlingResult(
                claimed.name, HELD, package.package_class, key, [ON_HOLD.about(self._catalogue.item_id(key))]
            )
        try:
            if key is None or findings.faults(package.findings):
                self._examine(claimed, package, thorough=True)
                raise RefusedError(package.findings)
            journal = self._journal(claimed, package)
            if package.package_class is PackageClass.DELETE:
                handled = self._delete(claimed, key, journal)
                self._dismiss_superseded(package, key)
                return handled
            if repeat := rows.repeat_of_item(self._context, claimed, package, journal.notes):
                return self._drop_repeat(package, repeat)
            md5s = {}
            if (outcome := unsaved_outcome(self._context, key, journal)) is None:
                delivered = self._validate(claimed, package)
                md5s, outcome = delivered.md5s, load_item(self._context, key, journal, delivered)
        except RefusedError as refusal:
            return self._reject(claimed, package, in_order(refusal.findings))
        handled = self._finish(key, journal, outcome, LOADED, package.package_class)
        if package.row:
            handled = replace(handled, detail=f"{package.row.label}: {handled.detail}")
        self._context.check_locks()
        self._dismiss_superseded(package, key)
        try:
            if not package.has_changed:
                self._discard(LoadedPackage(self._library, claimed, key, journal.notes.deposits, md5s))
        except NotReplicatedError as error:
            return replace(handled, kept_because=Fault.of(error))
        journal.close()
        return handled

    def _drop_repeat(self, package: Package, repeat: LoadedPackage) -> HandlingResult:
        assert package.row
        handled = HandlingResult(
            package.name,
            UNCHANGED,
            package.package_class,
            repeat.key,
            package.findings,
            detail=package.row.label,
        )
        self._context.check_locks()
        self._dismiss_superseded(package, repeat.key)
        try:
            self._discard(repeat)
        except NotReplicatedError as error:
            return replace(handled, kept_because=Fault.of(error))
        return handled

    def _discard(self, loaded: LoadedPackage) -> None:
        workers = self._context.workers
        if (planned := workers.map(plan_discarding, [loaded])[0]) is not None:
            replicated = self._context.replicate([self._catalogue.item_id(loaded.key)])
            for deletion, md5 in planned:
                if not deletion.is_unwanted:
                    replicated.must_have(deletion.source, md5)
            workers.map(partial(discard, loaded), [[deletion for deletion, _ in planned]])

    def _dismiss_superseded(self, package: Package, key: Key) -> None:
        # A refused copy that cannot be read or marked just stays listed.
        with suppress(OSError, StackroomError):
            for refused in dismissing.superseded_by(package, key, self._library):
                dismissing.dismiss(refused, "A later copy was accepted.")
                self._log.write("A refused copy is no longer listed.", key, detail=refused.name)

    def _examine(self, claimed: ClaimedPackage, package: Package, thorough: bool) -> ValidPackage:
        rules = claimed.folder.rules
        files = gathering.examine_package(
            package, self._settings, rules.perform_checksum, self._context.workers, thorough
        )
        received = files.pop(package.mets_name, None)
        found, rights = tuple(package.findings), tuple(package.stated.access)
        return ValidPackage(
            files, package.mets, received, Archiving.of(rules), found, rights, package.row_change
        )

    def _validate(self, claimed: ClaimedPackage, package: Package) -> ValidPackage:
        # Before any parser is given them.
        files = (
            {name: file.location for name, file in delivered_files(claimed.location, claimed.name).items()}
            if self._context.clamd
            else {}
        )
        if infected := infections(self._context.clamd, files, self._context.workers):
            raise RefusedError([*infected, *package.findings])
        delivered = self._examine(claimed, package, thorough=False)
        if findings.faults(package.findings):
            self._examine(claimed, package, thorough=True)
            raise RefusedError(package.findings)
        return delivered

    def _finish(
        self, key: Key, journal: LoadJournal, outcome: Outcome, result: str, kind: PackageClass
    ) -> HandlingResult:
        found, before = [*outcome.findings, *outcome.volume.blockers()], self._catalogue.get(key)
        # Told before it is saved: a kill may then repeat the message, but cannot lose it.
        found += tell_of_holds(
            self._settings, key, list(map(as_finding, outcome.new_holds(before, self._settings)))
        )
        save(self._context, key, journal, outcome, str(kind))
        if after := self._catalogue.get(key):
            found += [one for one in map(as_finding, after.open_holds(self._settings)) if one not in found]
            if before and before.online and not after.online:
                found.append(
                    findings.TAKEN_OFF_THE_WEB.about(key, " ".join(why_not_public(after, self._settings)))
                )
        self._log.clear_errors(key)
        self._log.write(f"{result.title()}.", key, kind, detail=outcome.volume.title, found=found)
        return HandlingResult(
            str(key), result, kind, key, found, outcome.counts, plural(outcome.volume.pages, "page")
        )

    def _reject(self, claimed: ClaimedPackage, package: Package, found: list[Finding]) -> HandlingResult:
        key, kind = package.key, package.package_class
        found = found + close_as_asked(self._catalogue, package, found, date.today())
        if key:
            self._catalogue.record_failure(key, found)
        self._log.write("Moved to failures.", key, kind, detail=claimed.name, found=found, failed=True)
        found = found + tell_of_faults(self._settings, f"{printable(claimed.name)} was not loaded", found)
        self._context.check_locks()
        target = refusals.reject(claimed, key, found, self._mover, self._settings)
        return HandlingResult(
            claimed.name,
            REFUSED,
            kind,
            key,
            found,
            detail=str(target / f"{claimed.name}{names.FAILURE_REPORT}"),
        )

    def _delete(self, claimed: ClaimedPackage, key: Key, journal: LoadJournal) -> HandlingResult:
        notes, library = journal.notes, self._library
        if not notes.holding:
            choices = names.lettered(f"{key}_{notes.day:%Y%m%d}")
            notes.holding = next(name for name in choices if not (library.deleted / name).is_folder())
            journal.save()
        with self._catalogue.editing([key]) as [edit]:
            if (volume := edit.volume).load != notes.token:
                volume.deleted, volume.load = True, notes.token
                volume.aggregations, edit.browse_values = [], {}
                volume.flags, volume.owed, volume.attention, volume.records_due = 0, [], "", False
                volume.make_outputs_due()
                edit.record(
                    events.WITHDRAWN, f"Its files are held in {notes.holding}. The archive keeps its copies."
                )
        self._context.check_locks()
        holding, folder = library.deleted / notes.holding, library.folder_of(key)
        if folder.walk():
            self._mover.move_folder(folder, holding)
        folder.prune(up_to=library.resources)
        self._log.write("Deleted.", key, PackageClass.DELETE, detail=str(holding))
        self._mover.move_folder(claimed.location, holding / _REQUEST)
        journal.close()
        return HandlingResult(str(key), DELETED, PackageClass.DELETE, key, detail=str(holding))

    def refresh(self, volume: Volume) -> HandlingResult:
        """Load an item again from its resource folder alone."""
        key, kind = volume.key, PackageClass.ADDITIONAL_WORK
        if self._catalogue.is_held(key):
            found = [ON_HOLD.about(self._catalogue.item_id(key))]
            if rescreening.is_online_unscreened(self._library, volume):
                with self._catalogue.editing([key]) as [edit]:
                    found += _taken_off_if_unscreened(
                        edit.volume, "It cannot be screened while it is on hold."
                    )
            return HandlingResult(volume.id, HELD, kind, key, found)
        journal = LoadJournal(self._library, key, f"after {volume.load}", "")
        try:
            outcome = unsaved_outcome(self._context, key, journal)
            outcome = outcome or load_item(self._context, key, journal, ValidPackage({}))
        except RefusedError as refusal:
            return self._give_up(volume, findings.faults(in_order(refusal.findings)))
        handled = self._finish(key, journal, outcome, REFRESHED, kind)
        journal.close()
        return handled

    def _give_up(self, seen: Volume, faults: list[Finding]) -> HandlingResult:
        key, kind = seen.key, PackageClass.ADDITIONAL_WORK
        with self._catalogue.editing([key]) as [edit]:
            edit.volume.flags = max(0, edit.volume.flags - seen.flags)
            edit.volume.attention = " ".join(f"{one.subject}: {one.message}" for one in faults[:5])
            taken_off = _taken_off_if_unscreened(edit.volume, "Its files could not be screened.")
            edit.record(events.BULK_LOADED, "The resource folder needs attention.", faults, failed=True)
        self._log.write("The resource folder needs attention.", key, kind, found=faults, failed=True)
        found = [findings.NEEDS_ATTENTION.about(key, edit.volume.attention), *taken_off]
        found += tell_of_faults(self._settings, f"{key.did} needs attention", faults)
        return HandlingResult(str(key), REFUSED, kind, key, found)


def _as_assigned(package: Package, claimed: ClaimedPackage) -> InboundRules:
    """Give an export the item that it was assigned. Return its folder's rules, less those on its name."""
    package.key = claimed.key
    package.findings += claimed.faults
    allowed = tuple(rows.rules_for(claimed.folder.rules).bibid_prefixes)
    if claimed.key and allowed and not claimed.key.bibid.startswith(allowed):
        message = f"It is {claimed.key}, and this folder allows {', '.join(allowed)}."
        package.findings.append(findings.PREFIX_NOT_ALLOWED.about(package.name, message))
    return claimed.folder.rules.model_copy(update={"bibid_prefixes": []})


def _taken_off_if_unscreened(volume: Volume, why: str) -> list[Finding]:
    if not (volume.online and volume.screened < SCREENING):
        return []
    volume.online = False
    volume.make_outputs_due()
    return [findings.TAKEN_OFF_THE_WEB.about(volume.key, why)]
