"""An export is held while there is a sign that something sensitive would go out as it is."""

import pytest

from tasks.exports.selection.where import FieldCondition
from tasks.exports.sensitive.doubts import is_close, value_doubts
from tasks.exports.sensitive.policy import Sensitivity, TaxonMatcher, read_taxa
from tests.support.sheets import ipt_archive, published_bytes, record
from tests.support.specimens import at, identification, ods, specimen

RARE = "Liparis loeselii"
PLACE = {
    "locality": "Broad Marsh, by the sluice",
    "decimalLatitude": "52.71234",
    "decimalLongitude": "-1.48765",
}


def doubts(sheets):
    fixes = sheets.listed("dwca", "fixes")
    return sorted(row["field"] for row in fixes if row["code"] == "PROTECTION_IN_DOUBT")


@pytest.mark.parametrize(
    ("listed", "name", "is_in_doubt"),
    [
        (RARE, "Liparis loeseli", True),
        (RARE, "Lipparis loesellii (L.) Rich.", True),
        (RARE, "LIPARIS L\u00d6SELII", True),
        (RARE, "det. 1950: L. loeslii", True),
        ("Liparis leoselii", RARE, True),
        ("Liparis lozelii", RARE, True),
        ("Cipripedum calceolus", "Cypripedium calceolus L.", True),
        ("Rosaceae", "Poaceae", False),
        ("Cypripedum", "Cypripedium calceolus L.", True),
        ("Orchis militaris", "Orchis militare", True),
        ("Orchidacae", "Plantae | Orchidaceae", True),
        (f"Fen orchid ({RARE})", f"{RARE} (L.) Rich.", True),
        (f"{RARE} - very rare", RARE, True),
        (f"Cypripedium calceolus; {RARE}", RARE, True),
        (f"{RARE} var. ovata", f"{RARE} var. loeselii", False),
        (RARE, "Liparis liliifolia", False),
        (RARE, "Sisymbrium loeselii L.", False),
        ("Carex elata", "Carex alata", False),
        ("Carex flava", "Carex flacca", False),
        ("Quercus macrocarpa", "Quercus microcarpa", False),
        ("Listera", "Arcyria major Lister", False),
        ("Felinae", "Felidae", False),
    ],
)
def test_a_name_is_in_doubt_only_if_it_is_plainly_close_to_a_listed_one(sheets, listed, name, is_in_doubt):
    matcher = TaxonMatcher(Sensitivity(read_taxa([sheets.protect(listed).flags["sensitive"]], 0.1)))
    assert (matcher.grid_of(name), any(matcher.doubts_about(name))) == (0, is_in_doubt)


@pytest.mark.parametrize(
    ("conditions", "values", "doubted"),
    [
        (["a=true"], ["1", "0", "Y", "no"], ["1", "Y"]),
        (["a=yes", "a=y"], ["Y", "yes"], []),
        (["a=Endangerd"], ["Endangered", "Not endangered"], ["Endangered"]),
        (["a=on loan"], ["On loan", "on-loan?"], ["on-loan?"]),
        (["a=Ireland"], ["Ireland", "Iceland"], []),
        (["a=box 12"], ["box 13", "box 1.2"], []),
    ],
)
def test_a_value_is_in_doubt_if_a_condition_just_misses_it(conditions, values, doubted):
    guards = [*map(FieldCondition.parse, conditions)]
    close = [("a", value) for value in values if any(is_close(guard, value) for guard in guards)]
    assert [doubt.subject for doubt in value_doubts(guards, close)] == doubted


def test_a_misspelt_taxon_holds_even_an_unchanged_file_until_it_is_let_through(sheets):
    rows = [record(1, scientificName=RARE, **PLACE), record(2, scientificName="Aloe verra", Box="b")]
    result = sheets.put(rows).protect("Liparis loeseli").export(status=1)
    assert (sheets.file("dwca").exists(), doubts(sheets)) == (False, ["name"])
    assert result.findings("MAY_REVEAL_PLACES")
    assert b"iparis" not in published_bytes(sheets.out)
    sheets.protect(RARE).export()
    sheets.protect(RARE, "Aloe vera").export(status=1)
    sheets.export("--force")
    sheets.put([*rows, record(3, scientificName="Aloe verra")]).export()


def test_a_species_is_in_doubt_unless_some_record_has_its_listed_variety(sheets):
    rows = [record(1, scientificName=RARE), record(2, scientificName=f"{RARE} var. ovata")]
    sheets.put(rows[:1]).protect(f"<i>{RARE}</i> var. <i>ovata</i>").export(status=1)
    assert sheets.put(rows).export().counts["protected"] == 1


def test_marks_that_nothing_reads_hold_the_file(sheets):
    rows = [
        record(1, Confidential="x", Loan="Y"),
        record(2, **{"Private notes": "ask Ann", "Restricted": "no"}),
    ]
    sheets.put(rows).export("--where=Loan!=yes", status=1)
    assert doubts(sheets) == ["Loan", "column"]
    assert sheets.export("--sensitive-where=Confidential=x", "--where=Loan!=yes").counts["protected"] == 1


def test_a_listed_taxon_in_a_column_with_no_term_holds_the_file(sheets):
    sheets.put([{"occurrenceID": "1", "Soort": RARE, **PLACE}]).protect(RARE).export(status=1)
    sheets.put([record(1, **{"Old det.": RARE})]).export(status=1)
    assert doubts(sheets) == ["column"]
    sheets.put([record(1, scientificName=RARE, **{"Old det.": RARE})]).export()


def test_a_description_that_has_a_protected_place_holds_the_file(sheets):
    eml = b"<eml><dataset><title>Fens</title><abstract>From Upton\n Fen (52.71234)</abstract></dataset></eml>"
    core = [{"id": "1", **record(1, scientificName=RARE, **PLACE | {"locality": "Upton Fen"})}]
    sheets.put(ipt_archive(eml, Occurrence=core), "old.zip").protect(RARE).export(status=1)
    assert doubts(sheets) == ["eml", "eml"]
    assert b"upton" not in published_bytes(sheets.out).lower()


def test_a_taxon_is_found_in_split_names_and_in_the_notes_of_its_neighbours(sheets):
    rows = [
        record(1, scientificName="Liparis", specificEpithet="loeselii", **PLACE),
        record(2, scientificName="Loeselii", genus="Liparis", **PLACE),
        record(3, associatedTaxa=f"Carex elata | {RARE}", **PLACE),
        record(4, occurrenceRemarks="growing with L. loeselii", **PLACE),
        record(5, scientificName=RARE, typeStatus="Holotype, from Broad Marsh", **PLACE),
        record(6, scientificName="Liparis liliifolia", genus="Liparis", habitat="Liparis fen"),
    ]
    assert sheets.put(rows).protect(RARE).export().counts["protected"] == 5
    assert [one for one in (b"Broad Marsh", b"52.712") if one in published_bytes(sheets.out)] == []


def test_specimens_are_doubted_and_protected_as_rows_are(collection):
    neighbour = specimen(1, ods_hasEvents=[at(52.71234, 1)[0] | ods(dwc_habitat=f"Fen with {RARE}")])
    misspelt = specimen(2, ods_hasIdentifications=[identification("Liparis loeseli")], dwc_disposition="Y")
    (taxa := collection.root / "taxa.csv").write_bytes(f"name\n{RARE}\n".encode())
    flags = ("dwca", f"--sensitive={taxa}", "--sensitive-where=dwc:disposition=true")
    result = collection.put([neighbour, misspelt]).export(*flags, status=1)
    assert (result.counts["protected"], doubts(collection)) == (1, ["dwc:disposition", "name"])


def test_a_run_fails_while_another_product_shows_what_it_protects(sheets):
    sheets.put([record(1, scientificName=RARE, **PLACE)]).export("dwc-dp")
    assert "dwc-dp.zip still shows the place" in sheets.protect(RARE).export(status=1).said
    assert "locality" not in sheets.records()["C1"]
    sheets.export(status=1)
    sheets.file("dwc-dp").delete()
    sheets.export()


def test_a_new_dataset_of_the_public_folder_must_protect_what_the_others_do(sheets, monkeypatch):
    monkeypatch.setenv("STACKROOM_EXPORTS__PUBLIC_FOLDER", str(sheets.out))
    monkeypatch.setenv("STACKROOM_EXPORTS__PUBLIC_URL", "https://example.org/")
    sheets.put([record(1, scientificName=RARE, **PLACE)]).protect(RARE).export()
    del sheets.flags["sensitive"]
    assert "withholding less" in sheets.export(f"--out={sheets.out}/other/", status=1).said
    sheets.protect(RARE).export(f"--out={sheets.out}/other/")


def test_a_species_two_letters_from_a_listed_one_is_in_doubt_only_if_that_is_not_found(sheets):
    listed = sheets.protect("Carex pauciflora").flags["sensitive"]
    [doubt] = TaxonMatcher(Sensitivity(read_taxa([listed], 0.1))).doubts_about("Carex parviflora")
    assert doubt.unless_found == "Carex pauciflora"
