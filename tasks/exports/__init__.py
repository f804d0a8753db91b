"""Specimen exports: a DOI list, a Darwin Core Archive and a Darwin Core Data Package."""
