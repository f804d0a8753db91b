"""The files that describe a product, beside its tables."""

import uuid
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime

from tasks.common.formats.safe_xml import trimmed
from tasks.common.text import digest
from tasks.exports.assembly.product_tables import ProductAssembly
from tasks.exports.metadata import descriptors, eml, licences
from tasks.exports.metadata.descriptors import PackageStyle
from tasks.exports.metadata.eml_writing import DatasetDescription, StatedMetadata
from tasks.exports.products import ARCHIVE

_ANY_DATE = datetime(2000, 1, 1, tzinfo=UTC)


@dataclass(frozen=True)
class ProductMetadata:
    """What the describing files are made from. Without `given_eml`, an EML is generated."""

    style: PackageStyle
    stated: StatedMetadata
    given_eml: bytes | None = None
    about: eml.EmlSummary = field(default_factory=eml.EmlSummary)
    created: datetime = field(default_factory=lambda: datetime.now(UTC).replace(microsecond=0))

    @property
    def wording(self) -> str:
        """What people have written of the dataset, as opposed to what its records supply."""
        if self.given_eml:
            return eml.all_text(self.given_eml)
        return f"{self.stated.title} | {self.stated.abstract}"

    def remarks(self, assembly: ProductAssembly) -> Iterator[str]:
        """Yield what a publisher should know of the EML, though it fails no check."""
        if self.given_eml:
            licence = self.about.gbif_licence
            if not self.about.has_metadata_provider:
                yield "The EML names no metadataProvider, which GBIF asks for."
        else:
            description = self._description(assembly)
            licence = description.licence
            if not licence:
                yield (
                    "The EML has no licence, so GBIF will refuse it. Not every record is under "
                    f"{licences.CHOICES}: correct the records, or set exports.licence."
                )
            if not (description.organisations or self.stated.contact_name):
                yield "The EML names no creator or contact, which GBIF requires. Set exports.publisher."
        for text in assembly.coverage.listed("license") if licence else ():
            if licence and ((own := licences.recognised(text)) is None or own > licence):
                yield f"The EML gives the licence {licence.identifier}, but some records state {text:.100}."
                return

    def _description(self, assembly: ProductAssembly) -> DatasetDescription:
        return DatasetDescription(self.stated, assembly.coverage, assembly.review.records)

    def fingerprint(self, assembly: ProductAssembly) -> str:
        """Return the digest of all that is written, as it would be on one fixed date."""
        undated = replace(self, created=_ANY_DATE).files(assembly) if assembly.product.is_darwin_core else {}
        return digest(assembly.digest, sorted(undated.items()))

    def files(self, assembly: ProductAssembly) -> dict[str, bytes]:
        """Return the EML and the descriptor of the tables, by their names in the zip."""
        package_id = uuid.uuid5(uuid.NAMESPACE_OID, assembly.digest).urn
        given = trimmed(self.given_eml or b"")
        document = given or self._description(assembly).document(package_id, self.created)
        if assembly.product is ARCHIVE:
            return {"meta.xml": descriptors.meta_xml(assembly.tables), descriptors.EML_FILE: document}
        about = self.about if given else eml.read(document)
        descriptor = self.style.datapackage(assembly.tables, about, package_id, self.created)
        return {"datapackage.json": descriptor, descriptors.EML_FILE: document}
