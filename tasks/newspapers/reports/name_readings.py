"""How each name of a delivery is read, or why it is not."""

from collections.abc import Container

from tasks.common.summary import Row
from tasks.newspapers.naming.names import NameParts, is_pdf
from tasks.newspapers.naming.scheme import NamingScheme
from tasks.newspapers.sorting.delivery import Delivery
from tasks.newspapers.sorting.uploads import is_temporary

NOT_READ = "Not read: "
_ALWAYS = ("title", "date", "page")
_IF_NAMED = ("section", "edition", "issue", "revision", "text")


def name_rows(delivery: Delivery, scheme: NamingScheme, known_codes: Container[str] | None) -> list[Row]:
    """Return a row for each file, with the parts that the scheme has. `known_codes` are the sheet's."""
    columns, rows = [*_ALWAYS, *filter(scheme.has, _IF_NAMED)], list[Row]()

    def add(path: str, cells: dict[str, str], remark: str) -> None:
        rows.append({"file": path, **{column: cells.get(column, "") for column in columns}, "remark": remark})

    for file in delivery.files:
        if file in delivery.bad_zips:
            add(file.relative, {}, NOT_READ + delivery.bad_zips[file])
        elif is_temporary(file.relative):
            add(file.relative, {}, f"{NOT_READ}it has an upload's temporary name.")
        elif not is_pdf(file.name):
            add(file.relative, {}, f"{NOT_READ}it is not a PDF.")
        elif parts := scheme.parts(scheme.sorted_name(file.relative)):
            is_known = known_codes is None or parts.page.code in known_codes
            add(file.relative, _cells(parts), "" if is_known else "The spreadsheet has no such title code.")
        else:
            add(file.relative, {}, f"{NOT_READ}{scheme.why_not(file.relative)}.")
    for link in delivery.passed_over:
        add(str(link), {}, f"{NOT_READ}it is a link or device that is not followed.")
    return rows


def _cells(parts: NameParts) -> dict[str, str]:
    page = parts.page
    numbers = page.label if parts.last == page.number else f"{page.label}-{parts.last}"
    return {
        "title": page.code,
        "date": page.day.isoformat(),
        "page": "all" if parts.is_whole else numbers,
        "section": page.section,
        "edition": parts.edition,
        "issue": "/".join(filter(None, (parts.issue, parts.year))),
        "revision": str(parts.revision or ""),
        "text": parts.text.strip(),
    }
