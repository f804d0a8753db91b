"""Taking a SIP back from ready, when someone replaces it or undoes a decision that it rests on."""

from collections.abc import Iterator, Sequence

from tasks.common.storage import Entry, Location, locate
from tasks.newspapers.decisions import Decision, Effects
from tasks.newspapers.names import Unit
from tasks.newspapers.packaging.existing import OldFolder
from tasks.newspapers.packaging.order import PackagingOrder
from tasks.newspapers.state_files import read_state


def looks_untouched(files: Sequence[Entry]) -> bool:
    state = read_state(files)
    return state is not None and {file.relative for file in files} == {state.file, *state.manifest}


def recalled(ready: Location, path: str, undone: Sequence[Decision], effects: Effects) -> OldFolder | None:
    """Only a SIP that is exactly as we left it, since any other file in it may be Rosetta's."""
    replacement = effects.replacing.get(path.partition("/")[2])
    if not (undone or replacement):
        return None
    old = OldFolder.read(ready, path)
    is_unwanted = any(map(old.rests_on, undone)) or (replacement and not old.rests_on(replacement))
    return old if is_unwanted and old.finished and not old.must_be_kept else None


def beyond_recall(
    order: PackagingOrder, unit: Unit, in_ready: Sequence[str], decision: Decision
) -> Iterator[str]:
    """The SIPs that rest on the decision, or may, and are no longer ours to take back."""
    paths = {path.partition("/")[2]: path for path in in_ready}
    sips = order.records.packaged(unit)
    filed = {sip.name: locate(sip.filed_at, order.access) for sip in sips if sip.filed_at}
    for name in sorted({sip.name for sip in sips}):
        if name in filed:
            old = OldFolder.read(filed[name].parent, filed[name].name)
        elif name in paths:
            old = OldFolder.read(order.ready.root, paths[name])
        else:
            old = OldFolder(name, [], None, {})
        if not old.files or (old.rests_on(decision) and (name in filed or old.must_be_kept)):
            yield name
