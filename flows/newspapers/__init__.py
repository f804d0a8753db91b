"""The newspaper flows that programs may call. Each takes one request and returns a Summary."""

from flows.newspapers.backlog import work_through_backlog
from flows.newspapers.deciding import decide_issues
from flows.newspapers.filing import file_ingested
from flows.newspapers.packaging import package_issues, sort_and_package
from flows.newspapers.reporting import reconcile
from flows.newspapers.requests import (
    BacklogRequest,
    DecideRequest,
    FileRequest,
    PackageRequest,
    ReconcileRequest,
    RunRequest,
    SortRequest,
    UndoRequest,
)
from flows.newspapers.sorting import sort_pages
from flows.newspapers.undoing import undo_decision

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
