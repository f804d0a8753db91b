"""The exports' part in `stackroom demo`."""

from flows import exports
from flows.demo import Demo
from flows.items.demo import audit_stored_files
from tasks.common.summary import Summary
from tasks.exports import sample
from tasks.exports.releases.private_folder import FIXES
from tasks.exports.settings import ExportSettings


class ExportDemo(Demo):
    """Publishes a small herbarium as all three products, and a spreadsheet as an archive."""

    guide = {
        "herbarium/": "specimen records and a spreadsheet, with five mistakes",
        "exports/": "the files for GBIF",
    }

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
        sample.write_sample_table(herbarium)
        from_table = exports.export_specimens(
            exports.ExportRequest(
                products=["dwca"],
                table=str(herbarium / sample.TABLE),
                columns=str(herbarium / sample.COLUMNS),
                sensitive=str(herbarium / sample.SENSITIVE),
                out=str(self.root / "exports/orchids.zip"),
            )
        )
        return Summary(
            "demo",
            counts={
                "specimens_exported": published.counts["exported"],
                "rows_exported": from_table.counts["exported"],
                "places_protected": from_table.counts["protected"],
                "exports_audited": audit_stored_files(),
            },
            findings=published.findings + from_table.findings,
            notes=[note for note in published.notes if f"dwca.zip.{FIXES}" in note]
            + [note for note in from_table.notes if FIXES in note],
        )
