"""The work, in plain typed Python. Nothing here imports Prefect, Dask or `flows`."""
