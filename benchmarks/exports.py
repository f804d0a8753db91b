"""Exports against a bare parse and the original's design: `python -m benchmarks.exports [files] [job]`.

It needs ../shared and `make services`.
"""

import argparse
import json
import os
import shutil
import statistics
import sys
import tempfile
from itertools import islice
from pathlib import Path

import httpx

from benchmarks import specimens
from benchmarks.measure import STACKROOM, Measured, clean_environment, measure
from tests.support import search, servers
from tests.support.backend import Backend

_LINKS_TO_A_RECORD = 4


def exported(arguments: list[str], environment: dict[str, str], count: int) -> Measured:
    measured = measure([STACKROOM, "export", *arguments, "--json"], environment)
    if (found := json.loads(measured.output)["counts"]["exported"]) != count:
        raise SystemExit(f"Expected {count} specimens, not {found}.")
    return measured


def from_files(folder: Path, count: int, rounds: int) -> None:
    environment, out = clean_environment(folder / "home"), folder / "out"
    records = str(specimens.write(folder / "specimens.jsonl", specimens.specimens(count)))
    media = str(specimens.write(folder / "media.jsonl", specimens.media(count)))
    os.sync()

    def script(name: str, *arguments: str) -> Measured:
        return measure([sys.executable, "-m", f"benchmarks.{name}", *arguments], environment)

    def ours(*arguments: str) -> Measured:
        shutil.rmtree(out, ignore_errors=True)
        return exported([*arguments, f"--specimens={records}", f"--out={out}/"], environment, count)

    with servers.postgresql(durable=True) as server:
        groups = [
            {
                "parse loop": lambda: script("parse_loop", records),
                "`dwca`": lambda: ours("dwca"),
                "`dwc-dp`": lambda: ours("dwc-dp"),
                "all three products": lambda: ours("doi-list", "dwca", "dwc-dp"),
                "package by way of PostgreSQL": lambda: script(
                    "blob_export", servers.new_database(server), records, str(folder / "blobs.zip")
                ),
            },
            {
                "parse loop, with media": lambda: script("parse_loop", records, media),
                "`dwc-dp --media`": lambda: ours("dwc-dp", f"--media={media}"),
            },
        ]
        print("| Specimens | Command | Seconds | Of the loop | Peak MB |\n|---|---|---|---|---|")
        for commands in groups:
            runs = zip(*([run() for run in commands.values()] for _ in range(rounds)), strict=True)
            loop = 0.0
            for name, each in zip(commands, runs, strict=True):
                seconds, peak = (
                    statistics.median(run.seconds for run in each),
                    max(run.megabytes for run in each),
                )
                loop = loop or seconds
                print(
                    f"| {count:,} | {name} | {seconds:.1f} | {seconds / loop:.2f} | {peak:.0f} |", flush=True
                )


def from_a_server(folder: Path, counts: list[int]) -> None:
    os.environ |= {"AWS_ACCESS_KEY_ID": "test-key", "AWS_SECRET_ACCESS_KEY": "test-secret"}
    os.environ |= {"AWS_DEFAULT_REGION": "us-east-1", "AWS_EC2_METADATA_DISABLED": "true"}
    environment = clean_environment(folder / "home")
    print(
        "| Specimens | Media | Command | Seconds | Specimens a second | Peak MB |\n|---|---|---|---|---|---|"
    )
    with (
        search.opensearch(heap="2g") as url,
        search.Proxy(url).started() as proxy,
        servers.seaweedfs(folder / "s3") as endpoint,
        Backend().started() as backend,
    ):
        for count in counts:
            # Indexing every field would take an hour, and an export reads only the stored records.
            stored = {"dynamic": False, "properties": {}}
            some = islice(specimens.media(count), 0, None, _LINKS_TO_A_RECORD)
            names = [
                search.new_index(url, "digital-specimen", specimens.specimens(count), **stored),
                search.new_index(url, "digital-media", some, **stored),
            ]
            given = backend.variables(proxy.url, endpoint, servers.BUCKET, folder)
            given["elasticsearch.digital-specimen-index"] = given["STACKROOM_EXPORTS__SPECIMEN_INDEX"] = (
                names[0]
            )
            given["elasticsearch.digital-media-object-index"] = given["STACKROOM_EXPORTS__MEDIA_INDEX"] = (
                names[1]
            )
            commands = {"`export job`": ["job"]}
            if count == min(counts):
                commands["`dwc-dp`, two workers"] = [
                    "dwc-dp",
                    f"--elasticsearch={proxy.url}",
                    f"--out={folder}/a.zip",
                ]
            for name, arguments in commands.items():
                run = exported(arguments, environment | given, count)
                figures = f"{run.seconds:.0f} | {count / run.seconds:,.0f} | {run.megabytes:.0f}"
                print(
                    f"| {count:,} | {json.loads(run.output)['counts']['media']:,} | {name} | {figures} |",
                    flush=True,
                )
                proxy.requests.clear()
            httpx.delete(f"{url}/{','.join(names)}", timeout=600)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["files", "job"])
    parser.add_argument("--specimens", type=int, default=100_000)
    parser.add_argument("--job-specimens", type=int, nargs="+", default=[50_000, 500_000])
    parser.add_argument("--rounds", type=int, default=1)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="stackroom-benchmark-") as folder:
        if "files" in options.parts:
            from_files(Path(folder), options.specimens, options.rounds)
        if "job" in options.parts:
            from_a_server(Path(folder), options.job_specimens)


if __name__ == "__main__":
    main()
