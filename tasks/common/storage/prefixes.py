"""Lists many prefixes of a bucket in few requests.

One listing of what they have in common serves them all, unless most of what it finds is not wanted. Then they
are split by their next character. Nothing relies on the order of keys, which differs between services.
"""

import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any

from tasks.common.processes.batches import in_threads

_THREADS = 16

Pages = Callable[[str], Iterable[Any]]
"""Yields the pages of ListObjectsV2 for a prefix."""


def list_prefixes(pages: Pages, prefixes: Iterable[str]) -> dict[str, list[Any]]:
    """Return the objects under each prefix. An object under several is given to each."""
    found: dict[str, list[Any]] = {}
    groups = [wanted] if (wanted := sorted(set(prefixes))) else []
    while groups:
        listed = in_threads(partial(_list_together, pages), groups, _THREADS)
        for objects in filter(None, listed):
            found |= objects
        groups = [
            part for group, one in zip(groups, listed, strict=True) if not one for part in _split(group)
        ]
    return found


def _list_together(pages: Pages, prefixes: Sequence[str]) -> dict[str, list[Any]] | None:
    """Return the objects under each prefix, or None if listing them together does not pay."""
    found: dict[str, list[Any]] = {prefix: [] for prefix in prefixes}
    lengths, common, unwanted = {len(prefix) for prefix in prefixes}, _in_common(prefixes), 0
    for page in pages(common):
        for item in page.get("Contents", []):
            homes = {item["Key"][:length] for length in lengths} & found.keys()
            for prefix in homes:
                found[prefix].append(item)
            unwanted += -1 if homes else 1
        if unwanted > 0 and page.get("IsTruncated"):
            return None
    return found


def _in_common(prefixes: Sequence[str]) -> str:
    return os.path.commonprefix(prefixes)  # noqa: RUF071 - an S3 prefix may end in the middle of a name


def _split(prefixes: Sequence[str]) -> Iterable[list[str]]:
    at, parts = len(_in_common(prefixes)), defaultdict(list)
    for prefix in prefixes:
        parts[prefix[at : at + 1]].append(prefix)
    return parts.values()
