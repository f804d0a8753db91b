from .checking import check_package
from .editing import change_items, dismiss_packages, retry_packages
from .polling import poll
from .requests import (
    ChangeRequest,
    DismissRequest,
    LibraryRequest,
    PackageCheckRequest,
    PollRequest,
    ReindexRequest,
    RetryRequest,
)
from .schedules import end_of_day, index_items, start_of_day, update_feeds

__all__ = [
    "ChangeRequest",
    "DismissRequest",
    "LibraryRequest",
    "PackageCheckRequest",
    "PollRequest",
    "ReindexRequest",
    "RetryRequest",
    "change_items",
    "check_package",
    "dismiss_packages",
    "end_of_day",
    "index_items",
    "poll",
    "retry_packages",
    "start_of_day",
    "update_feeds",
]
