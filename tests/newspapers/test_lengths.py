"""An issue that is unusually short is held, whatever the order of work, and few sound ones are."""

import random
from datetime import date, timedelta

import pytest

from tasks.newspapers.checks.lengths import WEEKS_COMPARED, is_unusually_short
from tests.support.deciding import waiting
from tests.support.docs import doc
from tests.support.library import pages

USUAL_BY_WEEKDAY = (32, 28, 36, 36, 44, 64)
HOLIDAY_WEEKS = {51: 0.6, 0: 0.6, 1: 0.85, 2: 0.85}
DAILIES = {
    "Sheets of 4 pages, varying by 12%": (4, 0.12, {}),
    "Sheets of 4 pages, varying by 10%, and 40% thinner at New Year": (4, 0.10, HOLIDAY_WEEKS),
    "Sheets of 2 pages, varying by 12%": (2, 0.12, {}),
    "Any count, varying by 10%": (1, 0.10, {}),
}


def simulate(sheet, variation, seasons, years=40):
    """The shares held of sound issues, of those cut at any page, and of those that lack 1 to 3 pages."""
    chance, sound, cut, clipped = random.Random(1), [], [], []
    for usual in USUAL_BY_WEEKDAY * years:
        counts = []
        for week in range(52):
            count = sheet * round(usual * seasons.get(week, 1) * chance.gauss(1, variation) / sheet)
            earlier = counts[-WEEKS_COMPARED:]
            sound.append(is_unusually_short(count, earlier))
            cut.append(is_unusually_short(chance.randrange(1, count), earlier))
            clipped.append(is_unusually_short(count - chance.randrange(1, 4), earlier))
            counts.append(count)
    return [sum(held) / len(held) for held in (sound, cut, clipped)]


@pytest.mark.parametrize("daily", DAILIES)
def test_under_two_in_a_hundred_sound_issues_are_held_and_the_docs_have_the_figures(daily):
    sound, cut, clipped = simulate(*DAILIES[daily])
    assert sound < 0.02
    assert f"| {daily} | {sound:.1%} | {cut:.0%} | {clipped:.0%} |" in doc("reference/newspaper-checks")


def test_a_paper_that_shrinks_for_good_is_soon_believed():
    counts = [24] * WEEKS_COMPARED + [12] * 6
    held = [is_unusually_short(counts[week], counts[week - WEEKS_COMPARED : week]) for week in range(13, 19)]
    assert held == [True, True, False, False, False, False]


COUNTS = (8, 8, 8, 8, 6, 7, 1, 8)
DAYS = [date(2021, 1, 6) + timedelta(weeks=week) for week in range(len(COUNTS))]
WAYS = {
    "at once": [["run"]],
    "newest first": [["run", f"--from={day}", f"--to={day}", "--move"] for day in DAYS[::-1]],
    "oldest first": [["run", f"--to={day}", "--move"] for day in DAYS],
    "as a backlog": [["backlog", "--chunk-pages=16", "--move"]],
    "in two steps": [["sort", f"--from={DAYS[4]}"], ["package"]],
}


@pytest.mark.slow
@pytest.mark.parametrize("way", WAYS)
def test_the_same_issues_are_held_in_any_order(library, way):
    for day, count in zip(DAYS, COUNTS, strict=True):
        library.deliver(pages(*range(1, count + 1), day=f"{day:%Y%m%d}"))
    for command in WAYS[way]:
        library.do(*command)
    assert waiting() == {f"newspapers/{day:%Y%m%d}/HBU": "UNUSUALLY_SHORT" for day in DAYS[4:7]}
