"""The digest of an issue in review: the findings that hold it, and its pages.

The ledger's copy and a fresh look at the folder give the same digest for as long as nothing has changed.
"""

from collections.abc import Iterable, Sequence

from tasks.common.findings import Finding
from tasks.items.model import Event, Item
from tasks.items.shown import shown_digest
from tasks.newspapers import findings
from tasks.newspapers.history import issue_items
from tasks.newspapers.review import unsorted

_HOLD_WITHOUT_A_FOLDER = (
    findings.NOT_IN_ANY_SIP.code,
    findings.UNKNOWN_TITLE_CODE.code,
    findings.PARENT_NOT_FOUND.code,
)


def holding(found: Sequence[Finding]) -> list[Finding]:
    """Return the findings that keep an issue, or a group of unsorted files, in review."""
    return [one for one in found if one.code in findings.REVIEW_FOLDERS] or [
        one for one in found if one.code in _HOLD_WITHOUT_A_FOLDER
    ]


def case_digest(item: str, found: Sequence[Finding], pages: object) -> str:
    """Return a case's digest. `pages` is the digest of an issue's pages, or a count of unsorted files."""
    return shown_digest(item, sorted({(one.code, one.subject, one.message) for one in holding(found)}), pages)


def recorded_findings(event: Event) -> list[Finding]:
    """Return the findings that an event kept, which are the first hundred."""
    return [Finding(**fields) for fields in event.report.get("findings", [])]


def recorded_digest(item: Item, history: Iterable[Event]) -> str:
    """Return a case's digest as the last run left it."""
    is_unsorted = unsorted.TYPE in item.types
    newest = item.events.get(unsorted.SORTED if is_unsorted else issue_items.PACKAGED)
    verdicts = [event for event in history if newest and event.sequence == newest.sequence]
    found = recorded_findings(verdicts[0]) if verdicts else []
    return case_digest(item.id, found, item.content.get("pages" if is_unsorted else "pages_digest"))
