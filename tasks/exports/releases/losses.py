"""What a new file loses of the records that the last release has too.

Each row is counted for the specimens or media that it describes. So a row that goes with its record is no
loss, nor is a shared row that merges with another, and what one record gains hides nothing of another's.
A value that fails a check counts as none.
"""

from collections.abc import Container, Iterator
from typing import Any, BinaryIO, NamedTuple

import pyarrow as pa

from tasks.exports.checks.sound_values import sound_values
from tasks.exports.database import Database
from tasks.exports.releases.contents import CORES, MEDIA_DOIS, tables_in
from tasks.exports.releases.release import Release
from tasks.exports.selection.links import doi_numbers
from tasks.exports.selection.versions import doi_number
from tasks.exports.sensitive.protection import WITHHELD

_SPECIMEN, _MEDIA, _LINK = "materialEntity", "media", "link"
# A row belongs to the first of these that it has a key of, and passes its owners on to its other keys.
_KINDS = (_LINK, _SPECIMEN, _MEDIA, "occurrence", "identification", "event", "chronometricAge", "agent")
_KIND_OF = {
    "id": _SPECIMEN,
    "subjectResourceID": _SPECIMEN,
    "collectionEvent_fk": "event",
    "evidenceForOccurrenceID": "occurrence",
}
_LINK_COLUMNS = {
    "Multimedia": ("id", MEDIA_DOIS["Multimedia"]),
    "material-media": ("materialEntity_fk", "media_fk"),
}
_OTHER_ENDS = {"relatedResourceID", "externalRelatedResourceID"}
_BITS = 62
_TABLES = """
CREATE TEMP TABLE specimens (side TINYINT, key UBIGINT);
CREATE TEMP TABLE links (side TINYINT, specimen UBIGINT, key UBIGINT, media BLOB);
CREATE TEMP TABLE owners (side TINYINT, kind TEXT, key UBIGINT, owner UBIGINT);
"""
# The owner 0 stands for rows that name no record. They are judged only if no record or image goes.
_COMMON = """
CREATE TEMP TABLE common AS SELECT key AS owner FROM (
    FROM specimens UNION ALL SELECT side, key FROM links UNION ALL SELECT side, hash(media) FROM links
) GROUP BY key HAVING min(side) < max(side);
CREATE TEMP TABLE old_links AS SELECT key, media FROM links
SEMI JOIN common ON specimen = owner WHERE side = 1;
CREATE TEMP TABLE lost AS SELECT key, media FROM old_links ANTI JOIN common ON key = owner;
CREATE TEMP TABLE lost_links AS SELECT DISTINCT * FROM lost;
INSERT INTO common SELECT 0 WHERE NOT EXISTS (FROM lost_links)
AND NOT EXISTS (FROM specimens ANTI JOIN common ON key = owner WHERE side = 1);
"""
_OLD, _NEW = 1, -1


class Loss(NamedTuple):
    """How many `of` a table's rows, or of its `column`'s values, are `lost`.

    `whose` tells one set of records from another.
    """

    table: str
    column: str
    lost: int
    of: int
    whose: str = ""
    withdrawn: int = 0


def losses_by_count(last: Release, new: Release) -> Iterator[Loss]:
    """Yield what the totals show, for a last release whose file is gone."""
    kept = min(new.records / (last.records or 1), 1)
    for table, before in last.rows.items():
        after, expected = new.rows.get(table, 0), int(before * kept)
        yield Loss(table, "", expected - after, expected)
        filled = (new.values or {}).get(table, {})
        for column, values in (last.values or {}).get(table, {}).items():
            expected = int(values * min(after / before, 1))
            yield Loss(table, column, expected - filled.get(column, 0), expected)


class FileComparison:
    """Finds what a new file loses of an old one, record by record.

    `columns` are those of each table that the old one has values in.

    `withdrawn` has `doi_number`s.
    """

    def __init__(
        self,
        database: Database,
        old: BinaryIO,
        new: BinaryIO,
        columns: dict[str, list[str]],
        withdrawn: Container[int],
    ) -> None:
        self._database, self._columns, self._withdrawn = database.cursor(), columns, withdrawn
        self._database.execute(_TABLES)
        self._kinds: dict[tuple[int, str], list[str]] = {}
        for side, file in ((_OLD, old), (_NEW, new)):
            for table, rows in tables_in(file):
                self._add(side, table, self._public(sound_values(rows)))
        self._database.execute(_COMMON)
        for (side, table), kinds in sorted(self._kinds.items(), key=lambda one: _place(one[1][0])):
            self._find_owners(side, table)
            for at, kind in enumerate(kinds):
                if at and kind not in (_SPECIMEN, _MEDIA):
                    self._database.execute(
                        f"""INSERT INTO owners SELECT DISTINCT {side}, ?, k{at}, owner
                        FROM {self._name(side, table)} WHERE k{at} NOT NULL""",
                        [kind],
                    )
            name = self._name(side, table)
            self._store(name, f"FROM {name} SEMI JOIN common USING (owner)")

    def _public(self, rows: pa.Table) -> pa.Table:
        """Drop the relationships that name a withdrawn record, since to lose those is no loss."""
        for name in _OTHER_ENDS.intersection(rows.column_names) if self._withdrawn else ():
            ends = ((end or b"").decode(errors="replace") for end in rows[name].to_pylist())
            are_public = [not any(doi in self._withdrawn for doi in doi_numbers(end)) for end in ends]
            rows = rows.filter(pa.array(are_public, pa.bool_()))
        return rows

    def _name(self, side: int, table: str) -> str:
        return f"rows_{[*self._kinds].index((side, table))}"

    def _add(self, side: int, table: str, rows: pa.Table) -> None:
        """Keep of each row its keys, and a bit for each column that has a value."""
        # The names in a file that was found are anybody's, so they stay out of the SQL.
        cells = {name: f"c{at}" for at, name in enumerate(rows.column_names)}
        self._database.register("incoming", rows.rename_columns([f"c{at}" for at in range(rows.num_columns)]))
        keys = _keys(table, cells)
        if table in CORES:
            # What protection withholds is no loss, and a hold would keep the place public.
            is_protected = "false"
            if side == _NEW and (statement := cells.get("informationWithheld")):
                is_protected = f"starts_with(coalesce(try(decode({statement})), ''), '{WITHHELD}')"
            self._database.execute(
                f"INSERT INTO specimens SELECT {side}, hash(c0) FROM incoming WHERE NOT {is_protected}"
            )
        if _LINK in keys:
            specimen, media = (cells[name] for name in _LINK_COLUMNS[table])
            self._database.execute(
                f"INSERT INTO links SELECT {side}, hash({specimen}), {keys[_LINK]}, {media} FROM incoming"
            )
        selected = [f"{key} AS k{at}" for at, key in enumerate(keys.values())]
        for word, names in enumerate(_words(self._columns.get(table, []))):
            bits = [f"(({cells[n]} NOT NULL)::BIGINT << {at})" for at, n in enumerate(names) if n in cells]
            selected.append(f"({' | '.join(bits) or 0})::BIGINT AS m{word}")
        is_new = (side, table) not in self._kinds
        self._kinds[side, table] = [*keys]
        into = "CREATE TEMP TABLE {} AS" if is_new else "INSERT INTO {}"
        self._database.execute(
            f"{into.format(self._name(side, table))} SELECT {', '.join(selected)} FROM incoming"
        )
        self._database.unregister("incoming")

    def _find_owners(self, side: int, table: str) -> None:
        """Repeat a table's rows, once for each `owner`."""
        name, kind = self._name(side, table), self._kinds[side, table][0]
        if kind in (_LINK, _SPECIMEN, _MEDIA):
            self._store(name, f"SELECT *, k0 AS owner FROM {name}")
            return
        self._store(
            "theirs", f"SELECT DISTINCT key, owner FROM owners WHERE side = {side} AND kind = ?", kind
        )
        self._store(
            name, f"SELECT {name}.*, coalesce(owner, 0) AS owner FROM {name} LEFT JOIN theirs ON k0 = key"
        )

    def _store(self, name: str, query: str, *parameters: str) -> None:
        """Store a query's result. Each has one join or grouping, since several need too much memory."""
        self._database.execute(f"CREATE OR REPLACE TEMP TABLE {name} AS {query}", parameters)

    def losses(self) -> Iterator[Loss]:
        """Yield every loss, however small."""
        for table in self._columns:
            if (_OLD, table) in self._kinds:
                if table in _LINK_COLUMNS:
                    yield self._of_links(table)
                yield from self._of_table(table)

    def _of_links(self, table: str) -> Loss:
        lost, whose = self._one("SELECT count(*), sum(key) FROM lost_links")
        [of] = self._one("SELECT count(*) FROM old_links")
        media = self._database.execute("SELECT media FROM lost_links WHERE media NOT NULL").fetchall()
        gone = sum(doi_number(doi.decode(errors="replace"), True) in self._withdrawn for (doi,) in media)
        return Loss(table, "", lost, of, str(whose), gone)

    def _of_table(self, table: str) -> Iterator[Loss]:
        columns = self._columns[table]
        words = "".join(f", m{word}" for word in range(len(_words(columns))))
        sides = {
            side: f"SELECT {side} AS side, owner {words} FROM {self._name(side, table)}"
            for side in (_OLD, _NEW)
            if (side, table) in self._kinds
        }
        [differing] = self._one(
            f"""CREATE OR REPLACE TEMP TABLE difference AS SELECT owner {words}, sum(side)::BIGINT AS fewer
            FROM ({" UNION ALL ".join(sides.values())}) GROUP BY ALL HAVING fewer <> 0"""
        )
        if not differing:
            return
        bits = [f"((m{at // _BITS} >> {at % _BITS}) & 1)" for at in range(len(columns))]
        totals = self._one(f"SELECT {', '.join(f'sum({bit})' for bit in ['1', *bits])} FROM ({sides[_OLD]})")
        # The values of a row that goes are not counted again.
        counts = ["sum(fewer)", *(f"sum(fewer * {bit}) - greatest(sum(fewer), 0)" for bit in bits)]
        for column, count, of in zip(["", *columns], counts, totals, strict=True):
            lost, whose = self._one(
                f"""SELECT sum(lost), sum(owner)
                FROM (SELECT owner, {count} AS lost FROM difference GROUP BY owner) WHERE lost > 0"""
            )
            if lost:
                yield Loss(table, column, lost, of, str(whose))

    def _one(self, query: str) -> Any:
        return self._database.execute(query).fetchone()


def _keys(table: str, cells: dict[str, str]) -> dict[str, str]:
    """Return the SQL for each kind of key that a table has, with the one that says whose a row is first."""
    if (link := _LINK_COLUMNS.get(table)) and all(name in cells for name in link):
        return {_LINK: f"hash({cells[link[0]]} || ' '::BLOB || {cells[link[1]]})"}
    found = {_SPECIMEN: "c0"} if table in CORES else {}
    if table == "occurrence" and "occurrenceID" in cells:
        found[table] = cells["occurrenceID"]
    for name, cell in cells.items():
        if name in _KIND_OF or name.endswith(("_pk", "_fk")):
            found.setdefault(_KIND_OF.get(name, name[: -len("_pk")]), cell)
    keys = {
        kind: f"if({found[kind]} IS NULL, NULL, hash({found[kind]}))" for kind in sorted(found, key=_place)
    }
    return keys or {"": "NULL::UBIGINT"}


def _words(columns: list[str]) -> list[list[str]]:
    """Return the columns in groups whose bits fit one number."""
    return [columns[at : at + _BITS] for at in range(0, len(columns), _BITS)]


def _place(kind: str) -> int:
    return _KINDS.index(kind) if kind in _KINDS else len(_KINDS)
