"""Rosetta's mets.xml: writing it, and reading back what a SIP says it holds."""

import os
from collections.abc import Collection, Sequence
from datetime import UTC, datetime
from typing import NamedTuple
from urllib.parse import quote, unquote
from xml.sax.saxutils import escape

from tasks.newspapers.packaging.sip.jobs import SipJob
from tasks.newspapers.sheet.numbering import numbering
from tasks.newspapers.sheet.rules import Rule

_METS = "http://www.loc.gov/METS/"
_DC = "http://purl.org/dc/elements/1.1/"
_DNX = "http://www.exlibrisgroup.com/dps/dnx"
_DC_NAMESPACES = (
    f'xmlns:dc="{_DC}" xmlns:dcterms="http://purl.org/dc/terms/" '
    'xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"'
)
_AMD_PARTS = {"techMD": "tech", "rightsMD": "rights", "sourceMD": "source", "digiprovMD": "digiprov"}


class Stream(NamedTuple):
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
    return SipDescription(job.row.title(job.type), job.row.mmsid, job.row.access, job.row.kind_and_entity[1])


def write_mets(job: SipJob, streams: Sequence[Stream], unlabelled_editions: Collection[str]) -> bytes:
    """Built as text, which takes a tenth of the time of a tree; every value passes through `escape`."""
    about = describe(job)
    descriptive = [_dmd("ie-dmd", _dublin_core(job, unlabelled_editions))]
    administrative = [
        _amd(
            "ie-amd",
            tech=_section("generalIECharacteristics", IEEntityType=about.entity)
            + _section("objectIdentifier", objectIdentifierType="ALMAMMS", objectIdentifierValue=about.mmsid),
            rights=_section("accessRightsPolicy", policyId=about.access),
        ),
        _amd(
            "rep1-amd",
            tech=_section(
                "generalRepCharacteristics",
                preservationType="PRESERVATION_MASTER",
                usageType="VIEW",
                DigitalOriginal="true",
                RevisionNumber="1",
            ),
        ),
    ]
    files, divisions = [], []
    for position, stream in enumerate(streams, 1):
        file_id, label, links = f"fid{position}-1", f"{position:04}", ""
        href = quote(os.fsencode(stream.name), safe="!$&'()*+,;=@:/?")
        if "dpslh" in stream.name.lower():
            descriptive.append(_dmd(f"{file_id}-dmd", {"dcterms:hasFormat": "Double"}))
            links = f' DMDID="{file_id}-dmd"'
        administrative.append(_amd(f"{file_id}-amd", tech=_file_sections(stream, label, href)))
        files.append(
            f'   <mets:file ID="{file_id}" ADMID="{file_id}-amd"{links}>\n'
            f'    <mets:FLocat LOCTYPE="URL" xlin:href="{escape(href)}" xmlns:xlin="http://www.w3.org/1999/xlink"/>\n'
            "   </mets:file>\n"
        )
        divisions.append(
            f'    <mets:div LABEL="{label}" TYPE="FILE"><mets:fptr FILEID="{file_id}"/></mets:div>\n'
        )
    return (
        f'<?xml version="1.0" encoding="UTF-8"?>\n<mets:mets xmlns:mets="{_METS}">\n'
        f"{''.join(descriptive)}{''.join(administrative)}"
        f' <mets:fileSec>\n  <mets:fileGrp ID="rep1" ADMID="rep1-amd">\n{"".join(files)}'
        "  </mets:fileGrp>\n </mets:fileSec>\n"
        ' <mets:structMap ID="rep1-1" TYPE="PHYSICAL">\n  <mets:div LABEL="Preservation Master">\n'
        f'   <mets:div LABEL="Table of Contents">\n{"".join(divisions)}'
        "   </mets:div>\n  </mets:div>\n </mets:structMap>\n</mets:mets>\n"
    ).encode(errors="replace")


def _dublin_core(job: SipJob, unlabelled_editions: Collection[str]) -> dict[str, str]:
    day = job.issue.day
    labelled = job.edition and job.edition not in unlabelled_editions
    terms = {
        "dc:title": job.row.title(job.type),
        "dc:date": f"{day.year:04}",
        "dcterms:available": f"{day.month:02}",
        # The day is unpadded beside an edition because the archive already holds it so.
        "dc:coverage": f"{day.day} [{job.edition}]" if labelled else f"{day.day:02}",
    }
    if Rule.WRITE_NUMBERING in job.switches and (numbers := numbering(job.row, day)):
        if issued := numbers.get("issue") or numbers.get("number"):
            terms["dcterms:issued"] = str(issued)
        terms["dcterms:bibliographicCitation"] = ", ".join(
            f"{part} {value}" for part, value in numbers.items()
        )
    return terms


def _dmd(identifier: str, terms: dict[str, str]) -> str:
    elements = "".join(f"    <{name}>{escape(value)}</{name}>\n" for name, value in terms.items())
    return (
        f' <mets:dmdSec ID="{identifier}">\n  <mets:mdWrap MDTYPE="DC"><mets:xmlData>\n'
        f"   <dc:record {_DC_NAMESPACES}>\n{elements}   </dc:record>\n"
        "  </mets:xmlData></mets:mdWrap>\n </mets:dmdSec>\n"
    )


def _amd(identifier: str, **sections: str) -> str:
    parts = "".join(
        f'  <mets:{element} ID="{identifier}-{suffix}"><mets:mdWrap MDTYPE="OTHER" OTHERMDTYPE="dnx">'
        f'<mets:xmlData><dnx xmlns="{_DNX}">{sections.get(suffix, "")}</dnx></mets:xmlData></mets:mdWrap>'
        f"</mets:{element}>\n"
        for element, suffix in _AMD_PARTS.items()
    )
    return f' <mets:amdSec ID="{identifier}">\n{parts} </mets:amdSec>\n'


def _section(identifier: str, **keys: str) -> str:
    record = "".join(f'    <key id="{key}">{escape(value)}</key>\n' for key, value in keys.items())
    return f'\n   <section id="{identifier}"><record>\n{record}   </record></section>'


def _file_sections(stream: Stream, label: str, href: str) -> str:
    # A copy keeps only the modified time, so it stands for both dates.
    moment = datetime.fromtimestamp(stream.modified // 10**9, UTC).strftime("%Y-%m-%d %H:%M:%S")
    return _section(
        "generalFileCharacteristics",
        label=label,
        fileMIMEType="application/pdf",
        fileCreationDate=moment,
        fileModificationDate=moment,
        fileOriginalName=href,
        fileOriginalPath=href,
        fileSizeBytes=str(stream.size),
    ) + _section("fileFixity", fixityType="MD5", fixityValue=stream.md5)


def read_mets(data: bytes) -> tuple[SipDescription, dict[str, str]]:
    """The description and each stream's MD5 by name. Both are empty where the file cannot be read."""
    from tasks.common.formats import safe_xml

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
