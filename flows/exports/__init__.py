"""The export flows. Each takes one request and returns a Summary."""

from flows.exports.job import export_job
from flows.exports.publishing import allow_export, export_specimens
from flows.exports.requests import AllowRequest, ExportRequest, JobRequest

__all__ = ["AllowRequest", "ExportRequest", "JobRequest", "allow_export", "export_job", "export_specimens"]
