from .rebuilding import rebuild_ledger
from .requests import AdoptRequest, FoldersRequest
from .showing import adopt_folders, show_folders

__all__ = ["AdoptRequest", "FoldersRequest", "adopt_folders", "rebuild_ledger", "show_folders"]
