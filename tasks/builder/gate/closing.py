"""Less access takes effect even if the package that asks for it is refused, or must wait."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date

from tasks.builder import events, findings
from tasks.builder.catalogue import Catalogue
from tasks.builder.catalogue.holds import as_finding, hold_for
from tasks.builder.gate.checks import restriction
from tasks.builder.gate.review import why_not_public
from tasks.builder.intake.package import Package
from tasks.builder.mets.access import Access, stated_access
from tasks.builder.mets.restrictions import restrictions
from tasks.builder.mets.rewriting import add_rights, new_mets
from tasks.common.findings import Finding

# Such a package has no say over the item, or may be about another.
_NOT_FOR_THE_ITEM = (findings.NOT_ALLOWED_HERE, findings.PREFIX_NOT_ALLOWED, findings.NAME_MISMATCH)


def close_as_asked(
    catalogue: Catalogue, package: Package, faults: Sequence[Finding], today: date
) -> list[Finding]:
    """Give the item of a package that is not loaded the limits that this states. Return what that changed."""
    if not ((key := package.key) and catalogue.get(key)):
        return []
    mets = package.mets or new_mets(key, "", "", "")
    add_rights(mets, package.stated.access)
    wordings = restrictions(mets)
    try:
        asked = replace(stated_access(mets, today), of_a_row=package.row is not None)
    except ValueError as error:
        asked, wordings = Access(), [*wordings, str(error)]
    has_no_say = any(fault.code == kind.code for fault in faults for kind in _NOT_FOR_THE_ITEM)
    with catalogue.editing([key]) as [edit]:
        volume = replace(edit.volume)
        known = {hold["evidence"] for hold in volume.holds}
        holds = [hold_for(one, volume.id) for one in map(restriction, wordings) if one.evidence not in known]
        holds = [hold for hold in holds if hold["digest"] not in volume.accepted]
        found = [findings.ACCESS_NARROWED.about(key)] if volume.narrow_to(asked) else []
        found += map(as_finding, holds)
        if not (found or has_no_say):
            edit.volume.accepted = volume.accepted  # a limit that a row set is now another's too
        if not found or has_no_say:
            return [findings.STILL_ONLINE.about(key)] if found and volume.online else []
        volume.records_due |= volume.visibility != edit.volume.visibility
        volume.holds = [*volume.holds, *holds]
        volume.make_outputs_due()
        edit.volume = volume
        edit.record(events.EDITED, "A delivery that was not loaded asked for less access.", found)
        if volume.online and not volume.is_public(catalogue.settings):
            why = " ".join(why_not_public(volume, catalogue.settings))
            found.append(findings.TAKEN_OFF_THE_WEB.about(key, why))
    return found
