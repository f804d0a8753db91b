"""What each page shows, and what its forms do."""

from datetime import date, timedelta

import pytest
from prometheus_client.parser import text_string_to_metric_families

from flows.desk import acting, census_cache
from tasks.builder import sample
from tasks.common.storage.locks import lock_roots
from tasks.items.ledger import census, open_ledger
from tasks.items.model import IdempotentEvent, ItemUpdate
from tasks.newspapers.naming.names import IssueKey, compact
from tasks.newspapers.reports.arrivals import late_titles
from tests.support import items
from tests.support.builder import ONE, BuilderLibrary, tiff
from tests.support.desk import digests, words
from tests.support.library import BUGLE, DAY, Library, page, pages, pdf, put, sips
from tests.support.servers import wait_until
from tests.support.specimens import Collection, image, specimen

ISSUE = f"newspapers/{DAY}/HBU"
STEP = """
@component(Trigger(types=["thing"], past_successful=["seen"]))
def step(item):
    "Takes a step."
"""


def offered(page, button):
    return next(one.get("value") for one in page.iter("button") if words(one) == button)


def test_an_empty_desk_says_what_will_appear(visit):
    desk = visit()
    assert "stackroom demo" in desk.read("/")
    assert "builder poll" in desk.read("/builder")
    assert "stackroom export" in desk.read("/exports")
    assert "no Items yet" in desk.read("/items")
    assert "All settled" in desk.read("/review", event="packaged", code="INVALID_PDF")
    assert "no such page" in desk.read("/nowhere", 404)
    assert "There is no component" in desk.read("/items", 400, component="fixty")
    assert "state" in desk.read("/items", 400, state="lost")


def test_a_group_is_settled_with_one_form(ledger, library, visit):
    for day in ("20210301", "20210302", "20210303"):
        library.deliver(pages(1, 3, day=day))
    library.deliver(page(1), b"%PDF-1.4 cut")
    library.run()
    desk = visit()
    front = desk.page("/")
    assert [words(link) for link in front.xpath("//ul[@class='needs card']//a")] == [
        "3 issues: missing pages",
        "1 issue: damaged PDFs",
    ]
    assert "4 issues arrived" in words(front)
    assert "Expected page 2" in desk.follow(front, "missing pages").text
    assert "probably cut short" in desk.read("/item", id=ISSUE)
    desk.submit("/items/change", verb="hold", id="newspapers/20210303/HBU")
    listed = desk.page("/review", event="packaged", code="MISSING_SEQUENCE_FILES")
    form = {"id": listed.xpath("//input[@checked]/@value"), "shown": digests(listed)}
    said = desk.submit("/decide", answer="page-unavailable", cause="MISSING_SEQUENCE_FILES", **form)
    assert "2 of 2 issues reached ready" in said
    assert (said.count("Ready for Rosetta"), len(sips(library.ready))) == (2, 2)
    assert ("1 thing needs a person" in said, "1 Item on hold" in said) == (True, True)


def test_an_issue_on_s3_is_shown_and_settled(s3, visit):
    library = Library(s3)
    library.deliver(pages(1, 3))
    library.run("--move")
    desk = visit()
    shown = desk.page("/item", id=ISSUE)
    assert desk.follow(shown, page(3)).content == pdf(page(3))
    assert desk.get(shown.xpath("//main//img/@src")[0]).headers["content-type"] == "image/jpeg"
    desk.submit("/decide", id=ISSUE, answer=offered(shown, "Accept the gap"))
    assert desk.follow(desk.page("/item", id=ISSUE), page(3)).content == pdf(page(3))
    assert list(sips(library.ready)) == [BUGLE]


def test_an_answer_is_refused_if_the_files_changed_after_it_was_shown(library, visit):
    library.deliver(pages(1, 3))
    library.run()
    desk = visit()
    answer = offered(desk.page("/item", id=ISSUE), "Accept the gap")
    put(library.issue, page(3), pdf("another"))
    assert "has changed since" in desk.submit("/decide", 400, id=ISSUE, answer=answer)
    put(library.issue, page(2))
    assert "Ready for Rosetta" in desk.submit("/repackage", id=ISSUE)


def test_a_decision_is_recorded_once_and_waits_for_a_run_to_end(library, visit, monkeypatch):
    monkeypatch.setattr(acting, "PATIENCE_SECONDS", 0)
    library.deliver(pages(1, 3))
    library.run()
    desk = visit()
    form = {
        "shown": digests(desk.page("/item", id=ISSUE)),
        "token": desk.cookies["stackroom_token"],
        "id": ISSUE,
        "answer": "accept-gap",
        "by": "A",
        "reason": "B",
    }
    with lock_roots([library.ready], 60, lambda root: None):
        waiting = [desk.post("/decide", data=form) for _ in range(3)]
        wait_until(lambda: "Accepted the gap" in desk.read("/item", id=ISSUE))
        assert ("Working on it" in waiting[0].text, sips(library.ready)) == (True, {})
    wait_until(lambda: not any("Working on it" in desk.get(one.url).text for one in waiting))
    assert len(sips(library.ready)[BUGLE].state["decisions"]) == 1
    assert sum("already decided" in desk.get(one.url).text for one in waiting) == 2


def test_the_front_page_says_that_the_spreadsheet_stops_every_run(library, visit):
    library.deliver(pages(1, 3))
    library.run()
    desk = visit()
    assert "1 issue: missing pages" in desk.submit("/items/change", verb="restart", id=ISSUE)
    library.titles({"MMSID": "9.91796E+15"})
    assert "turned into a number" in desk.read("/")


def test_an_issue_whose_folders_are_gone_still_shows_its_history(library, visit):
    library.deliver(pages(1, 3))
    library.run()
    library.sorted.delete_tree()
    shown = visit().read("/item", id=ISSUE)
    assert ("Check its name, and that it is mounted" in shown, "2 files sorted" in shown) == (True, True)


def test_packaging_again_takes_an_issue_with_no_files_off_the_list(library, visit):
    library.deliver(pages(1, 3))
    library.run()
    for folder in (library.issue, library.only_review()[1].folder):
        folder.delete_tree()
    said = visit().submit("/repackage", id=ISSUE)
    assert ("has left review" in said, "Nothing needs a person" in said) == (True, True)


TODAY = date(2021, 3, 10)  # a Wednesday


@pytest.mark.parametrize(
    ("days_ago", "late"),
    [
        (range(1, 40), []),
        ([ago for ago in range(1, 40) if ago % 7 != 3], []),
        ([ago for ago in range(1, 40) if ago != 2], [2]),
        ([9, 16, 23, 30], [2]),
        ([9, 16], []),
        ([33, 63, 93], []),
        ([40, 70, 100], [10]),
        (range(40, 100), []),
    ],
    ids=["daily", "never on Sunday", "one missed", "weekly", "new", "monthly", "monthly, late", "ceased"],
)
def test_a_title_is_late_when_it_breaks_its_habit(days_ago, late):
    found = late_titles([IssueKey(TODAY - timedelta(ago), "HBU") for ago in days_ago], TODAY)
    assert [(TODAY - day).days for title in found for day in title.days] == late


def test_the_front_page_names_a_late_title(library, visit):
    missed = date.today() - timedelta(3)
    for weeks in (1, 2, 3):
        library.deliver(pages(1, day=compact(missed - timedelta(7 * weeks))))
    library.run()
    assert f"HBU: {missed:%a} {missed.day} {missed:%b %Y}" in visit().read("/")


def test_the_builders_problems_are_shown_and_settled(disk, visit, monkeypatch):
    builder = BuilderLibrary(disk / "library", monkeypatch)
    builder.configure(ocr=False)
    builder.deliver(files={"1.tif": tiff(), "1.txt": b"Number 000-12-3456"}, title="Payroll")
    sample.deliver(builder.inbound, "not a <BibID>", {"a.mets.xml": b"<mets"})
    builder.poll()
    desk = visit()
    front, listed = desk.read("/"), desk.page("/builder")
    assert ("1 package: refused" in front, "1 item: a possible Social" in front) == (True, True)
    assert ("not a <BibID>" in words(listed), "export it again" in words(listed)) == (True, True)
    assert "who did this" in desk.submit("/builder/retry", 400, package=offered(listed, "Retry"), reason="")
    assert "back in processing" in desk.submit("/builder/retry", package=offered(listed, "Retry"))
    assert (builder.packages(builder.failures), builder.mentions(ONE)) == ([], [])
    item = f"library/{ONE}"
    assert desk.follow(desk.page("/item", id=item), "1.txt").text.strip() == "Number 000-12-3456"
    assert "Nothing needs a person" in desk.submit(
        "/builder/change", id=item, verb="accept", code="POSSIBLE_SSN"
    )
    assert "Payroll" in builder.page()
    assert "edited Ana SSN flag cleared for 1.txt. So it is" in desk.read("/item", id=item)


def test_pending_work_is_listed(disk, visit, monkeypatch):
    builder = BuilderLibrary(disk / "library", monkeypatch)
    builder.configure(ocr=False, solr_documents="http://127.0.0.1:1/a", solr_pages="http://127.0.0.1:1/b")
    builder.deliver(title="Charts")
    builder.poll()
    desk = visit()
    assert ("1 item: not yet in Solr" in desk.read("/"), "Charts" in desk.read("/builder")) == (True, True)


def test_a_held_export_is_compared_downloaded_and_allowed(disk, visit):
    collection = Collection(disk)
    collection.put([specimen(0, "gone"), *map(specimen, range(1, 6))]).export("dwca", "--scheduled")
    [released] = [file.location.read_bytes() for file in disk.walk(lambda name: name.endswith(".zip"))]
    collection.put([specimen(0, "gone")]).export("dwca", "--scheduled", status=1)
    desk = visit()
    assert "1 export: held back" in desk.read("/")
    row = "5 missing. 6 5 removed in a file of 1 record that is not published 1 problem"
    assert row in desk.read("/exports")
    [item] = [one["id"] for one in desk.get("/items.json").json()]
    shown = desk.page("/item", id=item)
    assert (words(shown).count("removedmissingC-"), "has no record" in words(shown)) == (5, True)
    assert desk.follow(shown.find(".//dd[@class='links']"), ".zip").content == released
    assert desk.follow(shown, "changes.csv").text.count("removed") == 5
    desk.submit("/exports/allow", id=item)
    assert "held back" not in desk.read("/")
    last = desk.get("/item.json", params={"id": item}).json()["history"][-1]
    assert (last["name"], last["agent"], last["report"]["why"]) == ("allowed", "Ana", "So it is")
    collection.export("dwca", "--scheduled")
    assert len(desk.page("/item", id=item).xpath("//*[@aria-label='Releases']//tbody/tr")) == 2


def test_the_products_of_a_held_export_are_allowed_and_taken_back_together(disk, visit):
    collection = Collection(disk).put([specimen(1, "a")], [image("a")])
    collection.export()
    collection.put([specimen(1, "a")]).export(status=1)
    desk = visit()
    item, *others = [one["id"] for one in desk.get("/items.json").json()]
    desk.submit("/items/change", id=others[0], verb="restart")
    desk.submit("/items/change", id=others[1], verb="hold")
    assert desk.read("/exports").count("on hold") == 1
    said = desk.read("/item", id=item)
    assert all(text in said for text in ("Multimedia loses 1 of 1 row", "Allow all 3", "hold is released"))
    desk.submit("/exports/allow", id=item)
    assert desk.read("/exports").count("allowed for the next run") == 3
    desk.submit("/exports/allow", id=others[0], take_back="true")
    assert desk.read("/exports").count("held back") == 3


@pytest.mark.parametrize(
    "is_large", [False, True], ids=["counted for each page", "counted in the background"]
)
def test_the_monitor_counts_pages_explains_and_restarts(ledger, visit, monkeypatch, is_large):
    if is_large:
        monkeypatch.setattr(census_cache, "QUICK_SECONDS", 0)
        monkeypatch.setattr(census, "MOST_IDS", 20)
    items.install(monkeypatch, STEP)
    ids = items.add(ledger, 130)
    for item in ids[10:]:
        ledger.record(item, "seen")
    for item in ids[10:13]:
        ledger.record(item, "step", success=False, note="No.")
    desk = visit()
    [counts] = [one for one in desk.get("/components.json").json() if one["name"] == "step"]
    assert (counts["due"], counts["waiting"], counts["failed"]) == (117, 10, 3)
    assert "Takes a step. 117 0 0 10 0 3 0 0" in desk.read("/components")
    listed, shown = [], desk.page("/items", component="step", state="due")
    while True:
        listed += shown.xpath("//input[@name='id']/@value")
        if not (following := shown.xpath("//a[@rel='next']/@href")):
            break
        shown = desk.page(following[0])
    assert listed == ids[13:]
    assert (
        desk.page("/items", search="ITEM-0012", type="thing").xpath("//input[@name='id']/@value") == ids[120:]
    )
    ledger.put("item-00125a")
    assert desk.page("/items", search="m-00125").xpath("//input[@name='id']/@value") == [
        ids[125],
        "item-00125a",
    ]
    assert len(desk.get("/items.csv?state=failed").text.splitlines()) == 4
    assert "past_successful: seen has not succeeded" in desk.read("/item", id=ids[0])
    assert "3 Items: step failed" in desk.read("/")
    families = text_string_to_metric_families(desk.get("/metrics").text)
    samples = {(one.name, *one.labels.values()): one.value for family in families for one in family.samples}
    assert samples["stackroom_component_items", "step", "due"] == 117

    preview = desk.submit("/items/change?component=step&state=failed", verb="restart", everything=True)
    assert ("Restart 3 Items?" in preview, "3 Items: step failed" in desk.read("/")) == (True, True)
    form = {"previewed": "\r\n".join(ids[10:12]), "shown": digests(desk.result)}
    assert "2 Items restarted" in desk.submit("/items/change", verb="restart", **form)
    assert "1 Item: step failed" in desk.read("/")
    assert [event.agent for event in ledger.history(ids[10])][-1] == "Ana"


def test_an_event_links_to_its_prefect_run(visit, monkeypatch):
    monkeypatch.setenv("STACKROOM_DESK__PREFECT_URL", "https://prefect.example.org/")
    with open_ledger(run="1234") as ledger:
        ledger.update([ItemUpdate("a", new_events=[IdempotentEvent("delivered")])])
    links = visit().page("/item", id="a").xpath("//a[.='Prefect run']/@href")
    assert links == ["https://prefect.example.org/runs/flow-run/1234"]
