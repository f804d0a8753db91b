"""The refused packages that await staff: choosing among them, and dismissing them from that list."""

from collections.abc import Iterator

from tasks.builder import events, findings, names
from tasks.builder.catalogue import Catalogue
from tasks.builder.catalogue.log import BuilderLog
from tasks.builder.gate.staff import signed
from tasks.builder.identifiers import Key, parse_key
from tasks.builder.intake import processing, refusals
from tasks.builder.intake.moving import THREADS
from tasks.builder.intake.package import Package
from tasks.builder.intake.processing import packages_in
from tasks.builder.intake.readers import read_package
from tasks.builder.library import InboundFolder, Library
from tasks.builder.mets.document import PackageClass
from tasks.common.errors import UsageError
from tasks.common.processes.batches import in_threads
from tasks.common.storage import Location
from tasks.common.text import suggestion
from tasks.items.ledger import interventions
from tasks.items.ledger.interventions import Intervention
from tasks.items.model import report_json
from tasks.items.shown import ChangedSinceShownError


def awaiting_staff(failures: Location) -> list[str]:
    """Return the packages in a failures folder, less those that were dismissed."""
    packages = processing.packages_in(failures)
    found = in_threads(lambda name: refusals.read_refusal(failures / name), packages, THREADS)
    return [name for name, refusal in zip(packages, found, strict=True) if not refusal.dismissed]


def dismiss(package: Location, why: str) -> None:
    """Note in a refused package's own data why nobody need look at it again."""
    refusals.write_refusal(package, refusals.read_refusal(package)._replace(dismissed=why))


def note_dismissal(catalogue: Catalogue, package: str, key: Key | None, by: Intervention) -> None:
    """Record who dismissed a package, in the log and in the history of its Item if it has one."""
    if key and catalogue.ledger.get(item := catalogue.item_id(key)):
        report = report_json(
            f"{package} is dismissed, and stays in failures. {by.reason}".strip(), why=by.reason
        )
        with catalogue.database.writing() as transaction:
            interventions.state_facts(transaction, item, by.agent, events.DISMISSED, [report])
    BuilderLog(catalogue).write("Dismissed by staff.", key, detail=signed(package, by))


def superseded_by(loaded: Package, key: Key, library: Library) -> Iterator[Location]:
    """Yield the refused packages whose work this one has done."""
    for failures in dict.fromkeys(folder.failures for folder in library.folders):
        for folder_name in failures.folders():
            name, place = processing.delivered_name(folder_name), failures / folder_name
            is_of_the_item = parse_key(name) == key or name.upper() in (key.bibid, loaded.name.upper())
            if is_of_the_item and not refusals.read_refusal(place).dismissed:
                refused = read_package(place, name)
                if refused.files and refused.key in (key, None) and _stands_for(loaded, refused):
                    yield place


def _stands_for(loaded: Package, refused: Package) -> bool:
    """A refused redaction must not drop out of sight because a new title, or an older copy, has loaded."""
    is_a_delete = [one.package_class is PackageClass.DELETE for one in (loaded, refused)]
    if any(is_a_delete):
        return all(is_a_delete)
    if _last_written(loaded) < _last_written(refused) or (
        loaded.lacks_metadata and not refused.lacks_metadata
    ):
        return False
    if refused.key is None or any(one.code == findings.NAME_MISMATCH.code for one in refused.findings):
        # It may be another item's, under the wrong name.
        return _sizes(refused).items() <= _sizes(loaded).items()
    is_whole = loaded.package_class is PackageClass.COMPLETE and bool(
        loaded.mets and (loaded.mets.status == "REPLACEMENT" or loaded.mets.files())
    )
    if refused.package_class is PackageClass.UPDATE:
        return is_whole or loaded.package_class is PackageClass.UPDATE
    return is_whole or {*map(names.page_stem, _sizes(refused))} <= {*map(names.page_stem, _sizes(loaded))}


def _last_written(package: Package) -> int:
    return max((file.changed for file in package.files.values()), default=0)


def _sizes(package: Package) -> dict[str, int]:
    """The sizes of the files that would be part of the item."""
    return {
        name: file.size
        for name, file in package.files.items()
        if not (names.is_record(name) or names.is_misnamed_mets(name))
    }


def choose_refused(
    library: Library, packages: list[str], shown: list[str] | None
) -> list[tuple[InboundFolder, str]]:
    """Return the refused packages of these names, or with no names all that await staff.

    `shown` has the digests of those that the person saw. Raises UsageError for one that has gone or changed.
    """
    return _as_shown(_in_failures(library, packages), shown)


def check_way_back(library: Library, folder: InboundFolder, name: str) -> None:
    """Raise UsageError unless it is known through which inbound folder a refused package came."""
    if sum(other.failures == folder.failures for other in library.folders) > 1:
        raise UsageError(
            f"Several inbound folders share {folder.failures}.", f"Move {name} to the right one yourself."
        )


def note_retry(catalogue: Catalogue, package: str, key: Key | None, by: Intervention) -> None:
    """Record who retried a package, in the log and in its Item's history.

    A package with a bad name has no Item, so only the log tells of that one.
    """
    if key:
        report = report_json(f"{package} is sent back to processing. {by.reason}".strip(), why=by.reason)
        with catalogue.database.writing() as transaction:
            interventions.state_facts(transaction, catalogue.item_id(key), by.agent, events.RETRIED, [report])
    BuilderLog(catalogue).write("Retried by staff.", key, detail=signed(package, by))


def _in_failures(library: Library, packages: list[str]) -> list[tuple[InboundFolder, str]]:
    """The packages of these names. With no names, all that await staff."""
    listed = packages_in if packages else awaiting_staff
    failed = [(folder, name) for folder in library.folders for name in listed(folder.failures)]
    wanted = {name.rstrip("/").rpartition("/")[2].upper() for name in packages}
    known = {name.upper() for _, name in failed}
    for name in sorted(wanted - known):
        raise UsageError(f"There is no {name} in failures.{suggestion(name, known)}", "Give a folder's name.")
    return [(folder, name) for folder, name in failed if not packages or name.upper() in wanted]


def _as_shown(
    chosen: list[tuple[InboundFolder, str]], shown: list[str] | None
) -> list[tuple[InboundFolder, str]]:
    """The packages that were shown. One of the same name in another folder is left, and a change refused."""
    if shown is None:
        return chosen
    seen = [
        (folder, name)
        for folder, name in chosen
        for package in [folder.failures / name]
        if refusals.refusal_digest(package, refusals.read_refusal(package).findings) in shown
    ]
    if changed := {name.upper() for _, name in chosen} - {name.upper() for _, name in seen}:
        raise ChangedSinceShownError(min(changed))
    return seen
