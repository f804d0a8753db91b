"""The pages for browsing, the players, what a page tells search engines, and themes."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from lxml import html

from tasks.builder.dates import iso_date
from tasks.builder.web.colours import contrast, palette
from tests.support.builder import ONE, THREE, TWO, contents, jpeg
from tests.support.commands import is_killed_at


def page(builder, name):
    return html.fromstring((builder.web / name).read_bytes().decode())


def follow(builder, name, text):
    [link] = page(builder, name).xpath("//main//a[normalize-space()=$text]/@href", text=text)
    return link.replace("../", "")


def titles(builder, name):
    return page(builder, name).xpath("//ul[@class='cards']//strong/text()")


def about(subject):
    return {"mods": {"subject/topic": subject}}


@pytest.mark.parametrize(
    ("typed", "read"),
    [
        *((typed, "1914-06-25") for typed in ("1914-06-25", "June 25, 1914", "25.6.1914", "[19140625]")),
        *((typed, "1914") for typed in ("1914", "ca. 1914?", "03/04/1914", "1914-1918", "1914-02-30")),
        ("1914-06", "1914-06"),
        ("1880s", "1880"),
        *((typed, "") for typed in ("", "n.d.", "25/06/14", "19--")),
    ],
)
def test_a_date_gives_only_what_is_certain(typed, read):
    assert iso_date(typed) == read


@given(*[st.binary(min_size=3, max_size=3).map(lambda rgb: f"#{rgb.hex()}")] * 2)
def test_text_can_be_read_whatever_the_colours(header, accent):
    colours = palette(header, accent)
    pairs = (header, colours.on_header), ("#efeae1", colours.light_accent), ("#2b2925", colours.dark_accent)
    assert min(contrast(*pair) for pair in pairs) >= 4.5


def test_a_subject_lists_its_public_items_however_it_is_spelt(builder):
    builder.deliver(ONE, {}, "Sails", **about("Ships"))
    builder.deliver(TWO, {}, "Anchors", **about("ships."))
    builder.deliver(THREE, {}, "Closed", visibility=-1, **about("Smuggling"))
    builder.poll()
    builder.run("feeds")
    ships = follow(builder, "browse/subjects.html", "Ships")
    assert (titles(builder, ships), builder.serving("Smuggling")) == (["Anchors", "Sails"], [])
    assert ships in builder.page(TWO)

    untouched = (builder.web / ships).stat()
    builder.run("set", THREE, "--visibility=public")
    assert (builder.web / ships).stat() == untouched
    builder.load(THREE, {}, "Closed", status="METADATA_UPDATE", **about("Trade"))
    assert [name for name in contents(builder.web) if "smuggling" in name] + builder.serving(
        "Smuggling"
    ) == []


@pytest.mark.slow
def test_a_page_that_was_written_before_a_kill_does_not_keep_a_withdrawn_item(builder):
    builder.load(ONE, {}, "Sails", **about("Ships"))
    builder.load(TWO, {}, "Anchors", visibility=-1, **about("Ships"))
    builder.run("feeds")
    ships = follow(builder, "browse/subjects.html", "Ships")
    builder.load(THREE, {}, "Masts", **about("Ships"))
    for write in range(1, 200):
        assert is_killed_at(write, builder.arguments("feeds"))
        if "Masts" in titles(builder, ships):
            break
    builder.run("set", THREE, "--dark")
    assert (titles(builder, ships), builder.mentions(THREE)) == (["Sails"], [])


@pytest.mark.slow
def test_a_serial_has_a_calendar_for_each_year(builder, ledger):
    days = ("1914-06-25", "June 25, 1914", "1914-08-01", "1915", "")
    for number, day in enumerate(days, 1):
        mods = {"genre": "newspaper", "originInfo/dateIssued": day}
        builder.deliver(f"TE00000001_{number:05}", {}, "The Bugle", mods=mods)
    builder.poll()
    builder.run("feeds")
    latest = follow(builder, "index.html", "The Bugle")
    assert page(builder, latest).xpath("//nav[@aria-label='Years']/a/text()") == ["Undated", "1914", "1915"]
    year = page(builder, follow(builder, latest, "1914"))
    assert [(day.get("aria-label"), day.get("href")) for day in year.xpath("//td/a")] == [
        ("25 June 1914, 2 issues", "#TE00000001_00001"),
        ("1 August 1914, 1 issue", "../../TE/00/00/00/01/TE00000001_00003.html"),
    ]
    assert year.xpath("count(//td[a='25']/preceding-sibling::td)") == 3  # it was a Thursday
    builder.run("set", "TE00000001_00004", "--dark")
    assert [name for name in contents(builder.web) if "1915" in name] + builder.serving("-1915.html") == []


def test_a_page_has_players_a_citation_and_schema_org(builder):
    sound = b"ID3" + bytes(range(200))
    files = {"talk.mp3": sound, "talk.flac": 2 * sound, "talk.en.vtt": b"WEBVTT\n", "film.avi": sound}
    mods = {"name/namePart": "Pilot, Ann", "originInfo/dateIssued": "3 May 1971"}
    builder.load(files=files, title="A talk </script>", mods=mods)
    shown = html.fromstring(builder.page())
    played = shown.xpath("//audio/@src | //video/@src | //track/@src")
    assert [source.rpartition("/")[2] for source in played] == ["talk.mp3", "talk.en.vtt"]
    assert shown.xpath("//*[@class='citation']/text()") == [
        "Pilot, Ann. A talk </script>. 3 May 1971. Digital Collections. http://localhost:8000/TE00000001/00001"
    ]
    data = json.loads(shown.xpath("//script[@type='application/ld+json']/text()")[0])
    assert (data["@type"], data["name"], data["datePublished"]) == ("Book", "A talk </script>", "1971-05-03")


@pytest.mark.slow
def test_a_withdrawn_page_leaves_the_front_page_and_no_picture_comes_from_elsewhere(builder):
    builder.load(files={"1.jpg": jpeg(1), "2.jpg": jpeg(2)})
    builder.run("feeds")
    pictures = lambda: {one.rpartition("/")[2] for one in page(builder, "index.html").xpath("//img/@src")}  # noqa: E731
    assert pictures() == {"1.jpg"}
    builder.run("set", ONE, "--withdraw-page=1")
    assert "1.jpg" not in pictures()
    builder.run("set", ONE, "--thumbnail=https://elsewhere.example/a.jpg")
    assert [name for name in builder.serving("elsewhere.example") if name.endswith(".html")] == []


@pytest.mark.slow
def test_a_theme_changes_every_page_and_a_faulty_one_is_named(builder, tmp_path):
    builder.load(files={})
    (theme := tmp_path / "theme").mkdir()
    (theme / "assets").mkdir()
    (theme / "assets/font.woff2").write_bytes(b"font")
    (theme / "custom.css").write_text("h1 { color: teal }")
    footer = '{% extends "stackroom/base.html" %}\n{% block footer %}Open on Mondays{% endblock %}'
    (theme / "base.html").write_text(footer)
    (logo := tmp_path / "Crest.SVG").write_text("<svg/>")
    builder.configure(theme=str(theme), logo=str(logo), colour="Navy")
    builder.poll()
    builder.run("feeds")
    public = contents(builder.web)
    assert {name for name in public if name.endswith(".html")} - set(builder.serving("Open on Mondays")) == {
        "TE00000001/00001/index.html"
    }
    assert (b"color: teal" in public["style.css"], b"--header: #000080" in public["style.css"]) == (
        True,
        True,
    )
    assert (public["assets/logo.svg"], public["assets/font.woff2"]) == (b"<svg/>", b"font")

    (theme / "base.html").write_text(footer + "\n{% if %}")
    assert "base.html fails in line 3" in builder.poll(status=2).out
    (theme / "base.html").write_text(footer.replace("Mondays", "{{ hours }}"))
    assert "base.html fails in line 2" in builder.poll(status=2).out
    builder.configure(theme="", logo="")
    builder.poll()
    builder.run("feeds")
    assert (builder.serving("Open on"), (builder.web / "assets/logo.svg").exists()) == ([], False)
