"""What DiSSCo's exporter backend asks of a job, and how the job answers."""
