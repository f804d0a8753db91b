"""What the desk shows of an item, and what staff can decide about it there."""

from dataclasses import dataclass, field
from typing import NamedTuple

from tasks.builder.catalogue.holds import ItemHold, as_finding
from tasks.builder.catalogue.volume import Volume
from tasks.builder.files.resource_folder import StoredItem, UnusableFolderError
from tasks.builder.gate import review
from tasks.builder.library import Library
from tasks.builder.mets.structure import Part
from tasks.common.findings import Finding
from tasks.common.storage import Location


class Choice(NamedTuple):
    """A page or a file that staff can withdraw or restore by its `name`."""

    label: str
    name: str
    file: Location
    thumbnail: Location | None
    is_withdrawn: bool


class Question(NamedTuple):
    """A hold, with what a person needs to decide about it. `files` are those that can be opened."""

    hold: ItemHold
    finding: Finding
    matches: review.Matches
    files: dict[str, Location]
    page: Choice | None
    withdrawable: str = ""
    """The file whose withdrawal would lift the hold, if there is one."""


@dataclass
class LibraryItem:
    """An item as the desk shows it. `waits_for` has all that keeps it from being online and done."""

    volume: Volume
    access: str
    address: str
    digest: str
    reasons: list[str]
    waits_for: list[str]
    questions: list[Question] = field(default_factory=list)
    pages: list[Choice] = field(default_factory=list)
    files: list[Choice] = field(default_factory=list)


def view_of(library: Library, volume: Volume, is_held: bool) -> LibraryItem:
    """Return the view of an item. `is_held` says whether its Item is on hold."""
    settings = library.settings
    reasons = review.why_not_online(volume, settings, is_held)
    waits_for = [*reasons, *(f"{one.message} {one.remedy}" for one in volume.pending_work(settings))]
    address, access = settings.base_url + volume.key.page, review.access_of(volume, settings)
    view = LibraryItem(volume, access, address, review.digest_of(volume), reasons, waits_for)
    if not volume.deleted:
        _add_files(view, library)
    return view


def _add_files(view: LibraryItem, library: Library) -> None:
    volume, holds = view.volume, view.volume.open_holds(library.settings)
    try:
        stored = StoredItem(volume.key, library.folder_of(volume.key))
    except UnusableFolderError as error:
        view.questions = [
            Question(hold, as_finding(hold), review.Matches([], str(error)), {}, None) for hold in holds
        ]
        return
    hidden, folder = stored.hidden_by(volume.withdrawn), stored.folder

    def choice(label: str, name: str, thumbnail: str | None = None) -> Choice:
        return Choice(label, name, folder / name, folder / thumbnail if thumbnail else None, name in hidden)

    def of_page(page: Part) -> Choice:
        return choice(page.label, page.jpeg or page.files[0], page.thumbnail)

    pages = [page for page in stored.pages if page.files]
    downloads = [name for part in stored.downloads for name in part.files]
    texts = [name for name in stored.other_texts if not stored.files[name].source]
    # A page's text can be withdrawn by itself, and must then be found again here.
    alone = [page.text for page in pages if page.text in hidden and page.jpeg not in hidden]
    view.pages = list(map(of_page, pages))
    view.files = [choice(name, name) for name in dict.fromkeys([*downloads, *texts, *alone]) if name]
    page_of = {name: one for page, one in zip(pages, view.pages, strict=True) for name in page.files}
    for hold in holds:
        present = (name for name in (hold["subject"], *hold["files"]) if name in stored.files)
        page = next(filter(None, map(page_of.get, (hold["subject"], *hold["files"]))), None)
        files = {name: folder / name for name in present if name == hold["subject"] or name not in page_of}
        source = (
            page.name if page else stored.groups.origin(name) if (name := hold["subject"]) in files else ""
        )
        lifts_it = source and hold["files"] and stored.groups.withdrawn_with(source) >= set(hold["files"])
        matches = review.matches_of(library, stored, hold)
        view.questions.append(
            Question(hold, as_finding(hold), matches, files, page, source if lifts_it else "")
        )
