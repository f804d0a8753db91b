"""Bytes from users, as text and as XML."""

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from tasks.common import safe_xml
from tasks.common.text import decode


@given(
    st.text(st.characters(codec="utf-8", exclude_characters="\ufeff")),
    st.sampled_from(["utf-8", "utf-8-sig"]),
)
@example("M\u0101ori\0", "utf-8")
@example("\xd9", "utf-8")
def test_utf_8_is_never_taken_for_anything_else(text, encoding):
    assert decode(text.encode(encoding), "It") == text


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-32"])
def test_untidy_text_is_read_in_the_other_encodings(encoding):
    text = "\x0c ~^ \xa35 \u2022\u2022 caf\xe9 |;: \u201c\xbd\u201d"
    assert decode(text.encode(encoding), "It") == text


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
