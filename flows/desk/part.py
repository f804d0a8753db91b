"""What a pipeline adds to the desk."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from typing import TYPE_CHECKING, Any, NamedTuple

from fastapi import APIRouter

from flows.pipelines import parts
from tasks.common.errors import Fault, StackroomError
from tasks.common.storage import Location
from tasks.common.summary import Summary
from tasks.items.ledger.attention import Cause
from tasks.items.model import Event, Item

if TYPE_CHECKING:
    from flows.desk.desk import Desk


class View(NamedTuple):
    """A template, with the values that it needs."""

    template: str
    values: Mapping[str, Any]


class AttentionLine(NamedTuple):
    """A line of the front page: how many things need a person for one cause, and where they are listed."""

    cause: Cause
    total: int
    link: str


class FailedItem(NamedTuple):
    """An Item, with the event that it has failed."""

    item: Item
    event: Event


class DeskPart:
    """A pipeline's pages, and its share of the common ones. A subclass overrides what it needs.

    Its templates are in the folder `templates` beside the subclass's module. A method that takes an Item is
    asked about every pipeline's, and leaves the others' alone.
    """

    title: str
    """Its heading on the front page."""
    path = ""
    """The address of its own page, which the menu then links to."""
    routers: Sequence[APIRouter] = ()
    failures: Mapping[str, tuple[str, str]] = {}
    """For each event that can fail: what it happens to, and what its failure means."""
    codes: Mapping[str, str] = {}
    """A few plain words for each of its findings that can hold work back."""
    successes: Mapping[str, tuple[str, str]] = {}
    """The events that the front page counts for the last week, each with a noun and a verb."""

    def needs(
        self, desk: "Desk", from_ledger: Sequence[AttentionLine], faults: list[Fault]
    ) -> Iterable[AttentionLine]:
        """Return its lines of the front page, given the ledger's count of its `failures`."""
        return from_ledger

    def front_page_panel(self, desk: "Desk") -> View | None:
        """Return a section for the side of the front page."""
        return None

    def add_metrics(self, desk: "Desk", set_gauge: Callable[..., None]) -> None:
        """Add figures for Prometheus. `set_gauge` takes a name, its meaning, its value and any labels."""

    def review_page(self, desk: "Desk", cause: Cause, failed: Sequence[FailedItem]) -> View | None:
        """Return a template that extends review.html, for one of its `failures`."""
        return None

    def item_page(self, desk: "Desk", item: Item) -> View | None:
        """Return a template that extends item.html."""
        return None

    def history(self, desk: "Desk", item: Item) -> list[Event] | None:
        """Return the events to show for an Item, if they are more than its own."""
        return None

    def hidden_components(self, desk: "Desk", item: Item) -> Sequence[str]:
        """Return the components that would only mislead on an Item's page."""
        return ()

    def files(self, desk: "Desk", item: Item) -> Iterable[Location]:
        """Return the files, besides its stored ones, that an Item's page may link to."""
        return ()

    def name_of(self, item: Item) -> str:
        """Return what people call an Item."""
        return ""

    def titles_in(self, content: Mapping[str, Any]) -> list[str]:
        """Return the titles, besides `title`, by which a search finds an Item with this content."""
        return []

    def as_an_id(self, search: str) -> str:
        """Return a search, with identifiers as people write them changed to the form that ids have."""
        return search

    def outcome(self, summary: Summary) -> list[str]:
        """Return sentences about the rows of a flow that was started at the desk."""
        return []


@cache
def desk_parts() -> list[DeskPart]:
    """Return every pipeline's part."""
    return [part() for part in parts("desk")]


@contextmanager
def noting_faults(faults: list[Fault]) -> Iterator[None]:
    """Add a system fault to the list, so that a share that is down spoils one line of a page and not all."""
    try:
        yield
    except (StackroomError, OSError) as error:
        faults.append(Fault.of(error))
