"""A decision covers what was shown, whichever form or command carries it."""

import pytest

from flows.desk import acting
from flows.newspapers.review import deciding
from tasks.builder import names, sample
from tasks.common.findings import Finding
from tasks.common.storage.locks import lock_roots
from tasks.items.ledger import monitor, open_ledger
from tasks.items.model import IdempotentEvent, ItemUpdate, report_json
from tasks.newspapers import findings
from tasks.newspapers.naming.scheme import default_scheme
from tasks.newspapers.review.far_pages import far_pages
from tests.support import items
from tests.support.builder import ONE, BuilderLibrary, tiff
from tests.support.commands import stackroom
from tests.support.deciding import ISSUE, decide, review, states, waiting
from tests.support.desk import FORMS, digests, words
from tests.support.library import Library, contents, page, pages, put, sips
from tests.support.servers import wait_until
from tests.support.specimens import Collection, specimen

pytestmark = pytest.mark.slow

GAPS = {"event": "packaged", "code": "MISSING_SEQUENCE_FILES"}
CHANGED = "has changed since it was shown"
DECIDE_NOTHING = {"/sign-in", "/sign-out", "/repackage"}


def with_a_gap(disk):
    library = Library(disk)
    library.deliver(pages(1, 2, 4))
    library.run()
    return library


# Each of these returns the page that has the form, the form's fields, and a change to make behind its back.
def a_gap(disk, monkeypatch):
    library = with_a_gap(disk)
    return ISSUE, {"id": ISSUE, "answer": "accept-gap"}, lambda: put(library.issue, page(12))


def a_decision(disk, monkeypatch):
    library = with_a_gap(disk)
    decide("accept-gap")
    return (
        ISSUE,
        {"id": ISSUE, "number": 3, "rosetta_is_paused": "true"},
        lambda: (library.deliver(page(5)), library.run()),
    )


def an_item(disk, monkeypatch):
    library = with_a_gap(disk)
    return ISSUE, {"id": ISSUE, "verb": "hold"}, lambda: (library.deliver(page(12)), library.run())


def a_refused_package(disk, monkeypatch):
    builder = BuilderLibrary(disk / "library", monkeypatch)
    builder.configure(ocr=False)
    sample.deliver(builder.inbound, ONE, {f"{ONE}.mets.xml": b"<mets"})
    builder.poll()

    def refuse_it_for_another_reason():
        (builder.failures / ONE / f"{ONE}.mets.xml").write_bytes(b"<other/>")
        stackroom("builder", "retry", "--all", f"--library={disk / 'library'}")
        builder.poll()

    return None, {}, refuse_it_for_another_reason


def a_flag(disk, monkeypatch):
    builder = BuilderLibrary(disk / "library", monkeypatch)
    builder.configure(ocr=False)

    def load(text):
        builder.deliver(files={"1.tif": tiff(), "1.txt": text})
        builder.poll()

    load(b"Part 000-12-3456")
    item = f"library/{ONE}"
    return item, {"id": item, "verb": "make-private"}, lambda: load(b"Number 000-65-4321")


def a_held_export(disk, monkeypatch):
    collection = Collection(disk)

    def export(count):
        collection.put([*map(specimen, range(count))]).export("dwca", "--scheduled", status=int(count < 8))

    export(8)
    export(4)
    [item] = histories()
    return item, {"id": item}, lambda: export(1)


SCENES = {
    "/decide": a_gap,
    "/undo": a_decision,
    "/items/change": an_item,
    "/builder/retry": a_refused_package,
    "/builder/dismiss": a_refused_package,
    "/builder/change": a_flag,
    "/exports/allow": a_held_export,
}


def histories():
    with open_ledger() as ledger:
        ids = next(monitor.select_ids(ledger.database, monitor.Selection()), [])
        return {item: ledger.history(item) for item in ids}


@pytest.mark.parametrize("path", [path for path in FORMS if path not in DECIDE_NOTHING])
def test_every_form_is_refused_once_what_it_showed_has_changed(disk, monkeypatch, visit, path):
    assert path in SCENES, "A new form needs a scene here, and must pass its digests to what records the act."
    item, fields, change = SCENES[path](disk, monkeypatch)
    desk = visit()

    def look():
        shown = desk.page("/item", id=item) if item else desk.page("/builder")
        [form, *_] = shown.xpath(f"//form[@action='{path}' or .//button[@formaction='{path}']]")
        packages = form.xpath(".//button[@name='package']/@value")[:1]
        return fields | {"shown": form.fields["shown"]} | ({"package": packages} if packages else {})

    earlier = look()
    change()
    before = histories(), contents(disk)
    assert "does not say what its page showed" in desk.submit(path, 400, **earlier | {"shown": ""})
    assert CHANGED in desk.submit(path, 400, **earlier | {"shown": " "})
    assert CHANGED in desk.submit(path, 400, **earlier)
    assert (histories(), contents(disk)) == before
    desk.submit(path, **look())
    assert histories() != before[0]


@pytest.mark.parametrize("flags", [[], ["--move"]], ids=["copied", "moved"])
def test_a_group_decision_passes_over_an_issue_that_a_run_has_changed_since(library, visit, flags):
    for day in ("20210304", "20210305"):
        library.deliver(pages(1, 2, 4, day=day))
    library.run(*flags)
    desk = visit()
    listed = desk.page("/review", **GAPS)
    library.deliver(page(12))
    library.run(*flags)
    form = {"id": listed.xpath("//input[@checked]/@value"), "shown": digests(listed), "cause": GAPS["code"]}
    said = desk.submit("/decide", answer="accept-gap", **form)
    assert ("1 of 2 issues reached ready" in said, CHANGED in said) == (True, True)
    assert desk.result.xpath("//ul[@class='rest']//a/@href") == [f"/item?id={ISSUE}"]
    assert (len(sips(library.ready)), states()) == (1, [])


def test_a_file_that_came_after_the_list_is_not_left_out(library, visit):
    library.deliver("a.pdf")
    library.run()
    desk = visit()

    def look():
        listed = desk.page("/review", event="sorted", code="INVALID_PAGE_FILENAME")
        return {
            "id": listed.xpath("//input[@checked]/@value"),
            "shown": digests(listed),
            "answer": "leave-out",
        }

    earlier = look()
    library.deliver("b.pdf")
    library.run()
    assert CHANGED in desk.submit("/decide", 400, **earlier)
    assert desk.submit("/decide", **look()).count("Left out") == 2


def test_a_list_catches_up_with_a_gap_that_moved_though_no_bytes_changed(disk, visit):
    library, desk = with_a_gap(disk), visit()
    form = {"id": ISSUE, "answer": "accept-gap", "cause": GAPS["code"]}
    (library.issue / page(4)).rename_to(library.issue / page(6))
    assert CHANGED in desk.submit("/decide", 400, shown=digests(desk.page("/review", **GAPS)), **form)
    library.do("package")
    listed, before = desk.page("/review", **GAPS), histories()
    library.do("package")
    assert ("3 to 5" in words(listed), histories()) == (True, before)
    assert "1 of 1 issue reached ready" in desk.submit("/decide", shown=digests(listed), **form)


def test_a_run_between_the_look_at_the_pages_and_the_record_is_noticed(disk, visit, monkeypatch):
    library, desk, record = with_a_gap(disk), visit(), deciding.record_decisions

    def after_a_run(*arguments):
        library.deliver(page(12))
        library.run()
        return record(*arguments)

    monkeypatch.setattr(deciding, "record_decisions", after_a_run)
    assert (
        CHANGED in decide("accept-gap", "--digest", digests(desk.page("/item", id=ISSUE))[:16], status=2).err
    )
    assert states() == []


def test_a_retry_that_waits_for_a_poll_is_checked_when_its_turn_comes(disk, visit, monkeypatch):
    builder = BuilderLibrary(disk / "library", monkeypatch)
    sample.deliver(builder.inbound, ONE, {f"{ONE}.mets.xml": b"<mets"})
    builder.poll()
    monkeypatch.setattr(acting, "PATIENCE_SECONDS", 1)
    desk = visit()
    shown = desk.page("/builder")
    form = dict(shown.xpath("//form[@method='post']")[0].fields) | {"by": "Ana", "reason": "Mended"}
    with lock_roots([builder.processing], 60, lambda root: None):
        sent = desk.post("/builder/retry", data=form | {"package": shown.xpath("//button/@value")})
        assert "Working on it" in sent.text
        (builder.failures / ONE / f"{ONE}{names.FAILURE_DATA}").delete()
    wait_until(lambda: CHANGED in desk.get(sent.url).text)
    assert builder.packages(builder.failures) == [ONE]


@pytest.mark.parametrize("verb", ["hold", "release", "restart"])
def test_a_preview_does_not_cover_an_item_that_failed_anew(ledger, visit, verb):
    ids = items.add(ledger, 2)
    for item in ids:
        ledger.record(item, "step", success=False)
    if verb == "release":
        stackroom("items", "hold", ids[0])
        stackroom("items", "hold", ids[1])
    desk = visit()
    desk.submit("/items/change", verb=verb, everything=True)
    form = dict(desk.result.xpath("//form[@action='/items/change']")[0].fields)
    ledger.record(ids[1], "audit", success=False)
    said = desk.submit("/items/change", **form)
    assert f"{ids[1]} {CHANGED}" in said
    assert [ledger.history(item)[-1].agent == "Ana" for item in ids] == [True, False]


def test_the_command_takes_the_digest_that_review_printed(disk):
    library = with_a_gap(disk)
    [listed] = stackroom("newspapers", "review", "--json").summary
    assert f"--digest {listed['digest']}" in stackroom("newspapers", "review", ISSUE).out
    library.deliver(page(12))
    library.run()
    assert CHANGED in decide("accept-gap", "--digest", listed["digest"], status=2).err
    assert CHANGED in decide("accept-gap", "--all", "--digest", listed["digest"], item=None, status=1).out
    current = review()["digest"]
    decide("accept-gap", "--digest", current)
    assert ("already decided" in decide("accept-gap", "--digest", current).out, waiting()) == (True, {})


def test_a_row_with_a_likely_stray_page_says_so_and_starts_unticked(library, visit):
    library.deliver([*pages(1, 2, 3, 30), *pages(1, 3, day="20210306")])
    library.run()
    listed = visit().page("/review", **GAPS)
    assert listed.xpath("//input[@type='checkbox'][not(@checked)]/@value") == [ISSUE]
    assert words(listed).count("Likely a stray page") == words(listed).count(f"{page(30)} is numbered") == 1


def test_a_row_with_the_finding_for_a_stray_page_starts_unticked(disk, visit, monkeypatch):
    monkeypatch.setitem(findings.REVIEW_FOLDERS, "STRAY_PAGE", "stray-pages")
    with_a_gap(disk)
    found = [findings.MISSING_SEQUENCE_FILES.about("a"), Finding("STRAY_PAGE", "b", "It may belong.", "")]
    with open_ledger() as ledger:
        ledger.update(
            [ItemUpdate(ISSUE, new_events=[IdempotentEvent("packaged", report_json("", found), "failure")])]
        )
    listed = visit().page("/review", **GAPS)
    assert (listed.xpath("//input[@checked]"), "A stray page" in words(listed)) == ([], True)


@pytest.mark.parametrize(
    ("numbers", "far"),
    [([1, 2, 4, 12], [12]), ([1, 2, 30, 90], [30, 90]), ([1, 2, 5], []), ([1, 2, 11, 12], []), ([1], [])],
)
def test_a_page_is_far_off_if_it_stands_alone_after_a_long_gap(numbers, far):
    assert far_pages([*pages(*numbers), "notes.pdf"], default_scheme()) == pages(*far)
