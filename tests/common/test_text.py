"""Bytes from users, as text and as XML."""

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from tasks.common.errors import UsageError
from tasks.common.formats import safe_xml
from tasks.common.text import decode, read_text


@settings(derandomize=True)
@given(
    st.text(st.characters(codec="utf-8", exclude_characters="\ufeff")),
    st.sampled_from(["utf-8", "utf-8-sig"]),
)
@example("M\u0101ori\0", "utf-8")
@example("\xd9", "utf-8")
@example("a,b\r\n1,2\r\n\x1a", "utf-8")
@example("Page 1\0\0\0\0\0\0\0\0", "utf-8")
@example("%PDF-1.4 is a format, d\xe9j\xe0 vu", "utf-8")
@example('<meta charset="windows-1251">caf\xe9', "utf-8")
@example("a+AGE-b ~{ab~}", "utf-8")
def test_utf_8_is_never_taken_for_anything_else(text, encoding):
    assert decode(text.encode(encoding), "It") == text


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-32"])
def test_untidy_text_is_read_in_the_other_encodings(encoding):
    text = "\x0c ~^ \xa35 \u2022\u2022 caf\xe9 |;: \u201c\xbd\u201d"
    assert decode(text.encode(encoding), "It") == text


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("Привет, это старая газета из Москвы.", "cp1251"),
        ("Привет, это старая газета из Москвы.", "koi8-r"),
        ("Zażółć gęślą jaźń w Łodzi", "cp1250"),
        ("これは古い新聞です。今日は天気がいいです。", "cp932"),
        ("Le café de la gare a été fermé après la fête.", "mac-roman"),
        ("Le café de la gare a été fermé après la fête.", "cp850"),
        ("Die Größe der Häuser überraschte die Bürger der Stadt.", "cp850"),
        ("Müller wohnt in Köln.", "cp850"),
        ("Müller wohnt in Köln.", "cp1252"),
        ("Number 123-45-6789", "utf-16-le"),
        ("Plain", "utf-8"),
        ("\x0c", "utf-8"),
        ("", "utf-8"),
    ],
)
def test_the_encoding_that_was_taken_is_named(text, encoding):
    assert read_text(text.encode(encoding)) == (text, encoding)


@pytest.mark.parametrize("rows_above", [0, 10_000])
@pytest.mark.parametrize(
    "title", ["Mañana", "où", "È vero", "Tromsø", "Brontë", "£5 Weekly", "Ça va", "Così"]
)
def test_a_western_spreadsheet_with_one_accent_stays_western(title, rows_above):
    text = "title_code;title_parent\r\n" + "DOM;The Dominion Post\r\n" * rows_above + f"ABC;{title}\r\n"
    assert read_text(text.encode("cp1252")) == (text, "cp1252")


def test_what_is_no_text_is_refused_by_name():
    with pytest.raises(UsageError, match=r"page\.txt is not a text file"):
        decode(b"\x89PNG\r\n\x1a\n" + bytes(range(256)), "page.txt")


def declared(encoding):
    return f'<?xml version="1.0" encoding="{encoding}"?><a>caf\xe9</a>'


@pytest.mark.parametrize(
    "data",
    [
        declared("ISO-8859-1").encode("latin-1"),
        declared("ISO-8859-1").encode("utf-8-sig"),
        declared("utf-16").encode("utf-8-sig"),
        declared("utf-8").encode("utf-16"),
        f"\r\n {declared('utf-8')}".encode("utf-8-sig"),
    ],
)
def test_xml_is_read_as_an_editor_saved_it(data):
    assert safe_xml.parse(data).text == "caf\xe9"


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (declared("utf-16").encode(), "declares UTF-16"),
        (declared("utf-8").encode("cp1252"), "Save it as UTF-8"),
        (b"<a>R & D</a>", "&amp;"),
        (b"<a>" * 300, "256 levels"),
        (b'<!DOCTYPE a [<!ENTITY e "x">]><a b="&e;"/>', "entities"),
        (b'<!DOCTYPE a SYSTEM "absent.dtd"><a b="&e;"/>', "entities"),
        (b'<!DOCTYPE a SYSTEM "absent.dtd"><a>&e;</a>', "entities"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_xml_is_refused_with_its_cause(data, cause):
    with pytest.raises(safe_xml.BadXmlError, match=cause):
        safe_xml.parse(data)


@pytest.mark.parametrize("stray", [b"\x92s", b"\xe9 ", b"\xc3"])
@pytest.mark.parametrize(
    "text", ["Un café", "Die Größe der Straße", "Привет из Москвы", "これは古い新聞です"]
)
def test_utf_8_with_a_stray_byte_is_refused_and_not_garbled(text, stray):
    with pytest.raises(UsageError, match=f"a.txt is UTF-8, but line 2 .*0x{stray[0]:X}"):
        decode(f"{text}\n".encode() + stray, "a.txt")
