"""Reads the manual, so that its examples can be run."""

import re

from tests.support import PROJECT


def doc(page):
    return (PROJECT / f"docs/{page}.md").read_text()


def examples(page, language):
    blocks = re.findall(r"^```(\w*)\n(.*?)^```$", doc(page), re.DOTALL | re.MULTILINE)
    return [text for kind, text in blocks if kind == language]
