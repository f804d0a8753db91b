"""The plain words for causes, events and Items."""

from collections.abc import Mapping
from typing import Any

from flows.runtime.recording import UNRECORDED
from tasks.builder import events
from tasks.builder import findings as builder_findings
from tasks.builder.catalogue import ITEM_TYPE
from tasks.common.summary import Row, Summary
from tasks.exports.releases import BLOCKED, CHECKED, EXPORT, EXPORTED, HELD_BACK
from tasks.items import findings as item_findings
from tasks.items.ledger.attention import Cause
from tasks.items.model import Item
from tasks.newspapers import findings, issues, unsorted
from tasks.newspapers.decisions import Kind
from tasks.newspapers.jobs import SUPPLEMENT
from tasks.newspapers.packaging.decide import type_of

NEWSPAPERS, BUILDER, EXPORTS, COMPONENTS = PARTS = ("Newspapers", "Builder", "Exports", "Components")

# For each event that a pipeline can fail: whose it is, what it happens to, and what its failure means.
_EVENTS = {
    issues.PACKAGED: (NEWSPAPERS, "issue", "in review"),
    unsorted.SORTED: (NEWSPAPERS, "folder", "not sorted"),
    events.LOADED: (BUILDER, "package", "refused"),
    events.SSN_CHECK: (BUILDER, "item", "a possible Social Security number"),
    events.RELEASE_CHECK: (BUILDER, "item", "awaits review"),
    events.BULK_LOADED: (BUILDER, "item", "work is owed"),
    CHECKED: (EXPORTS, "export", "records to fix"),
    HELD_BACK: (EXPORTS, "export", "held back, since it is worse than the last release"),
    BLOCKED: (EXPORTS, "export", "not published, since checks failed"),
    EXPORTED: (EXPORTS, "export", "the last run failed"),
}
_CODES = {
    findings.CHANGED_AFTER_PACKAGING.code: "changed after packaging",
    findings.INVALID_PARAMETERS.code: "no spreadsheet row",
    findings.MULTIPLE_DEFINITIONS.code: "several spreadsheet rows",
    findings.INVALID_PAGE_FILENAME.code: "badly named files",
    findings.INCOMPREHENSIBLE_FILE.code: "files that are not PDFs",
    findings.NO_MATCHING_SIP_DEFINITION.code: "no spreadsheet row fits the pages",
    findings.UNPROCESSABLE_FILES.code: "pages in an unlisted section",
    findings.DUPLICATE_FILE.code: "two versions of a page",
    findings.FILE_OF_LENGTH_ZERO.code: "empty page files",
    findings.INVALID_PDF.code: "damaged PDFs",
    findings.MISSING_SEQUENCE_FILES.code: "missing pages",
    findings.MANUAL_PROCESSING_REQUIRED.code: "waiting for approval",
    findings.UPLOAD_UNFINISHED.code: "an unfinished upload",
    findings.STRAY_PAGE.code: "a likely stray page",
    findings.NO_MAIN_SECTION.code: "no page of the paper itself",
    findings.SEVERAL_PAGES.code: "several pages in one file",
    findings.COPIED_ISSUE.code: "a copy of another issue",
    findings.COPIED_PAGE.code: "a page that is a copy",
    findings.UNUSUALLY_SHORT.code: "unusually short",
    findings.BAD_CATALOGUE_RECORD.code: "a wrong MMSID or access policy",
    findings.UNKNOWN_TITLE_CODE.code: "an unknown title code",
    findings.NOT_IN_ANY_SIP.code: "no row takes any page",
    builder_findings.POSSIBLE_SSN.code: "a possible Social Security number",
    builder_findings.RESTRICTED.code: "a restriction on access",
    builder_findings.PAGES_UNREAD.code: "pages not yet read",
    builder_findings.FILE_UNREAD.code: "a file that could not be read",
    builder_findings.SUSPECT_IMAGE.code: "an image that may be damaged",
    builder_findings.OUTDATED_FILE.code: "a file that may show a replaced or withdrawn page",
    builder_findings.OCR_OWED.code: "OCR is owed",
    builder_findings.OFFICE_OWED.code: "PDFs of office files are owed",
    builder_findings.SOLR_OWED.code: "not yet in Solr",
    builder_findings.NEEDS_ATTENTION.code: "a resource folder needs mending",
    item_findings.CHECKSUM_MISMATCH.code: "a stored file has changed",
    item_findings.FILE_MISSING.code: "a stored file is gone",
    item_findings.PARKED.code: "given up after repeated errors",
    item_findings.RETRIGGERING.code: "edited in a loop",
}
BUTTONS = {
    Kind.ACCEPT: "Go ahead in spite of this",
    Kind.ACCEPT_GAP: "Accept the gap",
    Kind.ACCEPT_PDF: "Accept the PDF as it is",
    Kind.CHOOSE_VERSION: "Use this version",
    Kind.PAGE_UNAVAILABLE: "Use the “page unavailable” sheet",
    Kind.RENAME: "Use this name",
    Kind.LEAVE_OUT: "Leave it out",
    Kind.SET_TITLE: "Use this title",
    Kind.APPROVE: "Approve",
    Kind.REPLACE_SIP: "Replace the SIP in ready",
}
LATELY = {
    issues.DELIVERED: ("issue", "arrived"),
    issues.PACKAGED: ("issue", "packaged"),
    issues.FILED: ("issue", "filed"),
    events.BULK_LOADED: ("item", "loaded"),
    EXPORTED: ("export", "published"),
}


def part_of(cause: Cause) -> str:
    return _EVENTS.get(cause.event, (COMPONENTS,))[0]


def noun_of(cause: Cause) -> str:
    return _EVENTS.get(cause.event, (None, "Item"))[1]


def of_code(code: str) -> str:
    return _CODES.get(code) or code.replace("_", " ").lower()


def of_cause(cause: Cause) -> str:
    if cause.event in _EVENTS:
        return _CODES.get(cause.code, _EVENTS[cause.event][2])
    return f"{of_code(cause.code)} ({cause.event})" if cause.code else f"{cause.event} failed"


def sentence(text: str) -> str:
    return text[:1].upper() + text[1:]


def outcome(summary: Summary) -> list[str]:
    """What a flow that was started here did."""
    lines = [note for note in summary.notes if note != UNRECORDED]
    lines += [f"{_place(row)}: {row['folder']}" for row in summary.rows if "in" in row]
    lines += [f"{row['package']} is back in processing." for row in summary.rows if "now in" in row]
    lines += [_change(row) for row in summary.rows if "public" in row and row["change"] != "nothing"]
    lines += [
        f"{item.subject} is on hold, so it waits."
        for item in summary.findings
        if item.code == item_findings.ON_HOLD.code
    ]
    if not lines and summary.status == "done" and not changed_anything(summary):
        return ["Nothing was changed."]
    return lines


def _change(row: Row) -> str:
    change = str(row["change"])
    for value, plain in (("visibility: 0", "made public"), ("visibility: -1", "made private")):
        change = change.replace(value, plain)
    return f"{sentence(change)}.{' The item is online.' if row['public'] == 'yes' else ''}"


def _place(row: Row) -> str:
    if row["in"] == "ready":
        return "Ready for Rosetta"
    return "Still in review" if row["action"] == "unchanged" else "In review"


def changed_anything(summary: Summary) -> bool:
    """Whether a flow that was started here counted any work of its own."""
    return any(count for name, count in summary.counts.items() if name != "sips_unchanged")


def titles_in(content: Mapping[str, Any]) -> list[str]:
    """The titles in an Item's content: its own, and those in the names of its SIPs."""
    lists = (content.get(place) for place in ("ready", "review"))
    sips = [path for paths in lists if isinstance(paths, list) for path in paths if isinstance(path, str)]
    titles = [content.get("title"), *(path.partition("__")[2] for path in sips)]
    return [title for title in titles if title and isinstance(title, str)]


def name_of(item: Item) -> str:
    content = item.content
    if unit := issues.unit_of(item):
        sips = [*content.get("review", []), *content.get("ready", [])]
        titles = (path.partition("__")[2] for path in sips if type_of(path) is not SUPPLEMENT)
        title = next((title for title in titles if title not in ("", "UNKNOWN_TITLE")), unit.code)
        return f"{title.replace('_', ' ')}, {unit.day.day} {unit.day:%B %Y}"
    if unsorted.TYPE in item.types:
        return f"Files in {content.get('folder')}"
    if EXPORT in item.types:
        return item.id.rpartition("/")[2]
    return str((ITEM_TYPE in item.types and content.get("title")) or item.id)
