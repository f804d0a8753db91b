"""Signing in and out, sessions that expire, and people who may only read."""

import time
from types import SimpleNamespace

import pytest
from lxml import html

from flows.desk import sessions
from tests.support.commands import stackroom
from tests.support.deciding import ISSUE, states
from tests.support.desk import FORMS, digests
from tests.support.library import pages

PASSWORD = "correct horse battery"
BROWSER = {"Accept": "text/html,*/*"}


@pytest.fixture(autouse=True)
def accounts(monkeypatch):
    for name in ("MERE", "TUI"):
        monkeypatch.setenv(f"STACKROOM_DESK__PASSWORDS__{name}", PASSWORD)
    monkeypatch.setenv("STACKROOM_DESK__READERS", "Tui")


def test_a_person_signs_in_lands_where_they_were_going_and_signs_out(visit):
    desk = visit(headers=BROWSER)
    asked = desk.get("/items?search=a+b")
    assert (asked.url.path, asked.url.params["back"]) == ("/sign-in", "/items?search=a+b")
    assert desk.get("/static/desk.css").status_code == 200
    wrong = desk.sign_in("mere", "not the password")
    assert (wrong.status_code, "not the password" in wrong.text) == (403, False)
    assert desk.sign_in("Mere", PASSWORD, back="/items?search=a+b").url.path == "/items"
    assert desk.get("/items.csv").headers["content-type"].startswith("text/csv")
    session = desk.cookies["stackroom_session"]
    assert "You are signed out" in desk.submit("/sign-out", shown="")
    desk.cookies.set("stackroom_session", session)
    assert [desk.get(path, auth=("mere", PASSWORD)).url.path for path in ("/", "/items.csv")] == [
        "/sign-in"
    ] * 2
    desk.cookies.clear()
    assert desk.sign_in("mere", PASSWORD, back="//other.example/").url.path == "/"


def test_a_form_sent_after_its_session_expired_is_not_taken(library, visit, monkeypatch):
    library.deliver(pages(1, 3))
    library.run()
    monkeypatch.setenv("STACKROOM_DESK__SESSION_HOURS", "1")
    now = time.time()
    monkeypatch.setattr(sessions, "time", SimpleNamespace(time=lambda: now))
    desk = visit(headers=BROWSER)
    shown = digests(html.fromstring(desk.sign_in("mere", PASSWORD, back=f"/item?id={ISSUE}").text))
    assert shown
    now += 3601
    assert "that form was not taken" in desk.submit("/decide", id=ISSUE, answer="accept-gap", shown=shown)
    assert states() == []


def test_guesses_at_the_page_and_from_scripts_count_together(visit):
    desk = visit()
    for number in range(5):
        desk.sign_in("mere", str(number))
        desk.get("/metrics", auth=("mere", str(number)))
    assert desk.sign_in("mere", PASSWORD).status_code == 429


def test_scripts_still_send_their_password_with_each_request(visit):
    for path in ("/metrics", "/items.csv", "/components.json"):
        desk = visit(headers=BROWSER)
        assert desk.get(path).headers["www-authenticate"].startswith("Basic")
        assert desk.get(path, auth=("tui", PASSWORD)).url.path == path
    assert desk.get("/health").json() == {"status": "ok"}


def test_a_reader_sees_everything_and_can_send_no_form(library, visit):
    library.deliver(pages(1, 3))
    library.run()
    desk = visit(headers=BROWSER)
    desk.sign_in("tui", PASSWORD)
    for path in (f"/item?id={ISSUE}", "/items", "/review?event=packaged&code=MISSING_SEQUENCE_FILES"):
        shown = desk.page(path)
        assert "Bugle, 5 March 2021" in shown.text_content()
        assert shown.xpath("//main//form[@method='post']//button[not(@hidden)]") == []
    for path in set(FORMS) - {"/sign-in", "/sign-out"}:
        assert "not change anything" in desk.submit(path, 403, id=ISSUE, answer="accept-gap")
    assert states() == []


def test_a_proxy_can_name_a_reader_and_have_its_own_sign_out(visit, monkeypatch):
    for name, value in {"USER_HEADER": "X-User", "PROXIES": "127.0.0.1", "SIGN_OUT_URL": "/out"}.items():
        monkeypatch.setenv(f"STACKROOM_DESK__{name}", value)
    desk = visit(headers={"X-User": "TUI"})
    assert desk.page("/").xpath("//a[.='Sign out']/@href") == ["/out"]
    assert "not change anything" in desk.submit("/repackage", 403)


def test_a_reader_with_no_password_is_a_mistake(monkeypatch):
    monkeypatch.setenv("STACKROOM_DESK__READERS", "tiu")
    assert "desk.readers names tiu" in stackroom("desk", "--port=0", status=2).err
