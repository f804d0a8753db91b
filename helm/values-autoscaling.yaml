# Workers come and go with the work. Install the Dask operator first.
dask:
  autoscaling:
    enabled: true
