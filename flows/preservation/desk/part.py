"""Preservation's share of the desk."""

from collections.abc import Callable

from flows.desk.desk import Desk
from flows.desk.part import DeskPart, View
from flows.preservation.desk import pages
from tasks.items.preservation.records.status import ONE_COPY, RISKS, SET_A_REPLICA
from tasks.items.preservation.settings import PreservationSettings


class PreservationDesk(DeskPart):
    """The desk's page of copies, risks and formats, with the same figures for Prometheus."""

    title, path = "Preservation", "/preservation"
    routers = (pages.router,)

    def front_page_panel(self, desk: Desk) -> View | None:
        if PreservationSettings.of(desk.settings).replicas:
            return None
        return View("one_copy.html", {"warning": ONE_COPY, "remedy": SET_A_REPLICA})

    def add_metrics(self, desk: Desk, set_gauge: Callable[..., None]) -> None:
        overview = pages.overview_of(desk)
        set_gauge("replicas", "Replicas that are set. With 0 there is one copy.", overview["replicas"])
        set_gauge("preserved_bytes", "The size of one copy of everything.", overview["bytes"])
        set_gauge(
            "items_with_flagged_files",
            "Items with an empty, misnamed or invalid file.",
            overview["items_with_flagged_files"],
        )
        for number, count in overview["items_by_verified_copies"].items():
            set_gauge(
                "items_by_verified_copies",
                "Items by how many verified copies they have.",
                count,
                copies=number,
            )
        for risk in RISKS:
            set_gauge(
                "items_at_risk",
                "Items whose copies need attention.",
                overview["at_risk"].get(risk, 0),
                risk=risk,
            )
        for one in (one for one in overview["copies"] if one["oldest_read"]):
            meaning = "When the copy that has gone unread the longest was read."
            set_gauge(
                "oldest_read_timestamp_seconds", meaning, one["oldest_read"].timestamp(), place=one["place"]
            )
        for one in overview["formats"]:
            set_gauge(
                "files_by_format",
                "Files by PRONOM format.",
                one["files"],
                puid=one["puid"],
                format=one["format"],
            )
