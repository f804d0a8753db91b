"""Counts out the issue numbers of titles whose names have none.

The librarian's file of previous issues has each title's last number and date, as `FPS_PREVIOUS_ISSUE=11` and
`FPS_PREVIOUS_DATE=2018-11-23`. The record keeps every number given, so a rebuilt issue keeps its own.
"""

import json
import re
from collections.abc import Collection
from datetime import date
from functools import cached_property

from tasks.common.dates import parse_date
from tasks.common.errors import BlockedError, UsageError
from tasks.common.formats.tables import read_input
from tasks.common.storage import Location
from tasks.common.text import decode, to_json
from tasks.newspapers.naming.names import IssueKey
from tasks.newspapers.packaging.config import PackagingConfig
from tasks.newspapers.sheet.rules import Option, Rule, switches_for
from tasks.newspapers.sheet.titles import Titles

FORMAT = 1
_LINE = re.compile(r"([ \t]*(\w+)_PREVIOUS_(ISSUE|DATE)[ \t]*[=: ][ \t]*)(.*?)(\s*)", re.IGNORECASE)
_SHAPE = "Give each title two lines, such as FPS_PREVIOUS_ISSUE=11 and FPS_PREVIOUS_DATE=2018-11-23."


def read_previous_issues(file: Location) -> dict[str, tuple[date, int]]:
    """Return each title's last date and number, by its code in capitals. Raises UsageError."""
    values: dict[str, dict[str, str]] = {}
    for number, line in enumerate(decode(read_input(file), file).splitlines(), 1):
        if found := _LINE.fullmatch(line):
            if values.setdefault(found[2].upper(), {}).setdefault(found[3].upper(), found[4]) != found[4]:
                raise UsageError(f"{file}, line {number}: {found[2]} is there twice.", _SHAPE)
        elif line.strip() and line.strip()[0] not in "#!":
            raise UsageError(f"{file}, line {number} is neither a previous issue nor its date.", _SHAPE)
    try:
        return {code: (parse_date(one["DATE"]), int(one["ISSUE"])) for code, one in values.items()}
    except KeyError as error:
        raise UsageError(f"A title in {file} has no PREVIOUS_{error.args[0]} line.", _SHAPE) from None
    except ValueError as error:
        raise UsageError(f"{file} has a wrong value: {error}.", _SHAPE) from None


class IssueNumbers:
    """The counted numbers of a collection's issues. Whoever counts holds the ready folder's lock."""

    def __init__(self, config: PackagingConfig, titles: Titles) -> None:
        self._config, self._titles = config, titles
        self._given: dict[str, dict[date, int]] = {}

    @cached_property
    def _previous(self) -> dict[str, tuple[date, int]]:
        file = self._config.previous_issues
        return read_previous_issues(file) if file else {}

    def is_counted(self, issue: IssueKey) -> bool:
        """Return whether an issue's number comes from the file of previous issues."""
        config = self._config
        if not config.previous_issues:
            return False
        rows = self._titles.rows_for(issue)
        in_force = (
            switches_for(kind, row.switches, config.overrides)
            for kind in config.types
            for row in rows
            if row.type_name == kind
        )
        return any(switches >= {Option.DC_ISSUED_FIELD, Rule.DO_NOT_FORCE_SKIP} for switches in in_force)

    def of(self, issue: IssueKey) -> int | None:
        """Return the number that an issue was given, if any."""
        return self._numbers(issue.code).get(issue.day) if self.is_counted(issue) else None

    def count_out(self, code: str, days: Collection[date]) -> None:
        """Give the next numbers to those of a title's issues that are later than its last numbered one."""
        if not (numbers := self._numbers(code)):
            return
        for day in sorted(days):
            if day > (last := max(numbers)) and self.is_counted(IssueKey(day, code)):
                numbers[day] = numbers[last] + 1
        if self._config.dry_run:
            return
        # The record goes first: the next run brings a file that a kill left behind up to date.
        stored = {day.isoformat(): number for day, number in sorted(numbers.items())}
        record, data = self._record(code), to_json({"format": FORMAT, "numbers": stored})
        if not record.exists() or record.read_bytes() != data:
            record.write_bytes(data)
        if self._previous.get(code.upper()) != (last := max(numbers), numbers[last]):
            self._write_previous(code.upper(), last, numbers[last])

    def _numbers(self, code: str) -> dict[date, int]:
        if code not in self._given:
            try:
                stored = json.loads(self._record(code).read_bytes())["numbers"]
                numbers = {date.fromisoformat(day): int(number) for day, number in stored.items()}
            except FileNotFoundError:
                numbers = {}
            except (ValueError, TypeError, KeyError, AttributeError):
                raise BlockedError(f"The record {self._record(code)} is damaged.", "Delete it.") from None
            # A librarian may have corrected the file.
            self._given[code] = numbers | dict(filter(None, [self._previous.get(code.upper())]))
        return self._given[code]

    def _record(self, code: str) -> Location:
        return self._config.records.root / f"numbers/{code}.json"

    def _write_previous(self, code: str, day: date, number: int) -> None:
        """Change a title's two lines, and leave the rest of the file as it is."""
        file, values = self._config.previous_issues, {"ISSUE": str(number), "DATE": day.isoformat()}
        assert file
        lines = []
        for line in decode(read_input(file), file).splitlines(keepends=True):
            found = _LINE.fullmatch(line)
            is_its = found and found[2].upper() == code
            lines.append(found[1] + values[found[3].upper()] + found[5] if found and is_its else line)
        file.write_bytes("".join(lines).encode())
        self._previous[code] = day, number
