"""Gathers the files of an item's next version: those it has, those delivered, and those still to be made."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from tasks.builder import findings, names
from tasks.builder.files.examining import Examined, Subject, examine
from tasks.builder.files.inventory import Arrival, File, Inventory, read_inventory
from tasks.builder.files.jobs import Workshop, carry_out, in_lots
from tasks.builder.files.plan import Kind, Plan, Role, make_plan
from tasks.builder.mets.document import Mets
from tasks.builder.mets.structure import Folder, parts_of
from tasks.builder.validation import Package, file_faults
from tasks.builder.workers import Workers
from tasks.common.findings import Finding
from tasks.common.settings.builder import BuilderSettings
from tasks.common.storage import Entry, Location


class Live:
    """An item's resource folder as it stands."""

    def __init__(self, folder: Location) -> None:
        self.folder = folder
        self.entries = {entry.relative: entry for entry in folder.walk()}
        self.inventory = read_inventory(folder / names.INVENTORY) if self.entries else Inventory()

    def mets_name(self, preferred: str) -> str | None:
        candidates = [name for name in self.entries if names.is_mets(name)]
        return Folder(candidates).get(preferred) or max(
            candidates, key=lambda name: self.entries[name].modified, default=None
        )

    def is_unchanged(self, name: str) -> bool:
        entry, known, listed = (
            self.entries[name],
            self.inventory.files.get(name),
            self.entries.get(names.INVENTORY),
        )
        return bool(known and listed and known.size == entry.size and entry.modified <= listed.modified)


def is_rewritten(name: str) -> bool:
    """The records that every load writes anew."""
    name = name.lower()
    return names.is_mets(name) or name in (names.CITATION_METS, names.MARC, names.INVENTORY)


def _time(entry: Entry) -> int | None:
    """S3 lists the time of the last copy, which says nothing of a file's age."""
    return None if entry.tag else entry.modified


def examine_package(
    package: Package, settings: BuilderSettings, checksums: bool, workers: Workers, thorough: bool
) -> dict[str, File]:
    """Its files, less the METS. What is wrong with them joins the package's findings."""
    subjects = package.subjects(checksums)
    results = workers(partial(examine, settings, thorough), subjects)
    seen = {subject.name: one for subject, one in zip(subjects, results, strict=True)}
    files = {name: _file(package.files[name], one, Arrival.DELIVERED) for name, one in seen.items()}
    parts = {name: file for name, file in files.items() if not names.is_mets(name)}
    plan = make_plan(parts, (), settings.model_copy(update={"ocr": True, "convert_office": True}))
    package.findings += [one.finding for one in results if one.finding]
    package.findings += [
        *file_faults(package, seen, plan.outputs, checksums),
        *too_many_pages(plan, settings),
    ]
    return files


def too_many_pages(plan: Plan, settings: BuilderSettings) -> list[Finding]:
    message = f"It has {plan.pages:,} pages, and builder.most_pages is {settings.most_pages:,}."
    return [findings.OVER_LIMIT.about("the item", message)] if plan.pages > settings.most_pages else []


def _file(entry: Entry, seen: Examined, arrival: Arrival) -> File:
    return File(entry.location, seen.facts, arrival, _time(entry), seen.needs_cleaning)


def examine_live(
    live: Live, replaced: Folder, settings: BuilderSettings, workers: Workers, trust: bool
) -> tuple[dict[str, File], list[Finding]]:
    """Without `trust` every file is read again, since an upload can keep an old file's size and time."""
    known = live.inventory.files
    parts = [name for name in live.entries if names.is_content(name) and not replaced.get(name)]
    files = {
        name: File(live.entries[name].location, known[name])
        for name in parts
        if trust and live.is_unchanged(name)
    }
    subjects = [
        Subject(name, live.entries[name].location, (), known.get(name)) for name in parts if name not in files
    ]
    results = workers(partial(examine, settings, False), subjects)
    for subject, seen in zip(subjects, results, strict=True):
        arrival = Arrival.KNOWN if seen.facts == subject.known else Arrival.UPLOADED
        files[subject.name] = _file(live.entries[subject.name], seen, arrival)
    return files, [seen.finding for seen in results if seen.finding]


def as_known(delivered: Mapping[str, File], inventory: Inventory) -> dict[str, File]:
    """A file that is sent again unchanged needs no work again."""
    known = inventory.archived | inventory.files
    return {
        name: replace(file, facts=known[name], arrival=Arrival.KNOWN)
        if name in known and known[name].md5 == file.facts.md5
        else file
        for name, file in delivered.items()
    }


def downloads_in(mets: Mets, files: Mapping[str, File]) -> set[str]:
    return {name for part in parts_of(mets, Folder(files), downloads=True) for name in part.files}


@dataclass
class Gathered:
    """`unfinished` are the sources of work that is owed or came to nothing, which must not be deleted."""

    files: dict[str, File]
    made: set[str] = field(default_factory=set)
    unfinished: set[str] = field(default_factory=set)
    owed: list[list[str]] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    pages_made: int = 0
    pages_reused: int = 0


def make_missing(plan: Plan, shop: Workshop, workers: Workers) -> Gathered:
    gathered = Gathered({name: file for name, file in plan.files.items() if name not in plan.obsolete})
    files = gathered.files
    results = workers(partial(carry_out, shop), in_lots(plan.jobs), slow=True)
    for job, done in zip(plan.jobs, itertools.chain.from_iterable(results), strict=True):
        gathered.findings += [done.finding] if done.finding else []
        if done.lacking and list(done.lacking) not in gathered.owed:
            gathered.owed.append(list(done.lacking))
        if job.kind is Kind.PAGE and done.made:
            gathered.pages_reused += done.reused
            gathered.pages_made += not done.reused
        for role, name in job.outputs.items():
            old = files.get(name)
            if role not in done.made:
                gathered.unfinished.add(job.name)
                # What was made from the file's earlier version would hide that work is owed.
                if old and old.facts.source:
                    del files[name]
                continue
            if old and not old.facts.source:
                files[f"{names.REPLACED}/{name}"] = old
            files[name] = File(shop.result_of(job, role), done.made[role], Arrival.DELIVERED)
            gathered.made.add(name)
    return gathered


def locked_pdfs(files: Mapping[str, File]) -> Sequence[Finding]:
    return [
        findings.NOT_CONVERTED.about(name, "It needs a password.")
        for name, file in files.items()
        if names.extension(name) == Role.PDF
        and file.arrival
        and not (file.facts.pages or names.is_record(name))
    ]
