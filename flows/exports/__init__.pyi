from .allowing import allow_export
from .publishing import export_specimens
from .requests import AllowRequest, ExportRequest, ReleasesRequest, RollBackRequest
from .rolling_back import list_releases, roll_back_export

__all__ = [
    "AllowRequest",
    "ExportRequest",
    "ReleasesRequest",
    "RollBackRequest",
    "allow_export",
    "export_specimens",
    "list_releases",
    "roll_back_export",
]
