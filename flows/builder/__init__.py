"""The builder's flows that programs may call. Each takes one request and returns a Summary."""

from flows.builder.checking import check_package
from flows.builder.editing import change_items, dismiss_packages, retry_packages
from flows.builder.polling import poll
from flows.builder.requests import (
    ChangeRequest,
    DismissRequest,
    LibraryRequest,
    PackageCheckRequest,
    PollRequest,
    ReindexRequest,
    RetryRequest,
)
from flows.builder.schedules import end_of_day, index_items, start_of_day, update_feeds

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
