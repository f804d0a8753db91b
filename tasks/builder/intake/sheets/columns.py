"""What the headings of a metadata sheet mean."""

import difflib
import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from tasks.common.formats.tables import column_key

# Where a sheet has two headings for a field that takes one value, the earlier in its list is used.
_HEADINGS = {
    "folder": "folder foldername folderorfile fileorfolder folderfile filefolder folderpath directory path",
    "file": "file filename filepath image imagefile imagename imagefilename scan pdf",
    "identifier": """identifier id itemidentifier localidentifier uniqueidentifier localid itemid uniqueid
        objectid objectnumber itemnumber reference ref referencecode referencenumber referenceno refno
        accessionnumber accessionno identifierother cataloguenumber catalognumber
        callnumber callno shelfmark""",
    "title": "title itemtitle maintitle objecttitle documenttitle caption name",
    "creator": """creator author photographer artist maker createdby creatorname authorname creatorauthor
        contributorauthor""",
    "contributor": "contributor",
    "date": """date dateissued issued issuedate publicationdate datepublished dateofpublication
        datecreated created creationdate dateofcreation year""",
    "subject": "subject subjectheading subjectterm subjectlcsh topic",
    "keyword": "keyword tag",
    "description": "description abstract descriptionabstract summary",
    "type": "type itemtype resourcetype typeofresource materialtype documenttype",
    "publisher": "publisher",
    "language": "language lang languagecode languageiso",
    "rights": """rights rightsstatement copyright copyrightstatus copyrightstatement licence license
        termsofuse""",
    "access": "access accessrights accesslevel accessstatus accesscondition visibility",
    "embargo": """embargo embargountil embargoeduntil embargodate embargoend embargoenddate embargoliftdate
        closeduntil""",
    "collection": "collection collectionname collectiontitle",
    "serial": "serial serialtitle newspaper newspapertitle journal journaltitle periodical periodicaltitle",
    "bibid": "bibid bibidvid",
}
_FIELDS = {
    heading: (name, rank) for name, text in _HEADINGS.items() for rank, heading in enumerate(text.split())
}
_REPEATABLE = {
    *("creator", "contributor", "subject", "keyword", "description", "publisher", "language"),
    *("rights", "access", "embargo", "collection"),
}
_NUMBERED = _REPEATABLE | {"file"}
OFTEN_SHARED = ("callnumber", "callno", "shelfmark")
"""Identifiers that several items of one box may have."""
_PREFIX = re.compile(r"^\s*(dc|dcterms|dct|dublin core|mods)\s*[:._ ]\s*|\[[a-z_]*\]\s*$", re.IGNORECASE)
_ASIDE = re.compile(r"\((e?s|required|optional|y\w*\W+[nm][\w/-]*|open\W+closed)\)", re.IGNORECASE)
_OF_ACCESS = re.compile(
    r"access(?!ion|ib|ed|or)|restri|embarg|visib|permission|public(?!ation|ity)|publish(?!er)|privat|privacy"
    r"|confidential|sensitiv|closed|closure|suppress|withh[eo]ld|hidden|online|availab|releas|consent"
    r"|^(is)?(open|hide|dark|show|display|share|web|internal|staffonly|secret|security|audience|live)$"
    r"|open(to|from|on|ing|date)|(can|may|who)\w*(see|view|show)|gdpr|ferpa|hipaa"
    r"|zugang|zugriff|sperr|ffentlich|acc[eè]s$|acceso|acesso|toegang|openbaar|tillg[aå]ng|adgang"
)
_OF_SOMETHING_ELSE = re.compile(
    r"(private|confidential|nonpublic|hidden|public)(note|comment|remark)|placepublished|publishedby"
    r"|access(copy|file|url|point)|publicdomain"
)
_MISSPELT = ("access", "embargo", "restriction", "visibility", "rights", "copyright")


def heading_key(heading: str) -> str:
    """Return a heading without its case, spaces and prefix, so that `dc:Subject(s)` is `subject`."""
    return column_key(_ASIDE.sub("", _PREFIX.sub("", heading)))


def _field_of(heading: str) -> tuple[str, int] | None:
    key = heading_key(heading)
    plain = key.rstrip("0123456789")
    found = _FIELDS.get(plain) or _FIELDS.get(plain.removesuffix("s")) or _FIELDS.get(f"{plain}s")
    return found if found and (plain == key or found[0] in _NUMBERED) else None


def is_header(cells: Sequence[str]) -> bool:
    """Return whether a row has a heading for the item's files or identifier, and another that we know."""
    known = {found[0] for cell in cells if (found := _field_of(cell))}
    return len(known) > 1 and not known.isdisjoint(("folder", "file", "identifier", "bibid"))


def may_be_about_access(heading: str) -> bool:
    """Return whether a heading that we do not know may be about who sees an item."""
    key = heading_key(heading)
    is_misspelt = key not in ("accession", "accessions", "accessed", "weights", "heights") and bool(
        difflib.get_close_matches(key, [one for one in _MISSPELT if abs(len(one) - len(key)) < 3], cutoff=0.8)
    )
    return is_misspelt or bool(_OF_ACCESS.search(key) and not _OF_SOMETHING_ELSE.search(key))


@dataclass(frozen=True)
class Columns:
    """The positions of each field's columns, and of the `unknown` ones."""

    fields: dict[str, list[int]] = field(default_factory=dict)
    unknown: list[int] = field(default_factory=list)


def read_headings(headings: Sequence[str]) -> Columns:
    """Return what a sheet's columns are."""
    columns, found = Columns(), [_field_of(heading) for heading in headings]
    columns.unknown.extend(position for position, one in enumerate(found) if not one)
    for (name, _), position in sorted((one, position) for position, one in enumerate(found) if one):
        repeats = name in _REPEATABLE or (name == "file" and headings[position][-1].isdecimal())
        if name in columns.fields and not repeats:
            columns.unknown.append(position)
        else:
            columns.fields.setdefault(name, []).append(position)
    columns.unknown.sort()
    return columns
