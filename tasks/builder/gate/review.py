"""What staff read before they decide about an item: why it is not public, and what the gate found."""

from typing import NamedTuple

from tasks.builder import findings, names
from tasks.builder.catalogue.holds import SSN, ItemHold
from tasks.builder.catalogue.volume import Volume
from tasks.builder.files.examining import matches_in
from tasks.builder.files.groups import is_image
from tasks.builder.files.inventory import SCREENING
from tasks.builder.files.resource_folder import StoredItem
from tasks.builder.gate.checks import matches_in_metadata
from tasks.builder.library import Library
from tasks.builder.mets.access import PRIVATE, PUBLIC
from tasks.builder.screening.extracting import MOST_MATCHES
from tasks.builder.settings import BuilderSettings
from tasks.common.processes.sandbox import UnparsableError
from tasks.items.shown import shown_digest


def access_of(volume: Volume, settings: BuilderSettings) -> str:
    """Return who may see an item, in one word."""
    if volume.dark:
        return "dark"
    if volume.visibility == PRIVATE:
        return "private"
    if volume.embargo_until:
        return "embargoed"
    if volume.visibility != PUBLIC:
        return "restricted"
    return "withheld" if volume.is_withheld(settings) else "public"


def why_not_public(volume: Volume, settings: BuilderSettings) -> list[str]:
    """Return each thing in the catalogue that keeps an item from the public, as a sentence."""
    if volume.deleted:
        return ["It was deleted."]
    reasons = ["It is dark."] if volume.dark else []
    if volume.visibility != PUBLIC:
        reasons.append("It is private." if volume.visibility == PRIVATE else "Only some networks may see it.")
    if volume.embargo_until:
        reasons.append(f"It is under an embargo, which lifts on {volume.embargo_until}.")
    if volume.is_withheld(settings):
        reasons += dict.fromkeys(findings.KINDS[hold["code"]].meaning for hold in volume.open_holds(settings))
    return reasons


def why_not_online(volume: Volume, settings: BuilderSettings, is_held: bool) -> list[str]:
    """Return each thing that keeps an item off the web, as a sentence."""
    if volume.online:
        return []
    reasons = why_not_public(volume, settings)
    if is_held:
        reasons.append("Its Item is on hold.")
    if volume.attention:
        reasons.append(f"Its resource folder needs mending. {volume.attention}")
    elif not reasons and (volume.flags or volume.screened < SCREENING):
        reasons.append("A poll must check its files first.")
    return reasons or ["The next poll puts it online."]


def digest_of(volume: Volume) -> str:
    """Return the digest of an item's files and access. Its holds have digests of their own."""
    access = volume.visibility, volume.dark, volume.embargo_until
    return shown_digest(volume.id, volume.load, access, sorted(volume.withdrawn))


class Matches(NamedTuple):
    """The possible Social Security numbers of one hold, each in its context.

    `note` says why they are not all here, if they are not.
    """

    lines: list[str]
    note: str = ""


def matches_of(library: Library, item: StoredItem, hold: ItemHold) -> Matches:
    """Read a hold's matches from the item's files, since the catalogue keeps no digits."""
    name = hold["subject"]
    if hold["code"] != SSN or (is_image(name) and name not in item.files):
        return Matches([])
    try:
        if names.is_mets(name):
            marc = (item.folder / names.MARC).read_bytes()
            return Matches(matches_in_metadata(item.mets, marc, item.with_masters))
        if name not in item.files or item.files[name].md5 != hold["evidence"]:
            return Matches([], "The text in which the number was found is no longer at this name.")
        lines = matches_in(library.settings, name, item.folder / name)
    except (FileNotFoundError, UnparsableError):
        return Matches([], "The file is missing from the resource folder, or damaged.")
    return Matches(
        lines,
        f"These are the first {MOST_MATCHES}. Read the file for the rest."
        if lines[MOST_MATCHES - 1 :]
        else "",
    )
