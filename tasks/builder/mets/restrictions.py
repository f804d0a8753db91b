"""The statements in a METS that may close its item: MODS, Dublin Core, DIM, MARC, PREMIS and METSRights."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date, timedelta

from tasks.builder import names
from tasks.builder.mets.dfg import DV
from tasks.builder.mets.document import HREF, Mets
from tasks.builder.mets.openings import last_day
from tasks.builder.mets.wording import is_only_of_rights, is_open_licence, means_closed, means_open, words_of
from tasks.builder.xml_files import attribute, local_name
from tasks.common.dates import parse_date
from tasks.common.formats.safe_xml import Element, text_of
from tasks.common.text import digest

EMBARGO_END = "embargo(ed)?((end|until|release|lift|expiry|expiration)(date)?|date)"
_LONGEST_QUOTATION = 300
_NO_EMBARGO = ("", "no", "false", "0", "n a")
_NOTHING = ("", "n a", "unknown", "undetermined")
_NOTE_ON_ACCESS = re.compile("access(?!ion|ib|or)|embargo|^(restrict(ed|ions?))+(note)?$")
_FIELD_ON_ACCESS = re.compile("access(?!ion|ib|or)|restrict|licen[cs]e|termsofuse|zug(ang|riff)")
_CLOSED_UNTIL = re.compile(r"(closed|sealed|embargoed|restricted) (until|to)\b", re.IGNORECASE)
_SHOWING = re.compile("dissemin|publi|display|distribut|access|view|^$")
_NO_RESTRICTION = re.compile(r"allow(ed)?|permit(ted)?|n a")
_STANDARD_STATEMENT = re.compile(r"https?://(www\.)?(creativecommons|rightsstatements)\.org/")
_CLOSED_USE = re.compile(
    r"\b(restricted|private|confidential|closed(?! caption)|embargo\w*|dark|staff|non ?public)\b"
)


def elements_named(root: Element, pattern: str) -> list[Element]:
    """Return the elements of this name in any namespace, case and spelling: a slip must not publish."""
    tags = {str(element.tag) for element in root.iter("{*}*")}
    wanted = [tag for tag in tags if re.fullmatch(pattern, _letters(tag.rpartition("}")[2]))]
    fields = (one for one in root.iter("{*}field", "{*}dcvalue") if _is_field_named(one, pattern))
    return [*(root.iter(*wanted) if wanted else ()), *fields]


def _is_field_named(field: Element, pattern: str) -> bool:
    """DSpace gives the name in two attributes, as `embargo` and `liftdate`, or `date` and `available`."""
    element, qualifier = _letters(field.get("element", "")), _letters(field.get("qualifier", ""))
    spellings = (element + qualifier, qualifier, element if element in ("rights", "date") else "")
    return any(re.fullmatch(pattern, name) for name in spellings if name)


def embargo_terms(mets: Mets) -> list[str]:
    """Return what each field with "embargo" in its name says, and each date of that type, but for its end."""
    ends = set(elements_named(mets.root, EMBARGO_END))
    named = [one for one in elements_named(mets.root, ".*embargo.*") if not (len(one) or one in ends)]
    asides = set(elements_named(mets.root, ".*(reason|start|begin).*"))
    dates = (one for one in elements_named(mets.root, "date(other)?") if "embargo" in kind_of(one))
    undated = (one for one in dates if not last_day(text_of(one)))
    return [text_of(one) for one in (*named, *undated) if one not in asides]


def kind_of(element: Element) -> str:
    """Return what an element's attributes say that it is."""
    return _letters("".join(attribute(element, name) for name in ("type", "dateType", "displayLabel")))


def restrictions(mets: Mets) -> list[str]:
    """Return the wording of each statement that a person must read before the item is public."""
    found = [
        *_conditions(mets),
        *_viewer_rights(mets),
        *_notes(mets),
        *_undated(mets),
        *_marc_notes(mets),
        *_premis(mets),
        *_mets_rights(mets),
        *_proquest(mets),
        *_unread_rights(mets),
        *_file_groups(mets),
    ]
    return list(dict.fromkeys(found))


def quoted(wording: str) -> str:
    """Return a statement, short enough for a finding."""
    return f"“{wording[:_LONGEST_QUOTATION]}{'…' if wording[_LONGEST_QUOTATION:] else ''}”"


def _letters(text: str) -> str:
    return re.sub("[^a-z]", "", text.lower())


def _conditions(mets: Mets) -> Iterator[str]:
    on_access = elements_named(mets.root, "access(rights?|restrict|restrictions?|level|status)")
    for element in dict.fromkeys(
        [*elements_named(mets.root, "accesscondition|rights(summary)?"), *on_access]
    ):
        text, address = " ".join(" ".join(element.itertext()).split()), element.get(HREF, "")
        kind = _letters(attribute(element, "type") or attribute(element, "displayLabel"))
        is_on_access = element in on_access or re.search("access|embargo|^restrict(ed|ions?)$", kind)
        wording = f"{text} {address}".strip()
        if (
            is_on_access and wording and not (means_open(text or address) or is_open_licence(text or address))
        ) or means_closed(address):
            yield wording
        elif not (len(element) or "holder" in attribute(element, "qualifier")):
            yield from _unless_of_rights(wording)
        elif local_name(element).lower() != "rights":  # PREMIS has one with parts
            yield from _if_closing(wording)


def _viewer_rights(mets: Mets) -> Iterator[str]:
    """The DFG-Viewer's `dv:rights`, and the fields in which Goobi and Kitodo keep an access licence.

    The licence "reserved" is only a notice of copyright.
    """
    for rights in mets.root.iter(f"{{{DV}}}rights"):
        for part in rights.iterchildren("{*}*"):
            name, wording = local_name(part).lower(), text_of(part)
            if name in ("license", "licence") and wording.lower() != "reserved":
                yield from _unless_of_rights(wording)
            elif not name.startswith(("owner", "aggregator", "sponsor")):
                yield from _if_closing(wording)
    for field in mets.root.iter("{*}metadata"):
        if _FIELD_ON_ACCESS.search(_letters(field.get("name", ""))):
            yield from _unless_of_rights(text_of(field))


def _notes(mets: Mets) -> Iterator[str]:
    """A note is a statement on access or on use if its type or label says so."""
    for note in elements_named(mets.root, "note"):
        kind, wording = kind_of(note), text_of(note)
        if _NOTE_ON_ACCESS.search(kind) or _CLOSED_UNTIL.match(wording):
            if wording and not means_open(wording):
                yield wording
        elif re.search("restrict|rights|^use|ofuse", kind):
            yield from _unless_of_rights(wording)


def _undated(mets: Mets) -> Iterator[str]:
    """Words in place of an embargo's date, such as DSpace's "forever"."""
    for wording in embargo_terms(mets):
        if not (last_day(wording) or means_open(wording) or words_of(wording) in _NO_EMBARGO):
            yield f"Embargo: {wording}"
    for wording in map(text_of, elements_named(mets.root, "available")):
        if not last_day(wording):
            yield from _if_closing(wording)


def _if_closing(wording: str) -> Iterator[str]:
    if means_closed(wording):
        yield wording


def _unless_of_rights(wording: str) -> Iterator[str]:
    if words_of(wording) not in _NOTHING and (means_closed(wording) or not is_only_of_rights(wording)):
        yield wording


def _marc_notes(mets: Mets) -> Iterator[str]:
    """Field 506 is on access, and its first indicator is 1 where restrictions apply. Field 540 is on use."""
    for field in elements_named(mets.root, "datafield"):
        terms = (part for part in field if part.get("code") in ("a", "d", "f", "g"))
        wording = " ".join(map(text_of, terms))
        if field.get("tag") == "506" and (field.get("ind1") == "1" or (wording and not means_open(wording))):
            yield wording or "Restrictions apply"
        elif field.get("tag") == "540":
            yield from _unless_of_rights(wording)


def _first(element: Element, *path: str) -> str:
    for name in path:
        if not (found := elements_named(element, name)):
            return ""
        element = found[0]
    return text_of(element)


def _grants(mets: Mets) -> Iterator[tuple[Element, list[str]]]:
    """The PREMIS rights that bear on showing the item, each with what restricts it."""
    for grant in elements_named(mets.root, "rightsgranted"):
        if _SHOWING.search(_first(grant, "act").lower()):
            terms = filter(None, map(text_of, elements_named(grant, "restriction")))
            yield (
                grant,
                [one for one in terms if not (_NO_RESTRICTION.fullmatch(words_of(one)) or means_open(one))],
            )


def _day(text: str, days_later: int = 0) -> date | None:
    with suppress(ValueError, OverflowError):
        return parse_date(text) + timedelta(days_later)
    return None


def _end_of_restriction(grant: Element) -> date | None:
    """PREMIS gives the last day that is restricted, or OPEN."""
    return _day(_first(grant, "termofrestriction", "enddate"), days_later=1)


def _premis(mets: Mets) -> Iterator[str]:
    for grant, terms in _grants(mets):
        is_restricted = terms or elements_named(grant, "termofrestriction")
        if is_restricted and not _end_of_restriction(grant):
            yield f"{_first(grant, 'act')}: {', '.join(terms) or 'restricted'}"


def premis_embargoes(mets: Mets) -> Iterator[date]:
    """Yield the days on which PREMIS restrictions end, or grants begin."""
    for grant, terms in _grants(mets):
        begins = None if terms else _day(_first(grant, "termofgrant", "startdate"))
        yield from filter(None, (_end_of_restriction(grant), begins))


def _mets_rights(mets: Mets) -> Iterator[str]:
    for context in elements_named(mets.root, "context"):
        if _letters(attribute(context, "CONTEXTCLASS")) == "generalpublic":
            for permissions in elements_named(context, "permissions"):
                if {attribute(permissions, name) for name in ("DISPLAY", "DISCOVER")} & {"false", "0"}:
                    yield "The general public may not display or discover it"


def _proquest(mets: Mets) -> Iterator[str]:
    """A thesis has an `embargo_code` of 0 if it is open. Without a date, any other names no day."""
    for thesis in elements_named(mets.root, "disssubmission"):
        code, release = attribute(thesis, "embargo_code"), _first(thesis, "dissdelayedrelease")
        if not last_day(release) and (code not in ("", "0") or words_of(release) not in _NO_EMBARGO):
            yield f"Embargo: {release or 'code ' + code}"


def _unread_rights(mets: Mets) -> Iterator[str]:
    """Rights that are in another file, or in base64. The address of a standard statement tells enough."""
    for section in mets.root.iter("{*}rightsMD"):
        for reference in section.iter("{*}mdRef"):
            if not _STANDARD_STATEMENT.match(address := reference.get(HREF, "").strip()):
                yield f"Its rights are stated in {address}"
        for data in filter(None, map(text_of, section.iter("{*}binData"))):
            yield f"Its rights are stated in binData ({digest(data)[:8]})"


def _file_groups(mets: Mets) -> Iterator[str]:
    """The files are named, so that to accept these is not to accept others that come later."""
    for group in mets.root.iter("{*}fileGrp", "{*}file"):
        if len(group) and _CLOSED_USE.search(words_of(use := group.get("USE", ""))):
            files = [one.get(HREF, "") for one in group.iter("{*}FLocat")]
            yield f"For the use {use}: {names.listing(files)}"
