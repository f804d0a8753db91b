"""The alert for Items that have waited too long."""

from datetime import UTC, datetime

from tasks.common.notifying import notify
from tasks.common.settings import DelayAlertSettings
from tasks.common.text import plural
from tasks.items import findings
from tasks.items.components.definition import Component, Later, Result, Trigger, component
from tasks.items.model import FAILURE, Item, checked_name


def delay_alert_for(settings: DelayAlertSettings) -> Component:
    """Return the component that alerts about overdue Items, with these settings."""
    since, until = checked_name(settings.since), checked_name(settings.until)

    @component(Trigger(past_successful=[since], future=[until, "delay_alert"]), interval_seconds=3600)
    def delay_alert(item: Item) -> Result | Later:
        """Raises an alert, once, about an Item that has waited too long."""
        waited = datetime.now(UTC) - item.events[since].ended
        if max(0, waited.total_seconds()) < settings.days * 86_400:
            return Later()
        message = f"It was {since} {plural(max(0, waited.days), 'day')} ago, and is not yet {until}."
        if failed := [name for name, event in item.events.items() if event.outcome == FAILURE]:
            message += f" Failed: {', '.join(failed)}."
        if settings.notify:
            notify(settings.notify.get_secret_value(), "delay_alert.notify", f"Overdue: {item.id}", message)
        return Result(
            "Alert sent." if settings.notify else "", warnings=[findings.OVERDUE.about(item.id, message)]
        )

    return delay_alert
