"""What an export can find. Checks warn, and block only a strict export; remarks never block."""

from tasks.common.findings import FindingKind

Problem = tuple[str, str, str]
"""A finding's code, the field, and what is wrong with its value."""

UNEXPECTED_TYPE = FindingKind(
    "UNEXPECTED_TYPE",
    "A value has another type than openDS gives its field.",
    "Correct the type at the source. A single value was exported as text; any other was left empty.",
)
VALUE_LEFT_EMPTY = FindingKind(
    "VALUE_LEFT_EMPTY",
    "A value breaks its field's type or range, and was left empty.",
    "Correct the value at the source.",
)
ROW_LEFT_OUT = FindingKind(
    "ROW_LEFT_OUT",
    "A row lacks a value that its table requires, and was left out.",
    "Fill in the value, or remove the empty entry.",
)
MISSING_MEDIA = FindingKind(
    "MISSING_MEDIA",
    "A specimen links to media that have no record, and these were left out.",
    "Add the media record, or remove the link.",
)
KEY_CONFLICT = FindingKind(
    "KEY_CONFLICT",
    "Different rows have one key. The one that sorts first was kept.",
    "Spell the values alike everywhere, or give each its own identifier.",
)
REPEATED_ID = FindingKind(
    "REPEATED_ID",
    "Different records have one DOI and version. One was kept: the last modified, if they say.",
    "Keep one record for each DOI, or give the right one a higher ods:version.",
)
REPEATED_EVENT_ID = FindingKind(
    "REPEATED_EVENT_ID",
    "Events with different values have one eventID.",
    "Give each event its own @id, or the same values in every specimen.",
)
REPEATED_OCCURRENCE_ID = FindingKind(
    "REPEATED_OCCURRENCE_ID",
    "Several specimens have one occurrenceID, if case is ignored.",
    "Give each specimen its own occurrenceID: GBIF needs them to be unique.",
)
MISSING_BASIS_OF_RECORD = FindingKind(
    "MISSING_BASIS_OF_RECORD",
    "A specimen has no basisOfRecord.",
    "Set dwc:basisOfRecord, such as PreservedSpecimen.",
)
UNKNOWN_BASIS_OF_RECORD = FindingKind(
    "UNKNOWN_BASIS_OF_RECORD",
    "A basisOfRecord is not one of Darwin Core's classes.",
    "Use one such as PreservedSpecimen, FossilSpecimen, LivingSpecimen or MaterialSample.",
)
MISSING_SCIENTIFIC_NAME = FindingKind(
    "MISSING_SCIENTIFIC_NAME",
    "A specimen has no scientific name.",
    "Give its identification a taxon, if only a higher one, or set ods:specimenName.",
)
BAD_COORDINATES = FindingKind(
    "BAD_COORDINATES",
    "A coordinate is out of range, is no number or lacks its partner, or both are 0.",
    "Give both in decimal degrees, latitude from -90 to 90 and longitude from -180 to 180, or neither.",
)
BAD_DATE = FindingKind(
    "BAD_DATE",
    "A date is not in ISO 8601, is not in the calendar, or is in the future.",
    "Write it as 1999-04-03, 1999-04, 1999 or a range such as 1999-04-03/1999-04-05. Keep a label's wording"
    " in dwc:verbatimEventDate.",
)
DATES_DISAGREE = FindingKind(
    "DATES_DISAGREE",
    "A year, month or day falls outside its eventDate.",
    "Correct the one that is wrong.",
)
UNKNOWN_COUNTRY_CODE = FindingKind(
    "UNKNOWN_COUNTRY_CODE",
    "A countryCode is not in ISO 3166-1.",
    "Use the two letters of today's country, such as GB; XZ for the high seas, or ZZ if it is unknown.",
)
NEGATIVE_UNCERTAINTY = FindingKind(
    "NEGATIVE_UNCERTAINTY",
    "An uncertainty is below 0.",
    "Give it as a positive number, or leave it empty if it is unknown.",
)
MINIMUM_ABOVE_MAXIMUM = FindingKind(
    "MINIMUM_ABOVE_MAXIMUM",
    "A minimum elevation, depth or distance is above its maximum.",
    "Swap them, or correct the one that is wrong.",
)
COORDINATES_TOO_PRECISE = FindingKind(
    "COORDINATES_TOO_PRECISE",
    "Coordinates are finer than the record's dataGeneralizations or informationWithheld says.",
    "Round or remove them at the source, verbatim ones and those in text too, or correct the statement.",
)
BAD_MEDIA_ADDRESS = FindingKind(
    "BAD_MEDIA_ADDRESS",
    "A media record's accessURI is not a web address.",
    "Give the http, https or ftp address at which anyone can fetch the file.",
)
CONTROL_CHARACTER = FindingKind(
    "CONTROL_CHARACTER",
    "A value has a control character, or an occurrenceID has a tab or a line break.",
    "Remove it at the source. It often comes of pasting, or of a wrong encoding.",
)
INVALID_EML = FindingKind(
    "INVALID_EML",
    "The supplied EML lacks something that GBIF requires, or breaks the schema of its profile.",
    "Correct the EML. GBIF needs a title, an abstract, a creator, a contact, and CC0, CC BY 4.0 or CC BY-NC"
    " 4.0.",
)
AMBIGUOUS_DATE = FindingKind(
    "AMBIGUOUS_DATE",
    "A date in a table could mean more than one day, and was left empty.",
    "Write it as 1999-04-03, or give the column a format in the mapping: day/month/year, month/day/year or"
    " excel.",
)
BAD_NUMBER = FindingKind(
    "BAD_NUMBER",
    "A number in a table is no number, or could be read in two ways, as 1,250 can.",
    "Write it with no unit and no thousands separator. Keep a label's wording in a verbatim column.",
)
DAMAGED_CELL = FindingKind(
    "DAMAGED_CELL",
    "A cell has a formula's error, such as #REF!, and was left empty.",
    "Correct the formula, or type the value.",
)
UNMATCHED_ROW = FindingKind(
    "UNMATCHED_ROW",
    "A row of media or of identifications has a key that no record has, and was left out.",
    "Correct the key, or remove the row.",
)
UNUSABLE_ROW = FindingKind(
    "UNUSABLE_ROW",
    "A row has no identifier of its own, has more or fewer cells than the header, or could give away a"
    " sensitive place.",
    "Correct its identifier or its cells, or remove it if it is no record, as a total is not.",
)
OUTSIDE_COUNTRY = FindingKind(
    "OUTSIDE_COUNTRY",
    "A point lies outside the country that its record states.",
    "Correct the coordinates or the country.",
)
TAXON_NOT_FOUND = FindingKind(
    "TAXON_NOT_FOUND",
    "A taxon in the list of sensitive ones matches no record.",
    "Nothing, if the collection has none. Otherwise spell it as the records do, or list its genera.",
)
PROTECTION_IN_DOUBT = FindingKind(
    "PROTECTION_IN_DOUBT",
    "A name, a value, a column or the description suggests that a sensitive place would be published.",
    "Spell it as the list or the condition does, or add this spelling there. Give a column of marks or of"
    " names its term in the mapping. Take a place out of the description.",
)
EVENTS_NOT_EXPORTED = FindingKind(
    "EVENTS_NOT_EXPORTED",
    "A specimen has events besides its collecting event, which an archive does not hold.",
    "Nothing, unless they must be published: a Data Package holds them all.",
)
PARTS_NOT_EXPORTED = FindingKind(
    "PARTS_NOT_EXPORTED",
    "A specimen has parts, which no product holds.",
    "Nothing, unless the parts must be published: then make each a specimen.",
)
BAD_MODIFIED_DATE = FindingKind(
    "BAD_MODIFIED_DATE",
    "A dcterms:modified is not in ISO 8601, is not in the calendar, or is in the future.",
    "Write it as 2025-03-21 or 2025-03-21T09:30:00Z, or harvesters will pass over it.",
)
UNREADABLE_EML = FindingKind(
    "UNREADABLE_EML",
    "The EML is not XML with a dataset element. It was included as it is.",
    "Correct the EML in the source system.",
)
HELD_BACK = FindingKind(
    "HELD_BACK",
    "The new file was not published, and the last release stays.",
    "If the changes are meant, add `--force` by hand, or run `stackroom export allow` for the next run.",
)
NOTHING_MATCHES = FindingKind(
    "NOTHING_MATCHES",
    "No record matches any more.",
    "Check the source and the conditions. If the dataset has ended, let it through: the file is removed.",
    holds=True,
)
LOSES_RECORDS = FindingKind(
    "LOSES_RECORDS",
    "More records are removed or renamed than exports.hold_above allows.",
    "Read the list of changes, and check that the source is whole.",
    holds=True,
)
LOSES_ROWS = FindingKind(
    "LOSES_ROWS",
    "A table loses more of its rows than exports.hold_above allows.",
    "Check that the source is whole, and that the media were given.",
    holds=True,
)
LOSES_VALUES = FindingKind(
    "LOSES_VALUES",
    "A column loses more of its sound values than exports.hold_above allows.",
    "Check that the source still gives that field, and what the fix list says of it.",
    holds=True,
)
GBIF_WOULD_REFUSE = FindingKind(
    "GBIF_WOULD_REFUSE",
    "More specimens than before have an empty or repeated occurrenceID, or no basisOfRecord.",
    "Correct those in the fix list.",
    holds=True,
)
RECORDS_DISAGREE = FindingKind(
    "RECORDS_DISAGREE",
    "More DOIs than before have different records of one version.",
    "Correct those that the fix list has as REPEATED_ID.",
    holds=True,
)
REVEALS_PLACES = FindingKind(
    "REVEALS_PLACES",
    "More coordinates than before are finer than their records say.",
    "Correct those that the fix list has as COORDINATES_TOO_PRECISE.",
    holds=True,
)
GOES_BACK = FindingKind(
    "GOES_BACK",
    "A record has a lower version than before, or what was withdrawn or withheld returns with no higher one.",
    "Check that the specimens and the media are from the newest dump, and that `--sensitive` was given.",
    holds=True,
)
HISTORY_MISSING = FindingKind(
    "HISTORY_MISSING",
    "Withdrawn records may return unseen, since the private folder of the last release is not here.",
    "Set exports.private_folder to the one that the last run used.",
    holds=True,
)
GBIF_WOULD_REFUSE_EML = FindingKind(
    "GBIF_WOULD_REFUSE_EML",
    "The EML lacks something that GBIF requires, and that the last release's had.",
    "Correct a supplied EML. A generated one needs a licence on every record, or exports.licence.",
    holds=True,
)
WITHDRAWS_RECORDS = FindingKind(
    "WITHDRAWS_RECORDS",
    "The source has withdrawn or embargoed more specimens or media than exports.hold_above allows.",
    "If that is meant, let the file through soon: they are public until then.",
    holds=True,
)
LOSES_EML = FindingKind(
    "LOSES_EML",
    "The last release has a supplied EML, and this one has a generated one.",
    "Give the EML again, with `--eml`.",
    holds=True,
)
WAS_ROLLED_BACK = FindingKind(
    "WAS_ROLLED_BACK",
    "This very file was published, and rolled back.",
    "Correct the source.",
    holds=True,
)
HAS_UNUSABLE_ROWS = FindingKind(
    "HAS_UNUSABLE_ROWS",
    "Rows of the table cannot be published, so the file would be incomplete.",
    "Correct those that the fix list has as UNUSABLE_ROW.",
    holds=True,
)
CHANGES_IDENTIFIERS = FindingKind(
    "CHANGES_IDENTIFIERS",
    "Records would get another occurrenceID than they have in the archive that was published before.",
    "Read the list of changes, and build occurrenceID as that archive does.",
    holds=True,
)
MAY_REVEAL_PLACES = FindingKind(
    "MAY_REVEAL_PLACES",
    "Records that seem meant to be protected or left out would be published as they are.",
    "Settle those that the fix list has as PROTECTION_IN_DOUBT. One that is let through does not hold again.",
    holds=True,
)
HOLDS = {
    kind.code: kind
    for kind in (
        NOTHING_MATCHES,
        LOSES_RECORDS,
        LOSES_ROWS,
        LOSES_VALUES,
        GBIF_WOULD_REFUSE,
        RECORDS_DISAGREE,
        REVEALS_PLACES,
        GOES_BACK,
        HISTORY_MISSING,
        GBIF_WOULD_REFUSE_EML,
        WITHDRAWS_RECORDS,
        LOSES_EML,
        WAS_ROLLED_BACK,
        HAS_UNUSABLE_ROWS,
        CHANGES_IDENTIFIERS,
        MAY_REVEAL_PLACES,
    )
}

CHECKS = {
    kind.code: kind
    for kind in (
        UNEXPECTED_TYPE,
        VALUE_LEFT_EMPTY,
        ROW_LEFT_OUT,
        MISSING_MEDIA,
        KEY_CONFLICT,
        REPEATED_ID,
        REPEATED_EVENT_ID,
        REPEATED_OCCURRENCE_ID,
        MISSING_BASIS_OF_RECORD,
        UNKNOWN_BASIS_OF_RECORD,
        MISSING_SCIENTIFIC_NAME,
        BAD_COORDINATES,
        BAD_DATE,
        DATES_DISAGREE,
        UNKNOWN_COUNTRY_CODE,
        NEGATIVE_UNCERTAINTY,
        MINIMUM_ABOVE_MAXIMUM,
        COORDINATES_TOO_PRECISE,
        BAD_MEDIA_ADDRESS,
        CONTROL_CHARACTER,
        AMBIGUOUS_DATE,
        BAD_NUMBER,
        DAMAGED_CELL,
        UNMATCHED_ROW,
        UNUSABLE_ROW,
        INVALID_EML,
    )
}
IN_THE_FIX_LIST = CHECKS | {
    kind.code: kind
    for kind in (
        OUTSIDE_COUNTRY,
        TAXON_NOT_FOUND,
        PROTECTION_IN_DOUBT,
        EVENTS_NOT_EXPORTED,
        PARTS_NOT_EXPORTED,
        BAD_MODIFIED_DATE,
    )
}
CATALOGUE = (*IN_THE_FIX_LIST.values(), UNREADABLE_EML, HELD_BACK, *HOLDS.values())
