"""Newspapers on S3 with 20 ms added to each request, against two server-side copies of the same pages."""

import os
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import date, timedelta
from itertools import count
from pathlib import Path

import boto3
from botocore.config import Config

from benchmarks.measure import STACKROOM, Measured, clean_environment, in_turn, measure
from benchmarks.table import Options, Row
from tasks.common.storage import Location, S3Access, locate
from tasks.newspapers.sample import page_pdf
from tests.support import servers
from tests.support.counting_proxy import Traffic, counting_proxy
from tests.support.library import Library, page

_DELAY_SECONDS, _PAGES_PER_ISSUE, _THREADS = 0.02, 40, 32


def copy_twice(url: str, keys: list[str], prefix: str) -> Measured:
    started = time.perf_counter()
    client = boto3.client("s3", endpoint_url=url, config=Config(max_pool_connections=_THREADS))

    def copy(key: str) -> None:
        for source, target in ((key, f"{prefix}/1/{key}"), (f"{prefix}/1/{key}", f"{prefix}/2/{key}")):
            client.copy_object(Bucket=servers.BUCKET, Key=target, CopySource=f"{servers.BUCKET}/{source}")

    with ThreadPoolExecutor(_THREADS) as pool:
        list(pool.map(copy, keys))
    return Measured(time.perf_counter() - started)


@contextmanager
def counted_s3(folder: Path) -> Iterator[tuple[Location, Traffic]]:
    """Start an S3 server. Yield its bucket, and the traffic of a proxy to it."""
    os.environ |= {"AWS_ACCESS_KEY_ID": "test-key", "AWS_SECRET_ACCESS_KEY": "test-secret"}
    os.environ |= {"AWS_DEFAULT_REGION": "us-east-1", "AWS_EC2_METADATA_DISABLED": "true"}
    with servers.seaweedfs(folder / "s3") as endpoint, counting_proxy(endpoint) as traffic:
        yield locate(f"s3://{servers.BUCKET}", S3Access(endpoint)), traffic


def environment_for(home: Path, traffic: Traffic) -> dict[str, str]:
    """Return the environment of a command that goes through the proxy, and does not watch its delivery."""
    return clean_environment(home) | {
        "STACKROOM_S3__ENDPOINT_URL": traffic.url,
        "STACKROOM_NEWSPAPERS__WATCH_SECONDS": "0",
    }


def rows(folder: Path, options: Options) -> Iterator[Row]:
    days = [f"{date(2021, 3, 1) + timedelta(day):%Y%m%d}" for day in range(options.size(50, 1))]
    names = [page(number + 1, day=day) for day in days for number in range(options.size(_PAGES_PER_ISSUE, 2))]
    with counted_s3(folder) as (bucket, traffic):
        rounds = count()
        with ThreadPoolExecutor(4) as pool:
            list(
                pool.map(
                    lambda name: (bucket / f"ftp/{name}").write_bytes(page_pdf(name, kilobytes=300)), names
                )
            )
        traffic.delay = _DELAY_SECONDS

        def run() -> Measured:
            library = Library(bucket / f"run-{(number := next(rounds))}", ftp=bucket)
            environment = environment_for(folder / f"home-{number}", traffic)
            traffic.clear()
            return measure([STACKROOM, *library.command("run")], environment)

        def baseline() -> Measured:
            return copy_twice(traffic.url, [f"ftp/{name}" for name in names], f"copies-{next(rounds)}")

        theirs, ours = in_turn(options.rounds, baseline, run)
        what = f"`newspapers run` on S3, {len(names):,} pages, in {len(traffic.requests):,} requests"
        yield Row(what, ours.seconds, "two server-side copies", theirs.seconds, 1.5, ours.megabytes)
