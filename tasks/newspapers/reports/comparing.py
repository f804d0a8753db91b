"""Which past issues another spreadsheet or naming scheme would have packaged differently.

The files that the record names are routed and planned again, by their names alone, and the plan is compared
with the SIPs that were really made. So the earlier spreadsheet is not needed, and no page is read.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from typing import NamedTuple

from tasks.common.formats.safe_xml import BadXmlError
from tasks.common.storage import Location, S3Access, locate
from tasks.common.text import plural
from tasks.newspapers import layout
from tasks.newspapers.history.packaging_record import IssueRecord, PackagedSip, PackagingRecord
from tasks.newspapers.naming.names import IssueKey
from tasks.newspapers.packaging import fates
from tasks.newspapers.packaging.sip.jobs import SipJob, plan_jobs, retitled
from tasks.newspapers.packaging.sip.mets import describe, dublin_core, labels_of, read_terms_and_labels
from tasks.newspapers.packaging.sip.page_file import ranked
from tasks.newspapers.settings import NewspaperSettings
from tasks.newspapers.sheet.rules import parse_switches, parse_types
from tasks.newspapers.sheet.titles import Titles
from tasks.newspapers.sorting.routing import Router

_SET_ASIDE = (fates.LEFT_OUT, fates.NOT_CHOSEN, fates.SUPERSEDED)
_COMPARED_TERMS = ("dc:date", "dcterms:available", "dc:coverage")
_DESCRIPTION = ("title", "MMSID", "access policy", "entity type")


class PastDay(NamedTuple):
    """A day's issues, each with the cells of any title that a librarian set for it."""

    day: date
    issues: dict[IssueKey, Mapping[str, str]]

    def __str__(self) -> str:
        return str(self.day)


class Difference(NamedTuple):
    """One way in which an issue would have been packaged differently."""

    issue: IssueKey
    what: str


@dataclass(frozen=True)
class Comparison:
    """The changed spreadsheet and scheme, and where the past is on record."""

    titles: Titles
    router: Router
    settings: NewspaperSettings
    records: PackagingRecord
    ready: Location
    access: S3Access

    def of_day(self, past: PastDay) -> list[Difference]:
        """Return the differences in a day's issues, between which files may move."""
        records = {issue: self.records.issue(issue) or IssueRecord() for issue in past.issues}
        sips = {issue: self.records.packaged(issue) for issue in past.issues}
        names = {issue: _names(record, sips[issue]) for issue, record in records.items()}
        router, routed, found = self.router.with_papers(past.issues), defaultdict(set), []
        delivered = {name.casefold() for its_names in names.values() for name in its_names}
        for issue, its_names in names.items():
            unread = [name for name in its_names if not router.scheme.page(name)]
            if lost := [name for name in unread if _is_in_a_sip(name, records[issue], sips[issue])]:
                why = router.scheme.why_not(lost[0])
                found.append(Difference(issue, f"{_some(lost)} would be misnamed: {why}."))
            for name in its_names - set(unread):
                for route in router.routes(name, delivered):
                    # A title that a librarian set, and a stand-in, rest on more than the sheet.
                    target = route.issue or (issue if past.issues[issue] else None)
                    if target and (not route.stands_in or route.name in names.get(target, ())):
                        routed[target].add(route.name)
        for issue in sorted({*past.issues, *routed}):
            record = records.get(issue, IssueRecord())
            jobs = self._jobs(issue, routed[issue], record, past.issues.get(issue, {}))
            changes = self._changes(jobs, record, sips.get(issue, []), names.get(issue, set()))
            found += [Difference(issue, what) for what in changes]
        return found

    def _jobs(
        self, issue: IssueKey, names: Collection[str], record: IssueRecord, cells: Mapping[str, str]
    ) -> dict[str, SipJob]:
        """Return an issue's jobs by their SIPs' names, under the flags of the run that packaged it."""
        scheme, flags, settings = self.router.scheme, record.flags, self.settings
        named = ((name, parts) for name in sorted(names) if (parts := scheme.parts(name)))
        if not (
            pages := [ranked(name, name, parts, issue, self.router.supplements) for name, parts in named]
        ):
            return {}
        overrides = parse_switches(flags.get("rules", settings.rules), flags.get("options", settings.options))
        types = parse_types(flags.get("types", settings.types))
        jobs = plan_jobs(issue, pages, self.titles.rows_for(issue), types, overrides, scheme)
        jobs = retitled(jobs, issue, pages, cells, overrides, scheme) if cells else jobs
        return {_name(path): job for path, job in zip(layout.sip_paths(jobs), jobs, strict=True) if path}

    def _changes(
        self,
        jobs: dict[str, SipJob],
        record: IssueRecord,
        sips: Sequence[PackagedSip],
        names: Collection[str],
    ) -> Iterator[str]:
        made = {sip.name.rstrip("."): sip for sip in sips}
        held = {_name(one.path).rstrip(".") for one in record.outcomes if one.reasons} - made.keys()
        new = {name: job for name, job in jobs.items() if name not in made and name not in held}
        for name, sip in made.items():
            # A SIP whose title changes is the same one under another name.
            renamed = (other for other in new if other.partition("__")[0] == name.partition("__")[0])
            if job := jobs.get(name) or new.pop(next(renamed, ""), None):
                yield from (f"{sip.name}: {what}." for what in self._changes_in(sip, job, names))
            else:
                yield f"{sip.name} would not be made."
        yield from (f"{name}, which is in review, would not be made." for name in sorted(held - jobs.keys()))
        for name, job in new.items():
            yield f"{name} would be made, with {plural(len(job.pages), 'file')}."

    def _changes_in(self, sip: PackagedSip, job: SipJob, names: Collection[str]) -> Iterator[str]:
        for what, was, now in zip(_DESCRIPTION, sip.description, describe(job), strict=True):
            if was != now and any(sip.description):
                yield f"its {what} would be {now or 'empty'}, not {was or 'empty'}"
        # A "page unavailable" sheet in a gap was never a file.
        before, after = [name for name in sip.streams if name in names], [page.name for page in job.pages]
        if lost := [name for name in before if name not in after]:
            yield f"it would lose {_some(lost)}"
        if gained := [name for name in after if name not in before]:
            yield f"it would gain {_some(gained)}"
        if sip.basis and before != after and not (lost or gained):
            yield "its pages would be in another order"
        if written := self._as_written(sip):
            terms = dublin_core(job, self.settings.unlabelled_editions)
            for term in (term for term in _COMPARED_TERMS if written[0].get(term, "") != terms[term]):
                yield f"its {term} would be {terms[term] or 'empty'}, not {written[0].get(term) or 'empty'}"
            if set(labels_of(job, list(sip.streams))) != set(written[1]):
                yield "its files would have other labels"

    def _as_written(self, sip: PackagedSip) -> tuple[dict[str, str], list[str]] | None:
        """Return the terms and labels in a SIP's mets.xml, if the SIP is still in ready or filed."""
        in_ready = [self.ready / f"{kind}/{sip.name}" for kind in layout.KINDS]
        for folder in [locate(sip.filed_at, self.access)] if sip.filed_at else in_ready:
            with suppress(FileNotFoundError, NotADirectoryError, BadXmlError):
                return read_terms_and_labels((folder / layout.METS).read_bytes())
        return None


def _names(record: IssueRecord, sips: Sequence[PackagedSip]) -> set[str]:
    """Return the names of an issue's PDFs as its decisions left them."""
    streams = {name: md5 for sip in sips for name, md5 in sip.streams.items()}
    if not record.files:
        return set(streams)
    by_md5, names = {md5: name for name, md5 in streams.items()}, set()
    for key, (md5, fate, why) in record.files.items():
        if (
            md5
            and why not in _SET_ASIDE
            and not (sips and fate in (fates.DUPLICATE, fates.IN_REVIEW) and md5 not in by_md5)
        ):
            name = _name(key.removesuffix(f" ({md5})"))
            names.add(name if name in streams else by_md5.get(md5, name))
    return names


def _is_in_a_sip(name: str, record: IssueRecord, sips: Sequence[PackagedSip]) -> bool:
    in_review = (
        key
        for key, (_, fate, why) in record.files.items()
        if fate == fates.IN_REVIEW and not why.startswith("holds")
    )
    return any(name in sip.streams for sip in sips) or name in map(_name, in_review)


def _name(path: str) -> str:
    return path.rpartition("/")[2]


def _some(names: Sequence[str]) -> str:
    return min(names) + (f" and {len(names) - 1:,} more" if names[1:] else "")
