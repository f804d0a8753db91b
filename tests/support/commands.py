"""Runs the command line: in this process, as a program, or until a chosen write kills it."""

import io
import json
import os
import subprocess
import sys
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path
from unittest.mock import patch

from flows.cli.main import call
from tests.support.watching import Watched

STACKROOM = str(Path(sys.executable).with_name("stackroom"))


@dataclass
class Result:
    status: int
    out: str
    err: str

    def expect(self, status):
        """None stands for any status."""
        assert status in (None, self.status), self.out + self.err
        assert "Traceback" not in self.err
        assert "Unexpected" not in self.out + self.err
        return self

    @property
    def said(self):
        return self.out + self.err

    @cached_property
    def summary(self):
        return json.loads(self.out)

    @property
    def counts(self):
        return self.summary["counts"]

    def findings(self, code):
        return [finding for finding in self.summary["findings"] if finding["code"] == code]


def stackroom(*arguments, status=0, typed=""):
    out, err = io.StringIO(), io.StringIO()
    with redirect_stdout(out), redirect_stderr(err), patch("sys.stdin", io.StringIO(typed)):
        returned = call(list(map(str, arguments)))
    return Result(returned, out.getvalue(), err.getvalue()).expect(status)


def start(*arguments, command=STACKROOM, **environment):
    return subprocess.Popen(
        [command, *map(str, arguments)],
        env=os.environ | environment,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    )


def finish(process, status=0):
    try:
        out, err = process.communicate(timeout=600)
    finally:
        process.kill()
    return Result(process.returncode, out, err).expect(status)


def program(*arguments, status=0, **environment):
    return finish(start(*arguments, **environment), status)


def is_killed_at(step, arguments):
    """Runs the command with SIGKILL just before its `step`th write. False if it had fewer."""
    with Watched(arguments) as run:
        writes = (moment for moment in run.moments() if moment.verb == "write")
        if next(islice(writes, step - 1, None), None) is None:
            Result(*run.finish()).expect(0)
            return False
        run.process.kill()
        run.process.join()
        return True
