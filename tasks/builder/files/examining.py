"""A first look at one file, on a worker: its checksums, and whether it is what its name says."""

import hashlib
import io
import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import BinaryIO, NamedTuple, TypeVar, cast

from tasks.builder import findings, names
from tasks.builder.files import images, text
from tasks.builder.files.inventory import Facts
from tasks.common import pdf
from tasks.common.errors import UsageError
from tasks.common.findings import Finding
from tasks.common.sandbox import OverLimitError, Sandbox, UnparsableError
from tasks.common.settings.builder import BuilderSettings
from tasks.common.storage import Location
from tasks.common.storage.base import md5_of
from tasks.common.text import decode

Result = TypeVar("Result")

_sandbox = Sandbox(os.cpu_count() or 1)


class Subject(NamedTuple):
    """`algorithms` are hashlib's names for the checksums, besides MD5, that the METS states."""

    name: str
    location: Location
    algorithms: tuple[str, ...] = ()
    known: Facts | None = None


@dataclass(frozen=True, slots=True)
class Examined:
    facts: Facts
    checksums: dict[str, str]
    needs_cleaning: bool = False
    finding: Finding | None = None


def sandboxed(
    settings: BuilderSettings, function: Callable[..., Result], file: BinaryIO, *arguments: object
) -> Result:
    limits = settings.step_seconds, settings.step_memory_mb
    return _sandbox.parse(function, file, *arguments, seconds=limits[0], megabytes=limits[1])


def pdf_reader(settings: BuilderSettings) -> pdf.PdfReader:
    return pdf.PdfReader(settings.step_seconds, settings.step_memory_mb)


def refusal(name: str, error: UnparsableError) -> Finding:
    kind = findings.OVER_LIMIT if isinstance(error, OverLimitError) else findings.UNREADABLE_FILE
    reason = str(error).replace("the parser did not finish", "a step did not finish").rstrip(".")
    return kind.about(name, f"{reason[:1].upper()}{reason[1:]}.")


def checksum(file: BinaryIO, algorithm: str) -> str:
    file.seek(0)
    return hashlib.file_digest(cast(io.FileIO, file), algorithm).hexdigest()


def examine(settings: BuilderSettings, thorough: bool, subject: Subject) -> Examined:
    """Masters are decoded only if it is `thorough`, since making their derivatives will do that."""
    with subject.location.open() as file:
        facts = Facts(os.fstat(file.fileno()).st_size, md5_of(file))
        checksums = {"md5": facts.md5} | {name: checksum(file, name) for name in subject.algorithms}
        if subject.known and subject.known.md5 == facts.md5:
            return Examined(subject.known, checksums)
        try:
            return _look_inside(settings, thorough, subject.name, file, Examined(facts, checksums))
        except UnparsableError as error:
            return Examined(facts, checksums, finding=refusal(subject.name, error))


def _look_inside(
    settings: BuilderSettings, thorough: bool, name: str, file: BinaryIO, seen: Examined
) -> Examined:
    ending = "" if names.is_record(name) or name.lower().endswith(".qc.jpg") else names.extension(name)
    if ending in names.IMAGES:
        limits = settings.most_pixels, settings.most_pages
        first, *others = sandboxed(settings, images.frames_of, file, *limits)
        decoded = [first, *others] if thorough or ending not in names.MASTERS else []
        suspect = [sandboxed(settings, images.is_suspect, file, frame) for frame in decoded]
        sizes = replace(seen.facts, width=first.width, height=first.height, pages=len(others) + 1)
        return replace(
            seen, facts=sizes, finding=findings.SUSPECT_IMAGE.about(name) if any(suspect) else None
        )
    if ending == ".pdf":
        if pdf.is_cut_short(file):
            raise UnparsableError("it has no end-of-file mark, so it was probably cut short")
        return replace(seen, facts=replace(seen.facts, pages=pdf_reader(settings).page_count(file) or 0))
    if ending == ".txt":
        data, words = read_text(file)
        cleaned = text.clean(words)
        facts = replace(seen.facts, ssn=text.has_ssn(cleaned))
        return replace(seen, facts=facts, needs_cleaning=cleaned.encode() != data)
    return seen


def read_text(file: BinaryIO) -> tuple[bytes, str]:
    if os.fstat(file.fileno()).st_size > text.LARGEST_TEXT:
        raise OverLimitError(f"it is over {text.LARGEST_TEXT >> 20} MiB")
    file.seek(0)
    data = file.read()
    try:
        return data, decode(data, "It")
    except UsageError:
        raise UnparsableError("it is not text in UTF-8, UTF-16 or Windows-1252") from None
