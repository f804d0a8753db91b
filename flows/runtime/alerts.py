"""Has the Prefect server tell someone of a failed run. The server does it, since a killed run cannot."""

import re
from contextlib import suppress
from datetime import timedelta
from typing import Any, cast

from prefect.blocks.abstract import NotificationBlock
from prefect.blocks.core import Block
from prefect.blocks.notifications import CustomWebhookNotificationBlock
from prefect.client.orchestration import get_client
from prefect.client.schemas.objects import StateType
from prefect.events.actions import ChangeFlowRunState, SendNotification
from prefect.events.schemas.automations import AutomationCore, EventTrigger, Posture
from prefect.exceptions import ObjectNotFound
from prefect.settings import get_current_settings

from tasks.common.errors import UsageError
from tasks.common.settings import AlertSettings

TAG = "stackroom"
_SUBJECT = "stackroom: {{ flow.name }} {{ flow_run.state.name | lower }}"
# A server that has not been told its own address gives no link.
_BODY = (
    "{{ flow.name }}/{{ deployment.name }}: {{ flow_run.state.message }}\n"
    "{{ flow_run | ui_url or 'The run is ' ~ flow_run.name ~ '.' }}"
)
_BAD_ENDS = ("Failed", "Crashed", "TimedOut")
_LOST = "It stopped sending heartbeats, so its process or machine was probably lost."
_MISSED_HEARTBEATS = 3


def tag_of(pool: str) -> str:
    """Return the tag of a work pool. Its automations watch only the runs with this tag."""
    return f"{TAG}:{pool}"


def register(settings: AlertSettings, pool: str) -> None:
    """Create the automations that report failed and lost runs of a work pool."""
    suffix = re.sub("[^a-z0-9]", "-", pool.lower())  # all that a block's name may hold
    failures = f"{TAG}-failures-{suffix}"
    blocks: list[Any] = [_named(settings.block)] if settings.block else []
    if settings.webhook:
        blocks.append(_webhook(failures, settings.webhook.get_secret_value()))
    notify = [SendNotification(block_document_id=one, subject=_SUBJECT, body=_BODY) for one in blocks]
    _keep(failures, _trigger(pool, expect=_events(*_BAD_ENDS)), notify)
    # Crashing a lost run raises the alert, and frees its deployment's slot if the server forgot the lease.
    crash = ChangeFlowRunState(state=StateType.CRASHED, message=_LOST)
    if heartbeat_seconds := get_current_settings().flows.heartbeat_frequency:
        silence = _trigger(
            pool,
            posture=Posture.Proactive,
            after=_events("heartbeat"),
            expect=_events("heartbeat", "Completed", "Cancelled", "Suspended", "AwaitingRetry", *_BAD_ENDS),
            within=timedelta(seconds=heartbeat_seconds * _MISSED_HEARTBEATS),
        )
        _keep(f"{TAG}-lost-runs-{suffix}", silence, [crash])


def _events(*names: str) -> set[str]:
    return {f"prefect.flow-run.{name}" for name in names}


def _trigger(pool: str, **conditions: Any) -> EventTrigger:
    tagged: Any = {"prefect.resource.id": f"prefect.tag.{tag_of(pool)}", "prefect.resource.role": "tag"}
    return EventTrigger(match_related=tagged, for_each={"prefect.resource.id"}, **conditions)


def _keep(name: str, trigger: EventTrigger, actions: list[Any]) -> None:
    """An unchanged automation is left alone, since a new one would not know of the runs already lost."""
    with get_client(sync_client=True) as client:
        existing = client.read_automations_by_name(name)
        if [(one.trigger, one.actions) for one in existing] == [(trigger, actions)]:
            return
        if actions:
            client.create_automation(AutomationCore(name=name, trigger=trigger, actions=actions))
        for outdated in existing:
            client.delete_automation(outdated.id)


def _named(name: str) -> object:
    with suppress(ValueError, KeyError, ObjectNotFound):
        if isinstance(block := cast(object, Block.load(name)), NotificationBlock):
            return block._block_document_id
    raise UsageError(
        f"Prefect has no notification block {name}.", "Set alerts.block to one, like slack-webhook/NAME."
    )


def _webhook(name: str, url: str) -> object:
    """The address is stored as a secret, since it often is one."""
    fields: dict[str, Any] = {
        "json_data": {"title": "{{subject}}", "text": "{{body}}"},
        "secrets": {"url": url},
    }
    return CustomWebhookNotificationBlock(name=name, url="{{url}}", **fields).save(name, overwrite=True)
