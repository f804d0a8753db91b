"""Who is at the keyboard, and what they type into a history."""

import getpass

from tasks.common.text import printable


def user_name() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # a container's user often has no name
        return "unknown"


def one_line(typed: str) -> str:
    return printable(" ".join(typed.split()))
