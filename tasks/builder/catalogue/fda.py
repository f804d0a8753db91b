"""Reports from the Florida Digital Archive, which answers each deposit with one."""

import hashlib
import io
from dataclasses import asdict, dataclass

from tasks.builder.catalogue import Catalogue
from tasks.builder.catalogue.schema import fda_reports
from tasks.builder.identifiers import parse_key
from tasks.builder.library import Library
from tasks.builder.xml_files import LARGEST_RECORD, local_name, parse_xml
from tasks.common.formats.safe_xml import BadXmlError, text_of
from tasks.common.storage import Entry, Location
from tasks.common.storage.deleting import Deletion, delete_files
from tasks.common.storage.staging import Staging
from tasks.common.storage.transfer import keep_copy
from tasks.items.model import FAILURE, SUCCESS, IdempotentEvent, report_json
from tasks.items.preservation.replicated import Replicate

_DAITSS = "{http://www.fcla.edu/dls/md/daitss/}"
_OF_NO_ITEM = "fda"
_TYPES = ("INGEST", "DISSEMINATION", "WITHDRAWAL", "ERROR")


@dataclass(frozen=True, slots=True)
class FdaReport:
    """What one report says about a package."""

    type: str
    package: str
    ieid: str
    date: str
    account: str
    project: str
    message: str
    warnings: int


def waiting(folder: Location) -> list[Entry]:
    """Return the reports in the FDA folder."""
    return folder.walk(lambda name: name.lower().endswith(".xml") and not name.lower().endswith(".brief.xml"))


def read_report(data: bytes) -> FdaReport:
    """Parse a report. Raises BadXmlError."""
    root = parse_xml(data)
    body = next(root.iterchildren(*(_DAITSS + name for name in _TYPES)), None)
    if root.tag != f"{_DAITSS}REPORT" or body is None:
        raise BadXmlError("It is not a DAITSS report.")
    agreement = next(body.iterchildren(f"{_DAITSS}AGREEMENT_INFO"), body)
    return FdaReport(
        local_name(body),
        body.get("PACKAGE") or body.get("PACKAGE_NAME") or text_of(body.find(f"{_DAITSS}PACKAGE")),
        body.get("IEID", ""),
        body.get("INGEST_TIME") or body.get("WITHDRAWAL_TIME") or body.get("REJECT_TIME", ""),
        account=agreement.get("ACCOUNT", ""),
        project=agreement.get("PROJECT", ""),
        message=body.get("NOTE") or text_of(body.find(f"{_DAITSS}MESSAGE")),
        warnings=sum(1 for _ in body.iter(f"{_DAITSS}WARNING")),
    )


def store(library: Library, catalogue: Catalogue, file: Location, replicate: Replicate) -> bool:
    """Keep a report with its item, catalogue it, and return whether it was new.

    The caller holds the lock on the resource folders.
    """
    with file.open() as opened:
        data = opened.read(LARGEST_RECORD + 1)
    report, digest = read_report(data), hashlib.sha256(data).hexdigest()
    key = parse_key(report.package)
    if key and catalogue.get(key) and library.folder_of(key).is_folder():
        path = f"{key.folder}/fda_{report.type.lower()}_{digest[:12]}.xml"
        Staging(library.resources).put(path, io.BytesIO(data))
        copy = library.resources / path
        note = report_json(" ".join(filter(None, [report.ieid, report.date, report.message])))
        outcome = FAILURE if report.type == "ERROR" else SUCCESS
        with catalogue.editing([key]) as [edit]:
            edit.new_events.append(IdempotentEvent(f"fda_{report.type.lower()}", note, outcome, lasting=True))
    else:
        key, copy = None, keep_copy(file, library.deleted / _OF_NO_ITEM, file.name)
    with catalogue.writing() as transaction:
        row = {"library": catalogue.name, "digest": digest, "item": key and str(key)} | asdict(report)
        insert = transaction.upsert(fda_reports).values(row).on_conflict_do_nothing()
        is_new = transaction.scalar(insert.returning(fda_reports.c.digest)) is not None
    if key:
        replicate([catalogue.item_id(key)]).must_have(file)
    delete_files([Deletion(file, [copy])])
    return is_new
