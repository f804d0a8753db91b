"""The exports' part in `stackroom demo`."""

from flows import exports
from flows.demo import Demo
from flows.items.demo import audit_stored_files
from tasks.common.summary import Summary
from tasks.exports import sample
from tasks.exports.releases.private_folder import FIXES
from tasks.exports.settings import ExportSettings


class ExportDemo(Demo):
    """Publishes a small herbarium as all three products."""

    guide = {"herbarium/": "specimen records, with three mistakes", "exports/": "the files for GBIF"}

    def settings(self) -> ExportSettings:
        return ExportSettings(publisher="Demo Herbarium")

    def run(self) -> Summary:
        sample.write_sample(herbarium := self.root / "herbarium")
        request = exports.ExportRequest(
            products=["dwca", "dwc-dp", "doi-list"],
            specimens=str(herbarium / sample.SPECIMENS),
            media=str(herbarium / sample.MEDIA),
            out=str(self.root / "exports"),
        )
        published = exports.export_specimens(request)
        return Summary(
            "demo",
            counts={
                "specimens_exported": published.counts["exported"],
                "exports_audited": audit_stored_files(),
            },
            findings=published.findings,
            notes=[note for note in published.notes if f"dwca.zip.{FIXES}" in note],
        )
