"""The spreadsheet's rows, as the rules see them."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import date
from functools import cached_property

from tasks.common.dates import DateRange, parse_date
from tasks.common.formats.tables import Table, column_key
from tasks.common.text import split_list
from tasks.newspapers.naming.names import IssueKey, as_code
from tasks.newspapers.sheet.rules import Option, Rule, Switch, plain_name

_KINDS = {"0": ("newspaper", "NewspaperIE"), "1": ("magazine", "MagazineIE")}
UNKNOWN_KIND = "unknown_ie"
SWITCHES: dict[str, dict[str, Switch]] = {
    "processing_rules": {rule.value: rule for rule in Rule},
    "processing_options": {option.value: option for option in Option},
}
_NUMBERS = re.compile("access|magazine|has(volume|issue|number)md|previous(volume|issue|number)")
_CODED = re.compile(
    f"mmsid|titlecode|(processing|section|edition|sequence|previous|supplement|ignore).+|{_NUMBERS.pattern}"
)
_TICKS = {"true": "1", "false": "0"}


@dataclass(frozen=True)
class TitleRow:
    """One row of the spreadsheet. Its `number` is 0 if it is not from there."""

    number: int
    cells: dict[str, str]

    @cached_property
    def _by_key(self) -> dict[str, str]:
        return {column_key(name): cell for name, cell in self.cells.items() if cell}

    def __getitem__(self, column: str) -> str:
        """Return a cell by its column. An absent column reads as empty."""
        cell = self._by_key.get(key := column_key(column), "")
        if not cell.isascii() and _CODED.fullmatch(key):
            cell = _as_it_looks(cell)
        return _whole_number(cell) if cell and _NUMBERS.fullmatch(key) else cell

    @property
    def code(self) -> str:
        """The title code. A title in full, as folders have it, counts by its letters and digits."""
        return as_code(self["title_code"]) or self["title_code"]

    @property
    def lists_supplements(self) -> bool:
        """Whether its sheet has the column for them. In such a sheet, empty section_codes mean all."""
        return "supplementtitlecodes" in map(column_key, self.cells)

    @property
    def supplement_groups(self) -> list[tuple[str, str]]:
        """The supplements to append, in order and in capitals: a code, and the one letter to take, if any."""
        codes = [code.upper() for code in self.codes("supplement_title_codes")]
        entries = (entry.upper() for entry in self.codes("supplement_with_sequence"))
        lettered = [(entry[:-1], entry[-1]) for entry in entries if entry[:-1] in codes]
        return lettered + [(code, "") for code in codes if code not in dict(lettered)]

    @property
    def type_name(self) -> str:
        """The processing type, however the cell spells it."""
        return plain_name(self["processing_type"])

    @property
    def mmsid(self) -> str:
        """The catalogue record's id, without the quoting that keeps a spreadsheet from rounding it."""
        # People write '991 or ="991" to stop Excel from rounding it.
        return re.sub(r"""^'|^="(.*)"$""", r"\1", self["MMSID"])

    @property
    def access(self) -> str:
        """The id of Rosetta's access policy."""
        return self["Access"]

    @property
    def kind_and_entity(self) -> tuple[str, str]:
        """The kind of publication, and Rosetta's entity type for it."""
        return _KINDS.get(self["Magazine"], (UNKNOWN_KIND, "UNKNOWN_IE"))

    @property
    def switches(self) -> list[Switch]:
        """The row's rules and options. Unknown names are left out; the sheet's check warns of them."""
        return [
            known[name] for column, known in SWITCHES.items() for name in self.names(column) if name in known
        ]

    @property
    def validity(self) -> DateRange:
        """The days on which the row applies."""
        return DateRange(
            parse_date(self["valid_from"]) if self["valid_from"] else date.min,
            parse_date(self["valid_to"]) if self["valid_to"] else date.max,
        )

    def with_cells(self, cells: Mapping[str, str]) -> "TitleRow":
        """Return the row with some cells replaced."""
        given = set(map(column_key, cells))
        kept = {name: cell for name, cell in self.cells.items() if column_key(name) not in given}
        return TitleRow(self.number, {**kept, **cells})

    def title(self, processing_type: str) -> str:
        """Return the title that a SIP of this processing type gets, on one line."""
        column = "title_mets" if processing_type.startswith("supplement") else "title_parent"
        lines = re.split("[\r\n]", self[column].replace("\xa0", " "))
        return " ".join(filter(None, map(str.strip, lines)))

    def names(self, column: str) -> list[str]:
        """Return the names in a cell that lists rules or options."""
        return [plain_name(name) for name in split_list(re.sub("[;\n]", ",", self[column]))]

    def codes(self, column: str) -> list[str]:
        """Return the codes in a cell such as `ED1+TAB`."""
        return re.findall(r"[^-+,;\s]+", self[column])


def _as_it_looks(cell: str) -> str:
    """Remove the invisible marks, wide letters and long dashes that pasting from a web page brings."""
    kinds = {"Cf": "", "Pd": "-"}
    plain = unicodedata.normalize("NFKC", cell)
    return "".join(kinds.get(unicodedata.category(letter), letter) for letter in plain).strip()


def _whole_number(cell: str) -> str:
    """Return 200 for a spreadsheet's 200.0 or 200,00, and 1 for its TRUE."""
    return _TICKS.get(cell.lower()) or re.sub(r"^(\d+)[.,]00?$", r"\1", cell)


BLANK_ROW = TitleRow(
    0, {"MMSID": "UNKNOWN_MMSID", "title_parent": "UNKNOWN_TITLE", "Access": "200", "Magazine": "-1"}
)


def rows_of(table: Table) -> list[TitleRow]:
    """Return a table's rows."""
    return [TitleRow(number, dict(zip(table.columns, cells, strict=False))) for number, cells in table.rows]


class Titles:
    """Rows by title code. A code typed in small letters also serves files named in capitals."""

    def __init__(self, rows: Iterable[TitleRow]) -> None:
        self._rows: dict[str, list[TitleRow]] = defaultdict(list)
        for row in rows:
            for code in {row.code, row.code.upper()} - {""}:
                self._rows[code].append(row)

    @property
    def codes(self) -> frozenset[str]:
        """Every title code in the spreadsheet."""
        return frozenset(self._rows)

    @property
    def rows(self) -> list[TitleRow]:
        """Every row that has a title code, in the sheet's order."""
        by_number = {row.number: row for rows in self._rows.values() for row in rows}
        return [by_number[number] for number in sorted(by_number)]

    @property
    def spellings(self) -> list[str]:
        """The codes of the titles and their supplements as they are typed, but small letters as capitals."""
        typed = [row.code for row in self.rows]
        typed += [code for row in self.rows for code in row.codes("supplement_title_codes")]
        return list(dict.fromkeys(code.upper() if code.islower() else code for code in typed))

    def all_rows(self, code: str) -> list[TitleRow]:
        """Return a code's rows, whatever their dates."""
        return self._rows.get(code, [])

    def rows_for(self, issue: IssueKey) -> list[TitleRow]:
        """Return the rows that are valid for an issue."""
        return [row for row in self.all_rows(issue.code) if issue.day in row.validity]
