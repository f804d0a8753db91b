"""The files that sorting left in review for their names. Each pile of them is an Item.

A decision lets such a file join an issue from where it lies, so it is neither moved nor renamed.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import NamedTuple

from tasks.common.findings import Finding
from tasks.common.storage import Entry, Location
from tasks.common.text import plural
from tasks.items.model import FAILURE, SUCCESS, Happening, Update, report_json
from tasks.newspapers import findings, layout
from tasks.newspapers.decisions import Decided, Decision, Effects, Kind, Version
from tasks.newspapers.names import Unit, compact_date, is_pdf, parse_page_name
from tasks.newspapers.records import Records
from tasks.newspapers.routing import Router

TYPE, SORTED = "unsorted_pages", "sorted"
PREFIX = "unsorted/"


def is_adopted(key: str) -> bool:
    return key.startswith(PREFIX)


@lru_cache(maxsize=20_000)
def _md5(file: Entry) -> str:
    return file.location.md5()


class Adopted(NamedTuple):
    """What piles give one issue. `lying` has all their files, whether or not they still join it."""

    files: list[Entry]
    decided: Decided
    lying: list[Entry]


NOTHING = Adopted([], Decided(), [])


@dataclass
class Pile:
    """`folder` is below the review root. Well-named files of one unknown title have a `unit`.

    `issues` are where its files belong, if their title has since been added.
    """

    folder: str
    unit: Unit | None = None
    files: dict[str, Entry] = field(default_factory=dict)
    decided: Decided = field(default_factory=Decided)
    effects: Effects = field(default_factory=Effects)
    issues: list[Unit] = field(default_factory=list)
    sorted_since: set[str] = field(default_factory=set)

    def apply(self, decided: Decided) -> None:
        # A decision about a file that has been cleared away stands: its page may be in a SIP.
        md5s = {decision.file: decision.md5 for decision in decided.decisions if decision.file}
        md5s |= {name: _md5(self.files[name]) for name in md5s.keys() & self.files.keys()}
        versions = {name: Version(name, md5) for name, md5 in md5s.items()}
        self.decided, self.effects = decided, Effects.of(decided.decisions, versions)

    def look_for_sorted(self, router: Router, source: Location, records: Records) -> None:
        routes = router.routes(next(iter(self.files))) if self.unit and self.files else []
        self.issues = [route.unit for route in routes if route.unit]
        for unit in self.issues:
            record = records.unit(unit)
            md5s = {md5 for key, (md5, *_) in (record.files if record else {}).items() if not is_adopted(key)}
            if not md5s.issuperset(map(_md5, self.files.values())):
                md5s |= set(map(_md5, (source / str(unit)).walk(is_pdf)))
            self.sorted_since |= {name for name, file in self.files.items() if _md5(file) in md5s}

    @property
    def unsettled(self) -> list[str]:
        if self.effects.cells:
            return []
        settled = self.effects.left_out | self.effects.renamed.keys() | self.sorted_since
        return [name for name in self.files if name not in settled]

    @property
    def findings(self) -> list[Finding]:
        kind = findings.UNKNOWN_TITLE_CODE if self.unit else findings.INVALID_PAGE_FILENAME
        return [kind.about(f"{self.folder}/{name}") for name in self.unsettled]

    def update(self, item: str) -> Update:
        found = self.findings
        note = f"{plural(len(found), 'file')} could not be sorted." if found else "Nothing is left to sort."
        happening = Happening(SORTED, report_json(note, found), FAILURE if found else SUCCESS)
        content = {"folder": self.folder, "pages": len(self.files)}
        if self.unit:
            content |= {"date": self.unit.day.isoformat(), "title_code": self.unit.code}
        return Update(item, [TYPE], content, {}, [happening])

    def adoptions(self) -> Iterator[tuple[str, Adopted]]:
        """By the folder of each issue that a decision names."""
        outdated = [decision for decision in self.effects.standing if self._is_overruled(decision)]
        lying = list(self.files.values())
        for decision in (*self.decided.undone, *outdated):
            yield from ((issue, Adopted([], Decided([], [decision]), lying)) for issue in decision.issues)
        for decision in (decision for decision in self.effects.standing if decision not in outdated):
            passed_on = replace(decision, file=decision.file and PREFIX + decision.file)
            adopted = Adopted(self._joining(decision), Decided([passed_on]), lying)
            yield from ((issue, adopted) for issue in decision.issues)

    def joined(self) -> Iterator[tuple[Version, Unit]]:
        """Each file that a decision gives to an issue, even if it has been cleared away since."""
        for issue, adopted in self.adoptions():
            renamed = (one for one in adopted.decided.decisions if one.kind is Kind.RENAME)
            versions = {Version(one.file, one.md5) for one in renamed}
            versions |= {Version(file.relative, _md5(file)) for file in adopted.files}
            yield from ((version, Unit.of(issue)) for version in versions)

    def _is_overruled(self, decision: Decision) -> bool:
        name = None if decision.file in self.effects.left_out else self.effects.renamed.get(decision.file)
        return decision.kind is Kind.RENAME and name != decision.name

    def _joining(self, decision: Decision) -> list[Entry]:
        """Under their own names, so that two which are given one name show as versions of a page."""
        if decision.kind is Kind.SET_TITLE:
            names = self.files.keys() - self.effects.renamed.keys()
        else:
            names = self.files.keys() & ([decision.file] if decision.kind is Kind.RENAME else [])
        return [self.files[name]._replace(relative=PREFIX + name) for name in sorted(names)]


def find_piles(review: Location) -> dict[str, Pile]:
    """By the part of their Item's id that follows the collection."""
    piles: dict[str, Pile] = {}
    for top in review.folders():
        if top == layout.UNKNOWN_TITLE or compact_date(top):
            for entry in (review / top).walk(is_pdf):
                page = parse_page_name(entry.name)
                if entry.relative.count("/") == 1 and not (page and top != layout.UNKNOWN_TITLE):
                    folder = f"{top}/{entry.relative.partition('/')[0]}"
                    unit = Unit(page.day, page.code) if page else None
                    key = f"{PREFIX}{folder}/{unit.code}" if unit else PREFIX + folder
                    piles.setdefault(key, Pile(folder, unit)).files[entry.name] = entry
    return piles


def adoptions(piles: Mapping[str, Pile]) -> dict[Unit, Adopted]:
    found: dict[Unit, Adopted] = defaultdict(lambda: NOTHING)
    for pile in piles.values():
        for issue, more in pile.adoptions():
            files, decided, lying = found[unit := Unit.of(issue)]
            found[unit] = Adopted(
                [*files, *more.files], more.decided.joined(decided), list({*lying, *more.lying})
            )
    return dict(found)
