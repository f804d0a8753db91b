"""Gathers what describes a dataset: its EML, its publisher and the schemas of its package."""

from flows.runtime.run import Run
from tasks.common.errors import UsageError
from tasks.exports import eml
from tasks.exports.descriptors import PackageStyle, official_fields
from tasks.exports.mapper import Recipe
from tasks.exports.mapping import MEDIA
from tasks.exports.products import PACKAGE
from tasks.exports.writing import Metadata


def metadata_for(run: Run, recipe: Recipe, given_eml: bytes | None, about: eml.About) -> Metadata:
    if recipe.target == MEDIA and any(product.is_darwin_core for product in recipe.products):
        raise UsageError(
            "An archive or a package is made of specimens.", "Export specimens, or a DOI list of media."
        )
    settings = run.settings.exports
    folder = settings.schema_folder if PACKAGE in recipe.products else None
    style = PackageStyle(settings.profile, official_fields(run.locate(folder)) if folder else {})
    return Metadata(style, settings.publisher, recipe.where, given_eml, about)
