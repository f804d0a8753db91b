from .backlog import work_through_backlog
from .deciding import decide_issues
from .filing import file_ingested
from .packaging import package_issues, sort_and_package
from .reporting import reconcile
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
from .sorting import sort_pages
from .undoing import undo_decision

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
