"""A job as DiSSCo's exporter backend describes it, in environment variables."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from urllib.parse import parse_qsl

from tasks.common.errors import BlockedError, StackroomError, UsageError
from tasks.common.settings import Settings
from tasks.common.storage import Location, S3Access, locate
from tasks.exports.dissco.variables import JobVariables
from tasks.exports.mapping.table_mappings import MEDIA, SPECIMEN
from tasks.exports.products import Product, product_named
from tasks.exports.selection.where import FieldCondition
from tasks.exports.settings import MOST_CONDITIONS, ExportSettings
from tasks.exports.sources.search import SearchServer

_TARGETS = {
    "https://doi.org/21.T11148/894b1e6cad57e921764e": SPECIMEN,
    "https://doi.org/21.T11148/bbad8c4e101e8af01115": MEDIA,
}
_REGION = "eu-west-2"
_SOURCE_SYSTEM = "ods:sourceSystemID"
_HANDLES = "https://hdl.handle.net/"
_CONNECT_SECONDS = 15


@dataclass(frozen=True)
class DisscoJob:
    """One export that the backend asks for: what to read, and where to put the file."""

    id: str
    product: Product
    target: str
    where: tuple[FieldCondition, ...]
    server: SearchServer
    bucket: str
    access: S3Access
    work: Path
    source_system: str | None

    @classmethod
    def of(cls, given: JobVariables, settings: Settings) -> "DisscoJob":
        """Return the job that the variables describe. Raises UsageError if one is missing or wrong."""
        product, where = product_named(given.required("spring.profiles.active")), _conditions(given)
        target = _TARGETS.get(given.required("job.target-type"))
        if target is None:
            raise UsageError(
                "job.target-type is not a type that is exported.", f"Give {' or '.join(_TARGETS)}."
            )
        defaults, port = ExportSettings.of(settings), given.number("elasticsearch.port", 9200, 65_535)
        if not re.fullmatch(r"[\w.-]+|\[[0-9A-Fa-f:.]+\]", host := given.required("elasticsearch.hostname")):
            raise UsageError(
                "elasticsearch.hostname is not a host's name.", "Give it with no http:// or port."
            )
        server = SearchServer(
            f"http://{host}:{port}",
            given.get("elasticsearch.digital-specimen-index") or defaults.specimen_index,
            given.get("elasticsearch.digital-media-object-index") or defaults.media_index,
            given.number("elasticsearch.page-size", defaults.page_size, 10_000),
            username=given.get("elasticsearch.username") or None,
            password=given.exact("elasticsearch.password"),
        )
        endpoints = (
            given.get("s3.endpoint"),
            settings.s3.endpoint_url,
            given.get("AWS_ENDPOINT_URL_S3"),
            given.get("AWS_ENDPOINT_URL"),
        )
        access = S3Access(
            next(filter(None, endpoints), None),
            given.get("s3.region") or _REGION,
            key_id=given.get("s3.access-key") or None,
            secret=given.get("s3.access-secret") or None,
        )
        source_system = _source_system(product, where) if given.flag("job.is-source-system-job") else None
        bucket = given.required("s3.bucket-name")
        return cls(given.job_id, product, target, where, server, bucket, access, given.scratch, source_system)

    def destination(self) -> tuple[Location, str]:
        """Return the object for an upload that starts now, and its plain address."""
        key = f"{datetime.now(UTC):%Y-%m-%d}/{self.id}{self.product.extension}"
        if self.access.endpoint_url:
            base = f"{self.access.endpoint_url.rstrip('/')}/{self.bucket}"
        elif "." in self.bucket:  # Amazon's certificate covers one level of names
            base = f"https://s3.{self.access.region}.amazonaws.com/{self.bucket}"
        else:
            base = f"https://{self.bucket}.s3.{self.access.region}.amazonaws.com"
        return locate(f"s3://{self.bucket}/{key}", self.access), f"{base}/{key}"


def _conditions(given: JobVariables) -> tuple[FieldCondition, ...]:
    named, text = given.get("job.input-fields"), given.get("job.input-values")
    fields = named.split(",") if named else []
    # The backend does not escape commas, so only a lone field's value can hold one.
    values = [text] if len(fields) == 1 else text.split(",") if fields or text else []
    if len(fields) != len(values):
        raise UsageError(
            f"job.input-fields has {len(fields)} entries and job.input-values has {len(values)}.",
            "Give a value for each field. A value can hold a comma only if it is the only one.",
        )
    if len(fields) > MOST_CONDITIONS:
        raise UsageError(f"job.input-fields has over {MOST_CONDITIONS} entries.", "Give fewer.")
    return tuple(FieldCondition.of(field, value.strip()) for field, value in zip(fields, values, strict=True))


def _source_system(product: Product, where: tuple[FieldCondition, ...]) -> str:
    if not product.is_darwin_core:
        raise UsageError("A source-system job cannot be a DOI list.", "Ask for dwca or dwc_dp.")
    for condition in where:
        if _SOURCE_SYSTEM in condition.field and condition.value:
            return condition.value.removeprefix(_HANDLES)
    raise UsageError("A source-system job names no source system.", f"Search by {_SOURCE_SYSTEM}.")


def stored_eml(given: JobVariables, source_system: str) -> bytes:
    """Return a source system's EML from DiSSCo's PostgreSQL database."""
    import psycopg
    from psycopg.conninfo import make_conninfo

    address, _, query = given.required("spring.datasource.url").removeprefix("jdbc:").partition("?")
    jdbc = dict(parse_qsl(query))
    options = {
        "user": given.get("spring.datasource.username") or jdbc.get("user"),
        "password": given.exact("spring.datasource.password") or jdbc.get("password"),
        "sslmode": jdbc.get("sslmode", "verify-full" if jdbc.get("ssl") == "true" else None),
        "sslrootcert": jdbc.get("sslrootcert"),
    }
    if not address.startswith("postgresql://"):
        raise UsageError(
            "spring.datasource.url is not PostgreSQL's.", "Write jdbc:postgresql://host:5432/database."
        )
    try:
        with psycopg.connect(make_conninfo(address, **options), connect_timeout=_CONNECT_SECONDS) as database:
            if schema := jdbc.get("currentSchema"):
                database.execute("SELECT set_config('search_path', %s, false)", [schema])
            row = database.execute("SELECT eml FROM source_system WHERE id = %s", [source_system]).fetchone()
    except psycopg.Error as error:
        raise (StackroomError if isinstance(error, psycopg.OperationalError) else BlockedError)(
            f"The EML cannot be read from PostgreSQL: {str(error).splitlines()[0]}.",
            "Check spring.datasource.",
        ) from None
    if not (row and row[0]):
        fault = (
            f"The source system {source_system} has no EML."
            if row
            else f"There is no source system {source_system}."
        )
        raise BlockedError(fault, "Add it to the table source_system.")
    return bytes(row[0])
