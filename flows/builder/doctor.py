"""What `stackroom doctor` checks of the builder."""

from collections.abc import Iterator
from functools import partial

from flows.doctor import Check, check_folder
from flows.runtime.locations import Locator
from tasks.builder.derivatives import programs
from tasks.builder.library import find_library
from tasks.builder.settings import BuilderSettings
from tasks.builder.web.solr import Cores
from tasks.common.errors import StackroomError
from tasks.common.settings import Settings
from tasks.common.text import plural

_WITHOUT_OCR = "Items load, but wait to go online until their pages are read."
_WITHOUT_OFFICE = "Items load, but those with Word or PowerPoint files wait for their PDFs."


def checks(settings: Settings, locate: Locator) -> Iterator[Check]:
    """Yield the checks of the builder's programs, and of its Solr cores and folders where they are set."""
    own = BuilderSettings.of(settings)
    ocr, office = programs.packages_for_ocr(own.ocr_language), [programs.WRITER, programs.IMPRESS]
    yield Check("Tesseract", partial(_program, own, own.ocr, ocr, _WITHOUT_OCR))
    yield Check("LibreOffice", partial(_program, own, own.convert_office, office, _WITHOUT_OFFICE))
    if own.solr_documents:
        yield Check("builder's Solr", partial(_solr, own))
    if own.is_set_up:
        yield Check("builder's folders", partial(_folders, own, locate))


def _program(settings: BuilderSettings, is_wanted: bool, packages: list[str], consequence: str) -> str:
    """A missing program is a problem only where a library is set."""
    if not is_wanted:
        return "turned off"
    if not (missing := programs.lacking(packages, settings)):
        return ", ".join(sorted(name for name in programs.installed(settings) if name[:4] == packages[0][:4]))
    remedy = f"Install these Debian packages or their like: {' '.join(missing)}"
    if settings.is_set_up:
        raise StackroomError(consequence, f"{remedy}.")
    return f"not installed, which only the builder minds. {remedy}"


def _solr(settings: BuilderSettings) -> str:
    return " and ".join(map(plural, Cores.of(settings).counts(), ("document", "page")))


def _folders(settings: BuilderSettings, locate: Locator) -> str:
    roots = find_library(settings, None, locate).roots
    for _, root in roots:
        check_folder(locate, str(root))
    return f"{plural(len(roots), 'folder')} can be used"
