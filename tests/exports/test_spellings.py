"""Dates, numbers, names, conditions and points, one value at a time."""

import math

import pytest

from tasks.common.errors import UsageError
from tasks.exports.checks.countries import misplaced
from tasks.exports.selection.where import FieldCondition
from tasks.exports.sensitive.names import listed_key
from tasks.exports.sensitive.policy import Sensitivity, TaxonMatcher, read_taxa
from tasks.exports.tabular.spellings import (
    DAY_FIRST,
    EXCEL,
    MONTH_FIRST,
    spelt_coordinate,
    spelt_date,
    spelt_number,
)


@pytest.mark.parametrize(
    ("typed", "stated", "meant"),
    [
        ("25/06/1987", "", "1987-06-25"),
        ("6/25/1987 2:30 PM", "", "1987-06-25T14:30:00"),
        ("04.04.1987", "", "1987-04-04"),
        ("1987/06/03", "", "1987-06-03"),
        ("19870603", "", "1987-06-03"),
        ("1987-06-03 00:00:00", "", "1987-06-03"),
        ("3rd June 1987", "", "1987-06-03"),
        ("Wednesday, June 3, 1987", "", "1987-06-03"),
        ("3.vi.1987", "", "1987-06-03"),
        ("June 1987", "", "1987-06"),
        ("1987-06-03/05", "", "1987-06-03/05"),
        ("03/06/1987", DAY_FIRST, "1987-06-03"),
        ("03/06/1987", MONTH_FIRST, "1987-03-06"),
        ("31931", EXCEL, "1987-06-03"),
        ("3 June 1987?", "", "3 June 1987?"),
        ("3-5 June 1987", "", "3-5 June 1987"),
        ("25/06/1987", MONTH_FIRST, "25/06/1987"),
    ],
)
def test_a_date_is_respelt_only_if_it_means_one_thing(typed, stated, meant):
    assert spelt_date(stated, typed) == (meant, "", "")


@pytest.mark.parametrize("typed", ["03/06/1987", "3-6-1987 10:00", "25/06/87", "3 Jun 87", "31931"])
def test_a_date_that_could_mean_two_days_is_never_guessed(typed):
    assert spelt_date("", typed)[:2] == ("", "AMBIGUOUS_DATE")


@pytest.mark.parametrize(
    ("typed", "has_commas", "meant", "code"),
    [
        ("12,5", False, "12.5", ""),
        ("0,125", False, "0.125", ""),
        ("1.250", False, "1.250", ""),
        ("1 250", False, "1250", ""),
        ("1.250,5", True, "1250.5", ""),
        ("1,250,000", False, "1250000", ""),
        ("\u22121E2", False, "-100", ""),
        ("1,250", False, "", "BAD_NUMBER"),
        ("1.250", True, "", "BAD_NUMBER"),
        ("300 ft", False, "300 ft", "BAD_NUMBER"),
    ],
)
def test_a_number_is_respelt_only_if_it_means_one_thing(typed, has_commas, meant, code):
    assert spelt_number(has_commas, typed)[:2] == (meant, code)


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("52,125", "52.125"),
        ("52.5\u00b0 S", "-52.5"),
        ("52\u00b030'36\"N", "52.51"),
        ("52\u00ba30\u203236\u2033S", "-52.51"),
        ("52 30", "52 30"),
        ("5230N", "5230N"),
        ("52.5 E", "52.5 E"),
        ("52\u00b075'N", "52\u00b075'N"),
    ],
)
def test_a_latitude_becomes_decimal_degrees_or_stays(typed, meant):
    assert spelt_coordinate("NS", typed).text == meant


@pytest.mark.parametrize(
    ("name", "key"),
    [
        ("Liparis loeselii (L.) Rich.", "liparis loeselii"),
        ("LIPARIS LOESELII", "liparis loeselii"),
        ("LIPARIS LOESELII (L.) RICH.", "liparis loeselii"),
        ("Carabus (Procerus) gigas Creutzer, 1799", "carabus gigas"),
        ("Ophrys fuciflora (F.W.Schmidt) Moench subsp. elatior Engel", "ophrys fuciflora elatior"),
        ("Aloe pillansii L.f. ex van der Merwe", "aloe pillansii"),
        ("Panthera tigris sumatrae Pocock", "panthera tigris sumatrae"),
        ("Cypripedium spp.", "cypripedium"),
        ("Dactylorhiza Necker ex Nevski", "dactylorhiza"),
        ("Family Orchidaceae", "orchidaceae"),
    ],
)
def test_a_listed_name_is_read_without_its_authorship(name, key):
    assert " ".join(listed_key(name)) == key


@pytest.mark.parametrize(
    ("text", "is_sensitive"),
    [
        ("Orchis militaris L.", True),
        ("ORCHIS  MILITARIS", True),
        ("Orchis cf. militaris", True),
        ("Orchis militaris subsp. stevenii (Rchb.f.) B.Baumann", True),
        ("Orchis simia \u00d7 militaris", True),
        ("det. Smith 1950: O. militaris | Orchis sp.", True),
        ("Iso\u00ebtes echinospora", True),
        ("Orchis mascula | Cordyceps militaris", False),
        ("Orchis", False),
    ],
)
def test_a_name_matches_however_a_record_writes_it(disk, text, is_sensitive):
    (disk / "taxa.csv").write_bytes(b"Red list\n\nName\nOrchis militaris Linnaeus, 1753\nIsoetes\n")
    assert bool(TaxonMatcher(Sensitivity(read_taxa([disk / "taxa.csv"], 0.1))).grid_of(text)) == is_sensitive


@pytest.mark.parametrize(
    ("condition", "meeting", "failing"),
    [
        ("a!=Chile", [["Peru"], []], [["chile"], ["Peru", "Chile"]]),
        ("a is not Chile", [["Peru"]], [["Chile"]]),
        ("a!=", [["x"]], [[]]),
        ("a=1950..1999", [[1950], ["1999"], ["1999-12-31"]], [[2000], ["1999/2001"], ["old"], []]),
        ("a=..1950-06", [["1950-06-30"]], [["1950-07-01"], ["1950"]]),
        ("a>9", [["10"], ["9,5"]], [["9"]]),
        ("a<=-1.5", [[-2]], [[-1]]),
        ("a=x..y", [["X..Y"]], [["x"]]),
    ],
)
def test_conditions_compare_numbers_and_dates(condition, meeting, failing):
    accepts = FieldCondition.parse(condition).accepts
    assert ([*filter(accepts, meeting)], [*filter(accepts, failing)]) == (meeting, [])


@pytest.mark.parametrize("condition", ["a>Chile", "a=1999..1950", "a==1", "a=>1", "a!=1..2", ">1", "a<nan"])
def test_a_condition_that_cannot_be_meant_is_refused(condition):
    with pytest.raises(UsageError, match="The condition"):
        FieldCondition.parse(condition)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("code", "name", "point", "said"),
    [
        ("KE", "", (-1.29, 36.82), None),
        ("", "England", (53.5, 1.5), None),  # at sea
        ("US", "", (18.2, -66.5), None),  # Puerto Rico
        ("RE", "", (-21.1, 55.5), None),
        ("EC", "", (-0.6, -90.3), None),  # the Galapagos
        ("", "Prussia", (0.5, 0.5), None),
        ("CL", "", (33.45, -70.66), "outside Chile; changing the sign of the latitude would mend it"),
        ("", "Brasil", (-15.8, 47.9), "outside Brazil; changing the sign of the longitude would mend it"),
        ("DEU", "", (13.4, 52.5), "outside Germany; swapping latitude and longitude would mend it"),
        ("BE", "", (48.85, 2.35), "outside Belgium"),
    ],
)
def test_a_point_outside_its_country_is_found_with_its_mend(code, name, point, said):
    found = [problem[2] for _, problem in misplaced([code], [name], [point[0]], [point[1]], [math.nan])]
    assert found == ([f"{point[0]}, {point[1]} is {said}"] if said else [])
