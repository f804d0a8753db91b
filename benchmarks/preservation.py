"""A first copy and an audit against cp and hashing, a run with nothing due, and memory for a large file."""

import io
import json
import random
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

import sqlalchemy as sa
from PIL import Image

from benchmarks.items import filled
from benchmarks.measure import STACKROOM, Measured, clean_environment, in_turn, measure
from benchmarks.table import Options, Row
from tasks.common.settings import Settings
from tasks.items.ledger import open_ledger
from tasks.items.ledger.schema import copies, items, objects, replicas

_HASH_LOOP = [sys.executable, str(Path(__file__).with_name("hash_loop.py"))]
_SCANS_PER_ITEM = 10


class Collection:
    """Items of TIFF scans, with a ledger and one replica."""

    def __init__(self, folder: Path, count: int, scans: int, megabytes: int) -> None:
        self.folder, self.kept, self.replica = folder, folder / "kept", folder / "replica"
        self.ledger = folder / "ledger.sqlite"
        pixels = random.Random(0).randbytes(1 << 20) * megabytes
        Image.frombytes("L", (1 << 12, megabytes << 8), pixels).save(scan := io.BytesIO(), "TIFF")
        self.kept.mkdir(parents=True)
        with open_ledger(Settings(ledger=str(self.ledger))) as ledger:
            for item in (f"item-{number}" for number in range(count)):
                (self.kept / item).mkdir()
                for page in range(scans):
                    with (self.kept / f"{item}/{page}.tif").open("wb") as file:
                        file.writelines([scan.getbuffer(), f"{item} {page}".encode()])
                ledger.put(item)
                ledger.add_files(item, self.kept / item)
        shutil.copy(self.ledger, folder / "uncopied.sqlite")
        settings = {
            "STACKROOM_LEDGER": str(self.ledger),
            "STACKROOM_PRESERVATION__REPLICAS": str(self.replica),
        }
        self.environment = clean_environment(folder / "home") | settings

    def run(self, *arguments: str) -> Measured:
        return measure([STACKROOM, "preservation", *arguments, "--json"], self.environment)

    def first_copy(self) -> Measured:
        shutil.rmtree(self.replica, ignore_errors=True)
        shutil.copy(self.folder / "uncopied.sqlite", self.ledger)
        return self.run("copy")

    def cp_and_hash(self, *between: str) -> Measured:
        shutil.rmtree(plain := self.folder / "plain", ignore_errors=True)
        steps = [["cp", "-r", str(self.kept), str(plain)], *([[*between, str(plain)]] if between else [])]
        steps.append([*_HASH_LOOP, "sha512", str(plain)])
        seconds = sum(measure(step, self.environment).seconds for step in steps)
        shutil.rmtree(plain)
        return Measured(seconds)

    def hash_both(self) -> Measured:
        return measure([*_HASH_LOOP, "md5", str(self.kept), "sha512", str(self.replica)], self.environment)


def with_nothing_due(folder: Path, count: int) -> Collection:
    """Return a collection whose ledger has so many Items on record as copied and audited just now."""
    (collection := Collection(folder, 0, 0, 1)).run("copy")
    collection.run("audit")
    with (
        open_ledger(Settings(ledger=filled(str(collection.ledger), count))) as ledger,
        ledger.database.writing() as transaction,
    ):
        now, replica = transaction.now(), transaction.scalar(sa.select(replicas.c.id))
        rows = [
            (
                objects,
                {
                    "changes": 1,
                    "copied": 1,
                    "version": 1,
                    "digest": "0" * 128,
                    "fingerprint": "0" * 128,
                    "bytes": 1,
                    "tried": now,
                },
            )
        ]
        rows += [
            (copies, {"replica": one, "version": 1, "written": now, "audited": now}) for one in ("", replica)
        ]
        for table, values in rows:
            transaction.execute(
                table.insert().from_select(
                    ["item", *values], sa.select(items.c.id, *map(sa.literal, values.values()))
                )
            )
    return collection


def rows(folder: Path, options: Options) -> Iterator[Row]:
    count, megabytes = options.size(24, 1), options.size(20, 1)
    usual = Collection(folder / "usual", count, _SCANS_PER_ITEM, megabytes)
    plain, synced, ours = in_turn(
        options.rounds, usual.cp_and_hash, lambda: usual.cp_and_hash("sync", "-f"), usual.first_copy
    )
    what = f"`preservation copy`, {count * _SCANS_PER_ITEM} scans of {megabytes} MiB"
    yield Row(what, ours.seconds, "`cp`, then hashing", plain.seconds, 1.5, ours.megabytes)
    yield Row("the same", ours.seconds, "the same, with `sync`", synced.seconds)
    usual.hash_both()  # so that both find the files in the cache
    hashing, audit = in_turn(options.rounds, usual.hash_both, lambda: usual.run("audit", "--all"))
    yield Row(
        "`preservation audit` of both copies", audit.seconds, "hashing", hashing.seconds, 1.2, audit.megabytes
    )
    shutil.rmtree(usual.folder)
    if not options.tiny:
        large = Collection(folder / "large", 1, 1, 1000)
        ours = large.first_copy()
        yield Row(
            "`preservation copy`, one scan of 1,000 MiB",
            ours.seconds,
            "`cp`, then hashing",
            large.cp_and_hash().seconds,
            None,
            ours.megabytes,
        )
        shutil.rmtree(large.folder)
    idle = with_nothing_due(folder / "idle", count := options.size(300_000, 10))
    for command in ("copy", "audit"):
        if any(json.loads((measured := idle.run(command)).output)["counts"].values()):
            raise SystemExit(f"{command} found work: {measured.output}")
        yield Row(
            f"`preservation {command}`, {count:,} Items, none due",
            measured.seconds,
            "five seconds",
            5,
            1,
            measured.megabytes,
        )
    if not options.tiny:
        measured = idle.run("status")
        yield Row(
            "`preservation status` of those", measured.seconds, "five seconds", 5, None, measured.megabytes
        )
