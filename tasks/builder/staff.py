"""What staff change in the catalogue, as they would on SobekCM's site."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import sqlalchemy as sa

from tasks.builder import events
from tasks.builder.catalogue import Catalogue, aggregations, kept
from tasks.builder.catalogue.log import Log
from tasks.builder.catalogue.volume import Edit
from tasks.builder.identifiers import Key
from tasks.common.errors import UsageError
from tasks.items.ledger import interventions
from tasks.items.ledger.interventions import Intervention
from tasks.items.ledger.schema import memberships, volumes
from tasks.items.model import Happening, report_json
from tasks.items.shown import check_shown, shown_digest

_IN_THE_RECORDS = ("visibility", "dark", "aggregations", "main_thumbnail")


@dataclass(frozen=True, slots=True)
class Change:
    """None leaves a thing as it is."""

    visibility: int | None = None
    dark: bool | None = None
    born_digital: bool | None = None
    main_thumbnail: str | None = None
    aggregations: list[str] | None = None
    add: Sequence[str] = ()
    remove: Sequence[str] = ()
    milestone: int | None = None
    clear_ssn: bool = False
    flag: bool = False


def flag_digest(item: str, ssn_file: str, ssn_found: Sequence[str]) -> str:
    """The digest of an Item's flag: the text that it names, and the MD5 of every text that it covers."""
    return shown_digest(item, ssn_file, sorted(ssn_found))


def change(
    catalogue: Catalogue,
    keys: Sequence[Key],
    wanted: Change,
    by: Intervention,
    shown: Collection[str] | None = None,
) -> dict[Key, str]:
    """Changes all or none. Returns what was done to each, in words. `shown` has the digests of flags."""
    with catalogue.editing(keys, by.agent) as edits:
        if unknown := [edit.volume.id for edit in edits if edit.is_new or edit.volume.deleted]:
            raise UsageError(
                f"The catalogue has no {', '.join(unknown[:10])}.", "See `stackroom builder list`."
            )
        for volume in (edit.volume for edit in edits):
            current = flag_digest(catalogue.item_id(volume.key), volume.ssn_file, volume.ssn_found)
            check_shown(shown, volume.id, current)
        return {edit.volume.key: _change(edit, wanted, by.reason) for edit in edits}


def _change(edit: Edit, wanted: Change, reason: str) -> str:
    volume, said = edit.volume, []
    codes = volume.aggregations if wanted.aggregations is None else wanted.aggregations
    values = {name: getattr(wanted, name) for name in (*_IN_THE_RECORDS, "born_digital")}
    values["aggregations"] = [
        code for code in dict.fromkeys([*codes, *wanted.add]) if code not in wanted.remove
    ]
    for name, value in values.items():
        if value not in (None, getattr(volume, name)):
            setattr(volume, name, value)
            volume.records_due |= name in _IN_THE_RECORDS
            said.append(f"{name.replace('_', ' ')}: {_in_words(value)}")
    if wanted.clear_ssn and volume.ssn_file:
        said.append("SSN flag cleared")
        edit.record_ssn_check(f"Staff cleared {volume.ssn_file}.")
        volume.ssn_file, volume.ssn_found, volume.ssn_cleared = "", [], volume.ssn_cleared + volume.ssn_found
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
        edit.happenings.append(Happening(events.EDITED, report))
    return "; ".join(said)


def _in_words(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return ", ".join(value) or "none" if isinstance(value, list) else str(value)


def note_retry(catalogue: Catalogue, package: str, key: Key | None, by: Intervention) -> None:
    """A package with a bad name has no Item, so only the log tells of that one."""
    if key:
        report = report_json(f"{package} is sent back to processing. {by.reason}".strip(), why=by.reason)
        with catalogue.database.writing() as transaction:
            interventions.state_facts(transaction, catalogue.item_id(key), by.agent, events.RETRIED, [report])
    Log(catalogue).write("Retried by staff.", key, detail=signed(package, by))


def signed(what: str, by: Intervention) -> str:
    return f"{what} ({by.agent.name}: {by.reason})" if by.reason else f"{what} ({by.agent.name})"


def describe_aggregation(
    catalogue: Catalogue, code: str, name: str | None, parents: Sequence[str] | None
) -> None:
    with catalogue.writing() as transaction:
        aggregations.describe(transaction, catalogue.name, code, name, parents)
        described = aggregations.read_all(transaction, catalogue.name)[code]
        kept.queue(transaction, catalogue.name, kept.of_aggregation(described))
        if name:
            # The pages of its items show its name.
            of_it = (
                memberships.c.library == catalogue.name,
                memberships.c.code == code,
                ~memberships.c.implied,
            )
            members = volumes.c.id.in_(sa.select(memberships.c.item).where(*of_it))
            due = {"web_due": True, "done": False, "revision": volumes.c.revision + 1}
            transaction.execute(volumes.update().where(catalogue.ours, members).values(due))
