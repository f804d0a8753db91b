"""The statements in a METS that may close its item: in MODS, Dublin Core, MARC, PREMIS and METSRights."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date, timedelta

from tasks.builder.mets.document import HREF, Mets
from tasks.builder.xml_files import attribute, local_name
from tasks.common.dates import parse_date
from tasks.common.safe_xml import Element, text_of

_LONGEST_QUOTATION = 300
_OPEN_ADDRESSES = re.compile(
    r"\S*(coar/access_right/c_abf2|eu-repo/semantics/openaccess|access-right/public)\S*", re.IGNORECASE
)
_OPEN_PHRASES = re.compile(
    r"\b(no (known |special )?(access )?(restrictions?|embargo)|not (restricted|embargoed)|none"
    r"|without (any )?restrictions?|unrestricted|open|openaccess|openly|public|publicly|free|freely"
    r"|frei|keine (zugangs)?(be|ein)schränkung(en)?|libre|abierto|aberto|vrij|openbaar)\b"
)
# With these alone around it, an open phrase means what it says. Any other word may qualify it.
_PLAIN_WORDS = frozenset(
    """
    a access accessible all and anyone apply are available be collection collections digital document domain
    everyone for general has have in is it item items known material materials of on online papers record
    records research researchers resource the there these this to use users viewing work world worldwide
    accès acceso acesso toegankelijk verfügbar zugang zugänglich
    """.split()  # noqa: SIM905 - a list of words reads best as words
)
# A statement on use or copyright closes nothing, unless it says so.
_CLOSING_PHRASES = re.compile(
    r"\b(closed|sealed|confidential|embargo\w*|closedaccess|restrictedaccess|gesperrt|sperrfrist"
    r"|restricted (access|until|to|material|item)|access (is |are )?(restricted|limited|only|by|denied)"
    r"|no (public|online) access|(staff|campus|room|site|onsite|internal|institution)( access| use)? only"
    r"|not (for|open to|available to|available for) (the )?(public|publication|online|display)"
    r"|not (be )?(made )?(available|displayed|shown|put) (online|public\w*)"
    r"|do not (publish|display|release))\b|^(restricted|private)$"
    r"|c (14cb|16ec|f1cf)\b"
)
_NOT_CLOSING = re.compile(r"\b(no|not|non|without|never) (longer |under )?(closed|confidential|embargo\w*)")
_SHOWING = re.compile("dissemin|publi|display|distribut|access|view|^$")
_NO_RESTRICTION = re.compile(r"allow(ed)?|permit(ted)?|n a")


def elements_named(root: Element, pattern: str) -> list[Element]:
    """The elements of this name in any namespace, letter case and spelling: a slip must not publish."""
    tags = {str(element.tag) for element in root.iter("{*}*")}
    wanted = [tag for tag in tags if re.fullmatch(pattern, _letters(tag.rpartition("}")[2]))]
    return list(root.iter(*wanted)) if wanted else []


def restrictions(mets: Mets) -> list[str]:
    """The wording of each statement that a person must read before the item is public."""
    found = [*_conditions(mets), *_marc_notes(mets), *_premis(mets), *_mets_rights(mets)]
    return list(dict.fromkeys(found))


def quoted(wording: str) -> str:
    """A statement, short enough for a finding."""
    return f"“{wording[:_LONGEST_QUOTATION]}{'…' if wording[_LONGEST_QUOTATION:] else ''}”"


def means_open(wording: str) -> bool:
    """Whether a statement on access plainly says that anyone may see the item."""
    rest, count = _OPEN_PHRASES.subn(" ", _words(_OPEN_ADDRESSES.sub("open", wording)))
    return count > 0 and set(rest.split()) <= _PLAIN_WORDS


def _words(text: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", text.lower()))


def _letters(text: str) -> str:
    return re.sub("[^a-z]", "", text.lower())


def _conditions(mets: Mets) -> Iterator[str]:
    for element in elements_named(mets.root, "accesscondition|accessrights|rights|accessrestrict"):
        text, address = " ".join(" ".join(element.itertext()).split()), element.get(HREF, "")
        kind = _letters(attribute(element, "type") or attribute(element, "displayLabel"))
        is_on_access = _letters(local_name(element)) in ("accessrights", "accessrestrict") or bool(
            re.search("access|embargo|^restrict(ed|ions?)$", kind)
        )
        wording = f"{text} {address}".strip()
        if is_on_access and wording and not means_open(text or address):
            yield wording
        elif local_name(element).lower() != "rights" or not len(element):  # PREMIS has one with parts
            yield from _if_closing(wording)


def _if_closing(wording: str) -> Iterator[str]:
    if _CLOSING_PHRASES.search(_NOT_CLOSING.sub("", _words(wording))):
        yield wording


def _marc_notes(mets: Mets) -> Iterator[str]:
    """Field 506 is on access, and its first indicator is 1 where restrictions apply. Field 540 is on use."""
    for field in elements_named(mets.root, "datafield"):
        terms = (part for part in field if part.get("code") in ("a", "d", "f", "g"))
        wording = " ".join(map(text_of, terms))
        if field.get("tag") == "506" and (field.get("ind1") == "1" or (wording and not means_open(wording))):
            yield wording or "Restrictions apply"
        elif field.get("tag") == "540":
            yield from _if_closing(wording)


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
                [one for one in terms if not (_NO_RESTRICTION.fullmatch(_words(one)) or means_open(one))],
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
    """The days on which PREMIS restrictions end, or grants begin."""
    for grant, terms in _grants(mets):
        begins = None if terms else _day(_first(grant, "termofgrant", "startdate"))
        yield from filter(None, (_end_of_restriction(grant), begins))


def _mets_rights(mets: Mets) -> Iterator[str]:
    for context in elements_named(mets.root, "context"):
        if _letters(attribute(context, "CONTEXTCLASS")) == "generalpublic":
            for permissions in elements_named(context, "permissions"):
                if {attribute(permissions, name) for name in ("DISPLAY", "DISCOVER")} & {"false", "0"}:
                    yield "The general public may not display or discover it"
