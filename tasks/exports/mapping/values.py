"""What the compiled mappings call: spelling values and making keys."""

import hashlib
import re
from collections.abc import Sequence
from decimal import Decimal
from typing import Any
from urllib.parse import quote

import msgspec

from tasks.exports import findings
from tasks.exports.findings import Problem
from tasks.exports.mapping.table_mappings import Column, TableMapping

STAND_IN_CATEGORY = "context"
# What programs and spreadsheets write where they have no value. NA is Namibia.
PLACEHOLDERS = frozenset(
    spelt
    for word in ("null", "none", "nil", "NaN", "NaT", "undefined", "unknown", "n/a", "\\N", "-", "?")
    for spelt in (word, word.upper(), word.title())
) | {"#VALUE!", "#N/A", "#REF!", "#NAME?", "#DIV/0!", "#NUM!", "#NULL!", "[object Object]"}
_BREAKS = re.compile("[\t\r\n]")
_encode = msgspec.json.Encoder().encode


def plain(value: str | float | None) -> str:
    """Return a value as text. Numbers have no exponent, and 12.0 is spelt as 12."""
    if type(value) is float:
        text = repr(value + 0.0)
        return format(Decimal(text), "f") if "e" in text else text.removesuffix(".0")
    if type(value) is bool:
        return "true" if value else "false"
    return "" if value is None else str(value)


def key_of(*parts: object) -> str:
    """Return a key that depends only on these values."""
    return hashlib.md5(_encode(parts), usedforsecurity=False).hexdigest()


def conforming(value: Any, column: Column, field: str, problems: list[Problem]) -> str:
    """Return a value as text if its column's type and range allow it, or else add to `problems`."""
    if value is True and column.type == "boolean":
        return "true"
    limits = column.constraints
    if column.type == "boolean":
        fault = "" if type(value) is bool else "is not true or false"
    elif type(value) not in (int, float):
        fault = "is not a number"
    elif column.type == "integer" and value % 1:
        fault = "is not a whole number"
    elif value < limits.get("minimum", value):
        fault = f"is below {limits['minimum']}"
    else:
        fault = f"is above {limits['maximum']}" if value > limits.get("maximum", value) else ""
    if not fault:
        return plain(value)
    problems.append((findings.VALUE_LEFT_EMPTY.code, field, f"{plain(value):.100} {fault}"))
    return ""


def identifier(text: str) -> str:
    """Spell an identifier so that every product can hold it, and two that differ stay apart."""
    text = text.strip()
    return text if text.isprintable() else _BREAKS.sub(lambda found: quote(found[0]), text)


def taxon_formula(qualifier: str, taxa: Sequence[Any] | None) -> str:
    """Return a qualifier such as "cf." as the Data Package's pattern, in which A stands for the taxon."""
    return f"A {qualifier}" if qualifier and taxa and len(taxa) == 1 else qualifier


def role_order(position: Any, ranks: dict[str, dict[int, int]], role: str | None, agent: Any) -> str:
    """Return an agent's stated position in a role, or else its place among those who have that role."""
    holders = ranks.setdefault(role or "", {})
    rank = holders.setdefault(id(agent), len(holders) + 1)
    return (
        plain(position)
        if type(position) in (int, float) and position >= 1 and not position % 1
        else str(rank)
    )


def stand_in(table: TableMapping, owner: str, copied: dict[int, str]) -> list[str]:
    """Return a row that a record's other rows need to refer to: its keys, and the `copied` cells."""
    key = key_of(table.name, STAND_IN_CATEGORY, owner, *filter(None, copied.values()))
    cells = {"key": key, "copy-or-key": key, "event-category": STAND_IN_CATEGORY}
    return [copied.get(at) or cells.get(column.rule, "") for at, column in enumerate(table.columns)]
