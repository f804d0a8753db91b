"""Reads the manual, so that its examples can be run."""

import re
import shlex

from tests.support import PROJECT
from tests.support.commands import stackroom


def doc(page):
    return (PROJECT / f"docs/{page}.md").read_text()


def examples(page, language):
    blocks = re.findall(r"^```(\w*)\n(.*?)^```$", doc(page), re.DOTALL | re.MULTILINE)
    return [text for kind, text in blocks if kind == language]


def transcript(page):
    """Return each `$` command of the page's console blocks, as its words and the lines shown under it."""
    steps = re.split(r"^\$ ", "".join(examples(page, "console")), flags=re.MULTILINE)[1:]
    return [
        (shlex.split(command), [line for line in shown if line])
        for command, *shown in map(str.splitlines, steps)
    ]


def run_commands(page):
    """Run the page's stackroom commands in order, and return their results."""
    return [stackroom(*words[1:]) for words, _ in transcript(page)]
