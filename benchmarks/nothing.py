"""A component that does nothing, so that only the cost of claiming and recording is left."""

from tasks.items import Trigger, component


@component(Trigger(types=["thing"]))
def nothing(item):
    return None
