"""The plain words for causes, events and Items."""

from flows.runtime.recording import UNRECORDED
from tasks.builder.catalogue import ITEM_TYPE
from tasks.common.summary import Summary
from tasks.items.findings import ON_HOLD
from tasks.items.ledger.attention import Cause
from tasks.items.model import Item
from tasks.newspapers import issues, unsorted
from tasks.newspapers.decisions import Kind
from tasks.newspapers.jobs import SUPPLEMENT
from tasks.newspapers.packaging.decide import type_of

NEWSPAPERS, BUILDER, EXPORTS, COMPONENTS = PARTS = ("Newspapers", "Builder", "Exports", "Components")

# For each event that a pipeline can fail: whose it is, what it happens to, and what its failure means.
_EVENTS = {
    issues.PACKAGED: (NEWSPAPERS, "issue", "in review"),
    unsorted.SORTED: (NEWSPAPERS, "folder", "not sorted"),
    "loaded": (BUILDER, "package", "refused"),
    "ssn_check": (BUILDER, "item", "a possible Social Security number"),
    "bulk_loaded": (BUILDER, "item", "work is owed"),
    "checked": (EXPORTS, "export", "records to fix"),
    "held_back": (EXPORTS, "export", "held back, since many specimens would go"),
    "blocked": (EXPORTS, "export", "not published, since checks failed"),
    "exported": (EXPORTS, "export", "the last run failed"),
}
_CODES = {
    "CHANGED_AFTER_PACKAGING": "changed after packaging",
    "INVALID_PARAMETERS": "no spreadsheet row",
    "MULTIPLE_DEFINITIONS": "several spreadsheet rows",
    "INVALID_PAGE_FILENAME": "badly named files",
    "ALL_FILES_CANNOT_BE_PROPERTY_EVALUATED": "files that are not PDFs",
    "NO_MATCHING_SIP_DEFINITION": "no spreadsheet row fits the pages",
    "ALL_FILES_CANNOT_BE_PROCESSED": "pages in an unlisted section",
    "DUPLICATE_FILE": "two versions of a page",
    "FILE_OF_LENGTH_ZERO": "empty page files",
    "INVALID_PDF": "damaged PDFs",
    "MISSING_SEQUENCE_FILES": "missing pages",
    "MANUAL_PROCESSING_REQUIRED": "waiting for approval",
    "UNKNOWN_TITLE_CODE": "an unknown title code",
    "NOT_IN_ANY_SIP": "no row takes any page",
    "OCR_OWED": "OCR is owed",
    "OFFICE_OWED": "PDFs of office files are owed",
    "SOLR_OWED": "not yet in Solr",
    "NEEDS_ATTENTION": "a resource folder needs mending",
    "CHECKSUM_MISMATCH": "a stored file has changed",
    "FILE_MISSING": "a stored file is gone",
    "PARKED": "given up after repeated errors",
    "RETRIGGERING": "edited in a loop",
}
BUTTONS = {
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
    "bulk_loaded": ("item", "loaded"),
    "exported": ("export", "published"),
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
    places = {"ready": "Ready for Rosetta", "review": "In review"}
    lines = [note for note in summary.notes if note != UNRECORDED]
    lines += [f"{places[str(row['in'])]}: {row['folder']}" for row in summary.rows if "in" in row]
    lines += [f"{row['package']} is back in processing." for row in summary.rows if "package" in row]
    lines += [
        f"{item.subject} is on hold, so it waits." for item in summary.findings if item.code == ON_HOLD.code
    ]
    return lines or ["Done."] * (summary.status == "done")


def name_of(item: Item) -> str:
    content = item.content
    if unit := issues.unit_of(item):
        sips = [*content.get("review", []), *content.get("ready", [])]
        titles = (path.partition("__")[2] for path in sips if type_of(path) is not SUPPLEMENT)
        title = next((title for title in titles if title not in ("", "UNKNOWN_TITLE")), unit.code)
        return f"{title.replace('_', ' ')}, {unit.day.day} {unit.day:%B %Y}"
    if unsorted.TYPE in item.types:
        return f"Files in {content.get('folder')}"
    if "export" in item.types:
        return item.id.rpartition("/")[2]
    return str((ITEM_TYPE in item.types and content.get("title")) or item.id)
