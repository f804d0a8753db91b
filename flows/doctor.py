"""`stackroom doctor`: tries each thing that a run would need."""

import io
import os
import platform
import shutil
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from importlib.metadata import version
from typing import BinaryIO, NamedTuple

import pikepdf

from flows.pipelines import load_settings, parts
from flows.runtime.cluster import remote_client
from flows.runtime.executor import cores
from flows.runtime.folders import pipeline_folders
from flows.runtime.locations import Locator
from flows.runtime.orchestration import engine
from flows.runtime.prefect_engine import check_api
from flows.runtime.run import read_only_run
from tasks.common.errors import Fault, StackroomError
from tasks.common.formats.pdf import PdfReader
from tasks.common.settings import Settings, settings_file
from tasks.common.storage import LocalLocation
from tasks.common.summary import Summary
from tasks.common.text import plural
from tasks.items.folders.known import KnownFolders
from tasks.items.ledger import open_ledger

_LIBRARIES = ("stackroom", "prefect", "distributed", "boto3", "pikepdf", "pypdfium2", "duckdb")


class Check(NamedTuple):
    """One row of the doctor's table. `examine` returns what it found, or raises an error with a remedy."""

    name: str
    examine: Callable[[], str]


def examine() -> Summary:
    """Run the shared checks and those of every pipeline."""
    summary, started = Summary("doctor"), time.monotonic()
    for name, check in _checks(load_settings()):
        try:
            summary.rows.append({"check": name, "result": "ok", "detail": check()})
        except Exception as error:  # noqa: BLE001 - whatever is wrong, the other checks still run
            summary.rows.append({"check": name, "result": "PROBLEM", "detail": "see below"})
            summary.fail(name, Fault.of(error))
    summary.count(checks=len(summary.rows), problems=len(summary.failures))
    summary.seconds = round(time.monotonic() - started, 2)
    return summary


def _checks(settings: Settings) -> Iterator[Check]:
    locate = Locator(settings.s3)
    yield Check("Python", lambda: f"{platform.python_version()} on {platform.system()}")
    yield Check("libraries", lambda: ", ".join(f"{name} {version(name)}" for name in _LIBRARIES))
    yield Check(
        "settings", lambda: str(settings_file() or "no stackroom.toml; defaults and STACKROOM_ variables")
    )
    yield Check("home", partial(check_folder, locate, str(settings.home_folder)))
    yield Check("PDF tools", _pdf_tools)
    if settings.pdf.validator:
        yield Check("pdf.validator", partial(_pdf_validator, settings.pdf.reader))
    yield Check("Prefect", _prefect)
    yield Check("Dask", partial(_dask, settings))
    yield Check("ledger", partial(_ledger, settings))
    yield Check("known folders", partial(_known_folders, settings))
    if settings.s3.credentials_block:
        yield Check("S3 credentials", lambda: f"from the block, for {locate.s3_access.endpoint_url or 'AWS'}")
    if settings.artifacts:
        yield Check("artifacts", partial(check_folder, locate, settings.artifacts))
    for checks in parts("doctor"):
        yield from checks(settings, locate)


def check_folder(locate: Locator, name: str, must_exist: bool = False) -> str:
    """Check that a folder can be written or made or, if it must exist, that it can be read."""
    location = locate(name)
    exists = location.is_folder()
    if not isinstance(location, LocalLocation):
        return f"{location} can be listed"
    if must_exist and not exists:
        raise StackroomError(f"There is no folder {location}.", "Check its name, and that it is mounted.")
    nearest = location
    while not os.path.exists(nearest.path):
        nearest = nearest.parent
    if not nearest.is_folder() or not os.access(nearest.path, os.R_OK if must_exist else os.W_OK):
        raise StackroomError(
            f"This user cannot use {nearest} as a folder.", "Give it access, or choose another."
        )
    free = shutil.disk_usage(nearest.path).free // 10**9
    return f"{location}{'' if exists else ' (not made yet)'}, {free:,} GB free"


@contextmanager
def _blank_page() -> Iterator[BinaryIO]:
    with tempfile.TemporaryFile(buffering=0) as file, pikepdf.new() as pdf:
        pdf.add_blank_page()
        pdf.save(page := io.BytesIO())
        file.write(page.getvalue())
        yield file


def _pdf_tools() -> str:
    with _blank_page() as file:
        if problem := PdfReader().inspect(file).problem:
            raise StackroomError(f"A valid PDF was refused: {problem}.", "Install stackroom again.")
        PdfReader().pictures(file, 100, 1)
    return "a page was validated and rendered"


def _pdf_validator(reader: PdfReader) -> str:
    with _blank_page() as file:
        problem = reader.inspect(file).problem
    # The page is not PDF/A, so a validator that works may well reject it.
    return f"it ran on a blank page, and {problem or 'passed it'}"


def _prefect() -> str:
    if not engine().api_url():
        return "no API is set, so runs are not recorded; set PREFECT_API_URL to record them"
    check_api()
    return "the API answers"


def _dask(settings: Settings) -> str:
    if not settings.scheduler:
        return f"local, up to {plural(cores(), 'worker')}"
    with remote_client(settings.scheduler) as client:
        try:
            versions = client.run(version, "stackroom")
        except ImportError:
            versions = {"": "none"}
    if others := set(versions.values()) - {version("stackroom")}:
        raise StackroomError(
            f"A worker has stackroom {min(others)}.", f"Install {version('stackroom')} on each."
        )
    return f"{settings.scheduler} has {plural(len(versions), 'worker')}"


def _ledger(settings: Settings) -> str:
    with open_ledger(settings) as ledger:
        return ledger.database.name


def _known_folders(settings: Settings) -> str:
    with open_ledger(settings) as ledger, read_only_run(settings, ledger) as run:
        found = [
            KnownFolders(owner, run.locate)
            for pipeline in pipeline_folders().values()
            for owner in pipeline.in_settings(run)
        ]
        for folders in found:
            folders.check()
    return f"{plural(sum(len(one.verdict.roots) for one in found), 'folder')} may be used"
