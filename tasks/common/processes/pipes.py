"""Standard streams that outlast their reader, so that `| head` fails no work."""

import io
import sys
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer


class _Pipe(io.FileIO):
    """A standard stream that discards what is written once its reader has gone."""

    is_unread = False

    def write(self, data: "ReadableBuffer", /) -> int:
        try:
            return super().write(data)
        except BrokenPipeError:
            self.is_unread = True
            return memoryview(data).nbytes


_pipes: dict[str, _Pipe] = {}


def outlast_readers() -> None:
    """Make standard output and error discard what is written once their reader has gone."""
    for name in {"stdout", "stderr"} - _pipes.keys():
        if old := getattr(sys, name):  # None if the stream was closed before we started
            old.flush()
            _pipes[name] = _Pipe(old.fileno(), "w", closefd=False)
            new = io.TextIOWrapper(
                _pipes[name] if old.write_through else io.BufferedWriter(_pipes[name]),
                old.encoding,
                "backslashreplace",  # a scheduler's locale may be ASCII
                line_buffering=old.line_buffering,
                write_through=old.write_through,
            )
            setattr(sys, name, new)


def output_is_read() -> bool:
    """Return whether standard output still has a reader."""
    return not ("stdout" in _pipes and _pipes["stdout"].is_unread)
