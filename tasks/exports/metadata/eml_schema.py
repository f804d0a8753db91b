"""Validates an EML document against the GBIF Metadata Profile, from a folder of schemas."""

import posixpath
import re
from typing import Any
from urllib.parse import urlsplit

from lxml import etree

from tasks.common.errors import UsageError
from tasks.common.formats.safe_xml import parse, safe_parser
from tasks.common.formats.tables import read_input
from tasks.common.storage import Location
from tasks.exports.metadata.eml import NAMESPACE

FOLDER = "eml-gbif-profile"
_MOST_FAULTS = 20
_SCHEMA_LOCATION = "{http://www.w3.org/2001/XMLSchema-instance}schemaLocation"
_VERSION = re.compile(rf"{FOLDER}/(\d+(?:\.\d+)*)/")
_BASE = "schemas:/"


def schema_path(eml: bytes) -> str:
    """Return where a schema folder has the version of the profile that a document follows."""
    root = parse(eml)
    named = _VERSION.search(root.get(_SCHEMA_LOCATION, ""))
    usual = "1.3" if etree.QName(root).namespace == NAMESPACE else "1.1"
    return f"{FOLDER}/{named[1] if named else usual}/eml.xsd"


def faults(eml: bytes, folder: Location) -> list[tuple[str, str]]:
    """Return the first places at which a document breaks its schema, and how."""
    path, parser = schema_path(eml), safe_parser()
    parser.resolvers.add(_FromFolder(folder))
    try:
        schema = etree.XMLSchema(etree.fromstring(read_input(folder / path), parser, base_url=_BASE + path))
    except (etree.XMLSyntaxError, etree.XMLSchemaParseError) as error:
        raise UsageError(
            f"{folder / path} cannot be used as a schema: {error}.",
            f"Put the files that it imports beside it, and xml.xsd in {folder / FOLDER}.",
        ) from None
    schema.validate(parse(eml))
    return [(f"line {error.line}", f"{error.message.rstrip('.'):.300}") for error in schema.error_log][
        :_MOST_FAULTS
    ]


class _FromFolder(etree.Resolver):
    """Reads what a schema imports from the folder, on disk or S3, and nothing from anywhere else."""

    def __init__(self, folder: Location) -> None:
        super().__init__()
        self._folder = folder

    def resolve(self, url: str, public_id: str, context: Any) -> Any:  # type: ignore[override]
        path = posixpath.normpath(urlsplit(url).path).lstrip("/")
        # The published schemas import xml.xsd by a web address.
        file = self._folder / (path if url.startswith(_BASE) else f"{FOLDER}/{posixpath.basename(path)}")
        return self.resolve_string(
            file.read_bytes() if file.exists() else b"<absent/>", context, base_url=url
        )
