"""The tutorial's commands run as they are written, and print the lines that it shows."""

import re
import subprocess
import sys
from pathlib import Path

from tests.support import PROJECT
from tests.support.commands import stackroom
from tests.support.docs import examples, transcript


def pattern_of(shown):
    """Match a whole line, whatever its columns' widths. `...` stands for any text."""
    return ".*".join(re.escape(" ".join(part.split())) for part in shown.split("..."))


def test_the_tutorial_prints_what_it_shows(monkeypatch):
    Path("docs").symlink_to(PROJECT / "docs")
    for (program, *arguments), shown in transcript("tutorial"):
        if program == "cd":
            monkeypatch.chdir(*arguments)
            Path("stackroom.toml").write_text(examples("tutorial", "toml")[0])
            continue
        if program == "stackroom":
            printed = stackroom(*arguments).out
        else:
            command = [sys.executable if program == "python" else program, *arguments]
            printed = subprocess.check_output(command, text=True)
        lines = (" ".join(line.split()) for line in printed.splitlines())
        for expected in shown:  # each search goes on from the last match, so the order counts
            assert any(re.fullmatch(pattern_of(expected), line) for line in lines), f"{expected}\n{printed}"

    site = Path("library/web/index.html").read_text()
    assert ("lighthouse" in site, "Payroll" in site) == (True, False)
    assert Path("exports/herbarium.zip").exists()
