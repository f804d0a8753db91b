"""Standard streams that outlast their reader, so that `| head` fails no work."""

import io
import os
import sys
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer


class _Outlet(io.FileIO):
    is_unread = False

    def write(self, data: "ReadableBuffer", /) -> int:
        try:
            return super().write(data)
        except BrokenPipeError:
            with open(os.devnull, "wb") as nowhere:
                os.dup2(nowhere.fileno(), self.fileno())
            self.is_unread = True
            return super().write(data)


_outlets: dict[str, _Outlet] = {}


def outlast_readers() -> None:
    for name in ("stdout", "stderr"):
        if name not in _outlets and isinstance(old := getattr(sys, name), io.TextIOWrapper):
            old.flush()
            outlet = _outlets[name] = _Outlet(old.fileno(), "w", closefd=False)
            new = io.TextIOWrapper(
                outlet if old.write_through else io.BufferedWriter(outlet),
                old.encoding,
                "backslashreplace",  # a scheduler's locale may be ASCII
                line_buffering=old.line_buffering,
                write_through=old.write_through,
            )
            setattr(sys, name, new)


def output_is_read() -> bool:
    return not ("stdout" in _outlets and _outlets["stdout"].is_unread)
