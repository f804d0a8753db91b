"""Replicas: OCFL 1.1 storage roots, with an object for each Item."""
