"""Answers OAI-PMH requests.

A resumption token names the last item that was sent, so no record is skipped if others change meanwhile.
"""

import math
import re
import time
from collections.abc import Callable, Mapping, Sequence
from datetime import UTC, datetime
from typing import NamedTuple
from urllib.parse import urlsplit

from lxml import etree
from lxml.builder import ElementMaker

from tasks.builder.catalogue import Catalogue
from tasks.builder.identifiers import parse_code, parse_key
from tasks.builder.web.oai.formats import FORMATS, SCHEMA_LOCATION, Format
from tasks.builder.web.oai.records import Record, Records
from tasks.builder.xml_files import xml_safe
from tasks.common.formats.safe_xml import Element

OAI = "oai"
RECORDS_PER_ANSWER = 200
_NAMESPACE = "http://www.openarchives.org/OAI/2.0/"
_E = ElementMaker(namespace=_NAMESPACE, nsmap={None: _NAMESPACE})
_TOKEN = "resumptionToken"
_OF_A_LIST = ({"metadataPrefix"}, {"from", "until", "set"})
# For each verb, the arguments that it needs, and those that it may have.
_ARGUMENTS: dict[str, tuple[set[str], set[str]]] = {
    "Identify": (set(), set()),
    "ListMetadataFormats": (set(), {"identifier"}),
    "ListSets": (set(), set()),
    "GetRecord": ({"identifier", "metadataPrefix"}, set()),
    "ListIdentifiers": _OF_A_LIST,
    "ListRecords": _OF_A_LIST,
}
_SPEC = r"[A-Za-z0-9\-_.!~*'()]+"
_DATE = r"[0-9]{4}-[0-9]{2}-[0-9]{2}(T[0-9]{2}:[0-9]{2}:[0-9]{2}Z)?"
# An answer repeats the arguments, and must still fit the protocol's schema.
_SYNTAX = {"metadataPrefix": _SPEC, "set": f"{_SPEC}(:{_SPEC})*", "from": _DATE, "until": _DATE}
_SECONDS_IN_A_DAY = 86_400


class _ProtocolError(Exception):
    """An error that the protocol has a code for. Its arguments are that code and a message."""


class _Harvest(NamedTuple):
    """Which records a list has, and how far it has come: past `after`, and `cursor` of its `total`."""

    prefix: str
    since: str
    until: str
    set: str
    after: str = ""
    cursor: str = "0"
    total: str = ""

    @classmethod
    def resumed(cls, token: str) -> "_Harvest":
        """Return the harvest that a token stands for."""
        if not re.fullmatch(
            rf"({'|'.join(FORMATS)})(,({_DATE})?){{2}},({_SPEC})?,\w{{16}}(,[0-9]{{1,9}}){{2}}", token
        ):
            raise _ProtocolError("badResumptionToken", "This repository did not issue that token.")
        return cls(*token.split(","))

    def times(self) -> tuple[float, float]:
        """Return the first time that is wanted, and the first that is not."""
        try:
            since, until = (
                datetime.fromisoformat(one).replace(tzinfo=UTC) if one else None for one in self[1:3]
            )
        except ValueError:
            raise _ProtocolError("badArgument", "There is no such date.") from None
        if since and until and (since > until or len(self.since) != len(self.until)):
            raise _ProtocolError("badArgument", "from and until must be in order, and equally precise.")
        last = 1 if "T" in self.until else _SECONDS_IN_A_DAY
        return since.timestamp() if since else 0, until.timestamp() + last if until else math.inf


class Repository:
    """A library as an OAI-PMH repository."""

    def __init__(self, catalogue: Catalogue) -> None:
        self._records, self._settings = Records(catalogue), catalogue.settings
        self._host = urlsplit(self._settings.base_url).hostname
        self._prefix = f"oai:{self._settings.oai_namespace or self._host}:"

    def answer(self, arguments: Sequence[tuple[str, str]]) -> bytes:
        """Return the answer to a request with these names and values."""
        now, request = _stamp(time.time()), _E.request(self._settings.base_url + OAI)
        try:
            given = _checked(arguments)
            request.attrib.update(given)
            body = _E(given["verb"], *self._verb(given["verb"])(given))
        except _ProtocolError as error:
            code, message = error.args
            body = _E.error(message, code=code)
            if code in ("badVerb", "badArgument"):
                request.attrib.clear()
        root = _E("OAI-PMH", {SCHEMA_LOCATION: f"{_NAMESPACE} {_NAMESPACE}OAI-PMH.xsd"})
        root.extend([_E.responseDate(now), request, body])
        return etree.tostring(root, encoding="UTF-8", xml_declaration=True)

    def _verb(self, verb: str) -> Callable[[Mapping[str, str]], list[Element]]:
        return {
            "Identify": self._identify,
            "ListMetadataFormats": self._list_formats,
            "ListSets": self._list_sets,
            "GetRecord": self._get_record,
        }.get(verb, self._list)

    def _identify(self, given: Mapping[str, str]) -> list[Element]:
        settings = self._settings
        host = self._host if "." in str(self._host) else f"{self._host}.invalid"
        return [
            _E.repositoryName(xml_safe(settings.system_name)),
            _E.baseURL(settings.base_url + OAI),
            _E.protocolVersion("2.0"),
            _E.adminEmail(settings.contact_email or f"webmaster@{host}"),
            _E.earliestDatestamp(_stamp(self._records.earliest())),
            _E.deletedRecord("persistent"),
            _E.granularity("YYYY-MM-DDThh:mm:ssZ"),
        ]

    def _list_formats(self, given: Mapping[str, str]) -> list[Element]:
        if "identifier" in given:
            self._find(given["identifier"])
        return [
            _E.metadataFormat(
                _E.metadataPrefix(prefix), _E.schema(one.schema), _E.metadataNamespace(one.namespace)
            )
            for prefix, one in FORMATS.items()
        ]

    def _list_sets(self, given: Mapping[str, str]) -> list[Element]:
        if _TOKEN in given:
            raise _ProtocolError("badResumptionToken", "The sets come in one answer.")
        if not (sets := self._records.sets()):
            raise _ProtocolError("noSetHierarchy", "The library has no collections.")
        return [_E.set(_E.setSpec(code), _E.setName(xml_safe(name))) for code, name in sets.items()]

    def _get_record(self, given: Mapping[str, str]) -> list[Element]:
        [record] = self._records.with_public_sets([self._find(given["identifier"])])
        return [self._record(record, _format(given["metadataPrefix"]))]

    def _find(self, identifier: str) -> Record:
        key = (
            parse_key(identifier.removeprefix(self._prefix)) if identifier.startswith(self._prefix) else None
        )
        if not (record := key and self._records.find(key)):
            raise _ProtocolError("idDoesNotExist", "The library has no such item.")
        return record

    def _list(self, given: Mapping[str, str]) -> list[Element]:
        if _TOKEN in given:
            harvest = _Harvest.resumed(given[_TOKEN])
        else:
            harvest = _Harvest(*(given.get(name, "") for name in ("metadataPrefix", "from", "until", "set")))
        times, its_format = harvest.times(), _format(harvest.prefix)
        chosen = self._records.chosen(*times, code := parse_code(harvest.set) or harvest.set)
        found = self._records.read(*chosen, after=harvest.after, most=RECORDS_PER_ANSWER + 1)
        if not found:
            raise _ProtocolError("noRecordsMatch", "No record matches.")
        sent = self._records.with_public_sets(found[:RECORDS_PER_ANSWER], code)
        has_more = len(found) > RECORDS_PER_ANSWER
        are_whole = given["verb"] == "ListRecords"
        elements = [self._record(one, its_format) if are_whole else self._header(one) for one in sent]
        if has_more or harvest.after:
            total = harvest.total or str(self._records.count(*chosen))
            rest = harvest._replace(
                after=str(sent[-1].key), cursor=str(int(harvest.cursor) + len(sent)), total=total
            )
            elements.append(
                _E(_TOKEN, ",".join(rest) if has_more else "", completeListSize=total, cursor=harvest.cursor)
            )
        return elements

    def _header(self, record: Record) -> Element:
        return _E.header(
            {} if record.listing else {"status": "deleted"},
            _E.identifier(f"{self._prefix}{record.key}"),
            _E.datestamp(_stamp(record.changed)),
            *map(_E.setSpec, record.sets),
        )

    def _record(self, record: Record, its_format: Format) -> Element:
        element = _E.record(self._header(record))
        if record.listing:
            element.append(_E.metadata(its_format.write(record.key, record.listing, self._settings.base_url)))
        return element


def _checked(arguments: Sequence[tuple[str, str]]) -> dict[str, str]:
    """Return a request's arguments by name, if they are those of one verb."""
    verbs = [value for name, value in arguments if name == "verb"]
    if len(verbs) != 1 or verbs[0] not in _ARGUMENTS:
        raise _ProtocolError("badVerb", f"Give one verb: {', '.join(_ARGUMENTS)}.")
    given, (needed, optional) = dict(arguments), _ARGUMENTS[verbs[0]]
    others = given.keys() - {"verb"}
    is_resumed = others == {_TOKEN} and verbs[0] in ("ListSets", "ListIdentifiers", "ListRecords")
    if len(given) < len(arguments) or not (is_resumed or needed <= others <= needed | optional):
        must, may = (", ".join(sorted(some)) or "nothing" for some in (needed, optional))
        raise _ProtocolError("badArgument", f"This verb needs {must}, and may also have {may}.")
    for name, value in given.items():
        if value != xml_safe(value) or not re.fullmatch(_SYNTAX.get(name, r"\S+"), value):
            raise _ProtocolError("badArgument", f"The value of {name} is not of the right form.")
    return given


def _format(prefix: str) -> Format:
    if prefix not in FORMATS:
        raise _ProtocolError("cannotDisseminateFormat", f"The formats are {' and '.join(FORMATS)}.")
    return FORMATS[prefix]


def _stamp(seconds: float) -> str:
    return f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%dT%H:%M:%SZ}"
