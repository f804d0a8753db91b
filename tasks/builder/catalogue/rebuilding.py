"""Makes a library's catalogue again from its resource folders, its archive and its decision log."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import date
from typing import NamedTuple

from tasks.builder import events, names
from tasks.builder.catalogue import ITEM_TYPE, Catalogue, Operation, aggregations, decisions
from tasks.builder.catalogue.volume import ROW_LIMITS, Volume, VolumeEdit
from tasks.builder.files.resource_folder import ResourceFolder, StoredItem
from tasks.builder.files.withdrawing import Withdrawal, hidden_files, withdrawal_of
from tasks.builder.identifiers import Key, parse_key
from tasks.builder.library import Library
from tasks.builder.loading import archive, describing
from tasks.builder.loading.outcome import FROM_THE_FILES
from tasks.builder.mets.access import PRIVATE, PUBLIC, stated_access
from tasks.builder.mets.document import Mets
from tasks.builder.web import serving
from tasks.builder.web.rendering import STYLE
from tasks.builder.xml_files import read_xml
from tasks.common.findings import Finding
from tasks.common.formats.safe_xml import BadXmlError
from tasks.common.text import plural
from tasks.items import findings as item_findings
from tasks.items.folders.decision_log import DecisionLog
from tasks.items.ledger.outbox import LogEntry
from tasks.items.model import IdempotentEvent, ItemUpdate, StoredFolder, report_json

_DEPOSIT = re.compile(r"(.+)_[0-9]{8}[A-Z]*")


class KnownItem(NamedTuple):
    """An item that the folders, the log or the ledger know of, and the names of its deposits."""

    key: Key
    deposits: Sequence[str]

    def __str__(self) -> str:
        return str(self.key)


@dataclass
class FoundItem:
    """What the folders say of an item. `volume` is None, and `problem` says why, if its METS is no use."""

    has_page: bool
    is_loading: bool
    volume: Volume | None = None
    problem: str = ""
    deposits: dict[str, StoredFolder] = field(default_factory=dict)
    not_on_the_web: dict[str, Withdrawal] = field(default_factory=dict)
    browse_values: dict[str, list[str]] | None = None


def find_traces(library: Library, others: Sequence[str]) -> list[KnownItem]:
    """Return the items with a resource folder, a deposit or a page on the web, and these `others`."""
    deposits: dict[Key, list[str]] = defaultdict(list)
    for name in library.archive.folders() if library.archive else ():
        if (named := _DEPOSIT.fullmatch(name)) and (key := parse_key(named[1])):
            deposits[key].append(name)
    keys = {*deposits, *filter(None, map(parse_key, others))}
    for file in library.resources.walk(lambda name: name.endswith(".mets.xml")):
        key = parse_key(file.name.removesuffix(".mets.xml"))
        if key and file.relative == f"{key.folder}/{key.mets_name}":
            keys.add(key)
    for file in library.web.walk(lambda name: name.endswith(".html")):
        if (key := parse_key(file.name.removesuffix(".html"))) and file.relative == key.page:
            keys.add(key)
    return [KnownItem(key, deposits.get(key, [])) for key in sorted(keys)]


def read_item(library: Library, trace: KnownItem) -> FoundItem:
    """Read an item's METS, inventory and manifests. Checksums are those on record, never taken afresh."""
    key, live = trace.key, ResourceFolder(library.folder_of(trace.key))
    found = FoundItem((library.web / key.page).exists(), not (library.work_folder / str(key)).is_empty())
    found.deposits = _deposits(library, trace, live)
    try:
        mets = Mets(read_xml(live.folder / key.mets_name))
        volume = Volume(str(key))
        description = describing.describe(volume, mets, live.inventory.files)
        stated = describing.starting_volume(key, None, description, stated_access(mets, date.today()))
    except FileNotFoundError:
        found.problem = "Its resource folder or METS is missing."
    except (BadXmlError, ValueError) as error:
        found.problem = f"Its METS cannot be read. {error}"
    else:
        for name in (
            "visibility",
            "dark",
            "embargo_until",
            "embargo_visibility",
            "aggregations",
            "main_thumbnail",
        ):
            setattr(volume, name, getattr(stated, name))
        content = [name for name in live.entries if names.is_content(name)]
        volume.flags = int(not all(map(live.is_unchanged, content)))
        counted = (one for name, one in live.entries.items() if not name.startswith(names.BACKUPS))
        volume.kilobytes = math.ceil(sum(entry.size for entry in counted) / 1024)
        volume.created = volume.saved = live.entries[key.mets_name].modified / 1e9
        volume.loads = live.inventory.version
        volume.archive = found.deposits[max(found.deposits)].folder if found.deposits else ""
        found.volume, found.browse_values = volume, describing.browse_values(description)
        if found.has_page and not found.is_loading:
            found.not_on_the_web = _not_on_the_web(library, key)
    return found


def _not_on_the_web(library: Library, key: Key) -> dict[str, Withdrawal]:
    """The pages and downloads of an online item that the web lacks, as it does those that staff withdrew."""
    item = StoredItem(key, library.folder_of(key))
    there = {entry.relative for entry in (library.web / key.folder).walk()}
    shown = [name for page in item.pages for name in (page.jpeg, page.text) if name]
    shown += [name for part in item.downloads for name in part.files]
    missing = (name for name in shown if there.isdisjoint(serving.possible_names(name)))
    return {name: withdrawal_of(name, item.with_masters, item.groups) for name in missing}


def _deposits(library: Library, trace: KnownItem, live: ResourceFolder) -> dict[str, StoredFolder]:
    """A master whose deposit has gone is still on record, so that the fixity audit misses it."""
    if (root := library.archive) is None:
        return {}
    md5s = defaultdict(dict, {name: archive.md5s_in(root / name) for name in trace.deposits})
    for name, facts in live.inventory.archived.items():
        if facts.deposit and facts.md5 not in md5s[facts.deposit].values():
            md5s[facts.deposit][name.removeprefix(f"{names.ORIGINALS}/")] = facts.md5
    return {name: StoredFolder(str(root / name), its) for name, its in md5s.items() if its}


class Restorer:
    """Enters what was found. If the ledger `is_behind` the log wins, and otherwise the ledger."""

    def __init__(self, library: Library, catalogue: Catalogue, log: DecisionLog, is_behind: bool) -> None:
        self._catalogue, self._log, self._is_behind = catalogue, log, is_behind
        self.logged = {entry["id"]: entry for entry in log.entries(decisions.VOLUME)} if is_behind else {}
        self._deposits: dict[str, dict[str, StoredFolder]] = defaultdict(dict)
        for entry in log.entries(decisions.DEPOSIT) if is_behind else ():
            self._deposits[entry["id"]][entry["name"]] = StoredFolder(entry["folder"], entry["md5s"])
        self._archive = library.archive
        self._web, self._has_a_site = library.web, (library.web / STYLE).exists()

    def restore(self, results: Sequence[tuple[KnownItem, FoundItem]]) -> tuple[int, list[Finding]]:
        """Return how many items the catalogue gained or changed, and what could not be recovered."""
        catalogue, lost, changed = self._catalogue, list[Finding](), 0
        items = catalogue.ledger.items([catalogue.item_id(trace.key) for trace, _ in results])
        uncatalogued = []
        with catalogue.editing([trace.key for trace, _ in results]) as edits:
            for edit, (trace, found) in zip(edits, results, strict=True):
                item = items.get(catalogue.item_id(trace.key))
                deposits = self._with_those_logged(trace, found).items()
                new = {name: one for name, one in deposits if not (item and name in item.files)}
                entry, before = self.logged.get(str(trace.key)), decisions.of_volume(edit.volume)
                if edit.is_new and entry is None and found.is_loading:
                    continue  # the next poll finishes its first load
                if edit.is_new and entry is None and found.volume is None and not found.has_page:
                    uncatalogued.append(ItemUpdate(catalogue.item_id(trace.key), [ITEM_TYPE], files=new))
                    message = f"{found.problem} The fixity audit covers its deposits."
                    lost.append(item_findings.NOT_RECOVERED.about(trace.key, message))
                    continue
                lost += self._restore(edit, found, entry)
                _add_deposits(edit, new)
                changed += decisions.of_volume(edit.volume) != before
        catalogue.ledger.update(uncatalogued)
        return changed, lost

    def _with_those_logged(self, trace: KnownItem, found: FoundItem) -> dict[str, StoredFolder]:
        """A deposit that the archive lacks is audited where it was last known to be."""
        logged, deposits = self._deposits.get(str(trace.key), {}), dict(found.deposits)
        for name, stored in logged.items():
            is_there = self._archive is not None and name in trace.deposits
            deposits[name] = stored._replace(folder=f"{self._archive}/{name}") if is_there else stored
        return deposits

    def _restore(self, edit: VolumeEdit, found: FoundItem, entry: LogEntry | None) -> Iterator[Finding]:
        was_shown = edit.volume.online and not edit.volume.web_due
        if edit.is_new and found.volume:
            edit.volume = Volume(**vars(found.volume))
        volume = edit.volume
        # An item of which only the page is left needs its place, or nobody could withdraw it.
        volume.title = volume.title or volume.id
        for name in decisions.VOLUME_FIELDS if entry else ():
            setattr(volume, name, entry and entry[name])
        if self._is_behind or edit.is_new:
            _take_from_the_folder(edit, found)
            volume.online = found.has_page
            volume.make_outputs_due()
        is_in_doubt = edit.is_new or self._is_behind if entry is None else bool(self._log.lost)
        if is_in_doubt or (was_shown and self._has_a_site and entry is None):
            yield from self._withhold_unless_shown(edit, found)
        if volume.attention and found.problem:
            yield item_findings.NOT_RECOVERED.about(volume.id, found.problem)

    def _withhold_unless_shown(self, edit: VolumeEdit, found: FoundItem) -> Iterator[Finding]:
        """Withhold an item whose access is not on record, unless its being on the web shows it to be open."""
        volume = edit.volume
        volume.keep_from_rows(*ROW_LIMITS)  # staff may have set them too
        is_closed = volume.visibility != PUBLIC or volume.deleted or volume.dark
        if not (is_closed or found.has_page):
            volume.visibility, volume.records_due = PRIVATE, True
            volume.make_outputs_due()
            yield item_findings.CLOSED_ON_A_DOUBT.about(volume.id, "It is not on the web, so it is private.")
        elif lacking := found.not_on_the_web.keys() - hidden_files(volume.withdrawn):
            volume.withdrawn |= {name: found.not_on_the_web[name] for name in lacking}
            volume.make_outputs_due()
            message = f"Not on the web, and so withdrawn: {names.listing(lacking)}."
            yield item_findings.CLOSED_ON_A_DOUBT.about(volume.id, message)

    def restore_the_rest(self) -> None:
        """Restore the aggregations, the titles of the MarcXML feed and the operator's flag."""
        if not self._is_behind:
            return
        catalogue, log = self._catalogue, self._log
        described = {entry["code"]: entry for entry in log.entries(decisions.AGGREGATION)}
        with catalogue.writing() as transaction:
            for code, entry in described.items():
                aggregations.ensure(transaction, catalogue.name, [code, *entry["parents"]])
                aggregations.change(
                    transaction, catalogue.name, code, name=entry["name"], parents=entry["parents"]
                )
            aggregations.relink(transaction, catalogue.name)
            known = aggregations.read_all(transaction, catalogue.name)
            listed = [code for code in known if (self._web / f"{code.lower()}.xml").exists()]
            aggregations.mark_changed(transaction, catalogue.name, listed)
            # Whatever the web and Solr show was made from the ledger that is lost.
            catalogue.set_state(transaction, web_settings="", solr_settings="")
        for bibid, wanted in {
            one["bibid"]: one["in_marc_feed"] for one in log.entries(decisions.TITLE)
        }.items():
            catalogue.set_in_marc_feed(bibid, wanted)
        for entry in [*log.entries(decisions.OPERATION)][-1:]:
            catalogue.set_operation(Operation(entry["operation"]))


def _take_from_the_folder(edit: VolumeEdit, found: FoundItem) -> None:
    volume, read = edit.volume, found.volume
    if volume.deleted:
        edit.browse_values = {}
    elif read is None:
        volume.attention = found.problem
        edit.record_pending(volume.blockers())
    else:
        for name in (name for name in FROM_THE_FILES if name != "owed"):
            setattr(volume, name, getattr(read, name))
        edit.browse_values = found.browse_values
        # The gate's findings on record may be those of an earlier load than the folder has.
        volume.flags = volume.flags or read.flags or int(read.loads > volume.loads)
    if edit.is_new:
        edit.record(events.LOADED, "Found by a rebuild.")


def _add_deposits(edit: VolumeEdit, deposits: dict[str, StoredFolder]) -> None:
    edit.deposits = deposits
    for name, stored in deposits.items():
        note = f"{plural(len(stored.md5s), 'file')} found in {name} by a rebuild."
        edit.new_events.append(IdempotentEvent(events.ARCHIVED, report_json(note), lasting=True))
