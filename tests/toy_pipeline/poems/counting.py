from pathlib import Path

from flows.runtime.orchestration import flow, task
from flows.runtime.request import Request
from flows.runtime.run import start_run
from poems.settings import PoemSettings
from tasks.common.findings import FindingKind
from tasks.items.ledger.database import Migrations
from tasks.items.model import FAILURE, SUCCESS, IdempotentEvent, ItemUpdate, report_json

EMPTY_POEM = FindingKind("EMPTY_POEM", "It has no lines.", "Write some.")
COUNTED = "counted"
TABLES = Migrations(Path(__file__).with_name("migrations"), "0001", "poems_version")


@flow(name="poems-count")
def count_poems(request: Request):
    with start_run("poems-count", request) as run:
        run.ledger.database.migrate(TABLES)
        files = list_poems(run.locate(PoemSettings.of(run.settings).folder))
        run.executor.run_batches(count_batch.bind(run), files, on_result=lambda *done: record(run, *done))
    return run.summary


@task("list the poems")
def list_poems(folder):
    return [entry.location for entry in folder.walk()]


@task("count the lines")
def count_batch(run, files):
    return run.executor.map(count_lines, files)


def count_lines(file):
    return len(file.read_bytes().splitlines())


def record(run, file, lines):
    findings = [] if lines else [EMPTY_POEM.about(file.name)]
    event = IdempotentEvent(COUNTED, report_json(findings=findings), FAILURE if findings else SUCCESS)
    run.ledger.update([ItemUpdate(f"poems/{file.name}", ["poem"], new_events=[event])])
    with run.ledger.database.writing() as transaction:
        transaction.connection.exec_driver_sql(f"UPDATE poem_lines SET total = total + {lines}")
    run.summary.findings += findings
    run.summary.count(lines=lines)
