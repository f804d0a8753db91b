"""Makes all that one page needs from one decoding of its master. Runs in the sandbox."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import BinaryIO

from tasks.builder.derivatives import images, ocr, programs
from tasks.builder.derivatives.planning import TEXT_ROLES, OutputRole
from tasks.builder.derivatives.tesseract import Engine
from tasks.builder.derivatives.viewing import scans
from tasks.builder.derivatives.viewing.views import MadeView
from tasks.builder.files.inventory import InventoryEntry
from tasks.builder.screening import pdf_text, text
from tasks.builder.settings import BuilderSettings
from tasks.common.processes.helper import limit_time


@dataclass
class JobOutput:
    """The bytes that a job has made, or the `problem` that it met.

    A page's `view` is for the web alone, and so is its `alto` if that is not among the `files`.
    """

    files: dict[OutputRole, bytes] = field(default_factory=dict)
    sizes: dict[OutputRole, images.Size] = field(default_factory=dict)
    pdf: InventoryEntry | None = None
    problem: str = ""
    suspect: bool = False
    view: MadeView | None = None
    alto: bytes = b""


@dataclass(frozen=True, slots=True)
class PageSettings:
    """The few settings that a page needs: a request to the sandbox must be short."""

    name: str
    page: int
    boxes: dict[OutputRole, images.Size]
    layers: int
    htj2k: bool
    engine: Engine
    limits: tuple[int, int]
    seconds: float
    with_view: bool = False

    @classmethod
    def of(cls, given: BuilderSettings, name: str, page: int, engine: Engine) -> "PageSettings":
        """Return the settings for one page of the file `name`."""
        boxes = {
            OutputRole.JPEG: (given.jpeg_width, given.jpeg_height),
            OutputRole.THUMBNAIL: (given.thumbnail_width, given.thumbnail_height),
        }
        limits = given.most_pixels, given.most_pages
        return cls(name, page, boxes, given.jp2_layers, given.htj2k, engine, limits, given.step_seconds)


def make_page(file: BinaryIO, options: PageSettings, roles: Collection[OutputRole]) -> JobOutput:
    """Make a page's images and text, decoding its master once. Runs in the sandbox."""
    picture, made = images.decode(file, images.frames_of(file, *options.limits)[options.page]), JobOutput()
    smaller, made.suspect = picture.pixels, picture.suspect
    for role, box in options.boxes.items():
        if role in roles:
            size = made.sizes[role] = images.fitted(picture.pixels.size, box)
            smaller = images.shrunk(smaller if smaller.width >= size[0] else picture.pixels, size)
            made.files[role] = images.to_jpeg(smaller)
    if OutputRole.JP2 in roles:
        pixels = picture.pixels
        made.files[OutputRole.JP2] = (
            images.to_jph(pixels) if options.htj2k else images.to_jp2(pixels, options.layers)
        )
        made.sizes[OutputRole.JP2] = pixels.size
    if options.with_view:
        made.view = scans.view_of(picture)
    return _with_words(made, picture, options, roles) if TEXT_ROLES.intersection(roles) else made


def read_scanned_page(file: BinaryIO, options: PageSettings, roles: Collection[OutputRole]) -> JobOutput:
    """Read one page of a PDF by OCR. Runs in the sandbox."""
    return _with_words(JobOutput(), pdf_text.picture_of(file, options.page), options, roles)


def _with_words(
    made: JobOutput, picture: images.Picture, options: PageSettings, roles: Collection[OutputRole]
) -> JobOutput:
    limit_time(options.seconds)
    try:
        words, made.alto = ocr.read_page(picture, options.engine, options.name)
    except programs.ProgramError as error:
        made.problem = str(error)
    else:
        found = dict.fromkeys(TEXT_ROLES, text.clean(words).encode()) | {OutputRole.ALTO: made.alto}
        made.files |= {role: data for role, data in found.items() if role in roles}
    return made
