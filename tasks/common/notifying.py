"""Messages to people, by mail or any other way that Apprise knows."""

from tasks.common.errors import BlockedError, StackroomError


def notify(addresses: str, setting: str, title: str, body: str) -> None:
    """Send a message to Apprise addresses.

    `setting` names where the addresses came from: they may hold a password.
    """
    import apprise

    notifier = apprise.Apprise()
    if not notifier.add(addresses):
        raise BlockedError(f"{setting} is not an Apprise address.", "Write it like mailtos://user:pw@host.")
    if not notifier.notify(title=title, body=body, body_format=apprise.NotifyFormat.TEXT):
        raise StackroomError("The alert could not be sent.", f"Check {setting} and the network.")
