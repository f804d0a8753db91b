"""Checks a METS: by rules of our own always, and against the XSDs if there is a schema folder."""

from collections import Counter
from collections.abc import Iterator
from datetime import date

from lxml import etree

from tasks.builder import findings
from tasks.builder.identifiers import parse_code
from tasks.builder.mets.access import stated_access
from tasks.builder.mets.description import ItemDescription
from tasks.builder.mets.document import ID_REFERENCES, METS, STATUSES, Mets, PackageClass, find, find_all
from tasks.builder.xml_files import load_schema, local_name, schema_errors
from tasks.common.errors import UsageError
from tasks.common.findings import Finding
from tasks.common.storage import Location

_NEED_AN_ID = ("dmdSec", "techMD", "rightsMD", "sourceMD", "digiprovMD", "file")


def check_mets(mets: Mets, name: str, schemas: Location | None) -> Iterator[Finding]:
    """Yield the faults and warnings of a METS, which is the file `name`."""
    yield from (findings.METS_INVALID.about(name, problem) for problem in _structural_problems(mets))
    if schemas:
        yield from _against_schemas(mets, name, schemas)
    if mets.status not in STATUSES:
        yield findings.UNKNOWN_STATUS.about(name, f"{mets.status!r:.60} is unknown, and counts as COMPLETE.")
    if mets.package_class is PackageClass.BIB_LEVEL:
        yield findings.BIB_LEVEL.about(name)
    description = ItemDescription(mets)
    if not description.title:
        yield findings.NO_TITLE.about(name)
    try:
        stated_access(mets, date.today())
    except ValueError as error:
        yield findings.BAD_VISIBILITY.about(name, f"{error}.")
    for code in description.stated_aggregations:
        if not parse_code(code):
            yield findings.METADATA_WARNING.about(name, f"{code!r:.80} cannot be an aggregation's code.")


def _structural_problems(mets: Mets) -> Iterator[str]:
    if find(mets.root, "METS:structMap/METS:div") is None:
        yield "It has no structMap with a div."
    own = list(mets.root.iter(f"{{{METS}}}*"))
    counts = Counter(identifier for element in own if (identifier := element.get("ID")))
    yield from (f"The ID {name} is used {count} times." for name, count in counts.items() if count > 1)
    known = {element.get("ID") for element in mets.root.iter(etree.Element)}
    for element in own:
        where = f"Line {element.sourceline}: {local_name(element)}"
        if local_name(element) in _NEED_AN_ID and not element.get("ID"):
            yield f"{where} has no ID."
        for reference in ID_REFERENCES:
            for target in element.get(reference, "").split():
                if target not in known:
                    yield f"{where} has {reference} {target}, which is the ID of nothing."
    for file in mets.files():
        if not file.href.strip() and find(file.element, "METS:FContent") is None:
            yield f"Line {file.element.sourceline}: file has no FLocat with an xlink:href."


def _against_schemas(mets: Mets, name: str, folder: Location) -> Iterator[Finding]:
    """Apart, since SobekCM's own output has MODS errors."""
    schema = load_schema(folder, r"mets\.xsd")
    if schema is None:
        raise UsageError(f"There is no mets.xsd in {folder}.", "Put it there, or unset builder.schemas.")
    yield from (findings.METS_INVALID.about(name, error) for error in schema_errors(schema, mets.root))
    if schema := load_schema(folder, r"mods[-\d]*\.xsd"):
        for mods in find_all(mets.root, ".//mods:mods"):
            yield from (findings.METADATA_WARNING.about(name, error) for error in schema_errors(schema, mods))
