"""What `stackroom doctor` checks of the replicas and the virus scanner."""

import os
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from flows.doctor import Check, check_folder
from flows.preservation.replicas import find_replicas, working_folders
from flows.runtime.locations import Locator
from flows.runtime.run import read_only_run
from tasks.common.antivirus import clamd_version
from tasks.common.settings import Settings
from tasks.common.storage import LocalLocation, Location
from tasks.items.ledger import open_ledger
from tasks.items.preservation.records.status import ONE_COPY, SET_A_REPLICA
from tasks.items.preservation.settings import PreservationSettings


def checks(settings: Settings, locate: Locator) -> Iterator[Check]:
    """Yield the checks that these settings call for."""
    own = PreservationSettings.of(settings)
    if not own.replicas:
        yield Check("replicas", lambda: f"{ONE_COPY} {SET_A_REPLICA}")
    for name in own.replicas:
        yield Check("replica", partial(_replica, settings, locate, name))
    if own.clamd:
        yield Check("virus scanner", partial(clamd_version, own.clamd))


def _replica(settings: Settings, locate: Locator, name: str) -> str:
    with open_ledger(settings) as ledger, read_only_run(settings, ledger) as run:
        if fault := find_replicas(run).away.get(root := locate(name)):
            raise fault.as_error()
        shared = next(
            (role for role, place in working_folders(run) if _device(place) == _device(root) != 0), ""
        )
    return check_folder(locate, name) + (
        f"; on the same disk as {shared}, so one failure takes both" if shared else ""
    )


def _device(place: Location) -> int:
    if not isinstance(place, LocalLocation):
        return 0
    return os.stat(next(one for one in (Path(place.path), *Path(place.path).parents) if one.exists())).st_dev
