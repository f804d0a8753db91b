"""Items and their histories as one PREMIS 3 document."""

import shutil
import tempfile
from collections.abc import Iterable, Sequence
from typing import BinaryIO

from lxml import etree
from lxml.builder import ElementMaker

from tasks.common.text import printable
from tasks.items.model import Event, Item, finding_lines
from tasks.items.preservation.records.description import FileDescription
from tasks.items.preservation.working.formats import UNKNOWN

NAMESPACE = "http://www.loc.gov/premis/v3"
_XSI = "http://www.w3.org/2001/XMLSchema-instance"
_PREMIS = ElementMaker(namespace=NAMESPACE, nsmap={None: NAMESPACE})


def write_premis(
    file: BinaryIO, histories: Iterable[tuple[Item, Sequence[Event]]], files: Iterable[FileDescription] = ()
) -> None:
    """Write Items, their histories and any of their files as PREMIS.

    Memory stays flat: the schema wants all objects before any event, so events wait in a scratch file.
    """
    agents: set[tuple[str, str]] = set()
    with etree.xmlfile(file, encoding="UTF-8") as document, tempfile.TemporaryFile() as later:
        document.write_declaration()
        with document.element(f"{{{NAMESPACE}}}premis", version="3.0", nsmap={None: NAMESPACE}):
            document.write("\n")
            for item, history in histories:
                document.write(_object(item), pretty_print=True)
                later.writelines(
                    etree.tostring(_event(event), encoding="UTF-8", pretty_print=True) for event in history
                )
                agents.update((event.agent, event.agent_version) for event in history)
            document.write(*map(_file_object, files), pretty_print=True)
            document.flush()
            later.seek(0)
            shutil.copyfileobj(later, file)
            document.write(*(_agent(*agent) for agent in sorted(agents)), pretty_print=True)
    file.write(b"\n")


def _element(name: str, *children: etree._Element | str) -> etree._Element:
    return _PREMIS(name, *(printable(child) if isinstance(child, str) else child for child in children))


def _pair(name: str, kind: str, value: str) -> etree._Element:
    return _element(name, _element(f"{name}Type", kind), _element(f"{name}Value", value))


def _object(item: Item) -> etree._Element:
    facts = [("revision", str(item.revision)), ("modified", item.modified.isoformat())]
    facts += [("type", name) for name in item.types]
    properties = (_pair("significantProperties", *fact) for fact in facts)
    element = _element("object", _pair("objectIdentifier", "local", item.id), *properties)
    element.set(f"{{{_XSI}}}type", "intellectualEntity")
    return element


def _file_object(file: FileDescription) -> etree._Element:
    digests = {"MD5": file.md5, "SHA-512": file.sha512}
    its_format = [_element("formatDesignation", _element("formatName", file.format or "unknown"))]
    if file.puid != UNKNOWN:
        registry = _element("formatRegistryName", "PRONOM"), _element("formatRegistryKey", file.puid)
        its_format.append(_element("formatRegistry", *registry))
    characteristics = _element(
        "objectCharacteristics",
        *(
            _element("fixity", _element("messageDigestAlgorithm", name), _element("messageDigest", digest))
            for name, digest in digests.items()
        ),
        _element("size", str(file.size)),
        _element("format", *its_format),
    )
    identifier = _pair("objectIdentifier", "local", file.logical_path)
    element = _element("object", identifier, characteristics, _element("originalName", file.path))
    element.set(f"{{{_XSI}}}type", "file")
    return element


def _event(event: Event) -> etree._Element:
    report = dict(event.report)
    notes = [report.pop("note")] if "note" in report else []
    notes += finding_lines(report)
    if (total := report.pop("total", 0)) > len(report.pop("findings", [])):
        notes.append(f"{total} findings in all")
    details = {"sequence": event.sequence, "revision": event.revision, **report}
    details |= {"superseded": "by a restart"} if event.superseded else {}
    return _element(
        "event",
        _pair("eventIdentifier", "UUID", event.id),
        _element("eventType", event.name),
        _element("eventDateTime", f"{event.started:%Y-%m-%dT%H:%M:%SZ}/{event.ended:%Y-%m-%dT%H:%M:%SZ}"),
        *(
            _element("eventDetailInformation", _element("eventDetail", f"{name}: {value}"))
            for name, value in details.items()
        ),
        _element(
            "eventOutcomeInformation",
            _element("eventOutcome", event.outcome),
            *(
                _element("eventOutcomeDetail", _element("eventOutcomeDetailNote", str(note)))
                for note in notes
            ),
        ),
        _pair("linkingAgentIdentifier", "local", f"{event.agent} {event.agent_version}".strip()),
        _pair("linkingObjectIdentifier", "local", event.item),
    )


def _agent(name: str, version: str) -> etree._Element:
    """Return a PREMIS agent. One that has a version is software."""
    software = [_element("agentType", "software"), _element("agentVersion", version)] if version else []
    identifier = _pair("agentIdentifier", "local", f"{name} {version}".strip())
    return _element("agent", identifier, _element("agentName", name), *software)
