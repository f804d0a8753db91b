"""The newspaper flows. Each takes one request and returns a Summary."""

from flows.newspapers.backlog import work_through_backlog
from flows.newspapers.deciding import decide_issues, undo_decision
from flows.newspapers.filing import file_ingested, forget_issue, rebuild_record
from flows.newspapers.housekeeping import clean_ftp, copy_to_test_structures, make_thumbnail_pages
from flows.newspapers.packaging import package_issues, sort_and_package
from flows.newspapers.reporting import reconcile, report
from flows.newspapers.requests import (
    BacklogRequest,
    CheckRequest,
    CleanRequest,
    ConvertRequest,
    DecideRequest,
    FileRequest,
    ForgetRequest,
    PackageRequest,
    RebuildRequest,
    ReconcileRequest,
    ReportRequest,
    RunRequest,
    SortRequest,
    StructuresRequest,
    ThumbnailsRequest,
    UndoRequest,
)
from flows.newspapers.sheets import check_sheet, convert_sheet
from flows.newspapers.sorting import sort_pages

__all__ = [
    "BacklogRequest",
    "CheckRequest",
    "CleanRequest",
    "ConvertRequest",
    "DecideRequest",
    "FileRequest",
    "ForgetRequest",
    "PackageRequest",
    "RebuildRequest",
    "ReconcileRequest",
    "ReportRequest",
    "RunRequest",
    "SortRequest",
    "StructuresRequest",
    "ThumbnailsRequest",
    "UndoRequest",
    "check_sheet",
    "clean_ftp",
    "convert_sheet",
    "copy_to_test_structures",
    "decide_issues",
    "file_ingested",
    "forget_issue",
    "make_thumbnail_pages",
    "package_issues",
    "rebuild_record",
    "reconcile",
    "report",
    "sort_and_package",
    "sort_pages",
    "undo_decision",
    "work_through_backlog",
]
