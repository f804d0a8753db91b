"""Brings the items that were loaded before today's checks under them, a batch at a time."""

import re
from collections.abc import Container
from dataclasses import replace
from itertools import chain, islice

from tasks.builder import events, names
from tasks.builder.catalogue import Catalogue
from tasks.builder.catalogue.schema import volumes
from tasks.builder.catalogue.volume import Volume
from tasks.builder.files.inventory import SCREENING, read_inventory
from tasks.builder.library import Library
from tasks.builder.mets.access import PRIVATE, PUBLIC, Access

UNSCREENED = (
    volumes.c.screened < SCREENING,
    ~volumes.c.deleted,
    ~volumes.c.dark,
    volumes.c.visibility != PRIVATE,
    volumes.c.online | (volumes.c.attention == ""),
)
"""The items to screen. A closed one waits until staff open it, and a damaged one until it is mended."""

_OPENED = re.compile(r"(^|; )(dark: no|visibility: 0)[;.]")


def next_batch(library: Library, catalogue: Catalogue, busy: Container[str]) -> list[Volume]:
    """Return the items to screen next: first the public ones that are not online, since staff wait for those.

    One that is on hold cannot be screened, and has its turn only to be taken off the web.
    """
    is_public = volumes.c.visibility == PUBLIC
    turns = (is_public & ~volumes.c.online, volumes.c.online, ~is_public & ~volumes.c.online)
    pages = chain.from_iterable(catalogue.pages(*UNSCREENED, turn) for turn in turns)
    free = (
        volume
        for page in pages
        for held in [catalogue.held_among(page)]
        for volume in page
        if (is_online_unscreened(library, volume) if volume.id in held else volume.id not in busy)
    )
    return list(islice(free, catalogue.settings.screenings_a_poll))


def is_online_unscreened(library: Library, volume: Volume) -> bool:
    """Return whether the web has an item that was never screened.

    After a rebuild, only its inventory can tell.
    """
    if not volume.online or volume.screened >= SCREENING:
        return False
    files = read_inventory(library.folder_of(volume.key) / names.INVENTORY).files
    return min((facts.screened for facts in files.values()), default=0) < SCREENING


def access_overlooked(library: Library, catalogue: Catalogue, volume: Volume, stated: Access) -> Access:
    """Return the limits on an item that was never screened which its catalogue may lack.

    They are those that its METS states, unless staff have opened the item.
    """
    history = catalogue.ledger.history(catalogue.item_id(volume.id))
    edits = (event.report.get("note", "") for event in history if event.name == events.EDITED)
    # The METS has the catalogue's visibility, or an older one.
    access = Access() if any(map(_OPENED.search, edits)) else replace(stated, visibility=None)
    if volume.online and not (library.web / volume.key.page).exists():
        # Staff withdrew it, and a catalogue that was restored from a backup does not know.
        return replace(access, visibility=PRIVATE)
    return access
