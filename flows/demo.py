"""`stackroom demo`: a sample delivery through every pipeline, as real flow runs."""

import logging
import os
import shlex
import shutil
import sys
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from prefect.client.orchestration import get_client
from prefect.client.schemas.sorting import TaskRunSort
from prefect.events.worker import EventsWorker
from prefect.logging.handlers import APILogWorker
from prefect.settings import PREFECT_API_URL, get_current_settings, temporary_settings
from pydantic import SecretStr

from flows import folders
from flows.pipelines import load_settings, parts
from flows.runtime.locations import Locator
from flows.runtime.orchestration import engine
from flows.runtime.prefect_engine import check_api
from flows.runtime.server import local_server
from tasks.common.errors import UsageError
from tasks.common.settings import FILE_NAME as SETTINGS_FILE
from tasks.common.settings import ItemSettings, PipelineSettings, Settings, using_settings
from tasks.common.storage import LocalLocation, Location, is_s3
from tasks.common.summary import Summary
from tasks.common.text import digest
from tasks.items.ledger import FILE_NAME

_FIRST_LINE = "# Made by `stackroom demo`."
_log = logging.getLogger("stackroom")


class Demo(ABC):
    """A pipeline's part in the demo, which works in the folder `root`."""

    settings_text = ""
    """Its table in the demo's stackroom.toml, with paths relative to `root`."""
    guide: Mapping[str, str] = {}
    """What there is to see, by the name of a file or folder in `root`."""
    next_steps: Mapping[str, str] = {}
    """Commands to try afterwards, by what they are for."""

    def __init__(self, root: Location) -> None:
        self.root = root

    @abstractmethod
    def settings(self) -> PipelineSettings:
        """Return the table that the demo runs with."""

    def sites(self) -> dict[str, str]:
        """Return the commands that serve what it has published, by what they are for. They come last."""
        return {}

    def folder_flags(self) -> dict[str, str]:
        """Return the flags with which `rebuild` finds an earlier demo's work."""
        return {}

    def recover(self) -> None:
        """Bring back what it can of an earlier demo's lost ledger, before `rebuild` does the rest."""
        return

    @abstractmethod
    def run(self) -> Summary:
        """Write the samples and run the flows. The result is added to the demo's summary."""


def run_demo(directory: str) -> Summary:
    """Run every pipeline's demo in a new folder, or in that of an earlier demo."""
    started, settings = time.monotonic(), load_settings()
    root = Locator(settings.s3)(directory)
    demos: list[Demo] = [demo(root) for demo in parts("demo")]
    is_new, ledger = _start_folder(root, demos), _ledger_of(root)
    if is_new:
        for file in ledger.parent.glob(f"{ledger.name}*"):
            file.unlink()  # that of an earlier demo on S3, which has been deleted since
    with _recorded() as how_to_look, using_settings(_isolated(settings, ledger, demos)):
        if not (is_new or ledger.exists()):
            for demo in demos:
                demo.recover()
            flags = {flag: folder for demo in demos for flag, folder in demo.folder_flags().items()}
            folders.rebuild_ledger(folders.FoldersRequest.model_validate(flags))
        summary, *others = (demo.run() for demo in demos)
    for other in others:
        summary.absorb(other)
    summary.operation, summary.seconds = "demo", round(time.monotonic() - started, 2)
    command = _command(root, ledger)
    summary.notes += [
        "",
        f"Look in {root}:",
        *(f"  {name:20} {text}" for demo in demos for name, text in demo.guide.items()),
        *(f"{what}: {command} {how}" for demo in demos for what, how in demo.next_steps.items()),
        how_to_look,
        f"Work through the review at http://127.0.0.1:{settings.desk.port}: {command} desk",
        *(f"{what}: {command} {how}" for demo in demos for what, how in demo.sites().items()),
    ]
    return summary


def _isolated(settings: Settings, ledger: Path, demos: Sequence[Demo]) -> Settings:
    """Nothing of the demo may reach the folders, database, index or workers that are set up for real work."""
    shared: dict[str, object] = {
        "ledger": SecretStr(str(ledger)),
        "items": ItemSettings(),
        "components": {},
        "scheduler": None,
        "workers": 0,
    }
    defaults = (type(table)() for table in settings.tables.values())
    return settings.model_copy(update=shared).with_tables(*defaults, *(demo.settings() for demo in demos))


def _start_folder(root: Location, demos: Sequence[Demo]) -> bool:
    """Write the demo's settings file. Returns False if this is an earlier demo's folder."""
    file = root / SETTINGS_FILE
    if file.exists() and file.read_bytes().startswith(_FIRST_LINE.encode()):
        return False
    if root.exists() or root.folders() or root.walk():
        raise UsageError(f"{root} is not empty, and is not an earlier demo.", "Give a new folder.")
    tables = [f'{_FIRST_LINE}\nledger = "{FILE_NAME}"\n', *(demo.settings_text for demo in demos)]
    file.write_bytes("\n".join(filter(None, tables)).encode())
    return True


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
    if engine().api_url():
        check_api()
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
