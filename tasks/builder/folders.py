"""The folders of one library, and the name that ties them to its catalogue."""

import itertools
import shlex
from collections.abc import Collection, Iterable

import sqlalchemy as sa

from tasks.builder.catalogue import PIPELINE, Catalogue, Operation, decisions
from tasks.builder.catalogue.queries import library_names
from tasks.builder.catalogue.schema import libraries, volumes
from tasks.builder.library import Library
from tasks.builder.web.rendering import STYLE
from tasks.common.errors import UsageError
from tasks.common.storage import locate
from tasks.items.folders import rows
from tasks.items.folders.checking import FolderCheck
from tasks.items.folders.owner import Owner, Root, Use
from tasks.items.ledger import Ledger, setups
from tasks.items.ledger.database import Transaction
from tasks.items.ledger.outbox import LogEntry

ROLES = ("resources", "web", "archive", "deleted", "processing", "failures", "inbound", "fda")
_FILLED_BY_OTHERS = ("inbound", "fda")


class LibraryFolders(Owner):
    """A run uses the folders in its `roles`. `flag` is the --library that it was given."""

    pipeline = marker = PIPELINE
    log_roles = ("resources",)

    def __init__(
        self, ledger: Ledger, library: Library, roles: Collection[str] = ROLES, flag: str | None = None
    ) -> None:
        def use(role: str) -> Use:
            return Use.NONE if role not in roles else Use.TAKE if role in _FILLED_BY_OTHERS else Use.KEEP

        # Nothing may lie in the folder that is served, or in one that is emptied.
        roots = [
            Root(role, place, use(role), is_one_of_many=role in ("processing", "failures"), is_exclusive=True)
            for role, place in library.roots
        ]
        super().__init__(ledger, roots)
        self.library, self.flags = library, f" --library {shlex.quote(flag)}" if flag else ""

    @property
    def catalogue(self) -> Catalogue:
        """The library's catalogue. Use it only once the library has been identified."""
        return Catalogue(self.ledger, self.library, self.name)

    def _setup(self) -> dict[str, str] | None:
        root = self.library.settings.library
        return {"library": str(locate(root))} if root else None

    def _last_here(self) -> str:
        """The name of the library that the ledger last saw at this root."""
        remembered = setups.recall(self.ledger.database, PIPELINE).items()
        return next((name for name, setup in remembered if setup == self._setup()), "")

    def identify(self, known: str, marked: str) -> None:
        library, names = self.library, library_names(self.ledger.database)
        if (identity := library.identity()) is None:
            # With a new id the catalogue would be empty, and private items would count as new.
            name = known or marked or self._last_here()
            ids = {name: identifier for identifier, name in names.items()}
            identity = library.give_identity(ids.get(name, ""), name)
        if known and names.get(identity[0]) != known:
            raise UsageError(
                f"{library.resources} is the resources folder of another library than {known}.",
                "Check the path, and that the right volume is mounted.",
            )
        self.name = names.get(identity[0]) or self._register(identity[0], marked or identity[1])
        if setup := self._setup():
            setups.remember(self.ledger.database, PIPELINE, self.name, setup)

    def _register(self, identifier: str, wanted: str) -> str:
        with self.ledger.database.writing() as transaction:
            transaction.lock("libraries")
            if identifier in (names := library_names(self.ledger.database)):
                return names[identifier]
            choices = itertools.chain([wanted], (f"{wanted}-{number}" for number in itertools.count(2)))
            name = next(name for name in choices if name not in names.values())
            row = (name, identifier, Operation.STANDARD.value, "", "", 0)
            transaction.insert_rows(libraries, libraries.c.keys(), [row])
            return name

    def must_exist(self, verdict: FolderCheck) -> None:
        """Raise UsageError for folders in which no library has been begun."""
        if not (verdict.folder_set or self.library.identity()):
            raise UsageError(
                f"{self.library.resources} is not the resources folder of a library.",
                "Check --library, or run `stackroom builder poll` to begin one.",
            )

    def may_nest(self, inner: Root, outer: Root) -> bool:
        """Allow `deleted` inside `resources`, since SobekCM keeps its holding folder on the image server."""
        return (inner.role, outer.role) == ("deleted", "resources")

    def _has_deposits(self) -> bool:
        with self.ledger.database.reading() as transaction:
            return self.library.archive is not None and rows.has_files_under(
                transaction, "", self.library.archive
            )

    def _has_a_site(self) -> bool:
        return (self.library.web / STYLE).exists()

    def lacks_content(self, root: Root) -> bool:
        if not root.location.is_empty():
            return False
        if root.role == "resources":
            return bool(self._last_here()) or self._has_a_site() or self._has_deposits()
        if root.role == "web" and (identity := self.library.identity()):
            catalogue = Catalogue(
                self.ledger, self.library, library_names(self.ledger.database).get(identity[0], "")
            )
            return catalogue.has_any(volumes.c.online)
        return root.role == "archive" and self._has_deposits()

    def is_new_to_the_ledger(self) -> bool:
        if not any(len(name) == 2 for name in self.library.resources.folders()):
            return False
        if identity := self.library.identity():
            return identity[0] not in library_names(self.ledger.database)
        return self._has_a_site() and not self._last_here()

    def log_entries(self, transaction: Transaction) -> Iterable[LogEntry]:
        return decisions.everything(transaction, self.name)

    def prepare(self, root: Root, was_at: str | None, is_whole: bool) -> None:
        catalogue = self.catalogue
        with catalogue.writing() as transaction:
            if root.role in ("web", "resources") and not is_whole:
                # An older site may show what has since been withdrawn, so all of it is made again.
                catalogue.set_state(transaction, web_settings="", solr_settings="")
            if root.role == "archive" and was_at and is_whole:
                moved = sa.func.replace(volumes.c.archive, f"{was_at}/", f"{root.location}/")
                transaction.execute(volumes.update().where(catalogue.ours).values(archive=moved))
