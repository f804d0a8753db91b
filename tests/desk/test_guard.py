"""Who gets in, and what stays text."""

import csv
import io
import os

import pytest

from tasks.common.storage import locate
from tasks.common.text import digest
from tasks.items.ledger import open_ledger
from tests.support.commands import stackroom
from tests.support.desk import FORMS
from tests.support.library import DAY, page, pages, pdf, sips

ISSUE = f"newspapers/{DAY}/HBU"
PASSWORD = "correct horse battery"
HOSTILE = "=1+1<script>alert(1)</script>\"'&"


@pytest.fixture
def gap(library):
    library.deliver(pages(1, 3))
    library.run("--options=do_not_generate_processed_pdf_thumbnails_page")
    return library


def decider():
    with open_ledger() as ledger:
        return [event.agent for event in ledger.history(ISSUE) if event.name == "review_decision"]


@pytest.mark.parametrize(
    ("variables", "message"),
    [
        ({}, "desk.passwords"),
        ({"USER_HEADER": "X-User"}, "desk.proxies"),
        ({"PASSWORDS__ANA": "short"}, "desk.passwords.ana"),
        ({"USER_HEADER": "X-User", "PROXIES": "the proxy"}, "desk.proxies"),
    ],
)
def test_it_refuses_another_address_without_authentication(monkeypatch, variables, message):
    for name, value in variables.items():
        monkeypatch.setenv(f"STACKROOM_DESK__{name}", value)
    assert message in stackroom("desk", "--host=0.0.0.0", "--port=0", status=2).err


def test_a_port_that_is_taken_is_named(visit):
    assert "is taken" in stackroom("desk", f"--port={visit().base_url.port}", status=2).err


def test_it_answers_only_to_its_own_names(visit, monkeypatch):
    monkeypatch.setenv("STACKROOM_DESK__NAMES", "https://Desk.example.org/")
    desk = visit()
    ours, others = (
        ["localhost:9", "[::1]", "DESK.example.org"],
        ["other.example", "localhost.example", "10.1.1.1", "["],
    )
    answers = {name: desk.get("/", headers={"Host": name}).status_code for name in ours + others}
    assert answers == dict.fromkeys(ours, 200) | dict.fromkeys(others, 400)
    assert desk.get("/health", headers={"Host": "10.1.1.1"}).json() == {"status": "ok"}


def test_passwords_say_who_decided_and_guessing_is_slowed(gap, visit, monkeypatch):
    monkeypatch.setenv("STACKROOM_DESK__PASSWORDS__MERE", PASSWORD)
    desk = visit()
    for path in ("/", "/metrics", "/items.csv", f"/item?id={ISSUE}"):
        assert desk.get(path).status_code == 401
    assert desk.get("/", auth=("nobody", "")).status_code == 401
    desk.auth = ("Mere", PASSWORD)
    desk.submit("/decide", id=ISSUE, answer="accept-gap", by="Someone else")
    assert decider() == ["mere"]
    guesses = [desk.get("/", auth=("mere", str(number))).status_code for number in range(11)]
    assert (guesses, desk.get("/").status_code) == ([401] * 10 + [429], 429)


@pytest.mark.parametrize(("proxies", "status"), [("127.0.0.1", 200), ("192.0.2.0/24", 403)])
def test_a_user_header_counts_only_from_the_proxy(gap, visit, monkeypatch, proxies, status):
    monkeypatch.setenv("STACKROOM_DESK__USER_HEADER", "X-User")
    monkeypatch.setenv("STACKROOM_DESK__PROXIES", proxies)
    desk = visit()
    assert desk.get("/").status_code == 403
    desk.headers.update({"X-User": "tui", "X-Forwarded-For": "192.0.2.1"})
    assert desk.get("/").status_code == status
    if status == 200:
        desk.submit("/decide", id=ISSUE, answer="accept-gap")
        assert decider() == ["tui"]


def test_no_form_is_taken_without_its_token_or_from_another_site(gap, visit):
    desk = visit()
    form = {"id": ISSUE, "answer": "accept-gap", "by": "Ana", "reason": "x"}
    assert {desk.post(path, data=form).status_code for path in FORMS} == {403}
    desk.submit("/decide", 403, token="guessed", **form)
    desk.headers["Origin"] = "http://127.0.0.1:1"
    desk.submit("/decide", 403, **form)
    del desk.headers["Origin"]
    desk.submit("/decide", 413, name="x" * 2**20, **form)
    assert "who did this, and why" in desk.submit("/decide", 400, **form | {"reason": " "})
    assert (decider(), sips(gap.ready)) == ([], {})
    assert "Nothing needs a person" in desk.submit("/decide", back="//other.example/", **form)


def test_only_an_items_own_files_are_served(gap, visit):
    gap.deliver(pages(1, 3, day="20210306"))
    gap.run()
    desk, own = visit(), gap.issue / page(1)
    response = desk.get("/file", params={"id": ISSUE, "file": digest(own)})
    assert (response.content, response.headers["content-type"]) == (pdf(page(1)), "application/pdf")
    for other in (
        gap.spreadsheet,
        gap.sorted / f"20210306/HBU/{page(1, day='20210306')}",
        locate(os.devnull),
    ):
        for name in (digest(other), str(other), f"../../../{other.name}"):
            for path in ("/file", "/picture"):
                desk.read(path, 404, id=ISSUE, file=name)
    assert desk.get("/static/%2e%2e/guard.py").status_code == 404


@pytest.mark.slow
def test_names_and_titles_stay_text(library, visit):
    odd = page(1).replace(".pdf", ' <img src=x>"&\udce9.pdf')
    library.titles({"title_parent": HOSTILE})
    library.deliver([odd, page(3), "<b>.pdf"], pdf())
    library.run()
    with open_ledger() as ledger:
        ledger.put(HOSTILE, ["thing"], {HOSTILE: HOSTILE})
        ledger.record(HOSTILE, "step", success=False, note=HOSTILE, agent=HOSTILE)
    desk = visit()
    issue = desk.page("/item", id=ISSUE)
    assert desk.follow(issue, "<img src=x>").content == pdf()
    desk.submit("/decide", id=ISSUE, answer="accept-gap", reason=HOSTILE, by=HOSTILE)
    shown = [issue, desk.page("/"), desk.page("/items", search=HOSTILE), desk.page("/review", event="step")]
    shown += [desk.page("/item", id=item["id"]) for item in desk.get("/items.json").json()]
    shown.append(desk.page("/item", 404, id=f"no {HOSTILE}"))
    assert [page.xpath("//script | //img[@src='x'] | //b[.='.pdf']") for page in shown] == [[]] * len(shown)
    assert HOSTILE in desk.read("/item", id=ISSUE)
    for path in ("/items.csv", f"/item.csv?id={ISSUE}"):
        cells = [cell for row in csv.reader(io.StringIO(desk.get(path).text)) for cell in row]
        assert (f"'{HOSTILE}" in cells, HOSTILE in cells) == (True, False)
