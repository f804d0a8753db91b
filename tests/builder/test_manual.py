"""The builder's manual, its parts of the demo and the doctor, and the ledger that it is added to."""

import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from prefect.settings import PREFECT_API_URL, temporary_settings

from flows.builder import doctor
from flows.builder.demo import BuilderDemo
from flows.pipelines import load_settings
from flows.runtime.locations import Locator
from tasks.builder import findings, sample
from tasks.builder.identifiers import key_of
from tasks.builder.settings import BuilderSettings, InboundSettings
from tasks.common.errors import StackroomError
from tasks.common.storage import locate
from tests.support.builder import ONE, needs, tiff
from tests.support.commands import stackroom
from tests.support.docs import doc, examples, run_commands


def test_the_reference_is_complete():
    settings = doc("reference/settings").partition("## The builder")[2].partition("\n## ")[0]
    names = [*BuilderSettings.model_fields, *InboundSettings.model_fields]
    assert [name for name in names if f"`{name}`" not in settings] == []
    rows = [f"| `{kind.code}` | {kind.meaning} | {kind.remedy} |" for kind in findings.KINDS.values()]
    assert [row for row in rows if row not in doc("reference/findings")] == []


def test_the_examples_run(monkeypatch):
    monkeypatch.setenv("STACKROOM_BUILDER__OCR", "false")
    Path("stackroom.toml").write_text("".join(examples("how-to/publish-a-library", "toml")))
    key = key_of("HT00000001_00001")
    sample.deliver(
        locate("delivery"), str(key), {"1.tif": tiff(), key.mets_name: sample.mets_for(key, "Harbour")}
    )
    assert "Harbour" in run_commands("how-to/publish-a-library")[-1].out
    assert "Harbour Town Library" in Path("library/web/index.html").read_text()


def test_the_demo_can_be_run_again_even_from_another_home(disk, prefect_api, monkeypatch):
    needs("tesseract")
    monkeypatch.setenv("STACKROOM_BUILDER__LIBRARY", str(library := disk / "digitised"))
    with temporary_settings({PREFECT_API_URL: prefect_api}):
        for home in ("first", "second"):
            monkeypatch.setenv("STACKROOM_HOME", str(disk / home))
            if home == "second":
                stackroom("rebuild", "--library", library)
            assert BuilderDemo(disk).run().counts["items_online"] == 7
    assert "schooner" in (library / "web/DE/MO/00/00/01/DEMO000001_00001.html").read_bytes().decode()
    assert "Payroll" not in (library / "web/index.html").read_bytes().decode()
    assert len(stackroom("items", "list", "--json").summary) == 8  # the refused package is only in failures


def test_a_missing_program_is_a_problem_only_where_a_library_is_set(monkeypatch):
    def results(**given):
        for name, value in {"tesseract": "absent", **given}.items():
            monkeypatch.setenv(f"STACKROOM_BUILDER__{name.upper()}", value)
        for _, check in doctor.checks(settings := load_settings(), Locator(settings.s3)):
            try:
                yield check()
            except StackroomError as error:
                yield error

    assert "tesseract-ocr" in next(results())
    first, *_, last = results(library="library")
    assert ("tesseract-ocr" in first.remedy, last) == (True, "8 folders can be used")


@pytest.mark.migrations
def test_a_ledger_of_the_first_release_gains_the_catalogue(builder, home, monkeypatch):
    from alembic import command

    from tasks.common.settings import Settings
    from tasks.items.ledger import open_ledger

    with open_ledger(Settings(ledger=str(home / "today.sqlite"))) as ledger:
        ledger.put("maps/1", ["map"], {"title": "Harbour"})
        ledger.record("maps/1", "approved")
        before = ledger.get("maps/1"), ledger.history("maps/1")
    upgrade = command.upgrade
    with monkeypatch.context() as patch:
        patch.setattr(command, "upgrade", lambda config, _: upgrade(config, "0001"))
        stackroom("migrate")
    with closing(sqlite3.connect(home / "ledger.sqlite")) as database, database:
        database.execute("ATTACH ? AS today", [str(home / "today.sqlite")])
        for table in ("items", "events", "newest"):
            columns = ", ".join(row[1] for row in database.execute(f"PRAGMA main.table_info({table})"))
            database.execute(f"INSERT INTO main.{table} SELECT {columns} FROM today.{table}")
        assert database.execute("SELECT * FROM alembic_version").fetchall() == [("0001",)]
    builder.load(files={})
    with open_ledger() as ledger:
        assert (ledger.get("maps/1"), ledger.history("maps/1")) == before
        assert ledger.get(f"library/{ONE}").content["title"] == "A title"
