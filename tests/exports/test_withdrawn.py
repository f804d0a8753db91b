"""Drafts, tombstones, embargoed media and superseded versions stay out of every product."""

from datetime import UTC, datetime

import pytest

from tasks.exports.selection.withdrawn import reason_to_leave_out
from tests.support.specimens import FILES, at, column, doi, event, image, members, ods, relationship, specimen

pytestmark = pytest.mark.slow


def published_text(collection):
    files = (members(collection.file(product).read_bytes()) for product in FILES)
    return b"".join(content for one in files for content in one.values()).decode()


def test_withdrawn_records_are_left_out_and_counted(collection):
    specimens = [
        specimen("live", "open", "secret-1", "secret-2", ods_status="Active"),
        specimen("secret-3", "secret-6", ods_status="Draft"),
        specimen("secret-4", ods_status="ods:tombstone "),
        specimen("secret-5", ods_status="Retracted"),
    ]
    media = [
        image("open", dcterms_available="2001-01-01"),
        image("secret-1", ods_status="Tombstone"),
        image("secret-2", dcterms_available="2999-01-01"),
        image("secret-6"),
    ]
    counts = collection.put(specimens, media).export("--strict").counts
    assert "secret" not in published_text(collection)
    assert (collection.dois(), counts["media"]) == (["live"], 1)
    left_out = {"draft": 1, "tombstone": 1, "unknown_status": 1, "embargoed_media": 1, "tombstone_media": 1}
    assert collection.report("dwca")["left_out"] == left_out
    assert {reason: counts[f"left_out_{reason}"] for reason in left_out} == left_out


def related(name, *links, **values):
    return specimen(name, ods_hasEntityRelationships=[*links], **values)


@pytest.mark.parametrize("is_searched", [False, True])
def test_no_relationship_names_a_withdrawn_record(collection, request, is_searched):
    links = [
        relationship("duplicateOf", doi("other")),
        relationship("duplicateOf", doi("SECRET-1").lower()),
        relationship("sameAs", "https://example.org/1", dwc_relatedResourceID="doi:TEST/SECRET-1"),
        relationship("isDepictedIn", "TEST/SECRET-2"),
    ]
    links.append(relationship("hasDigitalMedia", doi("crop")))
    specimens = [related("live", *links), specimen("other"), specimen("SECRET-1", ods_status="Draft")]
    media = [image(f"SECRET-{n}", dcterms_available="2999") for n in (2, 3)]
    media.append(image("crop", dcterms_source=doi("SECRET-3")))
    source = request.getfixturevalue("index")(specimens, media) if is_searched else None
    collection.put(specimens, media).export("--where=ods:physicalSpecimenID=P-live", source=source)
    assert "secret" not in published_text(collection).lower()
    assert column(collection.tables("dwca")["ResourceRelationship"], "relatedResourceID") == [doi("other")]
    assert collection.report("dwc-dp")["left_out"] == {"relationship": 3}


def test_a_relationship_that_goes_with_a_withdrawn_record_is_no_loss(collection):
    others = [related("live", relationship("duplicateOf", doi("secret"))), *map(specimen, range(10))]
    collection.put([*others, specimen("secret")]).export()
    collection.put([*others, specimen("secret", ods_status="Tombstone")]).export()
    assert "secret" not in published_text(collection)


@pytest.mark.parametrize("is_searched", [False, True])
def test_a_link_finds_its_media_however_the_doi_is_spelt(collection, request, is_searched):
    spellings = [doi("a").lower(), "TEST/B", "doi:test/c", "http://dx.doi.org/TEST%2FA", "test/gone"]
    links = [relationship("hasDigitalMedia", one) for one in spellings]
    links.append(ods(dwc_relationshipOfResource="HasDigitalMedia ", dwc_relatedResourceID="TEST/D"))
    specimens, media = [related(1, *links)], [*map(image, "ABCD")]
    source = request.getfixturevalue("index")(specimens, media) if is_searched else None
    collection.put(specimens, media).export("dwc-dp", source=source)
    assert column(collection.tables("dwc-dp")["material-media"], "media_fk") == [*map(doi, "ABCD")]
    [missing] = collection.listed("dwc-dp", "fixes")
    assert missing["problem"] == "test/gone has no record"


def test_a_tombstone_counts_however_little_it_says(collection):
    specimens = [specimen(name, ods_version=3) for name in ("live", "secret-1", "secret-2")]
    specimens += [
        ods(at_id=doi("secret-1"), ods_status="Tombstone"),
        ods(at_id="TEST/SECRET-2", ods_status="Tombstone", ods_version=4),
        specimen("secret-3", ods_hasTombstoneMetadata=ods(ods_tombstoneText="Entered twice")),
    ]
    collection.put(specimens).export()
    assert (collection.dois(), "secret" in published_text(collection)) == (["live"], False)


def test_the_eml_does_not_repeat_a_point_that_is_withheld(collection):
    hidden = specimen(1, ods_hasEvents=at(52.123456, 4.654321), dwc_informationWithheld="Locality withheld")
    result = collection.put([hidden, specimen(2, ods_hasEvents=at(50.5, 3.5))]).export("dwca")
    eml = members(collection.file("dwca").read_bytes())["eml.xml"]
    assert (b"52.1" in eml, b"50.5" in eml, len(result.findings("COORDINATES_TOO_PRECISE"))) == (
        False,
        True,
        1,
    )


def test_a_condition_can_ask_for_a_status(collection):
    collection.put([specimen(status, ods_status=status) for status in ("Active", "Draft", "Tombstone")])
    collection.export("doi-list", "--where=ods:status=draft")
    assert collection.dois() == ["Draft"]


def test_a_search_leaves_them_out_too(collection, index):
    specimens = [specimen("live", "secret-1", "secret-2"), specimen("secret-3", ods_status="Draft")]
    media = [image("secret-1", ods_status="Tombstone"), image("secret-2", dcterms_available="2999-01-01")]
    collection.export("--strict", source=index(specimens, media))
    assert (collection.dois(), "secret" in published_text(collection)) == (["live"], False)


@pytest.mark.parametrize(
    ("available", "is_embargoed"),
    [
        ("2020-06-15", False),
        ("2020-06-16", True),
        ("2020-06-15T13:00:00+02:00", False),
        ("2020-06-15T13:00:00Z", True),
        ("2020", False),
        ("2020-07", True),
        ("2020/07/01", True),
        ("2019-01-01/2030-01-01", False),
        ("1 May 2019", False),
        ("01/12/2020", True),
        ("on request", True),
        (" ", False),
    ],
)
def test_media_wait_until_their_date_is_known_to_have_come(available, is_embargoed):
    now = datetime(2020, 6, 15, 12, tzinfo=UTC)
    assert bool(reason_to_leave_out(None, available, (), now)) == is_embargoed


@pytest.mark.parametrize("order", [1, -1])
def test_only_the_highest_version_counts(collection, order):
    def version(name, number, place, *media, **values):
        events = [event(ods(dwc_locality=place))]
        return specimen(name, *media, ods_version=number, ods_hasEvents=events, **values)

    specimens = [
        version("moved", 9, "secret site", "secret-image"),
        version("moved", 10, "Withheld", "picture"),
        version("secret-1", 1, "Kew"),
        version("secret-1", 2, "Kew", ods_status="Tombstone"),
        version("restored", 1, "Kew", ods_status="Draft"),
        version("restored", "2", "Kew"),
    ]
    media = [image("secret-image"), image("picture", ods_version=1, dcterms_title="secret")]
    collection.put(specimens[::order], [*media, image("picture", ods_version=2)][::order]).export()
    assert "secret" not in published_text(collection)
    assert column(collection.tables("dwca")["Occurrence"], "locality") == ["Kew", "Withheld"]
    assert column(collection.tables("dwca")["Multimedia"], "id") == [doi("moved")]
    assert collection.report("dwc-dp")["left_out"] == {"superseded": 3, "tombstone": 1}


def test_a_version_that_no_longer_matches_supersedes_one_that_does(collection):
    moved = [specimen(1, ods_version=n, ods_topicDiscipline=topic) for n, topic in enumerate("AB", 1)]
    collection.put([*moved, specimen(2, ods_topicDiscipline="A")])
    collection.export("doi-list", "--where=ods:topicDiscipline=A")
    assert collection.dois() == ["2"]


def images_of_withdrawn_specimens():
    """Only `public`, `shared` and `alone` may be listed."""

    def showing(name, *specimens):
        links = [relationship("hasDigitalSpecimen", doi(one).lower()) for one in specimens]
        return image(name, ods_hasEntityRelationships=links)

    specimens = [specimen("A"), specimen("B", ods_status="Draft"), specimen("C", ods_status="Tombstone")]
    media = [showing("public", "A"), showing("shared", "A", "B"), showing("alone")]
    return specimens, [*media, showing("draft", "B"), showing("gone", "B", "C")]


def test_a_list_of_media_has_no_image_of_a_withdrawn_specimen(collection):
    specimens, media = images_of_withdrawn_specimens()
    collection.put([*specimens, specimen("D", "named", ods_status="Draft")], [*media, image("named")])
    assert collection.export("doi-list", "--target=media").counts["left_out_of_withdrawn_specimen"] == 3
    assert collection.dois() == ["shared", "public", "alone"]


def test_a_search_for_media_finds_no_image_of_a_withdrawn_specimen(collection, index):
    collection.export("doi-list", "--target=media", source=index(*images_of_withdrawn_specimens()))
    assert collection.dois() == ["shared", "public", "alone"]
