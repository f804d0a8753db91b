"""Finds components: ours, those of installed packages' entry points, and those that the settings name."""

import pkgutil
import runpy
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from importlib.metadata import entry_points
from pathlib import Path
from types import ModuleType

from tasks.common.errors import UsageError
from tasks.common.findings import Finding
from tasks.common.settings import Settings
from tasks.common.text import suggestion
from tasks.items import findings
from tasks.items.components.definition import Component
from tasks.items.components.delay_alert import delay_alert_for
from tasks.items.model import checked_name
from tasks.items.preservation.fixity import fixity

ENTRY_POINTS = "stackroom.components"


@dataclass
class Registry:
    """The components that were found.

    One broken module is a problem of its own, and keeps no other component from running.
    """

    components: dict[str, Component] = field(default_factory=dict)
    problems: list[Finding] = field(default_factory=list)

    def get(self, text: str) -> Component:
        """Return the component of this name, or raise an error that suggests one."""
        name = checked_name(text)
        if name not in self.components:
            causes = "".join(f" {problem.subject}: {problem.message}" for problem in self.problems)
            raise UsageError(
                f"There is no component {name}.{suggestion(name, self.components)}{causes}",
                "See `stackroom components list`, and the setting items.modules.",
            )
        return self.components[name]


def load_components(settings: Settings) -> Registry:
    """Find every component, and give each its settings."""
    registry, found = (
        Registry(),
        {item.name: item for item in (fixity, delay_alert_for(settings.delay_alert))},
    )
    for name in (name for table in settings.tables.values() for name in table.own_components()):
        own = pkgutil.resolve_name(name)(settings)
        found[own.name] = own
    for source, load in _sources(settings):
        try:
            for item in _components_in(load()):
                if found.setdefault(item.name, item) is not item:
                    raise ValueError(f"another component is already named {item.name}")
        except (Exception, SystemExit) as error:  # noqa: BLE001 - importing runs the user's code
            registry.problems.append(
                findings.UNUSABLE_MODULE.about(source, f"{type(error).__name__}: {error}")
            )
    for name, item in sorted(found.items()):
        given = settings.components.get(name)
        registry.components[name] = item.with_settings(given) if given else item
    for name in settings.components.keys() - found.keys():
        message = f"It has settings, but no module defines it.{suggestion(name, found)}"
        registry.problems.append(findings.UNUSABLE_MODULE.about(f"components.{name}", message))
    return registry


def module_paths(settings: Settings) -> list[str]:
    """Return the modules that the settings name.

    Files get their whole path, so that a worker in another folder finds them.
    """
    return [
        str(Path(text).expanduser().absolute()) if text.endswith(".py") else text
        for text in dict.fromkeys(settings.items.modules)
    ]


def _sources(settings: Settings) -> Iterator[tuple[str, Callable[[], object]]]:
    for point in entry_points(group=ENTRY_POINTS):
        yield point.value, point.load
    for text in module_paths(settings):
        yield text, partial(runpy.run_path if text.endswith(".py") else pkgutil.resolve_name, text)


def _components_in(loaded: object) -> list[Component]:
    names = vars(loaded) if isinstance(loaded, ModuleType) else loaded
    values = names.values() if isinstance(names, dict) else [loaded]
    if found := [value for value in values if isinstance(value, Component)]:
        return found
    raise ValueError("it has no function marked @component")
