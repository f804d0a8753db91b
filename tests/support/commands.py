"""Runs the command line: in this process, as a program, or until a chosen write kills it."""

import io
import json
import multiprocessing
import os
import signal
import subprocess
import sys
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from pathlib import Path
from unittest.mock import patch

from flows.cli.main import call

STACKROOM = str(Path(sys.executable).with_name("stackroom"))
_CHANGES = {"os.rename", "os.remove", "os.link", "os.rmdir"}


@dataclass
class Result:
    status: int
    out: str
    err: str

    def expect(self, status):
        assert self.status == status, self.out + self.err
        assert "Traceback" not in self.err
        assert "Unexpected" not in self.out + self.err
        return self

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
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(
        ["flows.newspapers", "flows.builder", "flows.cli.running", "boto3", __name__]
    )
    process = context.Process(target=_run_until, args=(step, list(map(str, arguments)), dict(os.environ)))
    process.start()
    process.join()
    assert process.exitcode in (0, -signal.SIGKILL)
    return process.exitcode != 0


def _run_until(step, arguments, environment):
    os.environ.update(environment)
    steps = count(1)

    def hook(event, details):
        writes = (
            event in _CHANGES
            or (event == "open" and isinstance(details[0], str) and details[2] & os.O_CREAT)
            or (event == "http.client.send" and str(details[1])[2:].startswith(("PUT ", "POST ", "DELETE ")))
        )
        if writes and next(steps) == step:
            os.kill(os.getpid(), signal.SIGKILL)

    sys.addaudithook(hook)
    stackroom(*arguments)
