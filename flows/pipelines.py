"""The one list of pipelines. The settings, commands, desk, deployments, doctor and demo all read it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache
from importlib.metadata import entry_points
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, Literal

if TYPE_CHECKING:
    from tasks.common.settings import Settings

BUILT_IN = ("flows.newspapers", "flows.builder", "flows.exports", "flows.items", "flows.preservation")
ENTRY_POINTS = "stackroom.pipelines"

Part = Literal[
    "settings",
    "deployments",
    "doctor",
    "demo",
    "desk",
    "folders",
    "holdings",
    "after_restart",
    "before_work",
    "after_work",
]


@dataclass(frozen=True)
class Pipeline:
    """What a pipeline brings. Each part is named as `module:name`, and is imported only when it is needed."""

    name: str
    commands: tuple[str, ...] = ()
    """Click commands or groups, which are added to `stackroom`."""
    settings: str | None = None
    """A subclass of `tasks.common.settings.PipelineSettings`: its table in stackroom.toml."""
    deployments: str | None = None
    """A function from the settings to its `flows.deployments.Deployment`s."""
    doctor: str | None = None
    """A function from the settings and a `Locator` to its `flows.doctor.Check`s."""
    demo: str | None = None
    """A subclass of `flows.demo.Demo`."""
    desk: str | None = None
    """A subclass of `flows.desk.part.DeskPart`: its pages, and its share of the common ones."""
    folders: str | None = None
    """A subclass of `flows.runtime.folders.PipelineFolders`, if it keeps known folders."""
    folder_flags: Mapping[str, str] = field(default_factory=dict)
    """The flags that name its folders to `stackroom folders` and `rebuild`, each with its help."""
    folder_roles: tuple[str, ...] = ()
    """The roles that `stackroom folders adopt` takes."""
    holdings: str | None = None
    """A subclass of preservation's `Holdings`, if its Items have more than their stored files."""
    before_work: str | None = None
    """A function of any pipeline's `Run` and the ledger that it has just opened. It may refuse the run."""
    after_work: str | None = None
    """A function of any pipeline's `Run`, called as it ends if it has opened the ledger."""
    after_restart: str | None = None
    """A function from the ledger and the ids of restarted or released Items to a summary of its work."""
    types_not_restarted: tuple[str, ...] = ()
    """Types of Item whose events it does not take its work from, so that a restart would redo none."""


@cache
def pipelines() -> tuple[Pipeline, ...]:
    """Return ours, then those that installed packages declare as entry points."""
    ours = (resolve_name(f"{package}.pipeline:PIPELINE") for package in BUILT_IN)
    return *ours, *(point.load() for point in entry_points(group=ENTRY_POINTS))


def parts(kind: Part) -> Iterator[Any]:
    """Import and yield this part of each pipeline that has it."""
    return (resolve_name(name) for pipeline in pipelines() if (name := getattr(pipeline, kind)))


def folder_flags() -> dict[str, str]:
    """Return the `folder_flags` of all pipelines."""
    return {flag: text for pipeline in pipelines() for flag, text in pipeline.folder_flags.items()}


def types_not_restarted() -> set[str]:
    """Return the `types_not_restarted` of all pipelines."""
    return {name for pipeline in pipelines() for name in pipeline.types_not_restarted}


def load_settings() -> "Settings":
    """Read the settings, with every pipeline's table."""
    from tasks.common.settings import read_settings  # pydantic would double the time of --help

    return read_settings(tuple(parts("settings")))
