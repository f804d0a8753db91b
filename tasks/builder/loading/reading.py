"""Reads a package in processing, and finds the item that it is for."""

from tasks.builder import findings, names
from tasks.builder.identifiers import FIRST_VID, Key
from tasks.builder.intake.dfg.closed_works import anchors_over, read_closing_anchors
from tasks.builder.intake.package import Package
from tasks.builder.intake.processing import ClaimedPackage
from tasks.builder.intake.readers import read_package
from tasks.builder.intake.validation import folder_faults
from tasks.builder.loading import rows
from tasks.builder.loading.inputs import LoadContext
from tasks.builder.loading.journal import LoadJournal
from tasks.builder.mets.rewriting import add_rights, new_mets
from tasks.builder.settings import InboundRules


def read_claimed(context: LoadContext, claimed: ClaimedPackage) -> Package:
    """Read a package, and add what its inbound folder and the catalogue have against it."""
    package = read_package(
        claimed.location, claimed.name, context.library.schemas, context.catalogue.has_later_volumes
    )
    _add_anchors_limits(context, package)
    rules = claimed.folder.rules
    if package.work:
        rules = _as_assigned(package, claimed)
    if (
        package.lacks_metadata
        and not package.key
        and rules.new_item_prefix
        and rules.allow_folders_no_metadata
    ):
        _describe(context, package, rules.new_item_prefix)
        rules = rules.model_copy(update={"bibid_prefixes": []})
    volume = context.catalogue.find(package.key) if package.key else None
    if package.row:
        rules = rows.rules_for(rules)
        rows.fit_to_item(package, volume, context.library)
    # A delete that was interrupted has already marked its item.
    exists = volume is not None and (
        not volume.deleted or volume.load == journal_of(context, claimed, package).notes.token
    )
    package.findings += folder_faults(package, rules, exists)
    return package


def _add_anchors_limits(context: LoadContext, package: Package) -> None:
    """Give an export the limits of the anchors that it comes under, and that did not come with it."""
    if package.mets and package.work_names:
        for anchor in anchors_over(package.work_names, read_closing_anchors(context.library) or []):
            if anchor not in package.anchors:
                add_rights(package.mets, anchor.limits, "ANCHOR")


def _describe(context: LoadContext, package: Package, prefix: str) -> None:
    """Make a new archival item of a folder with an ordinary name."""
    key = package.key = Key(context.catalogue.reserve_bibid(prefix, package.fingerprint), FIRST_VID)
    package.mets = new_mets(
        key, package.name, context.library.settings.institution_code, context.library.settings.institution
    )
    plain = {name: names.without_extra_dots(name) for name in package.files}
    if len(set(map(names.folded, plain.values()))) == len(plain):
        package.files = {plain[name]: entry for name, entry in package.files.items()}


def journal_of(context: LoadContext, claimed: ClaimedPackage, package: Package) -> LoadJournal:
    """Return the journal of a package whose item is known."""
    assert package.key
    return LoadJournal(context.library, package.key, package.fingerprint, claimed.folder_name)


def _as_assigned(package: Package, claimed: ClaimedPackage) -> InboundRules:
    """Give an export the item that it was assigned. Return its folder's rules, less those on its name."""
    package.key = claimed.key
    package.findings += claimed.faults
    allowed = tuple(rows.rules_for(claimed.folder.rules).bibid_prefixes)
    if claimed.key and allowed and not claimed.key.bibid.startswith(allowed):
        message = f"It is {claimed.key}, and this folder allows {', '.join(allowed)}."
        package.findings.append(findings.PREFIX_NOT_ALLOWED.about(package.name, message))
    return claimed.folder.rules.model_copy(update={"bibid_prefixes": []})
