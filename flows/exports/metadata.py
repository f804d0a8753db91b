"""Gathers what describes a dataset: its EML, its publisher and the schemas of its package."""

from contextlib import suppress
from dataclasses import replace

from flows.exports.requests import ExportRequest
from flows.runtime.run import Run
from tasks.common.errors import UsageError
from tasks.common.formats.safe_xml import BadXmlError
from tasks.common.storage import Location
from tasks.exports import eml, eml_schema, licences
from tasks.exports.descriptors import PackageStyle, official_fields, table_schemas_in
from tasks.exports.eml_writing import Stated
from tasks.exports.mapper import Recipe
from tasks.exports.mapping import MEDIA
from tasks.exports.products import PACKAGE
from tasks.exports.settings import ExportSettings
from tasks.exports.writing import Metadata


def metadata_for(
    run: Run, recipe: Recipe, given_eml: bytes | None, about: eml.About, request: ExportRequest | None = None
) -> Metadata:
    """Return what describes the products. `about` is what `given_eml` says."""
    is_described = any(product.is_darwin_core for product in recipe.products)
    if recipe.target == MEDIA and is_described:
        raise UsageError(
            "An archive or a package is made of specimens.", "Export specimens, or a DOI list of media."
        )
    settings, style = ExportSettings.of(run.settings), PackageStyle(ExportSettings.of(run.settings).profile)
    if settings.schema_folder and is_described:
        folder = run.locate(settings.schema_folder)
        tables = table_schemas_in(folder)
        if not (tables or (folder / eml_schema.FOLDER).is_folder()):
            raise UsageError(
                f"{folder} has neither TDWG's table schemas nor {eml_schema.FOLDER}/.",
                "Check exports.schema_folder.",
            )
        if tables and PACKAGE in recipe.products:
            style = replace(style, official=official_fields(tables))
        if given_eml:
            about = replace(about, faults=about.faults + _schema_faults(run, given_eml, folder))
    return Metadata(style, _stated(run, recipe, request), given_eml, about)


def _schema_faults(run: Run, document: bytes, folder: Location) -> list[tuple[str, str]]:
    with suppress(BadXmlError):  # a job includes such a document, and has reported it
        if (schema := folder / eml_schema.schema_path(document)).exists():
            return eml_schema.faults(document, folder)
        run.summary.notes.append(f"The EML was not checked against its schema, since there is no {schema}.")
    return []


def _stated(run: Run, recipe: Recipe, request: ExportRequest | None) -> Stated:
    settings = ExportSettings.of(run.settings)
    title, abstract, named = (request.title, request.abstract, request.licence) if request else ("", "", "")
    if request and request.eml and (title or abstract or named):
        raise UsageError(
            "A supplied EML goes in unchanged, so it cannot be given a title, an abstract or a licence.",
            "Write them in the EML, or leave out eml.",
        )
    title, abstract = title or settings.title, abstract or settings.abstract
    named = named or settings.licence
    licence = licences.recognised(named) if named else None
    if named and not licence:
        raise UsageError(f"GBIF does not take the licence {named}.", f"Give {licences.CHOICES}.")
    parties = settings.publisher or "", settings.contact_name or "", settings.contact_email or ""
    return Stated(title.strip(), abstract, licence, *parties, where=recipe.where)
