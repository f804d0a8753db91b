"""Reading names, against one hand-written regular expression; and a hostile name, against a shorter one."""

import re
import time
from collections.abc import Callable, Iterator, Sequence
from datetime import date, timedelta
from pathlib import Path

from benchmarks.table import Options, Row
from tasks.newspapers.naming.scheme import built_in_schemes, load_scheme

_FOLDERS = "{title}/{date:%Y-%m-%d}/Page {page}.pdf"
_FORMS = {
    "fairfax": "{title}ED1-{day:%Y%m%d}-{page:03}.pdf",
    "areMedia": "xyz{title:.2}1025p{page:03}_R2_{title} notes-{day:%d%m%y}.pdf",
    _FOLDERS: "in/{title}/{day}/Page {page}.pdf",
}
_BY_HAND = re.compile(r"(\w{3})(\w{2,3})-(\d{4})(\d\d)(\d\d)-([A-Za-z]{0,2})(\d{1,4}).*\.pdf")


def _paths(form: str, count: int) -> list[str]:
    """Return paths that all differ: 50 titles of 40 pages a day."""
    return [
        form.format(
            title=f"T{index // 40 % 50:02}",
            day=date(2016, 1, 1) + timedelta(index // 2000),
            page=index % 40 + 1,
        )
        for index in range(count)
    ]


def _by_hand(path: str) -> object:
    found = _BY_HAND.fullmatch(path)
    return found and (found[1], found[2], date(*map(int, found.group(3, 4, 5))), found[6], int(found[7]))


def _seconds(read: Callable[[str], object], paths: Sequence[str], expected: int) -> float:
    started = time.perf_counter()
    if (count := sum(read(path) is not None for path in paths)) != expected:
        raise SystemExit(f"{count} names were read, not {expected}.")
    return time.perf_counter() - started


def _hostile(length: int) -> float:
    """Return the seconds that all the schemes take over names that start well and never end."""
    schemes = [load_scheme(name) for name in (*built_in_schemes(), _FOLDERS)]
    fillers = [filler * (length // len(filler)) for filler in ("1", "A-", "_R1", "-030325")]
    return sum(
        _seconds(scheme.read, [f"{scheme.example()[:-4]}{filler}.pdx" for filler in fillers], 0)
        for scheme in schemes
    )


def rows(folder: Path, options: Options) -> Iterator[Row]:
    count, length = options.size(1_000_000, 100), options.size(1_000_000, 100)
    by_hand = _seconds(_by_hand, _paths(_FORMS["fairfax"], count), count)
    for naming, form in _FORMS.items():
        seconds = _seconds(load_scheme(naming).read, _paths(form, count), count)
        yield Row(f"Reading {count:,} names, `{naming}`", seconds, "one regular expression", by_hand)
    yield Row(
        f"Hostile names of {length:,} characters",
        _hostile(length),
        "a tenth as long",
        _hostile(length // 10),
        15,
    )
