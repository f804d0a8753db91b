"""The export flows. Each takes one request and returns a Summary."""

from flows.exports.publishing import allow_export, export_specimens
from flows.exports.requests import AllowRequest, ExportRequest

__all__ = ["AllowRequest", "ExportRequest", "allow_export", "export_specimens"]
