from datetime import date
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tasks.common.dates import parse_date
from tasks.common.errors import UsageError
from tasks.common.settings import load_settings
from tests.support.commands import stackroom
from tests.support.library import BUGLE, pages, sips


def test_a_variable_outranks_the_file_and_a_flag_outranks_both(library, monkeypatch):
    names = "ftp", "sorted", "ready", "review", "spreadsheet"
    Path("stackroom.toml").write_text(
        "\n".join(["[newspapers]", *(f'{name} = "{getattr(library, name)}"' for name in names)])
    )
    library.deliver(pages(1))
    stackroom("newspapers", "run")
    monkeypatch.setenv("STACKROOM_NEWSPAPERS__READY", str(library.root / "variable"))
    stackroom("newspapers", "run")
    stackroom("newspapers", "run", "--ready", library.root / "flag")
    assert list(sips(library.root)) == [f"{folder}/{BUGLE}" for folder in ("flag", "ready", "variable")]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_file_is_read_as_editors_save_it(home, encoding):
    text = 'Threads = "8"\r\n[Newspapers]\r\nftp = "/Māori"\r\nunlabelled-editions = "TAB, NEL"\r\n'
    (home / "stackroom.toml").write_bytes(text.encode(encoding))
    settings = load_settings()
    assert (settings.threads, settings.newspapers.ftp) == (8, "/Māori")
    assert settings.newspapers.unlabelled_editions == ["TAB", "NEL"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("threads = 0", "threads"),
        ("[newspapers]\nredy = 'hush'", "newspapers.redy: no such name"),
        ("ftp = 'hush'", "ftp: no such name"),
        ("threads = hush", "not valid TOML"),
    ],
)
def test_a_wrong_setting_is_named_without_its_value(home, text, message):
    (home / "stackroom.toml").write_text(text)
    with pytest.raises(UsageError, match=message) as caught:
        load_settings()
    assert "hush" not in str(caught.value)


@given(
    st.dates(date(1900, 1, 1), date(2099, 12, 31)),
    st.sampled_from(["%Y-%m-%d", "%Y%m%d", "%Y/%m/%d", "%d %B %Y", "%b %d, %Y", "%Y-%m-%d 00:00:00"]),
)
def test_a_date_is_read_in_any_spelling_that_names_one_day(day, spelling):
    assert parse_date(day.strftime(spelling)) == day


@given(st.dates(date(1900, 1, 1), date(2099, 12, 31)), st.sampled_from(["%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y"]))
def test_the_order_of_day_and_month_is_never_guessed(day, spelling):
    if day.day > 12 or day.day == day.month:
        assert parse_date(day.strftime(spelling)) == day
    else:
        with pytest.raises(ValueError, match="more than one day"):
            parse_date(day.strftime(spelling))


@pytest.mark.parametrize("text", ["", "2021", "March 2021", "44260", "2021-02-31", "2021-13-01", "soon"])
def test_what_is_not_a_whole_real_date_is_refused(text):
    with pytest.raises(ValueError, match="yyyy-mm-dd"):
        parse_date(text)
