"""Passwords, and the sessions of those who have signed in with one.

Sessions are kept in memory, so signing out ends one for good, and restarting the desk ends them all.
"""

import secrets
import threading
import time

from cachetools import TTLCache
from fastapi import HTTPException

from tasks.common.settings.desk import DeskSettings

MOST_WRONG_PASSWORDS, _LOCKED_OUT_SECONDS = 10, 60
_MOST_KEPT = 10_000


def plain_name(user: str) -> str:
    """A person's name as the settings spell their keys."""
    return user.strip().lower().replace("-", "_")


class Sessions:
    """Checks passwords, and knows whose each session is until it expires."""

    def __init__(self, settings: DeskSettings) -> None:
        self._passwords = {
            plain_name(user): one.get_secret_value() for user, one in settings.passwords.items()
        }
        self._wrong: TTLCache[tuple[str, str], int] = TTLCache(_MOST_KEPT, _LOCKED_OUT_SECONDS)
        # By the wall clock, since the monotonic one stands still while a laptop sleeps.
        self._users: TTLCache[str, str] = TTLCache(_MOST_KEPT, settings.session_hours * 3600, time.time)
        self._lock = threading.Lock()

    def check_password(self, user: str, password: str, peer: str) -> str | None:
        """Returns the user's name if the password is theirs. Raises after too many wrong tries."""
        user = plain_name(user)
        tries = peer, user if user in self._passwords else ""
        with self._lock:
            if self._wrong.get(tries, 0) >= MOST_WRONG_PASSWORDS:
                wait = {"Retry-After": str(_LOCKED_OUT_SECONDS)}
                raise HTTPException(429, "Too many wrong passwords. Wait a minute.", wait)
            if secrets.compare_digest(password.encode(), self._passwords.get(user, "").encode()) and password:
                return user
            self._wrong[tries] = self._wrong.get(tries, 0) + 1
        return None

    def start(self, user: str) -> str:
        """Returns the key of a new session."""
        key = secrets.token_urlsafe(32)
        with self._lock:
            self._users[key] = user
        return key

    def user_of(self, key: str) -> str | None:
        """Returns whose session this is, unless it has ended."""
        with self._lock:
            return self._users.get(key)

    def end(self, key: str) -> None:
        """Ends a session, if there is one."""
        with self._lock:
            self._users.pop(key, None)
