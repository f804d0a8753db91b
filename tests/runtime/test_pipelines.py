"""A pipeline brings all its parts through the registry, and shared code names none."""

import ast
import re
from contextlib import ExitStack
from dataclasses import fields
from pathlib import Path
from pkgutil import resolve_name

import pytest

from flows import pipelines
from flows.deployments import declared
from flows.desk import part, rendering
from flows.desk.server import serving
from tests.support import PROJECT
from tests.support.commands import program, stackroom
from tests.support.desk import Visitor

TOY = PROJECT / "tests/toy_pipeline"
SHARED_CODE = (
    "tasks/common",
    "tasks/items",
    *(f"flows/{name}" for name in ("runtime", "cli", "desk", "folders")),
)


@pytest.fixture
def toy(monkeypatch):
    """The toy pipeline as an installed package, with a poem and an empty file to work on."""
    Path("verse").mkdir()
    Path("verse/ode.txt").write_text("one\ntwo\n")
    Path("verse/blank.txt").write_text("")
    Path("stackroom.toml").write_text('[poems]\nfolder = "verse"\n')
    monkeypatch.syspath_prepend(TOY)
    monkeypatch.setenv("PYTHONPATH", str(TOY), prepend=":")
    with ExitStack() as stack:
        for cached in (pipelines.pipelines, part.desk_parts, rendering._template_folders):
            cached.cache_clear()
            stack.callback(cached.cache_clear)
        yield


@pytest.mark.slow
def test_a_new_pipeline_has_commands_settings_findings_tables_and_pages(toy):
    result = program("poems", "count", "--json")
    assert (result.counts, result.findings("EMPTY_POEM")[0]["subject"]) == ({"lines": 2}, "blank.txt")
    with serving(pipelines.load_settings(), port=0) as address, Visitor(address) as visitor:
        assert "Poems 1 poem: no lines" in visitor.read("/")
        assert "2 lines so far" in visitor.follow(visitor.page("/"), "Poems").text
        assert "It has no lines." in visitor.read("/review", event="counted", code="EMPTY_POEM")


def test_a_new_pipeline_has_deployments_and_a_row_of_the_doctor(toy, monkeypatch):
    monkeypatch.setenv("STACKROOM_POEMS__CRON", "5 4 * * *")
    [nightly] = [one for one in declared(pipelines.load_settings()) if one.name == "nightly"]
    assert (nightly.flow.name, nightly.schedule.cron) == ("poems-count", "5 4 * * *")
    assert "poems.folder" in stackroom("doctor").out
    monkeypatch.setenv("STACKROOM_POEMS__FOLDR", "verse")
    assert "poems.foldr: no such name" in stackroom("doctor", status=2).err


def test_every_part_that_a_pipeline_names_exists():
    values = [getattr(one, field.name) for one in pipelines.pipelines() for field in fields(one)]
    texts = [text for value in values for text in (value if isinstance(value, tuple) else [value])]
    names = [text for text in texts if isinstance(text, str) and ":" in text]
    assert len(names) > 20
    assert all(callable(resolve_name(name)) for name in names)


def test_shared_code_names_no_pipeline():
    """Not in an import, a name or a text. The migrations are history."""
    found = []
    for file in (file for folder in SHARED_CODE for file in (PROJECT / folder).rglob("*.py")):
        code = ast.unparse(ast.parse(file.read_text())).replace("lxml.builder", "")
        if "migrations" not in file.parts and (named := re.findall(r"(?i)newspaper|builder|exports", code)):
            found.append((str(file.relative_to(PROJECT)), named))
    assert found == []
