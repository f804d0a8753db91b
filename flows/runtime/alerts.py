"""Has the Prefect server tell someone of a failed run. The server does it, since a killed run cannot."""

from contextlib import suppress
from typing import Any, cast

from prefect.blocks.abstract import NotificationBlock
from prefect.blocks.core import Block
from prefect.blocks.notifications import CustomWebhookNotificationBlock
from prefect.client.orchestration import get_client
from prefect.events.actions import SendNotification
from prefect.events.schemas.automations import AutomationCore, EventTrigger
from prefect.exceptions import ObjectNotFound

from tasks.common.errors import UsageError
from tasks.common.settings import AlertSettings

TAG = "stackroom"
_NAME = "stackroom-failures"
_SUBJECT = "stackroom: {{ flow.name }} {{ flow_run.state.name | lower }}"
_BODY = "{{ flow.name }}/{{ deployment.name }}: {{ flow_run.state.message }}\n{{ flow_run | ui_url }}"


def register(settings: AlertSettings) -> None:
    blocks: list[Any] = [_named(settings.block)] if settings.block else []
    if settings.webhook:
        blocks.append(_webhook(settings.webhook.get_secret_value()))
    ended_badly: dict[str, Any] = {
        "expect": {f"prefect.flow-run.{state}" for state in ("Failed", "Crashed", "TimedOut")},
        "match_related": {"prefect.resource.id": f"prefect.tag.{TAG}", "prefect.resource.role": "tag"},
        "for_each": {"prefect.resource.id"},
    }
    actions: list[Any] = [
        SendNotification(block_document_id=one, subject=_SUBJECT, body=_BODY) for one in blocks
    ]
    automation = AutomationCore(name=_NAME, trigger=EventTrigger(**ended_badly), actions=actions)
    with get_client(sync_client=True) as client:
        existing = client.read_automations_by_name(_NAME)
        if blocks:
            client.create_automation(automation)
        for outdated in existing:
            client.delete_automation(outdated.id)


def _named(name: str) -> object:
    with suppress(ValueError, KeyError, ObjectNotFound):
        if isinstance(block := cast(object, Block.load(name)), NotificationBlock):
            return block._block_document_id
    raise UsageError(
        f"Prefect has no notification block {name}.", "Set alerts.block to one, like slack-webhook/NAME."
    )


def _webhook(url: str) -> object:
    """The address is stored as a secret, since it often is one."""
    fields: dict[str, Any] = {
        "json_data": {"title": "{{subject}}", "text": "{{body}}"},
        "secrets": {"url": url},
    }
    return CustomWebhookNotificationBlock(name=_NAME, url="{{url}}", **fields).save(_NAME, overwrite=True)
