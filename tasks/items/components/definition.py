"""What a user writes: a function, and the trigger that says which Items it wants."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from pydantic import ValidationError

from tasks.common.errors import UsageError
from tasks.common.findings import Finding
from tasks.common.settings import ComponentSettings, explain
from tasks.items.model import checked_id, checked_name, event_name, listed

_LATEST_SECONDS = 100 * 365 * 86_400.0
_LISTS_OF_NAMES = ("types", "past_successful", "past_failed", "future", "old", "up_to_date", "outdated")


@dataclass(frozen=True, kw_only=True)
class Trigger:
    """The conditions that make an Item due.

    All the conditions given must hold. Only the newest event of each name counts.
    """

    types: Sequence[str] = ()
    items: Sequence[str] = ()
    past_successful: Sequence[str] = ()
    past_failed: Sequence[str] = ()
    future: Sequence[str] = ()
    old: Sequence[str] = ()
    up_to_date: Sequence[str] = ()
    outdated: Sequence[str] = ()
    accept_older: bool = False
    """Let a success on an earlier revision satisfy `past_successful`."""
    stored_files: bool = False
    """Want only Items that have stored files, and want them again when those move or change."""
    every_run: bool = False
    """Want the Items in every run, whatever their events, and in that run until the function says `Later`."""
    even_if_held: bool = False
    """Want held and deleted Items too, both with `held` set. It is for work that only takes access away."""

    def __post_init__(self) -> None:
        for name in _LISTS_OF_NAMES:
            object.__setattr__(self, name, tuple(map(checked_name, listed(getattr(self, name)))))
        object.__setattr__(self, "items", tuple(map(checked_id, listed(self.items))))


@dataclass(frozen=True, slots=True)
class Result:
    """What a component found or changed.

    Any failure fails the event. `changes` are set in the Item's content, together with the event.
    """

    note: str = ""
    failures: Sequence[Finding] = ()
    warnings: Sequence[Finding] = ()
    changes: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Later:
    """A component's answer that an Item must wait.

    Records nothing. A later run offers the Item again, after `seconds` or once it has changed.
    """

    seconds: float = 0

    def __post_init__(self) -> None:
        object.__setattr__(self, "seconds", min(_LATEST_SECONDS, max(0.0, float(self.seconds))))


Work = Callable[..., Result | Later | None]


@dataclass(frozen=True)
class Component:
    """A function that works on the Items that meet its trigger."""

    name: str
    version: str
    trigger: Trigger
    function: Work
    settings: ComponentSettings

    def __call__(self, *arguments: Any) -> Result | Later | None:
        return self.function(*arguments)

    @property
    def description(self) -> str:
        """The first line of its function's docstring."""
        return (inspect.getdoc(self.function) or "").partition("\n")[0]

    @property
    def repeats(self) -> bool:
        """Whether it can fire on an Item that already has its event."""
        return self.name not in self.trigger.future

    @property
    def takes_context(self) -> bool:
        """Whether its function takes a `Context` after the Item."""
        return len(inspect.signature(self.function).parameters) > 1

    def with_settings(self, given: ComponentSettings) -> "Component":
        """Return a copy in which the settings that were given replace its defaults."""
        return replace(self, settings=self.settings.model_copy(update=given.model_dump(exclude_unset=True)))


def component(
    trigger: Trigger, *, name: str | None = None, version: str = "1", **settings: float
) -> Callable[[Work], Component]:
    """Makes a component of `function(item)` or `function(item, context)`. It owns the event of its name."""
    if not isinstance(trigger, Trigger):
        raise UsageError("@component has no trigger.", "Write @component(Trigger(...)).")
    try:
        defaults = ComponentSettings.model_validate(settings)
    except ValidationError as error:
        raise UsageError(
            f"@component is wrong. {explain(error)}", "See docs/how-to/add-a-component.md."
        ) from None
    return lambda function: Component(
        event_name(name or function.__name__), str(version), trigger, function, defaults
    )
