"""What a specimen is called when its identification has several taxa, as a hybrid's or "A or B" has."""

import re
from collections.abc import Sequence
from typing import Any

RANKS = ("kingdom", "phylum", "class", "order", "family", "genus")
_HYBRID = re.compile(r"(?:^|\s)[x\u00d7](?:\s|$)|\bhybrid", re.IGNORECASE)
_IN_DOUBT = re.compile(r"\bor\b|\?", re.IGNORECASE)
_GENUS = re.compile(r"[A-Z][a-z]+(?= |$)")


def names_of(taxa: Sequence[Any]) -> list[str]:
    """Return the different names among an identification's taxa."""
    return [*dict.fromkeys(name for taxon in taxa if (name := (taxon.dwc_scientificName or "").strip()))]


def common_taxon(identification: Any) -> Any:
    """Return one taxon that says only what is true of all those of an identification.

    Its name is a hybrid's formula, or else the lowest rank that they share, or else all the names.
    """
    taxa = identification.ods_hasTaxonIdentifications
    names = names_of(taxa)
    if len(names) < 2:
        return next((taxon for taxon in taxa if names_of([taxon])), taxa[0])
    taxa = [taxon for taxon in taxa if names_of([taxon])]
    common, name, rank = type(taxa[0])(), " | ".join(names), None
    for one in RANKS:
        values = {_at_rank(taxon, one) for taxon in taxa}
        if len(values - {""}) > 1:
            break  # a genus of that name in another kingdom is another genus
        if "" not in values:
            name, rank = values.pop(), one
            setattr(common, f"dwc_{one}", name)
    wording = f"{identification.dwc_verbatimIdentification} {identification.dwc_identificationQualifier}"
    if _HYBRID.search(wording) and not _IN_DOUBT.search(wording):
        name, rank = " \u00d7 ".join(names), None
    common.dwc_scientificName, common.dwc_taxonRank = name, rank
    if len({taxon.dwc_nomenclaturalCode for taxon in taxa}) == 1:
        common.dwc_nomenclaturalCode = taxa[0].dwc_nomenclaturalCode
    return common


def _at_rank(taxon: Any, rank: str) -> str:
    stated: str = (getattr(taxon, f"dwc_{rank}") or "").strip()
    if not stated and rank == "genus" and (found := _GENUS.match(taxon.dwc_scientificName.strip())):
        return found[0]
    return stated
