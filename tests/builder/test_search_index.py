"""The search index follows the web."""

import json
import random
import shutil
from pathlib import Path

import pytest

from tasks.builder.web.search import index
from tasks.builder.web.search.words import words_of
from tasks.common.errors import StackroomError
from tests.support.builder import ONE, THREE, TWO, contents, jpeg
from tests.support.site_search import findable, indexed_words, segments


def pages(*texts):
    pairs = ({f"{page}.jpg": jpeg(page), f"{page}.txt": text.encode()} for page, text in enumerate(texts, 1))
    return {name: data for pair in pairs for name, data in pair.items()}


def long_text(seed):
    """More than a small segment holds."""
    return " ".join(f"w{number}" for number in random.Random(seed).choices(range(9000), k=14_000))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("The HARBOUR's café, 1914-18.", "the harbour s cafe 1914 18"),
        ("Waſſer Straße ﬁrſt Æsop Łódź Fuͤrst İstanbul", "wasser strasse first aesop lodz furst istanbul"),  # noqa: RUF001
        (
            "har-\nbour Ha⸗\r\n fen HAR¬\nBOUR Anglo-\nSaxon 1914-\n18",
            "harbour hafen harbour anglo saxon 1914 18",
        ),
        ("ΟΔΟΣ ὁδός Ёлка", "οδοσ οδοσ елка"),
        ("المَكْتَبَة أحمد שָׁלוֹם Hawaiʻi", "المكتبه احمد שלום hawaii"),  # noqa: RUF001
        ("東京ガス2号 ｶﾞｽ 서울 हिन्दी", "東 京 ガ ス 2 号 ガ ス 서 울 हिन्दी"),
    ],
)
def test_words_are_compared_as_people_type_them(text, words):
    assert words_of(text) == words.split()


@pytest.mark.slow
def test_what_leaves_the_web_leaves_every_file_of_the_index(any_builder):
    builder, web = any_builder, any_builder.web
    builder.load(ONE, pages("Kept", "Zebra"), mods={"subject/topic": "Ibis"})
    assert len((web / "search").walk()) == 2
    builder.load(TWO, pages(long_text(1), "Quagga"), title="Okapi", aggregations=["SECRET"])
    found = findable(web)
    assert [found[word] for word in ("zebra", "ibis", "quagga")] == [[(ONE, 2)], [(ONE, 0)], [(TWO, 2)]]
    builder.run("set", ONE, "--withdraw=2.jpg")
    builder.run("set", TWO, "--visibility=private")
    assert indexed_words(web) & {"kept", "zebra", "quagga", "okapi"} == {"kept"}
    assert builder.mentions(TWO) == builder.serving("Zebra") == builder.serving("Okapi") == []
    assert b"secret" not in (web / "search/index.json").read_bytes().lower()
    builder.deliver(ONE, {}, status="DELETE")
    builder.poll()
    assert list(contents(web / "search")) == ["index.json"]


def test_what_is_for_staff_is_not_indexed(builder):
    builder.load_with('<mods:note type="internal">Zebra</mods:note><mods:note>Quagga</mods:note>')
    assert indexed_words(builder.web) & {"zebra", "quagga"} == {"quagga"}


@pytest.mark.slow
def test_a_page_is_withdrawn_from_the_index_even_if_its_item_cannot_be_shown_anew(builder, monkeypatch):
    def fail(*_):
        raise StackroomError("The disk is full.", "Make room.")

    builder.load(ONE, pages("Kept", "Zebra"))
    monkeypatch.setattr("flows.runtime.retries.SYSTEM_FAULTS.delays", ())
    monkeypatch.setattr("tasks.builder.web.items.present", fail)
    builder.run("set", ONE, "--withdraw=2.jpg", status=1)
    assert "zebra" not in indexed_words(builder.web)


@pytest.mark.slow
def test_a_new_item_and_a_change_leave_the_full_segments_of_others_alone(builder, monkeypatch):
    monkeypatch.setattr(index, "FULL_BYTES", 70_000)
    builder.load(ONE, pages(long_text(1)))
    [first] = segments(builder.web)
    builder.load(TWO, pages(long_text(2)))
    builder.load(THREE, pages("Zebra"))
    builder.run("set", TWO, "--dark")
    builder.configure(system_name="Another name")
    builder.poll()
    assert (segments(builder.web)[0], len(segments(builder.web))) == (first, 2)


def lose_the_folder(search, _):
    shutil.rmtree(search)


def cut_the_list(search, _):
    (search / "index.json").write_bytes(b'{"form')


def change_the_list(search, _):
    listed = search / "index.json"
    listed.write_text(listed.read_text().replace('"text_blocks":', '"text_blocks":1'))


def change_a_bit(search, _):
    file = next(search.glob("*/texts-1.json.gz"))
    file.write_bytes(file.read_bytes().replace(b"a", b"c", 1))


def lose_a_block_of_words(search, _):
    next(search.glob("*/words-1.json.gz")).unlink()


def restore_an_older_one(search, older):
    shutil.rmtree(search)
    shutil.copytree(older, search)


def copy_an_older_one_over_it(search, older):
    shutil.copytree(older, search, dirs_exist_ok=True)
    shutil.copy(next(older.glob("*/texts-0.json.gz")), search / "stray.json.gz")


@pytest.mark.slow
def test_a_damaged_or_older_index_is_mended(builder, tmp_path):
    builder.deliver(TWO, pages("Okapi"))
    builder.deliver(ONE, pages("Kept", "Zebra", long_text(1)))
    builder.poll()
    search = Path(str(builder.web / "search"))
    older = shutil.copytree(search, tmp_path / "older")
    builder.run("set", ONE, "--withdraw=2.jpg")
    builder.run("set", TWO, "--dark")
    sound = contents(builder.web / "search")
    for harm in (
        *(lose_the_folder, cut_the_list, change_the_list, change_a_bit, lose_a_block_of_words),
        *(restore_an_older_one, copy_an_older_one_over_it),
    ):
        harm(search, older)
        builder.run("start-of-day")
        assert contents(builder.web / "search") == sound, harm.__name__
    for harm, item in ((lose_the_folder, THREE), (change_a_bit, "TE00000004_00001")):
        harm(search, older)
        builder.load(item, pages(f"Quagga {long_text(2)}"))
        found = findable(builder.web)
        assert (found["kept"], found["quagga"][-1]) == ([(ONE, 1)], (item, 1)), harm.__name__


@pytest.mark.slow
def test_the_index_has_the_names_and_nesting_of_the_aggregations_that_are_public(builder):
    builder.load(aggregations=["MAPS"])
    builder.run("aggregation", "unused", "--name", "Not yet announced")
    builder.run("aggregation", "maps", "--parents", "local")
    assert json.loads((builder.web / "search/index.json").read_bytes())["collections"] == {
        "local": {"name": "LOCAL", "parents": []},
        "maps": {"name": "MAPS", "parents": ["local"]},
    }
