"""Turns a request into what is read and where it goes, and refuses one that cannot be meant."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from pydantic import SecretStr

from flows.exports.requests import ExportRequest, RecordsRequest, TablesRequest
from flows.runtime.folders import examine_folders
from flows.runtime.locations import Locator, prepare_outputs
from flows.runtime.run import Run
from tasks.common.errors import UsageError
from tasks.common.storage import Location
from tasks.exports.assembly.scratch import Scratch
from tasks.exports.folders import ExportFolder, folder_of, settle_folder
from tasks.exports.mapping.table_mappings import MEDIA, SPECIMEN
from tasks.exports.metadata.gathering import (
    metadata_from_settings,
    with_eml_file,
    with_eml_of_archive,
    with_schemas,
)
from tasks.exports.metadata.product_metadata import ProductMetadata
from tasks.exports.products import DOI_LIST, product_named
from tasks.exports.releases.private_folder import private_root
from tasks.exports.releases.published_file import PublishedFile
from tasks.exports.releases.release import records_of
from tasks.exports.selection.where import FieldCondition
from tasks.exports.sensitive.policy import Sensitivity, read_taxa
from tasks.exports.settings import ExportSettings, is_database_address
from tasks.exports.sources.files import FileSource
from tasks.exports.sources.search import SearchServer, SearchSource
from tasks.exports.sources.source import AnySource
from tasks.exports.sources.table import TableSource
from tasks.exports.spec import ExportSpec
from tasks.exports.tabular import terms
from tasks.exports.tabular.columns import read_mapping
from tasks.exports.tabular.opening import TableFile, TableQuery, Tables

_OF_TABLES = ("query", "media_query", "identifications", "identifications_query", "columns")


def spec_of(request: RecordsRequest, settings: ExportSettings, locate: Locator) -> ExportSpec:
    """Return the products, the conditions and the protection that a request asks for."""
    names, target = (
        (request.products, request.target) if isinstance(request, ExportRequest) else (["dwca"], SPECIMEN)
    )
    products, is_of_a_table = tuple(dict.fromkeys(map(product_named, names))), bool(request.table)
    if is_of_a_table and DOI_LIST in products:
        raise UsageError("A table's records have no DOI to list.", "Export dwca or dwc-dp.")
    where, marks = (
        tuple(FieldCondition.parse(text, is_of_a_table) for text in texts)
        for texts in (request.where, request.sensitive_where)
    )
    spec = ExportSpec(
        products, target, where, bool(request.media or request.elasticsearch), is_of_a_table=is_of_a_table
    )
    return with_sensitivity(spec, settings, locate, request.sensitive, marks)


def with_sensitivity(
    spec: ExportSpec,
    settings: ExportSettings,
    locate: Locator,
    taxa_file: str | None = None,
    marks: tuple[FieldCondition, ...] = (),
) -> ExportSpec:
    """Add what is to be protected. The taxa of the settings always are, whatever else is listed."""
    files = [locate(file) for file in (settings.sensitive, taxa_file) if file is not None]
    if spec.target == MEDIA and (files or marks):
        raise UsageError(
            "A list of media cannot tell which are of sensitive specimens.",
            "Export specimens, or leave out --sensitive and exports.sensitive.",
        )
    grid = settings.sensitive_grid
    return replace(spec, sensitivity=Sensitivity(read_taxa(files, grid), marks, grid))


def tables_of(request: TablesRequest, settings: ExportSettings, locate: Locator) -> Tables:
    """Return where each of a request's tables is."""
    if not request.table:
        raise UsageError("No table is named.", "Give --table FILE, or --table ADDRESS --query SQL.")
    address = settings.databases.get(request.table)
    if not address and is_database_address(request.table):
        address = SecretStr(request.table)
    if bool(address) != bool(request.query):
        raise UsageError(
            "A database needs a query, and a query needs a database.",
            "Give --query with a --table that is an address, or a name in exports.databases.",
        )
    tables: dict[str, TableFile | TableQuery] = {}
    for table, file, query in (
        (terms.RECORDS, None if address else request.table, request.query),
        (terms.MEDIA, request.media, request.media_query),
        (terms.IDENTIFICATIONS, request.identifications, request.identifications_query),
    ):
        if query and (file or not address):
            raise UsageError(
                f"The {terms.LABELS[table]} come from a file, or from a query of the records' database.",
                "Give one of the two.",
            )
        if query and address:
            tables[table] = TableQuery(address, query)
        elif file:
            tables[table] = TableFile.at(file, locate)
    return tables


def open_source(
    request: RecordsRequest, spec: ExportSpec, settings: ExportSettings, locate: Locator
) -> AnySource:
    """Return the one source that a request names. No other code knows which kinds there are."""
    if request.table and not (request.specimens or request.elasticsearch):
        rules = read_mapping(locate(request.columns)) if request.columns else []
        return TableSource(tables_of(request, settings, locate), rules)
    if request.table:
        raise UsageError(
            "An export needs one source.", "Give one of --table, --specimens and --elasticsearch."
        )
    if any(getattr(request, name) for name in _OF_TABLES):
        raise UsageError("Queries, --columns and --identifications are for tables.", "Give --table.")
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
        raise UsageError("An export needs one source.", f"Give --table, {flag} or --elasticsearch.")
    return FileSource.open(locate(records), locate(linked) if linked else None)


def metadata_of(run: Run, request: RecordsRequest, spec: ExportSpec) -> ProductMetadata:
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
    elif request.table and not request.query:
        metadata = with_eml_of_archive(metadata, spec, TableFile.at(request.table, run.locate).file)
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
    refuse_to_overwrite(run, request, outputs)
    return outputs


def inputs_of(run: Run, request: RecordsRequest) -> list[Location]:
    """Return the files that a request's records, their mapping and the sensitive taxa are read from."""
    tables = tables_of(request, ExportSettings.of(run.settings), run.locate) if request.table else {}
    others = (request.specimens, request.media, request.columns, request.sensitive)
    return [one.file for one in tables.values() if isinstance(one, TableFile)] + [
        *map(run.locate, filter(None, others))
    ]


def refuse_to_overwrite(run: Run, request: RecordsRequest, outputs: Sequence[Location]) -> None:
    """Raise UsageError if an output is one of the request's inputs."""
    for file in (*inputs_of(run, request), *map(run.locate, filter(None, [request.eml]))):
        if any(file.is_same_file(output) for output in outputs):
            raise UsageError(f"{file} is both read and written.", "Give --out another name.")


def claim_folder(run: Run, folder: Location, *, scheduled: bool) -> None:
    """Check that a folder may be published in, make it, and have the run watch over it."""
    folders = examine_folders(run, ExportFolder(run.ledger, folder, scheduled))
    settle_folder(folders, folder, scheduled=scheduled)
    prepare_outputs(run.summary, folder, create=True)
    run.folders.claim(folders)


def scratch_for(run: Run, request: RecordsRequest, first_output: Location) -> Scratch:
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
