"""The baseline: the driver alone makes the same claims and records the same results, a thousand at a time.

It locks nothing, rechecks nothing and runs no work.
"""

import json
import sqlite3
import time
import uuid

import psycopg

BATCH = 1000
DUE = """
SELECT id, revision, change FROM items WHERE (change, id) > (?, ?) AND NOT held AND NOT deleted
AND types LIKE ?
AND coalesce((SELECT revision FROM newest WHERE item = id AND name = 'nothing'), 0) < revision
ORDER BY change, id LIMIT ?"""
CLAIM = """
INSERT INTO claims (item, component, token, holder, revision, started, alone, attempts, errors, not_before,
edits, parked)
SELECT id, 'nothing', 1, 'bare', revision, false, false, 0, 0, 0, 0, false FROM items WHERE id {among}"""
START = (
    "UPDATE claims SET started = true, attempts = attempts + 1 WHERE component = 'nothing' AND item {among}"
)
EVENT = """
INSERT INTO events (item, sequence, id, name, outcome, revision, lasting, from_pipeline, agent,
agent_version, started, ended, report)
VALUES (?, 1, ?, 'nothing', 'success', ?, false, false, 'nothing', '1', ?, ?, '{{}}')"""
NEWEST = """
INSERT INTO newest
SELECT item, name, sequence, outcome, revision, lasting, from_pipeline, ended, NULL
FROM events WHERE item {among}"""
FREE = """
UPDATE claims SET holder = NULL, token = token + 1, started = false, attempts = 0
WHERE component = 'nothing' AND item {among}"""


def drain(address: str) -> int:
    on_sqlite = not address.startswith("postgresql://")
    connection = sqlite3.connect(address) if on_sqlite else psycopg.connect(address, prepare_threshold=None)
    among = "IN (SELECT value FROM json_each(?))" if on_sqlite else "= ANY(?)"
    due, claim, start, event, newest, free = (
        text.format(among=among).replace("?", "?" if on_sqlite else "%s")
        for text in (DUE, CLAIM, START, EVENT, NEWEST, FREE)
    )
    cursor, after, done = connection.cursor(), (0, ""), 0
    while rows := cursor.execute(due, (*after, "% thing %", BATCH)).fetchall():
        ids = [row[0] for row in rows]
        listed = [json.dumps(ids) if on_sqlite else ids]
        for statement in (claim, start):
            cursor.execute(statement, listed)
            connection.commit()
        now = time.time()
        cursor.executemany(
            event, [(item, str(uuid.uuid4()), revision, now, now) for item, revision, _ in rows]
        )
        cursor.execute(newest, listed)
        cursor.execute(free, listed)
        connection.commit()
        after, done = (rows[-1][2], rows[-1][0]), done + len(rows)
    connection.close()
    return done
