"""Components: how one is defined, found and run on a worker."""
