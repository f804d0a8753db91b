"""Which records are sensitive, and the grid to which each is generalised."""

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from itertools import product

from tasks.common.errors import UsageError
from tasks.common.formats.tables import Table, column_key, read_input, read_table
from tasks.common.storage import Location
from tasks.exports.selection.where import FieldCondition, number_in
from tasks.exports.sensitive.doubts import Doubt
from tasks.exports.sensitive.names import NameKey, keys_in, leading_words, listed_key, species_in, words_in
from tasks.exports.sensitive.spelling import Vocabulary

USUAL_GRID, FINEST_GRID, COARSEST_GRID = 0.1, 0.01, 10.0
NO_COORDINATES = math.inf
"""The grid of a record whose coordinates are withheld altogether."""
HIGHER_RANKS = frozenset(
    [
        "higherClassification",
        "kingdom",
        "phylum",
        "class",
        "order",
        "superfamily",
        "family",
        "subfamily",
        "tribe",
        "subtribe",
    ]
)
NAME_TERMS = HIGHER_RANKS | frozenset(
    [
        "scientificName",
        "acceptedNameUsage",
        "originalNameUsage",
        "parentNameUsage",
        "verbatimIdentification",
        "typeStatus",
        "previousIdentifications",
        "typifiedName",
        "specimenName",
        "genus",
        "genericName",
        "subgenus",
    ]
)
NOTE_TERMS = frozenset(
    [
        "associatedTaxa",
        "associatedOrganisms",
        "habitat",
        "fieldNotes",
        "verbatimLabel",
        "occurrenceRemarks",
        "organismRemarks",
        "materialEntityRemarks",
        "eventRemarks",
        "locationRemarks",
        "identificationRemarks",
        "taxonRemarks",
    ]
)
"""A record that names a listed taxon in one of these, as in "growing with", gives that taxon's place."""
NAME_PARTS = ("genus", "specificEpithet", "infraspecificEpithet")
_NAME_HEADINGS = ("scientificname", "name", "taxon", "taxonname", "species")


@dataclass(frozen=True)
class Sensitivity:
    """The sensitive `taxa`, each with the name and the grid of its entries in the list, and the `conditions`
    of which any marks a record. A grid is in degrees, and `grid` is that of marked records.

    It is false if it protects nothing.
    """

    taxa: Mapping[NameKey, list[tuple[str, float]]] = field(default_factory=dict)
    conditions: tuple[FieldCondition, ...] = ()
    grid: float = USUAL_GRID

    def __bool__(self) -> bool:
        return bool(self.taxa or self.conditions)

    @property
    def names(self) -> set[str]:
        """The names as they are listed."""
        return {name for entries in self.taxa.values() for name, _ in entries}


def read_taxa(files: Iterable[Location], usual_grid: float) -> dict[NameKey, list[tuple[str, float]]]:
    """Read lists of sensitive taxa: tables with the column `name`, and perhaps `grid`."""
    taxa: dict[NameKey, list[tuple[str, float]]] = {}
    for key, name, grid in (entry for file in files for entry in _listed(file)):
        taxa.setdefault(key, []).append((name, grid or usual_grid))
        if len(key) > 1:  # an earlier identification often shortens the genus
            taxa.setdefault((key[0][0], *key[1:]), []).append((name, grid or usual_grid))
    return taxa


def _listed(file: Location) -> Iterable[tuple[NameKey, str, float]]:
    table = read_table(read_input(file), file, _has_names)
    if table is None:
        raise UsageError(f"{file} has no column called name.", "Put that heading above the sensitive taxa.")
    if not table.rows:
        raise UsageError(f"{file} lists no taxon.", "List them under name, or leave out --sensitive.")
    for number, name, stated in _entries(table):
        if not (key := listed_key(name)):
            raise UsageError(f"{file}, row {number}, has no name.", "Give one, or remove the row.")
        yield key, name, _grid(stated, f"{file}, row {number}") if stated else 0


def _has_names(cells: list[str]) -> bool:
    return any(column_key(cell) in _NAME_HEADINGS for cell in cells)


def _entries(table: Table) -> Iterable[tuple[int, str, str]]:
    headings = [*map(column_key, table.columns)]
    heading = next(one for one in _NAME_HEADINGS if one in headings)
    for number, cells in table.rows:
        row = dict(zip(headings, cells, strict=False))
        name = row.get(heading, "")
        if heading == "species" and name[:1].islower() and " " not in name:
            name = f"{row.get('genus', '')} {name}"
        yield number, name or row.get("genus", "") or row.get("family", ""), row.get("grid", "")


def _grid(text: str, where: str) -> float:
    if column_key(text) in ("withhold", "withheld"):
        return NO_COORDINATES
    degrees = number_in(text.replace(",", ".").rstrip("\u00b0 "))
    if degrees is None or not FINEST_GRID <= degrees <= COARSEST_GRID:
        raise UsageError(
            f"{where}: the grid {text!r:.60} is not from {FINEST_GRID} to {COARSEST_GRID:g} degrees.",
            "Write it as 0.1, which is about 11 km; or as withhold, for no coordinates at all.",
        )
    return float(degrees)


@lru_cache(maxsize=1)
def _vocabulary_of(keys: frozenset[NameKey]) -> Vocabulary:
    """Return the words of a list. The parts of one source share them, since they repeat its names."""
    return Vocabulary((key[0] for key in keys), (word for key in keys for word in key[1:]))


class TaxonMatcher:
    """Looks for the listed taxa in records' names. `found` has the listed names that some record had.

    `genera` has the grids of those that are known to belong to a listed higher taxon. It is false if
    nothing is listed.
    """

    def __init__(self, sensitivity: Sensitivity, genera: Mapping[str, float] | None = None) -> None:
        self._taxa, self._genera, self.found = sensitivity.taxa, genera or {}, set[str]()
        self._last_words = {key[-1] for key in self._taxa}.union(self._genera)

    def __bool__(self) -> bool:
        return bool(self._taxa)

    def grid_of(self, text: str, is_a_note: bool = False) -> float:
        """Return the coarsest grid of the listed taxa that a text names, or 0. A note finds no taxon."""
        if self._last_words.isdisjoint(words_in(text)):
            return 0  # as most names do, which is much quicker to see
        keys = [*keys_in(text)]
        entries = [entry for key in keys for entry in self._taxa.get(key, ())]
        self.found.update(name for name, _ in entries if not is_a_note)
        inherited = (self._genera.get(key[0], 0) for key in keys if len(key) == 1)
        return max([0, *inherited, *(grid for _, grid in entries)])

    @cached_property
    def _vocabulary(self) -> Vocabulary:
        return _vocabulary_of(frozenset(self._taxa))

    @cached_property
    def _species_within(self) -> dict[NameKey, set[str]]:
        """The species that are only a part of what is listed, each with those entries."""
        within: dict[NameKey, set[str]] = {}
        for name in {name for entries in self._taxa.values() for name, _ in entries}:
            for species in species_in(name) - self._taxa.keys():
                within.setdefault(species, set()).add(name)
        return within

    def doubts_about(self, text: str) -> Iterator[Doubt]:
        """Yield a doubt for each entry of the list that may mean an unprotected record's name."""
        yield from self._misspellings(text)
        yield from self._worse_misspellings(text)
        if self._species_within:
            for name in self._species_within.get(key := listed_key(text), ()):
                # Records that have a listed subspecies show that the collection tells it from its species.
                unless_found = name if listed_key(name)[:2] == key else ""
                message = f"is not protected, and is part of the listed {name}"
                yield Doubt(" ".join(key).capitalize(), "name", message, unless_found)

    def _misspellings(self, text: str) -> Iterator[Doubt]:
        close_to = self._vocabulary.close_to
        if not any(map(close_to, words_in(text))):
            return
        for key in keys_in(text):
            if len(key) == 1 and key[0] not in leading_words(text):
                continue  # an author, such as the Lister of Listera
            for other in product(*({word, *close_to(word)} for word in key)):
                if other != key and (len(other[0]) > 1 or other[0] == key[0]):
                    for name, _ in self._taxa.get(other, ()):
                        spelt = " ".join(key).capitalize()
                        yield Doubt(spelt, "name", f"is not protected, and is close to the listed {name}")

    def _worse_misspellings(self, text: str) -> Iterator[Doubt]:
        """A species with two slips in one word is in doubt only if no record has the listed name."""
        further, close_to = self._vocabulary.two_slips_from, self._vocabulary.close_to
        if not any(map(further, words_in(text))):
            return
        for key in (key for key in keys_in(text) if len(key) > 1):
            for at, word in enumerate(key):
                for other in set(further(word)) - set(close_to(word)):
                    for name, _ in self._taxa.get((*key[:at], other, *key[at + 1 :]), ()):
                        message = f"is not protected, and is close to the listed {name}"
                        yield Doubt(" ".join(key).capitalize(), "name", message, unless_found=name)
