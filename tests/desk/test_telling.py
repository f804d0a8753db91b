"""Pages say what happened and where things are, and nothing else."""

from flows.desk.titles import TitleIndex
from tasks.items.ledger import open_ledger
from tests.support.commands import stackroom
from tests.support.deciding import ISSUE, TITLE, decide, states, undo
from tests.support.desk import digests
from tests.support.library import BUGLE, DAY, page, pages, sips

UNKNOWN, ZED = f"newspapers/unsorted/UNKNOWN-TITLE-CODE/{DAY}/ZZZ", f"newspapers/{DAY}/ZZZ"
NAMELESS = "newspapers/unsorted/UNKNOWN-TITLE-CODE/UNKNOWN-DATE"


def is_good_news(desk):
    return bool(desk.result.xpath("//*[@class='notice good']"))


def test_packaging_an_unknown_title_again_says_why_nothing_was_packaged(library, visit):
    library.deliver(pages(1, 2, block="ZZZED1"))
    library.run()
    desk = visit()
    said = desk.submit("/repackage", id=UNKNOWN)
    assert "2 files not packaged. The spreadsheet has no title with the code ZZZ" in said
    library.titles({"title_code": "ZZZ"})
    assert "the next run sorts them" in desk.submit("/repackage", id=UNKNOWN)
    assert (is_good_news(desk), sips(library.ready)) == (False, {})


def test_a_second_undo_says_that_it_did_nothing(library, visit):
    library.deliver(pages(1, 3))
    library.run()
    decide("accept-gap")
    desk = visit()
    form = {
        "id": ISSUE,
        "number": 3,
        "rosetta_is_paused": "true",
        "shown": digests(desk.page("/item", id=ISSUE)),
    }
    assert ("undid #3" in desk.submit("/undo", **form), is_good_news(desk)) == (True, True)
    said = desk.submit("/undo", **form)
    assert ("#3 was already undone" in said, "undid" in said, is_good_news(desk)) == (True, False, False)


def test_an_issue_tells_of_the_title_that_it_was_built_on_and_is_not_packaged_once_that_is_undone(
    library, visit
):
    library.deliver(pages(1, 2, block="ZZZED1"))
    library.run()
    desk = visit()
    title = {
        "answer": "set-title",
        "mmsid": TITLE[1],
        "title": TITLE[3],
        "access": "200",
        "cause": "UNKNOWN_TITLE_CODE",
    }
    listed = digests(desk.page("/review", event="sorted", code="UNKNOWN_TITLE_CODE"))
    said = desk.submit("/decide", id=UNKNOWN, shown=listed, **title)
    assert ("1 of 1 issue reached ready" in said, "1 issue packaged" in said) == (True, True)
    undo(UNKNOWN)
    history = desk.page("/item", id=ZED).xpath("//*[@aria-label='History']")[0].text_content()
    for text in (history, desk.get("/item.csv", params={"id": ZED}).text):
        assert (text.count("Set the title Zed & Co"), "Undid #" in text, UNKNOWN in text) == (2, True, True)
    with open_ledger() as ledger:
        before = ledger.history(ZED)
        library.run()
        assert ledger.history(ZED) == before
    assert "issue packaged" not in desk.read("/")
    assert stackroom("items", "list", "--succeeded=packaged", "--json").summary == []
    decide("set-title", *TITLE, item=UNKNOWN)
    assert "1 issue packaged" in desk.read("/")


def test_a_name_with_two_spaces_is_picked_and_its_rename_is_in_the_issues_history(library, visit):
    library.deliver([*pages(1, 3), "page  two.pdf", "page two.pdf"])
    library.run()
    desk = visit()
    [picked, _] = desk.page("/item", id=NAMELESS).xpath("//select[@name='file']/option/@value")
    desk.submit("/decide", id=NAMELESS, answer="rename", file=picked, name=page(2))
    assert states() == ["stands"]
    assert "Corrected page  two.pdf" in desk.get("/item.csv", params={"id": ISSUE}).text


def test_a_path_in_ready_is_shown_only_while_the_sip_is_there(library, visit):
    library.deliver(pages(1, 3))
    library.run()
    desk = visit()

    def place():
        return desk.page("/item", id=ISSUE).xpath("string(//section[ol]/h2/small)")

    assert place().startswith("review/missing-file-sequences/")
    stackroom("items", "hold", ISSUE)
    decide("accept-gap")
    assert place() == "not packaged yet"
    stackroom("items", "release", ISSUE)
    library.run()
    assert place() == f"ready/{BUGLE}"
    library.ingest()
    library.do("file", "--move")
    assert place().startswith(f"filed in {library.filed}/")


def test_search_finds_titles_in_any_case_and_without_their_accents(ledger, library, visit):
    library.titles({"title_parent": "Te Karere Māori"})
    library.deliver(pages(1, 2))
    library.run()
    desk = visit()

    def found(text):
        listed = desk.page("/items", search=text).xpath("//input[@name='id']/@value")
        assert [one["id"] for one in desk.get("/items.json", params={"search": text}).json()] == listed
        return listed

    assert (found("karere MAORI"), found("hbu"), found("parent"), found("%")) == ([ISSUE], [ISSUE], [], [])
    ledger.put("library/A", content={"title": "Māori place names", "ready": 1})
    assert found("māori") == ["library/A", ISSUE]
    ledger.put("library/A", content={"title": "Charts"})
    assert (found("māori"), found("chart")) == ([ISSUE], ["library/A"])


def test_search_finds_letters_with_strokes_and_ligatures_as_they_are_typed(ledger):
    typed = {
        "Łódź": "lodz",
        "Tromsø": "TROMSO",
        "Đà Nẵng": "da nang",
        "Ærø": "aero",
        "Þórður": "thordur",
        "Diyarbak\u0131r": "diyarbakir",
        "Hawai\u02bbi": "hawai'i",
        "Œuvres": "oeuvres",
        "Straße": "strasse",
        "Москва": "москва",
    }
    for number, title in enumerate(typed):
        ledger.put(f"library/{number}", content={"title": title})
    index = TitleIndex(ledger.database)
    for number, (title, text) in enumerate(typed.items()):
        assert index.find(text) == index.find(title) == [f"library/{number}"]


def test_the_servers_account_is_not_offered_as_a_name(ledger, visit):
    ledger.put("a")
    assert visit().page("/item", id="a").xpath("//input[@name='by']/@value") == [""]
