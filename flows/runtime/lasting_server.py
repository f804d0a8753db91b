"""Prefect's own command line, with a server that looks for background work less often.

Prefect has no setting for these two intervals. At its 250 ms they are a quarter of an idle server's work.
"""

from datetime import timedelta
from functools import partial
from runpy import run_module

from prefect.server.api import background_workers

_INTERVAL = timedelta(seconds=3)

if __name__ == "__main__":
    # With a Prefect that makes its worker in another way, the server only idles as it would have.
    if worker := vars(background_workers).get("Worker"):
        calmer = partial(worker, minimum_check_interval=_INTERVAL, scheduling_resolution=_INTERVAL)
        vars(background_workers)["Worker"] = calmer
    run_module("prefect", run_name="__main__")
