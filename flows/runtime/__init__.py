"""What every flow runs on: Prefect when it is there, Dask when it pays, stopping and retrying."""
