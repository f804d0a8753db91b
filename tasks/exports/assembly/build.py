"""The finished files of an export on local disk, and what the summary says of them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from tasks.common.errors import BlockedError
from tasks.common.summary import Summary
from tasks.common.text import plural
from tasks.exports import findings
from tasks.exports.assembly.collector import PartCollector
from tasks.exports.assembly.product_tables import ProductAssembly
from tasks.exports.assembly.writing import write_product
from tasks.exports.mapping.table_mappings import MEDIA
from tasks.exports.metadata.product_metadata import ProductMetadata
from tasks.exports.products import Product
from tasks.exports.selection.where import IS_NOT
from tasks.exports.sensitive.doubts import Doubt, description_doubts, value_doubts

_EXAMPLES, _TAXA_NAMED = 5, 50


@dataclass(frozen=True)
class BuiltFile:
    """One product's file. `left_out` counts what it lacks, by reason."""

    assembly: ProductAssembly
    path: Path
    left_out: dict[str, int]
    terms_left_out: list[str]

    def report(self) -> dict[str, Any]:
        """Return the counts for the file's report."""
        return {
            "product": self.assembly.product.name,
            "records": self.assembly.review.records,
            "media": self.assembly.media,
            "rows": self.assembly.rows,
            "problems": self.assembly.review.problems,
            "left_out": self.left_out,
            "terms_left_out": self.terms_left_out,
        }


class Build:
    """A source that has been read to its end, and the `files` made of it. It has none if no record matches.

    `left_out` counts the records that are withdrawn or superseded, by reason. `withdrawn` has the
    `doi_number` of each record that is not for the public.
    """

    def __init__(self, collected: PartCollector, metadata: ProductMetadata) -> None:
        self._collected, self.metadata = collected, metadata
        self.spec, self.database, self.total = collected.spec, collected.database, collected.total
        self.left_out = collected.versions.left_out()
        if self.total.unusable:
            self.left_out["unusable"] = self.total.unusable
        self.taxa_not_found = sorted(self.spec.sensitivity.names - self.total.taxa_found)
        self.withdrawn = frozenset(collected.versions.withdrawn())
        self.files: dict[Product, BuiltFile] = {}

    @cached_property
    def hidden(self) -> set[int]:
        """The `doi_number` of each specimen that withholds something."""
        return self._collected.versions.hidden()

    @cached_property
    def doubts(self) -> list[Doubt]:
        """The signs that something sensitive would be published."""
        of_values = value_doubts(self.spec.guards, self.total.close_values)
        of_description = description_doubts(self.metadata.wording, self.total.places)
        standing = (one for one in self.total.doubts if one.unless_found not in self.total.taxa_found)
        return sorted({*standing, *of_values, *of_description})

    def check_reading(self, has_checked_fields: bool) -> None:
        """Refuse a reading whose result cannot be meant, before anything is written."""
        if self.total.unusable and not self.total.matched:
            raise BlockedError(
                "No row has an occurrenceID and a cell for each heading.",
                "Check the table's header, and the columns that the mapping builds occurrenceID from.",
            )
        if has_checked_fields or not self.total.read:
            return
        # With a misspelt field, such a condition would let every record out as it is.
        excluding = (one for one in self.spec.where if one.comparison == IS_NOT and one.value)
        for condition in (*self.spec.sensitivity.conditions, *excluding):
            if condition.field not in self.total.fields_seen:
                raise BlockedError(
                    f"No record has the field {condition.field}, so its condition would hold nothing back.",
                    "Check its spelling and its path.",
                )

    def write(self, product: Product, show_progress: Callable[[int], None]) -> None:
        """Write a product's file, and add it to `files`."""
        assembly, total = self._collected.assemblies[product.name], self.total
        assembly.coverage = total.coverage
        for name in self.taxa_not_found if product.is_darwin_core else ():
            assembly.review.add_problem(name, findings.TAXON_NOT_FOUND.code, "name", "matches no record")
        for subject, field, message, _ in self.doubts if product.is_darwin_core else ():
            assembly.review.add_problem(subject, findings.PROTECTION_IN_DOUBT.code, field, message)
        path = self._collected.scratch.work / f"{product.name}{product.extension}"
        write_product(assembly, self.metadata, path, show_progress)
        own = {f"{reason}_media": count for reason, count in sorted(assembly.media_left_out.items())}
        if total.dropped_links and product.is_darwin_core:
            own["relationship"] = total.dropped_links
        terms = sorted(term for name, term in total.terms_left_out if name == product.name)
        terms = [term for term in terms if assembly.media or not term.startswith(MEDIA)]
        self.files[product] = BuiltFile(assembly, path, self.left_out | own, terms)

    def summarise(self, summary: Summary) -> None:
        """Add the counts, the first problems of each kind and any notes to a run's summary."""
        assemblies = [file.assembly for file in self.files.values()]
        reviews = [assembly.review for assembly in assemblies]
        summary.count(read=self.total.read, exported=max((review.records for review in reviews), default=0))
        if media := max((assembly.media for assembly in assemblies), default=0):
            summary.count(media=media)
        if self.spec.sensitivity or self.total.protected:
            summary.count(protected=self.total.protected)
        left_out = self.left_out | dict(
            pair for file in self.files.values() for pair in file.left_out.items()
        )
        summary.count(**{f"left_out_{reason}": count for reason, count in left_out.items()})
        for code in sorted({code for review in reviews for code in review.problems}):
            summary.count(**{code.lower(): max(review.problems.get(code, 0) for review in reviews)})
        for assembly in assemblies:
            for table, rows in assembly.rows.items():
                summary.rows.append({"product": assembly.product.name, "table": table, "rows": rows})
            summary.findings += assembly.review.examples(_EXAMPLES)
        if described := [assembly for assembly in assemblies if assembly.product.is_darwin_core]:
            summary.notes += self.metadata.remarks(described[0])
        summary.notes += self._notes(max((review.distinct_records for review in reviews), default=0))

    def _notes(self, distinct_records: int) -> Iterator[str]:
        if not self.total.matched:
            yield "No record matches, so no file was written."
        if repeats := self.total.matched - distinct_records:
            yield f"{plural(repeats, 'record')} repeated another exactly, and each was written once."
        if names := self.taxa_not_found:
            more = (
                f"; and {len(names) - _TAXA_NAMED:,} more in the fix list" if len(names) > _TAXA_NAMED else ""
            )
            yield f"No record is of these sensitive taxa: {'; '.join(names[:_TAXA_NAMED])}{more}."
        if self.total.links and not self.spec.with_media:
            yield f"{plural(self.total.links, 'link')} to media went unfollowed. Give --media for them."

    def unknown_field_notes(self) -> Iterator[str]:
        """Yield a note for each condition on a field that no record has."""
        fields = {condition.field for condition in self.spec.where} if self.total.read else set()
        for name in sorted(fields - self.total.fields_seen):
            yield f"No record has the field {name}. Check its spelling and its path."
