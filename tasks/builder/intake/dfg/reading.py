"""Makes a package of an export."""

from dataclasses import replace

from tasks.builder import findings, names
from tasks.builder.intake.dfg.anchors import limits_of, read_anchor
from tasks.builder.intake.dfg.describing import describe
from tasks.builder.intake.dfg.finding import Export, has_bibid, is_internal
from tasks.builder.intake.dfg.relisting import Relisting, aside
from tasks.builder.intake.package import Package
from tasks.builder.mets.rules import check_mets
from tasks.common.findings import Finding
from tasks.common.storage import Location


def read_export(package: Package, export: Export, schemas: Location | None) -> None:
    """Give a package the export's METS and files, or the reasons why it has no METS to use."""
    ours = {name: file for name, file in package.files.items() if file.relative == names.DELIVERED_WORK}
    package.files = {name: file for name, file in package.files.items() if name not in ours}
    package.findings[:] = [one for one in package.findings if one.subject != names.DELIVERED_WORK]
    package.anchors = [read_anchor(name, anchor) for name, anchor in export.anchors.items()]
    if faults := _why_unusable(package.name, export):
        package.findings += faults
        package.files = {aside(name): file for name, file in package.files.items()}
        return
    [(name, mets)] = export.works.items()
    is_named = has_bibid(mets, package.name)
    work = describe(name, mets, export.anchors)
    package.work_names = work.names
    package.work = None if is_named or package.key else work
    package.findings += check_mets(mets, name, schemas)
    records = [name, *export.anchors, *export.others]
    parts = {one: file for one, file in package.files.items() if one not in records}
    relisting = Relisting(mets, name, parts, is_named)
    relisting.carry_out()
    package.mets, package.package_class = mets, mets.package_class
    package.mets_name = name if names.is_mets(name) else f"{names.stem(name)}.mets.xml"
    package.files = {
        **relisting.files,
        **{aside(one): package.files[one] for one in records[1:]},
        package.mets_name: package.files[name],
    }
    package.files |= {names.WORK if package.work else aside(one): file for one, file in ours.items()}
    package.findings += relisting.found


def _why_unusable(folder: str, export: Export) -> list[Finding]:
    """Even a damaged anchor stops it, since that may restrict its volumes."""
    if export.unreadable:
        return [findings.METS_UNREADABLE.about(name, why) for name, why in export.unreadable.items()]
    if len(export.works) > 1:
        fault = findings.SEVERAL_METS.about(folder, f"It has {names.listing(export.works)}.")
        return [replace(fault, remedy="Give each work a folder of its own, with its METS and its images.")]
    if not export.works:
        closing = "It is an anchor, and has no pages. A poll applies its limits on access to its volumes."
        return [
            findings.ANCHOR_ALONE.about(name, closing if limits_of(anchor) else "")
            for name, anchor in export.anchors.items()
        ]
    return [findings.NOT_AN_EXPORT.about(name) for name, mets in export.works.items() if is_internal(mets)]
