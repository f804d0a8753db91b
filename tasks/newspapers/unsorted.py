"""The files that sorting left in review for their names. Each pile of them is an Item.

A decision lets such a file join an issue from where it lies, so it is neither moved nor renamed.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from tasks.common.findings import Finding
from tasks.common.storage import Entry, Location
from tasks.common.text import plural
from tasks.items.model import FAILURE, SUCCESS, Happening, Update, report_json
from tasks.newspapers import findings, layout
from tasks.newspapers.decisions import Decided, Decision, Effects, Kind, Version
from tasks.newspapers.names import Unit, compact_date, is_pdf, parse_page_name
from tasks.newspapers.routing import Router

TYPE, SORTED = "unsorted_pages", "sorted"
PREFIX = "unsorted/"


class Adopted(NamedTuple):
    """What piles give one issue. `lying` has all their files, whether or not they still join it."""

    files: list[Entry]
    decided: Decided
    lying: list[Entry]


NOTHING = Adopted([], Decided(), [])


@dataclass
class Pile:
    """`folder` is below the review root. Well-named files of one unknown title have a `unit`."""

    folder: str
    unit: Unit | None = None
    files: dict[str, Entry] = field(default_factory=dict)
    decided: Decided = field(default_factory=Decided)
    effects: Effects = field(default_factory=Effects)
    is_sorted_now: bool = False

    def apply(self, decided: Decided) -> None:
        named = {decision.file for decision in decided.decisions} & self.files.keys()
        versions = {name: Version(name, self.files[name].location.md5()) for name in named}
        self.decided, self.effects = decided, Effects.of(decided.decisions, versions)

    def destinations(self, router: Router) -> list[Unit]:
        """Where its files go, if their title has since been added."""
        routes = router.routes(next(iter(self.files))) if self.unit and self.files else []
        return [route.unit for route in routes if route.unit]

    @property
    def unsettled(self) -> list[str]:
        if self.effects.cells or self.is_sorted_now:
            return []
        settled = self.effects.left_out | self.effects.renamed.keys()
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
        lying, effects = list(self.files.values()), self.effects
        for decision in self.decided.undone:
            yield from ((issue, Adopted([], Decided([], [decision]), lying)) for issue in decision.issues)
        for decision in effects.standing:
            files, passed_on = self._joining(decision)
            yield from ((issue, Adopted(files, Decided([passed_on]), lying)) for issue in decision.issues)

    def _joining(self, decision: Decision) -> tuple[list[Entry], Decision]:
        effects = self.effects
        if decision.kind is Kind.SET_TITLE:
            names = self.files.keys() - effects.left_out - effects.renamed.keys()
            return [self.files[name]._replace(relative=PREFIX + name) for name in sorted(names)], decision
        # Under its own name, so that two files which are given one name show as versions of a page.
        joining = self.files[decision.file]._replace(relative=PREFIX + decision.file)
        is_last = (
            effects.renamed.get(decision.file) == decision.name and decision.file not in effects.left_out
        )
        return [joining] * is_last, replace(decision, file=joining.relative)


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
