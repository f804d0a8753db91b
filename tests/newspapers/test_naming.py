"""Naming patterns: what they read, which are refused, and which are proposed."""

import pickle
import random
import time
from datetime import date, timedelta

import pytest

from tasks.common.errors import UsageError
from tasks.newspapers.naming.names import PageName
from tasks.newspapers.naming.proposing import propose
from tasks.newspapers.naming.scheme import built_in_schemes, load_scheme, must_be_sound
from tests.support.deciding import ISSUE, decide, waiting
from tests.support.library import BUGLE, names, pdf, sips

FOLDERS = "{title}/{date:%Y-%m-%d}/Page {page}.pdf"
MARCH_7 = date(2025, 3, 7)
DATE_FORMS = ["%Y%m%d", "%Y-%m-%d", "%d%b%y", "%d %B %Y", "%-d.%-m.%Y", "%y%j", "%a_%d%m%Y", "%Y/%m/%d"]


def made_up(chance):
    """Return a pattern, a path written by it, and the parts that went into that."""
    day, form = date(2000, 1, 1) + timedelta(chance.randrange(20_000)), chance.choice(DATE_FORMS)
    kinds = {"title": "ABcd12", "section": "ED12", "edition": "XYZ", "letters": "AB", "text": "#!~"}
    kinds |= dict.fromkeys(("page", "issue", "revision"), "0123456789")
    chosen = [
        "title",
        "date",
        *chance.sample([kind for kind in kinds if kind != "title"], chance.randrange(7)),
    ]
    pattern, path, values = "", "", {}
    for part in chance.sample(chosen, len(chosen)):
        between = chance.choice(["", "-", "_", " ", "/", ".v", "+"]) if pattern else ""
        value = (
            day.strftime(form)
            if part == "date"
            else "".join(chance.choices(kinds[part], k=chance.randint(1, 2)))
        )
        detail = f":{form}" if part == "date" else f":{len(value)}" if chance.random() < 0.5 else ""
        is_optional = part not in ("title", "date") and between != "/" and chance.random() < 0.3
        pattern += f"[{between}{{{part}{detail}}}]" if is_optional else f"{between}{{{part}{detail}}}"
        if not (is_optional and chance.random() < 0.5):
            path, values[part] = path + between + value, value
    return f"{pattern}.pdf", f"{path}.{chance.choice(['pdf', 'PDF'])}", values | {"date": day}


def test_a_name_made_from_any_pattern_reads_back_to_the_same_parts():
    chance, accepted = random.Random(20), 0
    for pattern, path, values in (made_up(chance) for _ in range(300)):
        try:
            scheme = load_scheme(pattern)
        except UsageError:
            continue
        accepted += 1
        parts = scheme.parts(scheme.sorted_name(f"in/{path}"))
        texts = [values.get(part, "") for part in ("section", "letters", "edition", "issue", "text")]
        page = PageName(values["title"], texts[0], values["date"], texts[1], int(values.get("page", 1)))
        assert parts, (pattern, path)
        read = parts.page, parts.edition, parts.issue, parts.text, parts.revision, parts.is_whole
        assert read == (page, *texts[2:], int(values.get("revision", 0)), "page" not in values), (
            pattern,
            path,
        )
    assert accepted > 150


@pytest.mark.parametrize("name", built_in_schemes())
def test_a_built_in_scheme_is_sound_and_reads_its_own_example(name):
    must_be_sound(tuple(built_in_schemes()[name].patterns))
    scheme, code = pickle.loads(pickle.dumps(load_scheme(name.upper()))), "HBUGLES"
    assert scheme.page(scheme.example(code, MARCH_7)).day == MARCH_7


@pytest.mark.parametrize("name", [*built_in_schemes(), FOLDERS, "{text}[-][-]{title}[-{page}]-{date}.pdf"])
def test_a_hostile_name_is_refused_at_once(name):
    """Linear time is milliseconds here, and quadratic is hours. The benchmark has the ratio."""
    scheme, started = load_scheme(name), time.process_time()
    for filler in ("1", "A-", "_R1", "-030325"):
        assert scheme.read(scheme.example()[:-4] + filler * (50_000 // len(filler)) + ".pdx") is None
    assert time.process_time() - started < 20


@pytest.mark.parametrize(
    ("naming", "reason"),
    [
        ("{title}{section}-{date}-{page}.pdf", "is ambiguous: AAA-"),
        ("{title}-{date:%Y%-m%-d}.pdf", "ambiguous"),
        ("{title}-{date:%d%m%Y}.pdf|{title}-{date:%m%d%Y}.pdf", "are ambiguous"),
        ("{title}-{text}-{date}-{text}.pdf", "where one {text} ends"),
        ("{titel}-{date}.pdf", "Did you mean title?"),
        ("{title}-{page}.pdf", "needs a {date}"),
        ("{date}-{page}.pdf", "needs a {title}"),
        ("{title}-{date:%Y%q}.pdf", "a date has no %q"),
        ("{title}-{date}", "does not end in .pdf"),
        ("{title-{date}.pdf", "without its partner"),
        ("{title}-{date}[-{page}.pdf", "[ with no ]"),
        ("{title}\\{date}.pdf", "without its partner"),
        ("{title}\\p{date}.pdf", "parted by /"),
        ("../{title}-{date}.pdf", "not a path below"),
        ("{title:5-2}-{date}.pdf", "least first"),
        ("stuf", "Did you mean stuff?"),
    ],
)
def test_a_wrong_or_ambiguous_pattern_is_refused_with_the_reason(naming, reason):
    with pytest.raises(UsageError) as refusal:
        load_scheme(naming)
    assert reason in refusal.value.message


@pytest.mark.parametrize(
    ("naming", "path", "why"),
    [
        (FOLDERS, "HBU/2025-03-07/Seite 1.pdf", "it has 'Seite 1.pdf', where 'Page ' belongs"),
        (FOLDERS, "HBU/2025-02-30/Page 1.pdf", "no day of the calendar"),
        (FOLDERS, "Page 1.pdf", "not 2 folders deep"),
        ("{title}/{title}-{date}.pdf", "HBU/VCN-20250307.pdf", "both HBU and VCN"),
        ("{date}/{title}-{date}.pdf", "20250307/HBU-20250308.pdf", "two dates that differ"),
        ("{title}-{date:%a%d%m%Y}.pdf", "HBU-Mon07032025.pdf", "is a Friday"),
    ],
)
def test_a_name_that_is_not_read_has_a_reason(naming, path, why):
    scheme = load_scheme(naming)
    assert (scheme.read(path), why in scheme.why_not(path)) == (None, True), scheme.why_not(path)


@pytest.mark.parametrize(
    "form",
    [
        "in/{title}/{day:%Y-%m-%d}/Page {page}.pdf",
        "{title} Weekly/{day:%Y/%m/%d}/{page:02}.pdf",
        "{day:%Y/%B/%-d}/{title} {page}.pdf",
        "{title}_{day:%d.%m.%Y}_p{page:03}.pdf",
        "{day:%Y%m%d}/{title}-main-{page}.pdf",
        "{title}-{day:%Y%m%d}{page:03}.pdf",
        "{title}/{day:%Y-%m-%d}/{title}_{day:%Y%m%d}_{page}.pdf",
        "{title} Times {day:%-d %B %Y}.pdf",
        "{day:%d%m%y}_{title}_{page}.pdf",
        "{title}_{day:%Y-%m-%d}_No{day:%j}.pdf",
    ],
)
def test_the_proposed_pattern_tells_every_title_day_and_page(form):
    days, numbers = [MARCH_7, date(2025, 3, 14)], [1, 2, 3] if "page" in form else [1]
    truth = [(title, day, page) for title in ("Bugle", "Coast") for day in days for page in numbers]
    paths = [form.format(title=title, day=day, page=page) for title, day, page in truth]
    proposal = propose([*paths[:1], *paths[2:], "notes.pdf"])
    read = map(load_scheme(proposal.naming).read, paths)
    assert [page and (page.code[:5], page.day, page.number) for page in read] == truth, proposal


def test_a_proposal_names_a_date_that_could_be_read_another_way():
    assert "%m-%d-%Y" in propose([f"Bugle_03-04-2025_{page}.pdf" for page in (1, 2)]).rivals[0]
    assert (propose(["ODT_2025_03_07.pdf"]).naming, propose(["notes.pdf"])) == ("alliedPress", None)


def test_pages_in_folders_are_sorted_packaged_accounted_for_and_cleaned(library):
    naming, later = f"--naming={FOLDERS}", "HBU/2021-03-06/Page 1.pdf"
    library.deliver([first := "HBU/2021-03-05/Page 1.pdf", "in/HBU/2021-03-05/page 2.PDF", later])
    library.run("--to=2021-03-05", naming)
    [(path, sip)] = sips(library.ready).items()
    order = ["HBU_2021-03-05_Page 1.pdf", "HBU_2021-03-05_page 2.PDF"]
    assert (path, [*sip.streams], sip.streams[order[0]]) == (BUGLE, order, pdf(first))
    counts = library.do("reconcile", naming).counts
    assert (counts["packaged"], counts["waiting"]) == (2, 1)
    library.do("clean-ftp", "--from=2021-03-05", "--to=2021-03-05", "--yes", naming)
    assert names(library.ftp) == [later]


@pytest.mark.slow
def test_decisions_go_by_the_scheme_that_the_run_was_given(library):
    library.deliver([f"HBU/2021-03-05/Page {page}.pdf" for page in (1, 3, "four")])
    library.run(f"--naming={FOLDERS}")
    group = "newspapers/unsorted/20210305/HBU"
    assert waiting() == {ISSUE: "MISSING_SEQUENCE_FILES", group: "INVALID_PAGE_FILENAME"}
    decide("page-unavailable")
    assert waiting()[ISSUE] == "STRAY_PAGE"
    misnamed = "--file=HBU_2021-03-05_Page four.pdf"
    assert (
        "like DOM_2021-03-05_Page 001.pdf" in decide("rename", misnamed, "--name=4", item=group, status=2).err
    )
    decide("rename", misnamed, "--name=HBU_2021-03-05_Page 4", item=group)
    assert sips(library.ready)[BUGLE].order == [f"HBU_2021-03-05_Page%20{page}.pdf" for page in (1, 2, 3, 4)]
