"""A refused package in failures: its report for people, and the same as data."""

import io
import json
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from typing import NamedTuple

from tasks.builder import findings, names
from tasks.builder.identifiers import Key, parse_key
from tasks.builder.intake.moving import Mover
from tasks.builder.intake.processing import ClaimedPackage, delivered_name, free_name, packages_in
from tasks.builder.library import FORMAT, InboundFolder
from tasks.builder.settings import BuilderSettings
from tasks.builder.web.rendering import render
from tasks.common.findings import Finding
from tasks.common.storage import Entry, Location
from tasks.common.storage.staging import Staging
from tasks.common.text import printable, to_json
from tasks.items.shown import shown_digest

_LARGEST_REFUSAL = 16 << 20
_OUR_STARTS = {
    names.FAILURE_DATA: re.compile(rb'\{\s*"format": \d+,\s*"item": (null|"\w+"),\s*"findings": \['),
    names.FAILURE_REPORT: re.compile(
        rb"<!DOCTYPE html>.*<title>.* was not loaded</title>\s*<style>", re.DOTALL
    ),
}


_FIRST_BYTES = 2048


def is_report(file: Entry) -> bool:
    """Return whether we wrote this file. A delivered `ship.log.html` starts otherwise."""
    for ending, start in _OUR_STARTS.items():
        if file.name.endswith(ending):
            with file.location.stream() as content:
                return bool(start.match(content.read(_FIRST_BYTES)))
    return False


class Refusal(NamedTuple):
    """Why a package is in failures. `dismissed` says why it no longer awaits staff."""

    key: Key | None
    findings: list[Finding]
    dismissed: str = ""


def reject(
    package: ClaimedPackage,
    key: Key | None,
    found: Sequence[Finding],
    mover: Mover,
    settings: BuilderSettings,
) -> Location:
    """Move a package whole to failures, with a report for people and the same as data. Return where it is."""
    failures = package.folder.failures
    target = failures / free_name(package.name, packages_in(failures))
    shown = [replace(one, subject=printable(one.subject)) for one in found]
    page = render(
        "report.html", settings, name=printable(target.name), findings=shown, faults=findings.faults(shown)
    )
    data = _as_data(Refusal(key, shown))
    for ending, content in ((names.FAILURE_REPORT, page), (names.FAILURE_DATA, data)):
        path = f"{package.folder_name}/{package.name}{ending}"
        Staging(package.folder.processing).put(path, io.BytesIO(content))
    mover.move_folder(package.location, target)
    return target


def _as_data(refusal: Refusal) -> bytes:
    key, found, dismissed = refusal
    data = {"format": FORMAT, "item": key and str(key), "findings": [*map(asdict, found)]}
    return to_json(data | {"dismissed": dismissed} if dismissed else data)


def write_refusal(folder: Location, refusal: Refusal) -> None:
    """Replace the data of a package in failures."""
    (folder / f"{delivered_name(folder.name)}{names.FAILURE_DATA}").write_bytes(_as_data(refusal))


def read_refusal(folder: Location) -> Refusal:
    """Read why a package is in failures. Whoever mends it there may have deleted or spoilt the file."""
    name = delivered_name(folder.name)
    file = (folder / f"{name}{names.FAILURE_DATA}").stat()
    is_renamed = file is None
    with suppress(OSError, ValueError, TypeError, KeyError, AttributeError, RecursionError):
        file = file or next(
            filter(is_report, folder.walk(lambda one: one.endswith(names.FAILURE_DATA))), None
        )
        if file and file.size < _LARGEST_REFUSAL:
            data = json.loads(file.location.read_bytes())
            found = [Finding(**one) for one in data["findings"]]
            if is_renamed:
                return Refusal(parse_key(name), found)
            return Refusal(parse_key(data["item"] or ""), found, str(data.get("dismissed", "")))
    return Refusal(parse_key(name), [])


def refusal_digest(folder: Location, found: Sequence[Finding]) -> str:
    """Return the digest of a package in failures, with the findings that it was refused for."""
    return shown_digest(folder, [(one.code, one.subject, one.message) for one in found])


def retry(folder: InboundFolder, folder_name: str, mover: Mover) -> None:
    """Move a package from failures to processing, and delete our reports from it."""
    name = delivered_name(folder_name)
    target = folder.processing / free_name(name, packages_in(folder.processing))
    mover.move_folder(folder.failures / folder_name, target)
    for ending in names.FAILURE_FILES:
        (target / f"{name}{ending}").delete()
    for report in filter(is_report, target.walk()):
        report.location.delete()
