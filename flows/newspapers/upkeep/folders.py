"""The newspapers' known folders, for `stackroom folders` and `rebuild`."""

from collections.abc import Collection, Iterator, Mapping

from flows.newspapers.upkeep.rebuilding import correct_restored_ready, restore_issues
from flows.runtime.folders import PipelineFolders
from flows.runtime.run import Run
from tasks.common.settings import Settings
from tasks.common.storage import Location
from tasks.items.folders.checking import Locate
from tasks.items.folders.decision_log import DecisionLog
from tasks.items.folders.known import KnownFolders
from tasks.items.folders.owner import Owner, Use
from tasks.items.ledger import Ledger, setups
from tasks.newspapers.history.collection import PIPELINE, ROLES, CollectionFolders
from tasks.newspapers.history.issue_items import FILED, PACKAGED
from tasks.newspapers.settings import NewspaperSettings


class NewspaperFolders(PipelineFolders):
    """The newspapers' known folders. Each set of them is one collection's."""

    locked_roles = ("sorted", "ready", "review", "filed")
    last_event, last_event_without_a_log = FILED, PACKAGED

    def in_flags(self, run: Run, flags: Mapping[str, str]) -> Iterator[Owner]:
        flagged = tuple(role for role in ROLES if role in flags)
        own = NewspaperSettings.of(run.settings)
        places = {role: run.locate(flags[role]) for role in flagged}
        # A publisher's own folder names that publisher, and one that all share stands for each.
        publishers = list(own.each_publisher().values())
        named = [one for one in publishers if one.sorted and run.locate(one.sorted) == places.get("sorted")]
        is_shared = places.keys().isdisjoint(("sorted", "review"))
        for settings in named or (publishers if is_shared else [own]):
            yield _collection(run, settings, places)

    def in_settings(self, run: Run) -> Iterator[Owner]:
        for settings in NewspaperSettings.of(run.settings).each_publisher().values():
            if any(getattr(settings, role) for role in ROLES if role != "ftp"):
                yield _collection(run, settings, {})

    def in_ledger(self, run: Run, name: str, places: Mapping[str, Location]) -> Iterator[Owner]:
        flagged = tuple(role for role in places if role != "records")
        yield CollectionFolders(run.ledger, name, places, dict.fromkeys(places, Use.KEEP), flagged)

    def of_items(
        self, ledger: Ledger, locate: Locate, settings: Settings, ids: Collection[str]
    ) -> Iterator[Owner]:
        names = {item.partition("/")[0] for item in ids}
        for name, setup in setups.recall(ledger.database, PIPELINE).items():
            if name in names:
                places = {
                    role: locate(setup[role]) for role in ("ready", "review", "records") if setup.get(role)
                }
                yield CollectionFolders(ledger, name, places, dict.fromkeys(places, Use.KEEP))

    def restore(self, run: Run, folders: KnownFolders, log: DecisionLog, is_behind: bool) -> None:
        assert isinstance(folders.owner, CollectionFolders)
        restore_issues(run, folders.owner, folders.verdict, log, is_behind)

    def before_adopting(self, run: Run, owner: Owner, older_roles: Collection[str]) -> None:
        assert isinstance(owner, CollectionFolders)
        if "ready" in older_roles:
            correct_restored_ready(run, owner)


def _collection(run: Run, settings: NewspaperSettings, flagged: Mapping[str, Location]) -> Owner:
    """Return the settings' collection, with the folders that flags name in place of its own."""
    places = {role: run.locate(text) for role in ROLES if (text := getattr(settings, role))}
    places |= flagged
    uses = {role: Use.TAKE if role == "ftp" else Use.KEEP for role in places}
    return CollectionFolders(run.ledger, settings.collection, places, uses, tuple(flagged))
