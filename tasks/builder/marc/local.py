"""The fields that say where the digital copy is."""

from urllib.parse import quote

from pymarc import Field

from tasks.builder.catalogue.volume import Volume
from tasks.builder.identifiers import is_institution
from tasks.builder.marc.field import field
from tasks.builder.mets.description import ItemDescription
from tasks.builder.mets.document import is_url
from tasks.builder.settings import BuilderSettings


def fields(description: ItemDescription, volume: Volume, settings: BuilderSettings) -> list[Field]:
    """Return the fields that name the library, the collections and the item's address."""
    collections = [code for code in volume.aggregations if not is_institution(code)]
    purl = description.value("location/url[@access='object in context']")
    found = [
        *(field("830 _0", ("a", name)) for name in (settings.system_name, *collections)),
        field(
            "852",
            ("a", settings.institution_code),
            ("b", settings.system_abbreviation),
            ("c", collections[:1]),
        ),
        field("856 40", ("u", purl or settings.base_url + volume.key.url_path), ("y", "Electronic Resource")),
        field("997", ("a", collections[:1])),
    ]
    if not description.born_digital:
        agencies = dict.fromkeys([settings.institution, *description.fields.get("source", [])])
        reproduction = field(
            "533",
            ("a", "Electronic reproduction."),
            ("b", settings.institution_place),
            ("c", agencies),
            ("d", description.mets.header("CREATEDATE")[:4]),
            ("f", f"({settings.system_name})"),
        )
        found.append(reproduction)
    if (thumbnail := volume.main_thumbnail) and not volume.dark:
        url = thumbnail if is_url(thumbnail) else f"{settings.base_url}{volume.key.folder}/{quote(thumbnail)}"
        found.append(field("992 04", ("a", url)))
    return found
