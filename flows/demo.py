"""`stackroom demo`: a sample delivery through every pipeline, as real flow runs."""

import logging
import os
import shlex
import shutil
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from prefect.client.orchestration import get_client
from prefect.client.schemas.sorting import TaskRunSort
from prefect.events.worker import EventsWorker
from prefect.logging.handlers import APILogWorker
from prefect.settings import PREFECT_API_URL, get_current_settings, temporary_settings
from pydantic import SecretStr

from flows import exports, folders, items, newspapers
from flows.builder import hooks
from flows.runtime import recording
from flows.runtime.credentials import s3_access
from flows.runtime.server import local_server
from tasks.builder.sample import LIBRARY_NAME
from tasks.common.errors import UsageError
from tasks.common.settings import ItemSettings, NewspaperSettings, load_settings, using_settings
from tasks.common.settings.exports import ExportSettings
from tasks.common.storage import LocalLocation, Location, is_s3, locate
from tasks.common.summary import Summary
from tasks.common.text import digest
from tasks.exports import sample as herbarium
from tasks.exports.private import FIXES
from tasks.items.ledger import FILE_NAME
from tasks.newspapers import layout, sample

_SIGN = "stackroom.toml"
_FIRST_LINE = "# Made by `stackroom demo`."
_FOLDERS = ("ftp", "sorted", "ready", "review", "filed")
_LIBRARY = "digitised"
_log = logging.getLogger("stackroom")


def run_demo(directory: str) -> Summary:
    started, settings = time.monotonic(), load_settings()
    root = locate(directory, s3_access(settings.s3) if is_s3(directory) else None)
    places = {name: str(root / name) for name in _FOLDERS}
    places |= {"spreadsheet": str(root / "titles.csv"), "supplements": str(root / "supplements.json")}
    is_new = _lay_out(root)
    # Nothing of the demo may reach the folders, database, index or workers that are set up for real work.
    ledger = _ledger_of(root)
    for file in ledger.parent.glob(f"{ledger.name}*") if is_new else ():
        file.unlink()  # that of an earlier demo on S3, which has been deleted since
    apart: dict[str, object] = {
        "ledger": SecretStr(str(ledger)),
        "items": ItemSettings(),
        "exports": ExportSettings(publisher="Demo Herbarium"),
        "components": {},
        "scheduler": None,
        "workers": 2,
    }
    own = settings.model_copy(update=apart | {"newspapers": NewspaperSettings(collection="demo", **places)})
    with _recorded() as how_to_look, using_settings(own):
        if not (is_new or ledger.exists()):
            named = {name: places[name] for name in _FOLDERS[1:]} | {"library": str(root / _LIBRARY)}
            folders.rebuild_ledger(folders.FoldersRequest.model_validate(named))
        summary = newspapers.sort_and_package(newspapers.RunRequest(settle=0))
        with using_settings(own.model_copy(update={"workers": 0})):
            # Rosetta's part is played here: it marks a SIP as ingested.
            for name in (root / "ready/magazine").folders():
                (root / f"ready/magazine/{name}/{layout.DONE}").write_bytes(b"")
            filing = newspapers.file_ingested(newspapers.FileRequest(move=True))
            files = newspapers.reconcile(newspapers.ReconcileRequest(out=str(root / "reconciliation.csv")))
            audit = items.run_component(items.ComponentRequest(component="fixity"))
            published = exports.export_specimens(_export_request(root))
            second_audit = items.run_component(items.ComponentRequest(component="fixity"))
            loaded, where_the_library_is = hooks.run_demo(root / _LIBRARY)
    summary.operation, summary.seconds = "demo", round(time.monotonic() - started, 2)
    summary.count(sips_filed=filing.counts["filed"], files_accounted_for=files.counts["files"])
    summary.count(issues_audited=audit.counts["succeeded"], specimens_exported=published.counts["exported"])
    summary.count(
        exports_audited=second_audit.counts["succeeded"], items_online=loaded.counts["public_items"]
    )
    summary.findings += published.findings
    command = _command(root, ledger)
    summary.notes += [
        "",
        f"Look in {root}:",
        "  ftp/                 the delivery, with faults put in on purpose",
        "  ready/               SIPs for Rosetta; filed/ has one that it has ingested",
        "  review/              what needs a librarian, by cause, with a thumbnail page for each issue",
        "  reconciliation.csv   what became of every file",
        "  herbarium/           specimen records, with three mistakes",
        "  exports/             the files for GBIF",
        *where_the_library_is,
        *(note for note in published.notes if f"dwca.zip.{FIXES}" in note),
        f"Change a page, then: {command} newspapers run",
        f"Each issue's history: {command} items list",
        how_to_look,
        f"Work through the review at http://127.0.0.1:{settings.desk.port}: {command} desk",
    ]
    return summary


def _export_request(root: Location) -> exports.ExportRequest:
    specimens, media = (str(root / f"herbarium/{name}") for name in (herbarium.SPECIMENS, herbarium.MEDIA))
    return exports.ExportRequest(
        products=["dwca", "dwc-dp", "doi-list"], specimens=specimens, media=media, out=str(root / "exports")
    )


def _lay_out(root: Location) -> bool:
    """False if this is an earlier demo's folder."""
    sign = root / _SIGN
    if is_new := not (sign.exists() and sign.read_bytes().startswith(_FIRST_LINE.encode())):
        if root.exists() or root.folders() or root.walk():
            raise UsageError(f"{root} is not empty, and is not an earlier demo.", "Give a new folder.")
        lines = [
            _FIRST_LINE,
            f'ledger = "{FILE_NAME}"',
            "",
            "[newspapers]",
            'collection = "demo"',
            *(f'{name} = "{name}"' for name in _FOLDERS),
        ]
        lines += ['spreadsheet = "titles.csv"', 'supplements = "supplements.json"', ""]
        lines += ["[builder]", f'library = "{_LIBRARY}"', f'system_name = "{LIBRARY_NAME}"', ""]
        sign.write_bytes("\n".join(lines).encode())
    sample.write_sample(root)
    herbarium.write_sample(root / "herbarium")
    return is_new


def _ledger_of(root: Location) -> Path:
    """Its own, or the samples would wait at the desk beside real work, and be audited once deleted."""
    if isinstance(root, LocalLocation):
        return Path(root.path, FILE_NAME)
    return load_settings().home_folder / f"demo-{digest(root)[:8]}-{FILE_NAME}"


def _command(root: Location, ledger: Path) -> str:
    """How to call stackroom so that it sees the demo."""
    command, on_s3 = _program("stackroom"), is_s3(str(root))
    if on_s3 or "STACKROOM_LEDGER" in os.environ:
        command = f"STACKROOM_LEDGER={shlex.quote(str(ledger))} {command}"
    return command if on_s3 else f"cd {shlex.quote(str(root))} && {command}"


def _program(name: str) -> str:
    beside = Path(sys.executable).with_name(name)
    return name if shutil.which(name) == str(beside) or not beside.exists() else shlex.quote(str(beside))


@contextmanager
def _recorded() -> Iterator[str]:
    """Yields how to see the runs."""
    if recording.api_url():
        recording.check_api()
        yield f"The runs are in Prefect: {get_current_settings().ui_url}/runs"
        return
    _log.warning("Starting a Prefect server to record the runs; the first time takes about half a minute.")
    home = load_settings().home_folder / "prefect"
    with local_server(home) as url, temporary_settings({PREFECT_API_URL: url}):
        yield f"To see the runs: PREFECT_HOME={shlex.quote(str(home))} {_program('prefect')} server start"
        _wait_until_stored()


def _wait_until_stored() -> None:
    """Task runs reach the server as events, which it stores a moment later."""
    APILogWorker.drain_all()
    EventsWorker.drain_all()
    seen, newest = None, TaskRunSort.EXPECTED_START_TIME_DESC  # a reply holds only 200
    with get_client(sync_client=True) as client:
        while seen != (seen := [run.state_name for run in client.read_task_runs(sort=newest)]):
            time.sleep(1.5)
