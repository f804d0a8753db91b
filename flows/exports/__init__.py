"""The export flows. Each takes one request and returns a Summary."""

from flows.exports.allowing import allow_export
from flows.exports.publishing import export_specimens
from flows.exports.requests import AllowRequest, ExportRequest

__all__ = ["AllowRequest", "ExportRequest", "allow_export", "export_specimens"]
