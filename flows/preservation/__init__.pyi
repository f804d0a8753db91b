from .auditing import audit_copies
from .bagging import write_bag
from .copying import copy_to_replicas
from .purging import purge_item
from .requests import AuditRequest, BagRequest, CopyRequest, PurgeRequest, RestoreRequest
from .restoring import restore_items

__all__ = [
    "AuditRequest",
    "BagRequest",
    "CopyRequest",
    "PurgeRequest",
    "RestoreRequest",
    "audit_copies",
    "copy_to_replicas",
    "purge_item",
    "restore_items",
    "write_bag",
]
