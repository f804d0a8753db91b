"""The messages that a poll sends to staff. Each function returns a finding if its message was not sent."""

from collections.abc import Sequence

from tasks.builder import findings
from tasks.builder.identifiers import Key
from tasks.builder.settings import BuilderSettings
from tasks.common.errors import StackroomError
from tasks.common.findings import Finding
from tasks.common.notifying import notify
from tasks.common.text import printable

_MOST_IN_A_MESSAGE = 50


def tell_of_holds(settings: BuilderSettings, key: Key, holds: list[Finding]) -> list[Finding]:
    """Send word of what the gate has newly found."""
    if not holds:
        return []
    has_a_number = any(hold.code == findings.POSSIBLE_SSN.code for hold in holds)
    title = f"Possible Social Security number in {key.did}" if has_a_number else f"{key.did} awaits review"
    return _notify(settings, "notify_privacy", title, holds)


def tell_of_faults(settings: BuilderSettings, title: str, found: Sequence[Finding]) -> list[Finding]:
    """Send word of a refused package or a damaged folder."""
    return _notify(settings, "notify_errors", title, found)


def _notify(settings: BuilderSettings, setting: str, title: str, found: Sequence[Finding]) -> list[Finding]:
    if addresses := getattr(settings, setting):
        lines = (
            printable(f"{one.subject}: {one.message} {one.remedy}") for one in found[:_MOST_IN_A_MESSAGE]
        )
        try:
            notify(addresses.get_secret_value(), f"builder.{setting}", title, "\n".join(lines))
        except StackroomError as error:
            return [findings.NOT_NOTIFIED.about(f"builder.{setting}", error.message)]
    return []
