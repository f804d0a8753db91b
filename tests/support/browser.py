"""Chromium, for the tests of pages."""

from contextlib import contextmanager

import pytest

from tests.support.servers import PROJECT, program

_QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


@contextmanager
def chromium():
    from playwright.sync_api import expect, sync_playwright

    path = program("chromium")
    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=_QUIET)


def from_npm(path):
    """A file of one of the packages in tests/browser/package.json."""
    file = PROJECT / "tests/browser/node_modules" / path
    return file if file.exists() else pytest.skip(f"needs {path} from npm: run `make services`")


def accessibility_findings(page):
    """What axe-core finds on a page, but for its minor findings."""
    page.evaluate(from_npm("axe-core/axe.min.js").read_text())
    return [
        (found["id"], node["html"][:200])
        for found in page.evaluate("axe.run()")["violations"]
        for node in found["nodes"]
        if found["impact"] != "minor"
    ]
