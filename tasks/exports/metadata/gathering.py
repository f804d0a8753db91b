"""Gathers what describes a dataset from the settings: its publisher, and the schemas that it must follow."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from tasks.common.errors import UsageError
from tasks.common.formats.safe_xml import BadXmlError
from tasks.common.formats.tables import read_input
from tasks.common.storage import Location
from tasks.exports.mapping.table_mappings import MEDIA
from tasks.exports.metadata import eml, eml_schema, licences
from tasks.exports.metadata.descriptors import PackageStyle, official_fields, table_schemas_in
from tasks.exports.metadata.eml_writing import StatedMetadata
from tasks.exports.metadata.product_metadata import ProductMetadata
from tasks.exports.products import PACKAGE
from tasks.exports.settings import ExportSettings
from tasks.exports.spec import ExportSpec
from tasks.exports.tabular.archive import eml_in
from tasks.items.folders.checking import Locate


def metadata_from_settings(
    spec: ExportSpec, settings: ExportSettings, title: str = "", abstract: str = "", licence: str = ""
) -> ProductMetadata:
    """Return the metadata for a generated EML. The last three arguments outrank the settings."""
    if spec.target == MEDIA and spec.has_darwin_core:
        raise UsageError(
            "An archive or a package is made of specimens.", "Export specimens, or a DOI list of media."
        )
    named = licence or settings.licence
    recognised = licences.recognised(named) if named else None
    if named and not recognised:
        raise UsageError(f"GBIF does not take the licence {named}.", f"Give {licences.CHOICES}.")
    stated = StatedMetadata(
        title=(title or settings.title).strip(),
        abstract=abstract or settings.abstract,
        licence=recognised,
        publisher=settings.publisher or "",
        contact_name=settings.contact_name or "",
        contact_email=settings.contact_email or "",
        # A condition may name a place that is withheld, or a column that is not published.
        where=() if spec.sensitivity or spec.is_of_a_table else spec.where,
    )
    return ProductMetadata(PackageStyle(settings.profile), stated)


def with_eml_file(metadata: ProductMetadata, file: Location) -> ProductMetadata:
    """Return the metadata with a supplied EML in place of a generated one."""
    document = read_input(file)
    try:
        return replace(metadata, given_eml=document, about=eml.read(document))
    except ValueError as error:
        raise UsageError(f"{file} is not EML: {error}.", "Correct it, or leave out --eml.") from None


def with_eml_of_archive(metadata: ProductMetadata, spec: ExportSpec, table: Location) -> ProductMetadata:
    """Return the metadata with the EML of a table that is an archive, unless the settings describe it.

    If only some records are exported, it gives just its title, licence and creator.
    """
    stated = metadata.stated
    with suppress(ValueError, BadXmlError):
        if document := eml_in(table):
            about = eml.read(document := eml.without_places(document) if spec.sensitivity else document)
            if not (spec.where or stated.title or stated.abstract or stated.licence):
                return replace(metadata, given_eml=document, about=about)
            stated = replace(
                stated,
                title=stated.title or about.title,
                licence=stated.licence or about.gbif_licence,
                publisher=stated.publisher or "".join(about.creators[:1]),
            )
    return replace(metadata, stated=stated)


def with_schemas(
    metadata: ProductMetadata,
    spec: ExportSpec,
    settings: ExportSettings,
    locate: Locate,
    note: Callable[[str], None],
) -> ProductMetadata:
    """Add what `exports.schema_folder` gives: TDWG's descriptions of fields, and a supplied EML's faults."""
    if not (settings.schema_folder and spec.has_darwin_core):
        return metadata
    folder, style, about = locate(settings.schema_folder), metadata.style, metadata.about
    tables = table_schemas_in(folder)
    if not (tables or (folder / eml_schema.FOLDER).is_folder()):
        raise UsageError(
            f"{folder} has neither TDWG's table schemas nor {eml_schema.FOLDER}/.",
            "Check exports.schema_folder.",
        )
    if tables and PACKAGE in spec.products:
        style = replace(style, official=official_fields(tables))
    if document := metadata.given_eml:
        with suppress(BadXmlError):  # a job includes such a document, and has reported it
            if (schema := folder / eml_schema.schema_path(document)).exists():
                about = replace(about, faults=about.faults + eml_schema.faults(document, folder))
            else:
                note(f"The EML was not checked against its schema, since there is no {schema}.")
    return replace(metadata, style=style, about=about)
