"""What the package of a row does to the item that the library has."""

from collections.abc import Mapping
from datetime import date

from tasks.builder import findings, names
from tasks.builder.catalogue.volume import Volume
from tasks.builder.files.inventory import InventoryEntry, read_inventory
from tasks.builder.files.left_out import left_out_of, not_sent_again
from tasks.builder.files.resource_folder import ResourceFolder
from tasks.builder.intake.package import Package
from tasks.builder.intake.processing import ClaimedPackage
from tasks.builder.intake.sheets.assigning import prefix_of
from tasks.builder.intake.sheets.describing import set_status
from tasks.builder.intake.sheets.packages import notes_if_unchanged
from tasks.builder.intake.sheets.records import RowChange, read_record
from tasks.builder.library import Library
from tasks.builder.loading import archive
from tasks.builder.loading.discarding import LoadedPackage
from tasks.builder.loading.inputs import LoadContext
from tasks.builder.loading.journal import JournalState
from tasks.builder.mets.access import stated_access
from tasks.builder.mets.document import PackageClass
from tasks.builder.mets.rewriting import add_rights, new_mets
from tasks.builder.settings import InboundRules
from tasks.common.storage import Location


def rules_for(rules: InboundRules) -> InboundRules:
    """Return an inbound folder's rules for the package of a row, whose BibID the builder chose."""
    prefixes = [*rules.bibid_prefixes, *filter(None, [prefix_of(rules)])] if rules.bibid_prefixes else []
    return rules.model_copy(update={"bibid_prefixes": prefixes})


def fit_to_item(package: Package, volume: Volume | None, library: Library) -> None:
    """Work out a row's `row_change`, and whether its files replace the item's or join them."""
    row, key = package.row, package.key
    if not (row and key and package.mets):
        return
    folder, exists = library.folder_of(key), volume is not None and not volume.deleted
    earlier = read_record(folder / names.ROW) if exists else None
    if exists and not (earlier or (folder / names.ROW).exists()):
        message = f"{key} has come from elsewhere since. Deliver the files with their sheet again."
        package.findings.append(findings.NAME_MISMATCH.about(row.label, message))
    elif not (exists or row.has_files):
        package.findings.append(findings.NO_SUCH_ITEM.about(row.label, "The item's files were not loaded."))
    before = earlier.collections if earlier else []
    is_all = not _bag_limits_access(package)
    package.row_change = RowChange(
        sets_all_limits=is_all,
        may_widen=row.states_access and is_all,
        joins=[code for code in row.collections if code not in before],
        leaves=[code for code in before if code not in row.collections],
    )
    # A folder may have only the pages that were scanned again. Files that are named are all there are.
    if not (exists and row.has_files) or row.named_files:
        return
    if kept := not_sent_again(package.files, read_inventory(folder / names.INVENTORY)):
        set_status(package.mets, "PARTIAL")
        package.package_class = PackageClass.PARTIAL
        message = f"Not sent again, and kept: {names.listing(kept)}."
        package.findings.append(findings.PAGES_KEPT.about(key, message))


def _bag_limits_access(package: Package) -> bool:
    assert package.key
    add_rights(mets := new_mets(package.key, "", "", ""), package.stated.access)
    try:
        asked = stated_access(mets, date.today())
    except ValueError:
        return True
    return bool(asked.visibility or asked.dark or asked.embargo_until)


def repeat_of_item(
    context: LoadContext, claimed: ClaimedPackage, package: Package, journal: JournalState
) -> LoadedPackage | None:
    """Return a row's package, to be discarded, if the item has its row and a sound copy of each file."""
    row, key, library = package.row, package.key, context.library
    if not (row and key) or journal.outcome or package.stated.access:
        return None
    if not ((volume := context.catalogue.get(key)) and volume.is_vetted):
        return None
    loaded = read_record(library.folder_of(key) / names.ROW)
    if not loaded or (notes := notes_if_unchanged(row, loaded, volume)) is None:
        return None
    live = ResourceFolder(library.folder_of(key))
    is_reordered = row.named_files[1:] and row.named_files != loaded.named_files
    if is_reordered or (row.named_files and not_sent_again(package.files, live.inventory)):
        return None
    known = {
        names.as_delivered(name): (name, one)
        for name, one in (live.inventory.archived | live.inventory.files).items()
        if not one.source
    }
    sent = {name: file.location for name, file in package.files.items() if not names.is_record(name)}
    if not sent.keys() <= known.keys():
        return None
    md5s = dict(zip(sent.values(), context.workers.map(_md5, list(sent.values())), strict=True))
    left_out = left_out_of({name: md5s[file] for name, file in sent.items()}, live.inventory)
    if left_out != {name for name, (_, facts) in known.items() if facts.is_left_out}:
        return None
    if any(
        md5s[file] != (known[name][1].md5_as_delivered or known[name][1].md5) for name, file in sent.items()
    ):
        return None
    copies = {name: (*known[name], md5s[file]) for name, file in sent.items()}
    if (deposits := _sound_deposits(context, live, copies)) is None:
        return None
    package.findings += [one for one in notes if one not in package.findings]
    md5s |= {
        file.location: file.location.md5() for file in package.files.values() if file.location not in md5s
    }
    return LoadedPackage(library, claimed, key, deposits, md5s, is_a_repeat=True)


def _sound_deposits(
    context: LoadContext, live: ResourceFolder, copies: Mapping[str, tuple[str, InventoryEntry, str]]
) -> list[str] | None:
    """Return the deposits that have these files, or None if a copy of one is lost or damaged.

    `copies` has for each delivered name the name that it is stored under, its facts and its MD5.
    """
    root, deposits = context.library.archive, dict[str, dict[str, str]]()
    for name, (stored, facts, md5) in copies.items():
        if stored in live.inventory.files and not live.has_as_listed(stored):
            return None
        if facts.deposit and root:
            deposits.setdefault(facts.deposit, {})[name] = md5
    for deposit, wanted in deposits.items():
        if not (root and all(archive.holds(root / deposit, wanted, context.workers))):
            return None
    return list(deposits)


def _md5(file: Location) -> str:
    return file.md5()
