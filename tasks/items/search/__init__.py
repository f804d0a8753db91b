"""Solr: the client for one core, and the index of Items."""
