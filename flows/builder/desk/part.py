"""The builder's share of the desk."""

import re
from collections.abc import Iterable, Sequence

from flows.builder.desk import pages
from flows.builder.desk.libraries import (
    library_item,
    refusals_of,
    refused_packages,
    resource_files,
    sheets_left,
)
from flows.desk.desk import Desk
from flows.desk.part import AttentionLine, DeskPart, View, noting_faults
from flows.desk.words import sentence
from tasks.builder import events, findings
from tasks.builder.catalogue import ITEM_TYPE
from tasks.common.errors import Fault
from tasks.common.storage import Location
from tasks.common.summary import Row, Summary
from tasks.items.ledger.attention import Cause
from tasks.items.model import Item

# As an item's address or its citation has it.
_BIBID_AND_VID = re.compile(r"\b([A-Za-z]{2}[A-Za-z0-9]{4}[0-9]{4})[/: ]([0-9]{1,5})\b")
# No Item has this event, since a row that is left behind has no Item yet.
_SHEET_LEFT = "sheet_left"


class BuilderDesk(DeskPart):
    """Refused packages, and the library's items with their access and holds."""

    title, path = "Builder", "/builder"
    routers = (pages.router,)
    failures = {
        events.LOADED: ("package", "refused"),
        _SHEET_LEFT: ("sheet", "rows or files are left in inbound"),
        events.SSN_CHECK: ("item", "a possible Social Security number"),
        events.RELEASE_CHECK: ("item", "awaits review"),
        events.BULK_LOADED: ("item", "work is pending"),
    }
    codes = {
        findings.POSSIBLE_SSN.code: "a possible Social Security number",
        findings.RESTRICTED.code: "a restriction on access",
        findings.EMPTY_PAGES.code: "pages with no image",
        findings.PAGES_UNREAD.code: "pages not yet read",
        findings.FILE_UNREAD.code: "a file that could not be read",
        findings.SUSPECT_IMAGE.code: "an image that may be damaged",
        findings.ALTERED_COPY.code: "a copy that may be redacted, while its master is not",
        findings.OUTDATED_FILE.code: "a file that may show a replaced or withdrawn page",
        findings.PAGE_LEFT_OUT.code: "a page or file that was not sent again",
        findings.OCR_OWED.code: "OCR is pending",
        findings.OFFICE_OWED.code: "PDFs of office files are pending",
        findings.SOLR_OWED.code: "not yet in Solr",
        findings.NEEDS_ATTENTION.code: "a resource folder needs mending",
    }
    successes = {events.BULK_LOADED: ("item", "loaded")}

    def needs(
        self, desk: Desk, from_ledger: Sequence[AttentionLine], faults: list[Fault]
    ) -> Iterable[AttentionLine]:
        found = [need for need in from_ledger if need.cause.event != events.LOADED]
        # A refusal stays in the ledger when someone clears the folder, so storage is asked.
        with noting_faults(faults):
            found.append(
                AttentionLine(Cause(events.LOADED, ""), sum(1 for _ in refused_packages(desk)), self.path)
            )
            sheets = sum(1 for _ in sheets_left(desk))
            found.append(AttentionLine(Cause(_SHEET_LEFT, ""), sheets, f"{self.path}#sheets"))
        return found

    def item_page(self, desk: Desk, item: Item) -> View | None:
        if ITEM_TYPE not in item.types:
            return None
        return View(
            "library_item.html", {"view": library_item(desk, item), "refusals": refusals_of(desk, item)}
        )

    def hidden_components(self, desk: Desk, item: Item) -> Sequence[str]:
        has_never_applied = ITEM_TYPE in item.types and desk.settings.delay_alert.since not in item.events
        return ["delay_alert"] if has_never_applied else []

    def files(self, desk: Desk, item: Item) -> Iterable[Location]:
        return resource_files(desk, item)

    def name_of(self, item: Item) -> str:
        return str(item.content.get("title") or "") if ITEM_TYPE in item.types else ""

    def as_an_id(self, search: str) -> str:
        return _BIBID_AND_VID.sub(lambda found: f"{found[1]}_{found[2].zfill(5)}", search)

    def outcome(self, summary: Summary) -> list[str]:
        retried = [f"{row['package']} is back in processing." for row in summary.rows if "now in" in row]
        return retried + [
            _change(row) for row in summary.rows if "public" in row and row["change"] != "nothing"
        ]


def _change(row: Row) -> str:
    change = str(row["change"])
    for value, plain in (("visibility: 0", "made public"), ("visibility: -1", "made private")):
        change = change.replace(value, plain)
    return f"{sentence(change)}.{' The item is online.' if row['public'] == 'yes' else ''}"
