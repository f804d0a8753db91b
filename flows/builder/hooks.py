"""The builder's part in `stackroom doctor` and `stackroom demo`."""

from collections.abc import Callable, Iterator

from flows import builder
from tasks.builder import sample
from tasks.builder.files import programs
from tasks.builder.library import find_library
from tasks.builder.solr import Cores
from tasks.common.errors import StackroomError
from tasks.common.settings import load_settings, using_settings
from tasks.common.settings.builder import BuilderSettings
from tasks.common.storage import Location
from tasks.common.summary import Summary
from tasks.common.text import plural


def is_set_up(settings: BuilderSettings) -> bool:
    return bool(settings.library or settings.resources)


def checks(
    settings: BuilderSettings, locate: Callable[[str], Location], folder: Callable[[str], Callable[[], str]]
) -> Iterator[tuple[str, Callable[[], str]]]:
    """`folder` makes the check of one folder. A missing program is a problem only where a library is set."""

    def program(wanted: bool, needs: list[str], without: str) -> Callable[[], str]:
        def check() -> str:
            if not wanted:
                return "turned off"
            if not (lacking := programs.lacking(needs, settings)):
                return ", ".join(
                    sorted(name for name in programs.installed(settings) if name[:4] == needs[0][:4])
                )
            remedy = f"Install these Debian packages or their like: {' '.join(lacking)}"
            if is_set_up(settings):
                raise StackroomError(without, f"{remedy}.")
            return f"not installed, which only the builder minds. {remedy}"

        return check

    ocr, office = programs.packages_for_ocr(settings.ocr_language), [programs.WRITER, programs.IMPRESS]
    yield (
        "Tesseract",
        program(settings.ocr, ocr, "Items load, but wait to go online until their pages are read."),
    )
    yield (
        "LibreOffice",
        program(
            settings.convert_office,
            office,
            "Items load, but those with Word or PowerPoint files wait for their PDFs.",
        ),
    )
    if settings.solr_documents:
        yield (
            "builder's Solr",
            lambda: " and ".join(map(plural, Cores.of(settings).counts(), ("document", "page"))),
        )
    if is_set_up(settings):

        def folders() -> str:
            roots = find_library(settings, None, locate).roots
            return f"{plural(len([folder(str(root))() for _, root in roots]), 'folder')} can be used"

        yield "builder's folders", folders


def run_demo(root: Location) -> tuple[Summary, list[str]]:
    """Loads the sample packages into a library at `root`. Returns a summary, and lines on where to look."""
    own = BuilderSettings(library=str(root), system_name=sample.LIBRARY_NAME)
    with using_settings(load_settings().model_copy(update={"builder": own})):
        if not find_library(own, None, lambda text: root).identity():
            lacks_ocr = programs.lacking(programs.packages_for_ocr(own.ocr_language), own)
            sample.write_sample(root / "inbound", with_text=bool(lacks_ocr))
        builder.poll(builder.PollRequest(settle=0))
        summary = builder.start_of_day(builder.LibraryRequest())
    return summary, [
        f"  {root.name + '/':20} METS packages, loaded: open web/index.html; the masters are in archive/",
        f"  {'':20} one item is withheld for a Social Security number, and one package is in failures/",
    ]
