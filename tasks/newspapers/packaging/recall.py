"""Taking a SIP back from ready, when a decision that it rests on is undone."""

from collections.abc import Iterator, Sequence

from tasks.common.storage import Location, locate
from tasks.newspapers.decisions import Decided, Decision
from tasks.newspapers.names import Unit
from tasks.newspapers.packaging.existing import OldFolder
from tasks.newspapers.packaging.order import PackagingOrder


def recalled(ready: Location, path: str, decided: Decided) -> OldFolder | None:
    """Only a SIP that is exactly as we left it, since any other file in it may be Rosetta's."""
    if not decided.undone:
        return None
    old = OldFolder.read(ready, path)
    return old if old.finished and not old.must_be_kept and any(map(old.rests_on, decided.undone)) else None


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
