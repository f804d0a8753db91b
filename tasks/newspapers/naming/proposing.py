"""Proposes a naming scheme for a folder of files.

Each of a few names is cut into a date, a title and a page in every likely way. The pattern that tells the
most files apart, with the fewest gaps in their pages, wins.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import date
from functools import cache
from itertools import islice, product
from typing import NamedTuple

from tasks.common.errors import UsageError
from tasks.common.text import printable
from tasks.newspapers.naming.names import PageName
from tasks.newspapers.naming.pattern import Pattern
from tasks.newspapers.naming.scheme import NamingScheme, built_in_schemes, load_scheme, must_be_sound
from tasks.newspapers.naming.syntax import PatternError
from tasks.newspapers.settings import SchemeSettings

_SAMPLED, _SHAPES_TRIED, _MOST_PATTERNS, _MOST_CANDIDATES, _FOLDERS_TRIED = 300, 6, 3, 600, 5
_ENOUGH = 0.9
_EARLIEST_YEAR = 1800
# The likelier come first, and win a tie.
_DATE_FORMS = [
    *(
        between.join(order.split())
        for order in ("%Y %m %d", "%d %m %Y", "%m %d %Y", "%d %b %Y", "%Y %b %d")
        for between in ("-", "_", ".", " ", "/", "")
    ),
    *("%-d %B %Y", "%B %-d, %Y", "%B %-d %Y", "%-d-%-m-%Y", "%-d.%-m.%Y"),
    *("%Y/%B/%-d", "%Y/%B/%d", "%Y/%-m/%-d", "%Y/%m-%d", "%Y-%m/%d", "%Y/%m%d", "%Y%m/%d"),
    *(
        between.join(order.split())
        for order in ("%d %b %y", "%d %m %y", "%y %m %d", "%m %d %y")
        for between in ("-", "_", ".", "")
    ),
]
_MONTH_FORMS = ("%Y-%m", "%Y_%m", "%Y/%m", "%B %Y", "%b%Y", "%b-%Y")
_NO_TITLE = re.compile("p|pg|pages?|seite|issue|no|pdfs?", re.IGNORECASE)
_TITLES = {
    "{title}": "[A-Za-z0-9]*[A-Za-z][A-Za-z0-9]*",
    "{title:letters}": "[A-Za-z]+",
    "{title:words}": r"[^\W\d_]+(?:[-_ '&]+[^\W\d_]+)*",
}
# Each of a name's parts is replaced by one character, which no name has.
_DATE, _TITLE, _PAGE = "\0\1\2"


class Proposal(NamedTuple):
    """A built-in scheme's name or some patterns, and any that read as many names, but with other dates."""

    naming: str
    rivals: Sequence[str] = ()


def propose(paths: Sequence[str]) -> Proposal | None:
    """Return the scheme that best reads these PDFs' paths, or None if they show no date and title."""
    sample = [path for path in paths[:: len(paths) // _SAMPLED + 1] if printable(path) == path]
    counts = {name: len(_pages(load_scheme(name), sample)) for name in built_in_schemes()}
    if counts[best := max(counts, key=counts.__getitem__)] >= _ENOUGH * len(sample) > 0:
        return Proposal(best)
    patterns, rivals, unread = list[str](), list[str](), sample
    while len(patterns) < _MOST_PATTERNS and len(unread) > (1 if patterns else 0):
        if not (found := _best_pattern(unread, patterns)):
            break
        patterns.append(found.naming)
        rivals += found.rivals
        scheme = load_scheme(patterns)
        unread = [path for path in unread if not scheme.read(path)]
    if counts[best] and counts[best] >= len(sample) - len(unread):
        return Proposal(best)
    return Proposal("|".join(patterns), rivals) if patterns else None


def _pages(scheme: NamingScheme, paths: Sequence[str]) -> list[PageName]:
    pages = filter(None, map(scheme.read, paths))
    return [page for page in pages if _EARLIEST_YEAR <= page.day.year <= date.today().year + 1]


def _best_pattern(paths: Sequence[str], chosen: Sequence[str]) -> Proposal | None:
    shapes = defaultdict(list)
    for path in paths:
        shapes[re.sub("[0-9]+", "9", re.sub("[A-Za-z]+", "A", path))].append(path)
    seeds = [group[-1] for group in sorted(shapes.values(), key=len, reverse=True)[:_SHAPES_TRIED]]
    read: dict[str, list[PageName]] = {}
    for text in dict.fromkeys(one for seed in seeds for one in islice(_candidates(seed), _MOST_CANDIDATES)):
        with suppress(PatternError):
            read[text] = _pages(NamingScheme(SchemeSettings(patterns=[text])), paths)
    for text in sorted((one for one in read if read[one]), key=lambda one: _badness(one, read[one])):
        with suppress(UsageError):
            must_be_sound((*chosen, text))
            pages, undated = read[text], _undated(text)
            rivals = (one for one in read if _undated(one) == undated and len(read[one]) == len(pages))
            return Proposal(text, [one for one in rivals if read[one] != pages])
    return None


def _undated(pattern: str) -> str:
    return re.sub("%-?[A-Za-z]", "%", pattern)


def _badness(pattern: str, pages: Sequence[PageName]) -> tuple[int, ...]:
    """Return what ranks patterns: files told apart, then parts used, missing pages and the span of dates."""
    distinct, last_pages = set(pages), Counter[PageName]()
    for page in distinct:
        series = page._replace(number=0)
        last_pages[series] = max(last_pages[series], page.number)
    days = [page.day for page in distinct]
    fixed_digits = sum(map(str.isdigit, re.sub(r"\{[^}]*\}", "", pattern)))
    return (
        -len(distinct),
        -len(pages),
        fixed_digits,
        pattern.count("{section}") + pattern.count("{letters}"),
        abs(sum(last_pages.values()) - len(distinct)),
        (max(days) - min(days)).days,
        len(last_pages),
        pattern.count("{issue}"),
    )


@cache
def _finder(form: str) -> Pattern:
    return Pattern(f"{{title}}{{date:{form}}}{{page}}.pdf")


def _dates(text: str, forms: Sequence[str]) -> Iterator[tuple[int, int, str, date]]:
    for form in forms:
        for start, end, day in _finder(form).dates_in(text.replace("/", "_") if "/" in form else text):
            if _EARLIEST_YEAR <= day.year <= date.today().year + 1 and text[start:end].count(
                "/"
            ) == form.count("/"):
                yield start, end, form, day


def _candidates(path: str) -> Iterator[str]:
    """Yield the patterns that would read this path."""
    text = "/".join(re.sub(r"(?i)\.zip/", "/", path).split("/")[-_FOLDERS_TRIED:])[: -len(".pdf")]
    dates = list(_dates(text, _DATE_FORMS))
    has_a_whole_date = any("%Y" in form for _, _, form, _ in dates)
    for start, end, form, _ in dates if has_a_whole_date else [*dates, *_dates(text, _MONTH_FORMS)]:
        dated = text[:start] + _DATE + text[end:]
        for title, titled in _with_a_title(dated):
            # The folders above the first part are not the pattern's business.
            first = min(titled.index(_DATE), titled.index(_TITLE))
            rest = titled[titled.rfind("/", 0, first) + 1 :]
            for paged in _with_a_page(rest):
                for pattern in _with_the_rest(paged):
                    parts = {_DATE: f"{{date:{form}}}", _TITLE: title, _PAGE: "{page}"}
                    whole = pattern.translate(str.maketrans(parts)) + ".pdf"
                    # A folder's whole name may be words anyway.
                    yield re.sub(r"(?<![^/])\{title:words\}(?=/)", "{title}", whole)


def _with_a_title(text: str) -> Iterator[tuple[str, str]]:
    """Yield each way to find the title, those in the file's own name first."""
    folders = text.split("/")
    for depth in reversed(range(len(folders))):
        for part, regex in _TITLES.items():
            for found in islice(re.finditer(rf"(?<![^\W_]){regex}", folders[depth]), 2):
                before, after = folders[depth][: found.start()], folders[depth][found.end() :]
                # A title of several words is not one of them and some fixed text.
                is_one_of_several = re.search(r"[^\W\d_] $", before) or re.match(r" [^\W\d_]", after)
                if not (is_one_of_several or _NO_TITLE.fullmatch(found[0].rstrip("0123456789"))):
                    yield part, "/".join([*folders[:depth], before + _TITLE + after, *folders[depth + 1 :]])


def _with_a_page(text: str) -> Iterator[str]:
    for found in reversed(list(re.finditer("(?<![0-9])[0-9]{1,4}(?![0-9])", text))):
        if "/" not in text[found.end() :]:
            yield text[: found.start()] + _PAGE + text[found.end() :]
    yield text


def _with_the_rest(text: str) -> Iterator[str]:
    """Yield the patterns in which each other word is fixed, or a section, an issue or the page's letters."""
    start, page, end = text.partition(_PAGE)
    # What follows a page's number is a version or a remark, if it is nothing else.
    is_a_tail = page and _DATE not in end and _TITLE not in end
    choices = []
    for token in re.findall(
        f"[A-Za-z]{{1,2}}(?={_PAGE})|[A-Za-z]{{1,2}}[0-9](?![0-9])|[A-Za-z]+|[0-9]+|.",
        start + page if is_a_tail else text,
    ):
        fixed = re.sub(r"([\[\]{}])", r"\\\1", token)
        others = ["{issue}"] if token.isdigit() else ["{section}", "{letters}"] if token.isalnum() else []
        choices.append([fixed, *others])
    for tokens in islice(product(*choices), 27):
        pattern = "".join(tokens)
        if max(map(pattern.count, ("{section}", "{issue}"))) < 2 and pattern.count(
            "{letters}"
        ) == pattern.count("{letters}" + _PAGE):
            yield pattern + ("{text}" if is_a_tail else "")
            if page and "{letters}" not in pattern and not start[-1:].isalpha():
                yield pattern.replace(_PAGE, "{letters}" + _PAGE) + ("{text}" if is_a_tail else "")
