"""Taking a SIP back from ready, when someone replaces it or undoes a decision that it rests on.

Rosetta may read a SIP, from another host, with no sign of that until it leaves `done`. So nothing is taken
back unless someone says that its submission job is paused.
"""

from collections.abc import Iterable, Iterator, Sequence

from tasks.common.errors import UsageError
from tasks.common.storage import Entry, Location, locate
from tasks.common.storage.writers import is_seen_open
from tasks.newspapers.naming.names import IssueKey
from tasks.newspapers.packaging.config import PackagingConfig
from tasks.newspapers.packaging.sip.existing import OldFolder
from tasks.newspapers.packaging.sip.state_files import read_state
from tasks.newspapers.review.decisions import Decision, DecisionEffects


def looks_untouched(files: Sequence[Entry]) -> bool:
    """Return whether a SIP has just the files that we put in it."""
    state = read_state(files)
    return state is not None and {file.relative for file in files} == {state.file, *state.manifest}


def recalled(
    ready: Location, path: str, undone: Sequence[Decision], effects: DecisionEffects
) -> OldFolder | None:
    """Return a SIP in ready if a decision takes it back.

    It must be exactly as we left it, since any other file in it may be Rosetta's.
    """
    replacement = effects.replacing.get(path.partition("/")[2])
    if not (undone or replacement):
        return None
    old = OldFolder.read(ready, path)
    is_unwanted = any(map(old.rests_on, undone)) or (replacement and not old.rests_on(replacement))
    return old if is_unwanted and old.finished and not old.must_be_kept else None


def must_be_free(config: PackagingConfig, paths: Iterable[str], rosetta_is_paused: bool) -> None:
    """Raise UsageError unless these SIPs may leave the ready folder now."""
    for folder in (config.ready.root / path for path in paths):
        if not rosetta_is_paused:
            raise UsageError(
                f"This takes {folder.name} out of the ready folder, and Rosetta may be reading it.",
                "Pause Rosetta's submission job and let it finish what it has begun. Then tick the box "
                "that says so, or give --rosetta-is-paused.",
            )
        if any(is_seen_open(file.location) for file in folder.walk()):
            raise UsageError(f"A program is reading {folder.name}.", "Try again once it has finished.")


def resting_on(config: PackagingConfig, in_ready: Sequence[str], decision: Decision) -> list[str]:
    """Return the SIPs in ready that were built with this decision."""
    return [path for path in in_ready if OldFolder.read(config.ready.root, path).rests_on(decision)]


def beyond_recall(
    config: PackagingConfig, issue: IssueKey, in_ready: Sequence[str], decision: Decision
) -> Iterator[str]:
    """Yield the SIPs that rest on the decision, or may, and are no longer ours to take back."""
    paths = {path.partition("/")[2]: path for path in in_ready}
    sips = config.records.packaged(issue)
    filed = {sip.name: locate(sip.filed_at, config.access) for sip in sips if sip.filed_at}
    for name in sorted({sip.name for sip in sips}):
        if name in filed:
            old = OldFolder.read(filed[name].parent, filed[name].name)
        elif name in paths:
            old = OldFolder.read(config.ready.root, paths[name])
        else:
            old = OldFolder(name, [], None, {})
        if not old.files or (old.rests_on(decision) and (name in filed or old.must_be_kept)):
            yield name
