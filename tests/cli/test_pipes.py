"""A reader that stops early, as `head` does, fails nothing."""

import os
import subprocess

import pytest

from tasks.items.ledger import open_ledger
from tests.support import items
from tests.support.commands import STACKROOM
from tests.support.library import pages, sips

pytestmark = pytest.mark.slow


def unread(*arguments, errors_too=False):
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "wb") as pipe:
        errors = pipe if errors_too else subprocess.PIPE
        return subprocess.run([STACKROOM, *map(str, arguments)], stdout=pipe, stderr=errors, text=True)


@pytest.mark.parametrize("arguments", ["--help", "items list", "items list --json", "items export"])
def test_a_listing_ends_quietly(arguments):
    with open_ledger() as ledger:
        items.add(ledger, 300)
    result = unread(*arguments.split())
    assert (result.returncode, result.stderr) == (0, "")


def test_a_report_ends_well(library):
    library.deliver(pages(*range(1, 500)), b"")
    result = unread("newspapers", "list", library.ftp, "--spreadsheet", library.spreadsheet)
    assert (result.returncode, "report: done" in result.stderr) == (0, True)


def test_work_is_finished_and_keeps_its_exit_status(library):
    library.deliver(pages(1, 2))
    assert unread(*library.command("run", "--verbose"), errors_too=True).returncode == 0
    assert len(sips(library.ready)) == 1
    assert unread("items", "show", "absent", errors_too=True).returncode == 2


def test_a_component_that_prints_is_charged_no_error(monkeypatch):
    items.install(monkeypatch, "step = component(Trigger(), name='step')(lambda item: print(item.id))")
    with open_ledger() as ledger:
        ids = items.add(ledger, 3)
        assert unread("components", "run", "step", errors_too=True).returncode == 0
        assert [items.results(ledger, item) for item in ids] == [[("success", 1)]] * 3
