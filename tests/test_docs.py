"""The docs name everything that they promise to list."""

import re
from pathlib import Path

import pytest
from pydantic import BaseModel

import tasks.exports.findings
import tasks.items
import tasks.items.findings
from flows import exports, items, newspapers
from flows.pipelines import load_settings
from tasks.common.findings import FindingKind
from tasks.common.settings import ComponentSettings, Settings
from tasks.common.storage import locate
from tasks.exports import sample
from tasks.exports.settings import DatasetSettings, ExportSettings
from tasks.items.preservation.settings import PreservationSettings
from tasks.newspapers import findings
from tasks.newspapers.settings import NewspaperSettings
from tasks.newspapers.sheet.rules import Option, ProcessingType, Rule
from tests.support import PROJECT, export_fields
from tests.support.commands import stackroom
from tests.support.docs import doc, examples, run_commands, transcript
from tests.support.library import pages, put, sips


def setting_names(model, prefix=""):
    for name, field in model.model_fields.items():
        if isinstance(field.default, BaseModel):
            yield from setting_names(type(field.default), f"{name}.")
        else:
            yield prefix + name


@pytest.mark.parametrize(
    ("page", "names"),
    [
        (
            "reference/settings",
            [
                *(
                    name
                    for model in (Settings, ComponentSettings, DatasetSettings)
                    for name in setting_names(model)
                ),
                # tests/builder/test_manual.py has the builder's.
                *(
                    name
                    for model in (NewspaperSettings, ExportSettings, PreservationSettings)
                    for name in setting_names(model, f"{model.table}.")
                ),
            ],
        ),
        ("reference/spreadsheet", [*Rule, *Option, *ProcessingType]),
        (
            "reference/public-surface",
            [*newspapers.__all__, *exports.__all__, *items.__all__, *tasks.items.__all__],
        ),
    ],
    ids=["settings", "rules", "api"],
)
def test_a_reference_page_is_complete(page, names):
    assert [name for name in names if f"`{name}`" not in doc(page)] == []


def test_every_finding_is_listed_with_its_meaning_and_remedy():
    text = doc("reference/findings").replace("`", "")
    for kind in [
        *vars(findings).values(),
        *vars(tasks.exports.findings).values(),
        *vars(tasks.items.findings).values(),
    ]:
        if isinstance(kind, FindingKind):
            assert f"| {kind.code} |" in text
            assert f"| {kind.meaning} | {kind.remedy.replace('`', '')} |" in text


def anchors(file):
    prose = re.sub(r"^```.*?^```$", "", file.read_text(), flags=re.DOTALL | re.MULTILINE)
    headings = re.findall(r"^#+ (.+)", prose, re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_links_lead_somewhere():
    broken = []
    for file in [*PROJECT.glob("*.md"), *PROJECT.glob("docs/**/*.md")]:
        for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", file.read_text()):
            target = file.parent / path if path else file
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{file.relative_to(PROJECT)}: {path}#{anchor}")
    assert broken == []


def test_the_contents_lead_to_every_page():
    paths = [str(file.relative_to(PROJECT / "docs")) for file in PROJECT.glob("docs/*/*.md")]
    assert [path for path in paths if f"]({path})" not in doc("README")] == []


def test_the_days_work_runs_as_it_is_written():
    Path("stackroom.toml").write_text(examples("how-to/package-newspapers", "toml")[0])
    Path("titles.csv").write_text(examples("reference/spreadsheet", "")[0])
    put(locate("ftp"), pages(1, 2, "T01"))
    run_commands("how-to/package-newspapers")
    assert len(sips(locate("ready"))) == 2
    assert Path("files.csv").read_text().count("\npackaged,") == 3


def test_the_decisions_run_as_they_are_written(library):
    library.deliver(pages(1, 3))
    library.run()
    said = [result.out for result in run_commands("how-to/settle-an-issue")]
    assert ("Page 2 is missing" in said[1], "decisions: 1" in said[-1], sips(library.ready)) == (
        True,
        True,
        {},
    )


@pytest.mark.slow
def test_the_export_examples_run_as_they_are_written():
    sample.write_sample(locate("."))
    said = run_commands("how-to/export-specimens")
    assert ["exported: 40" in result.out for result in said] == [True] * 3
    Path("stackroom.toml").write_text(examples("how-to/export-specimens", "toml")[0])
    request = exports.ExportRequest.of(ExportSettings.of(load_settings()).datasets["plants"])
    assert exports.export_specimens.fn(request).counts["published"] == 2


@pytest.mark.slow
def test_a_spreadsheet_is_exported_as_it_is_written():
    page = "how-to/export-a-spreadsheet"
    sample.write_sample_table(locate("."))
    Path("stackroom.toml").write_text(examples(page, "toml")[0])
    for result, (_, shown) in zip(run_commands(page), transcript(page), strict=True):
        assert [line for line in shown if " ".join(line.split()) not in " ".join(result.out.split())] == []
    assert Path(sample.TABLE).read_text().startswith(examples(page, "text")[0])
    request = exports.ExportRequest.of(ExportSettings.of(load_settings()).datasets["orchids"])
    assert exports.export_specimens.fn(request).counts["protected"] == 6


def test_the_field_reference_is_that_of_the_mapping_tables():
    assert doc("reference/export-fields") == export_fields.reference()


def test_the_ledger_example_runs():
    names = {}
    exec(examples("reference/public-surface", "python")[1], names)
    assert (names["item"].content, names["events"][0].agent) == ({"title": "Harbour"}, "catalogue")


def test_old_histories_are_brought_over_as_it_is_written():
    exec(examples("how-to/move-from-autonomous-components", "python")[0], {})
    assert len(stackroom("items", "list", "--failed=structure_checked", "--json").summary) == 1


def test_the_smallest_package_passes_the_check():
    name = "HT00000001_00001"
    locate(f"{name}/{name}.mets.xml").write_bytes(examples("how-to/prepare-a-package", "xml")[0].encode())
    assert stackroom("builder", "check", name, "--json").counts == {"packages": 1, "faults": 0, "warnings": 0}
