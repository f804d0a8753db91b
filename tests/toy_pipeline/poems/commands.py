import click

from flows.cli import options


@click.group()
def poems():
    """Count the lines of poems."""


@poems.command()
@options.runtime
def count(**flags):
    """Count them now."""
    return options.perform("poems.counting:count_poems", **flags)
