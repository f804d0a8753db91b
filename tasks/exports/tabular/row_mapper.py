"""What a worker does with a staged part: join, respell, select, protect and check it, and make its rows."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tasks.common.storage import Location
from tasks.exports import findings
from tasks.exports.assembly import parts
from tasks.exports.checks.dates import recency
from tasks.exports.checks.record_checker import EARLIEST_ZONE
from tasks.exports.findings import Problem
from tasks.exports.mapping.mapper import MapOutput
from tasks.exports.products import ARCHIVE, PACKAGE
from tasks.exports.selection import versions, withdrawn
from tasks.exports.sensitive.doubts import is_close
from tasks.exports.sensitive.policy import TaxonMatcher
from tasks.exports.sensitive.protection import KEPT
from tasks.exports.spec import ExportSpec
from tasks.exports.tabular import arrays, checking, opends, product_rows, protecting
from tasks.exports.tabular.arrays import Mask, Rows
from tasks.exports.tabular.spellings import respell
from tasks.exports.tabular.staging import StagedTables, read_staged
from tasks.exports.tabular.terms import (
    CURRENT,
    ID,
    IDENTIFICATIONS,
    KEY,
    LABELS,
    MEDIA,
    RECORDS,
    Layout,
    archive_layout,
    columns_of,
)

_HIDING = ("informationWithheld", "dataGeneralizations")


def layout_of(staged: StagedTables) -> Layout:
    """Return the tables of an archive. A record may take the terms of its current identification."""
    return archive_layout(
        staged.terms | {RECORDS: staged.terms[RECORDS] + staged.terms.get(IDENTIFICATIONS, [])}
    )


class RowMapper:
    """Maps one part. Its tables shrink from step to step, and problems are kept by table and row number."""

    def __init__(self, spec: ExportSpec, staged: StagedTables, scratch: Location) -> None:
        self._spec, self._staged, self._writer = spec, staged, parts.PartWriter(scratch)
        self._matcher = TaxonMatcher(spec.sensitivity, staged.genera)
        self._output = MapOutput(self._writer.written, taxa_found=self._matcher.found)
        self._tables: dict[str, Rows] = {}
        self._problems: dict[str, dict[int, list[Problem]]] = defaultdict(lambda: defaultdict(list))

    def map(self, part: Location) -> MapOutput:
        """Write the rows of a staged part for every product, and return the output."""
        self._tables = read_staged(part, self._staged.terms)
        self._output.read = len(self._records)
        self._join()
        for table, rows in self._tables.items():
            self._note(table, respell(rows, columns_of(table), self._staged.conventions[table]))
        self._name_from_identifications()
        self._address_media()
        are_protected = self._select_and_protect()
        self._output.matched, self._output.protected = len(self._records), int(are_protected.sum())
        if self._output.matched:
            self._check(are_protected)
            self._note_hidden()
            self._write()
        return self._finish()

    def map_ragged(self) -> MapOutput:
        """Report the rows that could not be read, and the doubts about whole columns."""
        self._output.doubts.update(self._staged.doubts)
        for table, number, fault in self._staged.ragged:
            self._report(table, number, "", "", (findings.UNUSABLE_ROW.code, "row", fault))
            self._output.unusable += table == RECORDS
        return self._finish()

    def _finish(self) -> MapOutput:
        self._writer.flush()
        return self._output

    @property
    def _records(self) -> Rows:
        return self._tables[RECORDS]

    def _note(self, table: str, found: Iterable[tuple[int, Problem]]) -> None:
        numbers = self._tables[table].numbers
        for at, problem in found:
            self._problems[table][int(numbers[at])].append(problem)

    def _report(
        self, table: str, number: int, record: str, catalogue: str, problem: Problem, product: str = ""
    ) -> None:
        line = msgspec.json.encode((record, *problem, LABELS[table], number, catalogue)).decode()
        for name in [product] if product else [one.name for one in self._spec.products]:
            self._writer.add(name, [(parts.PROBLEMS, "", line)])

    def _report_row(self, table: str, at: int, problems: Iterable[Problem], product: str = "") -> None:
        rows, records = self._tables[table], self._records.columns
        names = (
            records[term][rows.owners[at]].as_py() if term in records else ""
            for term in (ID, "catalogNumber")
        )
        record, catalogue = names
        for problem in problems:
            self._report(table, int(rows.numbers[at]), record, catalogue, problem, product)

    def _join(self) -> None:
        """Give each row of a further table its record, or several that share a key."""
        for table in self._tables.keys() - {RECORDS}:
            rows, keys = self._tables[table], self._records[KEY]
            owners = pa.table({KEY: keys, "owner": self._records.owners}).filter(arrays.are_filled(keys))
            pairs = pa.table({KEY: rows[KEY], "at": rows.owners}).join(owners, KEY, use_threads=False)
            self._report_strays(table, rows.take(pairs.filter(pc.field("owner").is_null())["at"].to_numpy()))
            pairs = pairs.drop_null().sort_by("at")
            self._tables[table] = rows.take(pairs["at"].to_numpy())
            self._tables[table].owners = pairs["owner"].to_numpy()

    def _report_strays(self, table: str, rows: Rows) -> None:
        """Report rows that have no record. One that names a sensitive taxon may be why its record is."""
        grids = protecting.grids_by_name(rows, self._matcher)
        for number, key, grid in zip(rows.numbers.tolist(), arrays.listed(rows[KEY]), grids, strict=True):
            fault = f"{key:.100} is that of no record" if key else "is empty"
            problem = findings.UNMATCHED_ROW.code, KEY, fault
            if grid:
                problem = findings.UNUSABLE_ROW.code, KEY, f"{fault}, and the row names a sensitive taxon"
            self._report(table, number, "", "", problem)

    def _name_from_identifications(self) -> None:
        """Give a record with no name its current identification: the one so marked, or else the newest."""
        if not (rows := self._tables.get(IDENTIFICATIONS)):
            return
        rows = rows.take(~arrays.are_filled(self._records["scientificName"])[rows.owners])
        choices = defaultdict(list)
        for owner, row in zip(rows.owners.tolist(), rows.each(), strict=True):
            choices[owner].append(row)
        chosen = {owner: current for owner in sorted(choices) if (current := _current(choices[owner]))}
        mask = np.isin(self._records.owners, [*chosen])
        merged = [
            row | own for row, own in zip(chosen.values(), self._records.take(mask).each(), strict=True)
        ]
        self._records.update(mask, [*merged], rows.columns.keys() & columns_of(RECORDS).keys())

    def _address_media(self) -> None:
        """Give media an identifier and an address. GBIF's simple extension has one column for both."""
        if not (media := self._tables.get(MEDIA)):
            return
        is_address = pc.match_substring_regex(media["identifier"], "(?i)^(https?|ftp)://")
        if "accessURI" not in media.columns:
            media.columns["accessURI"] = pc.if_else(is_address, media["identifier"], "")
        media.columns["identifier"] = media.either("identifier", "accessURI")

    def _select_and_protect(self) -> Mask:
        """Keep what may be published, and return which of those records are protected."""
        spec, records, fields = self._spec, self._records, self._staged.fields
        wanted = np.ones(len(records), bool)
        for condition in spec.where:
            wanted &= protecting.meeting(condition, records[fields[condition.field]])
        grids = protecting.grids_of(self._tables, spec.sensitivity, fields, self._matcher)
        self._note_doubts(wanted & (grids == 0))
        self._withhold_media(grids > 0)
        faults = dict.fromkeys(np.flatnonzero(~arrays.are_filled(records[ID])).tolist(), "is empty")
        if (sensitive := grids > 0).any():
            self._forget_withheld(sensitive)
            problems, revealing, self._output.places = protecting.protect(self._tables, grids)
            self._note(RECORDS, problems)
            faults |= dict.fromkeys(
                revealing, "or the catalogNumber shows the place of this sensitive record"
            )
        for at in filter(wanted.__getitem__, faults):
            number, problem = int(records.numbers[at]), (findings.UNUSABLE_ROW.code, ID, faults[at])
            catalogue = "" if sensitive[at] else records["catalogNumber"][at].as_py()
            self._report(RECORDS, number, "", catalogue, problem)
            self._output.unusable += 1
            wanted[at] = False
        self._keep(wanted, sensitive)
        protected: Mask = sensitive[wanted]
        return protected

    def _note_doubts(self, exposed: Mask) -> None:
        """Note the names and values that come close to protecting a record, or to leaving it out."""
        self._output.doubts.update(protecting.name_doubts(self._tables, exposed, self._matcher))
        for guard in self._spec.guards:
            column = self._records[self._staged.fields[guard.field]]
            telling = column.filter(exposed | protecting.meeting(guard, column)).unique()
            close = (value for value in arrays.listed(telling) if is_close(guard, value))
            self._output.close_values.update((guard.field, value) for value in close)

    def _withhold_media(self, sensitive: Mask) -> None:
        """Have the assembly leave out these media, also where another record shares them."""
        if not (media := self._tables.get(MEDIA)):
            return
        now = self._spec.now.timestamp()
        embargoed = arrays.where(media["available"], lambda text: text and withdrawn.embargo_end(text) > now)
        # A date that was emptied, since it could mean two days, may be either.
        unsure = [
            at for at, found in self._problems[MEDIA].items() if any(one[1] == "available" for one in found)
        ]
        embargoed |= np.isin(media.numbers, unsure)
        for reason, mask in (
            (withdrawn.SENSITIVE, sensitive[media.owners]),
            (withdrawn.EMBARGOED, embargoed),
        ):
            addresses = product_rows.addresses_of(media).filter(mask)
            blank, reasons = pa.repeat("", len(addresses)), pa.repeat(reason, len(addresses))
            for product in self._spec.products:
                self._writer.add_columns(product.name, parts.LEFT_OUT, blank, reasons, addresses)

    def _forget_withheld(self, sensitive: Mask) -> None:
        """Drop the problems that would quote a withheld value."""
        for table, rows in self._tables.items():
            found = self._problems[table]
            for number in found.keys() & set(rows.numbers[sensitive[rows.owners]].tolist()):
                found[number] = [one for one in found[number] if one[1] in KEPT and table != MEDIA]

    def _keep(self, wanted: Mask, sensitive: Mask) -> None:
        """Keep the wanted records with their rows. A sensitive one keeps only its identifications."""
        positions = np.cumsum(wanted) - 1
        for table, rows in self._tables.items():
            kept = wanted[rows.owners]
            if table == MEDIA:
                # They go to the assembly, which counts them as it leaves them out.
                has_address = arrays.are_filled(rows["identifier"])
                for at in np.flatnonzero(kept & ~has_address).tolist():
                    problem = findings.ROW_LEFT_OUT.code, "accessURI", "is empty"
                    self._report(table, int(rows.numbers[at]), "", "", problem)
                kept &= has_address
            elif table not in (RECORDS, IDENTIFICATIONS):
                kept &= ~sensitive[rows.owners]
            self._tables[table] = rows = rows.take(kept)
            rows.owners = positions[rows.owners]

    def _check(self, are_protected: Mask) -> None:
        today = (self._spec.now + EARLIEST_ZONE).date()
        checks = checking.RecordChecks(self._records, are_protected, today)
        self._note(RECORDS, checks.problems())
        self._output.coverage = checks.coverage()
        for table, rows in self._tables.items():
            found = checking.cell_problems(table, rows, today)
            is_withheld = are_protected[rows.owners] if table == MEDIA else np.zeros(len(rows), bool)
            self._note(table, (one for one in found if not is_withheld[one[0]]))
            problems = self._problems[table]
            for at in np.flatnonzero(np.isin(rows.numbers, [*problems])).tolist():
                self._report_row(table, at, problems[int(rows.numbers[at])])

    def _note_hidden(self) -> None:
        """Tell the history which records withhold something, so that none of them goes back on it unseen."""
        hidden = np.any([arrays.are_filled(self._records[term]) for term in _HIDING], axis=0)
        numbers = (versions.doi_number(one, False) for one in arrays.listed(self._records[ID].filter(hidden)))
        lines = (versions.version_line(number, 0, False, versions.MAPPED, 0, 0, True) for number in numbers)
        self._writer.add(parts.VERSIONS, [(parts.VERSIONS, "", line) for line in lines])

    def _write(self) -> None:
        tables = {table: rows for table, rows in self._tables.items() if len(rows)}
        if ARCHIVE in self._spec.products:
            product_rows.write_archive_rows(tables, layout_of(self._staged), self._writer)
        if PACKAGE in self._spec.products:
            for table, at, problem in product_rows.write_package_rows(tables, self._writer):
                self._report_row(table, at, [problem], PACKAGE.name)
            for table in tables.keys() - {RECORDS}:
                filled = [
                    term for term, texts in tables[table].columns.items() if len(arrays.bytes_of(texts))
                ]
                left_out = opends.terms_left_out(table, filled)
                self._output.terms_left_out |= {
                    (PACKAGE.name, f"{LABELS[table]}.{term}") for term in left_out
                }


def _current(rows: list[dict[str, str]]) -> dict[str, str] | None:
    """Return the current one of a record's identifications, or None if two names have an equal claim."""

    def claim(row: Mapping[str, str]) -> tuple[object, ...]:
        return protecting.is_yes(row.get(CURRENT, "")), recency(row.get("dateIdentified"))

    best = max(map(claim, rows))
    equals = [row for row in rows if claim(row) == best]
    is_clear = len({row.get("scientificName") for row in equals}) == 1
    return min(equals, key=lambda row: sorted(row.items())) if is_clear else None
