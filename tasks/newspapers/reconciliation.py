"""Accounts for every input file. It goes by MD5, so a changed file never passes for its earlier self."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from tasks.common.storage import Location
from tasks.common.storage.transfer import original_name, versions_of
from tasks.newspapers import layout
from tasks.newspapers.names import Unit
from tasks.newspapers.packaging.fates import BEST_FIRST, IGNORED, IN_REVIEW, PACKAGED
from tasks.newspapers.records import Records
from tasks.newspapers.routing import Route

WAITING = "waiting"
FATES = (*BEST_FIRST, WAITING)

Fate = tuple[str, str]
Known = dict[tuple[str, str], Fate]


class Input(NamedTuple):
    location: Location
    routes: list[Route]

    def __str__(self) -> str:
        return str(self.location)


@dataclass(frozen=True)
class Evidence:
    records: Records
    review: Location

    def of_unit(self, unit: Unit) -> Known:
        """The fates of a unit's files by name and MD5."""
        known: Known = {}
        record = self.records.unit(unit)
        standing = (
            {path for path in record.review_seen if (self.review / f"{path}/{layout.MARKER}").exists()}
            if record
            else set()
        )
        for key, (md5, fate, why) in record.files.items() if record else ():
            if fate == IN_REVIEW and not any(why.endswith(path) for path in standing):
                fate, why = WAITING, "its review folder is gone; package again"
            name = _plain(key.removesuffix(f" ({md5})").rpartition("/")[2])
            known[name, md5] = best([(fate, why), known.get((name, md5), (fate, why))])
        for sip in self.records.packaged(unit):
            known |= {
                (_plain(name), md5): (PACKAGED, sip.filed_at or sip.name) for name, md5 in sip.streams.items()
            }
        return known

    def md5_and_copy(self, file: Input) -> tuple[str, Fate | None]:
        """The file's MD5, and its fate if sorting left a copy of it in review."""
        md5 = file.location.md5()
        for route in file.routes:
            folder = route.folder if route.finding else f"{layout.SUPERSEDED}/{route.folder}"
            if any(old.location.md5() == md5 for old in versions_of(route.name, self.review / folder)):
                return md5, (IN_REVIEW, folder) if route.finding else (
                    IGNORED,
                    f"superseded, and kept in {folder}",
                )
        return md5, None


def fate_of(file: Input, md5: str, copy: Fate | None, units: dict[Unit, Known]) -> Fate:
    def candidates() -> Iterator[Fate | None]:
        yield from (
            units.get(route.unit, {}).get((_plain(route.name), md5)) for route in file.routes if route.unit
        )
        yield copy
        yield WAITING, "not sorted or packaged yet"

    return best([fate for fate in candidates() if fate])


def best(fates: Collection[Fate]) -> Fate:
    return min(fates, key=lambda fate: FATES.index(fate[0]))


def _plain(name: str) -> str:
    return original_name(name).casefold()
