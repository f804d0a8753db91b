"""A group of issues in review: what each row shows, and what became of them after a decision."""

from collections.abc import Sequence
from contextlib import suppress

from flows.desk.desk import Desk
from flows.desk.pages.review import Row
from flows.desk.part import View
from flows.newspapers.review.opening import packaging_for
from tasks.common.errors import StackroomError
from tasks.common.findings import Finding
from tasks.items.model import FAILURE, MOST_FINDINGS, Event, Item
from tasks.items.shown import item_digest
from tasks.newspapers import findings
from tasks.newspapers.history import issue_items
from tasks.newspapers.packaging.config import PackagingConfig
from tasks.newspapers.review import unsorted
from tasks.newspapers.review.cases import PackagingSetup, issues_concerned
from tasks.newspapers.review.decisions import read_decisions
from tasks.newspapers.review.far_pages import far_pages
from tasks.newspapers.review.shown import holding, recorded_digest, recorded_findings


def review_rows(desk: Desk, failed: Sequence[tuple[Item, Event]]) -> list[Row]:
    """Return a row for each Item, given with its failure. An issue's row has all that holds it back."""
    rows: list[Row] = []
    configs: dict[str, PackagingConfig | None] = {}
    for item, event in failed:
        if not (issue_items.is_a_case(item) and event.name in (issue_items.PACKAGED, unsorted.SORTED)):
            rows.append(Row(item, event, [item_digest(item)]))
            continue
        if (collection := item.id.partition("/")[0]) not in configs:
            configs[collection] = _config_of(desk, collection)
        found = holding(recorded_findings(event))
        digests = [item_digest(item), recorded_digest(item, [event])]
        rows.append(Row(item, event, digests, found, _warning(item, event, found, configs[collection])))
    return rows


def _config_of(desk: Desk, collection: str) -> PackagingConfig | None:
    with suppress(StackroomError, OSError), desk.read_only_run() as run:
        return packaging_for(run, PackagingSetup(collection)).config
    return None


def _warning(item: Item, event: Event, found: Sequence[Finding], config: PackagingConfig | None) -> str:
    if len(found) == MOST_FINDINGS < event.report["total"]:
        return "It has too many findings to list here, so decide on its own page."
    if any(one.code == findings.STRAY_PAGE.code for one in found):
        return "A stray page seems to belong to it."
    gaps = " ".join(one.message for one in found if one.code == findings.MISSING_SEQUENCE_FILES.code)
    if not (gaps and (issue := issue_items.issue_of(item))):
        return ""
    with suppress(StackroomError, OSError):
        if config and (record := config.records.issue(issue)):
            names = [key.rpartition("/")[2] for key in record.files]
            strays = ", ".join(name for name in far_pages(names, config.scheme) if name in gaps)
            return strays and f"Likely a stray page: {strays} is numbered far beyond the others."
    return "Its record cannot be read, so a stray page cannot be ruled out."


def tally(desk: Desk, ids: Sequence[str]) -> View | None:
    """Return where these issues now are. Unsorted files count as the issues that they have joined."""
    concerned, unsettled = set[str](), []
    for item in desk.ledger.items(ids).values():
        collection = issue_items.IssueUpdates(item.id.partition("/")[0])
        decided = read_decisions(desk.ledger.history(item.id))._replace(undone=())
        concerned.update(map(collection.id, issues_concerned(item, decided)))
        if unsorted.SORTED in item.events and item.events[unsorted.SORTED].outcome == FAILURE:
            unsettled.append(item)
    found = desk.ledger.items(concerned).values()
    rest = [item for item in found if issue_items.is_in_review(item) or not item.content.get("ready")]
    ready, rest = len(found) - len(rest), sorted([*rest, *unsettled], key=lambda item: item.id)
    return View("tally.html", {"ready": ready, "rest": rest}) if ready or rest else None
