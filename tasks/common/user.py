"""Who is at the keyboard, and what they type into a history."""

import getpass

from tasks.common.text import printable


def user_name() -> str:
    """Return the login name of this process's user."""
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # a container's user often has no name
        return "unknown"


def one_line(typed: str) -> str:
    """Return typed text as one printable line."""
    return printable(" ".join(typed.split()))
