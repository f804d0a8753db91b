from .allowing import allow_export
from .checking import check_export, write_starter_mapping
from .publishing import export_specimens
from .requests import (
    AllowRequest,
    CheckRequest,
    ColumnsRequest,
    ExportRequest,
    ReleasesRequest,
    RollBackRequest,
)
from .rolling_back import list_releases, roll_back_export

__all__ = [
    "AllowRequest",
    "CheckRequest",
    "ColumnsRequest",
    "ExportRequest",
    "ReleasesRequest",
    "RollBackRequest",
    "allow_export",
    "check_export",
    "export_specimens",
    "list_releases",
    "roll_back_export",
    "write_starter_mapping",
]
