"""Whether the public may see a SIP's issue today. Nothing here reads or writes."""

from collections.abc import Iterator, Sequence
from datetime import date
from typing import NamedTuple

from tasks.items.model import Item
from tasks.newspapers import layout
from tasks.newspapers.handing_over.filed_sips import Description, processing_type
from tasks.newspapers.naming.names import IssueKey
from tasks.newspapers.settings import NewspaperSettings
from tasks.newspapers.sheet.opening import LANGUAGE, opening_of
from tasks.newspapers.sheet.titles import TitleRow, Titles

_LONGEST_CODE = 20


class Verdict(NamedTuple):
    """Whether an issue is open, and the `doubts` that keep closed one which was perhaps meant to be."""

    is_open: bool
    doubts: tuple[str, ...] = ()


class AccessRules:
    """A publisher's spreadsheet and settings, as they bear on one issue."""

    def __init__(
        self, titles: Titles, settings: NewspaperSettings, item: Item, issue: IssueKey, today: date
    ) -> None:
        self._titles, self._settings, self._item, self._issue = titles, settings, item, issue
        self._today = today

    @property
    def language(self) -> str:
        """The language that the spreadsheet gives the title, if any."""
        return next(filter(None, (row[LANGUAGE] for row in self._titles.all_rows(self._issue.code))), "")

    def verdict(self, name: str, about: Description) -> Verdict:
        """Judge the SIP of this name. It is open only if every row that it comes under says so."""
        try:
            rows = self._titles.rows_for(self._issue)
            inserts = list(self._inserts(name, rows))
        except ValueError as error:
            return Verdict(False, (f"A row's valid_from or valid_to cannot be read: {error}",))
        kind = processing_type(name)
        own = [row for row in rows if row.mmsid == about.mmsid and kind in ("", row.type_name)]
        if not own:
            is_meant = any(opening_of(row).is_open and kind in ("", row.type_name) for row in rows)
            return Verdict(False, (f"No row has its MMSID, {about.mmsid}",) if is_meant else ())
        said = [(row, opening_of(row)) for row in (*own, *inserts)]
        doubts = [f"Row {row.number}: {doubt}" for row, opening in said for doubt in opening.doubts]
        opening_rows = [row for row in own if opening_of(row).is_open]
        if opening_rows:
            closing = (
                row for row, one in said if row not in opening_rows and (row in own or one.is_open is False)
            )
            doubts += [
                f"Row {row.number} covers some of its pages, and does not open them" for row in closing
            ]
            doubts += [doubt for row in opening_rows for doubt in self._against_the_policy(row, about)]
        if doubts or not opening_rows:
            return Verdict(False, tuple(doubts))
        embargo = max(
            self._settings.embargo_days if one.embargo_days is None else one.embargo_days
            for row, one in said
            if row in own or one.is_open or one.embargo_days is not None
        )
        published = max(self._issue.day, date.fromisoformat(about.date))
        return Verdict((self._today - published).days >= embargo)

    def _against_the_policy(self, row: TitleRow, about: Description) -> Iterator[str]:
        """Each library numbers its own policies, so only the settings can say which of them are open."""
        if allowed := self._settings.open_policies:
            for policy in sorted({row.access, about.policy}.difference(allowed)):
                yield f"The access policy {policy or 'that is blank'} is not in newspapers.open_policies"
        elif row.access != about.policy:
            yield (
                f"It was ingested with the access policy {about.policy}, and row {row.number} has"
                f" {row.access}. If both are open, list them in newspapers.open_policies"
            )

    def _inserts(self, name: str, rows: Sequence[TitleRow]) -> Iterator[TitleRow]:
        """The rows of the supplements whose pages are in this SIP too."""
        if processing_type(name).startswith("supplement") or name not in self._item.files:
            return
        pages = {path: md5 for path, md5 in self._item.files[name].md5s.items() if path != layout.METS}
        for row in (row for row in rows if row.type_name.startswith("supplement")):
            its = [stored for other, stored in self._item.files.items() if row.mmsid and row.mmsid in other]
            # One that is still in review has no checksums on record to go by.
            is_unknown = not its and any(row.mmsid in one for one in self._item.content.get("review", []))
            if is_unknown or any(not set(pages.values()).isdisjoint(one.md5s.values()) for one in its):
                yield row
        stems = {path.removeprefix(layout.STREAMS)[:_LONGEST_CODE].upper() for path in pages}
        starts = {stem[:length] for stem in stems for length in range(2, len(stem))}
        listed = {code for row in rows for code, _ in row.supplement_groups}
        codes = {code for code in starts if not self._issue.code.upper().startswith(code)}
        codes |= {code for code in listed if any(code in path.upper() for path in pages)}
        for code in sorted(codes):
            yield from self._titles.rows_for(IssueKey(self._issue.day, code))
