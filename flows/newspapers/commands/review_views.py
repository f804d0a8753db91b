"""`stackroom newspapers review`."""

from typing import Any

from flows.cli import listing
from flows.newspapers.review.opening import open_case
from flows.pipelines import load_settings
from flows.runtime.run import read_only_run
from tasks.common.formats.listings import to_json
from tasks.common.text import plural, printable
from tasks.items.ledger import Ledger, attention, monitor, open_ledger
from tasks.items.ledger.history import histories, read_items
from tasks.newspapers.history import issue_items
from tasks.newspapers.review import unsorted
from tasks.newspapers.review.cases import ReviewCase
from tasks.newspapers.review.shown import recorded_digest


def list_cases(as_json: bool) -> None:
    """Print the Items in review, each with its cause and digest."""
    with open_ledger(load_settings()) as ledger:
        with ledger.database.reading() as transaction:
            causes = attention.causes(transaction, issue_items.PACKAGED, unsorted.SORTED)
        records = [
            {"id": item, "cause": cause.code, "digest": digest}
            for cause in sorted(causes)
            for page in monitor.select_ids(ledger.database, monitor.Selection(cause=cause))
            for item, digest in _digests(ledger, page).items()
        ]
    if as_json:
        listing.print_json_array(records)
    else:
        listing.print_table(records)
        hint = " For one: stackroom newspapers review ID" if records else ""
        print(f"{plural(len(records), 'Item')} in review.{hint}")


def _digests(ledger: Ledger, ids: list[str]) -> dict[str, str]:
    with ledger.database.reading() as transaction:
        items, pasts = read_items(transaction, ids), histories(transaction, ids)
    return {item: recorded_digest(items[item], pasts[item]) for item in ids if item in items}


def show(item: str, as_json: bool) -> None:
    """Print one Item's questions and decisions."""
    settings = load_settings()
    with open_ledger(settings) as ledger, read_only_run(settings, ledger) as run:
        record = _record(open_case(run, *ledger.existing([item])))
    if as_json:
        print(to_json(record, indent=1))
        return
    lines = [record["id"]]
    for question in record["questions"]:
        lines += [
            "",
            f"{question['code']}: {question['message']}",
            *(f"  {key}" for key in question["files"]),
        ]
        lines.append(
            f"  -> decide {' | '.join(question['decisions'])}"
            if question["decisions"]
            else f"  -> {question['remedy']}"
        )
    if record["questions"]:
        lines += ["", f"To decide only about what is shown here, add --digest {record['digest']}"]
    else:
        lines.append("  Nothing needs deciding.")
    print(*map(printable, lines), sep="\n", end="\n\n" if record["decisions"] else "\n")
    listing.print_table(record["decisions"])


def _record(case: ReviewCase) -> dict[str, Any]:
    questions = [
        {"code": kind.code, "message": message, "remedy": kind.remedy, "files": files}
        | {"decisions": list(dict.fromkeys(answer.kind for answer in answers))}
        for kind, message, files, answers in case.questions
    ]
    decisions = [
        {"number": one.made.number, "state": state, "what": str(one)}
        | {"by": one.made.by, "when": one.made.when, "why": one.made.why, "item": one.made.item}
        for one, state in case.decisions
    ]
    return {"id": case.item.id, "digest": case.digest, "questions": questions, "decisions": decisions}
