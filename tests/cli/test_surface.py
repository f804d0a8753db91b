"""The commands, the packages' exports and the docs agree."""

import re
from importlib import import_module
from pkgutil import resolve_name

import pytest

from flows.items.commands.items import STATES
from tasks.items.ledger.conditions import State
from tasks.newspapers.review.decisions import DecisionKind
from tests.support import PROJECT
from tests.support.commands import stackroom
from tests.support.deciding import decide
from tests.support.docs import doc


@pytest.mark.parametrize(
    "package",
    [
        "flows.newspapers",
        "flows.builder",
        "flows.exports",
        "flows.items",
        "flows.preservation",
        "flows.folders",
    ],
)
def test_a_package_exports_just_what_its_table_lists(package):
    rows = (
        doc("reference/public-surface")
        .partition(f"| In `{package}` |")[2]
        .partition("\n\n")[0]
        .splitlines()[2:]
    )
    listed = {name for row in rows for name in re.findall(r"`(\w+)`", "".join(row.split("|")[1:3]))}
    assert listed == set(import_module(package).__all__)


def test_every_flow_that_a_command_names_exists():
    source = "".join(file.read_text() for file in PROJECT.glob("flows/**/*.py") if "commands" in str(file))
    names = set(re.findall(r'(?:perform|flow_summary)\(\s*"([\w.]+:\w+)"', source))
    assert len(names) > 25
    assert [name for name in names if not hasattr(resolve_name(name), "fn")] == []


def test_the_help_names_every_decision_and_state():
    told, refusal = stackroom("newspapers", "decide", "--help").out, decide("agree", status=2).err
    assert [kind for kind in DecisionKind if kind not in told or kind not in refusal] == []
    assert list(STATES) == list(State)
