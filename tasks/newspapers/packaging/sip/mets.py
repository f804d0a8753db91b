"""Rosetta's mets.xml: writing it, and reading back what a SIP says it holds."""

import io
import os
from collections.abc import Collection, Iterator, Sequence
from datetime import UTC, datetime, timedelta
from itertools import chain
from typing import NamedTuple
from urllib.parse import quote, unquote

from lxml import etree
from lxml.builder import ElementMaker

from tasks.common.formats import safe_xml
from tasks.common.formats.safe_xml import Element
from tasks.common.text import printable
from tasks.newspapers.packaging.sip.jobs import SipJob
from tasks.newspapers.sheet.numbering import numbering
from tasks.newspapers.sheet.rules import Option, Rule

_METS = "http://www.loc.gov/METS/"
_DC = "http://purl.org/dc/elements/1.1/"
_DNX = "http://www.exlibrisgroup.com/dps/dnx"
_XLINK = "http://www.w3.org/1999/xlink"
_DC_NAMESPACES = {
    "dc": _DC,
    "dcterms": "http://purl.org/dc/terms/",
    "xsi": "http://www.w3.org/2001/XMLSchema-instance",
}
_mets = ElementMaker(namespace=_METS, nsmap={"mets": _METS})
_dnx = ElementMaker(namespace=_DNX, nsmap={None: _DNX})
_AMD_PARTS = {"techMD": "tech", "rightsMD": "rights", "sourceMD": "source", "digiprovMD": "digiprov"}


class Stream(NamedTuple):
    """A file in a SIP. `modified` is in nanoseconds since 1970."""

    name: str
    size: int
    md5: str
    modified: int


class SipDescription(NamedTuple):
    """What identifies the issue to Rosetta."""

    title: str = ""
    mmsid: str = ""
    access: str = ""
    entity: str = ""


def describe(job: SipJob) -> SipDescription:
    """Return the title and identifiers that a job's SIP gets."""
    return SipDescription(job.row.title(job.type), job.row.mmsid, job.row.access, job.row.kind_and_entity[1])


def write_mets(job: SipJob, streams: Sequence[Stream], unlabelled_editions: Collection[str]) -> bytes:
    """Return the mets.xml of a SIP that has these streams, in their order."""
    descriptive = [_dmd("ie-dmd", dublin_core(job, unlabelled_editions))]
    files, contents = _mets.fileGrp(ID="rep1", ADMID="rep1-amd"), _mets.div(LABEL="Table of Contents")
    structure = _mets.structMap(
        _mets.div(contents, LABEL="Preservation Master"), ID="rep1-1", TYPE="PHYSICAL"
    )
    file_section, labels = _mets.fileSec(files), labels_of(job, [stream.name for stream in streams])
    for position, stream in enumerate(streams, 1):
        file_id, link = f"fid{position}-1", {"LOCTYPE": "URL", f"{{{_XLINK}}}href": _href(stream)}
        file = etree.SubElement(files, f"{{{_METS}}}file", ID=file_id, ADMID=f"{file_id}-amd")
        etree.SubElement(file, f"{{{_METS}}}FLocat", link, {"xlin": _XLINK})
        if "dpslh" in stream.name.lower():
            descriptive.append(_dmd(f"{file_id}-dmd", {"dcterms:hasFormat": "Double"}))
            file.set("DMDID", f"{file_id}-dmd")
        division = etree.SubElement(contents, f"{{{_METS}}}div", LABEL=labels[position - 1], TYPE="FILE")
        etree.SubElement(division, f"{{{_METS}}}fptr", FILEID=file_id)
    administrative = chain([_issue_amd(describe(job)), _representation_amd()], _file_amds(streams, labels))
    with etree.xmlfile(output := io.BytesIO(), encoding="UTF-8") as xml:
        xml.write_declaration()
        with xml.element(f"{{{_METS}}}mets", nsmap={"mets": _METS}):
            xml.write("\n")
            for section in chain(descriptive, administrative, [file_section, structure]):
                xml.write(section, pretty_print=True)
    return output.getvalue()


def labels_of(job: SipJob, names: Sequence[str]) -> list[str]:
    """Return the label of each stream: its position, or if the rules say so its name."""
    if Rule.USE_FILENAME_FOR_METS_LABEL in job.switches:
        return [printable(name[: -len(".pdf")]) for name in names]
    return [f"{position:04}" for position in range(1, len(names) + 1)]


def dublin_core(job: SipJob, unlabelled_editions: Collection[str]) -> dict[str, str]:
    """Return the terms that describe the issue."""
    shift = timedelta(job.scheme.settings.date_shifts.get(job.issue.code.upper(), 0))
    day = job.issue.day + shift
    labelled = job.edition and job.edition not in unlabelled_editions
    terms = {
        "dc:title": job.row.title(job.type),
        "dc:date": f"{day.year:04}",
        "dcterms:available": f"{day.month:02}",
        # The day is unpadded beside an edition because the archive already holds it so.
        "dc:coverage": f"{day.day} [{job.edition}]" if labelled else f"{day.day:02}",
    }
    issue, year = next(iter(job.issue_numbers), ("", ""))
    if Option.ISSUE_ONLY_IN_SIP in job.switches and issue:
        year = f"20{year}" if len(year) == 2 else year or terms["dc:date"]
        terms |= {"dc:date": year, "dcterms:available": issue.zfill(2), "dc:coverage": ""}
    if Rule.WRITE_NUMBERING in job.switches and (numbers := numbering(job.row, day)):
        if issued := numbers.get("issue") or numbers.get("number"):
            terms["dcterms:issued"] = str(issued)
        terms["dcterms:bibliographicCitation"] = ", ".join(
            f"{part} {value}" for part, value in numbers.items()
        )
    if Option.DC_ISSUED_FIELD in job.switches and (issue or job.counted_issue is not None):
        terms["dcterms:issued"] = str(int(issue) if issue else job.counted_issue)
    return terms


def _issue_amd(about: SipDescription) -> Element:
    entity = _section("generalIECharacteristics", IEEntityType=about.entity)
    identifier = _section(
        "objectIdentifier", objectIdentifierType="ALMAMMS", objectIdentifierValue=about.mmsid
    )
    return _amd(
        "ie-amd", tech=[entity, identifier], rights=[_section("accessRightsPolicy", policyId=about.access)]
    )


def _representation_amd() -> Element:
    characteristics = _section(
        "generalRepCharacteristics",
        preservationType="PRESERVATION_MASTER",
        usageType="VIEW",
        DigitalOriginal="true",
        RevisionNumber="1",
    )
    return _amd("rep1-amd", tech=[characteristics])


def _file_amds(streams: Sequence[Stream], labels: Sequence[str]) -> Iterator[Element]:
    """Yield each stream's amdSec. It is one element filled in anew, since building each takes far longer."""
    blank = _file_sections("", Stream("", 0, "", 0))
    amd = _amd("", tech=[_section(name, **keys) for name, keys in blank.items()])
    parts, keys = list(zip(amd, _AMD_PARTS.values(), strict=True)), list(amd.iter(f"{{{_DNX}}}key"))
    for position, stream in enumerate(streams, 1):
        amd.set("ID", identifier := f"fid{position}-1-amd")
        for part, suffix in parts:
            part.set("ID", f"{identifier}-{suffix}")
        values = (
            value
            for section in _file_sections(labels[position - 1], stream).values()
            for value in section.values()
        )
        for key, value in zip(keys, values, strict=True):
            key.text = value
        yield amd


def _href(stream: Stream) -> str:
    return quote(os.fsencode(stream.name), safe="!$&'()*+,;=@:/?")


def _file_sections(label: str, stream: Stream) -> dict[str, dict[str, str]]:
    # A copy keeps only the modified time, so it stands for both dates.
    moment = datetime.fromtimestamp(stream.modified // 10**9, UTC).strftime("%Y-%m-%d %H:%M:%S")
    return {
        "generalFileCharacteristics": {
            "label": label,
            "fileMIMEType": "application/pdf",
            "fileCreationDate": moment,
            "fileModificationDate": moment,
            "fileOriginalName": (href := _href(stream)),
            "fileOriginalPath": href,
            "fileSizeBytes": str(stream.size),
        },
        "fileFixity": {"fixityType": "MD5", "fixityValue": stream.md5},
    }


def _dmd(identifier: str, terms: dict[str, str]) -> Element:
    record = etree.Element(f"{{{_DC}}}record", nsmap=_DC_NAMESPACES)
    for term, value in terms.items():
        prefix, _, name = term.partition(":")
        etree.SubElement(record, f"{{{_DC_NAMESPACES[prefix]}}}{name}").text = value
    return _mets.dmdSec(_mets.mdWrap(_mets.xmlData(record), MDTYPE="DC"), ID=identifier)


def _amd(identifier: str, **sections: Sequence[Element]) -> Element:
    amd: Element = _mets.amdSec(ID=identifier)
    for element, suffix in _AMD_PARTS.items():
        wrapped = _mets.mdWrap(
            _mets.xmlData(_dnx.dnx(*sections.get(suffix, ()))), MDTYPE="OTHER", OTHERMDTYPE="dnx"
        )
        amd.append(_mets(element, wrapped, ID=f"{identifier}-{suffix}"))
    return amd


def _section(identifier: str, **keys: str) -> Element:
    return _dnx.section(_dnx.record(*(_dnx.key(value, id=key) for key, value in keys.items())), id=identifier)


def read_mets(data: bytes) -> tuple[SipDescription, dict[str, str]]:
    """Return a SIP's description and each stream's MD5 by name. Both are empty if it cannot be read."""

    try:
        root = safe_xml.parse(data)
    except safe_xml.BadXmlError:
        return SipDescription(), {}
    sections = {
        section.get("ID"): {key.get("id"): (key.text or "").strip() for key in section.iter(f"{{{_DNX}}}key")}
        for section in root.iter(f"{{{_METS}}}amdSec")
    }
    issue = sections.get("ie-amd", {})
    description = SipDescription(
        root.findtext(f".//{{{_DC}}}title", "").strip(),
        *(issue.get(key, "") for key in ("objectIdentifierValue", "policyId", "IEEntityType")),
    )
    return description, {
        unquote(keys["fileOriginalName"], errors="surrogateescape"): keys["fixityValue"].lower()
        for keys in sections.values()
        if "fileOriginalName" in keys and keys.get("fixityType") == "MD5" and "fixityValue" in keys
    }


def read_terms_and_labels(data: bytes) -> tuple[dict[str, str], list[str]]:
    """Return what `dublin_core` and `labels_of` gave for a mets.xml. Raises BadXmlError."""
    root, prefixes = safe_xml.parse(data), {name: prefix for prefix, name in _DC_NAMESPACES.items()}
    terms = {
        f"{prefixes.get(name.namespace or '')}:{name.localname}": term.text or ""
        for term in root.iterfind(f"{{{_METS}}}dmdSec[@ID='ie-dmd']//{{{_DC}}}record/*")
        for name in [etree.QName(term)]
    }
    return terms, [one.get("LABEL", "") for one in root.iterfind(f".//{{{_METS}}}div[@TYPE='FILE']")]
