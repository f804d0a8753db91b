from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tasks.common.dates import parse_date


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


@pytest.mark.parametrize(
    "text", ["2021\u201303\u201304", "2021-03-04Z", "2021-03-04+13:00", "20210304.0", "04-Mar-21"]
)
def test_a_date_is_read_as_other_programs_leave_it(text):
    assert parse_date(text) == date(2021, 3, 4)


@pytest.mark.parametrize("text", ["04-Mar-65", "21-03-04", "Friday March 2021"])
def test_neither_a_century_nor_a_day_is_guessed(text):
    with pytest.raises(ValueError, match="more than one day"):
        parse_date(text)


@given(
    st.lists(st.sampled_from([*"-/.:+, TZ", "2021", "03", "14", "9" * 30, "Mar", "pm", "nan", "\xb2", "\0"]))
)
def test_any_text_is_a_day_of_the_year_it_names_or_is_refused(parts):
    try:
        said = str(parse_date("".join(parts)).year) in "".join(parts).replace("\xb2", "2")
    except ValueError as error:
        said = str(error).endswith("write it as yyyy-mm-dd")
    assert said
