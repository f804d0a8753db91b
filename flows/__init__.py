"""What runs when: Prefect flows, fan-out to Dask, and the command line."""

import os

# Prefect reads these as it is imported, and sends analytics unless they are set.
os.environ.setdefault("DO_NOT_TRACK", "1")
os.environ.setdefault("PREFECT_SERVER_ANALYTICS_ENABLED", "false")
os.environ.setdefault("PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY", "false")
