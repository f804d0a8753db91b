"""The flows over every pipeline's known folders. Each takes one request and returns a Summary."""

from flows.folders.rebuilding import rebuild_ledger
from flows.folders.requests import AdoptRequest, FoldersRequest
from flows.folders.showing import adopt_folders, show_folders

__all__ = ["AdoptRequest", "FoldersRequest", "adopt_folders", "rebuild_ledger", "show_folders"]
