"""`stackroom doctor`: tries each thing that a run would need."""

import os
import platform
import shutil
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import cache, partial
from importlib.metadata import version

from flows.builder import hooks
from flows.exports import ExportRequest
from flows.exports.sources import recipe_of
from flows.runtime import recording
from flows.runtime.compute import cores
from flows.runtime.credentials import s3_access
from flows.runtime.owners import set_owners
from flows.runtime.run import looking
from tasks.common.errors import Fault, StackroomError
from tasks.common.pdf import PdfReader
from tasks.common.settings import Settings, load_settings, settings_file
from tasks.common.settings.exports import DatasetSettings, ExportSettings
from tasks.common.storage import LocalLocation, Location, is_s3, locate
from tasks.common.summary import Summary
from tasks.common.text import plural
from tasks.exports import files
from tasks.exports.search import Search, Server
from tasks.items.folders.known import KnownFolders
from tasks.items.index import Index
from tasks.items.ledger import open_ledger
from tasks.items.registry import load_components
from tasks.newspapers.placeholder import PAGE_UNAVAILABLE
from tasks.newspapers.sheet.files import read_sheet
from tasks.newspapers.sheet.mistakes import find_mistakes, refuse_errors
from tasks.newspapers.supplements import load_supplements

_LIBRARIES = ("stackroom", "prefect", "distributed", "boto3", "pikepdf", "pypdfium2", "duckdb")


def examine() -> Summary:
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


def _checks(settings: Settings) -> Iterator[tuple[str, Callable[[], str]]]:
    access = cache(lambda: s3_access(settings.s3))

    def at(text: str) -> Location:
        return locate(text, access() if is_s3(text) else None)

    def folder(text: str, must_exist: bool = False) -> Callable[[], str]:
        return lambda: _folder(at(text), must_exist)

    yield "Python", lambda: f"{platform.python_version()} on {platform.system()}"
    yield "libraries", lambda: ", ".join(f"{name} {version(name)}" for name in _LIBRARIES)
    yield "settings", lambda: str(settings_file() or "no stackroom.toml; defaults and STACKROOM_ variables")
    yield "home", folder(str(settings.home_folder))
    yield "PDF tools", _pdf_tools
    if settings.pdf.validator:
        yield "pdf.validator", partial(_pdf_validator, PdfReader(**settings.pdf.model_dump()))
    yield "Prefect", _prefect
    yield "Dask", partial(_dask, settings)
    yield "ledger", partial(_ledger, settings)
    yield "known folders", partial(_known_folders, settings)
    yield "components", partial(_components, settings)
    if solr := settings.items.solr:
        yield "Solr", lambda: _solr(settings, solr.get_secret_value())
    if settings.s3.credentials_block:
        yield "S3 credentials", lambda: f"from the block, for {access().endpoint_url or 'AWS'}"
    if settings.artifacts:
        yield "artifacts", folder(settings.artifacts)
    yield from hooks.checks(settings.builder, at, folder)
    for name, dataset in settings.exports.datasets.items():
        yield f"exports.datasets.{name}", partial(_dataset, dataset, settings.exports, at)
    newspapers = settings.newspapers
    for name in ("ftp", "sorted", "ready", "review", "filed", "records"):
        if text := getattr(newspapers, name):
            yield f"newspapers.{name}", folder(text, must_exist=name == "ftp")
    if sheet := newspapers.spreadsheet:
        yield "newspapers.spreadsheet", lambda: _spreadsheet(at(sheet), newspapers.mmsid_suffix)
    if table := newspapers.supplements:
        yield "newspapers.supplements", lambda: plural(len(load_supplements(at(table))), "supplement")


def _folder(location: Location, must_exist: bool) -> str:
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


def _pdf_tools() -> str:
    with tempfile.TemporaryFile(buffering=0) as file:
        file.write(PAGE_UNAVAILABLE)
        if problem := PdfReader().inspect(file).problem:
            raise StackroomError(f"A valid PDF was refused: {problem}.", "Install stackroom again.")
        PdfReader().pictures(file, 100, 1)
    return "a page was validated and rendered"


def _pdf_validator(reader: PdfReader) -> str:
    with tempfile.TemporaryFile(buffering=0) as file:
        file.write(PAGE_UNAVAILABLE)
        problem = reader.inspect(file).problem
    # The page is not PDF/A, so a validator that works may well reject it.
    return f"it ran on a plain PDF 1.4 page, and {problem or 'passed it'}"


def _prefect() -> str:
    if not recording.api_url():
        return "no API is set, so runs are not recorded; set PREFECT_API_URL to record them"
    recording.check_api()
    return "the API answers"


def _dask(settings: Settings) -> str:
    if not settings.scheduler:
        return f"local, up to {plural(cores(), 'worker')}"
    from flows.runtime.cluster import remote_client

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
    with open_ledger(settings) as ledger, looking(settings, ledger) as run:
        found = [KnownFolders(owner, run.locate) for owner in set_owners(run)]
        for folders in found:
            folders.check()
    return f"{plural(sum(len(one.verdict.standings) for one in found), 'folder')} may be used"


def _components(settings: Settings) -> str:
    registry = load_components(settings)
    for problem in registry.problems:
        raise StackroomError(f"{problem.subject}: {problem.message}", problem.remedy)
    return ", ".join(registry.components)


def _solr(settings: Settings, url: str) -> str:
    with open_ledger(settings) as ledger:
        index = Index(ledger.database, url, settings.lease_seconds)
        return f"{index.name} has {plural(index.count(), 'Item')}"


def _dataset(dataset: DatasetSettings, settings: ExportSettings, at: Callable[[str], Location]) -> str:
    recipe = recipe_of(ExportRequest.of(dataset))
    _folder(at(dataset.out).parent, must_exist=False)
    if dataset.elasticsearch:
        search = Search.prepare(Server.at(dataset.elasticsearch, settings), recipe)
        return f"{search.server.url} has {plural(search.expected, 'record')} for it"
    if not dataset.specimens:
        raise StackroomError("It has no source.", "Set its specimens or its elasticsearch.")
    wholes = [files.examine(at(text), False) for text in (dataset.specimens, dataset.media) if text]
    return f"{' and '.join(map(str, wholes))} can be read"


def _spreadsheet(location: Location, mmsid_suffix: str | None) -> str:
    table = read_sheet(location)
    mistakes = find_mistakes(table, mmsid_suffix)
    refuse_errors(mistakes, location)
    return f"{plural(len(table.rows), 'row')}, {plural(len(mistakes), 'warning')}"
