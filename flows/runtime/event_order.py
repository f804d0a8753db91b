"""The order in which our Prefect servers handle events. PREFECT_SERVER_EVENTS_CAUSAL_ORDERING names this."""

import time

from prefect.server.events.ordering import memory
from prefect.server.events.schemas.events import ReceivedEvent

# Prefect links a run's state to the one before only if they are under five minutes apart.
_LINKED_UNTIL = time.monotonic() + 5 * 60


class CausalOrdering(memory.CausalOrdering):
    """Prefect's own ordering, except that a server which has just started holds no event back.

    It has forgotten the events from before its start. Waiting for them would delay alerts by 15 minutes.
    """

    async def wait_for_leader(self, event: ReceivedEvent) -> None:
        if time.monotonic() > _LINKED_UNTIL:
            await super().wait_for_leader(event)
