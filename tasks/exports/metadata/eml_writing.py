"""Builds a dataset's EML, in the GBIF Metadata Profile 1.3, from the settings and the records."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime

from lxml import etree
from lxml.builder import E

from tasks.common.formats.safe_xml import Element
from tasks.common.text import plural, printable
from tasks.exports.mapping.values import plain
from tasks.exports.metadata import licences
from tasks.exports.metadata.coverage import Coverage
from tasks.exports.metadata.eml import NAMESPACE
from tasks.exports.metadata.licences import Licence
from tasks.exports.selection.where import IS, IS_NOT, WITHIN, FieldCondition

_XSI = "http://www.w3.org/2001/XMLSchema-instance"
_PROFILE = "https://rs.gbif.org/schema/eml-gbif-profile/1.3/eml.xsd"
_RANKS = ("kingdom", "phylum", "class", "order", "family")
_NOBODY = "Not stated"


@dataclass(frozen=True)
class StatedMetadata:
    """What the settings and the request say of a dataset. The records supply what is empty."""

    title: str = ""
    abstract: str = ""
    licence: Licence | None = None
    publisher: str = ""
    contact_name: str = ""
    contact_email: str = ""
    where: Sequence[FieldCondition] = ()


@dataclass(frozen=True)
class DatasetDescription:
    """A dataset of so many `records`, as its EML tells of it."""

    stated: StatedMetadata
    coverage: Coverage
    records: int

    @property
    def licence(self) -> Licence | None:
        """The stated one, or else the strictest of the records', if each has one that GBIF takes."""
        is_known = self.coverage.is_always_stated("license")
        return self.stated.licence or (
            licences.covering(self.coverage.listed("license")) if is_known else None
        )

    @property
    def organisations(self) -> list[str]:
        """The publisher, or else those who hold the specimens."""
        return [self.stated.publisher] if self.stated.publisher else self.coverage.listed("organisation")

    def document(self, package_id: str, created: datetime) -> bytes:
        """Return the EML."""
        root = etree.Element(f"{{{NAMESPACE}}}eml", nsmap={"eml": NAMESPACE, "xsi": _XSI})
        root.attrib.update({"packageId": package_id, "system": "stackroom", "scope": "system"})
        root.set(f"{{{_XSI}}}schemaLocation", f"{NAMESPACE} {_PROFILE}")
        organisations, covered = (
            self.organisations or [_NOBODY],
            [*self._places(), *self._dates(), *self._taxa()],
        )
        root.append(
            E.dataset(
                E.title(printable(self._title(created))),
                *(E.creator(E.organizationName(printable(name))) for name in organisations),
                *self._contacts("metadataProvider", organisations),
                E.pubDate(f"{created:%Y-%m-%d}"),
                E.abstract(*(E.para(printable(" ".join(text.split()))) for text in self._abstract(created))),
                *self._rights(),
                *([E.coverage(*covered)] if covered else []),
                *self._contacts("contact", organisations),
            )
        )
        return etree.tostring(root, xml_declaration=True, encoding="UTF-8", pretty_print=True)

    def _title(self, created: datetime) -> str:
        if self.stated.title:
            return self.stated.title
        datasets = self.coverage.listed("datasetName")
        if len(datasets) == 1 and self.coverage.is_always_stated("datasetName"):
            return f"Specimen export from {datasets[0]}" if self.stated.where else datasets[0]
        if len(self.organisations) == 1:
            return f"Specimen export from {self.organisations[0]}"
        return f"Specimen export of {created:%Y-%m-%d}"

    def _abstract(self, created: datetime) -> Iterator[str]:
        yield from filter(str.strip, self.stated.abstract.replace("\r\n", "\n").split("\n\n"))
        holders, datasets = self.coverage.listed("organisation"), self.coverage.listed("datasetName")
        query = " and ".join(map(_in_words, self.stated.where))
        held = (
            f" of {'; '.join(holders)}" if holders and self.coverage.is_always_stated("organisation") else ""
        )
        chosen = f" where {query}" if query else ""
        yield f"{plural(self.records, 'specimen record')}{held}{chosen}, as of {created:%Y-%m-%d}."
        if datasets:
            yield f"Source datasets: {'; '.join(datasets)}."

    def _contacts(self, role: str, organisations: list[str]) -> Iterator[Element]:
        given, _, surname = printable(self.stated.contact_name.strip()).rpartition(" ")
        # A person is of no organisation that the records happen to name beside others.
        is_personal = bool(surname or self.stated.contact_email)
        for name in (
            [""] if surname and len(organisations) > 1 else organisations[: 1 if is_personal else None]
        ):
            party = E(role)
            if surname:
                party.append(E.individualName(*([E.givenName(given)] if given else []), E.surName(surname)))
            if name:
                party.append(E.organizationName(printable(name)))
            if self.stated.contact_email:
                party.append(E.electronicMailAddress(printable(self.stated.contact_email)))
            yield party

    def _rights(self) -> Iterator[Element]:
        if licence := self.licence:
            link = E.ulink(E.citetitle(licence.title), url=licence.url)
            yield E.intellectualRights(E.para("This dataset is published under: ", link))
            yield E.licensed(
                E.licenseName(licence.title), E.url(licence.url), E.identifier(licence.identifier)
            )

    def _places(self) -> Iterator[Element]:
        """Yield the geographic coverage.

        The profile has no place without a box, so the whole world stands in if no record has a point.
        """
        coverage, countries = self.coverage, "; ".join(self.coverage.listed("country"))
        if not (countries or coverage.latitudes):
            return
        (south, north), (west, east) = coverage.latitudes or (-90, 90), coverage.longitudes or (-180, 180)
        box = (
            "The box holds every record that has coordinates."
            if coverage.latitudes
            else "No record has coordinates."
        )
        sides = {"west": west, "east": east, "north": north, "south": south}
        yield E.geographicCoverage(
            E.geographicDescription(printable(f"{countries}. {box}" if countries else box)),
            E.boundingCoordinates(*(E(f"{side}BoundingCoordinate", plain(at)) for side, at in sides.items())),
        )

    def _dates(self) -> Iterator[Element]:
        if not self.coverage.days:
            return
        first, last = (E.calendarDate(day.isoformat()) for day in self.coverage.days)
        if first.text == last.text:
            yield E.temporalCoverage(E.singleDateTime(first))
        else:
            yield E.temporalCoverage(E.rangeOfDates(E.beginDate(first), E.endDate(last)))

    def _taxa(self) -> Iterator[Element]:
        taxa = [
            E.taxonomicClassification(E.taxonRankName(rank), E.taxonRankValue(printable(name)))
            for rank in _RANKS
            for name in self.coverage.listed(rank)
        ]
        if taxa:
            yield E.taxonomicCoverage(*taxa)


def _in_words(condition: FieldCondition) -> str:
    field, value, comparison = condition.field, condition.value, condition.comparison
    if comparison in (IS, IS_NOT):
        verb = "is" if comparison == IS else "is not"
        return f'{field} {verb} "{value}"' if value else f"{field} {verb} absent"
    return f"{field} is in {value}" if comparison == WITHIN else f"{field} {comparison} {value}"
