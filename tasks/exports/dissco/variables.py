"""A job's environment variables, named as Spring allows: `job.job-id` is also `JOB_JOB_ID`."""

import os
import re
import tempfile
from pathlib import Path

from tasks.common.errors import UsageError


class JobVariables:
    """The environment of a job, in which a name may have any of Spring's spellings."""

    def __init__(self) -> None:
        self._relaxed = {_relaxed(name): value for name, value in os.environ.items()}

    def exact(self, name: str) -> str:
        """Return a value with any space at its ends, which a password may have."""
        return os.environ.get(name, self._relaxed.get(_relaxed(name), ""))

    def get(self, name: str) -> str:
        """Return a value, which is empty if it is not set."""
        return self.exact(name).strip()

    def required(self, name: str) -> str:
        """Return a value. Raises UsageError if it is not set."""
        if value := self.get(name):
            return value
        upper = re.sub("[.-]", "_", name).upper()
        raise UsageError(
            f"The variable {name} is not set.", f"Set it, or {upper} where a shell drops that name."
        )

    def number(self, name: str, default: int, most: int) -> int:
        """Return a whole number from 1 to `most`."""
        text = self.get(name) or str(default)
        if not (re.fullmatch("[0-9]{1,9}", text) and 1 <= int(text) <= most):
            raise UsageError(f"The variable {name} is {text!r:.80}.", f"Give a number from 1 to {most}.")
        return int(text)

    def flag(self, name: str) -> bool:
        """Return a value that is true or false. One that is not set is false."""
        text = self.get(name).lower()
        if text not in ("", "true", "false"):
            raise UsageError(f"The variable {name} is {text!r:.80}.", "Give true or false.")
        return text == "true"

    @property
    def job_id(self) -> str:
        """The job's id. It is checked, since it becomes part of addresses and file names."""
        text = self.required("job.job-id")
        if not re.fullmatch("[A-Za-z0-9][A-Za-z0-9_-]{0,99}", text):
            raise UsageError(f"The variable job.job-id is {text!r:.80}.", "Give a UUID.")
        return text

    @property
    def scratch(self) -> Path:
        """The local folder for temporary files."""
        named = self.get("index.temp-file-location")
        return Path(named).absolute().parent if named else Path(tempfile.gettempdir())


def _relaxed(name: str) -> str:
    return re.sub("[._-]", "", name.lower())
