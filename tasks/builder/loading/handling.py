"""What happens to one package that has been read: it is loaded, carried out or refused."""

from contextlib import suppress
from dataclasses import replace
from datetime import date
from functools import partial

from tasks.builder import findings, names
from tasks.builder.catalogue.log import BuilderLog
from tasks.builder.findings import in_order
from tasks.builder.gate.closing import close_as_asked
from tasks.builder.gate.notices import tell_of_faults
from tasks.builder.identifiers import Key
from tasks.builder.intake import dismissing, refusals
from tasks.builder.intake.moving import Mover
from tasks.builder.intake.package import Package
from tasks.builder.intake.processing import ClaimedPackage
from tasks.builder.loading import rows
from tasks.builder.loading.deleting import delete_item
from tasks.builder.loading.discarding import LoadedPackage, discard, plan_discarding
from tasks.builder.loading.inputs import LoadContext, RefusedError
from tasks.builder.loading.load import load_item, unsaved_outcome
from tasks.builder.loading.reading import journal_of
from tasks.builder.loading.results import HELD, LOADED, REFUSED, UNCHANGED, HandlingResult, finish
from tasks.builder.loading.validating import refuse, validate
from tasks.builder.mets.document import PackageClass
from tasks.common.errors import Fault, StackroomError
from tasks.common.findings import Finding
from tasks.common.text import printable
from tasks.items.findings import ON_HOLD
from tasks.items.preservation.replicated import NotReplicatedError


class Handler:
    """Works on the packages of one poll. Several threads may use it, each for another item."""

    def __init__(self, context: LoadContext, mover: Mover) -> None:
        self._context, self._mover = context, mover
        self._library, self._catalogue, self._settings = (
            context.library,
            context.catalogue,
            context.library.settings,
        )
        self._log = BuilderLog(context.catalogue)

    def handle(self, claimed: ClaimedPackage, package: Package) -> HandlingResult:
        """Load a package, carry out its delete, or refuse it. One whose Item is on hold can only close it."""
        key = package.key
        if key and self._catalogue.is_held(key):
            found = [ON_HOLD.about(self._catalogue.item_id(key))]
            found += close_as_asked(self._catalogue, package, package.findings, date.today())
            return HandlingResult(claimed.name, HELD, package.package_class, key, found)
        try:
            if key is None or findings.faults(package.findings):
                refuse(self._context, claimed, package)
            journal = journal_of(self._context, claimed, package)
            if package.package_class is PackageClass.DELETE:
                handled = delete_item(self._context, self._mover, claimed, key, journal)
                self._dismiss_superseded(package, key)
                return handled
            if repeat := rows.repeat_of_item(self._context, claimed, package, journal.notes):
                return self._drop_repeat(package, repeat)
            md5s = {}
            if (outcome := unsaved_outcome(self._context, key, journal)) is None:
                delivered = validate(self._context, claimed, package)
                md5s, outcome = delivered.md5s, load_item(self._context, key, journal, delivered)
        except RefusedError as refusal:
            return self._reject(claimed, package, in_order(refusal.findings))
        handled = finish(self._context, key, journal, outcome, LOADED, package.package_class)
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
