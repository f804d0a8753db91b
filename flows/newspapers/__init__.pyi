from .daily.backlog import work_through_backlog
from .daily.filing import file_ingested
from .daily.packaging import package_issues, sort_and_package
from .daily.sorting import sort_pages
from .requests import (
    BacklogRequest,
    DecideRequest,
    FileRequest,
    PackageRequest,
    ReconcileRequest,
    RunRequest,
    SortRequest,
    UndoRequest,
)
from .review.deciding import decide_issues
from .review.undoing import undo_decision
from .upkeep.reporting import reconcile

__all__ = [
    "BacklogRequest",
    "DecideRequest",
    "FileRequest",
    "PackageRequest",
    "ReconcileRequest",
    "RunRequest",
    "SortRequest",
    "UndoRequest",
    "decide_issues",
    "file_ingested",
    "package_issues",
    "reconcile",
    "sort_and_package",
    "sort_pages",
    "undo_decision",
    "work_through_backlog",
]
