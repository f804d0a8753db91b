"""Which files an item lacks, and the jobs that make them. Nothing here reads or writes."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum

from tasks.builder import names
from tasks.builder.files.groups import Groups, Listed, stem_of
from tasks.builder.files.inventory import Arrival, File
from tasks.builder.settings import BuilderSettings
from tasks.common.storage import Location

# A copy that does not keep times leaves a package's files seconds apart, in any order.
_SAME_TIME = 60 * 10**9


class JobKind(StrEnum):
    """What a job starts from, or that it only cleans a supplied text."""

    PAGE = "page"
    PDF = "pdf"
    SCANNED_PAGE = "scanned page of a pdf"
    OFFICE = "office"
    MARKUP = "markup"
    CLEANING = "cleaning"


class OutputRole(StrEnum):
    """What an output of a job is. Most values are the ending of its name."""

    THUMBNAIL = "thm.jpg"
    JPEG = ".jpg"
    JP2 = ".jp2"
    TEXT = ".txt"
    ALTO = ".alto.xml"
    PDF = ".pdf"
    READING = "reading"


TEXT_ROLES = frozenset((OutputRole.TEXT, OutputRole.READING))


@dataclass(frozen=True, slots=True)
class DerivativeJob:
    """One page, or one document. With no `outputs`, it only proves that the page can be read."""

    kind: JobKind
    name: str
    location: Location
    md5: str
    outputs: dict[OutputRole, str]
    page: int = 0


@dataclass
class DerivativePlan:
    """The jobs that make an item's missing files.

    `files` are those that the jobs start from. `obsolete` were made from pages that are no more.
    """

    files: dict[str, File]
    jobs: list[DerivativeJob] = field(default_factory=list)
    obsolete: list[str] = field(default_factory=list)
    pages: int = 0

    @property
    def outputs(self) -> list[str]:
        """The names of the files that the jobs will make."""
        return [name for job in self.jobs for name in job.outputs.values()]


def plan_derivatives(
    files: Mapping[str, File], downloads: Collection[str], settings: BuilderSettings, listed: Listed = ()
) -> DerivativePlan:
    """Plan the work on an item's files. `downloads` are those that the METS offers as they are."""
    return _Planner(files, downloads, settings, listed).plan()


def text_of_pdf(name: str) -> str:
    """Return the name of the file with a PDF's text."""
    return f"{names.stem(name)}_pdf.txt"


class _Planner:
    def __init__(
        self, files: Mapping[str, File], downloads: Collection[str], settings: BuilderSettings, listed: Listed
    ) -> None:
        self._plan, self._downloads, self._settings = DerivativePlan(dict(files)), downloads, settings
        self._groups = Groups({name: file.facts for name, file in files.items()}, listed)
        self._spelling = {names.folded(name): name for name in files}
        self._claimed: set[str] = set()
        self._made_from = defaultdict(list)
        for name, file in files.items():
            self._made_from[file.facts.source].append(name)

    def plan(self) -> DerivativePlan:
        files = self._plan.files
        self._pages([name for name in files if names.is_page_image(names.as_delivered(name))])
        parts = sorted((name for name in files if not names.is_record(name)), key=names.natural_order)
        for name in filter(names.is_office, parts) if self._settings.convert_office else ():
            self._office(name)
        converted = set(self._plan.outputs)
        for name in parts:
            ending = names.extension(name)
            if ending == ".pdf" and name not in converted and files[name].facts.pages:
                self._add(JobKind.PDF, name, self._wanted(name, self._from_pdf(name)))
            elif ending in names.MARKUP and not (self._groups.is_on_a_page(name) or files[name].facts.source):
                wanted = self._wanted(name, {OutputRole.TEXT: f"{names.stem(name)}_{ending[1:]}.txt"})
                self._add(JobKind.MARKUP, name, wanted)
        remade = set(self._plan.outputs)
        for name in parts:
            is_prose = names.is_searchable_text(name) and name not in self._downloads
            if files[name].needs_cleaning and is_prose and name not in remade:
                self._add(JobKind.CLEANING, name, {OutputRole.TEXT: name})
        return self._plan

    def _pages(self, images: list[str]) -> None:
        groups = defaultdict(list)
        for name in sorted(images, key=names.natural_order):
            if not names.is_record(names.as_delivered(name)):
                groups[names.page_stem(names.as_delivered(name))].append(name)
        for group in groups.values():
            source, *others = sorted(self._with_original_set_aside(group), key=self._rank)
            planned = len(self._plan.jobs)
            for page, stem in enumerate(self._stems(source, groups.keys())):
                self._page(source, page, stem)
            remade = {name for job in self._plan.jobs[planned:] for name in job.outputs.values()}
            for other in others:
                self._prove(other)
                if other not in remade:
                    self._read_too(other)

    def _with_original_set_aside(self, group: list[str]) -> list[str]:
        """A page's best image becomes its master if it is too large to serve, or not what its name says."""
        files, settings = self._plan.files, self._settings
        supplied = [name for name in group if not files[name].facts.source and not names.is_record(name)]
        if not supplied or not files[name := min(supplied, key=self._rank)].arrival:
            return group
        facts = files[name].facts
        is_large = facts.width > settings.jpeg_width or facts.height > settings.jpeg_height
        is_lone_jpeg = len(supplied) == 1 and names.extension(name) in names.JPEGS
        if not (files[name].needs_cleaning or (is_large and is_lone_jpeg and name not in self._downloads)):
            return group
        original = self._spelled(f"{names.ORIGINALS}/{name}")
        files[original] = files.pop(name)
        return [original, *(other for other in group if other not in (name, original))]

    def _rank(self, name: str) -> tuple[bool, int, int]:
        """The best source of a page sorts first."""
        arrival, ending = self._plan.files[name].arrival, names.extension(name)
        return (
            not _is_master(name),
            -arrival,
            names.IMAGES.index(ending) - 2 * (name != names.as_delivered(name)),
        )

    def _stems(self, source: str, taken: Collection[str]) -> list[str]:
        """The first page has the file's name, and the others of a multi-page TIFF a number after it."""
        files, first = self._plan.files, names.stem(names.as_delivered(source))
        made = set(map(stem_of, self._made_from[source]))
        stems = [first]
        for number in range(2, files[source].facts.pages + 1):
            choices = names.lettered(f"{first}_{number:04}")
            stems.append(
                next(one for one in choices if names.folded(one) in made or names.folded(one) not in taken)
            )
        if _is_master(source) and (gone := made - set(map(names.folded, stems))):
            self._plan.obsolete += [name for name in self._made_from[source] if stem_of(name) in gone]
        # The further pages' own derivatives form groups too, and are not counted again.
        self._plan.pages += len(stems) if files[source].facts.source not in files else 0
        return stems

    def _page(self, source: str, page: int, stem: str) -> None:
        file, ending = self._plan.files[source], names.extension(source)
        if file.facts.source in self._plan.files:
            return
        roles = [OutputRole.THUMBNAIL]
        roles += (
            [OutputRole.JPEG, OutputRole.JP2]
            if _is_master(source)
            else [OutputRole.JPEG]
            if ending == ".jp2"
            else []
        )
        self._claimed.add(names.folded(stem + OutputRole.THUMBNAIL))
        named = {role: names.jpeg_name(stem) if role is OutputRole.JPEG else stem + role for role in roles}
        wanted = self._wanted(source, named)
        # Supplied words are served, but they may be a placeholder or another page's.
        reading = {OutputRole.READING: names.reading_name(stem, file.facts.source or source)}
        words = reading if self._takes_supplied_words(stem) else {OutputRole.TEXT: stem + OutputRole.TEXT}
        if self._settings.ocr:
            wanted |= self._wanted(source, words)
        if OutputRole.TEXT in wanted:
            wanted |= self._wanted(source, {OutputRole.ALTO: stem + OutputRole.ALTO})
        if wanted or (file.arrival and ending in names.MASTERS):
            self._plan.jobs.append(
                DerivativeJob(JobKind.PAGE, source, file.location, file.facts.md5, wanted, page)
            )

    def _takes_supplied_words(self, stem: str) -> bool:
        """Whether a page came with its words. If they are in ALTO or hOCR alone, plans its text from that."""
        files, groups = self._plan.files, self._groups
        texts = [name for name in groups.on_page(stem) if name in files and groups.is_text(name)]
        texts = [name for name in texts if not names.is_reading(name)]
        worded = [name for name in texts if self._is_supplied(name) and not files[name].facts.is_blank]
        if any(names.extension(name) == OutputRole.TEXT for name in worded):
            return True
        markup = next((name for name in worded if files[name].facts.is_ocr_markup), None)
        if markup:
            self._add(JobKind.MARKUP, markup, self._wanted(markup, {OutputRole.TEXT: stem + OutputRole.TEXT}))
        return markup is not None

    def _read_too(self, image: str) -> None:
        """A supplied access copy may show what its master does not, as when only that was redacted."""
        if self._settings.ocr and self._is_supplied(image):
            reading = names.reading_name(names.stem(names.as_delivered(image)), image)
            self._add(JobKind.PAGE, image, self._wanted(image, {OutputRole.READING: reading}))

    def _prove(self, name: str) -> None:
        file = self._plan.files[name]
        if file.arrival and names.extension(name) in names.MASTERS:
            proof = DerivativeJob(JobKind.PAGE, name, file.location, file.facts.md5, {})
            self._plan.jobs += [replace(proof, page=page) for page in range(file.facts.pages)]

    def _office(self, name: str) -> None:
        pdf = self._claim(name, OutputRole.PDF)
        if self._wanted(name, {OutputRole.PDF: pdf}):
            outputs = {role: self._spelled(one) for role, one in self._from_pdf(pdf).items()}
            ours = {role: one for role, one in outputs.items() if not self._is_supplied(one)}
            self._add(JobKind.OFFICE, name, {OutputRole.PDF: self._spelled(pdf), **ours})

    def _from_pdf(self, name: str) -> dict[OutputRole, str]:
        return {
            OutputRole.TEXT: text_of_pdf(name),
            OutputRole.THUMBNAIL: self._claim(name, OutputRole.THUMBNAIL),
        }

    def _claim(self, source: str, role: OutputRole) -> str:
        """`x.pdf` for `x.ppt`, or `x_ppt.pdf` if another file has the right to that."""
        files, stem = self._plan.files, names.stem(source)
        plain, marked = stem + role, f"{stem}_{names.extension(source)[1:]}{role}"
        held = files.get(self._spelled(plain))
        is_anothers = held and held.facts.source in files and held.facts.source != source
        is_ours = (kept := files.get(self._spelled(marked))) and kept.facts.source == source
        chosen = marked if is_ours or is_anothers or names.folded(plain) in self._claimed else plain
        self._claimed.add(names.folded(chosen))
        return chosen

    def _spelled(self, name: str) -> str:
        return self._spelling.get(names.folded(name), name)

    def _is_supplied(self, name: str) -> bool:
        return name in self._plan.files and not self._plan.files[name].facts.source

    def _wanted(self, source: str, outputs: Mapping[OutputRole, str]) -> dict[OutputRole, str]:
        spelled = {role: self._spelled(name) for role, name in outputs.items()}
        return {role: name for role, name in spelled.items() if self._is_due(source, role, name)}

    def _is_due(self, source: str, role: OutputRole, name: str) -> bool:
        origin, output = self._plan.files[source], self._plan.files.get(name)
        if output is None:
            return True
        if output.facts.source:
            return origin.arrival > Arrival.KNOWN
        if role is OutputRole.READING or (role is OutputRole.TEXT and output.facts.is_blank):
            return True
        if role in (OutputRole.THUMBNAIL, OutputRole.JPEG, OutputRole.JP2) and output.needs_cleaning:
            return True
        if role in (OutputRole.TEXT, OutputRole.ALTO, OutputRole.PDF) or not origin.arrival:
            return False
        is_older = output.modified is not None and output.modified + _SAME_TIME < (origin.modified or 0)
        return origin.arrival > output.arrival or (origin.arrival == output.arrival and is_older)

    def _add(self, kind: JobKind, name: str, outputs: dict[OutputRole, str]) -> None:
        if outputs:
            file = self._plan.files[name]
            self._plan.jobs.append(DerivativeJob(kind, name, file.location, file.facts.md5, outputs))


def _is_master(name: str) -> bool:
    return names.extension(name) in names.MASTERS or name != names.as_delivered(name)
