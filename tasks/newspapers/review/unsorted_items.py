"""The Items of unsorted files: each group in the review folder has one, with the decisions about it."""

from collections.abc import Collection, Mapping
from functools import partial

from tasks.common.findings import Finding
from tasks.common.storage import Location
from tasks.common.storage.markers import marker_file
from tasks.common.text import printable
from tasks.items.ledger import monitor
from tasks.items.model import LONGEST_ID
from tasks.newspapers.history.collection import PIPELINE
from tasks.newspapers.history.issue_items import issue_of
from tasks.newspapers.history.issue_ledger import IssueLedger
from tasks.newspapers.naming.scheme import NamingScheme
from tasks.newspapers.packaging.config import PackagingConfig
from tasks.newspapers.review import unsorted
from tasks.newspapers.review.decisions import DecisionHistory
from tasks.newspapers.review.unsorted import UnsortedGroup
from tasks.newspapers.sorting.copying import version_key
from tasks.newspapers.sorting.routing import Route, Router


def current_groups(history: IssueLedger, config: PackagingConfig, router: Router) -> dict[str, UnsortedGroup]:
    """Return the `decided_groups`, with the files that were sorted since, and update their Items."""
    groups = decided_groups(history, config.review.root, config.scheme)
    for group in groups.values():
        group.look_for_sorted(router, config.source, config.records)
    if not config.dry_run:
        history.write([group.update(_id(history.collection, key)) for key, group in groups.items()])
    return groups


def decided_groups(history: IssueLedger, review: Location, scheme: NamingScheme) -> dict[str, UnsortedGroup]:
    """Return the collection's groups, by their ids less the collection, each with its decisions applied.

    Groups whose files were cleared away are among them, since their decisions stand.
    """
    start, groups = f"{history.collection}/", unsorted.find_unsorted_groups(review, scheme)
    id_of = partial(_id, history.collection)
    known = history.select(monitor.Selection(prefix=start + unsorted.PREFIX))
    # A neighbour may share only the ready folder, and have groups of the same names in its own review.
    sharing = [
        name for name in history.neighbours if groups and marker_file(review, f"{PIPELINE}.{name}").exists()
    ]
    others = [_id(name, key) for key in groups for name in sharing]
    theirs = {item.partition("/")[2] for item in history.ledger.items(others)} if others else set()
    groups = {key: group for key, group in groups.items() if key not in theirs or id_of(key) in known}
    for item in known.keys() - set(map(id_of, groups)):
        folder = known[item].content.get("folder", "")
        groups[item.removeprefix(start)] = UnsortedGroup(folder, issue_of(known[item]))
    decided = history.decisions_by_id([*map(id_of, groups)])
    for key, group in groups.items():
        group.apply(decided.get(id_of(key), DecisionHistory()), scheme)
    return groups


def restore_groups(history: IssueLedger, review: Location, scheme: NamingScheme) -> int:
    """Give an Item to each group that lacks one, and return how many did."""
    groups = {
        _id(history.collection, key): group for key, group in decided_groups(history, review, scheme).items()
    }
    known = {item.id for item in history.ledger.items(groups).values() if item.content}
    history.write([group.update(item) for item, group in groups.items() if item not in known])
    return len(groups) - len(known)


def claim_groups(
    history: IssueLedger, review: Location, scheme: NamingScheme, files: Collection[tuple[str, str]]
) -> None:
    """In a shared review folder, make the groups with these files, by folder and name, this collection's."""
    ours = {
        _id(history.collection, key): group
        for key, group in unsorted.find_unsorted_groups(review, scheme).items()
        if any((group.folder, name) in files for name in group.files)
    }
    known = history.ledger.items(ours)
    history.write([group.update(item) for item, group in ours.items() if item not in known])


def update_groups(
    history: IssueLedger, review: Location, scheme: NamingScheme, files: Collection[tuple[str, str]]
) -> list[str]:
    """Bring the Items of the groups with these files, by folder and name, up to date. Return their ids."""
    groups = decided_groups(history, review, scheme) if files else {}
    updates = [
        group.update(_id(history.collection, key))
        for key, group in groups.items()
        if any((group.folder, name) in files for name in group.files)
    ]
    history.write(updates)
    return [update.id for update in updates]


def still_unsettled(
    history: IssueLedger, review: Location, scheme: NamingScheme, routes: Mapping[Finding, Route]
) -> list[Finding]:
    """Return the findings about unsortable files, less those whose copy in review has been decided about."""
    groups = decided_groups(history, review, scheme).values()
    held = {(group.folder, version_key(name)) for group in groups for name in group.files}
    settled = held - {(group.folder, version_key(name)) for group in groups for name in group.unsettled}
    return [
        finding for finding, route in routes.items() if (route.folder, version_key(route.name)) not in settled
    ]


def _id(collection: str, key: str) -> str:
    return printable(f"{collection}/{key}")[:LONGEST_ID].strip()
