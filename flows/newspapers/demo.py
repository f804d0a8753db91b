"""The newspapers' part in `stackroom demo`."""

from flows import newspapers
from flows.demo import Demo
from flows.items.demo import audit_stored_files
from tasks.common.summary import Summary
from tasks.newspapers import layout, sample
from tasks.newspapers.settings import NewspaperSettings

_KEPT = ("sorted", "ready", "review", "filed")
_PATHS = {role: role for role in ("ftp", *_KEPT)} | {
    "spreadsheet": "titles.csv",
    "supplements": "supplements.json",
}


class NewspaperDemo(Demo):
    """Packages a delivery with faults in it, files one SIP, and accounts for every file."""

    settings_text = '[newspapers]\ncollection = "demo"\n' + "".join(
        f'{name} = "{path}"\n' for name, path in _PATHS.items()
    )
    guide = {
        "ftp/": "the delivery, with faults put in on purpose",
        "ready/": "SIPs for Rosetta; filed/ has one that it has ingested",
        "review/": "what needs a librarian, by cause, with a thumbnail page for each issue",
        "reconciliation.csv": "what became of every file",
    }
    next_steps = {"Change a page, then": "newspapers run", "Each issue's history": "items list"}

    def settings(self) -> NewspaperSettings:
        paths = {name: str(self.root / path) for name, path in _PATHS.items()}
        return NewspaperSettings.model_validate({"collection": "demo", **paths})

    def folder_flags(self) -> dict[str, str]:
        return {role: str(self.root / role) for role in _KEPT}

    def run(self) -> Summary:
        sample.write_sample(self.root)
        summary = newspapers.sort_and_package(newspapers.RunRequest(settle=0, workers=2))
        # Rosetta's part is played here: it marks a SIP as ingested.
        for name in (self.root / "ready/magazine").folders():
            (self.root / f"ready/magazine/{name}/{layout.DONE}").write_bytes(b"")
        filing = newspapers.file_ingested(newspapers.FileRequest(move=True))
        files = newspapers.reconcile(newspapers.ReconcileRequest(out=str(self.root / "reconciliation.csv")))
        summary.count(sips_filed=filing.counts["filed"], files_accounted_for=files.counts["files"])
        summary.count(issues_audited=audit_stored_files())
        return summary
