"""Turns a request into what is read and where it goes, and refuses one that cannot be meant."""

from flows.exports.reading import FromFiles, FromSearch
from flows.exports.requests import ExportRequest
from flows.runtime.folders import examine_folders
from flows.runtime.locations import prepare_outputs
from flows.runtime.run import Run
from tasks.common.errors import UsageError
from tasks.common.formats.tables import read_input
from tasks.common.storage import Location
from tasks.common.storage.markers import marker_file
from tasks.exports import eml, files
from tasks.exports.folders import ROLE, ExportFolder, folder_of
from tasks.exports.mapper import Recipe
from tasks.exports.mapping import MEDIA
from tasks.exports.products import Product, product_named
from tasks.exports.search import Server
from tasks.exports.settings import ExportSettings
from tasks.exports.where import Condition
from tasks.items.folders.checking import State


def recipe_of(request: ExportRequest) -> Recipe:
    products = tuple(dict.fromkeys(map(product_named, request.products)))
    with_media = bool(request.media or request.elasticsearch)
    return Recipe(products, request.target, tuple(map(Condition.parse, request.where)), with_media)


def source_of(run: Run, request: ExportRequest, recipe: Recipe) -> FromFiles | FromSearch:
    records = request.media if recipe.target == MEDIA else request.specimens
    if request.elasticsearch and not (request.specimens or request.media):
        return FromSearch(run, Server.at(request.elasticsearch, ExportSettings.of(run.settings)))
    if request.elasticsearch or not records:
        flag = "--media" if recipe.target == MEDIA else "--specimens"
        raise UsageError("An export needs one source.", f"Give either {flag} FILE or --elasticsearch URL.")
    wholes = [files.examine(run.locate(records), is_media=False)]
    if request.media and any(product.is_darwin_core for product in recipe.products):
        wholes.append(files.examine(run.locate(request.media), is_media=True))
    elif recipe.target == MEDIA and request.specimens:
        wholes.append(files.examine(run.locate(request.specimens), is_media=True))
    return FromFiles(run, wholes)


def given_eml(run: Run, request: ExportRequest) -> tuple[bytes | None, eml.About]:
    if not request.eml:
        return None, eml.About()
    data = read_input(location := run.locate(request.eml))
    try:
        return data, eml.read(data)
    except ValueError as error:
        raise UsageError(f"{location} is not EML: {error}.", "Correct it, or leave out --eml.") from None


def outputs_of(run: Run, request: ExportRequest, products: tuple[Product, ...]) -> list[Location]:
    out = run.locate(request.out)
    if folder_of(out, request.out, len(products) > 1) != out:
        outputs = [out]
    elif out.exists():
        raise UsageError(f"{out} is a file.", "Give a folder for several products.")
    else:
        outputs = [out / f"{product.name}{product.extension}" for product in products]
    for text in filter(None, (request.specimens, request.media, request.eml)):
        if any(run.locate(text).is_same_file(output) for output in outputs):
            raise UsageError(f"{text} is both read and written.", "Give --out another name.")
    use_folder(run, outputs[0].parent, request.scheduled)
    return outputs


def use_folder(run: Run, folder: Location, scheduled: bool) -> None:
    """An export can be made again, so its folder is refused only if a hold or a served file is at stake."""
    ledger = run.task("open the ledger", lambda: run.ledger)
    folders = examine_folders(run, ExportFolder(ledger, folder, scheduled))
    [standing] = folders.verdict.standings
    looks_unmounted = standing.state is State.EMPTY and folder.is_folder() and folder.is_empty()
    if standing.state is State.LEDGER_BEHIND:
        if standing.marker and standing.marker.decisions[1] == 0:
            folders.begin_rebuild()
            folders.end_rebuild()
    elif standing.state is State.COPY and not scheduled:
        marker_file(folder, folders.owner.marker).delete()
        folders.examine()
    elif folders.verdict.problems and not (scheduled or looks_unmounted):
        folders.adopt([ROLE])
    folders.check()
    prepare_outputs(run.summary, folder, create=True)
    run.folders.claim(folders)
