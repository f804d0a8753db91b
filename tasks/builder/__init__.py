"""The builder: METS packages from inbound folders to archive, catalogue, Solr and the web."""
