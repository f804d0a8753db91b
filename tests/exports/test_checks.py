"""Each check of a single record: the smallest input that fails it, and sound input that must pass."""

import tempfile
from datetime import UTC, date, datetime
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tasks.common.formats.tables import csv_lines
from tasks.exports import findings
from tasks.exports.checks.dates import recency, span_of
from tasks.exports.checks.product_review import ProductReview
from tasks.exports.database import open_database
from tasks.exports.mapping.decoding import UnreadableError, parse
from tasks.exports.products import ARCHIVE
from tests.support.mapped import mapped
from tests.support.specimens import at, doi, event, identification, image, ods, real, specimen

TODAY = datetime.now(UTC).date()


def problems(*events, media=(), **values):
    found = mapped(specimen(1, ods_hasEvents=list(events), **values), media=media).problems
    assert found["dwca"] <= found["dwc-dp"]
    return found["dwca"]


@pytest.mark.parametrize(
    "text",
    [
        *("1999", "1999-02", "2000-02-29", " 1999-04-03 ", "19990403", "1999-093", "1999-04-03T14:07-06:00"),
        *(
            "2009-02-20T08:40:01.5Z",
            "1900/1909",
            "2007-11-13/15",
            "2007-11-13/12-01",
            "2007-03/05",
            "1999-04-03T24:00",
        ),
        *("2007-03-01T13:00:00Z/2008-05-11T15:30:00Z", "2007-12-14T13:30/15:30"),
        *(f"{TODAY}", f"{TODAY.year}", f"1990/{TODAY.year}", f"1990-01/{TODAY:%Y-%m}"),
    ],
)
def test_a_sound_date_passes(text):
    assert problems(event(dwc_eventDate=text)) == set()


@pytest.mark.parametrize(
    "text",
    [
        *("1999-02-30", "1900-02-29", "1999-13", "1999-00-00", "0000", "1999-366", "1999-04-03T25:00"),
        *("03/04/99", "3 May 1999", "1999-4-3", "1999/04/03", "1999/", "1990-1999", "1999/1990"),
        *("2999-01-01", f"{TODAY.year + 2}", f"1990/{TODAY.year + 2}"),
    ],
)
def test_an_impossible_future_or_non_iso_date_is_listed(text):
    found = problems(
        event(dwc_eventDate=text), ods_hasIdentifications=[identification("Aa", dwc_dateIdentified=text)]
    )
    assert found == {("BAD_DATE", "eventDate"), ("BAD_DATE", "dateIdentified")}


@given(st.text("0123456789-/T:WZ+ ", max_size=24))
def test_any_text_is_a_span_or_has_a_reason(text):
    assert isinstance(recency(text), date)
    try:
        first, last = span_of(text)
    except ValueError as error:
        assert str(error).startswith(("is not", "ends"))  # noqa: PT017
    else:
        assert first <= last


@pytest.mark.parametrize(
    ("text", "parts", "expected"),
    [
        ("1950-01-02", (1950, 1, 2), None),
        ("1950-12-30/1951-01-02", (1951, 1, 1), None),
        ("1950-12-30/1951-01-02", (None, 1, None), None),
        ("1950", (1950, 6, 3), None),
        (None, (None, 2, 29), None),
        ("1950-01-02", (1850, None, None), ("DATES_DISAGREE", "year")),
        ("1950-01-02", (1950, 2, 1), ("DATES_DISAGREE", "month")),
        ("1950-01-02", (None, None, 3), ("DATES_DISAGREE", "day")),
        (None, (1950, 13, None), ("BAD_DATE", "month")),
        (None, (1999, 2, 29), ("BAD_DATE", "day")),
        (None, (2999, None, None), ("BAD_DATE", "year")),
    ],
)
def test_a_year_month_and_day_must_exist_and_agree_with_the_date(text, parts, expected):
    stated = dict(zip(("dwc_year", "dwc_month", "dwc_day"), parts, strict=True))
    assert problems(event(dwc_eventDate=text, **stated)) == {expected} - {None}


def test_one_wrong_part_of_a_date_hides_no_other():
    found = problems(event(dwc_eventDate="1950-01-01", dwc_year=1850, dwc_month=13))
    assert found == {("BAD_DATE", "month"), ("DATES_DISAGREE", "year")}


@pytest.mark.parametrize(
    ("place", "code"),
    [
        *((ods(dwc_countryCode=code), None) for code in ("NL", "nl", "NLD", "XK", "XZ", "ZZ")),
        *((ods(dwc_countryCode=code), "UNKNOWN_COUNTRY_CODE") for code in ("XQ", "UK", "Netherlands")),
        (ods(dwc_minimumElevationInMeters=9, dwc_maximumElevationInMeters=10), None),
        (ods(dwc_minimumElevationInMeters=900, dwc_maximumElevationInMeters=0), "MINIMUM_ABOVE_MAXIMUM"),
        (ods(dwc_minimumDepthInMeters=2.5, dwc_maximumDepthInMeters=2), "MINIMUM_ABOVE_MAXIMUM"),
        (ods(ods_hasGeoreference=ods(dwc_coordinateUncertaintyInMeters=-5)), "NEGATIVE_UNCERTAINTY"),
        (ods(dwc_locality="Line one\r\n\tline two, 5° \u2013 é"), None),
        *((ods(dwc_locality=f"a{odd}b"), "CONTROL_CHARACTER") for odd in "\x00\x0b\x7f\x85\u2028"),
    ],
)
def test_a_place_is_checked(place, code):
    found = mapped(specimen(1, ods_hasEvents=[event(place)])).problems
    for product in ("dwca", "dwc-dp"):
        assert {one for one, _ in found[product]} - {"VALUE_LEFT_EMPTY"} == {code} - {None}


def test_every_event_is_checked_and_a_control_character_is_named_by_its_column():
    events = [event(dwc_eventDate="1999"), event(dwc_eventDate="1999-02-30", dwc_habitat="a\x07")]
    found = mapped(specimen(1, ods_hasEvents=events), media=[image("a", dcterms_title="a\x07")]).problems
    assert found["dwc-dp"] == {
        ("BAD_DATE", "eventDate"),
        ("CONTROL_CHARACTER", "event.habitat"),
        ("CONTROL_CHARACTER", "media.title"),
    }
    assert ("CONTROL_CHARACTER", "Multimedia.title") in found["dwca"]


@pytest.mark.parametrize(
    ("address", "is_sound"),
    [
        *(
            (one, True)
            for one in ("https://example.org/a b.jpg?x=1", "HTTP://example.org:8080", "ftp://example.org/a")
        ),
        *(
            (one, False)
            for one in ("C:\\scans\\1.tif", "scans/1.jpg", "file:///1.jpg", "www.example.org/1", "https://")
        ),
    ],
)
def test_an_image_needs_a_web_address(address, is_sound):
    found = problems(media=[image("a") | {"ac:accessURI": address}])
    assert found == (set() if is_sound else {("BAD_MEDIA_ADDRESS", "accessURI")})


@pytest.mark.parametrize(
    ("statement", "sound", "too_fine"),
    [
        ("generalised to 10 km", 50.8, 50.812),
        ("Coordinates generalized to the nearest 1,000 m.", 50.812, 50.8123),
        ("rounded to 0.1 degrees", 50.85, 50.81),
        ("rounded to 0,5°", 50.25, 50.312),
        ("Coordinates rounded to two decimal places", 50.81, 50.812),
        ("to the nearest degree", 51, 50.8),
        ("nearest minute", 50.81667, 50.81234),
        ("Elevation rounded to 100 m; coordinates to 10km", 50.8, 50.812),
        ("Coordinates generalised", 50.81, 50.81234),
    ],
)
def test_coordinates_may_be_no_finer_than_the_stated_generalisation(statement, sound, too_fine):
    assert problems(*at(sound, 5), dwc_dataGeneralizations=statement) == set()
    for point in (at(too_fine, 5), at(5, -too_fine)):
        assert problems(*point, dwc_dataGeneralizations=statement) == {
            ("COORDINATES_TOO_PRECISE", "decimalLatitude")
        }


def test_withheld_and_verbatim_coordinates_count_and_other_statements_do_not():
    exact, coarse = at(50.812345, 5.712345), {"dwc_dataGeneralizations": "centre of a 10 km grid cell"}
    assert problems(*exact, dwc_informationWithheld="coordinates withheld: protected species")
    assert problems(*at(50.8, 5.7, dwc_verbatimCoordinates="50 48 44.4N 5 42 44.4E"), **coarse) == {
        ("COORDINATES_TOO_PRECISE", "verbatimCoordinates")
    }
    assert problems(*exact, **coarse)
    assert not problems(*at(50.812345, 5.712345, dwc_coordinateUncertaintyInMeters=7071), **coarse)
    assert not problems(*exact, dwc_informationWithheld="name of the owner of the farm 2 km away")
    assert not problems(*exact, dwc_dataGeneralizations="Depth rounded to 500 m")


@pytest.mark.slow
@given(st.text("0123456789., kmdeg°", max_size=30), st.floats(-90, 90))
def test_no_statement_stops_a_record(statement, latitude):
    assert {code for code, _ in problems(*at(latitude, 5), dwc_dataGeneralizations=statement)} <= {
        "COORDINATES_TOO_PRECISE"
    }


def test_the_real_samples_pass_every_check(shared):
    problems = mapped(*real(shared, "specimens"), media=real(shared, "media")).problems
    assert set().union(*problems.values()) == {("BAD_MODIFIED_DATE", "modified")}


def test_a_modified_date_in_another_spelling_is_listed_and_blocks_nothing(collection):
    dates = ["1455095789000", "2025/03/21", "2025-03-21", "2025-01-28T08:49:43.426Z"]
    specimens = [specimen(at, "a", dcterms_modified=text) for at, text in enumerate(dates)]
    collection.put(specimens, [image("a", dcterms_modified="May")]).export("dwca", "--strict")
    fixes = {(row["record"], row["code"]) for row in collection.listed("dwca", "fixes")}
    assert fixes == {(doi(name), "BAD_MODIFIED_DATE") for name in (0, 1, "a")}


CELL = st.text('aZ1 ,"=+-@\t\n\x00é', max_size=3)


@given(st.lists(st.tuples(CELL, CELL, CELL), max_size=20))
@settings(max_examples=15)
def test_the_fix_list_is_spelt_as_any_other_report(rows):
    with tempfile.TemporaryDirectory() as folder, open_database(Path(folder), 128) as database:
        review, kind = ProductReview(ARCHIVE, Path(folder), database), findings.BAD_DATE
        for record, field, message in rows:
            review.add_problem(record, kind.code, field, message)
        review.conclude()
        expected = csv_lines(("", *row, kind.remedy, kind.code) for row in sorted(set(rows)))
        assert "".join(review.fix_lines()) == "".join(expected)


@pytest.mark.parametrize(
    ("text", "is_revealing"),
    [
        ("Bog at 52.12345, -4.65432, leg. Smith", True),
        ("lat. 52,1234 N long. 4,6543 E", True),
        ('{"decimalLatitude": 52.1234, "decimalLongitude": 4.6543}', True),
        ("52°07\u203224\u2033N 4°39\u203215\u2033E", True),
        ("N52°07.407' E4°39.259'", True),
        ("52 07 24 N 4 39 15 E", True),
        ("UTM 31U 612345 5776543", True),
        ("Grid ref. TQ 123 456", True),
        ("52.1, 4.7 or 52°06'N 4°42'E, and 52.15 4.65", False),
        ("12.03.1999, 14:30:15, no. 1234.567, wings 12.345, 13.456 mm, 25°C, BM 001234", False),
        ("https://doi.org/10.1234/j.2020.12345 of 2020-01-01T10:20:30.123Z", False),
    ],
)
def test_free_text_does_not_give_a_hidden_place_away(text, is_revealing):
    said = {"dwc_verbatimLabel": text, "ods_hasEvents": [event(dwc_fieldNotes=text)]}
    found = mapped(specimen(1, dwc_dataGeneralizations="Coordinates rounded to 0.1 degree", **said)).problems
    fields = {field for one in found.values() for code, field in one if code == "COORDINATES_TOO_PRECISE"}
    named = {
        "Occurrence.verbatimLabel",
        "Occurrence.fieldNotes",
        "material.verbatimLabel",
        "event.fieldNotes",
    }
    assert fields == (named if is_revealing else set())
    assert not mapped(specimen(1, **said)).problems


@pytest.mark.parametrize(
    "words", ["Location obscured", "Rare; precise locality withheld", "Locality redacted"]
)
def test_a_place_is_hidden_in_other_words_too(words):
    found = mapped(specimen(1, dwc_dataGeneralizations=words, ods_hasEvents=at(52.12345, 4.54321)))
    assert found.problems["dwca"] == {("COORDINATES_TOO_PRECISE", "decimalLatitude")}


def test_the_first_day_of_the_year_1_is_no_date():
    found = mapped(specimen(1, ods_hasEvents=[event(dwc_eventDate="0001-01-01")]))
    assert found.problems["dwca"] == {("BAD_DATE", "eventDate")}


def test_half_a_character_is_named():
    with pytest.raises(UnreadableError, match="ud83e is half of a character"):
        parse(rb'{"a": "\ud83d\ude00 \\ud83d \ud83e x"}')
