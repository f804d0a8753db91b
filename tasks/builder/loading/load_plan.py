"""Decides what a load does: the item's access, which files stay, and which are to be made.

It writes no file, and reads only those that may quote a replaced page. The METS is edited in place.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import date

from tasks.builder import findings, names
from tasks.builder.catalogue.volume import Volume
from tasks.builder.derivatives.planning import DerivativePlan, plan_derivatives
from tasks.builder.files import gathering, merging
from tasks.builder.files.groups import stem_of
from tasks.builder.files.left_out import with_left_out_marked
from tasks.builder.files.merging import MergedFiles
from tasks.builder.intake.sheets.access import notes_on_row_access
from tasks.builder.languages import ocr_models
from tasks.builder.loading import describing
from tasks.builder.loading.inputs import LoadInputs, RefusedError, in_resource_folder
from tasks.builder.mets.access import Access, narrowest, stated_access
from tasks.builder.mets.alignment import page_labels
from tasks.builder.mets.description import ItemDescription
from tasks.builder.mets.document import Mets, PackageClass
from tasks.builder.mets.rewriting import keep_structure
from tasks.builder.mets.structure import downloads_in, listed_pages
from tasks.common.findings import Finding


@dataclass(frozen=True)
class LoadPlan:
    """What a load will do.

    `volume` is the item's entry before its files are counted, and `asked` the access that its METS asks for.
    `merged` has the files that the load starts from, and `derivatives` the jobs that make the others, with
    Tesseract's `ocr_models`. `labels` are those of the pages that the item had.
    """

    volume: Volume
    asked: Access
    merged: MergedFiles
    derivatives: DerivativePlan
    ocr_models: str
    labels: Mapping[str, str]
    findings: tuple[Finding, ...]


def plan_load(inputs: LoadInputs) -> LoadPlan:
    """Return the plan of a load. Raises RefusedError if the item is damaged or would be too large."""
    mets, earlier, settings = inputs.mets, inputs.earlier, inputs.settings
    # The gate reports a suspect image, for as long as the item has it.
    found = [one for one in inputs.delivered.warnings if one.code != findings.SUSPECT_IMAGE.code]
    found += inputs.made_again
    asked = _access_asked_for(inputs)
    if (row := inputs.delivered.row_change) and row.sets_all_limits:
        asked = replace(asked, of_a_row=True)
    volume = describing.starting_volume(inputs.key, inputs.volume, ItemDescription(mets), asked, row)
    if row:
        found += notes_on_row_access(inputs.volume, volume, asked, inputs.day)
    elif inputs.delivered.mets:
        found += _notes_on_access(inputs.volume, volume, mets, asked, inputs.day)
    if inputs.deleted:
        found += _keep_limits(inputs.deleted, volume)
    found += _pages_left_out(mets, earlier)
    is_defining = merging.defines_the_item(inputs.delivered.mets)
    # A row states no pages, so with new files they are put in order afresh.
    is_reordered = row is not None and mets.package_class is not PackageClass.UPDATE
    labels = {} if is_defining or is_reordered else _carry_over(mets, earlier)
    merged, lost = _merge(inputs, is_defining)
    if row and mets.package_class is not PackageClass.UPDATE:
        merged = with_left_out_marked(merged, inputs.delivered.files, inputs.live.inventory)
    if lost:
        found.append(findings.FILES_REPLACED.about(inputs.key, f"No longer in it: {names.listing(lost)}."))
    start = merged.files
    derivatives = plan_derivatives(start, downloads_in(mets, start), settings, listed_pages(mets, start))
    if faults := gathering.too_many_pages(derivatives.pages, settings):
        raise RefusedError(faults)
    models = ocr_models(ItemDescription(mets).languages, settings.ocr_models, settings.ocr_language)
    return LoadPlan(volume, asked, merged, derivatives, models, labels, tuple(found))


def _access_asked_for(inputs: LoadInputs) -> Access:
    """Return what the METS asks for. The item's own is not asked again: staff may have overruled it."""
    if inputs.volume is None:
        return narrowest(stated_access(one, inputs.day) for one in (inputs.mets, inputs.earlier) if one)
    is_new = inputs.delivered.mets or inputs.delivered.rights
    asked = [stated_access(inputs.mets, inputs.day)] if is_new else []
    if inputs.overlooked is not None:
        asked.append(inputs.overlooked)
    return narrowest(asked)


def _merge(inputs: LoadInputs, is_defining: bool) -> tuple[MergedFiles, set[str]]:
    """Return the files that the load starts from, and the names of the supplied ones that leave the item."""
    mets, settings, inventory = inputs.mets, inputs.settings, inputs.live.inventory
    delivered = merging.wanted(inputs.delivered.files, settings)
    dropped = merging.no_longer_listed(mets, inputs.listed_before, delivered) if is_defining else set()
    delivered = {name: file for name, file in delivered.items() if name not in dropped}
    known = [*inventory.archived, *inputs.kept, *delivered]
    merged = merging.merge(
        merging.with_pages_named_apart(merging.wanted(inputs.kept, settings), mets, known),
        gathering.as_known(merging.with_pages_named_apart(delivered, mets, known), inventory),
        inventory,
        folder=inputs.live.folder,
        settings=settings,
        is_defining=is_defining,
        listed=listed_pages(inputs.earlier or mets, known),
        dropped=dropped,
        volume=inputs.volume or inputs.deleted,
    )
    if faults := [one for one in inputs.kept_faults if one.subject not in merged.left] + inputs.unsafe:
        raise RefusedError(in_resource_folder(faults))
    before = inventory.archived | inventory.files
    lost = dropped | {name for name in merged.left if not (name in before and before[name].source)}
    return merged, {name for name in lost if names.as_delivered(name) not in delivered}


def _notes_on_access(
    before: Volume | None, now: Volume, mets: Mets, asked: Access, day: date
) -> Iterator[Finding]:
    """Say where a delivered METS was followed to the item's cost, and where it was not followed."""
    if now.embargo_until > day.isoformat() and not (before and before.embargo_until == now.embargo_until):
        yield findings.EMBARGOED.about(now.id, f"It is under an embargo until {now.embargo_until}.")
    if before is None:
        return
    if (before.visibility, before.dark) != (now.visibility, now.dark):
        yield findings.ACCESS_NARROWED.about(now.id)
    if asked.visibility not in (None, now.visibility) or "" < asked.embargo_until < now.embargo_until:
        yield findings.CATALOGUE_WINS.about(now.id, "The METS gives more access than the catalogue has.")
    if others := [code for code in ItemDescription(mets).aggregations if code not in now.aggregations]:
        yield findings.CATALOGUE_WINS.about(now.id, f"The item was not added to {', '.join(others)}.")


def _keep_limits(deleted: Volume, now: Volume) -> list[Finding]:
    """Give an item that is loaded again the limits that it had when it was deleted. Says if that matters."""
    now.withdrawn = deleted.withdrawn
    if not now.narrow_to(deleted.access):
        return []
    return [findings.CATALOGUE_WINS.about(now.id, "It keeps the access that it had when it was deleted.")]


def _carry_over(mets: Mets, earlier: Mets | None) -> dict[str, str]:
    """Keep the item's pages if the new METS has none. Return their labels."""
    if earlier is None or earlier is mets:
        return {}
    if not mets.files() and next(mets.leaves(), None) is None:
        keep_structure(mets, earlier)
    return page_labels(earlier)


def _pages_left_out(mets: Mets, earlier: Mets | None) -> Iterator[Finding]:
    """Say that a metadata update which lists only some of the pages drops none."""
    if earlier and mets.package_class is PackageClass.UPDATE and mets.files():
        listed = {stem_of(name) for file in mets.files() for name in file.spellings}
        pages = listed_pages(earlier, [name for file in earlier.files() for name in file.spellings])
        if left := [page[0] for page in pages if page and listed.isdisjoint(map(stem_of, page))]:
            yield findings.PAGES_KEPT.about(mets.object_id, f"Not listed, and kept: {names.listing(left)}.")
