"""`stackroom builder`."""

import click


@click.group()
def builder() -> None:
    """Load METS packages into the archive, the catalogue, Solr and the web."""
