"""Completes the rows that are to be taken: their items' identifiers, and their collections' codes."""

import time
import uuid
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from tasks.builder import findings
from tasks.builder.catalogue import Catalogue, aggregations, decisions
from tasks.builder.gate.staff import describe_aggregation
from tasks.builder.identifiers import WHOLE_LIBRARY
from tasks.builder.intake.sheets.describing import title_of
from tasks.builder.intake.sheets.matching import Matcher
from tasks.builder.intake.sheets.paths import name_of, parts_of
from tasks.builder.intake.sheets.planning import BatchPlan, PlannedRow
from tasks.builder.intake.sheets.progress import Progress
from tasks.builder.intake.sheets.records import RowRecord
from tasks.builder.intake.sheets.register import Marks, Register
from tasks.builder.intake.sheets.values import collection_code, plain, several
from tasks.builder.settings import InboundRules
from tasks.common.findings import Finding

DEFAULT_PREFIX = "ITEM"
_LONGEST_NAME = 500


def prefix_of(rules: InboundRules) -> str:
    """Return how the BibIDs start that rows are given. Empty if the folder allows only others."""
    return (
        rules.sheet_prefix or rules.new_item_prefix or ("" if rules.bibid_prefixes else DEFAULT_PREFIX)
    ).upper()


def settle_rows(
    plan: BatchPlan, due: Sequence[PlannedRow], register: Register | None, before: Progress
) -> list[tuple[PlannedRow, RowRecord]]:
    """Find the items of the rows that are `due`, and return each row with its whole record.

    Without a `register` every row is taken for new, unless the sheet has come alone.
    """
    rows, settled = [row for row in due if not row.is_for_a_package], []
    if register:
        (matcher := Matcher(plan, rows, register, before)).match()
        plan.origins = matcher.origins or frozenset([uuid.uuid4().hex])
    is_unknown = not (register or plan.unnamed or any(row.files for row in rows))
    for row in rows:
        item = register.known(row.key) if register and row.key else None
        record = _completed(row, item.record if item else None, plan)
        if not (row.faults or row.files or item or is_unknown):
            named = record.path or record.get("identifier")
            row.refuse(findings.ROW_FILES_MISSING, f"There is no {named:.200}, or it is empty.")
        if item and not (row.faults or row.files) and _lists_other_pages(record, item.record):
            message = (
                f"It lists other files than {item.key} has, or in another order. They must come with it."
            )
            row.refuse(findings.ROW_FILES_MISSING, message)
        if not (row.faults or title_of(record) or (is_unknown and "title" not in record.cells)):
            row.refuse(findings.BAD_ROW, "It has no title.")
        settled.append((row, record))
    return settled


def _lists_other_pages(new: RowRecord, old: RowRecord) -> bool:
    """Whether a row has some of the earlier one's files, but has added, dropped or moved one."""
    now, before = ([name_of(part) for part in parts_of(record.path)] for record in (new, old))
    return now != before and not set(now).isdisjoint(before)


def _completed(row: PlannedRow, earlier: RowRecord | None, plan: BatchPlan) -> RowRecord:
    """Return a row's record, with what its `earlier` one says in the columns that this sheet lacks."""
    record = replace(row.record, received=time.time(), has_files=bool(row.files), named_files=row.named)
    if earlier is None:
        return replace(record, origin=min(plan.origins, default=""))
    headings = set(map(plain, plan.batch.sheet.unknown))
    unsettled = [
        one for one in earlier.unclear if plain(one[0]) not in headings and "access" not in record.cells
    ]
    return replace(
        record,
        # Later than the earlier one, even if another machine's clock was ahead.
        received=max(record.received, earlier.received + 0.001),
        origin=earlier.origin,
        path=record.path or earlier.path,
        cells=earlier.cells
        | record.cells
        | {"identifier": record.get("identifier") or earlier.get("identifier")},
        unclear=[*unsettled, *record.unclear],
        states_access=record.states_access or len(unsettled) < len(earlier.unclear),
    )


def give_keys(
    rows: Sequence[tuple[PlannedRow, RowRecord]], register: Register, prefix: str
) -> Iterator[Finding]:
    """Give each new row its item, and enter them all. Yield a warning for an issue outside its serial."""
    known = [(row, row.key, record) for row, record in rows if row.key]
    for _, key, record in known:
        register.enter(key, record)
    serials = register.serials()
    for row, record in rows:
        if not row.key:
            serial = Marks.of(record).serial
            row.key = register.new_key(prefix, serials.get(serial, ""))
            register.enter(row.key, record)
            serials |= {serial: row.key.bibid} if serial else {}
    for row, key, record in known:
        if (serial := Marks.of(record).serial) and serials.get(serial) != key.bibid:
            message = f"{key} keeps its BibID, which is not its serial's. To move it, delete it first."
            yield findings.ROW_WARNING.about(row.row.subject, message)


class Collections:
    """A library's collections, by the names that rows give them."""

    def __init__(self, catalogue: Catalogue) -> None:
        self._catalogue = catalogue
        with catalogue.database.reading() as transaction:
            known = aggregations.read_all(transaction, catalogue.name)
        self._names = {code: one.name for code, one in known.items() if code != WHOLE_LIBRARY}
        self._public = {code for code, one in known.items() if one.changes}
        self._codes = {plain(code): code for code in self._names}
        self._codes |= {plain(name): code for code, name in self._names.items()}

    def codes_of(self, record: RowRecord) -> list[str]:
        """Return the codes of a row's collections. One that has no name yet is given the row's."""
        codes = []
        for name in several(record.get("collection")):
            codes.append(code := collection_code(name, self._codes))
            if self._names.get(code, code) == code and name != code:
                self._names[code] = name
                self._name(code, name[:_LONGEST_NAME])
        return list(dict.fromkeys(codes))

    def _name(self, code: str, name: str) -> None:
        """Staff's naming gives a collection a page. A row's must not, since all its items may be closed."""
        catalogue = self._catalogue
        if code in self._public:
            describe_aggregation(catalogue, code, name, None)
            return
        with catalogue.writing() as transaction:
            aggregations.ensure(transaction, catalogue.name, [code])
            aggregations.change(transaction, catalogue.name, code, name=name)
            named = aggregations.read_all(transaction, catalogue.name)[code]
            decisions.queue(transaction, catalogue.name, decisions.of_aggregation(named))
