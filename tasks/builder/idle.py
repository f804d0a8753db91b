"""Tells in a few requests, with no lock and no write, that a poll of a library has nothing to do."""

from contextlib import suppress
from datetime import date
from typing import NamedTuple

from tasks.builder import names
from tasks.builder.catalogue import Catalogue, Operation, queries
from tasks.builder.catalogue.log import BuilderLog
from tasks.builder.folders import LibraryFolders
from tasks.builder.gate import rescreening
from tasks.builder.intake.claiming import stray_finding
from tasks.builder.intake.inbound import find_deliveries
from tasks.builder.intake.moving import intents_under
from tasks.builder.intake.processing import packages_in
from tasks.builder.library import Library
from tasks.builder.loading.journal import has_unfinished_work
from tasks.builder.web import logs
from tasks.builder.web.feeds import Feeds
from tasks.builder.web.outputs import settings_have_changed
from tasks.builder.web.rendering import STYLE
from tasks.common.errors import StackroomError
from tasks.common.findings import Finding
from tasks.common.storage.base import STAGING
from tasks.common.storage.markers import walk_source
from tasks.items.folders.checking import undisturbed_set


class IdleLibrary(NamedTuple):
    """A library with nothing to do, and the findings about the stray files in its inbound folders."""

    catalogue: Catalogue
    strays: list[Finding]


def find_idle(owner: LibraryFolders, today: date) -> IdleLibrary | None:
    """Return a library on S3 if it has nothing to do. On any doubt or fault None: the whole poll tells."""
    with suppress(StackroomError, OSError):
        if known := undisturbed_set(owner):
            return idle_library(owner.library, Catalogue(owner.ledger, owner.library, known.name), today)
    return None


def idle_library(library: Library, catalogue: Catalogue, today: date) -> IdleLibrary | None:
    """Return the library, on disk or on S3, if it has nothing to do. Its folders' markers are not checked."""
    if _catalogue_has_work(library, catalogue, today):
        return None
    strays: list[Finding] = []
    for folder in library.folders:
        deliveries, others = find_deliveries(walk_source(folder.inbound))
        if deliveries or any(names.is_sheet(file.name) for file in others) or packages_in(folder.processing):
            return None
        strays += map(stray_finding, others)
    if _was_interrupted(library) or not _site_is_current(library, BuilderLog(catalogue)):
        return None
    return IdleLibrary(catalogue, strays)


def _catalogue_has_work(library: Library, catalogue: Catalogue, today: date) -> bool:
    due = [[queries.MAY_NEED_WORK], [queries.DUE_ON_THE_WEB], [queries.embargo_ended(today)]]
    if library.settings.solr_documents:
        due.append([queries.DUE_IN_SOLR])
    return (
        catalogue.operation is not Operation.STANDARD
        or settings_have_changed(library, catalogue)
        or any(catalogue.has_any(*conditions) for conditions in (*due, rescreening.UNSCREENED))
        or Feeds(library, catalogue).lists_a_withdrawn_item()
    )


def _was_interrupted(library: Library) -> bool:
    """Whether a run has left work half done, or holds a lock."""
    roots = (library.resources, library.web, library.archive, *(one.processing for one in library.folders))
    return (
        any((root / STAGING).folders_in_use() for root in roots if root)
        or bool(intents_under(library.resources).walk())
        or has_unfinished_work(library)
    )


def _site_is_current(library: Library, log: BuilderLog) -> bool:
    """Either file shows that the site is still there."""
    if log.has_entries(today := date.today()):
        return logs.is_published(library, log, today)
    return (library.web / STYLE).exists()
