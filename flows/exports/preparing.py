"""Turns a request into what is read and where it goes, and refuses one that cannot be meant."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from flows.exports.requests import ExportRequest
from flows.runtime.folders import examine_folders
from flows.runtime.locations import Locator, prepare_outputs
from flows.runtime.run import Run
from tasks.common.errors import UsageError
from tasks.common.storage import Location
from tasks.exports.assembly.scratch import Scratch
from tasks.exports.folders import ExportFolder, folder_of, settle_folder
from tasks.exports.mapping.table_mappings import MEDIA
from tasks.exports.metadata.gathering import metadata_from_settings, with_eml_file, with_schemas
from tasks.exports.metadata.product_metadata import ProductMetadata
from tasks.exports.products import product_named
from tasks.exports.releases.private_folder import private_root
from tasks.exports.releases.published_file import PublishedFile
from tasks.exports.releases.release import records_of
from tasks.exports.selection.where import FieldCondition
from tasks.exports.settings import ExportSettings
from tasks.exports.sources.files import FileSource
from tasks.exports.sources.search import SearchServer, SearchSource
from tasks.exports.sources.source import AnySource
from tasks.exports.spec import ExportSpec


def spec_of(request: ExportRequest) -> ExportSpec:
    """Return the products and the conditions that a request asks for."""
    products = tuple(dict.fromkeys(map(product_named, request.products)))
    with_media = bool(request.media or request.elasticsearch)
    return ExportSpec(products, request.target, tuple(map(FieldCondition.parse, request.where)), with_media)


def open_source(
    request: ExportRequest, spec: ExportSpec, settings: ExportSettings, locate: Locator
) -> AnySource:
    """Return the one source that a request names. No other code knows which kinds there are."""
    if request.elasticsearch and not (request.specimens or request.media):
        return SearchSource(SearchServer.at(request.elasticsearch, settings))
    if spec.target == MEDIA:
        flag, records, linked = "--media", request.media, request.specimens
    else:
        flag, records, linked = (
            "--specimens",
            request.specimens,
            request.media if spec.has_darwin_core else None,
        )
    if request.elasticsearch or not records:
        raise UsageError("An export needs one source.", f"Give either {flag} FILE or --elasticsearch URL.")
    return FileSource.open(locate(records), locate(linked) if linked else None)


def metadata_of(run: Run, request: ExportRequest, spec: ExportSpec) -> ProductMetadata:
    """Return what describes the dataset: the request's EML, or what one is generated from."""
    settings, stated = ExportSettings.of(run.settings), (request.title, request.abstract, request.licence)
    if request.eml and any(stated):
        raise UsageError(
            "A supplied EML goes in unchanged, so it cannot be given a title, an abstract or a licence.",
            "Write them in the EML, or leave out eml.",
        )
    metadata = metadata_from_settings(spec, settings, *stated)
    if request.eml:
        metadata = with_eml_file(metadata, run.locate(request.eml))
    return with_schemas(metadata, spec, settings, run.locate, run.summary.notes.append)


def outputs_of(run: Run, request: ExportRequest, spec: ExportSpec) -> list[Location]:
    """Return the file of each product."""
    out = run.locate(request.out)
    if folder_of(out, request.out, len(spec.products) > 1) != out:
        outputs = [out]
    elif out.exists():
        raise UsageError(f"{out} is a file.", "Give a folder for several products.")
    else:
        outputs = [out / f"{product.name}{product.extension}" for product in spec.products]
    for text in filter(None, (request.specimens, request.media, request.eml)):
        if any(run.locate(text).is_same_file(output) for output in outputs):
            raise UsageError(f"{text} is both read and written.", "Give --out another name.")
    return outputs


def claim_folder(run: Run, folder: Location, *, scheduled: bool) -> None:
    """Check that a folder may be published in, make it, and have the run watch over it."""
    folders = examine_folders(run, ExportFolder(run.ledger, folder, scheduled))
    settle_folder(folders, folder, scheduled=scheduled)
    prepare_outputs(run.summary, folder, create=True)
    run.folders.claim(folders)


def scratch_for(run: Run, request: ExportRequest, first_output: Location) -> Scratch:
    """Choose the scratch places. Shared parts go in the private folder, since some may never be published."""
    named = request.scratch or ExportSettings.of(run.settings).scratch
    local, shared = run.settings.home_folder / "scratch", private_root(run.settings, run.locate)
    return Scratch.choose(
        run.settings, run.locate(named) if named else None, local, shared, first_output.canonical()
    )


def published_at(run: Run, file: Location, work: Path = Path()) -> PublishedFile:
    """Return an export's file with the private folder that the settings give it."""
    return PublishedFile.at(file, run.settings, run.locate, work)


@contextmanager
def locked(run: Run, files: Sequence[Location]) -> Iterator[None]:
    """Keep other runs off these files."""
    try:
        with run.folders.lock(*map(records_of, files)):
            yield
    finally:
        for file in files:
            records_of(file).prune(up_to=file.parent)
