"""What staff change in the catalogue, as they would on SobekCM's site."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date

import sqlalchemy as sa

from tasks.builder import events, findings, names
from tasks.builder.catalogue import Catalogue, aggregations, decisions
from tasks.builder.catalogue.holds import SSN
from tasks.builder.catalogue.queries import embargo_ended
from tasks.builder.catalogue.schema import memberships, volumes
from tasks.builder.catalogue.volume import ROW_EMBARGO, ROW_VISIBILITY, Volume, VolumeEdit
from tasks.builder.files.groups import is_image
from tasks.builder.files.inventory import File
from tasks.builder.files.quoting import may_quote
from tasks.builder.files.resource_folder import StoredItem, UnusableFolderError
from tasks.builder.files.withdrawing import brought_up_to_date, hidden_files, withdrawal_of
from tasks.builder.gate.review import digest_of
from tasks.builder.identifiers import Key
from tasks.builder.library import Library
from tasks.builder.mets.access import PRIVATE, PUBLIC
from tasks.builder.mets.alignment import main_thumbnail
from tasks.builder.mets.structure import FileNames
from tasks.builder.settings import BuilderSettings
from tasks.common.dates import parse_date
from tasks.common.errors import UsageError
from tasks.common.text import suggestion
from tasks.items.ledger.interventions import Intervention
from tasks.items.model import IdempotentEvent, report_json
from tasks.items.shown import ChangedSinceShownError, check_shown

_IN_THE_RECORDS = ("visibility", "dark", "aggregations", "main_thumbnail")


@dataclass(frozen=True, slots=True)
class Change:
    """What staff ask to have changed in an item. None leaves a thing as it is."""

    visibility: int | None = None
    dark: bool | None = None
    born_digital: bool | None = None
    main_thumbnail: str | None = None
    aggregations: list[str] | None = None
    add: Sequence[str] = ()
    remove: Sequence[str] = ()
    milestone: int | None = None
    embargo: str | None = None
    """The day on which the embargo lifts, as yyyy-mm-dd, or empty for no embargo."""
    accept: Sequence[str] = ()
    """The codes of the holds to let go."""
    withdraw: Sequence[str | int] = ()
    """The names of files, and the numbers of pages."""
    restore: Sequence[str | int] = ()
    flag: bool = False

    @property
    def may_open(self) -> bool:
        """Whether whoever asks for it may expect the item to be online afterwards."""
        opens = self.visibility == PUBLIC or self.dark is False or self.embargo == ""
        return opens or bool(self.accept or self.withdraw or self.restore)


def change(
    library: Library,
    catalogue: Catalogue,
    keys: Sequence[Key],
    wanted: Change,
    by: Intervention,
    shown: Collection[str] | None = None,
) -> dict[Key, str]:
    """Change all the items or none, and return what was done to each, in words.

    `shown` has the digests of the items and holds that the person saw. Other holds are not let go.
    """
    with catalogue.editing(keys, by.agent) as edits:
        if unknown := [edit.volume.id for edit in edits if edit.is_new or edit.volume.deleted]:
            raise UsageError(
                f"The catalogue has no {', '.join(unknown[:10])}.", "See `stackroom builder list`."
            )
        if replace(wanted, accept=()) != Change():
            for edit in edits:
                check_shown(shown, edit.volume.id, digest_of(edit.volume))
        return {edit.volume.key: _change(library, edit, wanted, by.reason, shown) for edit in edits}


def _change(
    library: Library, edit: VolumeEdit, wanted: Change, reason: str, shown: Collection[str] | None
) -> str:
    volume = edit.volume
    said = [
        *_take_over_from_rows(volume, wanted),
        *_set_values(volume, wanted),
        *_set_embargo(volume, wanted.embargo),
        *_withdraw_and_restore(library, volume, wanted),
        *_accept(volume, library.settings, wanted.accept, shown),
    ]
    if said:
        volume.make_outputs_due()
    if wanted.milestone and wanted.milestone > len(volume.milestones):
        said.append(f"milestone {wanted.milestone}")
        volume.reach(wanted.milestone)
    if wanted.flag:
        said.append("flagged for additional work")
        volume.flags += 1
    if said:
        note = f"{'; '.join(said)}. {reason}".strip()
        report = report_json(note, why=reason, change=volume.revision + volume.flags)
        edit.new_events.append(IdempotentEvent(events.EDITED, report))
    return "; ".join(said)


def _take_over_from_rows(volume: Volume, wanted: Change) -> Iterator[str]:
    """Staff may close an item that its row has closed already. That counts, though it changes nothing yet."""
    if wanted.visibility is not None and volume.keep_from_rows(ROW_VISIBILITY) and wanted.visibility:
        yield "no row can open it"
    if wanted.embargo is not None and volume.keep_from_rows(ROW_EMBARGO) and wanted.embargo:
        yield "no row can lift its embargo"


def _set_values(volume: Volume, wanted: Change) -> Iterator[str]:
    codes = volume.aggregations if wanted.aggregations is None else wanted.aggregations
    values = {name: getattr(wanted, name) for name in (*_IN_THE_RECORDS, "born_digital")}
    values["aggregations"] = [
        code for code in dict.fromkeys([*codes, *wanted.add]) if code not in wanted.remove
    ]
    for name, value in values.items():
        if value not in (None, getattr(volume, name)):
            setattr(volume, name, value)
            volume.records_due |= name in _IN_THE_RECORDS
            yield f"{name.replace('_', ' ')}: {_in_words(value)}"


def _set_embargo(volume: Volume, day: str | None) -> Iterator[str]:
    if day is not None and day != volume.embargo_until:
        if not volume.embargo_until:
            volume.embargo_visibility = PRIVATE
        volume.embargo_until = day
        yield f"embargo until {day}" if day else "embargo lifted"


def _accept(
    volume: Volume, settings: BuilderSettings, codes: Collection[str], shown: Collection[str] | None
) -> Iterator[str]:
    holds = [hold for hold in volume.open_holds(settings) if hold["code"] in codes]
    holds = [hold for hold in holds if shown is None or hold["digest"] in shown]
    if codes and shown is not None and not holds:
        raise ChangedSinceShownError(volume.id)
    # A number is cleared by its text's MD5, so that the same text passes under another name.
    volume.ssn_cleared += [hold["evidence"] for hold in holds if hold["code"] == SSN]
    volume.accepted += [hold["digest"] for hold in holds if hold["code"] != SSN]
    for code in dict.fromkeys(hold["code"] for hold in holds):
        subjects = names.listing({hold["subject"] for hold in holds if hold["code"] == code})
        yield f"SSN flag cleared for {subjects}" if code == SSN else f"{code} accepted for {subjects}"


def _withdraw_and_restore(library: Library, volume: Volume, wanted: Change) -> Iterator[str]:
    if not (wanted.withdraw or wanted.restore):
        return
    try:
        item = StoredItem(volume.key, library.folder_of(volume.key))
    except UnusableFolderError as error:
        raise UsageError(
            f"{volume.id}: {error}", "Withdraw the whole item with --visibility private."
        ) from None
    before = volume.withdrawn = brought_up_to_date(volume.withdrawn, item.with_masters, item.groups)
    for part in wanted.restore:
        going = set(_files_of(item, volume, part))
        volume.withdrawn = {
            name: one for name, one in volume.withdrawn.items() if going.isdisjoint(one["files"])
        }
    named = [name for part in wanted.withdraw for name in _files_of(item, volume, part)]
    # Each is a withdrawal of its own, so that it can be restored without the page.
    copies = _copies_of_pages(item, named, library.settings)
    twins = [
        twin for name in named if name in item.files and is_image(name) for twin in item.groups.twins_of(name)
    ]
    for name in (*named, *twins, *copies):
        if name in item.with_masters and name not in hidden_files(volume.withdrawn):
            volume.withdrawn = volume.withdrawn | {name: withdrawal_of(name, item.with_masters, item.groups)}
    was, now = hidden_files(before), item.hidden_by(volume.withdrawn)
    if was != now:
        shown = item.files.keys() - now
        volume.main_thumbnail, volume.records_due = (
            main_thumbnail(volume.main_thumbnail, item.mets, shown),
            True,
        )
    if now - was:
        volume.has_outdated_page = True
        yield f"withdrawn: {names.listing(now - was)}"
    if was - now:
        yield f"restored: {names.listing(was - now)}"


def _copies_of_pages(item: StoredItem, named: Sequence[str], settings: BuilderSettings) -> list[str]:
    """The files on no page that may have what is on the pages of the `named` ones."""
    groups = item.groups
    files = {name: File(item.folder / name, facts) for name, facts in item.with_masters.items()}
    pages = [{name: files[name] for name in page} for page in groups.pages_with(named)]
    whole = groups.copies_of_all_pages() if pages else []
    short = [name for name in groups.beside_the_pages() if name not in whole]
    return [*whole, *may_quote(settings, pages, short, files, groups)]


def _files_of(item: StoredItem, volume: Volume, part: str | int) -> list[str]:
    """The files that a page's number or a file's name stands for, images first."""
    if isinstance(part, int):
        if not 1 <= part <= len(item.pages):
            raise UsageError(
                f"{volume.id} has no page {part}.",
                f"Give a number from 1 to {len(item.pages)}, or a file's name.",
            )
        return sorted(item.pages[part - 1].files, key=lambda name: not is_image(name))
    known = [*item.with_masters, *hidden_files(volume.withdrawn)]
    if (name := FileNames(known).get(part.strip().replace("\\", "/"))) is None:
        raise UsageError(
            f"{volume.id} has no file {part!r:.200}.{suggestion(part, known)}",
            f"Its files are in {item.folder}.",
        )
    return [name]


def _in_words(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return ", ".join(value) or "none" if isinstance(value, list) else str(value)


def lift_embargoes(catalogue: Catalogue, today: date) -> list[Key]:
    """Lift the embargoes that have ended, and return their items."""
    lifted, day = [], today.isoformat()
    for page in catalogue.pages(embargo_ended(today)):
        with catalogue.editing([volume.key for volume in page]) as edits:
            for edit in (edit for edit in edits if "" < edit.volume.embargo_until <= day):
                edit.record(events.EMBARGO_LIFTED, f"Its embargo ended on {edit.volume.embargo_until}.")
                edit.volume.embargo_until = ""
                edit.volume.make_outputs_due()
                lifted.append(edit.volume.key)
    return lifted


def signed(what: str, by: Intervention) -> str:
    """Return a note for the log with who did it, and why."""
    return f"{what} ({by.agent.name}: {by.reason})" if by.reason else f"{what} ({by.agent.name})"


def describe_aggregation(
    catalogue: Catalogue, code: str, name: str | None, parents: Sequence[str] | None
) -> None:
    """Give an aggregation a name or parents, and make its items due on the web."""
    with catalogue.writing() as transaction:
        aggregations.describe(transaction, catalogue.name, code, name, parents)
        described = aggregations.read_all(transaction, catalogue.name)[code]
        decisions.queue(transaction, catalogue.name, decisions.of_aggregation(described))
        if name or parents is not None:
            # The pages of its items show its name, and harvesters must learn of their new sets.
            of_it = [memberships.c.library == catalogue.name, memberships.c.code == code]
            if parents is None:
                of_it.append(~memberships.c.implied)
            members = volumes.c.id.in_(sa.select(memberships.c.item).where(*of_it))
            due = {"web_due": True, "done": False, "revision": volumes.c.revision + 1}
            transaction.execute(volumes.update().where(catalogue.ours, members).values(due))


def parse_embargo(text: str | None, today: date) -> str | None:
    """Return the `Change.embargo` for a typed date, or for `none`."""
    if text is None:
        return None
    if text.strip().lower() == "none":
        return ""
    try:
        day = parse_date(text)
    except ValueError as error:
        raise UsageError(f"{error}.", "Give the day on which the embargo lifts, or none.") from None
    if day <= today:
        raise UsageError(
            f"An embargo until {day} would already be over.", "Check the date. To lift it now, give none."
        )
    return day.isoformat()


def parse_hold_code(text: str) -> str:
    """Return the code of the hold that someone typed."""
    codes = [code for code, kind in findings.KINDS.items() if kind.holds]
    if (code := text.strip().upper().replace("-", "_")) not in codes:
        raise UsageError(f"{text!r:.60} is not the code of a hold.", f"Use one of {', '.join(codes)}.")
    return code
