"""The component `hand_over`: keeps the builder's items in step with the filed SIPs and the spreadsheet."""

import re
from dataclasses import replace
from datetime import datetime
from functools import cache

from tasks.common.errors import BlockedError, UsageError
from tasks.common.findings import Finding
from tasks.common.settings import Settings
from tasks.common.storage import LocalLocation, Location
from tasks.common.text import digest
from tasks.items.components.context import Context
from tasks.items.components.definition import Component, Later, Result, Trigger, component
from tasks.items.model import Item
from tasks.newspapers import findings, layout
from tasks.newspapers.handing_over.access import AccessRules
from tasks.newspapers.handing_over.delivering import (
    Page,
    Row,
    close_waiting,
    deliver,
    is_free,
    page_paths,
    waiting_row,
)
from tasks.newspapers.handing_over.filed_sips import (
    Description,
    UnsoundSipError,
    read_filed,
    sips_by_identifier,
)
from tasks.newspapers.handing_over.record import (
    CLOSED,
    OPEN,
    OPENING,
    HandedOver,
    as_changes,
    read_record,
    write_copy,
)
from tasks.newspapers.history.issue_items import FILED, TYPE, issue_of
from tasks.newspapers.naming.names import IssueKey
from tasks.newspapers.settings import NewspaperSettings
from tasks.newspapers.sheet.files import read_sheet
from tasks.newspapers.sheet.opening import rows_with_doubts
from tasks.newspapers.sheet.titles import Titles

NAME = "hand_over"


def hand_over_for(settings: Settings) -> Component:
    """Return the component, with these settings. It reads each spreadsheet once in a run."""
    newspapers, titles_at = NewspaperSettings.of(settings), cache(_titles)
    zone = settings.time_zone if "time_zone" in settings.model_fields_set else None

    @component(
        Trigger(types=[TYPE], past_successful=[FILED], accept_older=True, every_run=True, even_if_held=True),
        name=NAME,
        interval_seconds=900,
    )
    def hand_over(item: Item, context: Context) -> Result | Later:
        """Hands filed issues to the builder, and opens or closes them as the spreadsheet says."""
        own, issue = newspapers.of_collection(item.id.partition("/")[0]), issue_of(item)
        if own is None or issue is None:
            return Later()
        if not own.spreadsheet:
            raise UsageError(f"No spreadsheet is set for {own.collection}.", "Set newspapers.spreadsheet.")
        rules = AccessRules(
            titles_at(context.locate(own.spreadsheet)), own, item, issue, datetime.now(zone).date()
        )
        return _Issue(item, issue, own, rules, context).bring_up_to_date()

    return hand_over


def _titles(spreadsheet: Location) -> Titles:
    """Raises UsageError if it cannot be read: that is an outage, and no word on any title."""
    return Titles(rows_with_doubts(read_sheet(spreadsheet)))


class _Issue:
    """One turn of the component on one issue."""

    def __init__(
        self, item: Item, issue: IssueKey, settings: NewspaperSettings, rules: AccessRules, context: Context
    ) -> None:
        self._item, self._issue, self._settings, self._rules = item, issue, settings, rules
        self._locate = context.locate
        self._before, self._reported = read_record(item)
        self._now = dict(self._before)
        self._notes: list[str] = []
        self._failures: list[Finding] = []

    def bring_up_to_date(self) -> Result | Later:
        sips = sips_by_identifier(self._item)
        for identifier in sorted({*sips, *self._before}):
            names = sips.get(identifier, [])
            has_new_pages = not self._item.held and self._hand_over_pages(identifier, names)
            if not has_new_pages and identifier in self._before:
                self._follow_the_sheet(identifier, names)
        if self._item.held and self._now == self._before:
            return Later()
        reported = sorted(digest(one.subject, one.message) for one in self._failures)
        if not self._notes and (self._now, reported) == (self._before, self._reported):
            return Later()
        return Result(" ".join(self._notes), self._failures, changes=as_changes(self._now, reported))

    def _digest(self, name: str) -> str:
        return digest(sorted(self._item.files[name].md5s.items()))

    def _folder(self, name: str) -> Location:
        return self._locate(self._item.files[name].folder)

    def _sip_to_send(self, identifier: str, names: list[str]) -> str | None:
        """The newest filed SIP, unless the builder has it. A restart has it sent again."""
        known = self._before.get(identifier) if NAME in self._item.events else None
        if known and names == [known.sip] and known.digest == self._digest(known.sip):
            return None
        times = {}
        for name in names:
            folder = self._folder(name)
            if (folder / layout.FILED_MARKER).exists() and (mets := (folder / layout.METS).stat()):
                if (folder / layout.DONE).exists():
                    times[name] = mets.modified
                else:
                    self._fail(name, f"It has no file {layout.DONE}, so Rosetta may not have ingested it")
            elif folder.parent.name.isdecimal() and not (known and known.sip == name):
                self._fail(name, f"It is no longer whole in {folder}")
            if known and known.sip == name and name not in times:
                times[name] = 0
        newest = max(times, key=lambda name: (times[name], name), default=None)
        return None if newest and known and known.digest == self._digest(newest) else newest

    def _hand_over_pages(self, identifier: str, names: list[str]) -> bool:
        """Deliver a SIP that is new or has changed. Return whether there is such a one, and it is sound."""
        if (name := self._sip_to_send(identifier, names)) is None:
            return False
        folder, md5s = self._folder(name), self._item.files[name].md5s
        try:
            about, paths = read_filed(folder, md5s, self._issue)
            wanted = HandedOver(name, self._digest(name), about, self._access(name, about))
            if (known := self._before.get(identifier)) and known.about != about:
                # With other pages and another title at once, the builder could not tell that it is the same.
                self._send(identifier, replace(known, about=about, access=CLOSED), [])
            else:
                self._send(identifier, wanted, [Page(folder / path, md5s[path]) for path in paths])
        except UnsoundSipError as error:
            self._fail(name, str(error))
            return False
        return True

    def _follow_the_sheet(self, identifier: str, names: list[str]) -> None:
        """Deliver a row without pages. An item whose SIP has been forgotten is closed.

        A hold stops everything but closing.
        """
        known = self._now[identifier]
        is_current = known.sip in names or known.digest in map(self._digest, names)
        access = self._access(known.sip, known.about) if is_current else CLOSED
        if self._before[identifier].access != access and (access == CLOSED or not self._item.held):
            self._send(identifier, replace(known, access=access), [])

    def _access(self, name: str, about: Description) -> str:
        verdict = self._rules.verdict(name, about)
        for doubt in verdict.doubts:
            if (found := findings.KEPT_CLOSED.about(name, f"{doubt}.")) not in self._failures:
                self._failures.append(found)
        return OPEN if verdict.is_open else CLOSED

    def _send(self, identifier: str, wanted: HandedOver, pages: list[Page]) -> None:
        """Deliver an item and note that, unless the builder has yet to take its last delivery."""
        known = self._before.get(identifier)
        if wanted.access == OPEN and known and known.access == CLOSED:
            self._now[identifier] = replace(known, access=OPENING)
            self._notes.append(f"{known.about.title} is due to open.")
            return
        about, folder = wanted.about, self._delivery_of(identifier)
        row = Row(
            folder=page_paths(wanted.digest[:8], len(pages)),
            title=about.title,
            date=about.date,
            identifier=identifier,
            serial=about.serial,
            type="newspaper",
            access=wanted.access,
            collection=self._settings.builder_collection,
            language=self._rules.language or self._settings.language,
        )
        waiting = waiting_row(folder)
        if waiting and waiting.access == OPEN and row.access == CLOSED:
            close_waiting(folder, waiting)
            # The builder may have taken it just before, so another row follows all the same.
            return
        is_due = is_free(folder)
        if not is_due and waiting != row:
            if waiting is None:
                self._fail(wanted.sip, f"The sheet in {folder} has been edited. Delete it")
            return
        # Wherever a kill falls, the copy never has as closed what the builder may have open.
        if wanted.access == OPEN:
            self._keep_a_copy(identifier, wanted)
        if is_due:
            deliver(folder, row, pages)
        if wanted.access == CLOSED and known and known.access != CLOSED:
            self._keep_a_copy(identifier, wanted)
        self._now[identifier] = wanted
        self._notes.append(f"{about.title} was handed over {wanted.access}.")

    def _keep_a_copy(self, identifier: str, wanted: HandedOver) -> None:
        if self._settings.filed:
            filed = self._locate(self._settings.filed)
        elif wanted.sip in self._item.files:
            filed = self._folder(wanted.sip).parent.parent.parent.parent  # <kind>/<code>/<yyyy>/<name>
        else:
            return
        write_copy(filed, self._issue, self._now | {identifier: wanted})

    def _delivery_of(self, identifier: str) -> Location:
        """All of an item's deliveries have one folder, so that none can overtake another."""
        inbound = self._locate(self._settings.builder_inbound or "")
        if isinstance(inbound, LocalLocation) and not inbound.is_folder():
            raise BlockedError(
                f"There is no folder {inbound}.", "Mount or make it, or correct newspapers.builder_inbound."
            )
        readable = re.sub("[^A-Za-z0-9]+", "-", self._item.id)[:80]
        return inbound / f"{readable}-{digest(identifier)[:12]}"

    def _fail(self, name: str, why: str) -> None:
        self._failures.append(findings.NOT_HANDED_OVER.about(name, f"{why}."))
