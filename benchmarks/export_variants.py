"""The archive, media and all products against a bare parse, and the original's design. It needs ../shared."""

import os
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks import exports, specimens
from benchmarks.exports import COUNT, baseline, first_export
from benchmarks.measure import in_turn
from benchmarks.table import Options, Row
from tests.support import servers

ROUNDS = exports.ROUNDS


def rows(folder: Path, options: Options) -> Iterator[Row]:
    count = options.size(COUNT, 20)
    records = specimens.write(folder / "specimens.jsonl", specimens.specimens(count))
    media = specimens.write(folder / "media.jsonl", specimens.media(count))
    os.sync()
    ours, source = partial(first_export, folder, count), f"--specimens={records}"
    with servers.postgresql(durable=True) as server:
        loop, archive, package, three, by_database, media_loop, with_media = in_turn(
            options.rounds,
            lambda: baseline(folder, "parse_loop", records),
            lambda: ours("dwca", source),
            lambda: ours("dwc-dp", source),
            lambda: ours("doi-list", "dwca", "dwc-dp", source),
            lambda: baseline(
                folder, "blob_export", servers.new_database(server), records, folder / "blobs.zip"
            ),
            lambda: baseline(folder, "parse_loop", records, media),
            lambda: ours("dwc-dp", source, f"--media={media}"),
        )
    for what, run, name, other, aim in (
        (f"`export dwca`, {count:,} specimens", archive, "parse loop", loop, 3),
        ("`export dwc-dp`", package, "by way of PostgreSQL", by_database, 0.25),
        ("the same, with `--media`", with_media, "parse loop", media_loop, None),
        ("all three products", three, "parse loop", loop, None),
    ):
        yield Row(what, run.seconds, name, other.seconds, aim, run.megabytes)
