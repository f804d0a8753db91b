"""The newspapers' share of the desk."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from flows.desk.desk import Desk
from flows.desk.part import AttentionLine, DeskPart, FailedItem, View, noting_faults
from flows.newspapers.desk import forms, pictures, publishers
from flows.newspapers.desk.contact_sheet import sheets
from flows.newspapers.desk.groups import review_rows
from flows.newspapers.review.opening import open_case, packaging_for
from tasks.common.errors import Fault
from tasks.common.storage import Location
from tasks.common.summary import Row, Summary
from tasks.items.ledger import setups
from tasks.items.ledger.attention import Cause
from tasks.items.model import Event, Item, moment
from tasks.newspapers import findings
from tasks.newspapers.history import issue_items
from tasks.newspapers.history.collection import PIPELINE
from tasks.newspapers.packaging.planning import names_a_supplement
from tasks.newspapers.reports.arrivals import LateTitle
from tasks.newspapers.review import unsorted
from tasks.newspapers.review.answers import offer_of
from tasks.newspapers.review.cases import PackagingSetup
from tasks.newspapers.review.decision_events import whole_history
from tasks.newspapers.review.decisions import DecisionKind
from tasks.newspapers.review.questions import FOR_A_GROUP

_QUESTIONS_SHOWN = 20
_BUTTONS = {
    DecisionKind.ACCEPT: "Go ahead in spite of this",
    DecisionKind.ACCEPT_GAP: "Accept the gap",
    DecisionKind.ACCEPT_PDF: "Accept the PDF as it is",
    DecisionKind.CHOOSE_VERSION: "Use this version",
    DecisionKind.PAGE_UNAVAILABLE: "Use the “page unavailable” sheet",
    DecisionKind.RENAME: "Use this name",
    DecisionKind.LEAVE_OUT: "Leave it out",
    DecisionKind.SET_TITLE: "Use this title",
    DecisionKind.APPROVE: "Approve",
    DecisionKind.REPLACE_SIP: "Replace the SIP in ready",
}


class NewspaperDesk(DeskPart):
    """Issues in review with their pages, the decisions about them, and titles that did not arrive."""

    title = "Newspapers"
    path = publishers.PATH
    routers = (forms.router, pictures.router, publishers.router)
    failures = {issue_items.PACKAGED: ("issue", "in review"), unsorted.SORTED: ("folder", "not sorted")}
    codes = {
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
        findings.NOT_A_WHOLE_ISSUE.code: "a whole issue in doubt",
        findings.COPIED_ISSUE.code: "a copy of another issue",
        findings.COPIED_PAGE.code: "a page that is a copy",
        findings.UNUSUALLY_SHORT.code: "unusually short",
        findings.BAD_CATALOGUE_RECORD.code: "a wrong MMSID or access policy",
        findings.UNKNOWN_TITLE_CODE.code: "an unknown title code",
        findings.ISSUE_NUMBER_IN_DOUBT.code: "an issue number in doubt",
        findings.PARENT_NOT_FOUND.code: "a supplement without its paper",
        findings.NOT_IN_ANY_SIP.code: "no row takes any page",
    }
    successes = {
        issue_items.DELIVERED: ("issue", "arrived"),
        issue_items.PACKAGED: ("issue", "packaged"),
        issue_items.FILED: ("issue", "filed"),
    }

    def needs(
        self, desk: Desk, from_ledger: Sequence[AttentionLine], faults: list[Fault]
    ) -> Iterable[AttentionLine]:
        for collection in setups.recall(desk.database, PIPELINE):
            # A spreadsheet with an error stops every run, and no Item would say so.
            with noting_faults(faults), desk.read_only_run() as run:
                packaging_for(run, PackagingSetup(collection))
        return from_ledger

    def front_page_panel(self, desk: Desk) -> View:
        return View("late.html", {"late": _late(desk), "publishers": list(publishers.publishers(desk))})

    def add_metrics(self, desk: Desk, set_gauge: Callable[[str, str, float], None]) -> None:
        set_gauge("late_titles", "Titles whose usual issue did not arrive.", len(_late(desk)))

    def review_page(self, desk: Desk, cause: Cause, failed: Sequence[FailedItem]) -> View:
        kinds = FOR_A_GROUP.get(cause.code, ())
        values = {"rows": review_rows(desk, failed), "kinds": kinds, "buttons": _BUTTONS}
        return View("issues_in_review.html", values | {"own_action": "/decide" if kinds else ""})

    def item_page(self, desk: Desk, item: Item) -> View | None:
        if not issue_items.is_a_case(item):
            return None
        with desk.read_only_run() as run:
            case = open_case(run, item)
        pictures.remember_pages(desk, case)
        collection, folder, issue = item.id.partition("/")[0], f"{unsorted.PREFIX}{case.issue}", case.issue
        strays, scheme = case.overview.unsorted_groups.get(folder), case.overview.config.scheme
        values = {
            "case": case,
            "decided_on": desk.ledger.items({one.made.item for one, _ in case.decisions}) | {item.id: item},
            "sheets": sheets(case),
            "offer_of": offer_of,
            "buttons": _BUTTONS,
            "written": lambda file: moment(file.modified / 1e9),
            "example": scheme.example(issue.code, issue.day) if issue else scheme.example(),
            "most_questions": _QUESTIONS_SHOWN,
            "picture": pictures.picture_link,
            "strays": (f"{collection}/{folder}", len(strays.unsettled))
            if strays and strays.unsettled
            else None,
        }
        return View("issue.html", values)

    def history(self, desk: Desk, item: Item) -> list[Event]:
        return whole_history(desk.ledger, item)

    def files(self, desk: Desk, item: Item) -> Iterable[Location]:
        return (page.location for page in pictures.pages_of(desk, item).values())

    def name_of(self, item: Item) -> str:
        if issue := issue_items.issue_of(item):
            sips = [*item.content.get("review", []), *item.content.get("ready", [])]
            titles = (path.partition("__")[2] for path in sips if not names_a_supplement(path))
            title = next((title for title in titles if title not in ("", "UNKNOWN_TITLE")), issue.code)
            return f"{title.replace('_', ' ')}, {issue.day.day} {issue.day:%B %Y}"
        return f"Files in {item.content.get('folder')}" if unsorted.TYPE in item.types else ""

    def titles_in(self, content: Mapping[str, Any]) -> list[str]:
        lists = (content.get(place) for place in ("ready", "review"))
        sips = (path for paths in lists if isinstance(paths, list) for path in paths if isinstance(path, str))
        return [path.partition("__")[2] for path in sips]

    def outcome(self, summary: Summary) -> list[str]:
        return [f"{_place(row)}: {row['folder']}" for row in summary.rows if "in" in row]


def _place(row: Row) -> str:
    if row["in"] == "ready":
        return "Ready for Rosetta"
    return "Still in review" if row["action"] == "unchanged" else "In review"


def _late(desk: Desk) -> list[tuple[str, LateTitle]]:
    """Return the titles that have missed their usual day, each with its collection."""
    collections = sorted(publishers.publishers(desk).values())
    return [
        (collection, title) for collection in collections for title in publishers.late_in(desk, collection)
    ]
