"""The export flows. Each takes one request and returns a Summary."""

from flows.exports.allowing import allow_export
from flows.exports.publishing import export_specimens
from flows.exports.requests import AllowRequest, ExportRequest, ReleasesRequest, RollBackRequest
from flows.exports.rolling_back import list_releases, roll_back_export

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
