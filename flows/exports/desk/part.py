"""The exports' share of the desk."""

from collections.abc import Iterable, Iterator, Sequence

from flows.desk.desk import Desk
from flows.desk.part import AttentionLine, DeskPart, View, noting_faults
from flows.exports.desk import pages
from flows.exports.desk.releases import export_of
from tasks.common.errors import Fault
from tasks.common.storage import Location
from tasks.exports.releases.private_folder import CHANGES, FIXES
from tasks.exports.releases.release import BLOCKED, CHECKED, EXPORT, EXPORTED, HELD_BACK
from tasks.items.ledger import monitor
from tasks.items.model import Item


class ExportDesk(DeskPart):
    """The desk's pages for exports: each with its fix list, its changes and its hold."""

    title, path = "Exports", "/exports"
    routers = (pages.router,)
    failures = {
        CHECKED: ("export", "records to fix"),
        HELD_BACK: ("export", "held back, since it is worse than the last release"),
        BLOCKED: ("export", "not published, since checks failed"),
        EXPORTED: ("export", "the last run failed"),
    }
    successes = {EXPORTED: ("export", "published")}

    def needs(
        self, desk: Desk, from_ledger: Sequence[AttentionLine], faults: list[Fault]
    ) -> Iterator[AttentionLine]:
        for need in from_ledger:
            if need.cause.event not in (HELD_BACK, BLOCKED):
                yield need
                continue
            # These stay failed in the ledger when a later release goes out, so the reports are asked.
            with noting_faults(faults):
                ids = next(monitor.select_ids(desk.database, monitor.Selection(cause=need.cause)), [])
                exports = filter(None, (export_of(desk, item) for item in desk.ledger.items(ids).values()))
                yield AttentionLine(
                    need.cause, sum(one.status == need.cause.event for one in exports), self.path
                )

    def item_page(self, desk: Desk, item: Item) -> View | None:
        if not (export := export_of(desk, item)):
            return None
        reports = {"fixes": export.first_rows(FIXES), "changes": export.first_rows(CHANGES)}
        return View("export.html", {"export": export, **reports})

    def files(self, desk: Desk, item: Item) -> Iterable[Location]:
        return export.reports.values() if (export := export_of(desk, item)) else ()

    def name_of(self, item: Item) -> str:
        return item.id.rpartition("/")[2] if EXPORT in item.types else ""
