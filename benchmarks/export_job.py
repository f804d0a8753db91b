"""DiSSCo's job, from OpenSearch to S3, against reading the same records. It needs ../shared."""

import os
import time
from collections.abc import Iterator
from functools import partial
from itertools import islice
from pathlib import Path

import httpx
import orjson

from benchmarks import exports, specimens
from benchmarks.measure import Measured, clean_environment, in_turn
from benchmarks.table import Options, Row
from tests.support import search, servers
from tests.support.backend import Backend

ROUNDS = exports.ROUNDS
_LINKS_TO_A_RECORD = 4


def scroll_through(url: str, indices: list[str]) -> Measured:
    started = time.perf_counter()
    with httpx.Client(base_url=url, timeout=600, trust_env=False) as client:
        first = client.post(f"{','.join(indices)}/_search?scroll=5m", json={"size": 300, "sort": ["_doc"]})
        page = orjson.loads(first.content)
        while page["hits"]["hits"]:
            more = client.post("_search/scroll", json={"scroll": "5m", "scroll_id": page["_scroll_id"]})
            page = orjson.loads(more.content)
    return Measured(time.perf_counter() - started)


def rows(folder: Path, options: Options) -> Iterator[Row]:
    os.environ |= {"AWS_ACCESS_KEY_ID": "test-key", "AWS_SECRET_ACCESS_KEY": "test-secret"}
    os.environ |= {"AWS_DEFAULT_REGION": "us-east-1", "AWS_EC2_METADATA_DISABLED": "true"}
    with (
        search.opensearch() if options.tiny else search.opensearch("-Xms2g -Xmx2g") as url,
        search.Proxy(url).started() as proxy,
        servers.seaweedfs(folder / "s3") as endpoint,
        Backend().started() as backend,
    ):
        for count in (50_000, 500_000) if options.large else (options.size(20_000, 20),):
            # Indexing every field would take an hour, and an export reads only the stored records.
            stored = {"dynamic": False, "properties": {}}
            some = islice(specimens.media(count), 0, None, _LINKS_TO_A_RECORD)
            names = [
                search.new_index(url, "digital-specimen", specimens.specimens(count), **stored),
                search.new_index(url, "digital-media", some, **stored),
            ]
            given = backend.variables(proxy.url, endpoint, servers.BUCKET, folder)
            (
                given["elasticsearch.digital-specimen-index"],
                given["elasticsearch.digital-media-object-index"],
            ) = names
            job = partial(exports.exported, ["job"], clean_environment(folder / "home") | given, count)
            baseline, run = in_turn(options.rounds, partial(scroll_through, url, names), job)
            yield Row(
                f"`export job`, {count:,} specimens",
                run.seconds,
                "one scroll",
                baseline.seconds,
                None,
                run.megabytes,
            )
            proxy.requests.clear()
            httpx.delete(f"{url}/{','.join(names)}", timeout=600)
